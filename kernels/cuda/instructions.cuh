// PTX instructions that have no CUDA intrinsic, or that nvcc does not select automatically.
#pragma once

#include "kernels/dfa/portability.h"

// Returns the bits of `if_set` where `mask` is set, and of `if_clear` elsewhere.
INLINE uint32_t blend_bits(uint32_t mask, uint32_t if_set, uint32_t if_clear) {
  asm("lop3.b32 %0, %1, %2, %0, 0xCA;" : "+r"(if_clear) : "r"(mask), "r"(if_set));
  return if_clear;
}

// Returns the index of the highest set bit, or -1 if `bits` is 0.
INLINE int find_last_set(uint32_t bits) {
  int index;
  asm("bfind.u32 %0, %1;" : "=r"(index) : "r"(bits));
  return index;
}

// Returns 1 << index, or 0 if `index` is -1.
INLINE uint32_t make_bit(int index) {
  uint32_t bit;
  asm("shl.b32 %0, 1, %1;" : "=r"(bit) : "r"(index));
  return bit;
}

// Selects 4 of 8 bytes by the low 4 nibbles of `selectors`, each of which must be at most 7.
INLINE uint32_t permute_bytes(uint32_t low, uint32_t high, uint32_t selectors) {
  asm("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(selectors));
  return low;
}

// Indexes `lookup`, in shared memory, with byte `index` of `word`. A dot product computes the
// address, which offloads the logic units.
INLINE uint32_t look_up_byte(const uint8_t *lookup, uint32_t word, int index) {
  uint32_t address = __dp4a(word, 1U << index * 8, (uint32_t)__cvta_generic_to_shared(lookup));
  return *(const uint8_t *)__cvta_shared_to_generic(address);
}

INLINE void prefetch(const void *address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// Starts an asynchronous copy of 16 bytes to shared memory.
INLINE void copy_async_16(void *shared, const void *global) {
  uint32_t address = __cvta_generic_to_shared(shared);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global) : "memory");
}

// Makes all copies and writes to shared memory by the warp's lanes visible to the warp.
INLINE void wait_for_copies() {
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncwarp();
}
