// Groups the selected tokens on all cores, in bounded memory, and reads the groups in sorted order.
//
//   SCOPED_POINTER(aggregation_close) Aggregation *aggregation = nullptr;
//   TRY(aggregation_open(&cache, &aggregation, message));
//   TRY(aggregation_compute(aggregation, &request, &files, &tokens, message));
//   TRY(aggregation_next(aggregation, &row, message)); // repeat until `row` is null
//
// It has three stages, each on all cores:
//   1. Group one segment at a time, and partition the partial rows by hash (segment_groups.h).
//   2. Combine one partition at a time, and omit the rows that are not needed (partition_merger.h).
//   3. Sort the remaining rows (sorted_records.h).
// Partitions beyond LEXMILL_GROUP_MEMORY bytes, from the environment, go to a temporary file.
// Call these functions on the connection's thread.
#pragma once

#include "query/aggregate/group_row.h"
#include "query/scan/selection.h"

typedef struct Aggregation Aggregation;

Status aggregation_open(SegmentCache *cache, Aggregation **result, Message *message);
// `aggregation` may be null.
void aggregation_close(Aggregation *aggregation);
DEFINE_POINTER_CLEANUP(Aggregation, aggregation_close)

// Replaces the rows with those of `request`. Ignores tokens->output_flags.
Status aggregation_compute(Aggregation *aggregation, const AggregateRequest *request,
                           FileFilter *files, const TokenFilter *tokens, Message *message);

// Sets `row` to the next row, which is valid until the next call, or to null.
Status aggregation_next(Aggregation *aggregation, const GroupRow **row, Message *message);
// Restarts at the first row whose first key, which must be an ascending text, is at least `text`.
Status aggregation_seek(Aggregation *aggregation, Text text, Message *message);

// The number of segments that aggregation_compute last read.
size_t aggregation_count_segments(const Aggregation *aggregation);
