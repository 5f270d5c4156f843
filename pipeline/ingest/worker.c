#include "pipeline/ingest/worker.h"

#include "base/clock.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t oversize_lock = PTHREAD_MUTEX_INITIALIZER;

static void clear_builder(BatchBuilder *builder) {
  for (size_t i = 0; i < builder->batch.source_count; i++) free((void *)builder->infos[i].original);
  batch_clear(&builder->batch);
}

static void free_builder(BatchBuilder *builder) {
  clear_builder(builder);
  batch_free(&builder->batch);
  free(builder->infos);
  *builder = (BatchBuilder){};
}

void worker_free(IngestWorker *worker) {
  if (worker->backlog.item_count)
    hash_backlog_release(&worker->backlog, worker->context->scheduler, true);
  hash_backlog_free(&worker->backlog);
  for (int language = 0; language < LANGUAGE_COUNT; language++)
    free_builder(&worker->builders[language]);
  engine_close(take_pointer(&worker->engine));
  encoder_close(take_pointer(&worker->encoder));
}

static Status encode_batch(IngestWorker *worker, const BatchBuilder *builder, Message *message) {
  const Batch *batch = &builder->batch;
  const InternedSegment *segments;
  IngestContext *context = worker->context;
  if (!worker->engine) TRY(engine_open(worker->engine_kind, &worker->engine, message));
  TRY(engine_intern(worker->engine, batch, &segments, message));
  context->engine_bytes[worker->is_gpu_fallback ? ENGINE_CUDA : worker->engine_kind] += batch->size;
  for (size_t i = 0; worker->is_gpu_fallback && i < batch->source_count; i++) {
    context->fallback_sources++;
    context->fallback_bytes += batch->sources[i].length;
  }
  if (!worker->encoder) TRY(encoder_open(&worker->encoder, message));
  for (size_t i = 0; i < batch->segment_count; i++) {
    EncodedSegment *encoded;
    TRY(encoder_encode(worker->encoder, batch, &segments[i], builder->infos, &encoded, message));
    TRY(segment_queue_push(context->queue, encoded, message));
  }
  return STATUS_OK;
}

static Status flush_batch(IngestWorker *worker, BatchBuilder *builder, Message *message) {
  Status status = builder->batch.source_count ? encode_batch(worker, builder, message) : STATUS_OK;
  clear_builder(builder);
  return status;
}

static Status add_source(BatchBuilder *builder, const Source *source, Message *message) {
  Batch *batch = &builder->batch;
  if (batch->source_count == 0) {
    batch->language = source->language;
    builder->start_time = get_monotonic_seconds();
  }
  if (!ARRAY_RESERVE(builder->infos, builder->info_capacity, batch->source_count + 1))
    return fail_no_memory(message);
  TRY(batch_add(batch, source->text, source->text_size, message));
  SourceInfo *info = &builder->infos[batch->source_count - 1];
  *info = (SourceInfo){.key = source->key, .sha256 = source->sha256};
  if (source->original == source->text) return STATUS_OK;

  // The read buffer may be refilled before this batch is flushed.
  uint8_t *copy = malloc(source->original_size + 1);
  if (!copy) return fail_no_memory(message);
  info->original = memcpy(copy, source->original, source->original_size);
  info->original_size = source->original_size;
  return STATUS_OK;
}

Status worker_add_source(IngestWorker *worker, const Source *source, Message *message) {
  BatchBuilder *builder = &worker->builders[source->language];
  TRY(add_source(builder, source, message));
  return builder->batch.size >= SEGMENT_BYTES ? flush_batch(worker, builder, message) : STATUS_OK;
}

Status claim_sources(Writer *writer, const Source *sources, size_t count, bool *is_new,
                     uint64_t *new_count, Message *message) {
  for (size_t first = 0; first < count; first += MAX_KEY_BATCH) {
    Digest keys[MAX_KEY_BATCH];
    size_t key_count = min_size(count - first, MAX_KEY_BATCH);
    for (size_t i = 0; i < key_count; i++) keys[i] = sources[first + i].key;
    TRY(writer_claim_keys(writer, keys, key_count, is_new + first, message));
  }
  for (size_t i = 0; i < count; i++) *new_count += is_new[i];
  return STATUS_OK;
}

// A source of this size is encoded alone, so that it can fail alone.
enum { ISOLATED_SOURCE_BYTES = 8 << 20, KEY_LOCK_COUNT = 64 };

// A key's lock is held from its claim until its outcome is known, so copies share the outcome.
static pthread_mutex_t key_locks[KEY_LOCK_COUNT], unlexed_keys_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t key_locks_once = PTHREAD_ONCE_INIT;

static void initialize_key_locks() {
  for (size_t i = 0; i < KEY_LOCK_COUNT; i++) pthread_mutex_init(&key_locks[i], nullptr);
}

static bool is_unlexed(IngestContext *context, const Digest *key) {
  SCOPED_LOCK(&unlexed_keys_lock);
  const Buffer *keys = &context->unlexed_keys;
  return keys->size && memmem(keys->bytes, keys->size, key, sizeof *key);
}

