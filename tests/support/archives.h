// Creates and corrupts archives for tests.
//
//   WRITE_ARCHIVE("zlib.tar.gz", {"src/a.c", "int a;"}, {"b.c", .hard_link = "src/a.c"});
//   WRITE_ARCHIVE("outer.zip", {"inner.tar.gz", .from_file = "zlib.tar.gz"});
//   flip_bit("outer.zip", -30);
#pragma once

#include "base/memory.h"

typedef struct {
  const char *name; // arbitrary bytes
  const char *text;
  const char *from_file; // path of a file whose content replaces `text`
  const char *hard_link, *symbolic_link;
} ArchiveMember;

// The suffix of `path` selects the format: .tar, optionally with .gz, .bz2, .xz or .zst; .crate,
// .zip, .7z or .deb (a plain ar). `members` is terminated by an element with a null name.
void write_archive(const char *path, const ArchiveMember *members);

#define WRITE_ARCHIVE(path, ...)                                                                   \
  do {                                                                                             \
    _Pragma("GCC diagnostic push")                                                                 \
        _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"")                         \
            write_archive(path, (const ArchiveMember[]){__VA_ARGS__, {0}});                        \
    _Pragma("GCC diagnostic pop")                                                                  \
  } while (0)

// Returns the content of the file at `path`. The caller frees the buffer.
Buffer read_file(const char *path);

// Flips bit 0 of the byte at `offset`. A negative `offset` is relative to the end of the file.
void flip_bit(const char *path, long offset);
// Flips a bit in the first byte of the first occurrence of `text`.
void flip_bit_at_text(const char *path, const char *text);
