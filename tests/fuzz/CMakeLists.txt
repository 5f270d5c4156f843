# The libFuzzer program NAME_fuzz, from NAME_fuzz.c and the targets listed after the name. Without
# LEXMILL_FUZZ the source is only compiled, which keeps it in step with what it calls.
function(lexmill_fuzzer name)
  if(LEXMILL_FUZZ)
    add_executable(${name}_fuzz ${name}_fuzz.c)
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzz OBJECT ${name}_fuzz.c)
  endif()
  target_link_libraries(${name}_fuzz PRIVATE ${ARGN})
endfunction()

lexmill_fuzzer(lexer pipeline)
lexmill_fuzzer(segment pipeline)
lexmill_fuzzer(pattern query store)
lexmill_fuzzer(metrics pipeline)
lexmill_fuzzer(dsc ingest)
lexmill_fuzzer(patch ingest)
lexmill_fuzzer(rule pipeline)
