lexmill_tests(base)
lexmill_python_test(sarif_test.py)
