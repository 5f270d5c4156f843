file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(lexmill-bench ${sources})
target_link_libraries(lexmill-bench PRIVATE pipeline)
set_target_properties(lexmill-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
