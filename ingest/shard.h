// Partitions inputs among the tasks of a job array. Each task computes the same partition.
#pragma once

#include "ingest/input.h"

// Keeps the inputs of `shard`, in order, and frees the others. Shards have nearly equal bytes and
// differ in count by at most one. The partition depends only on the inputs' real paths and sizes.
Status shard_select(Input *inputs, size_t *count, size_t shard, size_t shard_count,
                    Message *message);
