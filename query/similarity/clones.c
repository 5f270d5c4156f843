// Groups the windows by minimizer and then by hash. A clone starts only with a window whose
// occurrences do not all follow the same token, and repeats.c extends those windows.
#include "query/similarity/clones.h"

#include "query/similarity/polynomial_hash.h"

enum { BUCKET_COUNT = 1 << 14 };

typedef struct {
  WindowRun run;
  size_t file;
} FileRun;

typedef struct {
  TokenAddress start;
  uint64_t hash;
  uint64_t extended_hash; // including the previous token; UINT64_MAX if it is not common
  size_t next; // an equal window, or 0; the first window heads the list, and the rest descend
} Window;

typedef struct {
  RepeatFinder finder;
  Buffer record;
  Window *windows;
  size_t *slots; // a hash table of window indexes plus 1
  TokenAddress *starts;
  size_t window_capacity, slot_capacity, start_capacity;
} WindowScratch;

typedef struct {
  const CloneCorpus *corpus;
  CloneVisitor *visit;
  void *context;
  uint64_t window_power;
  WindowScratch *scratch; // per thread
  size_t thread_count;
  size_t *bucket_starts; // among all runs
  size_t first_bucket;   // of the partition in `runs`
  FileRun *runs;
} WindowSearch;

static void window_search_free(WindowSearch *search) {
  for (size_t i = 0; search->scratch && i < search->thread_count; i++) {
    WindowScratch *scratch = &search->scratch[i];
    repeat_finder_free(&scratch->finder);
    buffer_free(&scratch->record);
    free(scratch->windows);
    free(scratch->slots);
    free(scratch->starts);
  }
  free(search->scratch);
  free(search->bucket_starts);
  free(search->runs);
}

static Status hash_windows(const WindowSearch *search, const FileRun *file_run, Buffer *record,
                           Window *windows, Message *message) {
  const CloneCorpus *corpus = search->corpus;
  WindowRun run = file_run->run;
  size_t length = corpus->options.min_tokens, margin = run.first > 0;
  SpillRecord range = spill_record_advance(corpus->files[file_run->file].prefixes,
                                           (run.first - margin) * sizeof(uint64_t));
  const void *view;
  TRY(spill_store_read(&corpus->prefix_store, range,
                       (margin + run.count + length) * sizeof(uint64_t), record, &view, message));
  const uint64_t *prefixes = view;
  uint64_t extended_power = polynomial_multiply_add(search->window_power, POLYNOMIAL_BASE, 0);
  for (size_t i = margin; i < margin + run.count; i++) {
    uint64_t end = prefixes[i + length];
    *windows++ =
        (Window){.start = (TokenAddress)file_run->file << 32 | (run.first + i - margin),
                 .hash = polynomial_hash_range(prefixes[i], end, search->window_power),
                 .extended_hash =
                     i ? polynomial_hash_range(prefixes[i - 1], end, extended_power) : UINT64_MAX};
  }
  return STATUS_OK;
}

// Links equal windows. Afterwards, only the head of a list can have `extended_hash` UINT64_MAX.
static Status link_equal_windows(WindowScratch *scratch, size_t count, Message *message) {
  size_t slot_count = 4;
  while (slot_count < 2 * count) slot_count *= 2;
  if (!ARRAY_RESERVE(scratch->slots, scratch->slot_capacity, slot_count))
    return fail_no_memory(message);
  size_t *slots = memset(scratch->slots, 0, slot_count * sizeof *slots);
  Window *windows = scratch->windows;
  for (size_t i = 0; i < count; i++) {
    size_t slot = windows[i].hash & (slot_count - 1);
    while (slots[slot] && windows[slots[slot] - 1].hash != windows[i].hash)
      slot = (slot + 1) & (slot_count - 1);
    if (!slots[slot]) {
      slots[slot] = i + 1;
      continue;
    }
    Window *head = &windows[slots[slot] - 1];
    if (head->extended_hash != windows[i].extended_hash) head->extended_hash = UINT64_MAX;
    windows[i].extended_hash = 0;
    windows[i].next = head->next;
    head->next = i;
  }
  return STATUS_OK;
}

