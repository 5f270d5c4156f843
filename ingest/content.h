// Recognizes files that have a source's or an archive's name but other content. Only a file's first
// few kilobytes are examined.
#pragma once

#include "base/language.h"
#include "ingest/unpack/stream.h"

// macOS stores the metadata of NAME in an AppleDouble file, ._NAME.
bool has_apple_double_name(const char *path);
static inline bool is_apple_double(StreamBlock head) { return BLOCK_HAS(head, 0, "\0\5\x16\7"); }
// Opens `path` only if it has such a name.
bool is_apple_double_file(const char *path);

static inline bool is_lfs_pointer(StreamBlock head) {
  return BLOCK_HAS(head, 0, "version https://git-lfs") ||
         BLOCK_HAS(head, 0, "version https://hawser");
}

typedef struct {
  const char *code; // for `problems`; null if the content is accepted
  const char *reason;
  bool is_source; // it is source text in the wrong encoding
} ContentRejection;

// Checks whether `text`, after any conversion to UTF-8, can be a source in `language`.
ContentRejection check_content(StreamBlock text, Language language);
