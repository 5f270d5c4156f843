lexmill_tests(query store)
set_tests_properties(sql_extension_test PROPERTIES LABELS unsanitized)
