pkg_check_modules(YAML REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1)
lexmill_module(pipeline ingest kernels store query PkgConfig::YAML)
set_source_files_properties(measure/measure.c PROPERTIES COMPILE_OPTIONS "${VECTORIZE_FLAGS}")
