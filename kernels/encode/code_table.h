// Chooses a segment's one-byte codes for frequent (token string, whitespace) pairs, from a sample
// of its tokens. Compiles as C and as CUDA, where one thread per segment runs it.
//
//   for each i below get_sample_count(token_count):
//     code_table_set_sample(table, i, ... token i * get_sample_stride(token_count) ...);
//   layout = code_table_build(table, &header, classes, layout);
//   code = code_table_get_code(table, whitespace, classes[string], is_first_occurrence);
#pragma once

#include "kernels/encode/frames.h"

enum {
  // The sample has about this many tokens, which fits 16-bit counters.
  SAMPLE_TOKENS = 8192,
  MAX_SAMPLED = 2 * SAMPLE_TOKENS,

  // The most frequent token strings have classes 1 to MAX_FREQUENT_STRINGS, and may appear in the
  // table. Any other is a back-reference. A first occurrence has CLASS_NEW_ENTRY for any string.
  CLASS_NEW_ENTRY = 0,
  MAX_FREQUENT_STRINGS = 254,
  CLASS_BACK_REF = 255,
  STRING_CLASS_COUNT = 256,

  MAX_CODED_WHITESPACE = 255, // whitespace ids at or above this limit are always escaped
  PAIR_INDEX_COUNT = (MAX_CODED_WHITESPACE + 1) * STRING_CLASS_COUNT,
  MAX_CODE_TABLE_BYTES = 2 * PAIR_CODE_COUNT * MAX_VARINT_BYTES, // in the LAYOUT frame
};

// Must be zeroed before its first use.
typedef struct {
  uint16_t pair_counts[PAIR_INDEX_COUNT]; // all zero between segments
  uint8_t codes[PAIR_INDEX_COUNT];
  uint32_t sample_strings[MAX_SAMPLED];
  uint8_t sample_whitespace[MAX_SAMPLED];
  uint16_t sample_pairs[MAX_SAMPLED];            // the distinct pairs
  uint32_t frequent_strings[STRING_CLASS_COUNT]; // the entry of each frequent class
  uint8_t whitespace[PAIR_CODE_COUNT / 2];       // element 0 is the escape
  uint16_t pairs[PAIR_CODE_COUNT];
  uint32_t whitespace_count, pair_count;
} CodeTable;

// A pair index combines a whitespace entry and a token string class.
INLINE size_t make_pair(uint32_t whitespace, size_t string_class) {
  return min_size(whitespace, MAX_CODED_WHITESPACE) * STRING_CLASS_COUNT + string_class;
}
INLINE uint32_t get_pair_whitespace(uint32_t pair) { return pair / STRING_CLASS_COUNT; }
INLINE uint32_t get_pair_class(uint32_t pair) { return pair % STRING_CLASS_COUNT; }

INLINE size_t get_sample_stride(size_t token_count) {
  size_t stride = token_count / SAMPLE_TOKENS | 1; // odd, because tokens often repeat with period 2
  while (token_count / stride >= MAX_SAMPLED - 1) stride += 2;
  return stride;
}

INLINE size_t get_sample_count(size_t token_count) {
  return divide_up(token_count, get_sample_stride(token_count));
}

INLINE void code_table_set_sample(CodeTable *table, size_t index, uint32_t string,
                                  uint32_t whitespace) {
  table->sample_strings[index] = string;
  table->sample_whitespace[index] = (uint8_t)min_size(whitespace, MAX_CODED_WHITESPACE);
}

// Assigns a class to each of the first token strings that reach MIN_OCCURRENCES in the sample. The
// most frequent strings reach it first. Meanwhile `classes` counts down from CLASS_BACK_REF.
INLINE void choose_frequent_strings(CodeTable *table, size_t sample_count, uint8_t *classes) {
  enum { MIN_OCCURRENCES = 6, FREQUENT = CLASS_BACK_REF - MIN_OCCURRENCES };
  size_t next_class = 1, counted = 0;
  for (; counted < sample_count && next_class <= MAX_FREQUENT_STRINGS; counted++) {
    uint32_t string = table->frequent_strings[next_class] = table->sample_strings[counted];
    next_class += classes[string] == FREQUENT + 1;
    classes[string] = (uint8_t)max_size(classes[string] - 1U, FREQUENT);
  }
  for (size_t i = 0; i < counted; i++) classes[table->sample_strings[i]] = CLASS_BACK_REF;
  for (size_t i = 1; i < next_class; i++) classes[table->frequent_strings[i]] = (uint8_t)i;
}

