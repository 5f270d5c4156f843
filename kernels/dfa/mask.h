// Bit-parallel tests on the lexemes of a block. A Mask has one bit per byte of the block, with the
// first byte in bit 0. Plane k holds bit k of each byte's LexemeClass.
#pragma once

#include "kernels/dfa/state.h"

#ifdef __CUDACC__
typedef uint32_t Mask;
INLINE uint32_t count_bits(Mask mask) { return __popc(mask); }
#else
typedef uint64_t Mask;
INLINE uint32_t count_bits(Mask mask) { return (uint32_t)__builtin_popcountll(mask); }
#endif

enum { BLOCK_BYTES = 8 * sizeof(Mask), LAST_INDEX = BLOCK_BYTES - 1 };

INLINE Mask isolate_first_bit(Mask mask) { return mask & (0 - mask); }

// Uses carries to extend each bit of `starts` through the set bits of `run`, and one bit further.
INLINE Mask extend_through(Mask starts, Mask run) {
  return (((starts & run) + run) ^ run) | starts;
}

INLINE Mask get_token_ends(const Mask planes[LEXEME_BITS]) { return planes[2] | planes[3]; }

INLINE Mask get_lexeme_ends(const Mask planes[LEXEME_BITS]) {
  return planes[0] | planes[1] | get_token_ends(planes);
}

INLINE Mask get_ends(const Mask planes[LEXEME_BITS], LexemeClass lexeme) {
  Mask ends = ~(Mask)0;
  UNROLLED for (int k = 0; k < LEXEME_BITS; k++) ends &= lexeme >> k & 1 ? planes[k] : ~planes[k];
  return ends;
}

// Rust: the table ends a number before its decimal point. If the next byte shows that the point is
// part of the number, it outputs LEXEME_RETRACT, or LEXEME_NUMBER if the number ends there. This
// removes the premature ends. `next` is the first lexeme of the next block.
INLINE void apply_retractions(Mask planes[LEXEME_BITS], uint32_t next) {
  Mask retractions = get_ends(planes, LEXEME_RETRACT), numbers = get_ends(planes, LEXEME_NUMBER);
  Mask retracted = (retractions | numbers) >> 1 |
                   (Mask)(next == LEXEME_RETRACT || next == LEXEME_NUMBER) << LAST_INDEX;
  UNROLLED for (int k = 0; k < LEXEME_BITS; k++) planes[k] &=
      ~(retractions | (numbers & retracted));
}
