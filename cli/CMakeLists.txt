file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(lexmill ${sources})

# SQLite's shared library calls even its own functions through the PLT, which slows a query over
# every token by an eighth.
option(LEXMILL_STATIC_SQLITE "Link the command with SQLite's static library, if there is one" ON)
find_library(SQLITE_ARCHIVE libsqlite3.a PATHS ${SQLITE_LIBDIR} NO_DEFAULT_PATH)
if(LEXMILL_STATIC_SQLITE AND SQLITE_ARCHIVE)
  target_link_libraries(lexmill PRIVATE -Wl,--whole-archive ${SQLITE_ARCHIVE} -Wl,--no-whole-archive
                                        -Wl,--as-needed m ${CMAKE_DL_LIBS})
endif()

target_link_libraries(lexmill PRIVATE pipeline)
set_target_properties(lexmill PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
