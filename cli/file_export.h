// Writes whole files for `export --files`, as JSON Lines or a tar, plain or compressed.
#pragma once

#include "query/sql/file_rows.h"

#include <stdatomic.h>
#include <stdio.h>

typedef struct ExportCodec ExportCodec;

// Returns the codec that ends the file name `path`, or null. Sets `stem_length` to the length of
// `path` without that suffix, and `is_tar` if the suffix is one like .tgz.
const ExportCodec *find_export_codec(const char *path, size_t *stem_length, bool *is_tar);

typedef struct {
  FileRows *rows;
  bool is_tar;
  const ExportCodec *codec; // may be null
  // Results.
  uint64_t file_count;
  uint64_t base64_count;  // of JSON rows whose file is not UTF-8
  uint64_t renamed_count; // of tar members whose name is not PACKAGE/PATH
} FileExport;

// `stop` may be null.
Status export_files(FileExport *export, FILE *stream, const atomic_bool *stop, Message *message);
