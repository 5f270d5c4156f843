// Interns runs of tokens and their whitespace. This file is compiled once per instruction set, with
// INTERN_TOKENS defined as the name of its entry point.
#include "kernels/cpu/dictionary_passes.h"
#include "kernels/cpu/lexer.h"
#include "kernels/cpu/vector_target.h"

// Four of five tokens follow no whitespace or one space, outside a directive or in a #define. Their
// whitespace ids are selected by vector instructions, without a lookup.
enum { NO_COMMON_ID = UINT8_MAX };

typedef struct {
  alignas(64) uint32_t starts[DICTIONARY_MAX_ITEMS];
  uint32_t lengths[DICTIONARY_MAX_ITEMS];
  uint32_t token_forms[DICTIONARY_MAX_ITEMS];
  uint8_t first_bytes[DICTIONARY_MAX_ITEMS];
  uint8_t short_lengths[DICTIONARY_MAX_ITEMS]; // saturated at 2
  uint8_t needs_lookup[DICTIONARY_MAX_ITEMS];
} WhitespaceBlock;

INLINE void measure_whitespace(WhitespaceBlock *restrict block, const TokenRun *run) {
  const uint32_t *restrict starts = run->starts, *restrict lengths = run->lengths;
  const uint8_t *restrict kinds = run->kinds;
  size_t count = run->count;
  block->starts[0] = run->previous_end;
  for (size_t i = 1; i < count; i++) block->starts[i] = starts[i - 1] + lengths[i - 1];
  for (size_t i = 0; i < count; i++) {
    int32_t length = (int32_t)(block->lengths[i] = starts[i] - block->starts[i]);
    block->short_lengths[i] = (uint8_t)(length < 2 ? length : 2);
    block->token_forms[i] = get_form(lengths[i], kinds[i]);
  }
}

// Also gathers `first_bytes`. Returns the number of misses.
NOINLINE size_t probe_strings(Dictionary *restrict strings, WhitespaceBlock *restrict block,
                              const uint8_t *restrict source, const uint32_t *restrict starts,
                              size_t count) {
  size_t miss_count = 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < count; i++) {
    miss_count =
        probe_cache_item(strings, i, source + starts[i], block->token_forms[i], miss_count);
    block->first_bytes[i] = source[block->starts[i]];
  }
  return miss_count;
}

// Returns the id of `length` spaces, or NO_COMMON_ID if it is not cached or does not fit in a byte.
INLINE uint8_t get_common_id(const Dictionary *whitespace, uint32_t length, Directive directive) {
  uint64_t key = length ? ' ' : 0;
  size_t index = get_cache_index(key, get_form(length, (uint8_t)directive));
  if (whitespace->cached_keys[index] != key) return NO_COMMON_ID;
  return (uint8_t)min_size(whitespace->cached_ids[index], NO_COMMON_ID);
}

INLINE uint8_t select_byte(bool condition, uint8_t if_true, uint8_t if_false) {
  return (uint8_t)((-condition & if_true) | (-!condition & if_false));
}

NOINLINE void select_common_ids(Dictionary *restrict whitespace, WhitespaceBlock *restrict block,
                                const uint8_t *restrict directives, size_t count) {
  uint8_t empty = get_common_id(whitespace, 0, DIRECTIVE_NONE);
  uint8_t space = get_common_id(whitespace, 1, DIRECTIVE_NONE);
  uint8_t empty_in_define = get_common_id(whitespace, 0, DIRECTIVE_DEFINE);
  uint8_t space_in_define = get_common_id(whitespace, 1, DIRECTIVE_DEFINE);
  memset(block->needs_lookup, 0, sizeof block->needs_lookup);
  for (size_t i = 0; i < count; i++) {
    bool in_code = directives[i] == DIRECTIVE_NONE, is_empty = block->short_lengths[i] == 0;
    bool is_space = (block->short_lengths[i] == 1) & (block->first_bytes[i] == ' ');
    bool is_common = (is_empty | is_space) & (in_code | (directives[i] == DIRECTIVE_DEFINE));
    uint8_t id = select_byte(in_code, select_byte(is_empty, empty, space),
                             select_byte(is_empty, empty_in_define, space_in_define));
    whitespace->ids[i] = id;
    block->needs_lookup[i] = !is_common | (id == NO_COMMON_ID);
  }
}

// Returns the number of misses.
NOINLINE size_t probe_whitespace(Dictionary *restrict whitespace,
                                 const WhitespaceBlock *restrict block,
                                 const uint8_t *restrict source, const uint8_t *restrict directives,
                                 size_t count) {
  size_t miss_count = 0;
  for (size_t first = 0; first < count; first += BLOCK_BYTES)
    for (Mask items = get_bit_plane(block->needs_lookup + first, 0); items; items &= items - 1) {
      size_t i = first + find_first_set(items);
      miss_count = probe_cache_item(whitespace, i, source + block->starts[i],
                                    get_form(block->lengths[i], directives[i]), miss_count);
    }
  return miss_count;
}

Status INTERN_TOKENS(Dictionary *strings, Dictionary *whitespace, const TokenRun *run,
                     Message *message) {
  size_t count = run->count;
  TRY(dictionary_reserve(strings, count, message));
  TRY(dictionary_reserve(whitespace, count, message));
  const uint8_t *source = strings->haystack + run->source_offset;
  WhitespaceBlock block;
  measure_whitespace(&block, run);
  resolve_misses(
      strings, &(DictionaryItems){run->source_offset, run->starts, run->lengths, run->kinds, count},
      probe_strings(strings, &block, source, run->starts, count));
  select_common_ids(whitespace, &block, run->directives, count);
  resolve_misses(
      whitespace,
      &(DictionaryItems){run->source_offset, block.starts, block.lengths, run->directives, count},
      probe_whitespace(whitespace, &block, source, run->directives, count));
  TRY(append_ids(strings, count, message));
  return append_ids(whitespace, count, message);
}
