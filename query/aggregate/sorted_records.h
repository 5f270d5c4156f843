// Sorts records (record.h) whose keys are distinct, in bounded memory: a sample sort.
//
//   TRY(sorted_records_start(&sorted, pool, thread_count, total_count, sample, 64, message));
//   TRY(sorted_records_add(&sorted, writer, records, message)); // one thread per writer
//   TRY(sorted_records_next(&sorted, &key, message));           // repeat until key.bytes is null
//
// The sample divides the keys into ranges, each a partition that fits a core's cache. Other threads
// sort the next ranges while the caller reads the current one.
#pragma once

#include "query/aggregate/partitions.h"
#include "query/aggregate/radix_sort.h"

typedef struct {
  size_t ordinal; // the index of the range that it holds plus 1, or 0
  Buffer records;
  TextSorter keys;
} SortedRange;

// A zeroed SortedRecords is empty.
typedef struct {
  Partitions ranges;
  size_t total_count;
  TextSet splitters; // the least key of each range but the first
  SortItem *splitter_keys;
  SortedRange *slots; // range i is sorted in slot i % `slot_count`
  size_t slot_count, window_size;

  const SortedRange *current;
  size_t next_range, next_rank;
  bool is_seeking;

  pthread_t thread; // sorts the `window_size` ranges from `window_start`
  bool has_thread;
  size_t window_start;
  Status status;
  Message message;
} SortedRecords;

// `sample` is about one in `sample_interval` of the records, at random. This does not add them.
Status sorted_records_start(SortedRecords *sorted, ChunkPool *pool, size_t thread_count,
                            size_t total_count, Text sample, size_t sample_interval,
                            Message *message);
Status sorted_records_add(const SortedRecords *sorted, size_t writer, Text records,
                          Message *message);

// Sets `key` to that of the next record, whose totals follow it. Valid until the next call.
Status sorted_records_next(SortedRecords *sorted, Text *key, Message *message);
// Restarts at the first record whose key is at least `key`, which needs RECORD_PADDING.
Status sorted_records_seek(SortedRecords *sorted, Text key, Message *message);

// Leaves `sorted` empty. Call it before the pool is cleared.
void sorted_records_free(SortedRecords *sorted);
