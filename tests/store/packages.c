#include "tests/store/packages.h"

#include "base/random.h"
#include "ingest/sha256.h"
#include "kernels/engine.h"
#include "store/catalog/open.h"
#include "store/catalog/reader.h"

#include <stdlib.h>
#include <sys/stat.h>

Writer *open_writer(const char *path) {
  Writer *writer;
  ASSERT_OK(writer_open(path, &(WriterOptions){}, &writer, &test_message));
  return writer;
}

void finish_writer(Writer *writer) {
  ASSERT_OK(writer_finish(writer, nullptr, &test_message));
  writer_close(writer);
}

Digest compute_text_key(const char *text) { return sha256(text, strlen(text)); }

static size_t count_files(const TestFile *files) {
  size_t count = 0;
  while (files[count].path) count++;
  return count;
}

static Status add_segments(Writer *writer, Engine *engine, SegmentEncoder *encoder,
                           const Batch *batch, const SourceInfo *infos) {
  const InternedSegment *segments;
  TRY(engine_intern(engine, batch, &segments, &test_message));
  EncodedSegment *encoded[MAX_SEGMENT_BATCH];
  size_t count = batch->segment_count;
  ck_assert_uint_le(count, MAX_SEGMENT_BATCH);
  for (size_t i = 0; i < count; i++)
    ASSERT_OK(encoder_encode(encoder, batch, &segments[i], infos, &encoded[i], &test_message));
  Status status = count ? writer_add_segments(writer, encoded, count, &test_message) : STATUS_OK;
  for (size_t i = 0; i < count; i++) encoded_segment_free(encoded[i]);
  return status;
}

static Status add_batch(Writer *writer, const Batch *batch, const SourceInfo *infos) {
  Engine *engine;
  SegmentEncoder *encoder;
  TRY(engine_open(ENGINE_CPU, &engine, &test_message));
  Status status = encoder_open(&encoder, &test_message);
  if (status == STATUS_OK) status = add_segments(writer, engine, encoder, batch, infos);
  encoder_close(encoder);
  engine_close(engine);
  return status;
}

Status add_contents(Writer *writer, const TestFile *files, size_t *lexed_count) {
  size_t count = count_files(files);
  SourceInfo *infos = calloc(count + 1, sizeof *infos);
  Batch batch = {.language = LANGUAGE_C};
  Status status = STATUS_OK;
  for (size_t i = 0; i < count && status == STATUS_OK; i++) {
    Digest key = compute_text_key(files[i].text);
    bool is_new = false;
    status = writer_claim_keys(writer, &key, 1, &is_new, &test_message);
    if (!is_new) continue;
    infos[batch.source_count] = (SourceInfo){.key = key, .sha256 = key};
    status = batch_add(&batch, files[i].text, strlen(files[i].text), &test_message);
  }
  *lexed_count = batch.source_count;
  if (status == STATUS_OK) status = add_batch(writer, &batch, infos);
  batch_free(&batch);
  free(infos);
  return status;
}

Status publish_files(Writer *writer, const char *name, const TestFile *files) {
  size_t count = count_files(files);
  FileRecord *records = calloc(count + 1, sizeof *records);
  for (size_t i = 0; i < count; i++)
    records[i] = (FileRecord){files[i].path, .key = compute_text_key(files[i].text)};
  PackageRecord package = {.name = name, .origin = name, .files = records, .file_count = count};
  Status status = writer_publish(writer, &package, &test_message);
  free(records);
  return status;
}

size_t add_package(Writer *writer, const char *name, const TestFile *files) {
  size_t lexed_count;
  ASSERT_OK(add_contents(writer, files, &lexed_count));
  ASSERT_OK(publish_files(writer, name, files));
  return lexed_count;
}

char *generate_source_text(uint64_t seed, size_t size) {
  Random random = {seed};
  char *text = calloc(size + 1, 1);
  for (size_t i = 0; i < size; i++)
    text[i] = (char)(i % 24 == 23 ? '\n' : 'a' + random_below(&random, 26));
  return text;
}

const char *fetch_rows_as_text(const char *path, const char *sql) {
  static Buffer rows;
  rows.size = 0;
  buffer_printf(&rows, "%s", "");
  Database database;
  ASSERT_OK(store_open(path, &database, &test_message));
  Query query = QUERY(&database, sql);
  for (const char *separator = ""; query_next(&query); separator = " ")
    for (int i = 0; i < sqlite3_column_count(query.statement); i++)
      buffer_printf(&rows, "%s%s", i ? "|" : separator, query_get_text(&query, i));
  ASSERT_OK(query_end(&query, &test_message));
  store_close(&database);
  return (const char *)rows.bytes;
}

void execute_raw_sql(const char *path, const char *sql) {
  Database database = {};
  ck_assert_int_eq(sqlite3_open(path, &database.connection), SQLITE_OK);
  ASSERT_OK(database_execute_script(&database, sql, &test_message));
  store_close(&database);
}

Status read_stored(const char *path, const char *package, const char *file, const char **text) {
  static Buffer bytes;
  bytes.size = 0;
  Database database;
  Segment segment = {};
  int64_t id;
  TRY(store_open(path, &database, &test_message));
  Status status = store_find_file(&database, package, file, &id, &test_message);
  if (status == STATUS_OK) status = store_read_file(&database, id, &segment, &bytes, &test_message);
  segment_free(&segment);
  store_close(&database);
  buffer_append(&bytes, "", 1);
  *text = (const char *)bytes.bytes;
  return status;
}

void assert_stored(const char *path, const char *package, const char *file, const char *expected) {
  const char *text = "";
  ASSERT_OK(read_stored(path, package, file, &text));
  ck_assert_msg(strcmp(text, expected) == 0, "%s/%s reads %.200s", package, file, text);
}

size_t stat_file_size(const char *path) {
  struct stat metadata;
  ck_assert_int_eq(stat(path, &metadata), 0);
  return (size_t)metadata.st_size;
}
