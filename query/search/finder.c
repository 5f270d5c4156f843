#include "query/search/finder.h"

// A scan for the anchor over this many tokens counts as one step of the matcher.
enum { SCAN_TOKENS_PER_STEP = 16 };

void match_list_free(MatchList *list) { free(list->spans); }

Status finder_set_segment(MatchFinder *finder, const ElementSequence *sequence,
                          SegmentColumns *columns, Message *message) {
  finder->sequence = sequence;
  finder->flags = sequence_get_flags(sequence);
  finder->prefilter = prefilter_build(sequence);
  finder->is_absent = false;
  finder->required_count = 0;
  TRY(segment_columns_decode(columns, DECODE_NAMES, message));
  TRY(predicate_cache_reset(&finder->predicates, sequence, &columns->segment, message));
  const Prefilter *prefilter = &finder->prefilter;
  EntrySet *found = &finder->anchors; // the anchor, which may be a regex, is last
  for (size_t i = 0; i <= prefilter->key_count && !finder->is_absent && !finder->skips_prefilter;
       i++) {
    const PatternElement *key = i < prefilter->key_count ? prefilter->keys[i] : prefilter->anchor;
    TRY(segment_columns_decode(columns, element_get_flags(key), message));
    TRY(element_find_entries(&finder->predicates, key, found, message));
    finder->is_absent = found->count == 0;
    if (found->count == 1) finder->required_entries[finder->required_count++] = found->first;
  }
  return finder->is_absent ? STATUS_OK
                           : segment_columns_decode(columns, finder->flags & DECODE_TEXT, message);
}

void finder_free(MatchFinder *finder) {
  predicate_cache_free(&finder->predicates);
  free(finder->anchors.contains);
}

bool finder_may_match(const MatchFinder *finder, uint32_t source_index) {
  for (size_t i = finder->required_count; i--;) // the anchor, which is last, rejects most sources
    if (!segment_source_may_contain(finder->predicates.segment, source_index,
                                    finder->required_entries[i]))
      return false;
  return !finder->is_absent;
}

// The first token in [seq, end) that the anchor accepts, or `end`.
static uint32_t find_next_anchor(const MatchFinder *finder, const SourceView *source, uint32_t seq,
                                 uint32_t end) {
  if (finder->skips_prefilter || seq >= end) return (uint32_t)min_size(seq, end);
  const EntrySet *anchors = &finder->anchors;
  IdColumn ids = source_get_entries(source);
  if (anchors->count == 1) return id_column_find(ids, seq, end, anchors->first);
  while (seq < end && !anchors->contains[id_column_get(ids, seq)]) seq++;
  return seq;
}

bool finder_has_anchor(const MatchFinder *finder, const SourceView *source, uint32_t seq) {
  return find_next_anchor(finder, source, seq, source->count) < source->count;
}

// Moves back from `seq` over `count` semicolons outside brackets and directives, and on to the one
// before those, stopping at `min_seq`.
static uint32_t rewind_statements(PatternMatcher *matcher, uint32_t seq, size_t count,
                                  uint32_t min_seq) {
  for (size_t depth = 0; seq > min_seq; seq--) {
    const Symbol *symbol = expressions_get_symbol(&matcher->expressions, seq - 1);
    if (is_in_directive(&matcher->brackets, seq - 1)) {
      if (depth) return min_seq; // the branches of a conditional may be unbalanced
    } else if (symbol->role == SYMBOL_CLOSER) {
      depth++;
    } else if (symbol_is_opener(symbol)) {
      depth -= depth > 0;
    } else if (symbol->role == SYMBOL_SEMICOLON && !depth && count-- == 0) {
      break;
    }
  }
  return seq;
}

// The first token at or after `min_seq` from which an attempt can reach `anchor`.
static uint32_t find_first_attempt(const MatchFinder *finder, PatternMatcher *matcher,
                                   uint32_t anchor, uint32_t min_seq) {
  const Prefilter *prefilter = &finder->prefilter;
  if (finder->skips_prefilter) return anchor;
  if (prefilter->follows_expression)
    return rewind_statements(matcher, anchor, prefilter->distance, min_seq);
  return rewind_tokens(&matcher->source, anchor, prefilter->distance, min_seq);
}

// The tokens to pass to matcher_match_at. They follow the start if the sequence extends left.
static IndexRange get_attempt_range(const MatchFinder *finder, PatternMatcher *matcher,
                                    const MatchRequest *request) {
  IndexRange range = request->starts;
  if (!finder->sequence->extends_left) return range;
  if (!finder->skips_prefilter) return (IndexRange){range.begin + 1, request->end};
  for (uint32_t seq = range.begin; seq < request->starts.end; seq++) {
    if (token_is_trivia(&matcher->source, seq)) continue;
    uint32_t last = expressions_get(&matcher->expressions, seq)->longest_last;
    if (last != NO_TOKEN)
      range.end = (uint32_t)max_size(range.end, skip_trivia(&matcher->source, last + 1) + 1);
  }
  return (IndexRange){range.begin + 1, (uint32_t)min_size(range.end, request->end)};
}

