lexmill_python_test(manual_test.py)
