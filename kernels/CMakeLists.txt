add_compile_options(${VECTORIZE_FLAGS})

file(GLOB sources CONFIGURE_DEPENDS *.c dfa/*.c cpu/*.c cuda/*.c)
list(FILTER sources EXCLUDE REGEX "/(tokenize|intern_tokens).c$")
add_library(kernels STATIC ${sources})
target_link_libraries(kernels PUBLIC reference ${CMAKE_DL_LIBS})

# Converts the generated file `binary` to an array initializer, which `source` includes as
# EMBEDDED_BYTES. GCC 13 has no #embed.
function(embed_binary binary source)
  set(initializer ${CMAKE_CURRENT_BINARY_DIR}/${binary}.inc)
  add_custom_command(OUTPUT ${initializer} DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${binary} VERBATIM
                     COMMAND od -An -v -tu1 ${binary} | tr -s " " , | tail -c +2 > ${initializer})
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${initializer}
                              COMPILE_DEFINITIONS EMBEDDED_BYTES="${initializer}")
endfunction()

file(GLOB generator_sources CONFIGURE_DEPENDS dfa_generator/*.c)
add_executable(dfa_generator ${generator_sources})
target_link_libraries(dfa_generator PRIVATE base)
add_custom_command(OUTPUT dfa.bin COMMAND dfa_generator dfa.bin DEPENDS dfa_generator)
embed_binary(dfa.bin dfa/dfa.c)
add_custom_target(dfa DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/dfa.bin.inc)
add_dependencies(kernels dfa)

# Builds the CPU lexer and interner for the instruction set that the given flags select.
function(add_cpu_lexer name)
  add_library(tokenize_${name} OBJECT cpu/tokenize.c cpu/intern_tokens.c)
  target_compile_definitions(tokenize_${name} PRIVATE TOKENIZE=tokenize_${name}
                             STREAM_TOKENS=stream_tokens_${name} INTERN_TOKENS=intern_tokens_${name})
  # Packing the lexer's state into vectors makes it 5% slower.
  target_compile_options(tokenize_${name} PRIVATE -fno-tree-slp-vectorize ${ARGN})
  target_sources(kernels PRIVATE $<TARGET_OBJECTS:tokenize_${name}>)
endfunction()

add_cpu_lexer(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_cpu_lexer(avx2 -mavx2 -mbmi -mlzcnt -mbmi2 -mpopcnt)
  add_cpu_lexer(avx512 -mavx512bw -mavx512vl -mavx512vbmi -mavx512vbmi2
                -mbmi -mlzcnt -mbmi2 -mpopcnt)
endif()

option(LEXMILL_CUDA "Build the CUDA engine if nvcc is found" ON)
find_program(NVCC nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
set(NVCC_WORKS FALSE)
if(LEXMILL_CUDA AND NVCC)
  # A toolkit may be older than sm_90, or than the system's C++ compiler.
  execute_process(COMMAND ${NVCC} -ptx -arch=sm_90 -x cu /dev/null -o ${CMAKE_CURRENT_BINARY_DIR}/empty.ptx
                  RESULT_VARIABLE failed OUTPUT_VARIABLE cause ERROR_VARIABLE cause)
  if(failed)
    message(WARNING "${NVCC} cannot build the kernels for sm_90:\n${cause}")
  else()
    set(NVCC_WORKS TRUE)
  endif()
endif()
if(NOT NVCC_WORKS)
  message(STATUS "Building without the CUDA engine")
  return()
endif()

# The launchers need no toolkit: they pass this image to the driver.
set(image ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
add_custom_command(
  OUTPUT ${image}
  COMMAND ${NVCC} -fatbin -std=c++20 -lineinfo -Xfatbin=-compress-all -I${PROJECT_SOURCE_DIR}
          -gencode=arch=compute_80,code=[sm_80,sm_90,compute_80]
          "$<$<BOOL:${CMAKE_COMPILE_WARNING_AS_ERROR}>:-Werror=all-warnings>" -MD -MF ${image}.d
          ${CMAKE_CURRENT_SOURCE_DIR}/cuda/kernels.cu -o ${image}
  DEPENDS cuda/kernels.cu
  DEPFILE ${image}.d
  COMMAND_EXPAND_LISTS VERBATIM)
embed_binary(kernels.fatbin cuda/driver.c)
