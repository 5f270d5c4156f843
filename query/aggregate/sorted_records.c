#include "query/aggregate/sorted_records.h"

#include "base/parallel.h"

enum { MAX_RANGE_COUNT = 1024, MIN_RANGE_SIZE = 512, MAX_RANGE_SIZE = 1 << 20 };

static Status sort_keys(TextSorter *keys, Text records, size_t count, size_t total_count,
                        Message *message) {
  if (!text_sorter_reset(keys, count)) return fail_no_memory(message);
  for (size_t i = 0; i < count; i++) keys->texts[i] = skip_record(&records.bytes, total_count);
  text_sorter_sort(keys);
  return STATUS_OK;
}

// Sorting needs memory for each record beside its bytes.
static size_t estimate_sorted_size(size_t byte_count, size_t record_count) {
  return byte_count + record_count * (sizeof(Text) + 2 * sizeof(SortItem));
}

static Status choose_splitters(SortedRecords *sorted, Text sample, size_t sample_count,
                               size_t range_count, Message *message) {
  SCOPED(text_sorter_free) TextSorter keys = {};
  TRY(sort_keys(&keys, sample, sample_count, sorted->total_count, message));
  sorted->splitter_keys = malloc(range_count * sizeof(SortItem));
  if (!sorted->splitter_keys) return fail_no_memory(message);
  for (size_t i = 1; i < range_count; i++) {
    Text key = text_sorter_get(&keys, i * sample_count / range_count);
    SortItem *item = &sorted->splitter_keys[i - 1];
    uint32_t index;
    if (!encode_text(&sorted->splitters, key, &index)) return fail_no_memory(message);
    *item = (SortItem){get_sort_key(key, 0), index};
  }
  return STATUS_OK;
}

Status sorted_records_start(SortedRecords *sorted, ChunkPool *pool, size_t thread_count,
                            size_t total_count, Text sample, size_t sample_interval,
                            Message *message) {
  sorted->total_count = total_count;
  size_t sample_count = 0;
  for (const uint8_t *cursor = sample.bytes; sample.size && cursor < sample.bytes + sample.size;
       sample_count++)
    skip_record(&cursor, total_count);
  size_t size = estimate_sorted_size(sample.size, sample_count) * sample_interval;
  size_t range_size = min_size(max_size(pool->budget / 256, MIN_RANGE_SIZE), MAX_RANGE_SIZE);
  size_t count = min_size(min_size(size / range_size, sample_count), MAX_RANGE_COUNT);
  if (count > 1) TRY(choose_splitters(sorted, sample, sample_count, count, message));
  count = max_size(count, 1);
  TRY(partitions_reset(&sorted->ranges, pool, count, thread_count, message));
  sorted->window_size = 2 * thread_count;
  // Seeks keep as many ranges sorted as the budget allows. Sequential reads use two windows.
  size_t cached_count = min_size(count, pool->budget / (size / count + 1));
  size_t slot_count = max_size(cached_count, 2 * sorted->window_size);
  sorted->slots = calloc(slot_count, sizeof *sorted->slots);
  sorted->slot_count = sorted->slots ? slot_count : 0;
  return sorted->slots ? STATUS_OK : fail_no_memory(message);
}

static size_t find_range(const SortedRecords *sorted, Text key) {
  uint64_t prefix = get_sort_key(key, 0);
  size_t first = 0;
  for (size_t count = sorted->ranges.count; count > 1;) {
    size_t half = count / 2;
    uint64_t splitter = sorted->splitter_keys[first + half - 1].key;
    bool is_reached = splitter < prefix;
    if (splitter == prefix)
      is_reached = compare_texts(text_set_get(&sorted->splitters, first + half - 1), key) <= 0;
    first += half & -(size_t)is_reached;
    count -= half;
  }
  return first;
}

Status sorted_records_add(const SortedRecords *sorted, size_t writer, Text records,
                          Message *message) {
  for (const uint8_t *cursor = records.bytes; records.size;) {
    Text record = {cursor, 0}, key = skip_record(&cursor, sorted->total_count);
    record.size = (size_t)(cursor - record.bytes);
    records.size -= record.size;
    TRY(partitions_append(&sorted->ranges, writer, find_range(sorted, key), record, message));
  }
  return STATUS_OK;
}

