#include "ingest/unpack/archive.h"

#include "base/directory_walk.h"
#include "ingest/paths.h"
#include "ingest/unpack/cpio_links.h"
#include "ingest/unpack/trailer.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

// Each restart parses the member list again.
enum { MAX_RESTARTS = 256 };

static const char *const FORMAT_NAMES[] = {[FORMAT_TAR] = "tar",
                                           [FORMAT_CPIO] = "cpio",
                                           [FORMAT_AR] = "ar",
                                           [FORMAT_ZIP] = "zip",
                                           [FORMAT_7Z] = "7z"};

typedef struct {
  Container container;
  ArchiveSource source;
  struct archive *archive;
  UnpackQuota *quota;
  uint64_t stream_offset;   // after `stream_block`
  StreamBlock stream_block; // the last one that libarchive received
  Buffer lookahead;         // see trailer_find_next_archive
  Status stream_status;     // saved because libarchive would replace or drop the stream's error
  Message stream_message;
  bool in_member, is_deb, has_deb_data, ended;
  size_t header_count, restart_count;
  CpioLinks links;
  Message unsupported_reason; // of the current member
  // The current member's data. `block` starts at `block_offset`; a sparse hole may precede it.
  uint64_t offset, block_offset, size;
  StreamBlock block;
  bool data_ended, data_failed;
} ArchiveContainer;

// libarchive converts names to the thread's locale. If that fails it keeps the raw bytes of a tar
// name, which is desirable because conversion also composes accents, but drops a zip or 7z name.
static locale_t bytes_locale, utf8_locale;
static void load_locales() {
  bytes_locale = newlocale(LC_CTYPE_MASK, "C", 0);
  utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", 0);
}

static la_ssize_t on_read(struct archive *, void *context, const void **bytes) {
  ArchiveContainer *self = context;
  StreamBlock block = {};
  if (self->stream_status == STATUS_OK)
    self->stream_status = stream_read(self->source.stream, &block, &self->stream_message);
  if (self->stream_status != STATUS_OK) return ARCHIVE_FATAL;
  if (format_needs_seeking(self->source.format))
    block.size = min_size(block.size, self->source.end - self->stream_offset);
  self->stream_offset += block.size;
  self->stream_block = block;
  *bytes = block.bytes;
  return (la_ssize_t)block.size;
}

static la_int64_t on_seek(struct archive *, void *context, la_int64_t offset, int whence) {
  ArchiveContainer *self = context;
  const ArchiveSource *source = &self->source;
  uint64_t base = whence == SEEK_END   ? source->end
                  : whence == SEEK_CUR ? self->stream_offset
                                       : source->start;
  uint64_t target = base + (uint64_t)offset;
  if (target < source->start || target > source->end) return ARCHIVE_FATAL;
  self->stream_offset = target;
  stream_seek(source->stream, target);
  return (la_int64_t)(target - source->start);
}

static Status fail_corrupt(const ArchiveContainer *self, const char *cause, Message *message) {
  if (self->stream_status != STATUS_OK) {
    *message = self->stream_message;
    return self->stream_status;
  }
  return fail(message, STATUS_CORRUPT, "the %s archive is corrupt: %.*s",
              FORMAT_NAMES[self->source.format], (int)strcspn(cause, "\n"), cause);
}

// Returns true if the last libarchive call failed on a compression method or on encryption.
static bool is_unsupported(const ArchiveContainer *self) {
  const char *cause = archive_error_string(self->archive);
  return cause && self->stream_status == STATUS_OK &&
         (strcasestr(cause, "unsupported") || strstr(cause, "not supported") ||
          strstr(cause, "codec ID"));
}

static Status fail_library(const ArchiveContainer *self, Message *message) {
  const char *cause = archive_error_string(self->archive);
  if (is_unsupported(self))
    return fail(message, STATUS_IO, "the %s archive cannot be unpacked: %s",
                FORMAT_NAMES[self->source.format], cause);
  return fail_corrupt(self, cause && *cause ? cause : "it is truncated or malformed", message);
}

// Enables one format and no filter: with autodetection, libarchive can start external programs, or
// parse a list of paths as an mtree archive and open them.
static void enable_format(struct archive *archive, ArchiveFormat format) {
  switch (format) {
  case FORMAT_CPIO: archive_read_support_format_cpio(archive); break;
  case FORMAT_AR: archive_read_support_format_ar(archive); break;
  case FORMAT_ZIP: archive_read_support_format_zip_seekable(archive); break;
  case FORMAT_7Z: archive_read_support_format_7zip(archive); break;
  default: archive_read_support_format_tar(archive);
  }
  if (format_needs_seeking(format)) archive_read_set_seek_callback(archive, on_seek);
}

