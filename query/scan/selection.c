#include "query/scan/selection.h"

#include "store/format/format.h"

// The columns that are compared for each token.
enum {
  PER_TOKEN_COLUMNS = ~(1 << TOKEN_SEQ | 1 << TOKEN_LEN | 1 << TOKEN_LINE | 1 << TOKEN_START)
};

static bool is_bounded(const TokenFilter *filter, TokenColumn column) {
  return filter->bounded >> column & 1;
}

static bool has_entry_predicate(const TokenFilter *filter) {
  return filter->kinds != ALL_KINDS || filter->texts->count || is_bounded(filter, TOKEN_LEN);
}

unsigned kinds_get_flags(uint32_t kinds) {
  if (kinds == ALL_KINDS) return DECODE_TEXT;
  unsigned flags = 0;
  for (; kinds; kinds &= kinds - 1) flags |= kind_get_flag((TokenKind)__builtin_ctz(kinds));
  return flags;
}

uint32_t flags_get_kinds(unsigned text_flags) {
  uint32_t kinds = 0;
  for (TokenKind kind = 0; kind < KIND_COUNT; kind++)
    if (kind_get_flag(kind) & text_flags) kinds |= 1U << kind;
  return kinds;
}

unsigned columns_get_flags(uint32_t columns) {
  unsigned flags = 0;
  for (; columns; columns &= columns - 1) {
    TokenColumn column = (TokenColumn)__builtin_ctz(columns);
    if (column == TOKEN_KIND || column == TOKEN_TEXT || column == TOKEN_LEN)
      flags |= DECODE_CODES;
    else if (column == TOKEN_LINE)
      flags |= DECODE_LINES;
    else
      flags |= TOKEN_COLUMNS[column].decode_flags | (column_is_entry(column) ? DECODE_NAMES : 0);
  }
  return flags & DECODE_POSITIONS ? flags & ~(unsigned)DECODE_LINES : flags;
}

static bool has_token_predicate(const TokenFilter *filter) {
  return filter->directives != ALL_DIRECTIVES || filter->null_texts || filter->bounded_texts ||
         (filter->bounded & (unsigned)PER_TOKEN_COLUMNS);
}

bool token_filter_accepts_all(const TokenFilter *filter) {
  return !has_entry_predicate(filter) && !has_token_predicate(filter) && !filter->bounded;
}

static unsigned get_entry_flags(const TokenFilter *filter) {
  return DECODE_ENTRIES | (filter->texts->count ? filter->text_flags : 0);
}

unsigned token_filter_get_flags(const TokenFilter *filter) {
  unsigned flags = filter->output_flags;
  if (has_entry_predicate(filter)) flags |= get_entry_flags(filter) | DECODE_CODES;
  if (filter->directives != ALL_DIRECTIVES) flags |= DECODE_WHITESPACE;
  if (filter->bounded_texts) flags |= DECODE_TEXT;
  for (unsigned remaining = filter->bounded | filter->null_texts | filter->bounded_texts; remaining;
       remaining &= remaining - 1)
    flags |= TOKEN_COLUMNS[__builtin_ctz(remaining)].decode_flags;
  return flags;
}

// `entry` must be in a group that filter->text_flags covers.
static inline bool entry_matches(const TokenFilter *filter, const Segment *segment, uint32_t entry,
                                 PredicateScratch *scratch) {
  return (filter->kinds >> segment->kinds[entry] & 1) &&
         (!is_bounded(filter, TOKEN_LEN) ||
          range_contains(filter->ranges[TOKEN_LEN], segment->token_strings[entry].length)) &&
         (!filter->texts->count ||
          text_predicates_match(filter->texts, entry_get_text(segment, entry), scratch));
}

