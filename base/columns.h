// An engine's output for a batch: dense token columns, or the same tokens interned. All engines
// produce identical values.
#pragma once

#include "base/batch.h"

// The tokens of a batch in source order. Source i has the tokens in [token_offsets[i],
// token_offsets[i + 1]). A zeroed Tokens is empty and valid.
typedef struct {
  uint8_t *kinds;      // TokenKind
  uint8_t *directives; // Directive
  uint32_t *starts;    // byte offsets within the token's source
  uint32_t *lengths;
  size_t count;
  uint32_t *token_offsets;
  size_t capacity, source_capacity;
} Tokens;

// Reserves capacity for `count` tokens in `source_count` sources, preserving existing contents.
Status tokens_reserve(Tokens *tokens, size_t count, size_t source_count, Message *message);
void tokens_free(Tokens *tokens);

// Tests prefill an engine's output with this byte, to detect missing writes.
enum { POISON = 0xA5 };
void tokens_poison(Tokens *tokens);

// A dictionary-encoded column of tagged byte strings. An entry is a distinct (bytes, tag) pair.
// Entries are numbered in order of first occurrence.
typedef struct {
  const void *ids; // unsigned integers of get_id_width(entry_count) bytes each
  size_t id_count;
  const Span *spans; // each entry's first occurrence in the batch's haystack
  const uint8_t *tags;
  size_t entry_count;
} CodedColumn;

// The tokens of one segment, from which its sources can be reconstructed: a source of n tokens
// alternates n + 1 whitespace strings with n token strings.
typedef struct {
  CodedColumn token_strings; // each token's bytes, including splices, tagged with its TokenKind
  // The whitespace before each token (often empty), tagged with that token's Directive, and after
  // each source's last token, tagged DIRECTIVE_NONE.
  CodedColumn whitespace;
  size_t first_source, source_count; // in the batch
  const uint32_t *token_counts;      // one per source
} InternedSegment;

HOST_DEVICE size_t get_id_width(size_t entry_count) {
  return entry_count <= 1 << 8 ? 1 : entry_count <= 1 << 16 ? 2 : 4;
}

HOST_DEVICE uint32_t read_id(const void *ids, size_t index, size_t width) {
  return width == 1   ? ((const uint8_t *)ids)[index]
         : width == 2 ? ((const uint16_t *)ids)[index]
                      : ((const uint32_t *)ids)[index];
}

static inline uint32_t get_coded_id(const CodedColumn *column, size_t index) {
  return read_id(column->ids, index, get_id_width(column->entry_count));
}
