cmake_minimum_required(VERSION 4.4)
project(lexmill VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Tokenizes C and Rust source archives into SQLite, on a GPU or a CPU")

option(LEXMILL_FUZZ "Instrument for libFuzzer, which needs clang; see scripts/fuzz" OFF)
set(LEXMILL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CACHE{CMAKE_BUILD_TYPE} TYPE STRING FORCE VALUE Release)
endif()

if(NOT (CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 13) AND
   NOT (CMAKE_C_COMPILER_ID STREQUAL Clang AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 22))
  message(FATAL_ERROR "lexmill needs GCC 13 or Clang 22, or later. ${CMAKE_C_COMPILER} is "
                      "${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}: set CC to another compiler.")
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_FLAGS_RELEASE "-O2")
add_compile_definitions(_GNU_SOURCE LEXMILL_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wconversion)
if(LEXMILL_SANITIZE)
  add_compile_options(-g1 -fsanitize=${LEXMILL_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${LEXMILL_SANITIZE})
  if(CMAKE_C_COMPILER_ID STREQUAL Clang)
    # Overrides the unroll pragmas, which triple the compile time of instrumented kernels.
    add_compile_options("SHELL:-mllvm -unroll-count=1" -Wno-pass-failed)
  endif()
endif()
if(LEXMILL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
include_directories(${PROJECT_SOURCE_DIR})

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# GCC vectorizes plain loops only at -O3, and float operations only if they may not trap.
set(VECTORIZE_FLAGS $<$<CONFIG:Release>:-O3> -fno-trapping-math)

# Defines a static library of the C files under the current directory, linked to the given targets.
function(lexmill_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

set(DATASETTE_METADATA ${PROJECT_BINARY_DIR}/datasette.json)
foreach(directory base reference kernels ingest store query pipeline cli bindings packaging bench)
  add_subdirectory(${directory})
endforeach()

include(CTest)
pkg_check_modules(CHECK IMPORTED_TARGET check)
if(BUILD_TESTING AND CHECK_FOUND)
  add_subdirectory(tests)
endif()
