#include "query/aggregate/aggregation.h"

#include "base/parallel.h"
#include "query/aggregate/partition_merger.h"
#include "query/aggregate/segment_groups.h"
#include "query/aggregate/sorted_records.h"

constexpr size_t DEFAULT_MEMORY_BYTES = (size_t)768 << 20;

// The state that one task at a time owns.
typedef struct {
  SegmentColumns columns;
  TokenSelection selection;
  SegmentGroups groups;
  bool is_busy;
} GroupWorker;

struct Aggregation {
  SegmentCache *cache;
  Scan *scan;
  size_t thread_count;
  GroupPlan plan;
  KeyFormat format;
  TokenFilter filter;
  ChunkPool pool;
  PartitionMerger mergers[MAX_SCAN_THREADS];
  SortedRecords sorted;
  GroupRow row;
  Buffer row_texts;

  pthread_mutex_t lock; // guards the rest, and each worker's `is_busy`
  GroupWorker *workers[MAX_SCAN_THREADS];
  size_t worker_count, active_count; // the first `active_count` are reset for the current plan
};

// Returns an idle worker, or null when out of memory.
static GroupWorker *acquire_worker(Aggregation *aggregation) {
  SCOPED_LOCK(&aggregation->lock);
  size_t index = 0;
  while (index < aggregation->active_count && aggregation->workers[index]->is_busy) index++;
  if (index == aggregation->worker_count) {
    aggregation->workers[index] = calloc(1, sizeof(GroupWorker));
    if (!aggregation->workers[index]) return nullptr;
    aggregation->worker_count++;
  }
  GroupWorker *worker = aggregation->workers[index];
  if (index == aggregation->active_count) {
    if (!segment_groups_reset(&worker->groups, &aggregation->plan, index)) return nullptr;
    aggregation->active_count++;
  }
  worker->is_busy = true;
  return worker;
}

// A scan has several items for each thread. Decoding them all in the worker's own memory avoids
// most cache misses and page faults. The segment of a lookup stays in the cache, for the next one.
static Status group_files(Aggregation *aggregation, GroupWorker *worker, ScanItem *item,
                          const IdList *file_rows, Message *message) {
  if (scan_count_segments(aggregation->scan) > 1) {
    if (!segment_columns_move(&worker->columns, item->columns)) return fail_no_memory(message);
    item->columns = &worker->columns;
  }
  TRY(selection_build(&aggregation->filter, item, message));
  return item->file_count ? segment_groups_add(&worker->groups, item, file_rows, message)
                          : STATUS_OK;
}

// The result of `item` is the IdList of file_values_read.
static Status group_segment(void *context, ScanItem *item, Message *message) {
  Aggregation *aggregation = context;
  GroupWorker *worker = acquire_worker(aggregation);
  if (!worker) return fail_no_memory(message);
  IdList *file_rows = item->result;
  item->result = &worker->selection;
  Status status = group_files(aggregation, worker, item, file_rows, message);
  item->result = file_rows;
  item->file_count = 0;
  SCOPED_LOCK(&aggregation->lock);
  worker->is_busy = false;
  return status;
}

static Status read_file_values(void *context, ScanItem *item, Message *message) {
  Aggregation *aggregation = context;
  return file_values_read(&aggregation->plan.file_values, item, item->result, message);
}

static void free_file_rows(void *rows) { id_list_free(rows); }

