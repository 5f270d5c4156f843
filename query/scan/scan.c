#include "query/scan/scan.h"

#include "base/parallel.h"

enum { MAX_SCAN_WORKERS = MAX_SCAN_THREADS - 1, SLOTS_PER_THREAD = 3 };

static thread_local double progress = -1;

typedef struct {
  ScanItem item;
  size_t file_capacity;
  CachedSegment *cached;
  unsigned extra_flags;
  bool done;
  Status status;
  Message message;
} ScanSlot;

// Segment n of `segments` uses slot n % `slot_count`. The calling thread fills the slot, any thread
// claims and runs it, and then it is delivered, so delivered <= claimed <= filled.
struct Scan {
  SegmentCache *cache;
  ScanTask task;
  Status (*prepare)(void *context, ScanItem *item, Message *message);
  const FileFilter *filter;
  unsigned flags;
  IdList segments;
  size_t delivered, claimed, filled;
  ScanSlot *current; // the slot last delivered
  ScanSlot *slots[(MAX_SCAN_WORKERS + 1) * SLOTS_PER_THREAD];
  size_t slot_count;

  pthread_mutex_t lock; // guards `claimed`, `filled`, `closing` and each slot's `done`
  pthread_cond_t has_work, has_result;
  pthread_t workers[MAX_SCAN_WORKERS];
  size_t worker_count, worker_limit;
  bool closing;
};

Status scan_open(SegmentCache *cache, const ScanTask *task, Scan **result, Message *message) {
  *result = nullptr;
  SCOPED_FREE Scan *scan = malloc(sizeof *scan);
  if (!scan) return fail_no_memory(message);
  TRY(segment_cache_begin_scan(cache, message));
  size_t workers = min_size(max_size(cache->jobs, 1) - 1, MAX_SCAN_WORKERS);
  *scan = (Scan){.cache = cache,
                 .task = *task,
                 .slot_count = workers ? (workers + 1) * SLOTS_PER_THREAD : 1,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .has_work = PTHREAD_COND_INITIALIZER,
                 .has_result = PTHREAD_COND_INITIALIZER,
                 .worker_limit = workers};
  *result = take_pointer(&scan);
  return STATUS_OK;
}

Status scan_item_select_rows(ScanItem *item, RowSelector *select_rows, void *context,
                             Message *message) {
  if (!ARRAY_RESERVE(item->rows, item->row_capacity, item->file_count))
    return fail_no_memory(message);
  size_t selected_count = 0;
  IndexRange rows = {};
  for (size_t i = 0, source = SIZE_MAX; i < item->file_count; i++) {
    if (item->files[i].source != source) {
      source = item->files[i].source;
      rows = (IndexRange){};
      TRY(select_rows(context, item, &item->files[i], &rows, message));
    }
    if (rows.begin == rows.end) continue;
    item->rows[selected_count] = rows;
    item->files[selected_count++] = item->files[i];
  }
  item->file_count = selected_count;
  return STATUS_OK;
}

static Status run_slot(const Scan *scan, ScanSlot *slot, Message *message) {
  ScanItem *item = &slot->item;
  if (item->file_count) TRY(scan->task.run(scan->task.context, item, message));
  SourceView source;
  for (size_t i = 0; i < item->file_count && slot->extra_flags; i++)
    TRY(source_open(&source, item->columns, item->files[i].source, slot->extra_flags, message));
  return STATUS_OK;
}

// Requires `lock` to be held and claimed < filled.
static void run_next_slot(Scan *scan) {
  ScanSlot *slot = scan->slots[scan->claimed++ % scan->slot_count];
  pthread_mutex_unlock(&scan->lock);
  slot->status = run_slot(scan, slot, &slot->message);
  pthread_mutex_lock(&scan->lock);
  slot->done = true;
  pthread_cond_signal(&scan->has_result);
}

// Runs queued slots until `*finished` is set, and waits on `condition` while none is queued.
static void run_slots_until(Scan *scan, const bool *finished, pthread_cond_t *condition) {
  SCOPED_LOCK(&scan->lock);
  while (!*finished) {
    if (scan->claimed < scan->filled)
      run_next_slot(scan);
    else
      pthread_cond_wait(condition, &scan->lock);
  }
}

static void *run_worker(void *argument) {
  Scan *scan = argument;
  run_slots_until(scan, &scan->closing, &scan->has_work);
  return nullptr;
}

// If no thread can be created, the calling thread runs the tasks.
static void add_worker(Scan *scan) {
  if (start_worker_thread(&scan->workers[scan->worker_count], run_worker, scan))
    scan->worker_count++;
  else
    scan->worker_limit = scan->worker_count;
}

static bool is_lookup(const Scan *scan) { return scan->segments.count == 1; }

static void release_slot(Scan *scan, ScanSlot *slot) {
  segment_cache_release(scan->cache, slot->cached, is_lookup(scan));
  slot->cached = nullptr;
}

static bool select_files(const FileFilter *filter, ScanSlot *slot) {
  const CachedSegment *cached = slot->cached;
  ScanItem *item = &slot->item;
  item->file_count = 0;
  if (!(filter->languages >> cached->columns.segment.language & 1)) return true;
  size_t first = 0;
  for (size_t end = cached->file_count; first < end;) {
    size_t middle = (first + end) / 2;
    if (cached->files[middle].id < filter->ids.min)
      first = middle + 1;
    else
      end = middle;
  }
  for (size_t i = first; i < cached->file_count && cached->files[i].id <= filter->ids.max; i++) {
    if (filter->has_id_list && !file_filter_accepts(filter, cached->files[i].id)) continue;
    if (!ARRAY_RESERVE(item->files, slot->file_capacity, item->file_count + 1)) return false;
    item->files[item->file_count++] = cached->files[i];
  }
  return true;
}

