#include "query/search/occurrence_index.h"

#include "query/search/token_span.h"

static bool find_last_uses(OccurrenceIndex *index, const SourceView *source) {
  const Segment *segment = &source->columns->segment;
  for (uint32_t seq = 0; seq < source->count; seq++)
    index->last_uses[token_get_entry(source, seq)] = seq;
  for (uint32_t seq = 0; seq < source->count; seq++) {
    uint32_t entry = token_get_entry(source, seq);
    if (index->last_uses[entry] < seq) index->next_uses[index->last_uses[entry]] = seq;
    index->next_uses[seq] = NO_TOKEN;
    index->last_uses[entry] = seq;
    if (segment->texts != segment->token_strings &&
        entry < segment->group_starts[GROUP_NAMES + 1] &&
        segment->texts[entry].offset != segment->token_strings[entry].offset)
      return false;
  }
  return true;
}

// The paths of two runs merge only where one leaves a directive or skips a branch. Ending the path
// there keeps them disjoint, so positions with the same run limit lie on one path.
static void compute_run_limits(OccurrenceIndex *index, BracketMatcher *brackets) {
  for (uint32_t seq = index->position_count; seq--;) {
    uint32_t next = brackets_step(brackets, seq);
    bool is_limit = next == NO_TOKEN || brackets_skips_branch(brackets, seq) ||
                    (continues_directive(brackets, seq) && !continues_directive(brackets, next));
    index->run_limits[seq] = is_limit ? seq : index->run_limits[next];
  }
}

// Sets lookahead[seq] to the entry of the `distance`th non-trivia token from `seq`, or to the
// segment's entry_count if that is past the end of the source.
static void compute_lookahead(const SourceView *source, uint32_t distance, uint32_t *lookahead) {
  uint32_t ahead = skip_trivia(source, 0);
  while (--distance) ahead = skip_trivia(source, ahead + 1);
  for (uint32_t seq = 0; seq <= source->count; seq++) {
    bool is_past_end = ahead == source->count;
    lookahead[seq] =
        is_past_end ? source->columns->segment.entry_count : token_get_entry(source, ahead);
    if (!is_past_end && !token_is_trivia(source, seq)) ahead = skip_trivia(source, ahead + 1);
  }
}

// Stable counting sort of `positions` by `keys`. `counts` has `key_count` elements.
static void sort_positions(const uint32_t *positions, uint32_t *sorted, size_t count,
                           const uint32_t *keys, uint32_t *counts, size_t key_count) {
  memset(counts, 0, key_count * sizeof *counts);
  for (size_t i = 0; i < count; i++) counts[keys[i]]++;
  for (size_t key = 1; key < key_count; key++) counts[key] += counts[key - 1];
  for (size_t i = count; i--;) sorted[--counts[keys[positions[i]]]] = positions[i];
}

bool occurrence_index_build(OccurrenceIndex *index, const ElementSequence *sequence,
                            BracketMatcher *brackets) {
  const SourceView *source = brackets->source;
  size_t position_count = index->position_count = source->count + 1;
  size_t entry_count = source->columns->segment.entry_count + 1,
         cell_count = position_count * sequence->indexed_run_count;
  if (!ARRAY_RESERVE(index->memory, index->capacity,
                     2 * entry_count + 4 * position_count + 2 * cell_count))
    return false;
  index->last_uses = index->memory;
  index->next_uses = index->last_uses + entry_count;
  index->run_limits = index->next_uses + position_count;
  index->lookahead = index->run_limits + position_count;
  index->order = index->lookahead + cell_count;
  uint32_t *by_entry = index->order + cell_count, *counts = by_entry + position_count;

  if (!find_last_uses(index, source)) return false;
  compute_run_limits(index, brackets);
  FOR_EACH_ELEMENT (run, sequence) {
    if (run->type != ELEMENT_RUN || !run->backreference_distance) continue;
    uint32_t *lookahead = index->lookahead + run->index_row * position_count;
    uint32_t *order = index->order + run->index_row * position_count;
    compute_lookahead(source, run->backreference_distance, lookahead);
    for (uint32_t i = 0; i < position_count; i++) order[i] = i;
    sort_positions(order, by_entry, position_count, lookahead, counts, entry_count);
    sort_positions(by_entry, order, position_count, index->run_limits, counts, position_count);
  }
  return true;
}

void occurrence_index_free(OccurrenceIndex *index) { free(index->memory); }

uint32_t occurrence_index_seek(const OccurrenceIndex *index, const PatternElement *run,
                               uint32_t seq, uint32_t entry) {
  size_t count = index->position_count, low = 0;
  const uint32_t *lookahead = index->lookahead + run->index_row * count;
  const uint32_t *order = index->order + run->index_row * count;
  uint64_t target_key = (uint64_t)index->run_limits[seq] << 32 | entry, found_key = 0;
  uint32_t next = NO_TOKEN;
  for (size_t high = count; low < high;) {
    size_t middle = low + (high - low) / 2;
    uint32_t position = order[middle];
    uint64_t key = (uint64_t)index->run_limits[position] << 32 | lookahead[position];
    if (key < target_key || (key == target_key && position <= seq)) {
      low = middle + 1;
    } else {
      high = middle;
      next = position;
      found_key = key;
    }
  }
  return found_key == target_key ? next : NO_TOKEN;
}
