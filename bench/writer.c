// Feeds the writer pre-encoded segments and packages, shaped like those of a crates.io ingest. A
// producer thread claims keys and queues packages, and the calling thread adds the segments.
#include "store/write/writer.h"
#include "base/clock.h"
#include "base/random.h"
#include "bench/bench.h"
#include "store/encode/encoded_segment.h"

#include <semaphore.h>

enum { MIN_BLOB_BYTES = 64 };
enum { QUEUE_CAPACITY = 256, PACKAGE_FILES = 27, SEGMENT_SOURCE_BYTES = 1200 * 1000 };

typedef struct {
  const char *label;
  size_t blob_bytes, filter_bytes, package_count; // per segment
  size_t file_count;                              // per package; at most PACKAGE_FILES
} Workload;

static const Workload WORKLOADS[] = {
    {"blobs", 260 * 1000, 10 * 1000, 1, 1},
    {"rows", MIN_BLOB_BYTES, 128, 3, PACKAGE_FILES},
    {"blobs and rows", 260 * 1000, 10 * 1000, 3, PACKAGE_FILES},
};

typedef struct {
  const Workload *workload;
  size_t segment_count;
  Writer *writer;
  EncodedSegment *queue[QUEUE_CAPACITY];
  sem_t free_slots, filled_slots;
  Random random;
  Status producer_status;
  Message producer_message;
} WriterBenchmark;

static void fill_random(Random *random, uint8_t *bytes, size_t size) {
  for (size_t i = 0; i + sizeof(uint64_t) <= size; i += sizeof(uint64_t))
    store_u64(bytes + i, random_next(random));
}

static Status append_random(Random *random, Buffer *buffer, size_t size, Message *message) {
  if (!buffer_reserve(buffer, size)) return fail_no_memory(message);
  fill_random(random, buffer->bytes, buffer->size = size);
  return STATUS_OK;
}

static Status produce_package(WriterBenchmark *benchmark, ContentRecord *contents,
                              Message *message) {
  size_t file_count = benchmark->workload->file_count;
  char name[32], origin[64], paths[PACKAGE_FILES][64];
  FileRecord files[PACKAGE_FILES];
  Digest keys[PACKAGE_FILES];
  bool is_new[PACKAGE_FILES];
  uint8_t fingerprint[104] = {};
  Random *random = &benchmark->random;
  snprintf(name, sizeof name, "%012zx-1.0.0", (size_t)random_next(random) >> 16);
  snprintf(origin, sizeof origin, "/srv/mirror/crates/%s.crate", name);
  for (size_t i = 0; i < file_count; i++) {
    fill_random(random, keys[i].bytes, sizeof(Digest));
    contents[i] = (ContentRecord){.is_selected = true,
                                  .key = keys[i],
                                  .sha256 = keys[i],
                                  .summary = {.size = 14500, .token_count = 2500},
                                  .lines = 400,
                                  .token_digest = random_next(random)};
    snprintf(paths[i], sizeof paths[i], "%s/src/module_%zu/%08x.rs", name, i / 8,
             (unsigned)random_next(random));
    files[i] = (FileRecord){paths[i], keys[i], (FIRST_EDITION - EDITION_BASE) << DIALECT_SHIFT};
  }
  TRY(writer_claim_keys(benchmark->writer, keys, file_count, is_new, message));
  PackageRecord package = {.name = name,
                           .origin = origin,
                           .fingerprint = fingerprint,
                           .fingerprint_size = sizeof fingerprint,
                           .files = files,
                           .file_count = file_count,
                           .is_classified = true};
  return writer_publish(benchmark->writer, &package, message);
}

static void *produce_segments(void *context) {
  WriterBenchmark *benchmark = context;
  const Workload *workload = benchmark->workload;
  for (size_t i = 0; i < benchmark->segment_count; i++) {
    sem_wait(&benchmark->free_slots);
    ContentRecord *contents = benchmark->queue[i % QUEUE_CAPACITY]->contents;
    for (size_t j = 0; j < workload->package_count && benchmark->producer_status == STATUS_OK; j++)
      benchmark->producer_status = produce_package(benchmark, contents + j * workload->file_count,
                                                   &benchmark->producer_message);
    sem_post(&benchmark->filled_slots);
  }
  return nullptr;
}

