// Stores the peer blocks of every window, and then sweeps each package's occurrences in order.
#include "query/similarity/package_overlap.h"

#include "query/similarity/clones.h"
#include "query/similarity/peer_blocks.h"

typedef struct {
  TokenAddress start;
  SpillRecord block;
  uint32_t peer_count, row;
} Occurrence;

typedef struct {
  Occurrence *items;
  size_t count, capacity;
} OccurrenceList;

// The union of the ranges that the current package shares with one peer.
typedef struct {
  TokenAddress end; // 0 if there is none
  uint64_t token_count;
} SharedRanges;

typedef struct {
  PeerBlocks blocks;
  Buffer record;
  SharedRanges *ranges; // per package
  uint64_t *peers;      // the packages with a range
  size_t peer_count;
  TokenAddress start; // of the current occurrence
} OverlapScratch;

typedef struct {
  PackageOverlaps *overlaps;
  const CloneCorpus *corpus;
  const SimilarityJob *job;
  uint32_t *file_packages;
  SpillStore store;
  pthread_mutex_t lock;        // guards `occurrences`
  OccurrenceList *occurrences; // per package
  OverlapScratch *scratch;     // per thread
  _Atomic size_t share_count;
} OverlapCounter;

static void overlap_counter_free(OverlapCounter *counter) {
  for (size_t i = 0; counter->scratch && i < counter->job->thread_count; i++) {
    peer_blocks_free(&counter->scratch[i].blocks);
    buffer_free(&counter->scratch[i].record);
    free(counter->scratch[i].ranges);
    free(counter->scratch[i].peers);
  }
  for (size_t i = 0; counter->occurrences && i < counter->overlaps->package_count; i++)
    free(counter->occurrences[i].items);
  free(counter->occurrences);
  free(counter->scratch);
  free(counter->file_packages);
  spill_store_free(&counter->store);
}

static void index_packages(OverlapCounter *counter) {
  const CloneFile *files = counter->corpus->files;
  PackageOverlaps *overlaps = counter->overlaps;
  for (size_t i = 0; i < counter->corpus->file_count; i++) {
    if (i == 0 || files[i].is_other != files[i - 1].is_other ||
        strcmp(files[i].package, files[i - 1].package) != 0)
      overlaps->packages[overlaps->package_count++].name = files[i].package;
    counter->file_packages[i] = (uint32_t)(overlaps->package_count - 1);
    overlaps->packages[overlaps->package_count - 1].token_count += files[i].token_count;
  }
}

static Status check_share_count(const OverlapCounter *counter, size_t share_count,
                                Message *message) {
  size_t max_share_count = counter->job->memory_bytes / 2 / sizeof(PackageShare);
  if (share_count <= max_share_count) return STATUS_OK;
  return fail(message, STATUS_LIMIT,
              "more than %zu pairs of packages share a clone; raise --min-tokens or --memory",
              max_share_count / 2);
}

static Status add_occurrence(OverlapCounter *counter, Occurrence occurrence, Message *message) {
  SCOPED_LOCK(&counter->lock);
  OccurrenceList *list = &counter->occurrences[counter->file_packages[occurrence.start >> 32]];
  if (!ARRAY_RESERVE(list->items, list->capacity, list->count + 1)) return fail_no_memory(message);
  list->items[list->count++] = occurrence;
  return STATUS_OK;
}

// Stores the occurrences whose peers are in one database, and their blocks.
static Status store_blocks(OverlapCounter *counter, const WindowClones *window, bool is_other,
                           PeerBlocks *blocks, Message *message) {
  const CloneCorpus *corpus = counter->corpus;
  PeerSelection selection = {corpus, counter->file_packages, counter->overlaps->package_count,
                             is_other};
  TRY(peer_blocks_build(blocks, window, selection, message));
  size_t peer_count = blocks->peer_count, stored_first = SIZE_MAX;
  if (peer_count < (corpus->options.other ? 1 : 2)) return STATUS_OK;
  const PeerRow *rows = blocks->rows;
  SpillRecord block = {};
  for (size_t i = 0; i < window->suffix_count; i++) {
    if (corpus->options.other && rows[i].suffix_package != NO_PACKAGE) continue;
    if (!rows[i].next_length && (i == 0 || !rows[i - 1].next_length)) continue;
    size_t row = i % peer_count;
    if (stored_first != i - row) {
      stored_first = i - row;
      TRY(spill_store_add(&counter->store, rows + stored_first, peer_count * sizeof *rows, &block,
                          message));
    }
    TRY(add_occurrence(
        counter,
        (Occurrence){window->suffixes[i].start, block, (uint32_t)peer_count, (uint32_t)row},
        message));
  }
  return STATUS_OK;
}

