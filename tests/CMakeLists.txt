# LLD links a test program several times faster than GNU ld.
include(CheckLinkerFlag)
check_linker_flag(C -fuse-ld=lld HAVE_LLD)
if(HAVE_LLD)
  set(CMAKE_LINKER_TYPE LLD)
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
pkg_check_modules(ARCHIVE REQUIRED IMPORTED_TARGET libarchive)
target_link_libraries(test_support PUBLIC base PkgConfig::CHECK PkgConfig::ARCHIVE)
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               BINARY_DIR="${PROJECT_BINARY_DIR}")

# Defines a program and a test for each *_test.c in the current directory, linked to the given targets.
function(lexmill_tests)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME directory)
  file(GLOB sources CONFIGURE_DEPENDS *_test.c)
  foreach(source ${sources})
    cmake_path(GET source STEM stem)
    set(name ${directory}_${stem})
    add_executable(${name} ${source})
    target_compile_options(${name} PRIVATE -O0) # compile time outweighs run time
    target_link_libraries(${name} PRIVATE test_support ${ARGN})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

# Defines a test in Python, which cannot load a sanitized library.
function(lexmill_python_test script)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME directory)
  cmake_path(GET script STEM stem)
  add_test(NAME ${directory}_${stem} COMMAND ${PROJECT_SOURCE_DIR}/tests/support/python
                                          ${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_tests_properties(${directory}_${stem} PROPERTIES SKIP_RETURN_CODE 77 LABELS unsanitized)
endfunction()

file(GLOB directories CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
foreach(directory ${directories})
  cmake_path(GET directory PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()

# One translation unit with every host header, which compiles only if their names are unique. The
# vector headers of the CPU lexer are alternatives, and host.h redefines SQLite's API.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ../base/*.h
     ../reference/*.h ../kernels/*.h ../ingest/*.h ../store/*.h ../query/*.h ../pipeline/*.h
     ../bindings/*.h ../cli/*.h ../bench/*.h)
list(FILTER headers EXCLUDE REGEX "kernels/cpu/vector_|bindings/sqlite/host.h")
list(TRANSFORM headers REPLACE "(.+)" "#include \"\\1\"\n")
list(JOIN headers "" includes)
file(CONFIGURE OUTPUT all_headers.c CONTENT "${includes}")
add_test(NAME headers_test
         COMMAND ${CMAKE_C_COMPILER} ${CMAKE_C23_STANDARD_COMPILE_OPTION} -fsyntax-only -Werror
                 -D_GNU_SOURCE -I${PROJECT_SOURCE_DIR} all_headers.c)
set_tests_properties(headers_test PROPERTIES LABELS unsanitized)
