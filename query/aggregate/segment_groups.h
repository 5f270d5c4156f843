// Groups the selected tokens of one segment by dictionary entry and column value, so that only each
// group, not each token, has its texts copied and hashed. It appends the groups to the partitions
// of a GroupPlan.
//
// It makes a pass for the rows, and another for each MEASURE_DISTINCT. A pass groups one batch at a
// time: a sequence of files that agree on its per-file columns.
#pragma once

#include "query/aggregate/group_plan.h"
#include "query/aggregate/group_table.h"
#include "query/aggregate/row_filter.h"

// One thread's working memory. Zero-initialize it.
typedef struct {
  const GroupPlan *plan;
  size_t writer;        // its index in the plan's partitions
  const ScanItem *item; // its result is a TokenSelection
  uint64_t position;    // of the next group in the scan

  // The current pass.
  size_t distinct_measure;        // 0 in the pass for the rows
  size_t measure_count;           // that it computes
  unsigned keys[MAX_KEYS + 1];    // those of the request, then the column of `distinct_measure`
  unsigned columns[MAX_KEYS + 1]; // of `table`: the keys that are not per file
  size_t key_count, column_count;
  bool reads_only_entries; // every column is a function of the token's entry
  bool merges_equal_texts; // two entries that have the same text must be in the same group
  bool is_complete;        // no other batch contributes to a group

  GroupTable table;
  uint64_t *measures; // for each group, its measures and the last source that has it
  size_t measure_capacity;
  ValueArray entry_counts, used_entries, canonical_entries;
  EntryHistogram histogram; // refers to the first two
  TextSet canonical_texts;
  IdList canonical_ids;
  DerivedValues derived;
  RowFilter filter;
  Buffer records;
  ValueBlock blocks[MAX_KEYS + 1];
} SegmentGroups;

// Call before the first segment of each aggregation. Returns false when out of memory.
bool segment_groups_reset(SegmentGroups *groups, const GroupPlan *plan, size_t writer);
// Call after selection_build. `file_rows` are those of file_values_read.
Status segment_groups_add(SegmentGroups *groups, ScanItem *item, const IdList *file_rows,
                          Message *message);
void segment_groups_free(SegmentGroups *groups);

static inline size_t segment_groups_get_stride(const SegmentGroups *groups) {
  return groups->measure_count + (groups->plan->file_measure && !groups->distinct_measure);
}
