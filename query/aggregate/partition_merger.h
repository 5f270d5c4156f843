// Combines the records of one partition at a time, which fits a core's cache.
#pragma once

#include "query/aggregate/group_row.h"
#include "query/aggregate/record_map.h"
#include "query/aggregate/row_filter.h"

// One thread's working memory. Zero-initialize it, and call row_filter_reset for each aggregation.
typedef struct {
  RecordMap map, counts;
  RowFilter filter;
  Buffer input, key, output;
} PartitionMerger;

// Empties partition `index` of `distinct_values`, and appends their counts to `partial_rows`.
Status merge_distinct_values(PartitionMerger *merger, const GroupPlan *plan, size_t index,
                             size_t writer, Message *message);

// Empties partition `index` of `partial_rows`, and replaces `merger->output` with its final rows.
Status merge_partial_rows(PartitionMerger *merger, const KeyFormat *format, size_t index,
                          Message *message);

void partition_merger_free(PartitionMerger *merger);
