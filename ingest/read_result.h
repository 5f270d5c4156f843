// The outputs of an InputReader: a series of ReadBuffers with the sources, then one ReadResult.
#pragma once

#include "base/file_class.h"
#include "base/memory.h"
#include "ingest/ignored.h"
#include "ingest/input.h"

typedef struct {
  const char *path;
  Language language;
  const uint8_t *text; // for the lexer
  size_t text_size;
  const uint8_t *original; // the file's bytes; equal to `text` unless iconv changed them
  size_t original_size;
  const char *encoding; // of `original`; empty unless iconv changed it
  size_t manifest_entry;
  FileClasses classes; // those of the content
  // Set by reader_hash_sources.
  Digest sha256; // of `original`
  Digest key;    // see compute_cache_key
} Source;

typedef struct PendingSource PendingSource;

// About READ_BUFFER_BYTES of sources in any language, possibly none. They are valid until the
// buffer is filled again. A zeroed ReadBuffer is valid, and can be reused with other readers.
typedef struct {
  Source *sources;
  size_t source_count;

  // Private to the reader.
  PendingSource *pending;
  size_t pending_count, pending_capacity, source_capacity;
  Buffer bytes, decoded;
  bool hashes_input;
} ReadBuffer;

enum { READ_BUFFER_BYTES = 512 << 10 };

void read_buffer_free(ReadBuffer *buffer);

typedef struct {
  const char *path; // valid UTF-8: see path_escape
  Language language;
  uint64_t size; // of the original
  Digest sha256, key;
  FileClasses classes; // its license indexes ReadResult.licenses
} PackageFile;

typedef struct {
  const char *path;
  const char *code; // "unreadable", "limit", "damaged", "encoding", "not_source" or "duplicate"
  const char *message;
  bool partial;  // a source may be missing as a result, so the exit status is 3
  Digest sha256; // of a file that was rejected for its content; otherwise unset
} InputProblem;

// Returns true if `problem` must not remove files that are stored at or below its path. A limit is
// the user's choice, and a duplicate is stored under another member.
static inline bool is_accidental_problem(const InputProblem *problem) {
  return strcmp(problem->code, "limit") != 0 && strcmp(problem->code, "duplicate") != 0;
}

// Returns the `problems` code for an input or member that failed with `status`.
static inline const char *get_problem_code(Status status) {
  return status == STATUS_CORRUPT ? "damaged" : status == STATUS_LIMIT ? "limit" : "unreadable";
}

typedef struct Dataset Dataset;

// Every member is a file, is counted as ignored, or has a problem.
typedef struct {
  PackageFile *files; // in input order, with unique paths; each key was in some ReadBuffer
  size_t file_count;
  InputProblem *problems;
  size_t problem_count;
  uint64_t ignored_count;
  IgnoredKinds ignored_kinds; // except those of Input.listing
  Fingerprint fingerprint;
  const char *path_prefix; // an archive's single top directory and a slash, or ""
  const char *const *licenses;
  size_t license_count;
  const char *project, *version; // as the input declares them, in a .dsc; otherwise null
  uint64_t bad_row_count;        // of a data set; the paths of those rows are unknown
  const Dataset *dataset;        // if set, it has the files and problems: see dataset_get_package
} ReadResult;
