#include "ingest/unpack/plain_tar.h"

#include "ingest/unpack/trailer.h"

#include <stdlib.h>

// The fields that are read, at their offsets in POSIX's ustar header and in GNU tar's.
typedef struct {
  char name[100], unused_owner[24], size[12], unused_time_and_checksum[20];
  uint8_t type;
  char link_target[100], magic[8], unused_names_and_device[80];
  union {
    char prefix[155];
    struct {
      char unused_times[41], sparse_map[97], real_size[12];
    } gnu;
  };
  char padding[12];
} TarHeader;
static_assert(sizeof(TarHeader) == TAR_BLOCK_BYTES);

enum { TYPE_FILE = '0', TYPE_SYMLINK = '2', TYPE_DIRECTORY = '5' };
enum { TYPE_LONG_NAME = 'L', TYPE_GLOBAL_HEADER = 'g' };
enum { MAX_EXTENSION_BYTES = 4096 };

typedef struct {
  Container container;
  ArchiveSource source; // `start` is the offset of `headers`
  UnpackQuota *quota;
  Container *fallback;
  Buffer headers; // the blocks that have been read for the next member
  Buffer name, lookahead;
  char link_target[sizeof(TarHeader){}.link_target + 1];
  uint64_t data_size, padding_size; // of the current member, not yet read
  bool ended;
} PlainTar;

static bool is_gnu_header(const TarHeader *header) {
  return memcmp(header->magic, "ustar  ", sizeof header->magic) == 0;
}

// Returns the block at `offset` in `headers` if it is a well-formed header, or else null.
static const TarHeader *parse_header(const PlainTar *self, size_t offset, uint64_t *size) {
  if (self->headers.size < offset + TAR_BLOCK_BYTES) return nullptr;
  StreamBlock block = {self->headers.bytes + offset, TAR_BLOCK_BYTES};
  const TarHeader *header = (const TarHeader *)block.bytes;
  if (memcmp(header->magic, "ustar", 5) != 0 || detect_archive_format(block) != FORMAT_TAR ||
      (is_gnu_header(header) && (*header->gnu.sparse_map || *header->gnu.real_size)))
    return nullptr;
  *size = 0;
  const char *last = &header->size[sizeof header->size - 1];
  for (const char *digit = header->size; digit < last; digit++) {
    if (*digit < '0' || *digit > '7') return nullptr;
    *size = *size * 8 + (uint64_t)(*digit - '0');
  }
  return *last == '\0' || *last == ' ' ? header : nullptr;
}

static void append_field(Buffer *name, const char *field, size_t capacity) {
  buffer_append(name, field, strnlen(field, capacity));
}

static bool ends_with_slash(const Buffer *name) {
  return name->size && name->bytes[name->size - 1] == '/';
}

// Reads the next header and `name`. Sets `header` to null if libarchive must read them instead.
static Status read_header(PlainTar *self, const TarHeader **header, uint64_t *size,
                          Message *message) {
  Buffer *headers = &self->headers, *name = &self->name;
  name->size = 0;
  TRY(stream_read_up_to(self->source.stream, TAR_BLOCK_BYTES, headers, message));
  *header = parse_header(self, 0, size);
  uint8_t type = *header ? (*header)->type : 0;
  if ((type == TYPE_LONG_NAME || type == TYPE_GLOBAL_HEADER) && *size <= MAX_EXTENSION_BYTES) {
    size_t extension_size = *size, offset = TAR_BLOCK_BYTES + round_up(*size, TAR_BLOCK_BYTES);
    TRY(stream_read_up_to(self->source.stream, offset + TAR_BLOCK_BYTES, headers, message));
    *header = parse_header(self, offset, size);
    if (*header && type == TYPE_LONG_NAME)
      append_field(name, (const char *)headers->bytes + TAR_BLOCK_BYTES, extension_size);
  }
  if (!*header) return STATUS_OK;
  if (type != TYPE_LONG_NAME) {
    if (!is_gnu_header(*header)) append_field(name, (*header)->prefix, sizeof(*header)->prefix);
    if (name->size && !ends_with_slash(name)) buffer_append(name, "/", 1);
    append_field(name, (*header)->name, sizeof(*header)->name);
  }
  type = (*header)->type;
  bool is_plain = type == TYPE_FILE ? !ends_with_slash(name)
                                    : (type == TYPE_DIRECTORY || type == TYPE_SYMLINK) && !*size;
  if (!is_plain || name->size == 0) *header = nullptr;
  buffer_append(name, "", 1);
  return name->failed ? fail_no_memory(message) : STATUS_OK;
}

