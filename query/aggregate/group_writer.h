// Serializes the groups of a batch as records, and appends them to the partitions of their plan.
#pragma once

#include "query/aggregate/segment_groups.h"

// `file_row` has the codes of the batch's per-file columns: see file_values_read.
Status write_groups(SegmentGroups *groups, const int64_t file_row[], Message *message);

// Whether the current pass can count the distinct values itself, as the groups of its table.
static inline bool counts_values_locally(const SegmentGroups *groups) {
  return groups->distinct_measure && groups->plan->has_one_file_per_row &&
         groups->column_count == 1 && groups->columns[0] == groups->keys[groups->key_count - 1];
}
