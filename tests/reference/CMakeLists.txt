add_library(case_checks STATIC cases.c)
target_link_libraries(case_checks PUBLIC test_support pipeline)
lexmill_tests(case_checks)
