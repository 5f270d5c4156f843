# An extension must call the SQLite of the program that loads it, which sqlite3ext.h arranges with
# macros. The modules that call SQLite are therefore compiled again, and no SQLite is linked.
get_target_property(store_sources store_reading SOURCES)
get_target_property(query_sources query SOURCES)
list(FILTER query_sources EXCLUDE REGEX /query/expression/)
add_library(lexmill_extension MODULE extension.c python.c python_datasets.c ${store_sources} ${query_sources})
target_compile_options(lexmill_extension PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/host.h
                                                 -ffunction-sections ${VECTORIZE_FLAGS})
target_include_directories(lexmill_extension SYSTEM PRIVATE ${SQLITE_INCLUDE_DIRS})
target_link_libraries(lexmill_extension PRIVATE reference PkgConfig::CODECS PkgConfig::PCRE2)
target_link_options(lexmill_extension PRIVATE LINKER:--gc-sections)
set_target_properties(lexmill_extension PROPERTIES OUTPUT_NAME lexmill PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} EXPORT_COMPILE_COMMANDS OFF)
if(LEXMILL_SANITIZE) # an uninstrumented host cannot load it
  set_target_properties(lexmill_extension PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
