// The primitives of vector.h for AVX-512.
#pragma once

#include "kernels/cpu/vector.h"

#include <immintrin.h>

enum { VECTOR_LANES = 16 }; // 32-bit lanes per vector

INLINE Mask get_bit_plane(const uint8_t *bytes, int bit) {
  return _mm512_test_epi8_mask(_mm512_loadu_si512(bytes), _mm512_set1_epi8((char)(1 << bit)));
}

INLINE Mask get_boundaries(const uint8_t *lexemes) {
  __m512i block = _mm512_loadu_si512(lexemes);
  return _mm512_test_epi8_mask(block, block);
}

INLINE void list_lexemes(LexemeList list, const uint8_t *lexemes, Mask boundaries, uint32_t base) {
  const __m512i indices = _mm512_set_epi64(
      0x3F3E3D3C3B3A3938, 0x3736353433323130, 0x2F2E2D2C2B2A2928, 0x2726252423222120,
      0x1F1E1D1C1B1A1918, 0x1716151413121110, 0x0F0E0D0C0B0A0908, 0x0706050403020100);
  _mm512_storeu_si512(list.lexemes,
                      _mm512_maskz_compress_epi8(boundaries, _mm512_loadu_si512(lexemes)));
  __m512i ends = _mm512_maskz_compress_epi8(boundaries, indices);
  UNROLLED for (uint32_t i = 0; i < BLOCK_BYTES; i += VECTOR_LANES) {
    if (i == 2 * VECTOR_LANES && count_bits(boundaries) <= i)
      return; // nearly always taken, so well predicted
    __m512i wide = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(ends));
    _mm512_storeu_si512(list.ends + i, _mm512_add_epi32(wide, _mm512_set1_epi32((int)base)));
    ends = _mm512_alignr_epi32(ends, ends, VECTOR_LANES / 4);
  }
}

INLINE void write_tokens(ColumnCursor columns, LexemeList list, const uint8_t kinds[LEXEME_COUNT],
                         Mask tokens, Mask defines) {
  __m512i all_kinds = _mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_epi8(kinds)),
                                          _mm512_loadu_si512(list.lexemes));
  _mm512_storeu_si512(columns.kinds, _mm512_maskz_compress_epi8(tokens, all_kinds));
  _mm512_storeu_si512(columns.directives,
                      _mm512_maskz_set1_epi8(_pext_u64(defines, tokens), DIRECTIVE_DEFINE));
  size_t count = 0;
  UNROLLED for (int i = 0; i < BLOCK_BYTES; i += VECTOR_LANES) {
    __mmask16 selected = (__mmask16)(tokens >> i);
    __m512i starts = _mm512_loadu_si512(list.ends + i - 1);
    __m512i lengths = _mm512_sub_epi32(_mm512_loadu_si512(list.ends + i), starts);
    _mm512_storeu_si512(columns.starts + count, _mm512_maskz_compress_epi32(selected, starts));
    _mm512_storeu_si512(columns.lengths + count, _mm512_maskz_compress_epi32(selected, lengths));
    count += count_bits(selected);
  }
}

// Maps `size` bytes (whole blocks) through `lookup`. Only AVX-512 does this faster in bulk.
#define TRANSLATES_BYTES
INLINE void translate_bytes(uint16_t *restrict results, const uint8_t *bytes, size_t size,
                            const uint8_t lookup[256]) {
  __m512i quarters[4];
  UNROLLED for (size_t i = 0; i < 4; i++) quarters[i] = _mm512_loadu_si512(lookup + 64 * i);
  for (size_t i = 0; i < size; i += BLOCK_BYTES) {
    __m512i block = _mm512_loadu_si512(bytes + i);
    block = _mm512_mask_blend_epi8(_mm512_movepi8_mask(block),
                                   _mm512_permutex2var_epi8(quarters[0], block, quarters[1]),
                                   _mm512_permutex2var_epi8(quarters[2], block, quarters[3]));
    _mm512_storeu_si512(results + i, _mm512_cvtepu8_epi16(_mm512_castsi512_si256(block)));
    _mm512_storeu_si512(results + i + BLOCK_BYTES / 2,
                        _mm512_cvtepu8_epi16(_mm512_extracti64x4_epi64(block, 1)));
  }
}
