// Differential fuzzer: compares the CPU engine, vectorised and portable, with the reference lexer,
// in C and in Rust. The input is the source text, so a failing input is usable as a test case.
#include "pipeline/selftest/differential.h"

#include <stdio.h>
#include <stdlib.h>

static Message message;

static void require_ok(Status status) {
  if (status == STATUS_OK) return;
  fprintf(stderr, "%s\n", message.text);
  abort();
}

static void compare_lexers(DifferentialTest *differential_test, Language language,
                           const uint8_t *bytes, size_t size) {
  // Allocate a new haystack per input, so that AddressSanitizer checks its bounds. The second half
  // of the input is added again as a separate source, to vary adjacency and alignment.
  Batch batch = {.language = language};
  require_ok(batch_add(&batch, bytes, size, &message));
  require_ok(batch_add(&batch, bytes + size / 2, size - size / 2, &message));
  DifferentialResult result;
  require_ok(differential_test_run(differential_test, &batch, &result, &message));
  if (result.failing_engine) {
    fprintf(stderr, "%s, %s, source %zu: %s\n", result.failing_engine->mode_name,
            LANGUAGE_NAMES[language], result.mismatch.source, result.mismatch.description.text);
    abort();
  }
  batch_free(&batch);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  static DifferentialTest differential_test;
  if (!differential_test.reference)
    require_ok(differential_test_open(&differential_test, 1U << ENGINE_CPU, &message));
  compare_lexers(&differential_test, LANGUAGE_C, bytes, size);
  compare_lexers(&differential_test, LANGUAGE_RUST, bytes, size);
  return 0;
}
