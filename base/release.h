// Derives a package's project and version from its name.
//
//   serde-1.0.200    serde  1.0.200        sha-1-0.10.1        sha-1        0.10.1
//   zlib_1.3.1.orig  zlib   1.3.1          zlib_1.3-1.debian   zlib.debian  1.3-1
//   repo@v2          repo   v2             main.c              main.c       none
#pragma once

#include "base/arena.h"

typedef struct {
  const char *project;
  const char *version; // null if there is none
} Release;

// `origin` is the path of the package's input. If `is_named`, the user chose `name`, which is then
// the project. The results point into `name` or `strings`. `project` is null when out of memory.
Release release_parse(const char *name, const char *origin, bool is_named, Arena *strings);
