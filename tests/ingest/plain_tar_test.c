// Compares the fast path with libarchive, on valid tars and on truncated or corrupt copies.
#include "base/random.h"
#include "ingest/unpack/plain_tar.h"
#include "tests/support/test.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>

enum { MEMBER_COUNT = 12, MAX_TAR_BYTES = 1 << 17 };

static void write_member(struct archive *archive, Random *random, int index) {
  static const mode_t TYPES[] = {AE_IFREG, AE_IFREG, AE_IFREG, AE_IFREG, AE_IFDIR, AE_IFLNK};
  static const size_t SIZES[] = {0, 1, 511, 512, 513, 1500};
  char path[256], data[1500];
  snprintf(path, sizeof path, "%0*d/%0*d%s.c", (int)random_below(random, 150), index,
           (int)random_below(random, 90), index, random_below(random, 30) ? "" : "\xE9");
  memset(data, 'a' + index, sizeof data);
  struct archive_entry *entry = archive_entry_new();
  mode_t type = TYPES[random_below(random, COUNT_OF(TYPES))];
  size_t size = type == AE_IFREG ? SIZES[random_below(random, COUNT_OF(SIZES))] : 0;
  archive_entry_set_pathname(entry, path);
  archive_entry_set_mode(entry, type | 0644);
  archive_entry_set_size(entry, (la_int64_t)size);
  if (type == AE_IFLNK) archive_entry_set_symlink(entry, "target.c");
  if (type == AE_IFREG && random_below(random, 20) == 0) archive_entry_set_hardlink(entry, "a.c");
  ck_assert_int_ge(archive_write_header(archive, entry), ARCHIVE_WARN);
  archive_write_data(archive, data, size);
  archive_entry_free(entry);
}

static size_t write_tar(Random *random, int format, uint8_t bytes[MAX_TAR_BYTES]) {
  size_t size;
  struct archive *archive = archive_write_new();
  archive_write_set_format(archive, format);
  ck_assert_int_eq(archive_write_open_memory(archive, bytes, MAX_TAR_BYTES, &size), ARCHIVE_OK);
  for (int i = 0; i < MEMBER_COUNT; i++) write_member(archive, random, i);
  ck_assert_int_eq(archive_write_free(archive), ARCHIVE_OK);
  return size;
}

typedef Status OpenFunction(ArchiveSource, UnpackQuota *, Container **, Message *);

// Appends each member's metadata and data to `listing`.
static Status list_members(OpenFunction *open_container, StreamBlock tar, Buffer *listing) {
  Buffer copy = {};
  buffer_append(&copy, tar.bytes, tar.size);
  ByteStream *stream = stream_from_buffer(&copy);
  Container *container = nullptr;
  Status status = open_container((ArchiveSource){FORMAT_TAR, stream, .end = tar.size},
                                 &(UnpackQuota){}, &container, &test_message);
  for (Member member; status == STATUS_OK;) {
    status = container->next(container, &member, &test_message);
    if (status != STATUS_OK || member.type == MEMBER_END) break;
    buffer_printf(listing, "%d %zu %s\n", member.type, (size_t)member.size, member.name);
    StreamBlock block;
    while ((status = container->read(container, &block, &test_message)) == STATUS_OK && block.size)
      buffer_append(listing, block.bytes, block.size);
  }
  if (container) container->close(container);
  stream_close(stream);
  return status;
}

// Returns true if both accept `tar`.
static bool compare_readers(StreamBlock tar) {
  Buffer expected = {}, actual = {};
  Status status = list_members(archive_container_open, tar, &expected);
  ck_assert_int_eq(list_members(plain_tar_open, tar, &actual), status);
  if (status == STATUS_OK) {
    ck_assert_uint_eq(actual.size, expected.size);
    ck_assert(actual.size == 0 || memcmp(actual.bytes, expected.bytes, actual.size) == 0);
  }
  buffer_free(&expected);
  buffer_free(&actual);
  return status == STATUS_OK;
}

START_TEST(members_and_errors_match_libarchive) {
  static const int FORMATS[] = {ARCHIVE_FORMAT_TAR_USTAR, ARCHIVE_FORMAT_TAR_GNUTAR,
                                ARCHIVE_FORMAT_TAR_PAX_RESTRICTED};
  static uint8_t bytes[2 * MAX_TAR_BYTES];
  Random random = {1};
  size_t rejected_count = 0;
  for (size_t i = 0; i < 300; i++) {
    size_t size = write_tar(&random, FORMATS[i % COUNT_OF(FORMATS)], bytes);
    if (i % 4 == 0) size += write_tar(&random, ARCHIVE_FORMAT_TAR_GNUTAR, bytes + size);
    ck_assert(compare_readers((StreamBlock){bytes, size}));
    size_t offset = TAR_BLOCK_BYTES + random_below(&random, (uint32_t)size - TAR_BLOCK_BYTES);
    size_t block_start = offset - offset % TAR_BLOCK_BYTES;
    compare_readers((StreamBlock){bytes, offset});
    compare_readers((StreamBlock){bytes, block_start});
    bytes[offset] ^= 1;
    rejected_count += !compare_readers((StreamBlock){bytes, size});
    memset(bytes + block_start, 0, TAR_BLOCK_BYTES);
    compare_readers((StreamBlock){bytes, size});
  }
  ck_assert_uint_gt(rejected_count, 0);
}
END_TEST

void test_register(TCase *tests) { tcase_add_test(tests, members_and_errors_match_libarchive); }
