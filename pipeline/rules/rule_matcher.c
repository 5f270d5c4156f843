#include "pipeline/rules/rule_matcher.h"

#include "pipeline/rules/statement.h"

enum { STATE_PATTERN, STATE_INSIDE, STATE_FIRST_EXCLUSION };

// The fixed cost of finder_find_matches, in steps of the matcher.
enum { STEPS_PER_REQUEST = 8 };

// Sets `is_satisfied` to whether the captures that `sequence` itself sets satisfy `where`. `spans`
// is a match's span, followed by those of its captures.
static Status check_constraints(RuleMatcher *self, const ElementSequence *sequence,
                                const TokenSpan *spans, bool *is_satisfied, Message *message) {
  const SourceView *source = &self->matcher.source;
  PatternMatch match = {sequence, source->columns, source->index, *spans, .captures = spans + 1};
  *is_satisfied = true;
  for (size_t i = 0; i < self->rule->constraint_count && *is_satisfied; i++) {
    const CaptureConstraint *constraint = &self->rule->constraints[i];
    int capture = sequence_find_capture(sequence, text_from_string(constraint->capture_name));
    if (capture < sequence->outer_capture_count) continue;
    self->text.size = 0;
    buffer_printf(&self->text, "%s", "");
    TRY(match_append_span(&match, nullptr, match.captures[capture], PLAIN_STYLE, &self->text,
                          message));
    self->matcher.steps += self->text.size;
    *is_satisfied =
        predicate_match_regex(constraint->regex, text_from_buffer(&self->text), &self->scratch);
  }
  TRY(predicate_scratch_check(&self->scratch, message));
  return matcher_check(&self->matcher, message);
}

// Sets `list` to the requested matches of `sequence` that satisfy `where`.
static Status find_matches(RuleMatcher *self, PatternState *state, const ElementSequence *sequence,
                           const MatchRequest *request, MatchList *list, Message *message) {
  match_list_reset(list, sequence);
  if (!state->has_segment)
    TRY(finder_set_segment(&state->finder, sequence, self->matcher.source.columns, message));
  state->has_segment = true;
  if (!finder_may_match(&state->finder, self->matcher.source.index)) return STATUS_OK;
  TRY(finder_find_matches(&state->finder, &self->matcher, request, list, message));
  if (request->finds_bounds) return STATUS_OK;
  uint32_t kept_count = 0;
  for (uint32_t i = 0; i < list->count; i++) {
    bool is_satisfied;
    TRY(check_constraints(self, sequence, match_list_get(list, i), &is_satisfied, message));
    if (is_satisfied)
      memmove(list->spans + kept_count++ * list->stride, match_list_get(list, i),
              list->stride * sizeof *list->spans);
  }
  list->count = kept_count;
  return STATUS_OK;
}

static bool references_outer_capture(const ElementSequence *sequence) {
  FOR_EACH_ELEMENT (element, sequence)
    if (element->is_backreference && element->capture < sequence->outer_capture_count) return true;
  return false;
}

static TokenPosition get_candidate_end(const PatternState *state, uint32_t link) {
  return match_list_get(&state->candidates, link - 1)->end;
}

// Searches the whole source once, for all the matches of the rule's pattern.
static Status find_candidates(RuleMatcher *self, PatternState *state,
                              const ElementSequence *sequence, const TokenSpan *captures,
                              Message *message) {
  uint32_t count = self->matcher.source.count;
  MatchRequest request = {{0, count},
                          count,
                          captures,
                          .extends_final_run = true,
                          .finds_bounds = references_outer_capture(sequence)};
  state->finder.skips_prefilter = false;
  TRY(find_matches(self, state, sequence, &request, &state->candidates, message));
  if (!ARRAY_RESERVE(state->links, state->link_capacity, state->candidates.count + 1))
    return fail_no_memory(message);
  for (uint32_t i = 0; i < state->candidates.count; i++) {
    uint32_t link = i;
    while (link &&
           !position_precedes(get_candidate_end(state, i + 1), get_candidate_end(state, link)))
      link = state->links[link - 1];
    state->links[i] = link;
  }
  state->has_candidates = true;
  return STATUS_OK;
}

// An iterator over the matches of `sequence` that enclose `span`, innermost first.
typedef struct {
  PatternState *state;
  const ElementSequence *sequence;
  TokenSpan span;
  const TokenSpan *captures;
  uint32_t candidate_count, match_count; // not yet visited, in state->candidates and state->matches
} EnclosingSearch;

