#include "ingest/shard.h"

#include "base/cleanup.h"
#include "base/memory.h"

typedef struct {
  size_t shard;
  uint64_t bytes;
} ShardLoad;

static int compare_sizes_descending(const void *a, const void *b) {
  const Input *x = *(const Input *const *)a, *y = *(const Input *const *)b;
  if (x->size != y->size) return x->size > y->size ? -1 : 1;
  int order = strcmp(x->origin, y->origin);
  return order ? order : strcmp(x->name, y->name);
}

static int compare_loads(const void *a, const void *b) {
  const ShardLoad *x = a, *y = b;
  if (x->bytes != y->bytes) return x->bytes < y->bytes ? -1 : 1;
  return x->shard < y->shard ? -1 : 1;
}

Status shard_select(Input *inputs, size_t *count, size_t shard, size_t shard_count,
                    Message *message) {
  if (shard >= shard_count)
    return fail(message, STATUS_USAGE, "--shard %zu/%zu: shards are numbered from 0 to %zu", shard,
                shard_count, shard_count - 1);
  if (*count == 0) return STATUS_OK;
  shard_count = min_size(shard_count, *count);
  SCOPED_FREE const Input **sorted = calloc(*count, sizeof *sorted);
  // Duplicates remain in shard 0, which reports them.
  SCOPED_FREE size_t *shards = calloc(*count, sizeof *shards);
  SCOPED_FREE ShardLoad *loads = calloc(shard_count, sizeof *loads);
  if (!sorted || !shards || !loads) return fail_no_memory(message);
  size_t unique_count = 0, selected_count = 0;
  for (size_t i = 0; i < *count; i++)
    if (!inputs[i].duplicate_of) sorted[unique_count++] = &inputs[i];
  qsort(sorted, unique_count, sizeof *sorted, compare_sizes_descending);

  // Each round assigns one input to each shard, the largest input to the least loaded shard. The
  // loads then differ by at most the size of the largest input.
  for (size_t i = 0; i < shard_count; i++) loads[i].shard = i;
  for (size_t i = 0; i < unique_count; i++) {
    if (i % shard_count == 0) qsort(loads, shard_count, sizeof *loads, compare_loads);
    ShardLoad *load = &loads[i % shard_count];
    load->bytes += sorted[i]->size;
    shards[sorted[i] - inputs] = load->shard;
  }
  for (size_t i = 0; i < *count; i++)
    if (shards[i] == shard)
      inputs[selected_count++] = inputs[i];
    else
      input_free(&inputs[i]);
  *count = selected_count;
  return STATUS_OK;
}
