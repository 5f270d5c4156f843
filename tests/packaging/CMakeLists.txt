lexmill_python_test(install_test.py)

add_test(NAME packaging_slurm_test
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/slurm_test.sh $<TARGET_FILE:lexmill>)
set_tests_properties(packaging_slurm_test PROPERTIES SKIP_RETURN_CODE 77 LABELS unsanitized
                                                   TIMEOUT 180)
