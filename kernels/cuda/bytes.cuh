// Bit-parallel tests on the bytes of a block. The block is transposed into 8 bit planes, after
// which each test takes a few logic instructions.
//
//    Mask signs = match(bytes, '+') | match(bytes, '-');
#pragma once

#include "kernels/cuda/instructions.cuh"
#include "kernels/dfa/mask.h"

// A block in memory order.
struct ByteBlock {
  uint32_t words[BLOCK_BYTES / 4];
};

INLINE ByteBlock load_block(const uint8_t *bytes) {
  uint4 low = *(const uint4 *)bytes, high = *((const uint4 *)bytes + 1);
  return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
}

struct BytePlanes {
  Mask planes[8];                // bit i of plane k is bit k of byte i
  uint32_t preceding, following; // the 4 bytes on either side of the block
};

// Transposes four words as a 4x4 byte matrix.
INLINE void transpose_bytes(uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t rows[4]) {
  uint32_t low_ab = __byte_perm(a, b, 0x5140), high_ab = __byte_perm(a, b, 0x7362);
  uint32_t low_cd = __byte_perm(c, d, 0x5140), high_cd = __byte_perm(c, d, 0x7362);
  rows[0] = __byte_perm(low_ab, low_cd, 0x5410);
  rows[1] = __byte_perm(low_ab, low_cd, 0x7632);
  rows[2] = __byte_perm(high_ab, high_cd, 0x5410);
  rows[3] = __byte_perm(high_ab, high_cd, 0x7632);
}

// Swaps the off-diagonal quadrants of each (2 * SIZE) x (2 * SIZE) bit matrix.
template <int SIZE, int ROWS> INLINE void swap_quadrants(uint32_t (&rows)[ROWS], uint32_t mask) {
  UNROLLED for (int pair = 0; pair < ROWS / 2; pair++) {
    int i = pair / SIZE * 2 * SIZE + pair % SIZE;
    uint32_t a = rows[i], b = rows[i + SIZE];
    rows[i] = blend_bits(mask, a, b << SIZE);
    rows[i + SIZE] = blend_bits(mask, a >> SIZE, b);
  }
}

// Transposes each 4x4 bit matrix.
template <int ROWS> INLINE void transpose_nibbles(uint32_t (&rows)[ROWS]) {
  swap_quadrants<2>(rows, 0x33333333);
  swap_quadrants<1>(rows, 0x55555555);
}

// Gathers bytes i, i + 8, i + 16 and i + 24 into word i, then transposes four 8x8 bit matrices.
INLINE BytePlanes transpose_block(const ByteBlock &block, uint32_t preceding, uint32_t following) {
  const uint32_t *words = block.words;
  BytePlanes bytes = {{}, preceding, following};
  transpose_bytes(words[0], words[2], words[4], words[6], bytes.planes);
  transpose_bytes(words[1], words[3], words[5], words[7], bytes.planes + 4);
  swap_quadrants<4>(bytes.planes, 0x0F0F0F0F);
  transpose_nibbles(bytes.planes);
  return bytes;
}

INLINE Mask match_bits(const BytePlanes &bytes, int byte, int first, int end) {
  Mask matches = ~0U;
  UNROLLED for (int k = first; k < end; k++) matches &=
      byte >> k & 1 ? bytes.planes[k] : ~bytes.planes[k];
  return matches;
}

// The grouping suits three-input logic instructions, and most groups are common subexpressions.
INLINE Mask match(const BytePlanes &bytes, int byte) {
  return match_bits(bytes, byte, 0, 3) &
         (match_bits(bytes, byte, 3, 5) & match_bits(bytes, byte, 5, 8));
}

// Sets bit i if the byte at i + `distance` equals `byte`. `distance` is in [-4, 4].
INLINE Mask match_at(const BytePlanes &bytes, int distance, int byte) {
  Mask mask = match(bytes, byte);
  // The subtractions underflow only for a matching byte.
  UNROLLED for (int i = 0; i < -distance; i++) mask =
      __funnelshift_l(((bytes.preceding >> (3 - i) * 8 & 0xFF) ^ byte) - 1, mask, 1);
  UNROLLED for (int i = 0; i < distance; i++) mask =
      __funnelshift_r(mask, (((bytes.following >> i * 8 & 0xFF) ^ byte) - 1) >> 31, 1);
  return mask;
}

// Like match_at, but ignores the adjacent blocks: cheaper, and accurate enough for rare patterns.
INLINE Mask match_within(const BytePlanes &bytes, int distance, int byte) {
  return distance < 0 ? __funnelshift_l(0, match(bytes, byte), -distance)
                      : __funnelshift_r(match(bytes, byte), 0, distance);
}