static Status begin_enclosing_search(RuleMatcher *self, EnclosingSearch *search, Message *message) {
  PatternState *state = search->state;
  if (!state->has_candidates)
    TRY(find_candidates(self, state, search->sequence, search->captures, message));
  for (uint32_t high = state->candidates.count; search->candidate_count < high;) {
    uint32_t middle = search->candidate_count + (high - search->candidate_count) / 2;
    if (match_list_get(&state->candidates, middle)->begin.seq <= search->span.begin.seq)
      search->candidate_count = middle + 1;
    else
      high = middle;
  }
  return STATUS_OK;
}

static bool encloses(TokenSpan outer, TokenSpan inner) {
  return !position_precedes(inner.begin, outer.begin) && !position_precedes(outer.end, inner.end);
}

// Sets `match` to the spans of the next match, or to null.
static Status find_next_enclosing(RuleMatcher *self, EnclosingSearch *search,
                                  const TokenSpan **match, Message *message) {
  PatternState *state = search->state;
  while (search->match_count || search->candidate_count) {
    self->matcher.steps++;
    if (search->match_count) {
      *match = match_list_get(&state->matches, --search->match_count);
      if (encloses(**match, search->span)) return STATUS_OK;
      continue;
    }
    *match = match_list_get(&state->candidates, --search->candidate_count);
    if (position_precedes((*match)->end, search->span.end)) {
      search->candidate_count = state->links[search->candidate_count];
    } else if (references_outer_capture(search->sequence)) {
      uint32_t start = (*match)->begin.seq;
      MatchRequest request = {{start, start + 1},
                              self->matcher.source.count,
                              search->captures,
                              .extends_final_run = true};
      state->finder.skips_prefilter = true;
      self->matcher.steps += STEPS_PER_REQUEST;
      TRY(find_matches(self, state, search->sequence, &request, &state->matches, message));
      search->match_count = state->matches.count;
    } else if (encloses(**match, search->span)) {
      return STATUS_OK;
    }
  }
  *match = nullptr;
  return STATUS_OK;
}

static Status check_exclusion(RuleMatcher *self, size_t index, TokenSpan span,
                              const TokenSpan *captures, bool *is_excluded, Message *message) {
  const Exclusion *exclusion = &self->branch->exclusions[index];
  PatternState *state = &self->states[STATE_FIRST_EXCLUSION + index];
  if (exclusion->kind == EXCLUSION_INSIDE) {
    EnclosingSearch search = {state, exclusion->sequence, span, .captures = captures};
    const TokenSpan *outer;
    TRY(begin_enclosing_search(self, &search, message));
    TRY(find_next_enclosing(self, &search, &outer, message));
    *is_excluded = outer != nullptr;
    return STATUS_OK;
  }
  IndexRange range = {span.begin.seq, position_get_last_seq(span.end) + 1};
  if (exclusion->kind == EXCLUSION_PRECEDED_BY) {
    range = (IndexRange){statement_find_start(&self->matcher, span.begin.seq), span.begin.seq};
    // The prefilter would run a regular expression on every comment of the segment.
    state->finder.skips_prefilter = true;
  }
  TRY(find_matches(self, state, exclusion->sequence,
                   &(MatchRequest){range, range.end, .outer_captures = captures}, &state->matches,
                   message));
  *is_excluded = state->matches.count > 0;
  return STATUS_OK;
}

static Status add_hit(RuleMatcher *self, RuleHit hit, const TokenSpan *captures, Message *message) {
  size_t count = hit.sequence ? (size_t)hit.sequence->capture_count : 0;
  if (!ARRAY_RESERVE(self->hits, self->hit_capacity, self->hit_count + 1) ||
      !ARRAY_RESERVE(self->captures, self->capture_capacity, self->capture_count + count + 1))
    return fail_no_memory(message);
  hit.source = self->matcher.source.index;
  hit.rule = self->rule_index;
  hit.capture_offset = self->capture_count;
  self->hits[self->hit_count++] = hit;
  for (size_t i = 0; i < count; i++) self->captures[self->capture_count++] = captures[i];
  return STATUS_OK;
}

// Adds a hit unless an exclusion applies. `sequence` names the `captures`.
static Status try_add_hit(RuleMatcher *self, const ElementSequence *sequence, TokenSpan span,
                          const TokenSpan *captures, bool *is_added, Message *message) {
  bool is_excluded = false;
  for (size_t i = 0; i < self->branch->exclusion_count && !is_excluded; i++)
    TRY(check_exclusion(self, i, span, captures, &is_excluded, message));
  *is_added = !is_excluded;
  if (is_excluded) return STATUS_OK;
  return add_hit(self, (RuleHit){.span = span, .sequence = sequence}, captures, message);
}

