lexmill_tests(pipeline)
target_sources(bench_check_test PRIVATE ${PROJECT_SOURCE_DIR}/bench/check.c)

# Every section at a tiny scale. Its checks must pass; its times mean nothing.
add_test(NAME bench_run_test
         COMMAND ${PROJECT_SOURCE_DIR}/bench/run --scale 0.00001 --programs ${PROJECT_BINARY_DIR}
                 --scratch ${CMAKE_CURRENT_BINARY_DIR} --c "ringlog" --rust "tally"
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/corpora/sample)
set_tests_properties(bench_run_test PROPERTIES LABELS unsanitized
                                               FAIL_REGULAR_EXPRESSION "skipped: lexmill[a-z-]* is")
