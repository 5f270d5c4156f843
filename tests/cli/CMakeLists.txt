lexmill_tests()
lexmill_python_test(dataset_test.py)
