#include "query/similarity/repeats.h"

typedef struct RepeatInterval {
  CloneInterval clone;
  uint64_t previous_token; // the hash of the token before all suffixes, or NO_TOKEN_HASH
  // The following fields spare most intervals the search for a self-match.
  size_t repeated_file_end; // exceeds clone.begin if two suffixes are in one file
  uint32_t min_distance;
  TokenAddress witness[2]; // two starts that made a longer repeat a self-match, or zeros
} RepeatInterval;

void repeat_finder_free(RepeatFinder *finder) {
  corpus_reader_free(&finder->reader);
  free(finder->window.suffixes);
  free(finder->window.clones);
  free(finder->stack);
  free(finder->scratch);
  free(finder->file_ends);
}

static int compare_addresses(const void *left, const void *right) {
  TokenAddress a = *(const TokenAddress *)left, b = *(const TokenAddress *)right;
  return (a > b) - (a < b);
}

void sort_token_addresses(TokenAddress *addresses, size_t count) {
  qsort(addresses, count, sizeof *addresses, compare_addresses);
}

// Whether occurrences of `length` tokens at pair[0] < pair[1] overlap, or are in one table.
static bool is_self_match(CorpusReader *reader, const TokenAddress pair[2], size_t length) {
  if (pair[0] == pair[1] || pair[0] >> 32 != pair[1] >> 32) return false;
  return pair[1] - pair[0] < length ||
         (uint32_t)pair[1] + length <= corpus_find_table_end(reader, pair[0]);
}

static bool has_self_match(RepeatFinder *finder, RepeatInterval *interval) {
  const CloneInterval *clone = &interval->clone;
  if (interval->repeated_file_end <= clone->begin || interval->min_distance >= clone->token_count)
    return false;
  if (is_self_match(&finder->reader, interval->witness, clone->token_count)) return true;
  TokenAddress *starts = finder->scratch;
  size_t count = clone->end - clone->begin;
  for (size_t i = 0; i < count; i++) starts[i] = finder->window.suffixes[clone->begin + i].start;
  sort_token_addresses(starts, count);
  for (size_t i = 0; i + 1 < count; i++) {
    if (!is_self_match(&finder->reader, starts + i, clone->token_count)) continue;
    memcpy(interval->witness, starts + i, sizeof interval->witness);
    return true;
  }
  return false;
}

static bool is_clone(RepeatFinder *finder, RepeatInterval *interval) {
  const CloneInterval *clone = &interval->clone;
  bool is_in_both = clone->other_count > 0 && clone->other_count < clone->end - clone->begin;
  return interval->previous_token == NO_TOKEN_HASH &&
         (is_in_both || !finder->reader.corpus->options.other) && !has_self_match(finder, interval);
}

static void merge_interval(RepeatInterval *parent, const RepeatInterval *child) {
  parent->clone.end = child->clone.end;
  parent->clone.other_count += child->clone.other_count;
  parent->clone.lowest = min_size(parent->clone.lowest, child->clone.lowest);
  parent->clone.highest = max_size(parent->clone.highest, child->clone.highest);
  if (parent->previous_token != child->previous_token) parent->previous_token = NO_TOKEN_HASH;
  parent->repeated_file_end = max_size(parent->repeated_file_end, child->repeated_file_end);
  parent->min_distance = (uint32_t)min_size(parent->min_distance, child->min_distance);
  // The closer pair overlaps for longer. Subtracting 1 ranks the absent pair last.
  if (child->witness[1] - child->witness[0] - 1 < parent->witness[1] - parent->witness[0] - 1)
    memcpy(parent->witness, child->witness, sizeof parent->witness);
}

static RepeatInterval visit_suffix(RepeatFinder *finder, size_t index) {
  const Suffix *suffix = &finder->window.suffixes[index];
  TokenAddress start = suffix->start;
  bool is_other = clone_corpus_get_file(finder->reader.corpus, start)->is_other;
  RepeatInterval leaf = {.clone = {index, index + 1, is_other, start, start, suffix->common_length},
                         .previous_token = (uint32_t)start
                                               ? read_token_hash(&finder->reader, start - 1)
                                               : NO_TOKEN_HASH,
                         .repeated_file_end = finder->file_ends[suffix->file_ordinal],
                         .min_distance = suffix->distance};
  finder->file_ends[suffix->file_ordinal] = index + 1;
  return leaf;
}

// Visits the intervals bottom-up.
static Status collect_clones(RepeatFinder *finder, Message *message) {
  WindowClones *window = &finder->window;
  size_t depth = 0;
  for (size_t i = 0; i < window->suffix_count; i++) {
    RepeatInterval child = visit_suffix(finder, i);
    uint32_t length = child.clone.token_count;
    while (depth && finder->stack[depth - 1].clone.token_count > length) {
      merge_interval(&finder->stack[--depth], &child);
      child = finder->stack[depth];
      if (!is_clone(finder, &child)) continue;
      if (!ARRAY_RESERVE(window->clones, finder->clone_capacity, window->clone_count + 1))
        return fail_no_memory(message);
      window->clones[window->clone_count++] = child.clone;
    }
    if (depth && finder->stack[depth - 1].clone.token_count == length) {
      merge_interval(&finder->stack[depth - 1], &child);
      continue;
    }
    if (!ARRAY_RESERVE(finder->stack, finder->stack_capacity, depth + 1))
      return fail_no_memory(message);
    child.clone.token_count = length;
    finder->stack[depth++] = child;
  }
  return corpus_reader_check(&finder->reader, message);
}

// The number of tokens from the previous start in the same file, or 0 within one table.
static uint32_t measure_distance(CorpusReader *reader, TokenAddress previous, TokenAddress start) {
  return (uint32_t)start < corpus_find_table_end(reader, previous) ? 0
                                                                   : (uint32_t)(start - previous);
}

Status repeat_finder_run(RepeatFinder *finder, const TokenAddress *starts, size_t count,
                         Message *message) {
  WindowClones *window = &finder->window;
  if (!ARRAY_RESERVE(window->suffixes, finder->suffix_capacity, count) ||
      !ARRAY_RESERVE(finder->scratch, finder->scratch_capacity, count) ||
      !ARRAY_RESERVE(finder->file_ends, finder->file_capacity, count))
    return fail_no_memory(message);
  for (size_t i = 0, file_count = 0; i < count; i++) {
    bool is_same_file = i > 0 && starts[i] >> 32 == starts[i - 1] >> 32;
    if (!is_same_file) finder->file_ends[file_count++] = 0;
    window->suffixes[i] = (Suffix){
        .start = starts[i],
        .file_ordinal = (uint32_t)(file_count - 1),
        .distance = is_same_file ? measure_distance(&finder->reader, starts[i - 1], starts[i])
                                 : UINT32_MAX};
  }
  window->suffix_count = count;
  window->clone_count = 0;
  sort_suffixes(&finder->reader, window->suffixes, count);
  TRY(corpus_reader_check(&finder->reader, message));
  return collect_clones(finder, message);
}
