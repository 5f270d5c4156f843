// Classifies files by name, and escapes paths for the database.
#pragma once

#include "base/file_name.h"
#include "base/memory.h"
#include "ingest/ignored.h"
#include "ingest/options.h"

typedef enum {
  PATH_OTHER,
  PATH_SOURCE,            // main.c
  PATH_COMPRESSED_SOURCE, // main.c.gz
  PATH_ARCHIVE,           // zlib.tar.gz
} PathKind;

// Classifies `path` by its suffix, ignoring case. Sets `language` for a source, compressed or not.
PathKind path_classify(const char *path, const IngestOptions *options, Language *language);

// Returns true if an --exclude glob matches a sequence of complete components of `path`.
bool path_is_excluded(const char *path, const IngestOptions *options);

// Returns true if `path` is inside a `.pc` directory, where quilt keeps unpatched copies.
bool path_is_excluded_by_default(const char *path, const IngestOptions *options);

// Returns the reason that the name of the ignored file `path` shows.
IgnoredKind path_get_ignored_kind(const char *path, const IngestOptions *options);

// Like realpath, but also accepts a missing file, whose stored package must still be found. The
// caller frees the result. Returns null when out of memory.
char *path_resolve(const char *path);

// Appends `name` as valid UTF-8, escaping each invalid byte as \xNN so that distinct names remain
// distinct. NUL-terminates `text`, as buffer_printf does.
void path_escape(Buffer *text, const char *name);

// Splits the --lang value `rule` into its extension, without a leading dot, and its language.
bool language_rule_parse(const char *rule, const char **extension, size_t *extension_length,
                         Language *language);