// Segments are added in batches, as when the writer is the bottleneck of an ingest.
static Status consume_segments(WriterBenchmark *benchmark, Message *message) {
  enum { BATCH_COUNT = QUEUE_CAPACITY / 2, COMMIT_SEGMENTS = 256 };
  bool is_rows_only = benchmark->workload->blob_bytes == MIN_BLOB_BYTES;
  pthread_t producer;
  if (pthread_create(&producer, nullptr, produce_segments, benchmark) != 0)
    return fail_no_memory(message);
  Status status = STATUS_OK;
  for (size_t first = 0, count; first < benchmark->segment_count; first += count) {
    count = min_size(benchmark->segment_count - first, BATCH_COUNT);
    for (size_t i = 0; i < count; i++) sem_wait(&benchmark->filled_slots);
    if (status == STATUS_OK)
      status = writer_add_segments(benchmark->writer, benchmark->queue + first % QUEUE_CAPACITY,
                                   count, message);
    // Without blobs, the queue of packages would fill, and the producer would insert their rows.
    if (status == STATUS_OK && is_rows_only && (first + count) % COMMIT_SEGMENTS == 0)
      status = writer_commit(benchmark->writer, message);
    for (size_t i = 0; i < count; i++) sem_post(&benchmark->free_slots);
  }
  pthread_join(producer, nullptr);
  TRY(status);
  if (benchmark->producer_status == STATUS_OK)
    return writer_finish(benchmark->writer, nullptr, message);
  *message = benchmark->producer_message;
  return benchmark->producer_status;
}

static Status create_segments(WriterBenchmark *benchmark, Message *message) {
  const Workload *workload = benchmark->workload;
  size_t content_count = workload->package_count * workload->file_count;
  for (size_t i = 0; i < QUEUE_CAPACITY; i++) {
    TRY(encoded_segment_create(content_count, &benchmark->queue[i], message));
    SerializedSegment *serialized = &benchmark->queue[i]->serialized;
    serialized->language = LANGUAGE_RUST;
    serialized->source_count = (uint32_t)content_count;
    TRY(append_random(&benchmark->random, &serialized->blob, workload->blob_bytes, message));
    TRY(append_random(&benchmark->random, &serialized->filter, workload->filter_bytes, message));
  }
  return STATUS_OK;
}

static Status check_file_count(WriterBenchmark *benchmark, Message *message) {
  Database *database;
  int64_t file_count;
  TRY(writer_get_database(benchmark->writer, &database, message));
  TRY(QUERY_INTEGER(database, &file_count, message, "SELECT count(*) FROM files"));
  size_t expected_count = benchmark->segment_count * benchmark->queue[0]->content_count;
  if ((size_t)file_count == expected_count) return STATUS_OK;
  return fail(message, STATUS_CORRUPT, "file_count is %zu, expected %zu", (size_t)file_count,
              expected_count);
}

static void writer_benchmark_free(WriterBenchmark *benchmark) {
  writer_close(benchmark->writer);
  for (size_t i = 0; i < QUEUE_CAPACITY; i++) encoded_segment_free(benchmark->queue[i]);
  sem_destroy(&benchmark->free_slots);
  sem_destroy(&benchmark->filled_slots);
}

static Status time_workload(const Workload *workload, const char *path, size_t segment_count,
                            Message *message) {
  static const struct {
    clockid_t id;
    const char *label;
  } CLOCKS[] = {{CLOCK_THREAD_CPUTIME_ID, "writer thread CPU time"},
                {CLOCK_PROCESS_CPUTIME_ID, "process CPU time"},
                {CLOCK_MONOTONIC, "wall time"}};
  SCOPED(writer_benchmark_free)
  WriterBenchmark benchmark = {.workload = workload, .segment_count = segment_count};
  sem_init(&benchmark.free_slots, 0, QUEUE_CAPACITY);
  sem_init(&benchmark.filled_slots, 0, 0);
  TRY(create_segments(&benchmark, message));
  TRY(writer_open(path, &(WriterOptions){}, &benchmark.writer, message));
  double seconds[COUNT_OF(CLOCKS)];
  for (size_t i = 0; i < COUNT_OF(CLOCKS); i++) seconds[i] = get_clock_seconds(CLOCKS[i].id);
  TRY(consume_segments(&benchmark, message));
  for (size_t i = 0; i < COUNT_OF(CLOCKS); i++)
    seconds[i] = get_clock_seconds(CLOCKS[i].id) - seconds[i];
  TRY(check_file_count(&benchmark, message));
  for (size_t i = 0; i < COUNT_OF(CLOCKS); i++) {
    char label[64];
    snprintf(label, sizeof label, "%s, %s", workload->label, CLOCKS[i].label);
    report_rate(label, segment_count * SEGMENT_SOURCE_BYTES, seconds[i]);
  }
  return STATUS_OK;
}

Status time_writer(const char *path, size_t segment_count, Message *message) {
  if (access(path, F_OK) == 0) return fail(message, STATUS_USAGE, "%s already exists", path);
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); // as in the lexmill program
  for (size_t i = 0; i < COUNT_OF(WORKLOADS); i++) {
    Status status = time_workload(&WORKLOADS[i], path, segment_count, message);
    unlink(path);
    TRY(status);
  }
  return STATUS_OK;
}
