// The primitives of vector.h for the architecture's baseline instruction set.
#pragma once

#include "kernels/cpu/vector.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

INLINE Mask get_bit_plane(const uint8_t *bytes, int bit) {
  typedef Mask Masks [[gnu::vector_size(16)]];
  Mask plane = 0;
  UNROLLED for (uint32_t i = 0; i < BLOCK_BYTES; i += sizeof(Masks)) {
    Masks part;
    memcpy(&part, bytes + i, sizeof part);
#ifdef __SSE2__
    plane |= (Mask)(uint32_t)_mm_movemask_epi8((__m128i)(part << (7 - bit))) << i;
#else
    part = (part >> bit & 0x0101010101010101U) * 0x0102040810204080U >> 56;
    plane |= (part[0] | part[1] << 8) << i;
#endif
  }
  return plane;
}

INLINE Mask get_boundaries(const uint8_t *lexemes) {
  return get_bit_plane(lexemes, 0) | get_bit_plane(lexemes, 1) | get_bit_plane(lexemes, 2) |
         get_bit_plane(lexemes, 3);
}

INLINE void list_lexemes(LexemeList list, const uint8_t *lexemes, Mask boundaries, uint32_t base) {
  enum { GROUP = 4 }; // fixed-size groups make the loop exit more predictable
  for (size_t first = 0; boundaries; first += GROUP) {
    UNROLLED for (size_t i = first; i < first + GROUP; i++, boundaries &= boundaries - 1) {
      uint32_t end = find_first_set(boundaries | (Mask)1 << LAST_INDEX);
      list.ends[i] = base + end;
      list.lexemes[i] = lexemes[end];
    }
  }
}

INLINE void write_tokens(ColumnCursor columns, LexemeList list, const uint8_t kinds[LEXEME_COUNT],
                         Mask tokens, Mask defines) {
  for (size_t i = 0; tokens; i++, tokens &= tokens - 1) {
    ptrdiff_t entry = find_first_set(tokens);
    columns.starts[i] = list.ends[entry - 1];
    columns.lengths[i] = list.ends[entry] - list.ends[entry - 1];
    columns.kinds[i] = kinds[list.lexemes[entry]];
    columns.directives[i] = defines >> entry & 1 ? DIRECTIVE_DEFINE : DIRECTIVE_NONE;
  }
}
