// Removes the compression layers of a stream and detects the format of its content.
#include "ingest/unpack/container.h"

#include "base/cleanup.h"
#include "base/json.h"
#include "ingest/content.h"
#include "ingest/dataset/row_splitter.h"
#include "ingest/paths.h"
#include "ingest/unpack/archive.h"
#include "ingest/unpack/decompress.h"
#include "ingest/unpack/envelope.h"
#include "ingest/unpack/plain_tar.h"

#include <inttypes.h>

// A web server may compress a .tar.gz a second time.
enum { MAX_CODEC_LAYERS = 2 };

typedef struct {
  Container container;
  ByteStream *layers[MAX_CODEC_LAYERS + 1]; // the decoders, then optionally an in-memory copy
  size_t layer_count;
  ByteStream *content; // the last layer, or the caller's stream
  Container *archive;  // null for a single source or an empty zip
  char *source_name;
  bool ended;
} StreamContainer;

static Status stream_container_next(Container *container, Member *member, Message *message) {
  StreamContainer *self = (StreamContainer *)container;
  if (self->archive) return self->archive->next(self->archive, member, message);
  *member = (Member){.type = self->ended ? MEMBER_END : MEMBER_FILE,
                     .name = self->source_name,
                     .size = self->content->size};
  self->ended = true;
  return STATUS_OK;
}

static Status stream_container_read(Container *container, StreamBlock *block, Message *message) {
  StreamContainer *self = (StreamContainer *)container;
  return self->archive ? self->archive->read(self->archive, block, message)
                       : stream_read(self->content, block, message);
}

static void stream_container_close(Container *container) {
  StreamContainer *self = (StreamContainer *)container;
  if (self->archive) self->archive->close(self->archive);
  while (self->layer_count) stream_close(self->layers[--self->layer_count]);
  free(self->source_name);
  free(self);
}

// Returns the name of a format that is recognized but cannot be read, or null.
static const char *get_unsupported_format(StreamBlock head) {
  if (BLOCK_HAS(head, 0, "\x1F\x9D")) return "compress (.Z)";
  if (BLOCK_HAS(head, 0, "\x89LZO")) return "lzop";
  if (BLOCK_HAS(head, 0, "LZIP")) return "lzip, before liblzma 5.4,";
  if (BLOCK_HAS(head, 0, "\2\x21\x4C\x18")) return "legacy lz4";
  if (BLOCK_HAS(head, 0, "Rar!\x1A\7")) return "RAR";
  return BLOCK_HAS(head, 0, "07070X") ? "an RPM payload with files over 4 GB" : nullptr;
}

static const char *explain_unknown_format(StreamBlock head, PathKind kind) {
  char text[STREAM_HEAD_BYTES + 1] = "";
  memcpy(text, head.bytes, head.size);
  if (head.size == 0) return "it is empty";
  if (block_is_all_zeros(head))
    return "it begins with nothing but zeros, like an unfinished download";
  if (BLOCK_HAS(head, 257, "ustar")) return "its first tar header is corrupt or truncated";
  if (strcasestr(text, "<html") || strcasestr(text, "<!doctype html"))
    return "it is an HTML page, not an archive";
  if (is_lfs_pointer(head)) return "it is a Git LFS pointer";
  if (kind == PATH_OTHER)
    return "it is neither an archive nor a .c, .h or .rs file; --lang adds other extensions";
  return "it is truncated or is not an archive: its first bytes match no known format";
}

static Status fail_unknown_format(StreamBlock head, PathKind kind, Message *message) {
  const char *format = get_unsupported_format(head);
  if (format)
    return fail(message, STATUS_IO, "%s is not supported; unpack it, or pipe a tar in as NAME=-",
                format);
  return fail(message, STATUS_CORRUPT, "%s", explain_unknown_format(head, kind));
}

static Status copy_to_memory(StreamContainer *self, uint64_t limit, Message *message) {
  SCOPED(buffer_free) Buffer copy = {};
  bool complete;
  TRY(stream_read_all(self->content, limit, &copy, &complete, message));
  if (!complete)
    return fail(message, STATUS_LIMIT,
                "a zip or 7z in a pipe or an archive is held in memory, and this one is over "
                "%" PRIu64 " bytes; --max-file-size raises the limit",
                limit);
  self->content = self->layers[self->layer_count++] = stream_from_buffer(&copy);
  return self->content ? STATUS_OK : fail_no_memory(message);
}

