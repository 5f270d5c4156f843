#include "query/arrow/stream.h"

#include "query/arrow/columns.h"
#include "store/catalog/open.h"

typedef struct {
  ArrowProjection projection;
  SegmentCache cache; // its connection is closed at end of stream
  FileFilter filter;
  Scan *scan;     // null before the first batch
  ScanItem *item; // the source of the current batches
  Status status;  // an error is permanent
  Message message;
} ArrowTokenStream;

static Status build_first_batch(void *projection, ScanItem *item, Message *message) {
  RecordBatchBuilder *builder = item->result;
  builder->next_file = builder->next_seq = 0;
  return record_batch_build(builder, projection, item, message);
}

static void free_builder(void *builder) { record_batch_builder_free(builder); }

static Status begin_scan(ArrowTokenStream *stream, Message *message) {
  ScanTask work = {build_first_batch, &stream->projection, sizeof(RecordBatchBuilder),
                   free_builder};
  TRY(database_execute_script(&stream->cache.database, "BEGIN", message));
  TRY(scan_open(&stream->cache, &work, &stream->scan, message));
  file_filter_reset(&stream->filter);
  return scan_start(stream->scan, &stream->filter, stream->projection.flags, message);
}

static void end_scan(ArrowTokenStream *stream) {
  scan_close(stream->scan);
  stream->scan = nullptr;
  file_filter_free(&stream->filter);
  segment_cache_free(&stream->cache);
  store_close(&stream->cache.database);
}

// Leaves `batch` released at end of stream.
static Status read_next_batch(ArrowTokenStream *stream, ArrowArray *batch, Message *message) {
  if (!stream->scan) TRY(begin_scan(stream, message));
  RecordBatchBuilder *builder = stream->item ? stream->item->result : nullptr;
  if (builder) TRY(record_batch_build(builder, &stream->projection, stream->item, message));
  while (!builder || !builder->batch.release) {
    TRY(scan_next(stream->scan, &stream->item, message));
    if (!stream->item) return STATUS_OK;
    builder = stream->item->result;
  }
  TRY(record_batch_add_file_names(builder, &stream->projection, stream->item, &stream->cache,
                                  message));
  *batch = builder->batch;
  builder->batch.release = nullptr;
  return STATUS_OK;
}

static int get_next(ArrowArrayStream *base, ArrowArray *batch) {
  ArrowTokenStream *stream = base->private_data;
  *batch = (ArrowArray){};
  if (stream->cache.database.connection) {
    stream->status = read_next_batch(stream, batch, &stream->message);
    if (!batch->release) end_scan(stream);
  }
  return stream->status == STATUS_OK ? 0 : stream->status == STATUS_NO_MEMORY ? ENOMEM : EIO;
}

static int get_schema(ArrowArrayStream *base, ArrowSchema *schema) {
  const ArrowTokenStream *stream = base->private_data;
  return projection_create_schema(&stream->projection, schema) ? 0 : ENOMEM;
}

static const char *get_last_error(ArrowArrayStream *base) {
  const ArrowTokenStream *stream = base->private_data;
  return stream->status == STATUS_OK ? nullptr : stream->message.text;
}

static void release_stream(ArrowArrayStream *base) {
  ArrowTokenStream *stream = base->private_data;
  if (stream->cache.database.connection) end_scan(stream);
  free(stream);
  base->release = nullptr;
}

Status token_stream_open(const char *path, const char *const *columns, size_t column_count,
                         size_t jobs, ArrowArrayStream *result, Message *message) {
  SCOPED_FREE ArrowTokenStream *stream = calloc(1, sizeof *stream);
  if (!stream) return fail_no_memory(message);
  stream->cache.jobs = jobs;
  TRY(projection_select_columns(&stream->projection, columns, column_count, message));
  TRY(store_open(path, &stream->cache.database, message));
  *result = (ArrowArrayStream){get_schema, get_next, get_last_error, release_stream,
                               take_pointer(&stream)};
  return STATUS_OK;
}