Status aggregation_open(SegmentCache *cache, Aggregation **result, Message *message) {
  const char *setting = getenv("LEXMILL_GROUP_MEMORY");
  char *end = nullptr;
  size_t bytes = setting && *setting ? strtoull(setting, &end, 10) : DEFAULT_MEMORY_BYTES;
  if (end && (*end || *setting == '-'))
    return fail(message, STATUS_USAGE, "LEXMILL_GROUP_MEMORY=%s: expected a number of bytes",
                setting);
  SCOPED_FREE Aggregation *aggregation = malloc(sizeof *aggregation);
  if (!aggregation) return fail_no_memory(message);
  *aggregation =
      (Aggregation){cache, .lock = PTHREAD_MUTEX_INITIALIZER,
                    .thread_count = min_size(max_size(cache->jobs, 1), MAX_SCAN_THREADS)};
  chunk_pool_init(&aggregation->pool, bytes);
  ScanTask task = {group_segment, aggregation, sizeof(IdList), free_file_rows};
  TRY(scan_open(cache, &task, &aggregation->scan, message));
  scan_set_preparation(aggregation->scan, read_file_values);
  *result = take_pointer(&aggregation);
  return STATUS_OK;
}

void aggregation_close(Aggregation *aggregation) {
  if (!aggregation) return;
  scan_close(aggregation->scan);
  sorted_records_free(&aggregation->sorted);
  for (size_t i = 0; i < aggregation->worker_count; i++) {
    segment_columns_free(&aggregation->workers[i]->columns);
    selection_free(&aggregation->workers[i]->selection);
    segment_groups_free(&aggregation->workers[i]->groups);
    free(aggregation->workers[i]);
  }
  for (size_t i = 0; i < aggregation->thread_count; i++)
    partition_merger_free(&aggregation->mergers[i]);
  file_values_free(&aggregation->plan.file_values);
  partitions_free(&aggregation->plan.partial_rows);
  partitions_free(&aggregation->plan.distinct_values);
  chunk_pool_free(&aggregation->pool);
  buffer_free(&aggregation->row_texts);
  free(aggregation);
}

// Sets `identifiers` to the columns of which each one determines a file.
static Status find_file_identifiers(Aggregation *aggregation, ColumnMask columns,
                                    ColumnMask *identifiers, Message *message) {
  int64_t has_second_package = true;
  if (columns >> TOKEN_PATH & 1)
    TRY(QUERY_INTEGER(&aggregation->cache->database, &has_second_package, message,
                      "SELECT 1 FROM main.packages LIMIT 1 OFFSET 1"));
  *identifiers = 1 << TOKEN_FILE_ID | (has_second_package ? 0 : 1 << TOKEN_PATH);
  return STATUS_OK;
}

// Sets `inputs` to those of all the columns and conditions.
static Status build_plan(Aggregation *aggregation, ColumnMask *inputs, Message *message) {
  GroupPlan *plan = &aggregation->plan;
  const AggregateRequest *request = &plan->request;
  ColumnMask keys = 0, columns = 0, identifiers;
  for (size_t i = 0; i < request->key_count; i++) keys |= get_column_bit(request->keys[i]);
  for (size_t i = 1; i < request->measure_count; i++)
    columns |= get_column_bit(request->measures[i].column);
  for (unsigned column = FIRST_CONDITION_COLUMN; column < GROUP_COLUMN_COUNT; column++)
    if (request->formulas[column]) columns |= get_column_bit(column);
  columns |= keys;
  TRY(find_file_identifiers(aggregation, columns, &identifiers, message));
  plan->has_one_file_per_row = keys & identifiers || keys >> TOKEN_PACKAGE & keys >> TOKEN_PATH & 1;
  plan->totals.count = request_count_totals(request);
  plan->totals.kinds[request->measure_count] = MEASURE_MIN;
  plan->file_measure = 0;
  for (size_t i = 0; i < request->measure_count; i++) {
    plan->totals.kinds[i] = request->measures[i].kind;
    if (i && identifiers >> request->measures[i].column & 1) plan->file_measure = i;
  }
  *inputs = 0;
  for (ColumnMask rest = columns; rest; rest &= rest - 1)
    *inputs |= request_get_inputs(request, get_first_column(rest));
  key_format_init(&aggregation->format, plan);
  return file_values_reset(&plan->file_values, aggregation->cache, request, columns, message);
}