static Status evaluate_match(RuleMatcher *self, const TokenSpan *spans, Message *message) {
  const RuleBranch *branch = self->branch;
  bool is_added = false;
  if (!branch->inside)
    return try_add_hit(self, branch->pattern, *spans, spans + 1, &is_added, message);
  EnclosingSearch search = {&self->states[STATE_INSIDE], branch->inside, *spans,
                            .captures = spans + 1};
  TRY(begin_enclosing_search(self, &search, message));
  while (!is_added) {
    const TokenSpan *outer;
    TRY(find_next_enclosing(self, &search, &outer, message));
    if (!outer) break;
    TokenSpan captures[PATTERN_MAX_CAPTURES];
    for (int j = 0; j < branch->inside->capture_count; j++)
      captures[j] = (j < branch->pattern->capture_count ? spans : outer)[1 + j];
    TRY(try_add_hit(self, branch->inside, *spans, captures, &is_added, message));
  }
  return STATUS_OK;
}

static size_t count_elements(const RuleBranch *branch) {
  size_t count = branch->pattern->count + (branch->inside ? branch->inside->count : 0);
  for (size_t i = 0; i < branch->exclusion_count; i++)
    count += branch->exclusions[i].sequence->count;
  return count;
}

static Status match_source(RuleMatcher *self, const SourceView *source, Message *message) {
  PatternState *state = &self->states[STATE_PATTERN];
  TRY(matcher_set_source(&self->matcher, source, DECODE_NESTING, message));
  matcher_reset_steps(&self->matcher, count_elements(self->branch));
  for (size_t i = 0; i < STATE_FIRST_EXCLUSION + self->branch->exclusion_count; i++)
    self->states[i].has_candidates = false;
  TRY(find_matches(self, state, self->branch->pattern,
                   &(MatchRequest){{0, source->count}, .end = source->count}, &state->matches,
                   message));
  for (uint32_t i = 0; i < state->matches.count; i++) {
    TRY(evaluate_match(self, match_list_get(&state->matches, i), message));
    TRY(matcher_check(&self->matcher, message));
  }
  return STATUS_OK;
}

// A limit that one source exceeds is recorded as a hit, so that the scan continues.
static Status search_source(RuleMatcher *self, SegmentColumns *columns, uint32_t index,
                            Message *message) {
  const MatchFinder *finder = &self->states[STATE_PATTERN].finder;
  if (!finder_may_match(finder, index)) return STATUS_OK;
  SourceView source;
  TRY(source_open(&source, columns, index, DECODE_IDS, message));
  if (!finder_has_anchor(finder, &source, 0)) return STATUS_OK;
  Status status = match_source(self, &source, message);
  if (status != STATUS_LIMIT) return status;
  const char *error = arena_printf(&self->errors, "%s", message->text);
  if (!error) return fail_no_memory(message);
  return add_hit(self, (RuleHit){.error = error}, nullptr, message);
}

static Status search_branch(RuleMatcher *self, ScanItem *item, Message *message) {
  size_t count = STATE_FIRST_EXCLUSION + self->branch->exclusion_count;
  if (!ARRAY_RESERVE(self->states, self->state_capacity, count)) return fail_no_memory(message);
  while (self->state_count < count) self->states[self->state_count++] = (PatternState){};
  for (size_t i = 0; i < count; i++)
    self->states[i].has_segment = self->states[i].finder.skips_prefilter = false;
  PatternState *state = &self->states[STATE_PATTERN];
  TRY(finder_set_segment(&state->finder, self->branch->pattern, item->columns, message));
  if (state->finder.is_absent) return STATUS_OK;
  state->has_segment = true;
  TRY(segment_columns_decode(item->columns, DECODE_CODES, message));
  for (size_t i = 0; i < item->file_count; i++)
    if (i == 0 || item->files[i].source != item->files[i - 1].source)
      TRY(search_source(self, item->columns, item->files[i].source, message));
  return STATUS_OK;
}

// Orders hits by source, first token, rule and last token. Errors come first in their source.
static int compare_hit_positions(const RuleHit *a, const RuleHit *b) {
  const uint32_t keys[][2] = {{a->source, b->source},
                              {!a->error, !b->error},
                              {a->span.begin.seq, b->span.begin.seq},
                              {a->rule, b->rule},
                              {a->span.end.seq, b->span.end.seq}};
  for (size_t i = 0; i < COUNT_OF(keys); i++)
    if (keys[i][0] != keys[i][1]) return keys[i][0] < keys[i][1] ? -1 : 1;
  return 0;
}

