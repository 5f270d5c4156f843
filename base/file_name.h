// The parts of a file name. Extensions are compared ignoring ASCII case.
#pragma once

#include <stddef.h>

// Null-terminated lists of extensions, without the leading dot.
extern const char *const ARCHIVE_EXTENSIONS[], *const COMPRESSION_EXTENSIONS[];
extern const char *const CXX_EXTENSIONS[];

// Returns true if the first `length` bytes of `name` end with a dot and `size` bytes of
// `extension`.
bool has_extension(const char *name, size_t length, const char *extension, size_t size);

// Returns the length, including the dot, of the entry of `extensions` that ends `name`, or 0.
size_t get_suffix_length(const char *name, size_t length, const char *const *extensions);

// Returns true for a .jsonl or .ndjson file, compressed or not.
bool path_is_json_lines(const char *path);

// Returns the length of `name` without its archive or compression suffix.
size_t path_get_stem_length(const char *name);

// Returns the part of `path` after the last slash.
const char *path_get_basename(const char *path);
