// Counts the files and tokens of each file class, for `stats` and the regression report.
#pragma once

#include "store/catalog/database.h"

typedef enum {
  CLASS_TOTAL_ALL,
  CLASS_TOTAL_GENERATED,
  CLASS_TOTAL_VENDORED,
  CLASS_TOTAL_TEST,
  CLASS_TOTAL_CXX,
  CLASS_TOTAL_OBJECTIVE_C,
  CLASS_TOTAL_NONE,         // in none of the classes above, which overlap
  CLASS_TOTAL_UNCLASSIFIED, // stored by format 1
  CLASS_TOTAL_COUNT,
} ClassTotalKind;

extern const char *const CLASS_TOTAL_LABELS[CLASS_TOTAL_COUNT];

typedef struct {
  uint64_t file_counts[CLASS_TOTAL_COUNT], token_counts[CLASS_TOTAL_COUNT];
} ClassTotals;

Status class_totals_compute(Database *database, ClassTotals *totals, Message *message);

// Returns the share of `kind` in `counts`, an array of a ClassTotals.
static inline double get_class_percentage(const uint64_t *counts, ClassTotalKind kind) {
  return counts[kind] ? 100.0 * (double)counts[kind] / (double)counts[CLASS_TOTAL_ALL] : 0;
}