// Among equal positions, the hit of the first alternative comes first.
static int compare_hits(const void *left, const void *right) {
  const RuleHit *a = left, *b = right;
  int order = compare_hit_positions(a, b);
  return order ? order
               : (a->capture_offset > b->capture_offset) - (a->capture_offset < b->capture_offset);
}

// Moves the hits of one source to index `kept_count`, except duplicates and suppressed ones.
static Status filter_source_hits(RuleMatcher *self, const RuleSet *rules, SegmentColumns *columns,
                                 IndexRange range, bool has_markers, size_t *kept_count,
                                 Message *message) {
  SourceView source;
  TRY(source_open(&source, columns, self->hits[range.begin].source, DECODE_TEXT | DECODE_FUNCTIONS,
                  message));
  SCOPED(map_free) Map suppressions = {};
  if (has_markers) {
    TRY(suppressions_collect(&source, &suppressions, message));
    TRY(matcher_set_source(&self->matcher, &source, DECODE_NESTING, message));
  }
  TokenLocator locator = {.source = &source};
  RuleHit previous = {.source = UINT32_MAX};
  for (uint32_t i = range.begin; i < range.end; i++) {
    RuleHit hit = self->hits[i];
    bool is_dropped = compare_hit_positions(&hit, &previous) == 0;
    previous = hit;
    if (!is_dropped && !hit.error)
      TRY(suppressions_find(&suppressions, &self->matcher, hit.span, rules->rules[hit.rule].id,
                            &is_dropped, message));
    if (is_dropped) continue;
    if (!hit.error) TRY(locator_get(&locator, hit.span.begin.seq, &hit.location, message));
    self->hits[(*kept_count)++] = hit;
  }
  return STATUS_OK;
}

typedef struct {
  RuleMatcher *matcher;
  const RuleSet *rules;
  bool has_markers; // some comment of the segment may suppress a hit
  uint32_t next_hit;
  size_t kept_count;
} HitSelector;

static Status select_hits(void *context, const ScanItem *item, const LiveFile *file,
                          IndexRange *rows, Message *message) {
  HitSelector *selector = context;
  RuleMatcher *self = selector->matcher;
  IndexRange range = {selector->next_hit, selector->next_hit};
  while (range.end < self->hit_count && self->hits[range.end].source == file->source) range.end++;
  selector->next_hit = range.end;
  rows->begin = (uint32_t)selector->kept_count;
  if (range.begin < range.end)
    TRY(filter_source_hits(self, selector->rules, item->columns, range, selector->has_markers,
                           &selector->kept_count, message));
  rows->end = (uint32_t)selector->kept_count;
  return STATUS_OK;
}

Status rule_matcher_run(RuleMatcher *self, const RuleSet *rules, ScanItem *item, Message *message) {
  self->hit_count = self->capture_count = 0;
  arena_free(&self->errors);
  self->errors = (Arena){};
  TRY(segment_columns_decode(item->columns, DECODE_NAMES, message));
  TRY(matcher_set_segment(&self->matcher, &item->columns->segment, message));
  for (self->rule_index = 0; self->rule_index < rules->count; self->rule_index++) {
    self->rule = &rules->rules[self->rule_index];
    for (size_t i = 0; i < self->rule->branch_count; i++) {
      self->branch = &self->rule->branches[i];
      if (self->branch->language == item->columns->segment.language)
        TRY(search_branch(self, item, message));
    }
  }
  HitSelector selector = {self, .rules = rules};
  if (self->hit_count) {
    qsort(self->hits, self->hit_count, sizeof *self->hits, compare_hits);
    TRY(segment_columns_decode(item->columns, DECODE_COMMENTS, message));
    selector.has_markers = segment_may_suppress(&item->columns->segment);
  }
  return scan_item_select_rows(item, select_hits, &selector, message);
}

void rule_matcher_free(RuleMatcher *self) {
  for (size_t i = 0; i < self->state_count; i++) {
    finder_free(&self->states[i].finder);
    match_list_free(&self->states[i].matches);
    match_list_free(&self->states[i].candidates);
    free(self->states[i].links);
  }
  free(self->states);
  free(self->hits);
  free(self->captures);
  arena_free(&self->errors);
  matcher_free(&self->matcher);
  buffer_free(&self->text);
  predicate_scratch_free(&self->scratch);
}
