// A SHA-256 digest, computed by ingest/sha256.h. All zeros means unset.
#pragma once

#include <stdint.h>
#include <string.h>

enum { DIGEST_BYTES = 32 };

typedef struct {
  uint8_t bytes[DIGEST_BYTES];
} Digest;

static inline bool digest_equal(const Digest *a, const Digest *b) {
  return memcmp(a, b, sizeof *a) == 0;
}

static inline bool digest_is_set(const Digest *digest) {
  return !digest_equal(digest, &(Digest){});
}
