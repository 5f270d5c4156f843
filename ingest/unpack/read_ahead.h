// Runs a block producer on a separate thread, several blocks ahead of the consumer.
#pragma once

#include "ingest/unpack/stream.h"

// Writes up to STREAM_BLOCK_BYTES to `output`. Sets `size` to 0 at the end of the stream.
typedef Status BlockProducer(void *context, uint8_t *output, size_t *size, Message *message);

typedef struct ReadAhead ReadAhead;

// Returns null if the thread cannot be created.
ReadAhead *read_ahead_start(BlockProducer *produce, void *context);
// Like stream_read. A failure is returned after the blocks that were produced before it.
Status read_ahead_next(ReadAhead *self, StreamBlock *block, Message *message);
void read_ahead_stop(ReadAhead *self);
