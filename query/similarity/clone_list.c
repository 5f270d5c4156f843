#include "query/similarity/clone_list.h"

#include "query/similarity/clones.h"

enum { WORD_BITS = 64 };

typedef struct StoredClone {
  TokenAddress first, last;
  SpillRecord starts; // of the occurrences that may be listed, unordered
  size_t start_count;
  uint32_t token_count;
  bool is_abridged;
} StoredClone;

typedef struct {
  size_t *pending; // the indexes of the suffixes that are in no clone so far
  TokenAddress *starts;
  size_t pending_capacity, start_capacity;
} ListScratch;

typedef struct {
  CloneList *list;
  pthread_mutex_t lock; // guards list->clones and list->omitted_count
  ListScratch *scratch;
  size_t thread_count;
} ListBuilder;

static void list_builder_free(ListBuilder *builder) {
  for (size_t i = 0; builder->scratch && i < builder->thread_count; i++) {
    free(builder->scratch[i].pending);
    free(builder->scratch[i].starts);
  }
  free(builder->scratch);
}

static bool is_in_other(const CloneList *list, TokenAddress address) {
  return clone_corpus_get_file(list->corpus, address)->is_other;
}

static Status store_clone(ListBuilder *builder, StoredClone clone, const TokenAddress *starts,
                          Message *message) {
  CloneList *list = builder->list;
  TRY(spill_store_add(&list->store, starts, clone.start_count * sizeof *starts, &clone.starts,
                      message));
  SCOPED_LOCK(&builder->lock);
  if (!ARRAY_RESERVE(list->clones, list->clone_capacity, list->clone_count + 1))
    return fail_no_memory(message);
  list->clones[list->clone_count++] = clone;
  return STATUS_OK;
}

// An abridged clone stores only the suffixes of which it is the longest clone, since the longer
// ones cover the others.
static Status store_window(void *context, const WindowClones *window, size_t thread_index,
                           Message *message) {
  ListBuilder *builder = context;
  ListScratch *scratch = &builder->scratch[thread_index];
  if (!ARRAY_RESERVE(scratch->pending, scratch->pending_capacity, window->suffix_count) ||
      !ARRAY_RESERVE(scratch->starts, scratch->start_capacity, window->suffix_count))
    return fail_no_memory(message);
  uint64_t occurrence_count = 0;
  for (size_t i = 0, pushed_count = 0, depth = 0; i < window->clone_count; i++) {
    const CloneInterval *interval = &window->clones[i];
    size_t size = interval->end - interval->begin;
    StoredClone clone = {interval->lowest, interval->highest, .token_count = interval->token_count,
                         .is_abridged = size > MAX_UNABRIDGED_OCCURRENCES};
    while (pushed_count < interval->end) scratch->pending[depth++] = pushed_count++;
    size_t pending_end = depth;
    while (depth && scratch->pending[depth - 1] >= interval->begin) depth--;
    for (size_t j = 0, count = clone.is_abridged ? pending_end - depth : size; j < count; j++) {
      size_t index = clone.is_abridged ? scratch->pending[depth + j] : interval->begin + j;
      TokenAddress start = window->suffixes[index].start;
      if (!is_in_other(builder->list, start)) scratch->starts[clone.start_count++] = start;
    }
    occurrence_count += size - interval->other_count;
    if (clone.start_count) TRY(store_clone(builder, clone, scratch->starts, message));
  }
  SCOPED_LOCK(&builder->lock);
  builder->list->omitted_count += occurrence_count; // until they are read
  return STATUS_OK;
}

static int compare_clones(const void *left, const void *right) {
  const StoredClone *a = left, *b = right;
  if (a->token_count != b->token_count) return a->token_count > b->token_count ? -1 : 1;
  return (a->first > b->first) - (a->first < b->first);
}

Status clone_list_build(CloneList *list, CloneCorpus *corpus, const SimilarityJob *job,
                        Message *message) {
  *list = (CloneList){.corpus = corpus,
                      .store = SPILL_STORE(job->spill_path, job->memory_bytes / 16),
                      .file_offsets = calloc(corpus->file_count + 1, sizeof(size_t))};
  SCOPED(list_builder_free)
  ListBuilder builder = {list, PTHREAD_MUTEX_INITIALIZER,
                         calloc(job->thread_count, sizeof(ListScratch)), job->thread_count};
  if (!list->file_offsets || !builder.scratch) return fail_no_memory(message);
  TRY(find_clones(corpus, job, store_window, &builder, message));
  if (list->clone_count)
    qsort(list->clones, list->clone_count, sizeof *list->clones, compare_clones);
  for (size_t i = 0; i < corpus->file_count; i++)
    list->file_offsets[i + 1] = list->file_offsets[i] + corpus->files[i].token_count;
  list->listed_tokens =
      calloc(list->file_offsets[corpus->file_count] / WORD_BITS + 1, sizeof(uint64_t));
  return list->listed_tokens ? STATUS_OK : fail_no_memory(message);
}

void clone_list_free(CloneList *list) {
  free(list->clones);
  spill_store_free(&list->store);
  buffer_free(&list->record);
  buffer_free(&list->starts);
  free(list->listed_tokens);
  free(list->file_offsets);
}

// Returns true if any of the tokens was not marked before.
static bool mark_listed_tokens(const CloneList *list, TokenAddress start, size_t token_count) {
  uint64_t new_bits = 0;
  for (size_t bit = list->file_offsets[start >> 32] + (uint32_t)start, end = bit + token_count;
       bit < end;) {
    size_t count = min_size(WORD_BITS - bit % WORD_BITS, end - bit);
    uint64_t mask = UINT64_MAX >> (WORD_BITS - count) << bit % WORD_BITS;
    new_bits |= mask & ~list->listed_tokens[bit / WORD_BITS];
    list->listed_tokens[bit / WORD_BITS] |= mask;
    bit += count;
  }
  return new_bits != 0;
}

static Status read_clone(CloneList *list, const StoredClone *stored, ListedClone *clone,
                         Message *message) {
  const void *view;
  TRY(spill_store_read(&list->store, stored->starts, stored->start_count * sizeof(TokenAddress),
                       &list->record, &view, message));
  const TokenAddress *candidates = view;
  TokenAddress *starts = (TokenAddress *)buffer_reserve(&list->starts, (stored->start_count + 2) *
                                                                           sizeof(TokenAddress));
  if (!starts) return fail_no_memory(message);
  size_t count = 0;
  bool is_listed = false;
  starts[count++] = stored->first;
  if (!is_in_other(list, stored->last)) starts[count++] = stored->last;
  for (size_t i = 0; i < stored->start_count; i++) {
    TokenAddress start = candidates[i];
    if (!mark_listed_tokens(list, start, stored->token_count) && stored->is_abridged) continue;
    is_listed = true;
    if (start != stored->first && start != stored->last) starts[count++] = start;
  }
  if (!is_listed) return STATUS_OK;
  sort_token_addresses(starts, count);
  list->omitted_count -= count;
  *clone = (ListedClone){starts, count, stored->token_count};
  return STATUS_OK;
}

Status clone_list_read_next(CloneList *list, ListedClone *clone, Message *message) {
  *clone = (ListedClone){};
  while (!clone->occurrence_count && list->next_index < list->clone_count)
    TRY(read_clone(list, &list->clones[list->next_index++], clone, message));
  return STATUS_OK;
}
