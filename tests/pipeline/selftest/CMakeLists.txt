lexmill_tests(pipeline)
target_link_options(selftest_matrix_test PRIVATE LINKER:--wrap=engine_tokenize,--wrap=engine_intern)
add_dependencies(selftest_matrix_test lexmill)
