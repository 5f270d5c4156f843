lexmill_tests(pipeline)
target_link_options(measure_program_test PRIVATE LINKER:--wrap=runner_run)
add_dependencies(measure_measure_test lexmill)
add_dependencies(measure_cuda_test lexmill)

find_program(PTXAS ptxas HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
target_compile_definitions(measure_ptx_test PRIVATE PTXAS="$<$<BOOL:${PTXAS}>:${PTXAS}>")
