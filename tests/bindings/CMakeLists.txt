lexmill_tests(lexmill_library)
lexmill_python_test(python_test.py)
lexmill_python_test(dataset_test.py)
