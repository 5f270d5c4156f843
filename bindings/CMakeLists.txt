add_subdirectory(c)
add_subdirectory(sqlite)
add_subdirectory(python)