// Starts a new libarchive reader at `source.start`.
static Status open_reader(ArchiveContainer *self, Message *message) {
  archive_read_free(self->archive);
  self->archive = archive_read_new();
  if (!self->archive) return fail_no_memory(message);
  self->in_member = false;
  self->stream_offset = self->source.start;
  if (format_needs_seeking(self->source.format))
    stream_seek(self->source.stream, self->source.start);
  // The rest of a tar may begin with a corrupt header, which format detection would reject.
  if (self->source.format == FORMAT_TAR && self->source.start > 0)
    archive_read_set_format(self->archive, ARCHIVE_FORMAT_TAR);
  else
    enable_format(self->archive, self->source.format);
  if (archive_read_open(self->archive, self, nullptr, on_read, nullptr) == ARCHIVE_OK)
    return STATUS_OK;
  return fail_corrupt(self, "its first header or its directory is malformed", message);
}

// A member that libarchive cannot decode ends its 7z reader. A new reader decodes nothing while it
// skips the leading members, so it can resume after that one.
static Status restart_after_member(ArchiveContainer *self, Message *message) {
  if (self->source.format != FORMAT_7Z || ++self->restart_count > MAX_RESTARTS)
    return fail_library(self, message);
  TRY(open_reader(self, message));
  struct archive_entry *entry;
  for (size_t i = 0; i < self->header_count; i++) {
    int result = archive_read_next_header(self->archive, &entry);
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN) return fail_library(self, message);
  }
  return STATUS_OK;
}

// Checks for truncation at a header boundary, which libarchive reports as a normal end of archive.
// Then sets `ended`, or opens a concatenated archive.
static Status finish_archive(ArchiveContainer *self, uint64_t members_end, Message *message) {
  ArchiveSource *source = &self->source;
  self->ended = true;
  if (self->stream_status != STATUS_OK) return fail_library(self, message);
  if (format_needs_seeking(source->format)) return STATUS_OK;
  uint64_t trailer_size = self->stream_offset - source->start - members_end;
  if (source->format == FORMAT_AR) {
    if (trailer_size > 0 || self->is_deb != self->has_deb_data)
      return fail_corrupt(self, "it is truncated", message);
    return stream_drain(source->stream, message);
  }
  uint64_t consumed_size = (uint64_t)archive_filter_bytes(self->archive, 0);
  uint64_t unread_size = self->stream_offset - source->start - consumed_size;
  if (source->format == FORMAT_TAR) {
    if (trailer_size < TAR_BLOCK_BYTES && !source->is_compressed)
      return fail_corrupt(self, "it is truncated, with no end marker", message);
    if (consumed_size - members_end == TAR_BLOCK_BYTES && unread_size >= TAR_BLOCK_BYTES)
      return fail_corrupt(self, "a header is overwritten with zeros", message);
  }
  // Otherwise the stream has ended, less than a header after the marker.
  if (unread_size > self->stream_block.size) return stream_drain(source->stream, message);
  stream_unread(source->stream,
                block_skip(self->stream_block, self->stream_block.size - unread_size));
  source->start += consumed_size;
  bool has_next;
  TRY(trailer_find_next_archive(source->format, source->stream, &source->start, &self->lookahead,
                                &has_next, message));
  self->ended = !has_next;
  return has_next ? open_reader(self, message) : STATUS_OK;
}

static void describe_member(ArchiveContainer *self, struct archive_entry *entry, Member *member) {
  *member = (Member){.name = archive_entry_pathname(entry),
                     .link_target = archive_entry_hardlink(entry),
                     .symbolic_link_target = archive_entry_symlink(entry),
                     .size = (uint64_t)archive_entry_size(entry)};
  mode_t type = archive_entry_filetype(entry);
  // Hard links and ar members have no file type. A pax link may have its own data.
  member->type = member->link_target && member->size == 0 ? MEMBER_HARD_LINK
                 : type == AE_IFREG || type == 0          ? MEMBER_FILE
                                                          : MEMBER_SPECIAL;
  if (archive_entry_is_data_encrypted(entry)) member->unreadable_reason = "it is encrypted";
  if (!member->name) {
    member->type = MEMBER_INACCESSIBLE;
    member->name = "?";
    member->unreadable_reason = "its name cannot be decoded";
  }

  if (self->source.format == FORMAT_7Z) self->quota->decompressed += member->size;
  if (!self->source.stream->seek && archive_entry_sparse_count(entry) == 0)
    member->skip_cost = member->size;
  if (self->source.format == FORMAT_AR) {
    self->is_deb |= strcmp(member->name, "debian-binary") == 0;
    member->essential = self->is_deb && strncmp(member->name, "data.tar", strlen("data.tar")) == 0;
    self->has_deb_data |= member->essential;
  }
  self->size = member->size;
}

static Status fetch_block(ArchiveContainer *self, Message *message) {
  const void *bytes;
  la_int64_t offset;
  int result = archive_read_data_block(self->archive, &bytes, &self->block.size, &offset);
  self->data_ended = result == ARCHIVE_EOF;
  if (self->data_ended) {
    self->block.size = 0;
    if (self->source.format == FORMAT_TAR) self->block_offset = self->size; // it may end in a hole
    return STATUS_OK;
  }
  // libarchive reports a CRC mismatch only as a warning.
  if (result != ARCHIVE_OK) return fail_library(self, message);
  self->block.bytes = bytes;
  if (self->block.size) self->block_offset = (uint64_t)offset;
  return STATUS_OK;
}