// Opens a zip, or content of an unknown format, which may be a zip that follows a program.
static Status open_zip(StreamContainer *self, StreamBlock head, PathKind kind, UnpackQuota *quota,
                       Message *message) {
  bool has_magic = detect_archive_format(head) == FORMAT_ZIP;
  bool starts_with_member = BLOCK_HAS(head, 0, "PK\3\4");
  Message cause;
  Status status = fail_unknown_format(head, kind, &cause);
  if (has_magic)
    message_set(&cause, "the zip archive is corrupt: it is truncated, with no central directory");
  if (has_magic || (self->layer_count == 0 && !BLOCK_HAS(head, 257, "ustar"))) {
    ZipExtent zip = {};
    Status read_status = self->content->seek
                             ? STATUS_OK
                             : copy_to_memory(self, quota->options->max_file_size, message);
    if (read_status == STATUS_OK) read_status = find_zip_extent(self->content, &zip, message);
    if (has_magic || read_status != STATUS_LIMIT) TRY(read_status);
    // After a member, a zip with an offset is a stored member of a zip that is truncated.
    if (zip.end && (has_magic ? !starts_with_member || zip.start == 0 : zip.ends_stream)) {
      // libarchive does not recognize an empty zip, which is only an end record.
      self->ended = zip.end - zip.start == ZIP_END_RECORD_BYTES;
      if (self->ended) return STATUS_OK;
      return archive_container_open(
          (ArchiveSource){FORMAT_ZIP, self->content, zip.start, zip.end, false}, quota,
          &self->archive, message);
    }
  }
  *message = cause;
  return status;
}

static Status fail_parquet(const char *path, Message *message) {
  SCOPED(buffer_free) Buffer literal = {};
  json_append_escaped(&literal, path, strlen(path));
  if (literal.failed) return fail_no_memory(message);
  return fail(message, STATUS_IO,
              "Parquet is read in Python: import lexmill, pyarrow.dataset; lexmill.ingest("
              "\"tokens.db\", pyarrow.dataset.dataset(\"%.*s\").scanner().to_reader())",
              (int)literal.size, (const char *)literal.bytes);
}

static Status open_layers(StreamContainer *self, const char *path, UnpackQuota *quota,
                          ByteStream **rows, Message *message) {
  const char *name = path_get_basename(path);
  Language language;
  PathKind kind = path_classify(name, quota->options, &language);
  // A single source of unknown size may reach --max-file-size, so avoid the threads' extra memory.
  unsigned thread_count = kind == PATH_COMPRESSED_SOURCE ? 1 : quota->thread_count;
  StreamBlock head;
  ArchiveFormat format;
  TRY(stream_peek(self->content, &head, message));
  if (is_rpm(head)) TRY(skip_rpm_headers(self->content, message));
  for (;;) {
    TRY(stream_peek(self->content, &head, message));
    format = detect_archive_format(head);
    const StreamCodec *codec = detect_codec(head);
    if (format != FORMAT_NONE || !codec || self->layer_count == MAX_CODEC_LAYERS) break;
    TRY(decompress_open(codec, self->content, thread_count, quota, &self->content, message));
    self->layers[self->layer_count++] = self->content;
  }

  if (rows && format == FORMAT_NONE && is_dataset(head, name, quota->options)) {
    *rows = self->content;
    self->ended = true;
    return STATUS_OK;
  }
  if (rows && BLOCK_HAS(head, 0, "PAR1\x15")) return fail_parquet(path, message);

  bool compressed = self->layer_count > 0;
  if (format == FORMAT_NONE &&
      (kind == PATH_SOURCE || (kind == PATH_COMPRESSED_SOURCE && compressed))) {
    self->source_name =
        strndup(name, kind == PATH_SOURCE ? strlen(name) : path_get_stem_length(name));
    return self->source_name ? STATUS_OK : fail_no_memory(message);
  }
  // An empty tar is all zeros. Only the codec's checksum distinguishes it from a zero-filled file.
  if (compressed && block_is_all_zeros(head)) format = FORMAT_TAR;
  if (format == FORMAT_NONE || format == FORMAT_ZIP)
    return open_zip(self, head, kind, quota, message);
  if (format_needs_seeking(format) && !self->content->seek)
    TRY(copy_to_memory(self, quota->options->max_file_size, message));
  ArchiveSource source = {format, self->content, 0, self->content->size, compressed};
  if (format == FORMAT_TAR) return plain_tar_open(source, quota, &self->archive, message);
  return archive_container_open(source, quota, &self->archive, message);
}

Status container_open(ByteStream *stream, const char *name, UnpackQuota *quota,
                      Container **container, Message *message) {
  return container_open_input(stream, name, quota, container, nullptr, message);
}

Status container_open_input(ByteStream *stream, const char *name, UnpackQuota *quota,
                            Container **container, ByteStream **rows, Message *message) {
  if (rows) *rows = nullptr;
  StreamContainer *self = malloc(sizeof *self);
  if (!self) return fail_no_memory(message);
  *self = (StreamContainer){.content = stream};
  self->container =
      (Container){stream_container_next, stream_container_read, .close = stream_container_close};
  Status status = open_layers(self, name, quota, rows, message);
  return container_finish_open(&self->container, status, container);
}
