#include "ingest/unpack/stream.h"

#include <stdlib.h>

Status stream_read(ByteStream *stream, StreamBlock *block, Message *message) {
  for (size_t i = 0; i < COUNT_OF(stream->peeked); i++) {
    *block = stream->peeked[i];
    stream->peeked[i].size = 0;
    if (block->size) return STATUS_OK;
  }
  return stream->read(stream, block, message);
}

void stream_unread(ByteStream *stream, StreamBlock block) {
  if (block.size == 0) return;
  if (stream->peeked[0].size) stream->peeked[1] = stream->peeked[0];
  stream->peeked[0] = block;
}

Status stream_read_limited(ByteStream *stream, uint64_t limit, StreamBlock *block,
                           Message *message) {
  TRY(stream_read(stream, block, message));
  size_t count = min_size(block->size, limit);
  if (count < block->size) stream_unread(stream, block_skip(*block, count));
  block->size = count;
  return STATUS_OK;
}

Status stream_peek(ByteStream *stream, StreamBlock *head, Message *message) {
  size_t size = 0;
  for (StreamBlock block; size < sizeof stream->head; size += block.size) {
    TRY(stream_read_limited(stream, sizeof stream->head - size, &block, message));
    if (block.size == 0) break;
    memmove(stream->head + size, block.bytes, block.size);
  }
  *head = (StreamBlock){stream->head, size};
  stream_unread(stream, *head);
  return STATUS_OK;
}

Status stream_skip(ByteStream *stream, uint64_t count, Message *message) {
  for (StreamBlock block; count > 0; count -= block.size) {
    TRY(stream_read_limited(stream, count, &block, message));
    if (block.size == 0) break;
  }
  return STATUS_OK;
}

Status stream_read_up_to(ByteStream *stream, size_t size, Buffer *buffer, Message *message) {
  for (StreamBlock block; buffer->size < size;) {
    TRY(stream_read_limited(stream, size - buffer->size, &block, message));
    if (block.size == 0) break;
    buffer_append(buffer, block.bytes, block.size);
    if (buffer->failed) return fail_no_memory(message);
  }
  return STATUS_OK;
}

void stream_seek(ByteStream *stream, uint64_t offset) {
  memset(stream->peeked, 0, sizeof stream->peeked);
  stream->seek(stream, offset);
}

Status stream_drain(ByteStream *stream, Message *message) {
  StreamBlock block;
  do TRY(stream_read(stream, &block, message));
  while (block.size);
  return STATUS_OK;
}

Status stream_read_all(ByteStream *stream, uint64_t limit, Buffer *buffer, bool *complete,
                       Message *message) {
  for (StreamBlock block;; limit -= block.size) {
    TRY(stream_read(stream, &block, message));
    *complete = block.size == 0;
    if (*complete || block.size > limit) return STATUS_OK;
    buffer_append(buffer, block.bytes, block.size);
    if (buffer->failed) return fail_no_memory(message);
  }
}

void stream_close(ByteStream *stream) {
  if (stream) stream->close(stream);
}

typedef struct {
  ByteStream stream;
  Buffer buffer;
  size_t offset;
} BufferStream;

static Status buffer_stream_read(ByteStream *stream, StreamBlock *block, Message *) {
  BufferStream *self = (BufferStream *)stream;
  *block = block_skip((StreamBlock){self->buffer.bytes, self->buffer.size}, self->offset);
  self->offset = self->buffer.size;
  return STATUS_OK;
}

static void buffer_stream_seek(ByteStream *stream, uint64_t offset) {
  ((BufferStream *)stream)->offset = min_size(offset, stream->size);
}

static void buffer_stream_close(ByteStream *stream) {
  buffer_free(&((BufferStream *)stream)->buffer);
  free(stream);
}

ByteStream *stream_from_buffer(Buffer *buffer) {
  BufferStream *self = malloc(sizeof *self);
  if (!self) return nullptr;
  *self = (BufferStream){.buffer = *buffer};
  self->stream = (ByteStream){buffer_stream_read, buffer_stream_seek, buffer_stream_close,
                              .size = buffer->size};
  *buffer = (Buffer){};
  return &self->stream;
}