// libarchive reveals that it lacks a member's compression method only when it reads the data.
static Status check_compression_method(ArchiveContainer *self, Member *member, Message *message) {
  bool is_needed = path_classify(member->name, self->quota->options, &(Language){}) != PATH_OTHER ||
                   strcmp(path_get_basename(member->name), CACHE_TAG_NAME) == 0;
  if (member->type != MEMBER_FILE || member->unreadable_reason || !is_needed) return STATUS_OK;
  // libarchive fails on an empty member that is compressed with LZMA.
  self->data_ended = member->size == 0 && strstr(archive_format_name(self->archive), "(lzma)");
  if (self->data_ended) return STATUS_OK;
  self->data_failed = fetch_block(self, message) != STATUS_OK;
  if (!self->data_failed || !is_unsupported(self)) return STATUS_OK;
  message_set(&self->unsupported_reason, "its compression method is not supported: %s",
              archive_error_string(self->archive));
  member->unreadable_reason = self->unsupported_reason.text;
  return STATUS_OK;
}

static Status skip_data(ArchiveContainer *self, Message *message) {
  bool is_stuck = self->data_failed && self->source.format == FORMAT_7Z;
  if (!is_stuck && archive_read_data_skip(self->archive) == ARCHIVE_OK) return STATUS_OK;
  if (!is_unsupported(self)) return fail_library(self, message);
  TRY(restart_after_member(self, message));
  return archive_read_data_skip(self->archive) == ARCHIVE_OK ? STATUS_OK
                                                             : fail_library(self, message);
}

// Sets `entry` to null at the end of an archive.
static Status read_entry(ArchiveContainer *self, struct archive_entry **entry, Message *message) {
  if (self->in_member) TRY(skip_data(self, message));
  self->data_failed = false;
  uint64_t members_end = (uint64_t)archive_filter_bytes(self->archive, 0);
  int result = archive_read_next_header(self->archive, entry);
  if (result == ARCHIVE_EOF) {
    *entry = nullptr;
    return finish_archive(self, members_end, message);
  }
  // On a retry, libarchive would silently skip that member.
  if (result == ARCHIVE_RETRY) return fail_corrupt(self, "a header fails its checksum", message);
  // The only harmless header warnings are those about the encoding of a name.
  const char *warning = result == ARCHIVE_WARN ? archive_error_string(self->archive) : nullptr;
  if (result != ARCHIVE_OK && !(warning && strstr(warning, "be converted")))
    return fail_library(self, message);
  self->in_member = true;
  self->header_count++;
  return STATUS_OK;
}

static Status read_next_header(ArchiveContainer *self, Member *member, Message *message) {
  self->offset = self->block_offset = self->block.size = 0;
  self->data_ended = false;
  while (!self->ended) {
    struct archive_entry *entry;
    TRY(read_entry(self, &entry, message));
    if (!entry || archive_entry_filetype(entry) == AE_IFDIR) continue;
    describe_member(self, entry, member);
    if (format_needs_seeking(self->source.format))
      return check_compression_method(self, member, message);
    if (self->source.format != FORMAT_CPIO || archive_entry_nlink(entry) < 2 ||
        archive_entry_filetype(entry) != AE_IFREG)
      return STATUS_OK;
    TRY(cpio_links_add(&self->links, member, message));
    if (member->size > 0) return STATUS_OK;
  }
  *member = cpio_links_next(&self->links);
  self->data_ended = true;
  return STATUS_OK;
}

static Status archive_next(Container *container, Member *member, Message *message) {
  ArchiveContainer *self = (ArchiveContainer *)container;
  locale_t previous =
      uselocale(format_needs_seeking(self->source.format) ? utf8_locale : bytes_locale);
  Status status = read_next_header(self, member, message);
  uselocale(previous);
  return status;
}

static Status archive_read(Container *container, StreamBlock *block, Message *message) {
  static uint8_t zeros[STREAM_BLOCK_BYTES];
  ArchiveContainer *self = (ArchiveContainer *)container;
  if (self->data_failed) return fail_library(self, message);
  while (self->block.size == 0 && !self->data_ended) TRY(fetch_block(self, message));
  if (self->offset < self->block_offset) {
    *block = (StreamBlock){zeros, min_size(sizeof zeros, self->block_offset - self->offset)};
  } else {
    *block = self->block;
    self->block.size = 0;
  }
  self->offset += block->size;
  return STATUS_OK;
}

static void archive_close(Container *container) {
  ArchiveContainer *self = (ArchiveContainer *)container;
  archive_read_free(self->archive);
  buffer_free(&self->lookahead);
  cpio_links_free(&self->links);
  free(self);
}

Status archive_container_open(ArchiveSource source, UnpackQuota *quota, Container **container,
                              Message *message) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_locales);
  ArchiveContainer *self = malloc(sizeof *self);
  if (!self) return fail_no_memory(message);
  *self = (ArchiveContainer){
      .container = {.next = archive_next, .read = archive_read, .close = archive_close},
      .source = source,
      .quota = quota,
  };
  return container_finish_open(&self->container, open_reader(self, message), container);
}
