// Partitioned streams of records (record.h), in memory up to a budget and beyond it in an unlinked
// temporary file.
//
//   ChunkPool pool;
//   chunk_pool_init(&pool, budget);
//   TRY(partitions_reset(&partitions, &pool, partition_count, writer_count, message));
//   TRY(partitions_append(&partitions, writer, index, record, message)); // one thread per writer
//   TRY(partitions_load(&partitions, index, &records, message));         // one thread per index
#pragma once

#include "query/aggregate/record.h"

// The memory and the file that several Partitions share.
typedef struct {
  size_t budget, chunk_size;
  pthread_mutex_t lock; // guards the rest
  uint8_t **slabs;
  size_t slab_count, slab_capacity, slab_offset;
  uint8_t *free_chunks; // linked through their first bytes
  size_t used_size;
  int file; // or -1
  uint64_t file_size;
} ChunkPool;

void chunk_pool_init(ChunkPool *pool, size_t budget);
// Releases every chunk. The Partitions that use `pool` must be reset before their next use.
void chunk_pool_clear(ChunkPool *pool);
void chunk_pool_free(ChunkPool *pool);

typedef struct {
  uint8_t *bytes; // null if the chunk is in the file
  uint64_t file_offset;
} StoredChunk;

// What one writer has appended to one partition. A record may span chunks.
typedef struct {
  uint8_t *tail;    // the chunk that is being filled, or null
  size_t free_size; // of `tail`
  size_t record_count;
  StoredChunk *chunks; // the full ones
  size_t chunk_count, chunk_capacity;
} ChunkStream;

// A zeroed Partitions is empty.
typedef struct {
  ChunkPool *pool;
  size_t count, writer_count;
  ChunkStream *streams; // `count` for each writer
} Partitions;

Status partitions_reset(Partitions *partitions, ChunkPool *pool, size_t count, size_t writer_count,
                        Message *message);
void partitions_free(Partitions *partitions);

Status chunk_stream_append(ChunkStream *stream, ChunkPool *pool, Text bytes, Message *message);

static inline Status partitions_append(const Partitions *partitions, size_t writer, size_t index,
                                       Text record, Message *message) {
  ChunkStream *stream = &partitions->streams[writer * partitions->count + index];
  stream->record_count++;
  if (record.size + RECORD_PADDING > stream->free_size)
    return chunk_stream_append(stream, partitions->pool, record, message);
  uint8_t *output = stream->tail + partitions->pool->chunk_size - stream->free_size;
  __builtin_prefetch(output + 128, 1);
  put_padded_bytes(output, record);
  stream->free_size -= record.size;
  return STATUS_OK;
}

// Appends each of `records` to the partition that the hash of its key selects, or that of the whole
// record if `hashes_totals`, and clears `records`. The partition count must be a power of 2.
Status partitions_scatter(const Partitions *partitions, size_t writer, Buffer *records,
                          size_t total_count, bool hashes_totals, Message *message);

size_t partitions_count_records(const Partitions *partitions, size_t index);
// Replaces `records` with those of partition `index`.
Status partitions_load(const Partitions *partitions, size_t index, Buffer *records,
                       Message *message);
// Empties partition `index`, and returns its memory to the pool.
void partitions_release(const Partitions *partitions, size_t index);