// Fills `pair_counts` and `sample_pairs`, and returns the number of distinct pairs. A first
// occurrence is counted as a back-reference.
INLINE size_t count_sample_pairs(CodeTable *table, size_t sample_count, const uint8_t *classes) {
  size_t count = 0;
  for (size_t i = 0; i < sample_count; i++) {
    if (table->sample_whitespace[i] == MAX_CODED_WHITESPACE) continue;
    size_t pair = make_pair(table->sample_whitespace[i], classes[table->sample_strings[i]]);
    table->sample_pairs[count] = (uint16_t)pair;
    count += table->pair_counts[pair]++ == 0;
  }
  return count;
}

// A whitespace entry in the table uses two codes: back-reference and first occurrence.
INLINE uint32_t get_code_count(uint32_t pair) {
  return get_pair_class(pair) == CLASS_BACK_REF ? 2 : 1;
}

INLINE void choose_pair_codes(CodeTable *table, size_t pair_count) {
  // All pairs more frequent than `threshold` get codes; `free_codes` remain for those equal to it.
  enum { MAX_FREQUENCY = 255 };
  uint32_t codes_by_count[MAX_FREQUENCY + 1] = {};
  size_t threshold = MAX_FREQUENCY, free_codes = PAIR_CODE_COUNT - 4;
  const uint16_t *pairs = table->sample_pairs;
  for (size_t i = 0; i < pair_count; i++)
    codes_by_count[min_size(table->pair_counts[pairs[i]], MAX_FREQUENCY)] +=
        get_code_count(pairs[i]);
  while (threshold > 0 && codes_by_count[threshold] <= free_codes)
    free_codes -= codes_by_count[threshold--];

  table->whitespace_count = 1;
  table->pair_count = 0;
  for (size_t i = 0; i < pair_count; i++) {
    size_t frequency = min_size(table->pair_counts[pairs[i]], MAX_FREQUENCY);
    table->pair_counts[pairs[i]] = 0;
    if (frequency < threshold || (frequency == threshold && get_code_count(pairs[i]) > free_codes))
      continue;
    if (frequency == threshold) free_codes -= get_code_count(pairs[i]);
    if (get_pair_class(pairs[i]) == CLASS_BACK_REF)
      table->whitespace[table->whitespace_count++] = (uint8_t)get_pair_whitespace(pairs[i]);
    else
      table->pairs[table->pair_count++] = pairs[i];
  }
}

// Any token string can be encoded as a back-reference, so that is the default code of a pair.
INLINE void set_default_codes(CodeTable *table, uint32_t whitespace, uint32_t code) {
  memset(&table->codes[make_pair(whitespace, 0)], (int)code, STRING_CLASS_COUNT);
  table->codes[make_pair(whitespace, CLASS_NEW_ENTRY)] = (uint8_t)(table->whitespace_count + code);
}

// `classes` has one element per token string, each initially CLASS_BACK_REF. Writes the table to
// `layout`, and returns a pointer past its end.
INLINE uint8_t *code_table_build(CodeTable *table, const SegmentHeader *header, uint8_t *classes,
                                 uint8_t *layout) {
  size_t sample_count = get_sample_count(header->token_count);
  choose_frequent_strings(table, sample_count, classes);
  choose_pair_codes(table, count_sample_pairs(table, sample_count, classes));

  size_t row_count = min_size(header->whitespace_count, MAX_CODED_WHITESPACE + 1);
  for (uint32_t whitespace = 0; whitespace < row_count; whitespace++)
    set_default_codes(table, whitespace, 0);
  layout = store_varint(layout, table->whitespace_count);
  for (uint32_t i = 1; i < table->whitespace_count; i++) {
    layout = store_varint(layout, table->whitespace[i]);
    set_default_codes(table, table->whitespace[i], i);
  }
  layout = store_varint(layout, table->pair_count);
  for (uint32_t i = 0; i < table->pair_count; i++) {
    layout = store_varint(layout, table->frequent_strings[get_pair_class(table->pairs[i])]);
    layout = store_varint(layout, get_pair_whitespace(table->pairs[i]));
    table->codes[table->pairs[i]] = (uint8_t)(2 * table->whitespace_count + i);
  }
  return layout;
}

// Branch-free, because this is the encoders' innermost loop.
INLINE uint32_t code_table_get_code(const CodeTable *table, uint32_t whitespace,
                                    size_t string_class, bool is_first_occurrence) {
  static_assert(CLASS_NEW_ENTRY == 0, "the class is selected by masking");
  return table->codes[make_pair(whitespace, string_class & -(size_t)!is_first_occurrence)];
}

// `whitespace_count` is the table's. These select a token's entries in BACK_REFS and ESCAPES.
INLINE bool is_back_ref_code(size_t code, size_t whitespace_count) {
  return code < whitespace_count;
}
INLINE bool is_escape_code(size_t code, size_t whitespace_count) {
  return (code == 0) | (code == whitespace_count);
}
