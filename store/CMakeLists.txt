pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET GLOBAL libzstd liblz4)

# The reading half links no SQLite library, because the extension calls its host's.
file(GLOB reading_sources CONFIGURE_DEPENDS catalog/*.c decode/*.c format/*.c)
add_library(store_reading STATIC ${reading_sources})
target_include_directories(store_reading SYSTEM PUBLIC ${SQLITE_INCLUDE_DIRS})
target_link_libraries(store_reading PUBLIC base PkgConfig::CODECS)
target_compile_options(store_reading PRIVATE ${VECTORIZE_FLAGS})

file(GLOB writing_sources CONFIGURE_DEPENDS encode/*.c write/*.c)
add_library(store STATIC ${writing_sources})
target_link_libraries(store PUBLIC store_reading kernels PkgConfig::SQLITE)
