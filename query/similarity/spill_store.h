// Immutable byte records, kept in memory up to a limit and in a temporary file beyond it.
//
//   SCOPED(spill_store_free) SpillStore store = SPILL_STORE(path, memory_limit);
//   TRY(spill_store_add(&store, bytes, size, &record, message));
//   TRY(spill_store_read(&store, record, size, &scratch, &view, message));
//
// Adding and reading are thread-safe. The file is created next to `path` on demand and unlinked at
// once, so that a killed process leaves nothing behind.
#pragma once

#include "base/memory.h"
#include "base/status.h"

#include <pthread.h>

typedef struct {
  const uint8_t *bytes; // null if the record is in the file
  uint64_t offset;
} SpillRecord;

typedef struct SpillBlock SpillBlock;

typedef struct {
  const char *path;
  size_t available_bytes; // of memory
  pthread_mutex_t lock;
  SpillBlock *newest;
  size_t block_used, block_capacity;
  int descriptor;
  uint64_t file_size;
} SpillStore;

#define SPILL_STORE(neighbor_path, memory_limit)                                                   \
  ((SpillStore){neighbor_path, memory_limit, PTHREAD_MUTEX_INITIALIZER, .descriptor = -1})

// Accepts a zeroed SpillStore.
void spill_store_free(SpillStore *store);

Status spill_store_add(SpillStore *store, const void *bytes, size_t size, SpillRecord *record,
                       Message *message);

// Sets `view` to the record's first `size` bytes, which may be a copy in `scratch`.
Status spill_store_read(const SpillStore *store, SpillRecord record, size_t size, Buffer *scratch,
                        const void **view, Message *message);

// The record that starts `offset` bytes into `record`.
static inline SpillRecord spill_record_advance(SpillRecord record, size_t offset) {
  return (SpillRecord){record.bytes ? record.bytes + offset : nullptr, record.offset + offset};
}
