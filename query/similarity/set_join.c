#include "query/similarity/set_join.h"

#include "base/random.h"
#include "query/similarity/prefix_index.h"

enum {
  MINHASH_ROUNDS = 6,
  PREFIX_EXTENSION_DIVISOR = 32, // extends prefixes, so that a few shared n-grams make no candidate
  LOOKAHEAD = 16,                // prefetch distance, in keys
  FREQUENCY_SHIFT = 48,
};

typedef struct {
  SetComparer comparer;
  Buffer record;
  uint64_t *ranks;
  uint32_t *keys;
  uint32_t *match_counts, *matched_lists; // per indexed set
  size_t rank_capacity, key_capacity;
} JoinScratch;

// A sort key in the high half and a set index in the low half.
typedef uint64_t KeyedSet;

typedef struct {
  const NgramSets *sets;
  double threshold; // of the filters
  const SimilarityJob *job;
  JoinScratch *scratch; // per thread
  SpillStore store;
  SpillRecord *prefixes; // per set, its probe prefix, which starts with its index prefix
  uint32_t *seed_roots;  // per set, its component after the MinHash rounds
  KeyedSet *order;

  // The index has the sets [first, first + list_count). List i is the set order[i], sorted by seed.
  PrefixIndex index;
  size_t first, list_count;
} SetJoin;

static void set_join_free(SetJoin *join) {
  for (size_t i = 0; join->scratch && i < join->job->thread_count; i++) {
    JoinScratch *scratch = &join->scratch[i];
    set_comparer_free(&scratch->comparer);
    buffer_free(&scratch->record);
    free(scratch->ranks);
    free(scratch->keys);
    free(scratch->match_counts);
    free(scratch->matched_lists);
  }
  free(join->scratch);
  spill_store_free(&join->store);
  free(join->prefixes);
  free(join->seed_roots);
  free(join->order);
  prefix_index_free(&join->index);
}

static int compare_keyed_sets(const void *left, const void *right) {
  KeyedSet a = *(const KeyedSet *)left, b = *(const KeyedSet *)right;
  return (a > b) - (a < b);
}

// Rounds up, but never exceeds the true bound because of a floating-point error.
static size_t round_overlap(double bound) {
  return (size_t)(bound - 1e-5 < 0 ? 0 : bound - 1e-5) + 1;
}

static size_t get_min_overlap(const SetJoin *join, size_t size, size_t other_size) {
  return round_overlap(join->threshold / (1 + join->threshold) * (double)(size + other_size));
}

// The size of the smallest set that can be similar to a set of `size`.
static size_t get_min_size(const SetJoin *join, size_t size) {
  return round_overlap(join->threshold * (double)size);
}

static size_t get_extended_length(size_t size, size_t min_overlap) {
  return min_size(size, size - min_overlap + 2 + size / PREFIX_EXTENSION_DIVISOR);
}

// A set is probed for smaller sets, and indexed for larger ones, which needs a shorter prefix.
static size_t get_probe_length(const SetJoin *join, size_t size) {
  return get_extended_length(size, get_min_size(join, size));
}

static size_t get_index_length(const SetJoin *join, size_t size) {
  return get_extended_length(size, get_min_overlap(join, size, size));
}

// Compares two neighbors in `order` if their signatures suggest that they are similar.
static Status compare_neighbors(void *context, size_t index, size_t thread_index,
                                Message *message) {
  const SetJoin *join = context;
  KeyedSet smaller = join->order[index], larger = join->order[index + 1];
  const NgramSet *a = &join->sets->items[(uint32_t)smaller],
                 *b = &join->sets->items[(uint32_t)larger];
  if (smaller >> 32 != larger >> 32 || a->size < get_min_size(join, b->size)) return STATUS_OK;
  int equal_count = 0;
  for (size_t i = 0; i < SIGNATURE_LENGTH; i++) equal_count += a->signature[i] == b->signature[i];
  if (equal_count + 1 < join->threshold * (double)SIGNATURE_LENGTH) return STATUS_OK;
  return ngram_sets_merge_if_similar(join->sets, (uint32_t)larger, (uint32_t)smaller,
                                     &join->scratch[thread_index].comparer, message);
}

static Status seed_components(SetJoin *join, Message *message) {
  size_t count = join->sets->count;
  for (size_t round = 0; round < MINHASH_ROUNDS; round++) {
    for (size_t i = 0; i < count; i++) {
      const uint32_t *signature = join->sets->items[i].signature;
      size_t bin = round * SIGNATURE_LENGTH / MINHASH_ROUNDS;
      for (size_t step = 0; step < SIGNATURE_LENGTH && signature[bin] == UINT32_MAX; step++)
        bin = (bin + 1) % SIGNATURE_LENGTH;
      join->order[i] = (KeyedSet)signature[bin] << 32 | i;
    }
    qsort(join->order, count, sizeof *join->order, compare_keyed_sets);
    TRY(job_run_stage(join->job, "Grouping", count - 1, compare_neighbors, join, message));
  }
  for (uint32_t i = 0; i < count; i++) join->seed_roots[i] = ngram_sets_find_root(join->sets, i);
  return STATUS_OK;
}

