#include "pipeline/ingest/hash_backlog.h"

#include "base/clock.h"
#include "ingest/sha256_lanes.h"

#include <stdlib.h>

enum {
  TARGET_BUSY_LANES = 6, // on average; a higher target evicts the sources from the cache
  MAX_BACKLOG_BYTES = 24 << 20,
  MAX_DEFERRED_BYTES = MAX_BACKLOG_BYTES / 2, // per item
  MAX_BACKLOG_ITEMS = 256,
};

static bool can_fill_lanes(size_t total_size, size_t max_source_size) {
  return total_size >= TARGET_BUSY_LANES * max_source_size;
}

// A crate's own hash would otherwise cost more than those of all its sources.
static bool add_input_file(HashBacklog *backlog, InputReader *reader, size_t capacity) {
  uint8_t *bytes = backlog->texts.bytes + backlog->texts.size;
  size_t size;
  if (!reader_defer_input_hash(reader, bytes, capacity, &size)) return false;
  backlog->sources[backlog->source_count++] = (Source){.original = bytes, .original_size = size};
  backlog->texts.size += size;
  backlog->max_source_size = max_size(backlog->max_source_size, size);
  return true;
}

Status hash_backlog_add(HashBacklog *backlog, InputScheduler *scheduler, const WorkItem *item,
                        bool *is_deferred, Message *message) {
  *is_deferred = false;
  if (!has_vector_hash_lanes()) return STATUS_OK;
  const Source *sources = item->buffer->sources;
  size_t count = item->buffer->source_count, total_size = 0, max_source_size = 0;
  for (size_t i = 0; i < count; i++) {
    if (sources[i].original != sources[i].text) return STATUS_OK; // transcoding is rare
    total_size += sources[i].text_size;
    max_source_size = max_size(max_source_size, sources[i].text_size);
  }
  bool is_self_sufficient = backlog->item_count == 0 && total_size >= READ_BUFFER_BYTES / 2 &&
                            can_fill_lanes(total_size, max_source_size);
  if (total_size > MAX_DEFERRED_BYTES || is_self_sufficient) return STATUS_OK;

  // `texts` is allocated once, so pointers into it are stable.
  if (backlog->item_count == 0) {
    if (!buffer_reserve(&backlog->texts, MAX_BACKLOG_BYTES + MAX_DEFERRED_BYTES))
      return fail_no_memory(message);
    backlog->start_time = get_monotonic_seconds();
  }
  if (!ARRAY_RESERVE(backlog->items, backlog->item_capacity, backlog->item_count + 1) ||
      !ARRAY_RESERVE(backlog->sources, backlog->source_capacity, backlog->source_count + count + 1))
    return fail_no_memory(message);
  backlog->items[backlog->item_count++] =
      (DeferredItem){item->job, backlog->source_count, .source_count = count};
  for (size_t i = 0; i < count; i++) {
    Source *copy = &backlog->sources[backlog->source_count++];
    *copy = sources[i];
    copy->original = copy->text = backlog->texts.bytes + backlog->texts.size;
    buffer_append(&backlog->texts, sources[i].text, sources[i].text_size);
  }
  backlog->max_source_size = max_size(backlog->max_source_size, max_source_size);
  backlog->items[backlog->item_count - 1].has_input_file =
      add_input_file(backlog, input_job_get_reader(item->job), MAX_DEFERRED_BYTES - total_size);
  input_scheduler_retain(scheduler, item->job);
  *is_deferred = true;
  return STATUS_OK;
}

bool hash_backlog_is_ready(const HashBacklog *backlog) {
  return backlog->texts.size >= MAX_BACKLOG_BYTES || backlog->item_count >= MAX_BACKLOG_ITEMS ||
         can_fill_lanes(backlog->texts.size, backlog->max_source_size);
}

void hash_backlog_compute_hashes(HashBacklog *backlog) {
  hash_source_contents(backlog->sources, backlog->source_count);
  for (DeferredItem *item = backlog->items; item < backlog->items + backlog->item_count; item++)
    if (item->has_input_file)
      reader_set_input_hash(input_job_get_reader(item->job),
                            &backlog->sources[item->first_source + item->source_count].sha256);
}

void hash_backlog_release(HashBacklog *backlog, InputScheduler *scheduler, bool aborted) {
  for (size_t i = 0; i < backlog->item_count; i++)
    input_scheduler_release(scheduler, backlog->items[i].job, backlog->items[i].files_lexed,
                            aborted);
  backlog->item_count = backlog->source_count = backlog->texts.size = backlog->max_source_size = 0;
}

void hash_backlog_free(HashBacklog *backlog) {
  free(backlog->sources);
  free(backlog->items);
  buffer_free(&backlog->texts);
  *backlog = (HashBacklog){};
}
