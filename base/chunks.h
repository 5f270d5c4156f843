// Copies, compares and hashes short strings in fixed-size chunks, without branching on length.
//
// Every function here may read up to STRING_CHUNK_BYTES past the end of its input.
#pragma once

#include "base/memory.h"

enum { STRING_CHUNK_BYTES = 32, STRING_CHUNK_WORDS = STRING_CHUNK_BYTES / sizeof(uint64_t) };

// Unaligned little-endian access.
HOST_DEVICE uint64_t load_u64(const uint8_t *bytes) {
  uint64_t value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

HOST_DEVICE void store_u64(uint8_t *bytes, uint64_t value) { memcpy(bytes, &value, sizeof value); }

// Returns a chunk whose first `size` bytes are 0xFF and whose other bytes are zero.
HOST_DEVICE const uint8_t *get_chunk_mask(size_t size) {
  static const uint64_t ONES_THEN_ZEROS[2 * STRING_CHUNK_WORDS] = {UINT64_MAX, UINT64_MAX,
                                                                   UINT64_MAX, UINT64_MAX};
  return (const uint8_t *)ONES_THEN_ZEROS +
         (size < STRING_CHUNK_BYTES ? STRING_CHUNK_BYTES - size : 0);
}

// Writes up to one chunk past `destination + size`. `source` may end at `destination`.
HOST_DEVICE void copy_in_chunks(uint8_t *destination, const uint8_t *source, size_t size) {
  size_t offset = 0;
  do {
    uint8_t chunk[STRING_CHUNK_BYTES];
    memcpy(chunk, source + offset, sizeof chunk);
    memcpy(destination + offset, chunk, sizeof chunk);
    offset += sizeof chunk;
  } while (offset < size);
}

HOST_DEVICE bool equal_in_chunks(const uint8_t *a, const uint8_t *b, size_t size) {
  if (size > STRING_CHUNK_BYTES) return memcmp(a, b, size) == 0;
  const uint8_t *mask = get_chunk_mask(size);
  uint64_t difference = 0;
  UNROLLED for (size_t i = 0; i < STRING_CHUNK_BYTES; i += 8) difference |=
      (load_u64(a + i) ^ load_u64(b + i)) & load_u64(mask + i);
  return !difference;
}

HOST_DEVICE uint64_t multiply_and_fold(uint64_t a, uint64_t b) {
  return a * b ^ (uint64_t)((__uint128_t)a * b >> 64);
}

// Mixes `text` into `hash`. The bits of `ignored` are forced to 1 in every 8-byte word.
HOST_DEVICE uint64_t hash_in_chunks(uint64_t hash, const uint8_t *text, size_t size,
                                    const uint64_t salt[STRING_CHUNK_WORDS], uint64_t ignored) {
  size_t offset = 0;
  do {
    const uint8_t *mask = get_chunk_mask(size - offset);
    uint64_t words[STRING_CHUNK_WORDS];
    UNROLLED for (size_t i = 0; i < STRING_CHUNK_WORDS; i++) words[i] =
        ((load_u64(text + offset + 8 * i) | ignored) & load_u64(mask + 8 * i)) ^ salt[i];
    hash = multiply_and_fold(words[0], words[1] ^ hash) + multiply_and_fold(words[2], words[3]);
    offset += STRING_CHUNK_BYTES;
  } while (offset < size);
  return hash;
}
