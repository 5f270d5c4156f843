// The primitives of the CPU lexer that have one implementation per instruction set.
#pragma once

#include "kernels/dfa/mask.h"

// A cursor into a list of lexemes. Each lexeme starts at the end of the previous one.
typedef struct {
  uint32_t *restrict ends;
  uint8_t *restrict lexemes;
  uint16_t *restrict packed; // with PACKS_LIST, replaces both arrays until unpack_list
} LexemeList;

// A cursor into the token columns.
typedef struct {
  uint32_t *restrict starts, *restrict lengths;
  uint8_t *restrict kinds, *restrict directives;
} ColumnCursor;

// Returns bit `bit` of each of 64 bytes.
INLINE Mask get_bit_plane(const uint8_t *bytes, int bit);

// Returns the mask of the 64 `lexemes` that are not LEXEME_NONE.
INLINE Mask get_boundaries(const uint8_t *lexemes);

// The next two functions may write garbage past their results, up to BLOCK_BYTES entries in total.

// Lists the lexemes that end at the `boundaries` of the block at position `base`.
INLINE void list_lexemes(LexemeList list, const uint8_t *lexemes, Mask boundaries, uint32_t base);

// Writes the entries that `tokens` selects among 64 listed lexemes. The directive is
// DIRECTIVE_DEFINE for those in `defines`, and otherwise DIRECTIVE_NONE.
INLINE void write_tokens(ColumnCursor columns, LexemeList list, const uint8_t kinds[LEXEME_COUNT],
                         Mask tokens, Mask defines);
