// Recognizes generated, vendored and test files by their paths. A file has the flags of its
// directory and of its name.
#pragma once

#include "base/file_class.h"
#include "base/file_name.h"
#include "base/text_set.h"

// Returns the prefix of `path` up to and including its last slash.
static inline Text get_directory(const char *path) {
  return (Text){(const uint8_t *)path, (size_t)(path_get_basename(path) - path)};
}

// Returns false at the root of the package or of a nested archive.
static inline bool move_to_parent(Text *directory) {
  if (directory->size == 0 || (directory->size > 1 && directory->bytes[directory->size - 2] == '!'))
    return false;
  do directory->size--;
  while (directory->size && directory->bytes[directory->size - 1] != '/');
  return true;
}

// `directory` is relative to the package's top directory, and is empty or ends with a slash.
FileClasses classify_directory(Text directory);

// Returns true if a component of `directory` is named like an unpacked release, as zlib-1.3.1 is.
// Those of a nested archive do not count.
bool is_in_release_directory(Text directory);

// Returns true if the file at `relative_path` shows that its directory is a copy of Gnulib, which
// projects import under any name, usually lib/.
bool marks_gnulib_directory(const char *relative_path);

// If the file at `relative_path` is a source of a commonly bundled C library, and is below a
// directory named after that library, returns the length of that directory's path. Otherwise
// returns 0. The name alone would also match a project's own bindings, such as ext/zlib/.
size_t find_bundled_library(const char *relative_path);

// `name` has no directory.
FileClasses classify_file_name(Text name);