static Status fill_slot(Scan *scan, size_t index, Message *message) {
  ScanSlot **slot_pointer = &scan->slots[index % scan->slot_count];
  ScanSlot *slot = *slot_pointer = *slot_pointer ? *slot_pointer : calloc(1, sizeof(ScanSlot));
  if (slot && !slot->item.result) slot->item.result = calloc(1, scan->task.result_size + 1);
  if (!slot || !slot->item.result) return fail_no_memory(message);
  slot->done = false;
  slot->extra_flags = is_lookup(scan) ? 0 : scan->cache->lookup_flags;
  TRY(segment_cache_acquire(scan->cache, scan->segments.ids[index], scan->flags | slot->extra_flags,
                            !is_lookup(scan), &slot->cached, message));
  slot->item.columns = &slot->cached->columns;
  Status status = select_files(scan->filter, slot) ? STATUS_OK : fail_no_memory(message);
  if (status == STATUS_OK && scan->prepare)
    status = scan->prepare(scan->task.context, &slot->item, message);
  if (status != STATUS_OK) release_slot(scan, slot);
  return status;
}

void scan_set_preparation(Scan *scan, Status (*prepare)(void *, ScanItem *, Message *)) {
  scan->prepare = prepare;
}

double scan_get_progress() { return progress; }

static Status fill_window(Scan *scan, Message *message) {
  size_t window_size = min_size(scan->slot_count, 1 + 4 * scan->delivered);
  // A slot's first page faults cost as much as searching a few segments.
  enum { SEGMENTS_PER_SLOT = 16 };
  if (scan->filter->token_texts.count)
    window_size = min_size(window_size, 2 + scan->segments.count / SEGMENTS_PER_SLOT);
  while (scan->filled < min_size(scan->delivered + window_size, scan->segments.count)) {
    TRY(fill_slot(scan, scan->filled, message));
    pthread_mutex_lock(&scan->lock);
    scan->filled++;
    pthread_cond_signal(&scan->has_work);
    pthread_mutex_unlock(&scan->lock);
    if (scan->worker_count < min_size(scan->worker_limit, scan->filled - scan->delivered - 1))
      add_worker(scan);
  }
  return STATUS_OK;
}

// Returns the oldest undelivered slot, running queued slots until it is done.
static ScanSlot *await_slot(Scan *scan) {
  ScanSlot *slot = scan->slots[scan->delivered++ % scan->slot_count];
  run_slots_until(scan, &slot->done, &scan->has_result);
  slot->cached->is_exclusive = false;
  return slot;
}

static Status deliver_next_slot(Scan *scan, Message *message) {
  if (is_lookup(scan)) { // a join makes millions of lookups, so they bypass the queue
    TRY(fill_slot(scan, scan->delivered++, message));
    scan->current = scan->slots[0];
    return run_slot(scan, scan->current, message);
  }
  TRY(fill_window(scan, message));
  scan->current = await_slot(scan);
  size_t count = scan->segments.count;
  progress = scan->delivered < count ? (double)scan->delivered / (double)count : -1;
  if (scan->current->status != STATUS_OK) *message = scan->current->message;
  return scan->current->status;
}

static void release_current(Scan *scan) {
  if (scan->current) release_slot(scan, scan->current);
  scan->current = nullptr;
}

Status scan_next(Scan *scan, ScanItem **item, Message *message) {
  *item = nullptr;
  do {
    release_current(scan);
    if (scan->delivered == scan->segments.count) return STATUS_OK;
    TRY(deliver_next_slot(scan, message));
  } while (scan->current->item.file_count == 0);
  *item = &scan->current->item;
  return STATUS_OK;
}

void scan_stop(Scan *scan) {
  release_current(scan);
  if (scan->filled) {
    pthread_mutex_lock(&scan->lock);
    while (scan->claimed < scan->filled)
      scan->slots[scan->claimed++ % scan->slot_count]->done = true;
    pthread_mutex_unlock(&scan->lock);
    while (scan->delivered < scan->filled) release_slot(scan, await_slot(scan));
    SCOPED_LOCK(&scan->lock);
    scan->claimed = scan->filled = 0;
  }
  scan->delivered = scan->segments.count = 0;
}

Status scan_start(Scan *scan, FileFilter *filter, unsigned flags, Message *message) {
  scan_stop(scan);
  scan->filter = filter;
  scan->flags = flags;
  Status status = file_filter_list_segments(filter, scan->cache, &scan->segments, message);
  if (status != STATUS_OK) scan->segments.count = 0;
  if (is_lookup(scan)) scan->cache->lookup_flags |= flags;
  return status;
}

size_t scan_count_segments(const Scan *scan) { return scan->segments.count; }

void scan_close(Scan *scan) {
  if (!scan) return;
  scan_stop(scan);
  pthread_mutex_lock(&scan->lock);
  scan->closing = true;
  pthread_cond_broadcast(&scan->has_work);
  pthread_mutex_unlock(&scan->lock);
  for (size_t i = 0; i < scan->worker_count; i++) pthread_join(scan->workers[i], nullptr);
  for (size_t i = 0; i < scan->slot_count && scan->slots[i]; i++) {
    ScanItem *item = &scan->slots[i]->item;
    if (item->result && scan->task.free_result) scan->task.free_result(item->result);
    free(item->result);
    free(item->files);
    free(item->rows);
    free(scan->slots[i]);
  }
  free(scan->segments.ids);
  segment_cache_end_scan(scan->cache);
  free(scan);
}
