#include "tests/support/archives.h"

#include "tests/support/shell.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <stdio.h>

Buffer read_file(const char *path) {
  enum { READ_CHUNK_BYTES = 1 << 16 };
  FILE *file = fopen(path, "rb");
  ck_assert_msg(file, "cannot open %s", path);
  Buffer bytes = {};
  while (!feof(file) && !ferror(file))
    bytes.size += fread(buffer_reserve(&bytes, READ_CHUNK_BYTES), 1, READ_CHUNK_BYTES, file);
  fclose(file);
  return bytes;
}

static void select_format(struct archive *archive, const char *path) {
  const char *suffix = strrchr(path, '.');
  if (strcmp(suffix, ".zip") == 0 || strcmp(suffix, ".7z") == 0) {
    archive_write_set_format_filter_by_ext(archive, path);
    return;
  }
  if (strcmp(suffix, ".deb") == 0) {
    archive_write_set_format_ar_svr4(archive);
    return;
  }
  archive_write_set_format_gnutar(archive); // stores member names as raw bytes
  if (strcmp(suffix, ".gz") == 0 || strcmp(suffix, ".crate") == 0)
    archive_write_add_filter_gzip(archive);
  if (strcmp(suffix, ".bz2") == 0) archive_write_add_filter_bzip2(archive);
  if (strcmp(suffix, ".zst") == 0) archive_write_add_filter_zstd(archive);
  if (strcmp(suffix, ".xz") == 0) {
    archive_write_add_filter_xz(archive);
    archive_write_set_options(archive, "compression-level=0");
  }
}

static void write_member(struct archive *archive, const ArchiveMember *member) {
  Buffer data = member->from_file ? read_file(member->from_file) : (Buffer){};
  if (member->text) buffer_append_string(&data, member->text);
  struct archive_entry *entry = archive_entry_new();
  archive_entry_set_pathname(entry, member->name);
  archive_entry_set_mode(entry, 0644 | (member->symbolic_link ? AE_IFLNK : AE_IFREG));
  archive_entry_set_size(entry, (la_int64_t)data.size);
  if (member->hard_link) archive_entry_set_hardlink(entry, member->hard_link);
  if (member->symbolic_link) archive_entry_set_symlink(entry, member->symbolic_link);
  ck_assert_msg(archive_write_header(archive, entry) == ARCHIVE_OK, "%s: %s", member->name,
                archive_error_string(archive));
  if (data.size) ck_assert_int_gt(archive_write_data(archive, data.bytes, data.size), 0);
  archive_entry_free(entry);
  buffer_free(&data);
}

void write_archive(const char *path, const ArchiveMember *members) {
  write_text(path, ""); // creates the parent directories
  locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", 0), previous = uselocale(utf8);
  struct archive *archive = archive_write_new();
  select_format(archive, path);
  ck_assert_int_eq(archive_write_open_filename(archive, path), ARCHIVE_OK);
  for (; members->name; members++) write_member(archive, members);
  ck_assert_int_eq(archive_write_free(archive), ARCHIVE_OK);
  freelocale(uselocale(previous));
}

void flip_bit(const char *path, long offset) {
  Buffer bytes = read_file(path);
  size_t index = (size_t)offset + (offset < 0 ? bytes.size : 0);
  ck_assert_uint_lt(index, bytes.size);
  bytes.bytes[index] ^= 1;
  write_file(path, bytes.bytes, bytes.size);
  buffer_free(&bytes);
}

void flip_bit_at_text(const char *path, const char *text) {
  Buffer bytes = read_file(path);
  const uint8_t *match = memmem(bytes.bytes, bytes.size, text, strlen(text));
  ck_assert_msg(match, "no \"%s\" in %s", text, path);
  flip_bit(path, match - bytes.bytes);
  buffer_free(&bytes);
}
