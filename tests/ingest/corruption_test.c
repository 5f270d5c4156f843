// Tests of corrupt inputs, and of inputs that exceed a limit.
#include "tests/ingest/reader_fixture.h"

#include <stdio.h>
#include <unistd.h>

static const char *const ARCHIVES[] = {"p.tar.gz", "p.tar.bz2", "p.tar.xz", "p.tar.zst",
                                       "p.7z",     "p.zip",     "p.deb"};

static void write_sample(const char *path) {
  if (strcmp(path, "p.deb") != 0) {
    WRITE_ARCHIVE(path, {"a.c", "first"}, {"b.c", "second"});
    return;
  }
  write_sample("data.tar.gz");
  WRITE_ARCHIVE(path, {"debian-binary", "2.0\n"}, {"data.tar.gz", .from_file = "data.tar.gz"});
}

START_TEST(truncation_is_detected_at_every_size) {
  write_sample(ARCHIVES[_i]);
  Buffer original = read_file(ARCHIVES[_i]);
  // An ar archive may end with one padding byte.
  for (size_t size = original.size - 1 - (original.bytes[0] == '!'); size > 0; size--) {
    ck_assert_int_eq(truncate(ARCHIVES[_i], (off_t)size), 0);
    unpack_thread_count = 1 + size % 2;
    read_argument(ARCHIVES[_i]);
    ck_assert_msg(last_read.status == STATUS_CORRUPT, "truncated to %zu of %zu", size,
                  original.size);
  }
  buffer_free(&original);
}
END_TEST

START_TEST(uncompressed_tar_requires_end_marker) {
  write_sample("p.tar");
  for (off_t size = 5 * 512 - 128; size > 0; size -= 128) {
    ck_assert_int_eq(truncate("p.tar", size), 0);
    read_argument("p.tar");
    ck_assert_msg(last_read.status == STATUS_CORRUPT, "truncated to %d", (int)size);
    if (size == 1024) ASSERT_CONTAINS(last_read.message.text, "truncated");
  }
}
END_TEST

// Some bits, such as gzip's timestamp, do not affect the content. Zip is excluded, because no
// checksum covers its member names.
START_TEST(bit_flip_never_alters_source) {
  write_sample(ARCHIVES[_i]);
  // libarchive writes zstd without a checksum.
  ASSERT_EXIT(0, "test ! -e p.tar.zst || { zstd -qd --rm p.tar.zst && zstd -q p.tar; }");
  Buffer original = read_file(ARCHIVES[_i]);
  size_t failure_count = 0;
  for (size_t offset = 0; offset < original.size; offset++) {
    flip_bit(ARCHIVES[_i], (long)offset);
    const char *listing = read_argument(ARCHIVES[_i]);
    failure_count += last_read.status != STATUS_OK;
    if (last_read.status == STATUS_OK)
      ck_assert_msg(strcmp(listing, "a.c=first b.c=second") == 0, "byte %zu: %s", offset, listing);
    flip_bit(ARCHIVES[_i], (long)offset);
  }
  ck_assert_uint_gt(failure_count, original.size / 2);
  buffer_free(&original);
}
END_TEST

START_TEST(checksums_after_end_marker_are_verified) {
  write_sample("p.tar");
  ASSERT_EXIT(0, "head -c 1000000 /dev/zero >>p.tar; gzip -k p.tar; cp p.tar.gz q.gz; xz -0k "
                 "p.tar; zstd -q p.tar");
  flip_bit("p.tar.gz", -8);
  ASSERT_FAILS("p.tar.gz", STATUS_CORRUPT, "checksum");
  flip_bit("q.gz", -1);
  ASSERT_FAILS("q.gz", STATUS_CORRUPT, "length");
  flip_bit("p.tar.xz", -26);
  ASSERT_FAILS("p.tar.xz", STATUS_CORRUPT, "checksum");
  flip_bit("p.tar.zst", -1);
  ASSERT_FAILS("p.tar.zst", STATUS_CORRUPT, "checksum");
}
END_TEST

START_TEST(corrupt_tar_header_fails_archive) {
  write_sample("p.tar");
  flip_bit_at_text("p.tar", "b.c");
  ASSERT_FAILS("p.tar", STATUS_CORRUPT, "fails its checksum (reached a.c)");
  flip_bit_at_text("p.tar", "a.c");
  ASSERT_FAILS("p.tar", STATUS_CORRUPT, "first tar header");
}
END_TEST