static Status evaluate_entries(TokenSelection *selection, const TokenFilter *filter,
                               SegmentColumns *columns, Message *message) {
  const Segment *segment = &columns->segment;
  TRY(segment_columns_decode(columns, get_entry_flags(filter), message));
  if (!ARRAY_RESERVE(selection->predicate_results, selection->result_capacity,
                     segment->entry_count + 1))
    return fail_no_memory(message);
  memset(selection->predicate_results, 0, segment->entry_count);
  selection->match_count = 0;
  Text exact = text_predicates_get_exact(filter->texts);
  for (unsigned group = 0; group < GROUP_COUNT; group++) {
    if (!(filter->text_flags >> group & 1)) continue;
    for (uint32_t i = segment->group_starts[group]; i < segment->group_starts[group + 1]; i++) {
      if (exact.bytes && segment->texts[i].length != exact.size) continue;
      if (!entry_matches(filter, segment, i, &selection->scratch)) continue;
      selection->predicate_results[i] = 1;
      if (selection->match_count++ == 0) selection->first_match = i;
    }
  }
  return predicate_scratch_check(&selection->scratch, message);
}

// The first token in `tokens` whose `column`, which is non-decreasing, exceeds `limit`.
static uint32_t find_upper_bound(const SourceView *source, IndexRange tokens, TokenColumn column,
                                 int64_t limit) {
  while (tokens.begin < tokens.end) {
    uint32_t middle = tokens.begin + (tokens.end - tokens.begin) / 2;
    if (token_get_value(source, middle, column) > limit)
      tokens.end = middle;
    else
      tokens.begin = middle + 1;
  }
  return tokens.begin;
}

IndexRange clamp_range(IndexRange tokens, IntRange range) {
  IntRange clamped = {tokens.begin, (int64_t)tokens.end - 1};
  range_intersect(&clamped, range);
  return clamped.min <= clamped.max ? (IndexRange){(uint32_t)clamped.min, (uint32_t)clamped.max + 1}
                                    : (IndexRange){};
}

Status token_filter_get_range(const TokenFilter *filter, SourceView *source, IndexRange *range,
                              Message *message) {
  *range = (IndexRange){0, source->count};
  if (is_bounded(filter, TOKEN_SEQ)) *range = clamp_range(*range, filter->ranges[TOKEN_SEQ]);
  static const TokenColumn SORTED_COLUMNS[] = {TOKEN_LINE, TOKEN_START};
  for (size_t i = 0; i < COUNT_OF(SORTED_COLUMNS); i++) {
    if (!is_bounded(filter, SORTED_COLUMNS[i])) continue;
    TRY(source_decode(source, DECODE_POSITIONS, message));
    IntRange bounds = filter->ranges[SORTED_COLUMNS[i]];
    range->end = find_upper_bound(source, *range, SORTED_COLUMNS[i], bounds.max);
    if (bounds.min > 0)
      range->begin = find_upper_bound(source, *range, SORTED_COLUMNS[i], bounds.min - 1);
  }
  IntRange parent = filter->ranges[TOKEN_PARENT];
  if (is_bounded(filter, TOKEN_PARENT) && parent.min == parent.max && parent.min >= 0 &&
      parent.min < source->count) {
    TRY(source_decode(source, DECODE_NESTING, message));
    uint32_t opener = (uint32_t)parent.min;
    if (token_get_bracket(source, opener) != BRACKET_OPENS) *range = (IndexRange){};
    int64_t last = (int64_t)token_get_nesting(source, opener).partner +
                   source->columns->branch_margins[source->index];
    *range = clamp_range(*range, (IntRange){opener, last});
  }
  return STATUS_OK;
}