static Status record_unlexed(IngestContext *context, const Digest *key, Message *message) {
  SCOPED_LOCK(&unlexed_keys_lock);
  buffer_append(&context->unlexed_keys, key, sizeof *key);
  return context->unlexed_keys.failed ? fail_no_memory(message) : STATUS_OK;
}

static Status add_isolated_source(IngestWorker *worker, InputJob *job, const Source *source,
                                  uint64_t *new_count, Message *message) {
  pthread_once(&key_locks_once, initialize_key_locks);
  SCOPED_LOCK(&key_locks[source->key.bytes[0] % KEY_LOCK_COUNT]);
  bool is_new;
  TRY(writer_claim_keys(worker->context->writer, &source->key, 1, &is_new, message));
  if (is_new) {
    TRY(flush_batch(worker, &worker->builders[source->language], message));
    Status status = worker_add_source(worker, source, message); // fills and encodes a batch
    *new_count += status == STATUS_OK;
    if (status != STATUS_NO_MEMORY) return status;
    free_builder(&worker->builders[source->language]);
    engine_close(take_pointer(&worker->engine));
    encoder_close(take_pointer(&worker->encoder));
    TRY(record_unlexed(worker->context, &source->key, message));
  }
  if (!is_unlexed(worker->context, &source->key)) return STATUS_OK;
  Message reason;
  message_set(&reason, "out of memory while lexing its %zu bytes", source->text_size);
  return reader_reject_source(input_job_get_reader(job), source, reason.text, message);
}

static Status add_named_source(IngestWorker *worker, const Source *source, Message *message) {
  Status status = worker_add_source(worker, source, message);
  if (status == STATUS_NO_MEMORY) message_prefix(message, "%s", source->path);
  return status;
}

static Status add_new_sources(IngestWorker *worker, InputJob *job, Source *sources,
                              size_t source_count, uint64_t *new_count, Message *message) {
  reader_hash_sources(input_job_get_reader(job), sources, source_count);
  for (size_t first = 0, count; first < source_count; first += count) {
    size_t max_count = min_size(source_count - first, MAX_KEY_BATCH);
    count = 0;
    while (count < max_count && sources[first + count].text_size < ISOLATED_SOURCE_BYTES) count++;
    if (!count) {
      TRY(add_isolated_source(worker, job, &sources[first++], new_count, message));
      continue;
    }
    bool is_new[MAX_KEY_BATCH];
    TRY(claim_sources(worker->context->writer, sources + first, count, is_new, new_count, message));
    for (size_t i = 0; i < count; i++)
      if (is_new[i]) TRY(add_named_source(worker, &sources[first + i], message));
  }
  return STATUS_OK;
}

static Status flush_backlog(IngestWorker *worker, Message *message) {
  HashBacklog *backlog = &worker->backlog;
  if (backlog->item_count == 0) return STATUS_OK;
  hash_backlog_compute_hashes(backlog);
  Status status = STATUS_OK;
  for (size_t i = 0; i < backlog->item_count && status == STATUS_OK; i++) {
    DeferredItem *item = &backlog->items[i];
    status = add_new_sources(worker, item->job, backlog->sources + item->first_source,
                             item->source_count, &item->files_lexed, message);
  }
  hash_backlog_release(backlog, worker->context->scheduler, status != STATUS_OK);
  return status;
}

Status worker_flush(IngestWorker *worker, double min_age_seconds, Message *message) {
  double now = get_monotonic_seconds();
  if (worker->backlog.item_count && now - worker->backlog.start_time >= min_age_seconds) {
    TRY(flush_backlog(worker, message));
    min_age_seconds = 0;
    now = get_monotonic_seconds();
  }
  for (int language = 0; language < LANGUAGE_COUNT; language++)
    if (now - worker->builders[language].start_time >= min_age_seconds)
      TRY(flush_batch(worker, &worker->builders[language], message));
  return STATUS_OK;
}

bool contains_oversize_source(const ReadBuffer *buffer) {
  for (size_t i = 0; i < buffer->source_count; i++)
    if (max_size(buffer->sources[i].text_size, buffer->sources[i].original_size) >=
        OVERSIZE_SOURCE_BYTES)
      return true;
  return false;
}

Status worker_process(IngestWorker *worker, WorkItem *item, Message *message) {
  ReadBuffer *buffer = item->buffer;
  if (buffer->source_count == 0) return STATUS_OK;
  bool is_deferred;
  TRY(hash_backlog_add(&worker->backlog, worker->context->scheduler, item, &is_deferred, message));
  // Sources are stored in input order, so the backlog precedes an item that is not deferred.
  if (!is_deferred || hash_backlog_is_ready(&worker->backlog)) TRY(flush_backlog(worker, message));
  if (is_deferred) return STATUS_OK;
  if (!contains_oversize_source(buffer))
    return add_new_sources(worker, item->job, buffer->sources, buffer->source_count,
                           &item->files_lexed, message);
  hash_source_contents(buffer->sources, buffer->source_count); // outside the lock
  SCOPED_LOCK(&oversize_lock);
  TRY(add_new_sources(worker, item->job, buffer->sources, buffer->source_count, &item->files_lexed,
                      message));
  TRY(worker_flush(worker, 0, message));
  worker_free(worker);
  return STATUS_OK;
}