START_TEST(zip_crcs_are_verified) {
  write_sample("inner.tar");
  write_text("a.c", "content");
  ASSERT_EXIT(
      0, "z='bsdtar -a --options compression=store -cf'; $z p.zip a.c; $z outer.zip inner.tar");
  flip_bit_at_text("p.zip", "content");
  ASSERT_FAILS("p.zip", STATUS_CORRUPT, "CRC");
  flip_bit_at_text("outer.zip", "b.c");
  ASSERT_FAILS("outer.zip", STATUS_CORRUPT, "CRC");
}
END_TEST

START_TEST(encrypted_member_is_reported) {
  write_text("a.c", "a");
  ASSERT_EXIT(0, "bsdtar -a --options encryption --passphrase p -cf p.zip a.c");
  ASSERT_READS("p.zip", "a.c!unreadable");
  ASSERT_CONTAINS(last_read.message.text, "encrypted");
}
END_TEST

START_TEST(non_archive_input_reports_detected_type) {
  static const char *const CASES[][2] = {
      {"", "empty"},
      {"\n<!DOCTYPE html>\n<title>404</title>", "HTML"},
      {"version https://git-lfs.github.com/spec/v1\n", "LFS"},
      {"#mtree\n./a.c type=file\n", "no known format"}, // libarchive would open a.c
  };
  write_text("a.c", "a");
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    write_text("p.tar.gz", CASES[i][0]);
    ASSERT_FAILS("p.tar.gz", STATUS_CORRUPT, CASES[i][1]);
  }
  write_text("p.tar.gz", "\x89LZO"); // libarchive would run lzop
  ASSERT_FAILS("p.tar.gz", STATUS_IO, "lzop is not supported");
  write_text("notes.txt", "a.c\n");
  ASSERT_FAILS("notes.txt", STATUS_CORRUPT, "--lang");
  ASSERT_FAILS("no/such.tar", STATUS_NOT_FOUND, "No such file");
  write_sample("junk.tar.gz");
  ASSERT_EXIT(0, "seq 10 >>junk.tar.gz; head -c 10240 /dev/zero >zeros.tar; gzip -k zeros.tar");
  ASSERT_FAILS("junk.tar.gz", STATUS_CORRUPT, "other bytes follow");
  ASSERT_FAILS("zeros.tar", STATUS_CORRUPT, "zeros");
  ASSERT_READS("zeros.tar.gz", "");
}
END_TEST

START_TEST(corrupt_nested_archive_is_recorded_as_problem) {
  ASSERT_EXIT(
      0,
      "seq 200000 >big.c; printf a >a.c; touch notes; tar c a.c notes big.c | gzip -1 >inner.tgz");
  flip_bit("inner.tgz", -8);
  WRITE_ARCHIVE("middle.tar", {"inner.tgz", .from_file = "inner.tgz"}, {"m.c", "m"});
  WRITE_ARCHIVE("p.tar", {"middle.tar", .from_file = "middle.tar"}, {"z.c", "z"});
  ASSERT_READS("p.tar", "middle.tar!/m.c=m z.c=z middle.tar!/inner.tgz?damaged");
  ASSERT_CONTAINS(last_read.message.text, "checksum");
  // Truncation of the outer archive is not attributed to the nested archive.
  ck_assert_int_eq(truncate("p.tar", 5000), 0);
  ASSERT_FAILS("p.tar", STATUS_CORRUPT, "tar archive is corrupt");
}
END_TEST

START_TEST(corrupt_data_member_fails_deb) {
  write_sample("p.deb");
  flip_bit("p.deb", -8);
  ASSERT_FAILS("p.deb", STATUS_CORRUPT, "gzip");
}
END_TEST

START_TEST(file_removed_after_planning_is_reported) {
  write_text("d/a.c", "a");
  write_text("d/b.c", "b");
  write_text("d/c.c", "c");
  IngestPlan plan;
  ASSERT_OK(ingest_plan_create(
      &(IngestPlanRequest){.arguments = (const char *[]){"d"}, .argument_count = 1}, &options,
      &plan, &test_message));
  ASSERT_EXIT(0, "rm d/a.c; ln -sf c.c d/b.c");
  ck_assert_str_eq(read_input(&plan.inputs[0]), "c.c=c a.c!unreadable b.c!unreadable");
  ingest_plan_free(&plan);
}
END_TEST

START_TEST(oversized_member_is_reported) {
  options.max_file_size = 5;
  write_sample(ARCHIVES[_i]);
  ASSERT_READS(ARCHIVES[_i], "a.c=first b.c!limit");
  ASSERT_CONTAINS(last_read.message.text, "--max-file-size");
}
END_TEST