// Writes to `seqs` the tokens in `tokens` whose entries match, and returns their count.
static uint32_t filter_by_entry(TokenSelection *selection, const TokenFilter *filter,
                                const SourceView *source, IndexRange tokens, uint32_t *seqs) {
  const Segment *segment = &source->columns->segment;
  uint32_t count = 0;
  if (!has_entry_predicate(filter)) {
    for (uint32_t seq = tokens.begin; seq < tokens.end; seq++) seqs[count++] = seq;
  } else if (!selection->is_evaluated) {
    for (uint32_t seq = tokens.begin; seq < tokens.end; seq++)
      if ((kind_get_flag(token_get_kind(source, seq)) & filter->text_flags) &&
          entry_matches(filter, segment, token_get_entry(source, seq), &selection->scratch))
        seqs[count++] = seq;
  } else if (selection->match_count == 1) {
    IdColumn ids = source_get_entries(source);
    for (uint32_t seq = tokens.begin;
         (seq = id_column_find(ids, seq, tokens.end, selection->first_match)) < tokens.end; seq++)
      seqs[count++] = seq;
  } else {
    IdColumn ids = source_get_entries(source);
    const uint8_t *results = selection->predicate_results;
    for (uint32_t seq = tokens.begin; seq < tokens.end; seq++) {
      seqs[count] = seq;
      count += results[id_column_get(ids, seq)];
    }
  }
  return count;
}

// Removes from `seqs` the tokens that fail a per-token (not per-entry) predicate.
static Status filter_by_token(const TokenFilter *filter, SourceView *source, uint32_t *seqs,
                              uint32_t *count, Message *message) {
  if (*count && filter->directives != ALL_DIRECTIVES) {
    TRY(source_decode(source, DECODE_WHITESPACE, message));
    uint32_t match_count = 0;
    for (uint32_t i = 0; i < *count; i++) {
      seqs[match_count] = seqs[i];
      match_count += filter->directives >> token_get_directive(source, seqs[i]) & 1;
    }
    *count = match_count;
  }
  for (unsigned remaining = filter->bounded & (unsigned)PER_TOKEN_COLUMNS; remaining && *count;
       remaining &= remaining - 1) {
    TokenColumn column = (TokenColumn)__builtin_ctz(remaining);
    TRY(source_decode(source, TOKEN_COLUMNS[column].decode_flags, message));
    uint32_t match_count = 0;
    for (uint32_t i = 0; i < *count; i++) {
      uint32_t value = token_get_value(source, seqs[i], column);
      if (value != NO_TOKEN && range_contains(filter->ranges[column], value))
        seqs[match_count++] = seqs[i];
    }
    *count = match_count;
  }
  return STATUS_OK;
}

typedef enum { RESULT_UNKNOWN, RESULT_FALSE, RESULT_TRUE } PredicateResult;

static Status evaluate_text(TokenSelection *selection, const TextPredicates *predicates,
                            unsigned text_flags, SegmentColumns *columns, uint32_t entry,
                            uint8_t *result, Message *message) {
  *result = RESULT_FALSE;
  if (!(kind_get_flag(columns->segment.kinds[entry]) & text_flags)) return STATUS_OK;
  TRY(entry_decode_text(columns, entry, message));
  Text text = entry_get_text(&columns->segment, entry);
  if (text_predicates_match(predicates, text, &selection->scratch)) *result = RESULT_TRUE;
  return STATUS_OK;
}

// Removes from `seqs` the tokens that fail a predicate on another token's text.
static Status filter_by_other_text(TokenSelection *selection, const TokenFilter *filter,
                                   SourceView *source, uint32_t *seqs, uint32_t *count,
                                   Message *message) {
  for (unsigned remaining = filter->null_texts | filter->bounded_texts; remaining && *count;
       remaining &= remaining - 1) {
    TokenColumn column = (TokenColumn)__builtin_ctz(remaining);
    TRY(source_decode(source, TOKEN_COLUMNS[column].decode_flags, message));
    bool expects_null = filter->null_texts >> column & 1;
    const TextPredicates *predicates = &filter->column_texts[column];
    unsigned text_flags = predicates_get_text_flags(predicates);
    size_t offset = (size_t)__builtin_popcount(filter->bounded_texts & ((1U << column) - 1)) *
                    source->columns->segment.entry_count;
    uint32_t match_count = 0;
    for (uint32_t i = 0; i < *count; i++) {
      uint32_t entry = token_get_value(source, seqs[i], column);
      seqs[match_count] = seqs[i];
      if (entry == NO_TOKEN || expects_null) {
        match_count += entry == NO_TOKEN && expects_null;
        continue;
      }
      uint8_t uncached = RESULT_UNKNOWN, *result = &uncached;
      if (selection->column_results.size) result = selection->column_results.bytes + offset + entry;
      if (*result == RESULT_UNKNOWN)
        TRY(evaluate_text(selection, predicates, text_flags, source->columns, entry, result,
                          message));
      match_count += *result == RESULT_TRUE;
    }
    *count = match_count;
  }
  return STATUS_OK;
}