static Status store_window(void *context, const WindowClones *window, size_t thread_index,
                           Message *message) {
  OverlapCounter *counter = context;
  PeerBlocks *blocks = &counter->scratch[thread_index].blocks;
  TRY(store_blocks(counter, window, false, blocks, message));
  size_t main_count = blocks->peer_count, share_count = main_count * (main_count - 1);
  if (counter->corpus->options.other) {
    TRY(store_blocks(counter, window, true, blocks, message));
    share_count = 2 * main_count * blocks->peer_count;
  }
  const CloneInterval *shortest = &window->clones[window->clone_count - 1];
  bool is_in_every_package = shortest->end - shortest->begin == window->suffix_count;
  return is_in_every_package ? check_share_count(counter, share_count, message) : STATUS_OK;
}

static int compare_occurrences(const void *left, const void *right) {
  const Occurrence *a = left, *b = right;
  return (a->start > b->start) - (a->start < b->start);
}

static inline void add_shared_range(void *context, uint32_t package, uint32_t length) {
  OverlapScratch *scratch = context;
  if (package == NO_PACKAGE) return;
  SharedRanges *ranges = &scratch->ranges[package];
  TokenAddress end = scratch->start + length;
  if (end <= ranges->end) return;
  if (!ranges->end) scratch->peers[scratch->peer_count++] = package;
  ranges->token_count += end - max_size(ranges->end, scratch->start);
  ranges->end = end;
}

static Status store_shares(OverlapCounter *counter, size_t index, OverlapScratch *scratch,
                           Message *message) {
  OverlapPackage *package = &counter->overlaps->packages[index];
  package->shares = calloc(scratch->peer_count + 1, sizeof *package->shares);
  if (!package->shares) return fail_no_memory(message);
  sort_token_addresses(scratch->peers, scratch->peer_count);
  for (size_t i = 0; i < scratch->peer_count; i++) {
    size_t peer = scratch->peers[i];
    if (peer != index)
      package->shares[package->share_count++] =
          (PackageShare){peer, scratch->ranges[peer].token_count};
    scratch->ranges[peer] = (SharedRanges){};
  }
  scratch->peer_count = 0;
  return check_share_count(counter, counter->share_count += package->share_count, message);
}

static Status count_package(void *context, size_t index, size_t thread_index, Message *message) {
  OverlapCounter *counter = context;
  OverlapScratch *scratch = &counter->scratch[thread_index];
  OccurrenceList *list = &counter->occurrences[index];
  if (!list->count) return STATUS_OK;
  size_t package_count = counter->overlaps->package_count;
  if (!scratch->ranges) {
    scratch->ranges = calloc(package_count, sizeof *scratch->ranges);
    scratch->peers = calloc(package_count, sizeof *scratch->peers);
  }
  if (!scratch->ranges || !scratch->peers) return fail_no_memory(message);
  qsort(list->items, list->count, sizeof *list->items, compare_occurrences);
  for (size_t i = 0; i < list->count; i++) {
    const Occurrence *occurrence = &list->items[i];
    const void *block;
    TRY(spill_store_read(&counter->store, occurrence->block,
                         occurrence->peer_count * sizeof(PeerRow), &scratch->record, &block,
                         message));
    scratch->start = occurrence->start;
    visit_peers(block, occurrence->peer_count, occurrence->row, add_shared_range, scratch);
  }
  free_indirect(&list->items);
  return store_shares(counter, index, scratch, message);
}

Status package_overlaps_compute(PackageOverlaps *overlaps, CloneCorpus *corpus,
                                const SimilarityJob *job, Message *message) {
  size_t capacity = corpus->file_count + 1;
  *overlaps = (PackageOverlaps){.packages = calloc(capacity, sizeof(OverlapPackage))};
  SCOPED(overlap_counter_free)
  OverlapCounter counter = {.overlaps = overlaps,
                            .corpus = corpus,
                            .job = job,
                            .file_packages = calloc(capacity, sizeof(uint32_t)),
                            .store = SPILL_STORE(job->spill_path, job->memory_bytes / 16),
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .occurrences = calloc(capacity, sizeof(OccurrenceList)),
                            .scratch = calloc(job->thread_count, sizeof(OverlapScratch))};
  if (!overlaps->packages || !counter.file_packages || !counter.occurrences || !counter.scratch)
    return fail_no_memory(message);
  index_packages(&counter);
  if (overlaps->package_count < 2) return STATUS_OK;
  TRY(find_clones(corpus, job, store_window, &counter, message));
  return job_run_stage(job, "Counting", overlaps->package_count, count_package, &counter, message);
}

void package_overlaps_free(PackageOverlaps *overlaps) {
  for (size_t i = 0; i < overlaps->package_count; i++) free(overlaps->packages[i].shares);
  free(overlaps->packages);
}

static int compare_shares(const void *left, const void *right) {
  const PackageShare *a = left, *b = right;
  return (a->peer > b->peer) - (a->peer < b->peer);
}

uint64_t package_get_shared_count(const OverlapPackage *package, size_t peer) {
  const PackageShare *share = bsearch(&(PackageShare){.peer = peer}, package->shares,
                                      package->share_count, sizeof *share, compare_shares);
  return share->shared_count;
}