static bool append_match(MatchList *list, size_t index, const PatternMatcher *matcher) {
  size_t used = index * list->stride;
  if (!ARRAY_RESERVE(list->spans, list->capacity, used + list->stride)) return false;
  list->spans[used] = matcher->span;
  memcpy(list->spans + used + 1, matcher->captures, (list->stride - 1) * sizeof *list->spans);
  return true;
}

static int compare_integers(uint32_t a, uint32_t b) { return (a > b) - (a < b); }

static int compare_extents(const TokenSpan *a, const TokenSpan *b) {
  int order = compare_integers(a->begin.seq, b->begin.seq);
  return order ? order
               : compare_integers(position_get_last_seq(a->end), position_get_last_seq(b->end));
}

// Among matches with equal extents, the one whose first capture is longest comes first.
static int compare_matches(const void *left, const void *right, void *stride) {
  const TokenSpan *a = left, *b = right;
  int order = compare_extents(a, b);
  for (size_t i = 1; !order && i < *(size_t *)stride; i++)
    order = compare_integers(b[i].end.seq, a[i].end.seq);
  return order;
}

// Sorts `count` matches, removes all but the first of those with equal extents, and returns the
// number that remain.
static size_t sort_matches(TokenSpan *spans, size_t count, size_t stride) {
  size_t sorted_count = 1;
  while (sorted_count < count &&
         compare_extents(spans + (sorted_count - 1) * stride, spans + sorted_count * stride) < 0)
    sorted_count++;
  if (sorted_count >= count) return count;
  qsort_r(spans, count, stride * sizeof *spans, compare_matches, &stride);
  size_t kept = 1;
  for (size_t i = 1; i < count; i++)
    if (compare_extents(spans + (kept - 1) * stride, spans + i * stride))
      memmove(spans + kept++ * stride, spans + i * stride, stride * sizeof *spans);
  return kept;
}

// The last position at which a match that has the start of the matcher's last one can end.
static TokenPosition find_end_bound(PatternMatcher *matcher) {
  const ElementSequence *sequence = matcher->sequence;
  const PatternElement *last = sequence_get_end(sequence) - 1;
  bool is_end_fixed = last->symbol->role == SYMBOL_SEMICOLON ||
                      (last->partner != NO_ELEMENT &&
                       sequence->elements[last->partner].symbol->role == SYMBOL_BRACE);
  bool may_leave_bracket = false;
  FOR_EACH_ELEMENT (element, sequence) {
    bool is_bracket = symbol_is_opener(element->symbol) || element->symbol->role == SYMBOL_CLOSER;
    may_leave_bracket |= (is_bracket && element->partner == NO_ELEMENT) ||
                         element->line_rule != LINE_ANY || element_may_match_operator(element);
    is_end_fixed &= !element_is_run(element) || element->enclosing != NO_ELEMENT;
  }
  if (may_leave_bracket) return (TokenPosition){matcher->source.count, 0};
  if (is_end_fixed) return matcher->span.end;
  return (TokenPosition){(uint32_t)max_size(matcher_find_outer_limit(matcher),
                                            matcher->span.end.seq + (matcher->span.end.byte > 0)),
                         0};
}

Status finder_find_matches(MatchFinder *finder, PatternMatcher *matcher,
                           const MatchRequest *request, MatchList *list, Message *message) {
  TRY(matcher_set_sequence(matcher, finder->sequence, &finder->predicates, request->outer_captures,
                           message));
  matcher->extends_final_run = request->extends_final_run;
  matcher->is_relaxed = request->finds_bounds;
  const SourceView *source = &matcher->source;
  bool is_unordered = finder->sequence->extends_left;
  size_t first_index = list->counts_only ? 0 : list->count, count = 0;
  IndexRange attempts = get_attempt_range(finder, matcher, request);
  while (attempts.begin < attempts.end && matcher->steps <= matcher->step_limit) {
    uint32_t anchor = find_next_anchor(finder, source, attempts.begin, request->end);
    matcher->steps += 1 + (anchor - attempts.begin) / SCAN_TOKENS_PER_STEP;
    if (anchor == request->end) break;
    for (uint32_t seq = find_first_attempt(finder, matcher, anchor, attempts.begin);
         seq <= anchor && seq < attempts.end; seq++) {
      if (!matcher_match_at(matcher, seq)) continue;
      if (request->finds_bounds) matcher->span.end = find_end_bound(matcher);
      TokenSpan span = matcher->span;
      if (span.begin.seq < request->starts.begin || span.begin.seq >= request->starts.end ||
          position_get_last_seq(span.end) >= request->end)
        continue;
      if ((is_unordered || !list->counts_only) && !append_match(list, first_index + count, matcher))
        return fail_no_memory(message);
      count++;
    }
    attempts.begin = anchor + 1;
  }
  if (is_unordered && count)
    count = sort_matches(list->spans + first_index * list->stride, count, list->stride);
  list->count += (uint32_t)count;
  return matcher_check(matcher, message);
}
