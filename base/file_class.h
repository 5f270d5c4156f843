// A file's classes, packed into one integer. Databases store it, so the layout is fixed.
//
//   bits 0 to 2   FILE_GENERATED, FILE_VENDORED, FILE_TEST
//   bits 3 to 8   a Dialect, or a Rust edition minus EDITION_BASE
//   the rest      an index from 1 into a list of licenses, or 0
#pragma once

#include <stdint.h>

typedef uint32_t FileClasses;

enum { FILE_GENERATED = 1, FILE_VENDORED = 2, FILE_TEST = 4 };
enum { DIALECT_SHIFT = 3, DIALECT_MASK = 63, LICENSE_SHIFT = 9 };
enum { MAX_LICENSE_INDEX = (1 << (32 - LICENSE_SHIFT)) - 1 };

typedef enum { DIALECT_NONE, DIALECT_C, DIALECT_CXX, DIALECT_OBJECTIVE_C } Dialect;
enum { EDITION_BASE = 2000, FIRST_EDITION = 2015, LAST_EDITION = EDITION_BASE + DIALECT_MASK };

static inline uint32_t classes_get_dialect(FileClasses classes) {
  return classes >> DIALECT_SHIFT & DIALECT_MASK;
}

static inline uint32_t classes_get_license(FileClasses classes) { return classes >> LICENSE_SHIFT; }

static inline FileClasses classes_set_license(FileClasses classes, uint32_t index) {
  return (classes & ((1U << LICENSE_SHIFT) - 1)) | index << LICENSE_SHIFT;
}
