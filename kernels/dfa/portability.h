// Portable primitives for the lexical rules. The headers in this directory compile
// both as C (the CPU engine and the DFA generator) and as CUDA (the kernels).
#pragma once

#include "base/portability.h"

#include <stddef.h>
#include <stdint.h>

// load_eight returns the 8 bytes at an unaligned `position`, in little-endian order.
#ifdef __CUDACC__
INLINE uint32_t find_first_set(uint64_t bits) { return __ffsll(bits) - 1; }

INLINE uint64_t load_eight(const uint8_t *bytes, uint32_t position) {
  const uint32_t *words = (const uint32_t *)bytes + position / 4;
  uint32_t a = words[0], b = words[1], c = words[2];
  return (uint64_t)__funnelshift_r(b, c, position * 8) << 32 | __funnelshift_r(a, b, position * 8);
}
#else
INLINE uint32_t find_first_set(uint64_t bits) { return (uint32_t)__builtin_ctzll(bits); }

INLINE uint64_t load_eight(const uint8_t *bytes, uint32_t position) {
  uint64_t word;
  __builtin_memcpy(&word, bytes + position, sizeof word);
  return word;
}
#endif
