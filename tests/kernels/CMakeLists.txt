lexmill_tests(pipeline)