static SortedRange *get_slot(const SortedRecords *sorted, size_t range) {
  return &sorted
              ->slots[range % (sorted->is_seeking ? sorted->slot_count : 2 * sorted->window_size)];
}

static Status sort_range(const SortedRecords *sorted, size_t range, Message *message) {
  SortedRange *slot = get_slot(sorted, range);
  if (slot->ordinal == range + 1) return STATUS_OK;
  slot->ordinal = 0;
  TRY(partitions_load(&sorted->ranges, range, &slot->records, message));
  TRY(sort_keys(&slot->keys, text_from_buffer(&slot->records),
                partitions_count_records(&sorted->ranges, range), sorted->total_count, message));
  slot->ordinal = range + 1;
  return STATUS_OK;
}

static Status sort_window_range(void *context, size_t index, size_t, Message *message) {
  const SortedRecords *sorted = context;
  return sort_range(sorted, sorted->window_start + index, message);
}

static void *sort_window(void *context) {
  SortedRecords *sorted = context;
  size_t count = min_size(sorted->window_size, sorted->ranges.count - sorted->window_start);
  sorted->status = parallel_for(count, sorted->ranges.writer_count - 1, sort_window_range, sorted,
                                &sorted->message);
  return nullptr;
}

static void join_thread(SortedRecords *sorted) {
  if (sorted->has_thread) pthread_join(sorted->thread, nullptr);
  sorted->has_thread = false;
}

// If no thread starts, enter_range sorts each range itself.
static void start_window(SortedRecords *sorted, size_t first_range) {
  if (first_range >= sorted->ranges.count || sorted->ranges.writer_count == 1) return;
  sorted->window_start = first_range;
  sorted->has_thread = start_worker_thread(&sorted->thread, sort_window, sorted);
}

static Status enter_range(SortedRecords *sorted, size_t range, Message *message) {
  if (sorted->is_seeking || range % sorted->window_size == 0) {
    join_thread(sorted);
    if (sorted->status != STATUS_OK) *message = sorted->message;
    TRY(sorted->status);
    if (!sorted->is_seeking) start_window(sorted, range + sorted->window_size);
  }
  sorted->current = nullptr;
  TRY(sort_range(sorted, range, message));
  sorted->current = get_slot(sorted, range);
  sorted->next_range = range + 1;
  sorted->next_rank = 0;
  return STATUS_OK;
}

Status sorted_records_next(SortedRecords *sorted, Text *key, Message *message) {
  enum { PREFETCH_DISTANCE = 8 };
  *key = (Text){};
  while (!sorted->current || sorted->next_rank == sorted->current->keys.count) {
    if (sorted->next_range == sorted->ranges.count) return STATUS_OK;
    TRY(enter_range(sorted, sorted->next_range, message));
  }
  const TextSorter *keys = &sorted->current->keys;
  size_t rank = sorted->next_rank++;
  if (rank + PREFETCH_DISTANCE < keys->count) {
    __builtin_prefetch(&keys->texts[keys->items[rank + PREFETCH_DISTANCE].index]);
    Text later = text_sorter_get(keys, rank + PREFETCH_DISTANCE / 2);
    __builtin_prefetch(later.bytes);
    __builtin_prefetch(later.bytes + later.size);
  }
  *key = text_sorter_get(keys, rank);
  return STATUS_OK;
}

Status sorted_records_seek(SortedRecords *sorted, Text key, Message *message) {
  join_thread(sorted);
  sorted->is_seeking = true;
  TRY(enter_range(sorted, find_range(sorted, key), message));
  for (size_t end = sorted->current->keys.count; sorted->next_rank < end;) {
    size_t middle = (sorted->next_rank + end) / 2;
    if (compare_texts(text_sorter_get(&sorted->current->keys, middle), key) < 0)
      sorted->next_rank = middle + 1;
    else
      end = middle;
  }
  return STATUS_OK;
}

void sorted_records_free(SortedRecords *sorted) {
  join_thread(sorted);
  for (size_t i = 0; i < sorted->slot_count; i++) {
    buffer_free(&sorted->slots[i].records);
    text_sorter_free(&sorted->slots[i].keys);
  }
  free(sorted->slots);
  free(sorted->splitter_keys);
  text_set_free(&sorted->splitters);
  partitions_free(&sorted->ranges);
  *sorted = (SortedRecords){};
}
