#include "ingest/reader.h"

#include "ingest/dataset/dataset.h"
#include "ingest/debian/parts.h"
#include "ingest/debian/source_package.h"
#include "ingest/sha256.h"
#include "ingest/sha256_lanes.h"
#include "ingest/unpack/directory.h"
#include "ingest/unpack/file.h"
#include "ingest/unpack/revision.h"
#include "ingest/walker.h"

// An archive of at least this size is hashed by the thread that loads its first buffer, while the
// other threads unpack it.
enum { PARALLEL_HASH_MIN_BYTES = 4 << 20 };

struct InputReader {
  const Input *input;
  UnpackQuota quota;
  FileStream *file; // null for a directory or a revision
  Container *root;
  Dsc dsc; // if the input is one
  bool hash_pending, is_input_closed, is_hash_deferred;
  atomic_bool can_defer_hash;
  MemberWalker walker;
  Dataset *dataset; // if set, it is read instead of `walker`
  Manifest manifest;
  ReadResult result;
};

static Status hash_file(InputReader *reader, Message *message) {
  const Input *input = reader->input;
  Digest *digest = &reader->result.fingerprint.content;
  if (!digest_is_set(digest)) TRY(file_compute_sha256(reader->file, digest, message));
  if (input_accepts_sha256(input, digest)) return STATUS_OK;
  return fail(message, STATUS_CORRUPT, "its SHA-256 is %s, but the list expects %s",
              digest_to_hex(digest).text, digest_to_hex(&input->expected_sha256).text);
}

static Status open_dsc_root(InputReader *reader, Message *message) {
  if (reader->input->kind == INPUT_PIPE)
    return fail(message, STATUS_IO, "a .dsc cannot be read from a pipe; give its path");
  if (!reader->walker.revisiting) {
    TRY(dsc_read(reader->input->path, reader->quota.options, &reader->dsc, message));
    reader->result.project = reader->dsc.source;
    reader->result.version = reader->dsc.version;
    reader->result.fingerprint.stat_hash = dsc_get_stat_hash(&reader->dsc, reader->file);
  }
  reader->quota.input_size = reader->file->stream.size;
  return source_package_open(&reader->dsc, &reader->quota, &reader->root, message);
}

static Status open_file_root(InputReader *reader, Message *message) {
  const Input *input = reader->input;
  bool is_dsc;
  TRY(detect_source_package(reader->file, input->path, &is_dsc, message));
  if (is_dsc) return open_dsc_root(reader, message);
  // For a pipe, only the package name can determine a source's language.
  const char *name = input->kind == INPUT_PIPE ? input->name : input->path;
  ByteStream *rows;
  TRY(container_open_input(&reader->file->stream, name, &reader->quota, &reader->root, &rows,
                           message));
  if (!rows) return STATUS_OK;
  return dataset_open(rows, &reader->quota, &reader->manifest, &reader->dataset, message);
}

static Status open_file(InputReader *reader, Message *message) {
  const Input *input = reader->input;
  TRY(file_open(strcmp(input->origin, "-") ? input->path : nullptr, &reader->quota, &reader->file,
                message));
  uint64_t size = reader->quota.input_size = reader->file->stream.size;
  if (input->kind == INPUT_FILE)
    reader->result.fingerprint.stat_hash = file_get_stat_hash(reader->file);
  // Reject a checksum mismatch before anything is unpacked.
  if (digest_is_set(&input->expected_sha256) && reader->file->stream.seek)
    TRY(hash_file(reader, message));
  else
    reader->hash_pending = size >= PARALLEL_HASH_MIN_BYTES;
  reader->can_defer_hash = size < PARALLEL_HASH_MIN_BYTES && reader->file->stream.seek &&
                           !digest_is_set(&input->expected_sha256);
  return open_file_root(reader, message);
}

static Status open_root(InputReader *reader, Message *message) {
  const Input *input = reader->input;
  if (input->kind == INPUT_FILE || input->kind == INPUT_PIPE) return open_file(reader, message);
  if (digest_is_set(&input->expected_sha256))
    return fail(message, STATUS_CORRUPT, "the list expects a SHA-256, but it is not a file");
  if (input->kind == INPUT_REVISION)
    return revision_open(input->path, &reader->quota, &reader->root,
                         &reader->result.fingerprint.content, message);
  reader->result.ignored_count = input->listing->ignored_count;
  return directory_open(input->path, input->listing, &reader->quota, &reader->root, message);
}

Status reader_open(const Input *input, const IngestOptions *options, unsigned thread_count,
                   InputReader **reader, Message *message) {
  InputReader *self = *reader = malloc(sizeof *self);
  if (!self) return fail_no_memory(message);
  *self = (InputReader){
      .input = input,
      .quota = {.options = options, .thread_count = thread_count},
      .walker = {.quota = &self->quota,
                 .manifest = &self->manifest,
                 .is_archive = input->kind == INPUT_FILE || input->kind == INPUT_PIPE},
      .manifest = MANIFEST_EMPTY};
  Status status = open_root(self, message);
  if (status == STATUS_OK) status = walker_start(&self->walker, self->root, message);
  if (status != STATUS_OK) {
    reader_close(self);
    *reader = nullptr;
  }
  return status;
}

static void release_input(InputReader *reader) {
  walker_free(&reader->walker);
  if (reader->root) reader->root->close(reader->root);
  if (reader->file) file_close(reader->file);
  reader->is_input_closed = true;
}

