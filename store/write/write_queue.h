// Writes to a file on a background thread, in submission order, and coalesces adjacent writes.
//
// Only one thread at a time may call these functions. The background thread starts when the first
// buffer is full, so a small job never creates it. After a write fails, later writes are discarded,
// and the functions return its errno value until write_queue_reset; otherwise they return 0.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct WriteQueue WriteQueue;

// Does not own `descriptor`. Returns null if allocation fails.
WriteQueue *write_queue_create(int descriptor);
// Completes the pending writes. `queue` may be null.
void write_queue_free(WriteQueue *queue);

// Copies `bytes`, of which there are at most 64 KiB. Blocks while all buffers are full.
int write_queue_submit(WriteQueue *queue, const void *bytes, size_t size, int64_t offset);
// The same without a copy: `bytes` must stay valid until no write is pending.
int write_queue_submit_borrowed(WriteQueue *queue, const void *bytes, size_t size, int64_t offset);

// Waits until no write is pending.
int write_queue_drain(WriteQueue *queue);
// Copies the `size` bytes at `offset` from the newest pending write that overlaps them. If it
// returns false, no pending write overlaps them any longer, and the caller reads the file.
bool write_queue_read(WriteQueue *queue, void *bytes, size_t size, int64_t offset);
int write_queue_get_error(const WriteQueue *queue);
// Waits until no write is pending, and clears the error.
void write_queue_reset(WriteQueue *queue);
