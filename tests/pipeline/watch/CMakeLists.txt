lexmill_tests(store)
add_dependencies(watch_watch_test faulty-lexmill)
