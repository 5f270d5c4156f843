pkg_check_modules(XXHASH REQUIRED libxxhash) # used as a header
lexmill_module(base Threads::Threads m)
target_include_directories(base SYSTEM PUBLIC ${XXHASH_INCLUDE_DIRS})
