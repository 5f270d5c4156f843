// The primitives of vector.h for AVX2, which compacts 8 entries at a time with a shuffle table.
#pragma once

#include "base/memory.h"
#include "kernels/cpu/vector.h"

#include <immintrin.h>

enum { VECTOR_LANES = 8 }; // 32-bit lanes per vector

INLINE __m256i load_vector(const void *source) { return _mm256_loadu_si256(source); }
INLINE void store_vector(void *destination, __m256i vector) {
  _mm256_storeu_si256(destination, vector);
}

INLINE Mask get_bit_plane(const uint8_t *bytes, int bit) {
  Mask plane = 0;
  UNROLLED for (size_t i = 0; i < BLOCK_BYTES; i += sizeof(__m256i)) {
    __m256i shifted = _mm256_slli_epi64(load_vector(bytes + i), 7 - bit);
    plane |= (Mask)(uint32_t)_mm256_movemask_epi8(shifted) << i;
  }
  return plane;
}

INLINE Mask get_boundaries(const uint8_t *lexemes) {
  Mask zeros = 0;
  UNROLLED for (size_t i = 0; i < BLOCK_BYTES; i += sizeof(__m256i)) {
    __m256i is_zero = _mm256_cmpeq_epi8(load_vector(lexemes + i), _mm256_setzero_si256());
    zeros |= (Mask)(uint32_t)_mm256_movemask_epi8(is_zero) << i;
  }
  return ~zeros;
}

// Returns the indices of the set bits of `bits`, one per byte.
INLINE __m128i get_bit_indices(uint8_t bits) {
#define BIT(n, i) ((uint64_t)((n) >> (i) & 1) * (i) << 8 * __builtin_popcount((n) % (1 << (i))))
#define ROW(n) (BIT(n, 1) | BIT(n, 2) | BIT(n, 3) | BIT(n, 4) | BIT(n, 5) | BIT(n, 6) | BIT(n, 7))
#define ROWS_4(n) ROW(n), ROW((n) + 1), ROW((n) + 2), ROW((n) + 3)
#define ROWS_16(n) ROWS_4(n), ROWS_4((n) + 4), ROWS_4((n) + 8), ROWS_4((n) + 12)
#define ROWS_64(n) ROWS_16(n), ROWS_16((n) + 16), ROWS_16((n) + 32), ROWS_16((n) + 48)
  static constexpr uint64_t INDICES[] = {ROWS_64(0), ROWS_64(64), ROWS_64(128), ROWS_64(192)};
  return _mm_loadu_si64(&INDICES[bits]);
}

INLINE __m128i shuffle_bytes(const uint8_t *values, __m128i indices) {
  return _mm_shuffle_epi8(_mm_loadu_si64(values), indices);
}

INLINE __m256i permute_words(__m256i values, __m128i indices) {
  return _mm256_permutevar8x32_epi32(values, _mm256_cvtepu8_epi32(indices));
}

// Unaligned stores dominate the cost of listing, so each entry is first packed into 16 bits: its
// lexeme class above the low END_BITS bits of its end.
#define PACKS_LIST
enum { END_BITS = 16 - LEXEME_BITS };

INLINE void list_lexemes(LexemeList list, const uint8_t *lexemes, Mask boundaries, uint32_t base) {
  __m128i first = _mm_set1_epi16((short)(base % (1 << END_BITS)));
  UNROLLED for (int i = 0; i < BLOCK_BYTES; i += VECTOR_LANES) {
    uint8_t selected = (uint8_t)(boundaries >> i);
    __m128i indices = get_bit_indices(selected);
    __m128i classes = _mm_slli_epi16(shuffle_bytes(lexemes + i, indices), END_BITS - 8);
    __m128i entries = _mm_unpacklo_epi8(_mm_add_epi8(indices, _mm_set1_epi8((char)i)), classes);
    _mm_storeu_si128((void *)list.packed, entries | first);
    list.packed += count_bits(selected);
  }
}

INLINE void unpack_list(LexemeList list, size_t count, uint32_t base) {
  for (size_t i = 0; i < round_up(count, sizeof(__m256i)); i++) {
    list.ends[i] = base + (list.packed[i] - base) % (1 << END_BITS);
    list.lexemes[i] = (uint8_t)(list.packed[i] >> END_BITS);
  }
}

INLINE void write_tokens(ColumnCursor columns, LexemeList list, const uint8_t kinds[LEXEME_COUNT],
                         Mask tokens, Mask defines) {
  static const uint8_t BITS[VECTOR_LANES] = {1, 2, 4, 8, 16, 32, 64, 128};
  __m128i all_kinds = _mm_loadu_si128((const void *)kinds);
  size_t count = 0;
  UNROLLED for (int i = 0; i < BLOCK_BYTES; i += VECTOR_LANES) {
    uint8_t selected = (uint8_t)(tokens >> i);
    __m128i indices = get_bit_indices(selected), bits = shuffle_bytes(BITS, indices);
    __m256i starts = load_vector(list.ends + i - 1);
    __m256i lengths = _mm256_sub_epi32(load_vector(list.ends + i), starts);
    __m128i in_define = _mm_cmpeq_epi8(bits & _mm_set1_epi8((char)(defines >> i)), bits);
    store_vector(columns.starts + count, permute_words(starts, indices));
    store_vector(columns.lengths + count, permute_words(lengths, indices));
    _mm_storeu_si64(columns.kinds + count,
                    _mm_shuffle_epi8(all_kinds, shuffle_bytes(list.lexemes + i, indices)));
    _mm_storeu_si64(columns.directives + count, in_define & _mm_set1_epi8(DIRECTIVE_DEFINE));
    count += count_bits(selected);
  }
}
