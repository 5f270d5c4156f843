lexmill_tests(store)

# lexmill with an engine that produces wrong tokens.
add_executable(faulty-lexmill faulty_engine.c $<TARGET_OBJECTS:lexmill>)
target_link_libraries(faulty-lexmill PRIVATE $<TARGET_PROPERTY:lexmill,LINK_LIBRARIES>)
target_link_options(faulty-lexmill PRIVATE LINKER:--wrap=engine_intern)
set_target_properties(faulty-lexmill PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(faulty-lexmill lexmill)
add_dependencies(regress_regress_test faulty-lexmill)