// Moves the `selected_count` smallest values to the front: quickselect, partitioning without
// branches.
static void select_smallest(uint64_t *values, size_t count, size_t selected_count) {
  Random random = {count};
  for (size_t begin = 0, end = count; begin < selected_count && selected_count < end;) {
    size_t pivot_index = begin + random_below(&random, end - begin), boundary = begin;
    uint64_t pivot = values[pivot_index];
    values[pivot_index] = values[end - 1];
    for (size_t i = begin; i < end - 1; i++) {
      uint64_t value = values[i];
      values[i] = values[boundary];
      values[boundary] = value;
      boundary += value < pivot;
    }
    values[end - 1] = values[boundary];
    values[boundary] = pivot;
    if (boundary < selected_count)
      begin = boundary + 1;
    else
      end = boundary;
  }
}

// A prefix keeps 32 bits of each n-gram. A collision can only add a candidate.
static Status store_prefix(void *context, size_t set, size_t thread_index, Message *message) {
  SetJoin *join = context;
  JoinScratch *scratch = &join->scratch[thread_index];
  const NgramSets *sets = join->sets;
  size_t size = sets->items[set].size, length = get_probe_length(join, size);
  const uint64_t *ngrams;
  TRY(ngram_sets_read(sets, &sets->items[set], &scratch->record, &ngrams, message));
  if (!ARRAY_RESERVE(scratch->ranks, scratch->rank_capacity, size) ||
      !ARRAY_RESERVE(scratch->keys, scratch->key_capacity, length))
    return fail_no_memory(message);
  uint64_t *ranks = scratch->ranks;
  for (size_t i = 0; i < size; i++) {
    __builtin_prefetch((const void *)ngram_get_frequency(
        sets, ngrams[min_size(i + 2 * (size_t)LOOKAHEAD, size - 1)]));
    uint64_t frequency =
        atomic_load_explicit(ngram_get_frequency(sets, ngrams[i]), memory_order_relaxed);
    // Ties are broken by the upper bits, so that the lower ones remain uniform within a prefix.
    ranks[i] = frequency << FREQUENCY_SHIFT | (ngrams[i] & ((UINT64_C(1) << FREQUENCY_SHIFT) - 1));
  }
  select_smallest(ranks, size, length);
  select_smallest(ranks, length, get_index_length(join, size));
  for (size_t i = 0; i < length; i++) scratch->keys[i] = (uint32_t)ranks[i];
  return spill_store_add(&join->store, scratch->keys, length * sizeof *scratch->keys,
                         &join->prefixes[set], message);
}

// Indexes as many sets from join->first on as fit in `memory_bytes`, and at least one.
static Status build_index(SetJoin *join, size_t memory_bytes, Message *message) {
  const NgramSets *sets = join->sets;
  size_t max_key_count = min_size(memory_bytes / INDEX_BYTES_PER_KEY, INT32_MAX);
  size_t key_count = 0, count = 0;
  for (size_t set = join->first; set < sets->count; set++) {
    size_t length = get_index_length(join, sets->items[set].size);
    if (count && key_count + length > max_key_count) break;
    key_count += length;
    join->order[count++] = (KeyedSet)join->seed_roots[set] << 32 | set;
  }
  join->list_count = count;
  qsort(join->order, count, sizeof *join->order, compare_keyed_sets);
  prefix_index_free(&join->index);
  join->index = (PrefixIndex){};
  SCOPED_FREE uint32_t *keys = allocate_table(key_count, sizeof *keys);
  SCOPED_FREE uint32_t *starts = calloc(count + 1, sizeof *starts);
  if (!keys || !starts) return fail_no_memory(message);
  for (size_t i = 0; i < count; i++) {
    uint32_t set = (uint32_t)join->order[i];
    size_t length = get_index_length(join, sets->items[set].size);
    const void *prefix;
    TRY(spill_store_read(&join->store, join->prefixes[set], length * sizeof *keys,
                         &join->scratch->record, &prefix, message));
    memcpy(keys + starts[i], prefix, length * sizeof *keys);
    starts[i + 1] = starts[i] + (uint32_t)length;
  }
  return prefix_index_build(&join->index, keys, starts, count, join->job, message);
}

// Returns the first list whose element of `order` is at least `bound`.
static uint32_t find_first_list(const SetJoin *join, KeyedSet bound) {
  size_t low = 0;
  for (size_t high = join->list_count; low < high;) {
    size_t middle = (low + high) / 2;
    if (join->order[middle] < bound)
      low = middle + 1;
    else
      high = middle;
  }
  return (uint32_t)low;
}

