#include "cli/file_export.h"

#include "base/json.h"
#include "base/map.h"

#include <archive.h>
#include <archive_entry.h>
#include <openssl/evp.h>

struct ExportCodec {
  const char *suffix, *tar_suffix;
  int (*add_filter)(struct archive *archive);
};

const ExportCodec *find_export_codec(const char *path, size_t *stem_length, bool *is_tar) {
  static const ExportCodec CODECS[] = {{".gz", ".tgz", archive_write_add_filter_gzip},
                                       {".bz2", ".tbz2", archive_write_add_filter_bzip2},
                                       {".xz", ".txz", archive_write_add_filter_xz},
                                       {".zst", ".tzst", archive_write_add_filter_zstd}};
  const char *suffix = strrchr(path, '.');
  *stem_length = strlen(path);
  for (size_t i = 0; suffix && i < COUNT_OF(CODECS); i++) {
    *is_tar = strcasecmp(suffix, CODECS[i].tar_suffix) == 0;
    if (!*is_tar && strcasecmp(suffix, CODECS[i].suffix) != 0) continue;
    *stem_length = (size_t)(suffix - path);
    return &CODECS[i];
  }
  return nullptr;
}

typedef struct {
  FileExport *export;
  struct archive *archive;
  struct archive_entry *entry;
  FILE *stream; // null after a failure, so that closing writes no valid end of archive
  Buffer text;  // a JSON row, or a member's name
  Map member_names;
} ExportWriter;

static void close_writer(ExportWriter *writer) {
  writer->stream = nullptr;
  archive_write_free(writer->archive);
  archive_entry_free(writer->entry);
  buffer_free(&writer->text);
  map_free(&writer->member_names);
}

static la_ssize_t write_block(struct archive *archive, void *context, const void *bytes,
                              size_t size) {
  FILE *stream = ((ExportWriter *)context)->stream;
  if (stream && fwrite(bytes, 1, size, stream) == size) return (la_ssize_t)size;
  archive_set_error(archive, errno, "%s", strerror(errno));
  return -1;
}

static Status check_archive(const ExportWriter *writer, bool has_succeeded, Message *message) {
  if (has_succeeded) return STATUS_OK;
  const char *cause = archive_error_string(writer->archive);
  return fail(message, STATUS_IO, "%s", cause ? cause : "it cannot be written");
}

static Status write_header(ExportWriter *writer, const char *name, size_t size, Message *message) {
  archive_entry_set_pathname(writer->entry, name);
  archive_entry_set_mode(writer->entry, AE_IFREG | 0644);
  archive_entry_set_size(writer->entry, (la_int64_t)size);
  return check_archive(writer, archive_write_header(writer->archive, writer->entry) == ARCHIVE_OK,
                       message);
}

static Status write_data(ExportWriter *writer, const Buffer *data, Message *message) {
  if (data->failed) return fail_no_memory(message);
  la_ssize_t size = archive_write_data(writer->archive, data->bytes, data->size);
  return check_archive(writer, size == (la_ssize_t)data->size, message);
}

// JSON Lines is the data of the one entry of libarchive's raw format. GNU tar stores names of any
// length as bytes, whatever the locale.
static Status open_writer(ExportWriter *writer, Message *message) {
  const FileExport *export = writer->export;
  struct archive *archive = writer->archive = archive_write_new();
  writer->entry = archive_entry_new();
  if (!archive || !writer->entry) return fail_no_memory(message);
  int code = export->is_tar ? archive_write_set_format_gnutar(archive)
                            : archive_write_set_format_raw(archive);
  if (code == ARCHIVE_OK && export->codec) code = export->codec->add_filter(archive);
  if (code == ARCHIVE_OK) code = archive_write_set_bytes_in_last_block(archive, 1);
  if (code == ARCHIVE_OK) code = archive_write_open(archive, writer, nullptr, write_block, nullptr);
  TRY(check_archive(writer, code == ARCHIVE_OK, message));
  return export->is_tar ? STATUS_OK : write_header(writer, "", 0, message);
}

