// A byte stream that is read in blocks. Streams are layered: a file, its decompressor, a member of
// the tar inside, that member's decompressor. Each returns its own buffer, so no layer copies data.
#pragma once

#include "base/memory.h"
#include "base/status.h"

#include <string.h>

typedef struct {
  const uint8_t *bytes;
  size_t size;
} StreamBlock;

static inline StreamBlock block_skip(StreamBlock block, size_t count) {
  return (StreamBlock){block.bytes + count, block.size - count};
}

static inline bool block_is_all_zeros(StreamBlock block) {
  return block.size && block.bytes[0] == 0 &&
         memcmp(block.bytes, block.bytes + 1, block.size - 1) == 0;
}

// True if `block` contains the bytes of `literal`, including embedded NULs, at `offset`.
#define BLOCK_HAS(block, offset, literal)                                                          \
  ((block).size >= (offset) + sizeof(literal) - 1 &&                                               \
   memcmp((block).bytes + (offset), literal, sizeof(literal) - 1) == 0)

// The size of a stream's buffer. Together with a decoder's window it fits in the per-core cache.
enum { STREAM_BLOCK_BYTES = 128 << 10 };
// Enough to detect any format: the size of a tar header.
enum { STREAM_HEAD_BYTES = 512 };

// The base struct: the first member of each stream implementation.
typedef struct ByteStream ByteStream;
struct ByteStream {
  Status (*read)(ByteStream *stream, StreamBlock *block, Message *message);
  void (*seek)(ByteStream *stream, uint64_t offset); // null unless seekable, which sets `size`
  void (*close)(ByteStream *stream);
  uint64_t size;
  StreamBlock peeked[2]; // peeked or unread, and returned first by stream_read
  uint8_t head[STREAM_HEAD_BYTES];
};

// `block` is valid until the next call, and is empty at the end of the stream.
Status stream_read(ByteStream *stream, StreamBlock *block, Message *message);
// Like stream_read, but returns at most `limit` bytes.
Status stream_read_limited(ByteStream *stream, uint64_t limit, StreamBlock *block,
                           Message *message);
// Returns the next STREAM_HEAD_BYTES, or all of a shorter stream, without consuming them.
Status stream_peek(ByteStream *stream, StreamBlock *head, Message *message);
// Makes `block` the next one read. At most two blocks can be pending.
void stream_unread(ByteStream *stream, StreamBlock block);
// Discards `count` bytes, or all that remain.
Status stream_skip(ByteStream *stream, uint64_t count, Message *message);
// Appends to `buffer` until its size is `size` or the stream ends.
Status stream_read_up_to(ByteStream *stream, size_t size, Buffer *buffer, Message *message);
void stream_seek(ByteStream *stream, uint64_t offset);
// Reads to the end of the stream, so that trailing checksums are verified.
Status stream_drain(ByteStream *stream, Message *message);
// Appends the remaining bytes to `buffer`, or stops with `complete` false if they exceed `limit`.
Status stream_read_all(ByteStream *stream, uint64_t limit, Buffer *buffer, bool *complete,
                       Message *message);
void stream_close(ByteStream *stream);

// Returns a seekable stream that takes ownership of `buffer`, or null when out of memory.
ByteStream *stream_from_buffer(Buffer *buffer);
