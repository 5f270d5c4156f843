lexmill_tests(pipeline)
# fake_gpu.c replaces these functions with a mock GPU that can be made to fail.
target_sources(pipeline_pipeline_test PRIVATE fake_gpu.c)
foreach(name open close pin upload encode)
  target_link_options(pipeline_pipeline_test PRIVATE LINKER:--wrap=cuda_encoder_${name})
endforeach()
target_link_options(pipeline_pipeline_test PRIVATE LINKER:--wrap=engine_intern)
