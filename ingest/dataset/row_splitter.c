#include "ingest/dataset/row_splitter.h"

#include "ingest/content.h"
#include "ingest/dataset/row.h"
#include "ingest/paths.h"

// Like a tar header, each row counts towards --max-unpacked, which thereby bounds the manifest.
enum { ROW_OVERHEAD_BYTES = 512 };

static size_t get_bom_size(StreamBlock block) {
  return BLOCK_HAS(block, 0, "\xEF\xBB\xBF") ? 3 : 0;
}

static StreamBlock skip_whitespace(StreamBlock block) {
  while (block.size && *block.bytes && strchr(" \t\r\n", *block.bytes))
    block = block_skip(block, 1);
  return block;
}

bool is_dataset(StreamBlock head, const char *name, const IngestOptions *options) {
  if (BLOCK_HAS(head, 0, ROW_STREAM_MAGIC)) return true;
  if (head.size == 0 || path_classify(name, options, &(Language){}) != PATH_OTHER) return false;
  StreamBlock text = skip_whitespace(block_skip(head, get_bom_size(head)));
  if (BLOCK_HAS(text, 0, "{")) return true;
  // Failed downloads have their own error messages.
  return path_is_json_lines(name) && !BLOCK_HAS(text, 0, "<") && !is_lfs_pointer(head) &&
         !block_is_all_zeros(head);
}

Status row_splitter_open(RowSplitter *splitter, ByteStream *stream, UnpackQuota *quota,
                         Message *message) {
  StreamBlock head;
  TRY(stream_peek(stream, &head, message));
  *splitter = (RowSplitter){stream, quota, .is_binary = BLOCK_HAS(head, 0, ROW_STREAM_MAGIC)};
  return splitter->is_binary ? stream_skip(stream, sizeof ROW_STREAM_MAGIC - 1, message)
                             : STATUS_OK;
}

// An escape takes up to 6 bytes per byte of content, and a row also has other columns.
static uint64_t get_max_row_size(const IngestOptions *options) {
  return min_size(6 * options->max_file_size, options->max_file_size + (512 << 20)) + (1 << 20);
}

// Leaves `unread` empty only at the end of the stream.
static Status refill_block(RowSplitter *self, Message *message) {
  if (self->unread.size) return STATUS_OK;
  TRY(stream_read(self->stream, &self->unread, message));
  self->quota->extracted += self->unread.size;
  return quota_check(self->quota, 0, message);
}

// Consumes `size` bytes, and appends them to `bytes` unless it is null.
static Status read_exactly(RowSplitter *self, uint64_t size, Buffer *bytes, Message *message) {
  while (size > 0) {
    TRY(refill_block(self, message));
    size_t count = min_size(size, self->unread.size);
    if (count == 0) return fail(message, STATUS_CORRUPT, "the stream of rows is truncated");
    if (bytes) buffer_append(bytes, self->unread.bytes, count);
    self->unread = block_skip(self->unread, count);
    size -= count;
  }
  return bytes && bytes->failed ? fail_no_memory(message) : STATUS_OK;
}

static Status split_binary_row(RowSplitter *self, Buffer *bytes, SplitResult *result,
                               Message *message) {
  size_t start = bytes->size;
  RowHeader header;
  TRY(read_exactly(self, sizeof header, bytes, message));
  memcpy(&header, bytes->bytes + start, sizeof header);
  *result = header.sizes[0] == ROW_STREAM_END ? SPLIT_END : SPLIT_ROW;
  for (size_t i = 0; i < ROW_FIELD_COUNT && *result != SPLIT_END; i++) {
    if (header.sizes[i] == ROW_FIELD_NULL) continue;
    if (header.sizes[i] > get_max_row_size(self->quota->options)) *result = SPLIT_OVERSIZED_ROW;
    TRY(read_exactly(self, header.sizes[i], *result == SPLIT_ROW ? bytes : nullptr, message));
  }
  return STATUS_OK;
}

static Status split_line(RowSplitter *self, Buffer *bytes, SplitResult *result, Message *message) {
  size_t start = bytes->size;
  uint64_t line_size = 0, max_size = get_max_row_size(self->quota->options);
  for (const uint8_t *newline = nullptr; !newline;) {
    TRY(refill_block(self, message));
    if (self->unread.size == 0) break;
    newline = memchr(self->unread.bytes, '\n', self->unread.size);
    size_t count = newline ? (size_t)(newline - self->unread.bytes) + 1 : self->unread.size;
    line_size += count;
    TRY(read_exactly(self, count, line_size <= max_size ? bytes : nullptr, message));
  }
  *result = line_size == 0 ? SPLIT_END : line_size > max_size ? SPLIT_OVERSIZED_ROW : SPLIT_ROW;
  if (*result != SPLIT_ROW) return STATUS_OK;
  // Concatenated files may each start with a BOM.
  StreamBlock line = {bytes->bytes + start, line_size};
  memset(bytes->bytes + start, ' ', get_bom_size(line));
  if (skip_whitespace(line).size == 0) bytes->size = start;
  return STATUS_OK;
}

Status row_splitter_next(RowSplitter *splitter, Buffer *bytes, SplitResult *result,
                         Message *message) {
  size_t start = bytes->size;
  do {
    splitter->row_number++;
    TRY((splitter->is_binary ? split_binary_row : split_line)(splitter, bytes, result, message));
  } while (*result == SPLIT_ROW && bytes->size == start);
  if (*result != SPLIT_ROW) bytes->size = start;
  splitter->quota->extracted += ROW_OVERHEAD_BYTES;
  return STATUS_OK;
}