START_TEST(size_limit_applies_without_declared_size) {
  write_sample("p.zip");
  ASSERT_EXIT(0, "mkdir d; printf second >d/b.c; gzip -k d/b.c; tar cf p.tar p.zip");
  options.max_file_size = 5;
  ASSERT_READS("d", "b.c!limit b.c.gz!/b.c!limit");
  ASSERT_READS("p.tar", "p.zip!limit");
}
END_TEST

START_TEST(nesting_depth_is_limited) {
  WRITE_ARCHIVE("n.tar", {"a.c", "a"});
  const char *nest_command = "tar cf next n.tar; mv next n.tar";
  ASSERT_EXIT(0, "for i in 1 2 3 4; do %s; done", nest_command);
  ASSERT_READS("n.tar", "n.tar!/n.tar!/n.tar!/n.tar!/a.c=a");
  ASSERT_EXIT(0, "%s", nest_command);
  ASSERT_READS("n.tar", "n.tar!/n.tar!/n.tar!/n.tar!/n.tar!limit");
  ASSERT_CONTAINS(last_read.message.text, "--max-nesting");
}
END_TEST

START_TEST(unpacked_size_is_limited) {
  ASSERT_EXIT(0,
              "truncate -s 2M zeros zeros.c; tar czf skipped.tgz zeros; tar cSf sparse.tar zeros.c;"
              "bsdtar -acf p.zip zeros.c; bsdtar -acf p.7z --options compression=deflate zeros;"
              "tar cf nested.tar skipped.tgz");
  options.max_unpacked = 1 << 20;
  static const char *const BOMBS[] = {"skipped.tgz", "sparse.tar", "p.zip", "p.7z", "nested.tar"};
  for (size_t i = 0; i < COUNT_OF(BOMBS); i++) {
    ASSERT_FAILS(BOMBS[i], STATUS_LIMIT, "--max-unpacked");
    ASSERT_CONTAINS(last_read.message.text, "zeros");
  }
}
END_TEST

START_TEST(xz_dictionary_size_is_limited) {
  // One byte compressed with a 1.5 GB dictionary. Generating it with xz would require 16 GB.
  static constexpr char XZ[] = "\3757zXZ\0\0\0\xFF\x12\xD9\x41"
                               "\2\0\x21\1\x25\0\0\0\x3B\x78\x7B\x41"
                               "\1\0\0x\0";
  write_file("x.c.xz", XZ, sizeof XZ - 1);
  ASSERT_FAILS("x.c.xz", STATUS_LIMIT, "dictionary");
}
END_TEST

START_TEST(stop_flag_interrupts_reading) {
  static atomic_bool stop = true;
  write_sample("p.tar");
  options.stop = &stop;
  ck_assert_str_eq(read_input(&(Input){.name = "p", .origin = "/p", .path = "p.tar"}), "failed");
  ck_assert_int_eq(last_read.status, STATUS_INTERRUPTED);
}
END_TEST

void test_register(TCase *tests) {
  add_reader_fixture(tests);
  tcase_add_loop_test(tests, truncation_is_detected_at_every_size, 0, COUNT_OF(ARCHIVES));
  tcase_add_test(tests, uncompressed_tar_requires_end_marker);
  tcase_add_loop_test(tests, bit_flip_never_alters_source, 0, COUNT_OF(ARCHIVES) - 2);
  tcase_add_test(tests, checksums_after_end_marker_are_verified);
  tcase_add_test(tests, corrupt_tar_header_fails_archive);
  tcase_add_test(tests, zip_crcs_are_verified);
  tcase_add_test(tests, encrypted_member_is_reported);
  tcase_add_test(tests, non_archive_input_reports_detected_type);
  tcase_add_test(tests, corrupt_nested_archive_is_recorded_as_problem);
  tcase_add_test(tests, corrupt_data_member_fails_deb);
  tcase_add_test(tests, file_removed_after_planning_is_reported);
  tcase_add_loop_test(tests, oversized_member_is_reported, 0, COUNT_OF(ARCHIVES) - 1);
  tcase_add_test(tests, size_limit_applies_without_declared_size);
  tcase_add_test(tests, nesting_depth_is_limited);
  tcase_add_test(tests, unpacked_size_is_limited);
  tcase_add_test(tests, xz_dictionary_size_is_limited);
  tcase_add_test(tests, stop_flag_interrupts_reading);
}
