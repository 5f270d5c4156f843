lexmill_tests()