// `runs` are all those of one minimizer, by ascending address.
static Status search_runs(const WindowSearch *search, const FileRun *runs, size_t run_count,
                          size_t thread_index, Message *message) {
  const CloneCorpus *corpus = search->corpus;
  WindowScratch *scratch = &search->scratch[thread_index];
  if (run_count == 1 && runs->run.count <= corpus->options.min_tokens) return STATUS_OK;
  if (corpus->options.other &&
      corpus->files[runs->file].is_other == corpus->files[runs[run_count - 1].file].is_other)
    return STATUS_OK;
  size_t count = 0;
  for (size_t i = 0; i < run_count; count += runs[i++].run.count) {
    if (!ARRAY_RESERVE(scratch->windows, scratch->window_capacity, count + runs[i].run.count))
      return fail_no_memory(message);
    TRY(hash_windows(search, &runs[i], &scratch->record, scratch->windows + count, message));
  }
  TRY(link_equal_windows(scratch, count, message));
  if (!ARRAY_RESERVE(scratch->starts, scratch->start_capacity, count))
    return fail_no_memory(message);
  const Window *windows = scratch->windows;
  for (size_t head = 0; head < count; head++) {
    if (windows[head].extended_hash != UINT64_MAX || !windows[head].next) continue;
    size_t first = count;
    for (size_t i = windows[head].next; i; i = windows[i].next)
      scratch->starts[--first] = windows[i].start;
    scratch->starts[--first] = windows[head].start;
    TRY(repeat_finder_run(&scratch->finder, scratch->starts + first, count - first, message));
    if (scratch->finder.window.clone_count)
      TRY(search->visit(search->context, &scratch->finder.window, thread_index, message));
  }
  return STATUS_OK;
}

static int compare_runs(const void *left, const void *right) {
  const FileRun *a = left, *b = right;
  if (a->run.minimizer != b->run.minimizer) return a->run.minimizer < b->run.minimizer ? -1 : 1;
  if (a->file != b->file) return a->file < b->file ? -1 : 1;
  return (a->run.first > b->run.first) - (a->run.first < b->run.first);
}

static Status search_bucket(void *context, size_t task_index, size_t thread_index,
                            Message *message) {
  const WindowSearch *search = context;
  const size_t *starts = search->bucket_starts + search->first_bucket;
  FileRun *runs = search->runs + (starts[task_index] - starts[0]);
  size_t count = starts[task_index + 1] - starts[task_index];
  qsort(runs, count, sizeof *runs, compare_runs);
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && runs[end].run.minimizer == runs[first].run.minimizer) end++;
    TRY(search_runs(search, runs + first, end - first, thread_index, message));
  }
  return STATUS_OK;
}

// Increments cursors[b] for each run of bucket first_bucket + b, where b < `bucket_count`. If
// search->runs is allocated, first stores the run at that index.
static Status distribute_runs(const WindowSearch *search, size_t bucket_count, size_t *cursors,
                              Message *message) {
  const CloneCorpus *corpus = search->corpus;
  for (size_t index = 0; index < corpus->file_count; index++) {
    const CloneFile *file = &corpus->files[index];
    const void *view;
    TRY(spill_store_read(&corpus->detail_store, file->runs, file->run_count * sizeof(WindowRun),
                         &search->scratch->record, &view, message));
    const WindowRun *runs = view;
    for (size_t i = 0; i < file->run_count; i++) {
      size_t bucket = runs[i].minimizer % BUCKET_COUNT - search->first_bucket;
      if (bucket >= bucket_count) continue;
      if (search->runs) search->runs[cursors[bucket]] = (FileRun){runs[i], index};
      cursors[bucket]++;
    }
  }
  return STATUS_OK;
}

static Status search_partitions(WindowSearch *search, const SimilarityJob *job, Message *message) {
  size_t *starts = search->bucket_starts, max_run_count = job->memory_bytes / 8 / sizeof(FileRun);
  SCOPED_FREE size_t *cursors = calloc(BUCKET_COUNT, sizeof *cursors);
  if (!cursors) return fail_no_memory(message);
  TRY(distribute_runs(search, BUCKET_COUNT, starts + 1, message));
  for (size_t i = 0; i < BUCKET_COUNT; i++) starts[i + 1] += starts[i];
  for (size_t first = 0, end = 0; first < BUCKET_COUNT; first = end) {
    end = first + 1;
    while (end < BUCKET_COUNT && starts[end + 1] - starts[first] <= max_run_count) end++;
    for (size_t i = first; i < end; i++) cursors[i - first] = starts[i] - starts[first];
    search->first_bucket = first;
    free(search->runs);
    search->runs = allocate_table(starts[end] - starts[first], sizeof *search->runs);
    if (!search->runs) return fail_no_memory(message);
    TRY(distribute_runs(search, end - first, cursors, message));
    TRY(job_run_stage(job, "Comparing", end - first, search_bucket, search, message));
  }
  return STATUS_OK;
}

Status find_clones(CloneCorpus *corpus, const SimilarityJob *job, CloneVisitor *visit,
                   void *context, Message *message) {
  SCOPED(window_search_free)
  WindowSearch search = {.corpus = corpus,
                         .visit = visit,
                         .context = context,
                         .window_power = polynomial_compute_power(corpus->options.min_tokens),
                         .scratch = calloc(job->thread_count, sizeof(WindowScratch)),
                         .thread_count = job->thread_count,
                         .bucket_starts = calloc(BUCKET_COUNT + 1, sizeof(size_t))};
  if (!search.scratch || !search.bucket_starts) return fail_no_memory(message);
  for (size_t i = 0; i < job->thread_count; i++) search.scratch[i].finder.reader.corpus = corpus;
  TRY(search_partitions(&search, job, message));
  spill_store_free(&corpus->prefix_store);
  return STATUS_OK;
}