// Sets `ended` at a complete end marker that no archive follows, and otherwise opens `fallback`.
static Status finish_plain_members(PlainTar *self, Message *message) {
  enum { END_MARKER_BYTES = 2 * TAR_BLOCK_BYTES };
  ByteStream *stream = self->source.stream;
  TRY(stream_read_up_to(stream, END_MARKER_BYTES, &self->headers, message));
  StreamBlock headers = {self->headers.bytes, self->headers.size};
  if (headers.size == END_MARKER_BYTES && block_is_all_zeros(headers)) {
    bool has_next;
    self->source.start += headers.size;
    TRY(trailer_find_next_archive(FORMAT_TAR, stream, &self->source.start, &self->lookahead,
                                  &has_next, message));
    self->ended = !has_next;
    if (self->ended) return STATUS_OK;
  } else {
    stream_unread(stream, headers);
  }
  return archive_container_open(self->source, self->quota, &self->fallback, message);
}

// Reads a block of at most `*remaining_size` bytes, which is empty only if that is 0.
static Status read_data(PlainTar *self, uint64_t *remaining_size, StreamBlock *block,
                        Message *message) {
  *block = (StreamBlock){};
  if (*remaining_size == 0) return STATUS_OK;
  TRY(stream_read_limited(self->source.stream, *remaining_size, block, message));
  *remaining_size -= block->size;
  if (block->size) return STATUS_OK;
  return fail(message, STATUS_CORRUPT, "the tar archive is corrupt: it is truncated");
}

static Status plain_tar_next(Container *container, Member *member, Message *message) {
  PlainTar *self = (PlainTar *)container;
  StreamBlock skipped;
  while (self->data_size) TRY(read_data(self, &self->data_size, &skipped, message));
  while (self->padding_size) TRY(read_data(self, &self->padding_size, &skipped, message));
  while (!self->fallback && !self->ended) {
    const TarHeader *header;
    uint64_t size;
    self->headers.size = 0;
    TRY(read_header(self, &header, &size, message));
    if (!header) {
      TRY(finish_plain_members(self, message));
      break;
    }
    self->data_size = size;
    self->padding_size = round_up(size, TAR_BLOCK_BYTES) - size;
    self->source.start += self->headers.size + size + self->padding_size;
    if (header->type == TYPE_DIRECTORY) continue;
    *member = (Member){.type = header->type == TYPE_FILE ? MEMBER_FILE : MEMBER_SPECIAL,
                       .name = (const char *)self->name.bytes,
                       .size = size,
                       .skip_cost = self->source.stream->seek ? 0 : size};
    if (header->type == TYPE_SYMLINK)
      member->symbolic_link_target =
          memcpy(self->link_target, header->link_target, sizeof header->link_target);
    return STATUS_OK;
  }
  *member = (Member){.type = MEMBER_END};
  return self->fallback ? self->fallback->next(self->fallback, member, message) : STATUS_OK;
}

static Status plain_tar_read(Container *container, StreamBlock *block, Message *message) {
  PlainTar *self = (PlainTar *)container;
  return self->fallback ? self->fallback->read(self->fallback, block, message)
                        : read_data(self, &self->data_size, block, message);
}

static void plain_tar_close(Container *container) {
  PlainTar *self = (PlainTar *)container;
  if (self->fallback) self->fallback->close(self->fallback);
  buffer_free(&self->headers);
  buffer_free(&self->name);
  buffer_free(&self->lookahead);
  free(self);
}

Status plain_tar_open(ArchiveSource source, UnpackQuota *quota, Container **container,
                      Message *message) {
  PlainTar *self = malloc(sizeof *self);
  if (!self) return fail_no_memory(message);
  *self = (PlainTar){.container = {plain_tar_next, plain_tar_read, .close = plain_tar_close},
                     .source = source,
                     .quota = quota};
  *container = &self->container;
  return STATUS_OK;
}
