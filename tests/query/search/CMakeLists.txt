lexmill_tests(query store)
target_sources(search_matcher_test PRIVATE naive.c)
set_source_files_properties(naive.c PROPERTIES COMPILE_OPTIONS -O2) # run time outweighs compile time