// A partition receives about as many records as two segments have groups, or fewer if the budget is
// small.
static Status create_partitions(Aggregation *aggregation, size_t segment_count, Message *message) {
  enum { MAX_PARTITION_COUNT = 1024, BYTES_PER_SEGMENT = 128 << 10 };
  size_t needed = max_size(segment_count / 2,
                           segment_count * BYTES_PER_SEGMENT / (aggregation->pool.budget + 1));
  size_t count = 1;
  while (count < min_size(needed, MAX_PARTITION_COUNT)) count *= 2;
  GroupPlan *plan = &aggregation->plan;
  TRY(partitions_reset(&plan->partial_rows, &aggregation->pool, count, aggregation->thread_count,
                       message));
  return partitions_reset(&plan->distinct_values, &aggregation->pool, count,
                          aggregation->thread_count, message);
}

static Status scan_segments(Aggregation *aggregation, FileFilter *files, ColumnMask inputs,
                            Message *message) {
  TokenFilter *filter = &aggregation->filter;
  uint32_t columns = (uint32_t)(inputs & ~FILE_INPUTS);
  filter->output_flags = columns_get_flags(columns);
  filter->allows_counting =
      aggregation->plan.request.mode == MERGE_ALL && !(columns & ~ENTRY_INPUTS);
  unsigned flags = token_filter_get_flags(filter); // texts are fetched, and decoded on demand
  for (TokenColumn column = 0; column < (TokenColumn)PUBLIC_COLUMN_COUNT; column++)
    if (columns >> column & 1 && column_is_entry(column))
      flags |= column == TOKEN_TEXT ? filter->text_flags : DECODE_TEXT;
  TRY(scan_start(aggregation->scan, files, flags, message));
  TRY(create_partitions(aggregation, scan_count_segments(aggregation->scan), message));
  return scan_next(aggregation->scan, &(ScanItem *){nullptr}, message); // every item ends empty
}

// With no column and no condition, the only row is a total that the catalog stores.
static Status read_stored_total(Aggregation *aggregation, Message *message) {
  int64_t total;
  TRY(QUERY_INTEGER(&aggregation->cache->database, &total, message,
                    "SELECT sum(token_count) FROM main.packages"));
  TRY(create_partitions(aggregation, 0, message));
  uint8_t record[MAX_RECORD_OVERHEAD] = {}; // the key is empty, and any position is 0
  size_t size = (size_t)(put_varint(record + 1, (uint64_t)total) - record);
  Text bytes = {record, size + aggregation->plan.totals.count - 1};
  return total ? partitions_append(&aggregation->plan.partial_rows, 0, 0, bytes, message)
               : STATUS_OK;
}

// Executes enough instructions for SQLite to notice an interrupt and call its progress handler.
static Status poll_connection(Aggregation *aggregation, size_t index, size_t thread,
                              Message *message) {
  enum { POLL_INTERVAL = 31 }; // odd, so that two threads that alternate both reach it
  if (thread || index % POLL_INTERVAL != POLL_INTERVAL - 1) return STATUS_OK;
  return EXECUTE(&aggregation->cache->database, message,
                 "WITH RECURSIVE steps (step) AS (VALUES (0) UNION ALL"
                 " SELECT step + 1 FROM steps WHERE step < 100) SELECT max(step) FROM steps");
}

static Status count_distinct_values(void *context, size_t index, size_t thread, Message *message) {
  Aggregation *aggregation = context;
  TRY(poll_connection(aggregation, index, thread, message));
  return merge_distinct_values(&aggregation->mergers[thread], &aggregation->plan, index, thread,
                               message);
}

// Partition 0 has already been merged, by thread 0, as the sample.
static Status complete_rows(void *context, size_t index, size_t thread, Message *message) {
  Aggregation *aggregation = context;
  PartitionMerger *merger = &aggregation->mergers[thread];
  TRY(poll_connection(aggregation, index, thread, message));
  TRY(merge_partial_rows(merger, &aggregation->format, index + 1, message));
  return sorted_records_add(&aggregation->sorted, thread, text_from_buffer(&merger->output),
                            message);
}