void reader_close(InputReader *reader) {
  if (!reader) return;
  if (!reader->is_input_closed) release_input(reader);
  dataset_close(reader->dataset);
  manifest_free(&reader->manifest);
  dsc_free(&reader->dsc);
  free(reader);
}

// Hard links occur only in archives, where loading a buffer does not access `root`.
static Status start_revisit(InputReader *reader, Message *message) {
  reader->walker.revisiting = true;
  reader->manifest.revisit_count = 0;
  reader->quota.decompressed = reader->quota.extracted = 0;
  reader->root->close(reader->root);
  reader->root = nullptr;
  const Input *input = reader->input;
  if (input->kind == INPUT_REVISION) {
    TRY(revision_open(input->path, &reader->quota, &reader->root, &(Digest){}, message));
  } else {
    stream_seek(&reader->file->stream, 0);
    TRY(open_file_root(reader, message));
  }
  return walker_start(&reader->walker, reader->root, message);
}

static bool can_revisit(const InputReader *reader) {
  return reader->file ? reader->file->stream.seek != nullptr
                      : reader->input->kind == INPUT_REVISION;
}

Status reader_next(InputReader *reader, ReadBuffer *buffer, bool *has_more, Message *message) {
  read_buffer_clear(buffer);
  buffer->hashes_input = reader->hash_pending;
  reader->hash_pending = false;
  if (reader->dataset && !buffer->hashes_input)
    return dataset_fill(reader->dataset, buffer, has_more, message);
  if (!buffer->hashes_input) TRY(walker_fill(&reader->walker, buffer, message));
  if (reader->walker.depth == 0 && reader->manifest.revisit_count > 0 && can_revisit(reader))
    TRY(start_revisit(reader, message));
  *has_more = reader->walker.depth > 0;
  return STATUS_OK;
}

Status reader_load(InputReader *reader, ReadBuffer *buffer, Message *message) {
  if (buffer->hashes_input) return hash_file(reader, message);
  if (reader->dataset) TRY(dataset_parse_rows(reader->dataset, buffer, message));
  const Container *directory = reader->input->kind == INPUT_DIRECTORY ? reader->root : nullptr;
  return read_buffer_load(buffer, directory, reader->quota.options, &reader->manifest, message);
}

void hash_source_contents(Source *sources, size_t count) {
  HashJob jobs[1024];
  for (size_t next = 0; next < count;) {
    size_t job_count = 0;
    for (; next < count && job_count < COUNT_OF(jobs); next++) {
      Source *source = &sources[next];
      if (!digest_is_set(&source->sha256))
        jobs[job_count++] = (HashJob){source->original, source->original_size, &source->sha256};
    }
    sha256_hash_jobs(get_lane_hasher(0), jobs, job_count);
  }
}

void reader_hash_sources(InputReader *reader, Source *sources, size_t count) {
  hash_source_contents(sources, count);
  for (size_t i = 0; i < count; i++) {
    Source *source = &sources[i];
    source->key =
        compute_cache_key(LEXER_VERSION, source->language, source->encoding, &source->sha256);
    manifest_set_content(&reader->manifest, source);
  }
}

Status reader_reject_source(InputReader *reader, const Source *source, const char *reason,
                            Message *message) {
  return manifest_set_problem(&reader->manifest, source->manifest_entry,
                              get_problem_code(STATUS_LIMIT), true, message, "%s", reason);
}

size_t reader_get_deferrable_size(const InputReader *reader) {
  return reader->can_defer_hash ? reader->file->stream.size : 0;
}

bool reader_defer_input_hash(InputReader *reader, uint8_t *bytes, size_t capacity, size_t *size) {
  if (!atomic_exchange(&reader->can_defer_hash, false)) return false;
  *size = reader->file->stream.size;
  // The extra byte detects a file that is longer than its reported size.
  reader->is_hash_deferred =
      *size < capacity && pread(reader->file->descriptor, bytes, *size + 1, 0) == (ssize_t)*size;
  return reader->is_hash_deferred;
}

void reader_set_input_hash(InputReader *reader, const Digest *digest) {
  reader->result.fingerprint.content = *digest;
}

Status reader_close_input(InputReader *reader, Message *message) {
  if (reader->is_input_closed) return STATUS_OK;
  Fingerprint *fingerprint = &reader->result.fingerprint;
  if (reader->file) {
    if (!reader->is_hash_deferred) TRY(hash_file(reader, message));
    TRY(file_check_unchanged(reader->file, message));
    fingerprint_set_size(fingerprint, reader->quota.input_size);
  }
  if (reader->input->kind == INPUT_DIRECTORY)
    fingerprint->stat_hash = directory_get_stat_hash(reader->root);
  release_input(reader);
  return STATUS_OK;
}

Status reader_finish(InputReader *reader, const ReadResult **result, Message *message) {
  Fingerprint *fingerprint = &reader->result.fingerprint;
  TRY(reader_close_input(reader, message));
  TRY(reader->dataset ? dataset_finish(reader->dataset, &reader->result, message)
                      : manifest_close(&reader->manifest, &reader->result, message));
  // An incomplete package is read again on every run, so it fails until its input is repaired.
  fingerprint->options = ingest_options_hash(reader->quota.options);
  for (size_t i = 0; i < reader->result.problem_count; i++)
    if (reader->result.problems[i].partial) fingerprint->options = (Digest){};
  *result = &reader->result;
  return STATUS_OK;
}

uint64_t reader_get_progress(const InputReader *reader) {
  return min_size(reader->quota.progress, reader->input->size);
}