// Appends the components of `path`, so that extraction stays inside its directory. Returns true if
// that changed the path.
static bool append_safe_path(Buffer *name, const char *path) {
  bool is_changed = false;
  for (const char *component = path; component;) {
    size_t length = strcspn(component, "/");
    bool is_dots = length <= 2 && strspn(component, ".") == length;
    is_changed |= is_dots;
    if (length)
      buffer_printf(name, "%s%s%.*s", name->size ? "/" : "", is_dots ? "_" : "", (int)length,
                    component);
    component = component[length] ? component + length + 1 : nullptr;
  }
  return is_changed;
}

static Status write_member(ExportWriter *writer, Message *message) {
  const FileRows *rows = writer->export->rows;
  const char *package = (const char *)sqlite3_column_text(rows->statement, FILES_COLUMN_PACKAGE);
  const char *path = (const char *)sqlite3_column_text(rows->statement, FILES_COLUMN_PATH);
  if (!package || !path) return fail_no_memory(message);
  Buffer *name = &writer->text;
  bool is_renamed = false;
  // Package a with path b/c.c and package a/b with path c.c have the same name.
  for (size_t number = 1; number == 1 || map_get(&writer->member_names, (char *)name->bytes) == 0;
       number++) {
    name->size = 0;
    is_renamed = append_safe_path(name, package) || number > 1;
    if (number > 1) buffer_printf(name, "~%zu", number);
    is_renamed |= append_safe_path(name, path);
    if (name->failed) return fail_no_memory(message);
  }
  if (!map_put(&writer->member_names, (char *)name->bytes, 0)) return fail_no_memory(message);
  writer->export->renamed_count += is_renamed;
  TRY(write_header(writer, (char *)name->bytes, rows->content.size, message));
  return write_data(writer, &rows->content, message);
}

static void append_json_columns(Buffer *json, sqlite3_stmt *row) {
  for (int i = 0; i < sqlite3_column_count(row); i++) {
    buffer_printf(json, "%c\"%s\":", i ? ',' : '{', sqlite3_column_name(row, i));
    int type = sqlite3_column_type(row, i);
    const char *quote = type == SQLITE_TEXT ? "\"" : "";
    const char *text = type == SQLITE_NULL ? "null" : (const char *)sqlite3_column_text(row, i);
    json->failed |= !text;
    buffer_append_string(json, quote);
    if (text) json_append_escaped(json, text, strlen(text));
    buffer_append_string(json, quote);
  }
}

// Every row has both content keys, since readers infer their schema from the first rows.
static Status write_json_row(ExportWriter *writer, Message *message) {
  enum { BASE64_GROUP_BYTES = 3, BASE64_GROUP_LENGTH = 4 };
  const FileRows *rows = writer->export->rows;
  const Buffer *content = &rows->content;
  Buffer *json = &writer->text;
  json->size = 0;
  append_json_columns(json, rows->statement);
  if (rows->is_utf8) {
    buffer_append_string(json, ",\"content\":\"");
    json_append_escaped(json, content->bytes, content->size);
    buffer_append_string(json, "\",\"content_base64\":null}\n");
    return write_data(writer, json, message);
  }
  writer->export->base64_count++;
  buffer_append_string(json, ",\"content\":null,\"content_base64\":\"");
  uint8_t *digits =
      buffer_reserve(json, divide_up(content->size, BASE64_GROUP_BYTES) * BASE64_GROUP_LENGTH + 1);
  if (digits) json->size += (size_t)EVP_EncodeBlock(digits, content->bytes, (int)content->size);
  buffer_append_string(json, "\"}\n");
  return write_data(writer, json, message);
}

Status export_files(FileExport *export, FILE *stream, const atomic_bool *stop, Message *message) {
  SCOPED(close_writer) ExportWriter writer = {export, .stream = stream};
  TRY(open_writer(&writer, message));
  for (bool has_row;; export->file_count++) {
    if (stop && *stop) return fail(message, STATUS_INTERRUPTED, "interrupted");
    TRY(file_rows_next(export->rows, &has_row, message));
    if (!has_row) break;
    TRY((export->is_tar ? write_member : write_json_row)(&writer, message));
  }
  return check_archive(&writer, archive_write_close(writer.archive) == ARCHIVE_OK, message);
}