static size_t count_useful_threads(const Aggregation *aggregation, const Partitions *partitions) {
  enum { MIN_RECORDS_PER_THREAD = 4096 };
  size_t count = 0;
  for (size_t i = 0; i < partitions->count; i++) count += partitions_count_records(partitions, i);
  // A small budget has small partitions.
  size_t unit = min_size(MIN_RECORDS_PER_THREAD, aggregation->pool.chunk_size);
  return min_size(aggregation->thread_count, divide_up(count, unit));
}

static Status merge_partitions(Aggregation *aggregation, Message *message) {
  GroupPlan *plan = &aggregation->plan;
  size_t count = plan->partial_rows.count;
  TRY(file_values_sort(&plan->file_values, message));
  size_t thread_count = count_useful_threads(aggregation, &plan->distinct_values);
  if (thread_count)
    TRY(parallel_for(count, thread_count, count_distinct_values, aggregation, message));
  thread_count = max_size(count_useful_threads(aggregation, &plan->partial_rows), 1);
  for (size_t i = 0; i < thread_count; i++)
    if (!row_filter_reset(&aggregation->mergers[i].filter, &plan->request))
      return fail_no_memory(message);
  TRY(merge_partial_rows(aggregation->mergers, &aggregation->format, 0, message));
  Text sample = text_from_buffer(&aggregation->mergers[0].output);
  TRY(sorted_records_start(&aggregation->sorted, &aggregation->pool, thread_count,
                           plan->request.measure_count, sample, count, message));
  TRY(sorted_records_add(&aggregation->sorted, 0, sample, message));
  return parallel_for(count - 1, thread_count, complete_rows, aggregation, message);
}

Status aggregation_compute(Aggregation *aggregation, const AggregateRequest *request,
                           FileFilter *files, const TokenFilter *tokens, Message *message) {
  sorted_records_free(&aggregation->sorted);
  chunk_pool_clear(&aggregation->pool);
  aggregation->active_count = 0;
  aggregation->plan.request = *request;
  aggregation->filter = *tokens;
  ColumnMask inputs;
  TRY(build_plan(aggregation, &inputs, message));
  if (!inputs && request->mode != MERGE_NONE && file_filter_accepts_all(files) &&
      token_filter_accepts_all(tokens)) {
    TRY(read_stored_total(aggregation, message));
  } else {
    Status status = scan_segments(aggregation, files, inputs, message);
    if (status != STATUS_OK) scan_stop(aggregation->scan);
    TRY(status);
  }
  return merge_partitions(aggregation, message);
}

Status aggregation_next(Aggregation *aggregation, const GroupRow **row, Message *message) {
  *row = nullptr;
  Text key;
  TRY(sorted_records_next(&aggregation->sorted, &key, message));
  if (!key.bytes) return STATUS_OK;
  if (!decode_final_row(&aggregation->format, key, &aggregation->row_texts, &aggregation->row))
    return fail_no_memory(message);
  *row = &aggregation->row;
  return STATUS_OK;
}

Status aggregation_seek(Aggregation *aggregation, Text text, Message *message) {
  Buffer *scratch = &aggregation->row_texts; // has the padded text, then the key
  uint8_t *copy = buffer_reserve(scratch, text.size + get_max_text_size(text.size) +
                                              2 * (size_t)RECORD_PADDING);
  if (!copy) return fail_no_memory(message);
  uint8_t *key = (uint8_t *)mempcpy(copy, text.bytes, text.size) + RECORD_PADDING;
  size_t size = (size_t)(put_text(key, (Text){copy, text.size}) - key);
  return sorted_records_seek(&aggregation->sorted, (Text){key, size}, message);
}

size_t aggregation_count_segments(const Aggregation *aggregation) {
  return scan_count_segments(aggregation->scan);
}
