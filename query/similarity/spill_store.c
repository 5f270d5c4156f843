#include "query/similarity/spill_store.h"

#include "base/atomic_file.h"
#include "base/cleanup.h"
#include "query/similarity/job.h"

#include <fcntl.h>

enum { MIN_BLOCK_BYTES = 1 << 16, MAX_BLOCK_BYTES = 1 << 26 };

struct SpillBlock {
  SpillBlock *older;
  uint8_t bytes[];
};

void spill_store_free(SpillStore *store) {
  if (!store->path) return;
  while (store->newest) {
    SpillBlock *block = store->newest;
    store->newest = block->older;
    free(block);
  }
  close_descriptor(&store->descriptor);
  store->descriptor = -1;
}

// Returns null at the memory limit, or if the allocation fails.
static uint8_t *allocate_record(SpillStore *store, size_t size) {
  if (!store->newest || size > store->block_capacity - store->block_used) {
    size_t capacity = min_size(2 * store->block_capacity + MIN_BLOCK_BYTES, MAX_BLOCK_BYTES);
    capacity = min_size(max_size(capacity, size), store->available_bytes);
    SpillBlock *block = capacity < size ? nullptr : allocate_table(1, sizeof *block + capacity);
    if (!block) return nullptr;
    block->older = store->newest;
    store->newest = block;
    store->available_bytes -= capacity;
    store->block_capacity = capacity;
    store->block_used = 0;
  }
  store->block_used += size;
  return store->newest->bytes + store->block_used - size;
}

static Status fail_spill_io(const SpillStore *store, Message *message) {
  return fail(message, STATUS_IO, "temporary file next to %s, for data beyond --memory: %s",
              store->path, strerror(errno));
}

static Status reserve_record(SpillStore *store, size_t size, uint8_t **memory, uint64_t *offset,
                             Message *message) {
  SCOPED_LOCK(&store->lock);
  *memory = allocate_record(store, round_up(size, sizeof(uint64_t)));
  if (*memory) return STATUS_OK;
  if (store->descriptor < 0) {
    SCOPED(atomic_file_close) AtomicFile file = {};
    TRY_WITH_PREFIX(atomic_file_open(&file, store->path, message), message,
                    "temporary file for data beyond --memory");
    store->descriptor = open(file.temporary_path, O_RDWR | O_CLOEXEC);
    if (store->descriptor < 0) return fail_spill_io(store, message);
  }
  *offset = store->file_size;
  store->file_size += size;
  return STATUS_OK;
}

Status spill_store_add(SpillStore *store, const void *bytes, size_t size, SpillRecord *record,
                       Message *message) {
  uint8_t *memory;
  *record = (SpillRecord){};
  TRY(reserve_record(store, size, &memory, &record->offset, message));
  if (memory) {
    record->bytes = size ? memcpy(memory, bytes, size) : memory;
    return STATUS_OK;
  }
  for (size_t done = 0; done < size;) {
    ssize_t count = pwrite(store->descriptor, (const char *)bytes + done, size - done,
                           (off_t)(record->offset + done));
    if (count < 0) return fail_spill_io(store, message);
    done += (size_t)count;
  }
  return STATUS_OK;
}

Status spill_store_read(const SpillStore *store, SpillRecord record, size_t size, Buffer *scratch,
                        const void **view, Message *message) {
  *view = record.bytes;
  if (record.bytes) return STATUS_OK;
  scratch->size = 0;
  uint8_t *copy = buffer_reserve(scratch, size + 1);
  if (!copy) return fail_no_memory(message);
  for (size_t done = 0; done < size;) {
    ssize_t count =
        pread(store->descriptor, copy + done, size - done, (off_t)(record.offset + done));
    if (count == 0) errno = EIO;
    if (count <= 0) return fail_spill_io(store, message);
    done += (size_t)count;
  }
  *view = copy;
  return STATUS_OK;
}