// Returns the last of the postings [posting, end) whose list is below `list`, as the first one's
// is.
static const Posting *find_last_below(const Posting *posting, const Posting *end, uint32_t list) {
  if (end[-1].list < list) return end - 1;
  for (size_t count = (size_t)(end - posting); count > 1; count -= count / 2)
    posting += posting[count / 2].list < list ? count / 2 : 0;
  return posting;
}

// Counts the keys shared with each list outside `skipped`. Returns the number of matched lists.
static size_t count_matches(const PrefixIndex *index, const uint32_t *keys, size_t length,
                            IndexRange skipped, const JoinScratch *scratch) {
  enum { MAX_LINEAR_POSTINGS = 4 };
  size_t matched_count = 0;
  for (size_t i = 0; i < length; i++) {
    __builtin_prefetch(
        prefix_index_get_bucket(index, keys[min_size(i + 2 * (size_t)LOOKAHEAD, length - 1)]));
    __builtin_prefetch(&index->postings[*prefix_index_get_bucket(
        index, keys[min_size(i + LOOKAHEAD, length - 1)])]);
    uint32_t key = keys[i];
    const uint32_t *bucket = prefix_index_get_bucket(index, key);
    const Posting *end = index->postings + bucket[1];
    for (const Posting *posting = index->postings + bucket[0]; posting < end; posting++) {
      bool is_skipped = posting->list - skipped.begin < skipped.end - skipped.begin;
      if ((posting->key == key) & !is_skipped) {
        scratch->matched_lists[matched_count] = posting->list;
        matched_count += scratch->match_counts[posting->list]++ == 0;
      } else if ((end - posting > MAX_LINEAR_POSTINGS) & is_skipped) {
        posting = find_last_below(posting, end, skipped.end);
      }
    }
  }
  return matched_count;
}

static Status probe_index(void *context, size_t task_index, size_t thread_index, Message *message) {
  const SetJoin *join = context;
  JoinScratch *scratch = &join->scratch[thread_index];
  uint32_t set = (uint32_t)(join->first + task_index);
  size_t size = join->sets->items[set].size, length = get_probe_length(join, size);
  const void *keys;
  TRY(spill_store_read(&join->store, join->prefixes[set], length * sizeof(uint32_t),
                       &scratch->record, &keys, message));
  KeyedSet seed = join->seed_roots[set];
  IndexRange skipped = {find_first_list(join, seed << 32), find_first_list(join, (seed + 1) << 32)};
  size_t matched_count = count_matches(&join->index, keys, length, skipped, scratch);
  for (size_t i = 0; i < matched_count; i++) {
    uint32_t list = scratch->matched_lists[i], other = (uint32_t)join->order[list];
    size_t match_count = scratch->match_counts[list];
    scratch->match_counts[list] = 0;
    if (other >= set) continue;
    size_t other_size = join->sets->items[other].size;
    size_t overlap = get_min_overlap(join, size, other_size);
    size_t max_suffix = max_size(size - length, other_size - get_index_length(join, other_size));
    if (overlap > other_size || match_count + max_suffix < overlap) continue;
    TRY(ngram_sets_merge_if_similar(join->sets, set, other, &scratch->comparer, message));
  }
  return STATUS_OK;
}

Status join_similar_sets(const NgramSets *sets, const SimilarityJob *job, Message *message) {
  size_t count = sets->count, prefix_bytes = job->memory_bytes / 8;
  if (count < 2) return STATUS_OK;
  SCOPED(set_join_free)
  SetJoin join = {.sets = sets,
                  .threshold = ngram_sets_get_item_threshold(sets),
                  .job = job,
                  .scratch = calloc(job->thread_count, sizeof(JoinScratch)),
                  .store = SPILL_STORE(job->spill_path, prefix_bytes),
                  .prefixes = calloc(count, sizeof(SpillRecord)),
                  .seed_roots = calloc(count, sizeof(uint32_t)),
                  .order = calloc(count, sizeof(KeyedSet))};
  if (!join.scratch || !join.prefixes || !join.seed_roots || !join.order)
    return fail_no_memory(message);
  for (size_t i = 0; i < job->thread_count; i++) {
    JoinScratch *scratch = &join.scratch[i];
    scratch->match_counts = calloc(count, sizeof(uint32_t));
    scratch->matched_lists = calloc(count + 1, sizeof(uint32_t));
    if (!scratch->match_counts || !scratch->matched_lists) return fail_no_memory(message);
  }
  TRY(seed_components(&join, message));
  TRY(job_run_stage(job, "Ranking", count, store_prefix, &join, message));
  for (; join.first < count; join.first += join.list_count) {
    TRY(build_index(&join, job->memory_bytes / 2 - prefix_bytes, message));
    size_t end = join.first + join.list_count, max_indexed_size = sets->items[end - 1].size;
    while (end < count && get_min_size(&join, sets->items[end].size) <= max_indexed_size) end++;
    TRY(job_run_stage(job, "Comparing", end - join.first, probe_index, &join, message));
  }
  return STATUS_OK;
}
