pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8)
lexmill_module(query store_reading kernels PkgConfig::PCRE2)
set_source_files_properties(token_columns.c aggregate/group_table.c aggregate/segment_groups.c expression/gather.c
                            PROPERTIES COMPILE_OPTIONS "${VECTORIZE_FLAGS}")
