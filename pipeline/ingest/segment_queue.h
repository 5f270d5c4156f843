// A queue of encoded segments from the workers to the writer thread. It is bounded in bytes, so a
// slow disk applies backpressure to the workers.
#pragma once

#include "store/encode/encoder.h"

typedef struct SegmentQueue SegmentQueue;

Status segment_queue_open(size_t producer_count, SegmentQueue **result, Message *message);
// The queue must be empty.
void segment_queue_close(SegmentQueue *queue);

// Blocks while the queue is full. Takes ownership of `segment`, even on failure.
Status segment_queue_push(SegmentQueue *queue, EncodedSegment *segment, Message *message);
// Signals that one producer has finished pushing.
void segment_queue_finish_producer(SegmentQueue *queue);

// Sets `segments` to the `*count` oldest segments, at most `capacity`, which are valid until the
// next call. There are none if the queue is still empty at `deadline`, a value of
// get_monotonic_seconds(), and a small segment may be delayed until then. Returns false once all
// producers have finished and the queue is empty.
bool segment_queue_pop(SegmentQueue *queue, double deadline, EncodedSegment **segments,
                       size_t capacity, size_t *count);
