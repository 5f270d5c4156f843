// Reads a --list file: one path per line, or the output of sha256sum in any of its formats. Skips
// blank lines, comments, CRLF and a BOM, and decodes UTF-16.
#pragma once

#include "base/memory.h"
#include "ingest/options.h"

typedef struct {
  const char *text; // a path, or NAME=PATH
  Digest expected_sha256;
} InputListLine;

typedef struct {
  InputListLine *lines;
  size_t count, capacity;
  Buffer text;
} InputList;

// A `path` of "-" is stdin. Free `list` even after a failure.
Status input_list_read(const char *path, const IngestOptions *options, InputList *list,
                       Message *message);
void input_list_free(InputList *list);