static bool clear_column_results(TokenSelection *selection, const TokenFilter *filter,
                                 const ScanItem *item) {
  selection->column_results.size = 0;
  bool is_short = filter->bounded & (1 << TOKEN_SEQ | 1 << TOKEN_LINE | 1 << TOKEN_PARENT);
  if (!filter->bounded_texts || (item->file_count == 1 && is_short)) return true;
  size_t size =
      (size_t)__builtin_popcount(filter->bounded_texts) * item->columns->segment.entry_count;
  if (!buffer_reserve(&selection->column_results, size)) return false;
  memset(selection->column_results.bytes, RESULT_UNKNOWN, size);
  selection->column_results.size = size;
  return true;
}

static bool has_one_entry(const TokenSelection *selection) {
  return selection->is_evaluated && selection->match_count == 1;
}

static Status select_in_source(void *filter_pointer, const ScanItem *item, const LiveFile *file,
                               IndexRange *range, Message *message) {
  const TokenFilter *filter = filter_pointer;
  TokenSelection *selection = item->result;
  size_t first = selection->seq_count;
  if (selection->is_direct) {
    selection->seq_count += entry_scanner_scan(&selection->scanner, file->source,
                                               selection->seqs + first, selection->lines + first);
    *range = (IndexRange){(uint32_t)first, (uint32_t)selection->seq_count};
    return STATUS_OK;
  }
  if (has_one_entry(selection) &&
      !segment_source_may_contain(&item->columns->segment, file->source, selection->first_match))
    return STATUS_OK;
  SourceView *source = &(SourceView){};
  TRY(source_open(source, item->columns, file->source, 0, message));
  TRY(token_filter_get_range(filter, source, range, message));
  if (selection->is_counted) return source_decode(source, DECODE_CODES, message);
  if (!selection->is_contiguous && range->begin < range->end) {
    if (has_entry_predicate(filter))
      TRY(source_decode(source, get_entry_flags(filter) | DECODE_IDS, message));
    uint32_t *seqs = selection->seqs + first;
    uint32_t count = filter_by_entry(selection, filter, source, *range, seqs);
    TRY(filter_by_token(filter, source, seqs, &count, message));
    TRY(filter_by_other_text(selection, filter, source, seqs, &count, message));
    TRY(predicate_scratch_check(&selection->scratch, message));
    selection->seq_count += count;
    *range = (IndexRange){(uint32_t)first, (uint32_t)first + count};
  }
  if (range->begin == range->end) return STATUS_OK;
  unsigned flags = filter->output_flags;
  return source_decode(source, flags & DECODE_CODES ? flags | DECODE_IDS : flags, message);
}

static bool tests_only_entries(const TokenFilter *filter) {
  return !(filter->bounded & ~(1U << TOKEN_LEN)) && !has_token_predicate(filter);
}

// Whether the filter and the output use only a token's entry and line.
static bool allows_direct_scan(const TokenFilter *filter) {
  return tests_only_entries(filter) &&
         !(filter->output_flags &
           ~(unsigned)(DECODE_TEXT | DECODE_ENTRIES | DECODE_CODES | DECODE_LINES));
}

