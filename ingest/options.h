// Selection rules and limits for reading inputs. The caller owns the strings.
//
//   IngestOptions options = INGEST_DEFAULTS;
//   options.encoding = "LATIN1";
//   TRY(ingest_options_check(&options, message));
#pragma once

#include "base/digest.h"
#include "base/status.h"
#include "base/text_set.h"
#include "base/token.h"

#include <stdatomic.h>

// Each level allocates a decoder, and each read recurses through all enclosing levels.
enum { MAX_ARCHIVE_NESTING = 64 };

typedef struct {
  const char *const *excludes; // --exclude: globs
  size_t exclude_count;
  const char *const *languages; // --lang: "EXT=c" or "EXT=rust"
  size_t language_count;
  const char *encoding;     // --encoding: an iconv name, or null
  const char *revision;     // --rev, or null
  bool follow_links;        // --follow
  bool no_default_excludes; // --no-default-excludes
  uint64_t max_file_size;   // --max-file-size: bytes of a source, or of an in-memory zip
  uint64_t max_unpacked;    // --max-unpacked: bytes that one input may expand to; 0 for the default
  unsigned max_nesting;     // --max-nesting: depth of nested archives within the input
  const atomic_bool *stop;  // once set, calls soon fail with STATUS_INTERRUPTED; may be null
  // Of a data set. Null selects "content", "path" and no package column.
  const char *content_column, *path_column, *package_column;
  // For a temporary database: a source that it rejects is stored as an empty file, and the others
  // get a serial number as their SHA-256. It may be null, is called on any thread, and is not part
  // of ingest_options_hash.
  bool (*accepts_source)(const void *context, Language language, Text text);
  const void *accepts_source_context;
} IngestOptions;

#define INGEST_DEFAULTS ((IngestOptions){.max_file_size = 512 << 20, .max_nesting = 4})

// Fails with STATUS_USAGE on an unknown encoding, a malformed --lang or an out-of-range limit.
Status ingest_options_check(const IngestOptions *options, Message *message);

// Hashes the lexer version and every option that can change the result of reading an input.
Digest ingest_options_hash(const IngestOptions *options);

// Fails with STATUS_INTERRUPTED if `*options->stop` is set.
static inline Status ingest_check_stop(const IngestOptions *options, Message *message) {
  if (options->stop && *options->stop) return fail(message, STATUS_INTERRUPTED, "interrupted");
  return STATUS_OK;
}
