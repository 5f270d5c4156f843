// Every input must compile for at least one language, or be rejected with an in-bounds error
// offset.
#include "query/search/pattern.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  Pattern *pattern;
  size_t error_offset;
  Message message;
  Status status = pattern_compile((Text){bytes, size}, &pattern, &error_offset, &message);
  if (status != STATUS_OK && (status != STATUS_USAGE || error_offset > size)) abort();
  if (pattern && !pattern->sequences[LANGUAGE_C].count && !pattern->sequences[LANGUAGE_RUST].count)
    abort();
  pattern_free(pattern);
  return 0;
}
