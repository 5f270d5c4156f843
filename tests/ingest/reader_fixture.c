#include "tests/ingest/reader_fixture.h"

#include "base/arena.h"
#include "base/map.h"
#include "ingest/reader.h"
#include "ingest/sha256.h"

#include <stdlib.h>
#include <unistd.h>

enum { MAX_PRINTED_BYTES = 100 };

IngestOptions options;
unsigned unpack_thread_count;
LastRead last_read;

static void reset_options() {
  options = INGEST_DEFAULTS;
  unpack_thread_count = 1;
}

void add_reader_fixture(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_checked_fixture(tests, reset_options, nullptr);
}

// The sources returned by the reader so far, indexed by cache key.
typedef struct {
  Map offsets; // cache key to offset in `descriptions`
  Arena keys;
  Buffer descriptions;
} SourceIndex;

static void record_source(SourceIndex *index, const Source *source) {
  Digest digest = sha256(source->original, source->original_size);
  ck_assert(digest_equal(&digest, &source->sha256));
  const char *key = arena_printf(&index->keys, "%s", digest_to_hex(&source->key).text);
  ck_assert(map_put(&index->offsets, key, index->descriptions.size));
  if (source->text_size > MAX_PRINTED_BYTES)
    buffer_printf(&index->descriptions, "#%zu", source->text_size);
  else
    buffer_printf(&index->descriptions, "=%.*s", (int)source->text_size,
                  (const char *)source->text);
  index->descriptions.size++;
}

static void format_read_result(const ReadResult *result, const SourceIndex *index, Buffer *text) {
  for (size_t i = 0; i < result->file_count; i++) {
    const PackageFile *file = &result->files[i];
    size_t offset = map_get(&index->offsets, digest_to_hex(&file->key).text);
    ck_assert_msg(offset != MAP_ABSENT, "the reader returned no source for %s", file->path);
    buffer_printf(text, " %s%s%s", file->path, file->language == LANGUAGE_RUST ? "(rust)" : "",
                  (const char *)&index->descriptions.bytes[offset]);
  }
  for (size_t i = 0; i < result->problem_count; i++) {
    const InputProblem *problem = &result->problems[i];
    buffer_printf(text, " %s%c%s", problem->path, problem->partial ? '!' : '?', problem->code);
    message_set(&last_read.message, "%s", problem->message);
  }
  if (result->ignored_count) buffer_printf(text, " +%zu", (size_t)result->ignored_count);
}

static Status read_all_sources(InputReader *reader, ReadBuffer *read_buffer, SourceIndex *index,
                               Buffer *text) {
  for (bool has_more = true; has_more;) {
    TRY(reader_next(reader, read_buffer, &has_more, &last_read.message));
    TRY(reader_load(reader, read_buffer, &last_read.message));
    reader_hash_sources(reader, read_buffer->sources, read_buffer->source_count);
    for (size_t i = 0; i < read_buffer->source_count; i++)
      record_source(index, &read_buffer->sources[i]);
  }
  const ReadResult *result;
  TRY(reader_finish(reader, &result, &last_read.message));
  last_read.fingerprint = result->fingerprint;
  format_read_result(result, index, text);
  return STATUS_OK;
}

const char *read_input(const Input *input) {
  static Buffer text;
  text.size = 0;
  last_read = (LastRead){};
  InputReader *reader;
  ReadBuffer read_buffer = {};
  SourceIndex index = {};
  last_read.status = reader_open(input, &options, unpack_thread_count, &reader, &last_read.message);
  if (last_read.status == STATUS_OK)
    last_read.status = read_all_sources(reader, &read_buffer, &index, &text);
  reader_close(reader);
  read_buffer_free(&read_buffer);
  map_free(&index.offsets);
  arena_free(&index.keys);
  buffer_free(&index.descriptions);
  return last_read.status != STATUS_OK ? "failed" : text.size ? (const char *)text.bytes + 1 : "";
}

const char *read_argument(const char *argument) {
  IngestPlan plan;
  ASSERT_OK(ingest_plan_create(&(IngestPlanRequest){.arguments = &argument, .argument_count = 1},
                               &options, &plan, &test_message));
  ck_assert_uint_gt(plan.input_count, 0);
  const char *text = read_input(&plan.inputs[0]);
  ingest_plan_free(&plan);
  return text;
}

void pipe_to_stdin(const char *command) {
  int pipe_descriptors[2];
  ck_assert_int_eq(pipe(pipe_descriptors), 0);
  if (fork() == 0) {
    dup2(pipe_descriptors[1], STDOUT_FILENO);
    close(pipe_descriptors[0]);
    execlp("bash", "bash", "-c", command, nullptr);
    _exit(EXIT_FAILURE);
  }
  dup2(pipe_descriptors[0], STDIN_FILENO);
  close(pipe_descriptors[0]);
  close(pipe_descriptors[1]);
}