// A single-file lookup with fewer candidate tokens than entries evaluates predicates per token.
static Status should_evaluate_entries(const TokenFilter *filter, const ScanItem *item, bool *result,
                                      Message *message) {
  *result = has_entry_predicate(filter);
  if (!*result || item->file_count > 1) return STATUS_OK;
  SourceView source;
  IndexRange tokens;
  TRY(source_open(&source, item->columns, item->files[0].source, 0, message));
  TRY(token_filter_get_range(filter, &source, &tokens, message));
  *result = tokens.end - tokens.begin >= item->columns->segment.entry_count;
  return STATUS_OK;
}

Status selection_build(const TokenFilter *filter, ScanItem *item, Message *message) {
  TokenSelection *selection = item->result;
  const Segment *segment = &item->columns->segment;
  TRY(should_evaluate_entries(filter, item, &selection->is_evaluated, message));
  if (selection->is_evaluated) {
    TRY(evaluate_entries(selection, filter, item->columns, message));
    if (!selection->match_count) item->file_count = 0;
  }
  if (!item->file_count) return STATUS_OK;
  // Each source is searched at most once, so the segment's `token_count` bounds the selection.
  size_t token_count = segment->token_count;
  selection->seqs = buffer_as_array(&selection->seq_storage, token_count, sizeof(uint32_t));
  selection->lines = buffer_as_array(&selection->line_storage, token_count, sizeof(uint32_t));
  if (!selection->seqs || !selection->lines || !clear_column_results(selection, filter, item))
    return fail_no_memory(message);
  selection->seq_count = 0;
  selection->is_contiguous = !has_entry_predicate(filter) && !has_token_predicate(filter);
  selection->is_direct = has_one_entry(selection) && allows_direct_scan(filter);
  selection->is_counted =
      filter->allows_counting && tests_only_entries(filter) && !selection->is_direct &&
      (selection->is_evaluated || (selection->is_contiguous && filter->output_flags));
  unsigned flags = selection->is_direct ? filter->output_flags : 0;
  if (has_one_entry(selection))
    TRY(segment_columns_decode(item->columns, flags | DECODE_CODES, message));
  if (selection->is_direct)
    entry_scanner_init(&selection->scanner, segment, selection->first_match, flags & DECODE_LINES);
  return scan_item_select_rows(item, select_in_source, (void *)filter, message);
}

void selection_fill_values(const TokenSelection *selection, const SourceView *source,
                           IndexRange rows, TokenColumn column, uint32_t *restrict values) {
  bool lacks_positions = !(source->columns->derived[source->index] & DECODE_POSITIONS);
  if (selection->is_direct ||
      (column == TOKEN_LINE && lacks_positions && !selection->is_contiguous))
    for (uint32_t i = rows.begin; i < rows.end; i++)
      *values++ = selection_get_value(selection, source, i, column);
  else if (!selection->is_contiguous)
    token_gather_values(source, selection->seqs + rows.begin, rows.end - rows.begin, column,
                        values);
  else if (column == TOKEN_LINE && lacks_positions)
    segment_fill_lines(&source->columns->segment, source->index, source->first + rows.begin,
                       rows.end - rows.begin, values);
  else
    token_fill_values(source, rows.begin, rows.end, column, values);
}

void selection_keep_rows(TokenSelection *selection, IndexRange rows, const uint32_t flags[]) {
  const TokenSelection copy = *selection; // cannot alias `seqs`
  size_t count = copy.seq_count;
  for (uint32_t i = rows.begin; i < rows.end; i++) {
    if (copy.is_direct) copy.lines[count] = copy.lines[i];
    copy.seqs[count] = selection_get_seq(&copy, i);
    count += *flags++;
  }
  selection->seq_count = count;
}

void selection_free(TokenSelection *selection) {
  buffer_free(&selection->column_results);
  buffer_free(&selection->seq_storage);
  buffer_free(&selection->line_storage);
  free(selection->predicate_results);
  predicate_scratch_free(&selection->scratch);
}
