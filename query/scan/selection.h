// Selects the tokens of a ScanItem that satisfy a TokenFilter. A predicate on kind, length or text
// is evaluated once per dictionary entry, and tokens are then compared by entry id.
//
//   TRY(selection_build(&filter, item, message)); // in a ScanTask
//   uint32_t first_seq = selection_get_seq(item->result, item->rows[file].begin);
#pragma once

#include "query/scan/scan.h"
#include "query/token_columns.h"
#include "store/decode/entry_scanner.h"

enum { ALL_KINDS = (1 << KIND_COUNT) - 1, ALL_DIRECTIVES = (1 << DIRECTIVE_COUNT) - 1 };

typedef struct {
  uint32_t kinds, directives; // bit masks of TokenKind and Directive
  const TextPredicates *texts;
  unsigned text_flags; // decode flags that cover the text of every token that can match
  unsigned bounded;    // bit mask of the integer columns that must be non-NULL and within `ranges`
  IntRange ranges[TOKEN_COLUMN_COUNT];
  // Bit masks of columns that refer to another token's text, such as next_text: those that must be
  // NULL, and those that must satisfy their element of `column_texts`.
  unsigned null_texts, bounded_texts;
  const TextPredicates *column_texts;
  // Decode flags for the files that have matching tokens. Here DECODE_CODES requests the data for
  // selection_get_entry, and DECODE_LINES the data for selection_get_line.
  unsigned output_flags;
  bool allows_counting; // the reader needs only the number of tokens of each entry in a source
} TokenFilter;

// The decode flags for the text of the kinds in the bit mask `kinds`.
unsigned kinds_get_flags(uint32_t kinds);
// The bit mask of the kinds whose text `text_flags` decodes.
uint32_t flags_get_kinds(unsigned text_flags);
// The `output_flags` for selection_get_value on the columns in the bit mask `columns`.
unsigned columns_get_flags(uint32_t columns);

// Whether the values of `column` are dictionary entries.
static inline bool column_is_entry(TokenColumn column) {
  return TOKEN_COLUMNS[column].domain == DOMAIN_TEXT &&
         TOKEN_COLUMNS[column].trait != TRAIT_PER_FILE;
}

// Decodes the text of `entry`, which must have been fetched.
static inline Status entry_decode_text(SegmentColumns *columns, uint32_t entry, Message *message) {
  unsigned flag = kind_get_flag(columns->segment.kinds[entry]);
  return columns->decoded & flag ? STATUS_OK : segment_columns_decode(columns, flag, message);
}

// `column` is TOKEN_TEXT, TOKEN_KIND or TOKEN_LEN.
static inline uint32_t entry_get_value(const Segment *segment, uint32_t entry, TokenColumn column) {
  if (column == TOKEN_TEXT) return entry;
  return column == TOKEN_KIND ? segment->kinds[entry] : segment->token_strings[entry].length;
}

bool token_filter_accepts_all(const TokenFilter *filter);

// All decode flags that selection_build may use.
unsigned token_filter_get_flags(const TokenFilter *filter);

// The indices in `tokens` that are also in `range`.
IndexRange clamp_range(IndexRange tokens, IntRange range);

// Sets `range` to the tokens within the bounds on seq, line, start and parent, in O(log n).
Status token_filter_get_range(const TokenFilter *filter, SourceView *source, IndexRange *range,
                              Message *message);

// A zeroed TokenSelection is empty.
typedef struct {
  bool is_contiguous; // a row of the item is a seq value, not an index into `seqs`
  bool is_direct;     // every token has entry `first_match`, and no source has been expanded
  // The rows are whole sources, not expanded, and the reader applies `predicate_results` to them.
  bool is_counted;
  bool is_evaluated;    // `predicate_results` and the match counts are set
  EntryScanner scanner; // if `is_direct`
  uint32_t *seqs, *lines;
  uint8_t *predicate_results;        // 0 or 1 per dictionary entry
  uint32_t match_count, first_match; // the number of matching entries, and the first one
  size_t seq_count, result_capacity;
  Buffer seq_storage, line_storage;
  // For each of `bounded_texts` and each entry, a cached PredicateResult. Empty in a short lookup.
  Buffer column_results;
  PredicateScratch scratch;
} TokenSelection;

// Fills the TokenSelection at the start of item->result, as scan_item_select_rows describes.
Status selection_build(const TokenFilter *filter, ScanItem *item, Message *message);

// The seq, entry and line of the token at `index` in item->rows. Valid with or without `is_direct`.
static inline uint32_t selection_get_seq(const TokenSelection *selection, uint32_t index) {
  return selection->is_contiguous ? index : selection->seqs[index];
}
static inline uint32_t selection_get_entry(const TokenSelection *selection,
                                           const SourceView *source, uint32_t index) {
  return selection->is_direct ? selection->first_match
                              : token_get_entry(source, selection_get_seq(selection, index));
}
static inline uint32_t selection_get_line(const TokenSelection *selection, const SourceView *source,
                                          uint32_t index) {
  return selection->is_direct ? selection->lines[index]
                              : token_get_line(source, selection_get_seq(selection, index));
}

// Returns token_get_value of the token at `index`. A direct scan expands no source, so the token's
// entry and line come from the selection.
static inline uint32_t selection_get_value(const TokenSelection *selection,
                                           const SourceView *source, uint32_t index,
                                           TokenColumn column) {
  switch (column) {
  case TOKEN_TEXT:
  case TOKEN_KIND:
  case TOKEN_LEN:
    return entry_get_value(&source->columns->segment, selection_get_entry(selection, source, index),
                           column);
  case TOKEN_LINE: return selection_get_line(selection, source, index);
  default: return token_get_value(source, selection_get_seq(selection, index), column);
  }
}

// Writes selection_get_value of each of `rows` to `values`.
void selection_fill_values(const TokenSelection *selection, const SourceView *source,
                           IndexRange rows, TokenColumn column, uint32_t *restrict values);

// Appends each of `rows` whose element of `flags` is 1, and not 0, to the first `seq_count` rows.
// To filter a selection, zero `seq_count`, pass all its rows in order, and clear `is_contiguous`.
void selection_keep_rows(TokenSelection *selection, IndexRange rows, const uint32_t flags[]);

void selection_free(TokenSelection *selection);
