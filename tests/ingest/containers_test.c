// Tests of valid inputs in every container format.
#include "ingest/unpack/archive.h"
#include "ingest/unpack/decompress.h"
#include "tests/ingest/reader_fixture.h"

#include <stdio.h>

static const char *const ARCHIVES[] = {"p.tar",     "p.tar.gz", "p.tar.bz2", "p.tar.xz",
                                       "p.tar.zst", "p.crate",  "p.zip",     "p.7z"};
static const char *const COMPRESSORS[] = {"gzip", "bzip2", "xz -0", "zstd -q"};

START_TEST(archive_format_is_detected_from_content) {
  WRITE_ARCHIVE(ARCHIVES[_i], {"./src/a.c", "a"}, {"README", "r"}, {"B.H", "b"}, {"é.rs", "c"});
  const char *expected = "src/a.c=a B.H=b é.rs(rust)=c +1";
  ASSERT_READS(ARCHIVES[_i], expected);
  rename(ARCHIVES[_i], "misnamed.c");
  ASSERT_READS("misnamed.c", expected);
  pipe_to_stdin("cat misnamed.c");
  ASSERT_READS("p=-", expected);
}
END_TEST

START_TEST(nested_archive_is_read) {
  WRITE_ARCHIVE(ARCHIVES[_i], {"a.c", "a"});
  char expected[100];
  snprintf(expected, sizeof expected, "%s!/a.c=a z.c=z", ARCHIVES[_i]);
  static const char *const OUTER_ARCHIVES[] = {"outer.tar.gz", "outer.zip", "outer.7z"};
  for (size_t i = 0; i < COUNT_OF(OUTER_ARCHIVES); i++) {
    WRITE_ARCHIVE(OUTER_ARCHIVES[i], {ARCHIVES[_i], .from_file = ARCHIVES[_i]}, {"z.c", "z"});
    ASSERT_READS(OUTER_ARCHIVES[i], expected);
  }
}
END_TEST

START_TEST(empty_archive_is_accepted) {
  write_archive(ARCHIVES[_i], &(ArchiveMember){});
  ASSERT_READS(ARCHIVES[_i], "");
}
END_TEST

START_TEST(deb_is_read_as_ar_of_tars) {
  WRITE_ARCHIVE("control.tar.gz", {"./control", "Package: p"});
  WRITE_ARCHIVE("data.tar.xz", {"./usr/include/p.h", "p"});
  WRITE_ARCHIVE("p.deb", {"debian-binary", "2.0\n"},
                {"control.tar.gz", .from_file = "control.tar.gz"},
                {"data.tar.xz", .from_file = "data.tar.xz"});
  ASSERT_READS("p.deb", "data.tar.xz!/usr/include/p.h=p +2");
}
END_TEST

START_TEST(single_source_file_is_read) {
  write_text("src/x.c", "x");
  write_text("empty.rs", "");
  write_text("bz.c", "BZh9();");
  ASSERT_READS("src/x.c", "x.c=x");
  ASSERT_READS("empty.rs", "empty.rs(rust)=");
  ASSERT_READS("bz.c", "bz.c=BZh9();");
  pipe_to_stdin("cat src/x.c");
  ASSERT_READS("y.c=-", "y.c=x");
  ASSERT_EXIT(0, "gzip src/x.c && echo | gzip >src/changes.gz && tar cf p.tar src/x.c.gz");
  ASSERT_READS("src/x.c.gz", "x.c=x");
  ASSERT_READS("src", "x.c.gz!/x.c=x +1");
  ASSERT_READS("p.tar", "src/x.c.gz!/x.c=x");
}
END_TEST

START_TEST(concatenated_streams_are_read) {
  WRITE_ARCHIVE("a.tar", {"a.c", "a"});
  WRITE_ARCHIVE("b.tar", {"b.c", "b"});
  ASSERT_EXIT(0,
              "c='%s'; { head -c 700 a.tar | $c; tail -c +701 a.tar | $c; $c <b.tar; head -c 8 "
              "/dev/zero; } >p",
              COMPRESSORS[_i]);
  ASSERT_READS("p", "a.c=a b.c=b");
}
END_TEST

typedef struct {
  ByteStream stream;
  StreamBlock remaining;
} OneByteStream;

static Status read_one_byte(ByteStream *stream, StreamBlock *block, Message *) {
  OneByteStream *input = (OneByteStream *)stream;
  *block = (StreamBlock){input->remaining.bytes, min_size(input->remaining.size, 1)};
  input->remaining = block_skip(input->remaining, block->size);
  return STATUS_OK;
}

START_TEST(decompressor_accepts_one_byte_reads) {
  ASSERT_EXIT(0, "seq 3000 >n; c='%s'; { $c -c n; $c -c n; } >packed; cat n n >plain",
              COMPRESSORS[_i]);
  Buffer compressed = read_file("packed"), expected = read_file("plain"), actual = {};
  OneByteStream input = {.stream.read = read_one_byte,
                         .remaining = {compressed.bytes, compressed.size}};
  UnpackQuota quota = {.options = &options};
  ByteStream *stream;
  bool is_complete;
  ASSERT_OK(decompress_open(detect_codec(input.remaining), &input.stream, 2, &quota, &stream,
                            &test_message));
  ASSERT_OK(stream_read_all(stream, expected.size, &actual, &is_complete, &test_message));
  ck_assert(is_complete && actual.size == expected.size);
  ck_assert(memcmp(actual.bytes, expected.bytes, expected.size) == 0);
  stream_close(stream);
  buffer_free(&compressed);
  buffer_free(&expected);
  buffer_free(&actual);
}
END_TEST

START_TEST(long_windows_and_multiple_threads_are_supported) {
  ASSERT_EXIT(0,
              "seq 200000 >a.c; printf b >b.c; tar cf p.tar a.c b.c;"
              "cat p.tar | zstd -q -1 --long=28 >long; xz -0 -T2 --block-size=100k <p.tar >blocks;"
              "cat long long >twice; head -c -9 twice >cut");
  for (unpack_thread_count = 1; unpack_thread_count <= 4; unpack_thread_count *= 2) {
    ASSERT_READS("long", "a.c#1288895 b.c=b");
    ASSERT_READS("blocks", "a.c#1288895 b.c=b");
    ASSERT_READS("twice", "a.c#1288895 b.c=b a.c?duplicate b.c?duplicate");
    ASSERT_FAILS("cut", STATUS_CORRUPT, "zstd data is truncated");
  }
}
END_TEST

START_TEST(hard_link_resolves_to_target_content) {
  WRITE_ARCHIVE("p.tar", {"./a.c", "a"}, {"b.c", .hard_link = "./a.c"}, {"c.h", .hard_link = "b.c"},
                {"s.c", .symbolic_link = "a.c"}, {"t.c", .hard_link = "s.c"},
                {"a.txt", .hard_link = "a.c"}, {"lost.c", .hard_link = "nowhere.c"});
  pipe_to_stdin("cat p.tar");
  ASSERT_READS("p=-", "a.c=a b.c=a c.h=a lost.c!unreadable +3");
}
END_TEST

START_TEST(hard_link_to_ignored_member_is_resolved) {
  WRITE_ARCHIVE("p.tar.gz", {"n.txt", "old"}, {"n.txt", "n"}, {"n.c", .hard_link = "n.txt"},
                {"n.rs", .hard_link = "n.txt"}, {"n.h", .hard_link = "n.txt"}, {"n.txt", "new"},
                {"a.c", "a"}, {"a.rs", .hard_link = "a.c"});
  ASSERT_READS("p.tar.gz", "n.c=n n.rs(rust)=n n.h=n a.c=a a.rs(rust)=a +3");
  pipe_to_stdin("cat p.tar.gz");
  ASSERT_READS("p=-", "a.c=a n.c!unreadable n.rs!unreadable n.h!unreadable a.rs!unreadable +3");
  ASSERT_CONTAINS(last_read.message.text, "pipe");

  WRITE_ARCHIVE("q.tar", {"t", "t"}, {"t.c", .hard_link = "t"});
  WRITE_ARCHIVE("outer.zip", {"bad.tar", "bad"}, {"q.tar", .from_file = "q.tar"});
  ASSERT_READS("outer.zip", "q.tar!/t.c=t bad.tar?damaged +1");
  WRITE_ARCHIVE("chain.tar", {"t", "t"}, {"u", .hard_link = "t"}, {"u.c", .hard_link = "u"});
  ASSERT_READS("chain.tar", "u.c!unreadable +2");
}
END_TEST

START_TEST(last_duplicate_member_takes_precedence) {
  WRITE_ARCHIVE("p.tar", {"a.c", "old"}, {"b.c", .hard_link = "a.c"}, {"./a.c", "new"});
  ASSERT_READS("p.tar", "b.c=old a.c=new a.c?duplicate");
}
END_TEST

START_TEST(symbolic_link_in_piped_zip_is_ignored) {
  WRITE_ARCHIVE("p.zip", {"a.c", "a"}, {"b.c", .symbolic_link = "/etc/passwd"});
  pipe_to_stdin("cat p.zip");
  ASSERT_READS("p=-", "a.c=a +1");
}
END_TEST

START_TEST(member_path_bytes_are_preserved) {
  char name[3000] = "", expected[3100];
  memset(name, 'n', sizeof name - 3);
  memcpy(name + sizeof name - 3, ".c", 3);
  WRITE_ARCHIVE("p.tar", {"caf\xE9.c", "1"}, {"caf\xE8.c", "2"}, {"../up.c", "3"}, {"/abs.c", "4"},
                {name, "5"});
  snprintf(expected, sizeof expected, "caf\\xE9.c=1 caf\\xE8.c=2 ../up.c=3 /abs.c=4 %s=5", name);
  ASSERT_READS("p.tar", expected);
  ASSERT_EXIT(1, "test -e ../up.c");

  // The same name in NFC, NFD and Latin-1.
  write_text("d/\xC3\xA9.c", "1");
  write_text("d/e\xCC\x81.c", "2");
  write_text("d/\xE9.c", "3");
  ASSERT_EXIT(0, "cd d; LC_ALL=C tar cf ../pax.tar --format=pax --sort=name .");
  ASSERT_READS("d", "e\xCC\x81.c=2 \xC3\xA9.c=1 \\xE9.c=3");
  ASSERT_READS("pax.tar", "e\xCC\x81.c=2 \xC3\xA9.c=1 \\xE9.c=3");
}
END_TEST

START_TEST(sparse_file_holes_read_as_zeros) {
  ASSERT_EXIT(
      0,
      "echo a >a.c; truncate -s 200000 a.c; printf x >>a.c; truncate -s 500000 a.c; printf b >b.c;"
      "tar cSf gnu.tar a.c b.c; tar cSf pax.tar --format=pax a.c b.c;"
      "test $(stat -c %%s gnu.tar) -lt 100000");
  ASSERT_READS("gnu.tar", "a.c#500000 b.c=b");
  ASSERT_READS("pax.tar", "a.c#500000 b.c=b");
}
END_TEST

START_TEST(directory_walk_is_sorted_and_skips_symlinks_and_git) {
  write_text("d/z.c", "z");
  write_text("d/A/b.rs", "b");
  write_text("d/.hidden.h", "h");
  write_text("d/.git/hook.c", "g");
  write_text("d/notes", "n");
  ASSERT_EXIT(0, "cd d; ln -s z.c link.c; ln -s . loop; mkfifo pipe.c; mkdir empty.c");
  ASSERT_READS("d", ".hidden.h=h A/b.rs(rust)=b z.c=z +4");
}
END_TEST

START_TEST(git_revision_is_read_without_checkout) {
  write_text("repo/src/a.c", "old");
  WRITE_ARCHIVE("repo/vendor.zip", {"v.c", "v"});
  ASSERT_EXIT(0,
              "cd repo; git init -q; git config user.name t; git config user.email t@example.com;"
              "ln -s src/a.c link.c; git add .; git commit -qm 1; git tag -am v1 v1;"
              "printf new >src/a.c; git commit -qam 2; printf dirty >src/a.c;"
              "git clone -q --bare . ../bare.git");
  options.revision = "v1";
  ASSERT_READS("repo", "src/a.c=old vendor.zip!/v.c=v +1");
  options.revision = "HEAD";
  ASSERT_READS("bare.git", "src/a.c=new vendor.zip!/v.c=v +1");
  ASSERT_FAILS("repo/src", STATUS_NOT_FOUND, "repository");
  options.revision = "v9";
  ASSERT_FAILS("repo", STATUS_NOT_FOUND, "v9");
}
END_TEST

START_TEST(exclude_globs_match_entire_path_components) {
  static const char *const CASES[][2] = {{"tests", "latests/c.h=c +2"},
                                         {"tests/", "latests/c.h=c +2"},
                                         {"**/tests/**", "latests/c.h=c +2"},
                                         {"tests/*", "latests/c.h=c +2"},
                                         {"/tests", "latests/c.h=c lib/tests/b.c=b +1"},
                                         {"*.c", "latests/c.h=c +2"},
                                         {"lib/*.c", "latests/c.h=c tests/a.c=a +1"}};
  write_text("d/latests/c.h", "c");
  write_text("d/lib/tests/b.c", "b");
  write_text("d/tests/a.c", "a");
  WRITE_ARCHIVE("p.tar", {"latests/c.h", "c"}, {"lib/tests/b.c", "b"}, {"tests/a.c", "a"});
  options.exclude_count = 1;
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    options.excludes = &CASES[i][0];
    ASSERT_READS("d", CASES[i][1]);
    ASSERT_READS("p.tar", CASES[i][1]);
  }
}
END_TEST

START_TEST(language_rules_map_extensions) {
  WRITE_ARCHIVE("p.tar", {"a.INC", "a"}, {"b.rs.in", "b"}, {"c.h", "c"}, {"zinc", "z"});
  static const char *const RULES[] = {"inc=c", ".rs.in=Rust", "h=rust"};
  options.languages = RULES;
  options.language_count = 3;
  ASSERT_OK(ingest_options_check(&options, &test_message));
  ASSERT_READS("p.tar", "a.INC=a b.rs.in(rust)=b c.h(rust)=c +1");
  static const char *const INVALID_RULES[] = {"inc=go", "inc", "=c"};
  options.language_count = 1;
  for (options.languages = INVALID_RULES;
       options.languages < INVALID_RULES + COUNT_OF(INVALID_RULES); options.languages++)
    ck_assert_int_eq(ingest_options_check(&options, &test_message), STATUS_USAGE);
}
END_TEST

START_TEST(bom_or_option_selects_encoding) {
  write_file("d/be.c", "\xFE\xFF\0\xE9", 4);
  write_text("d/bom.c", "\xEF\xBB\xBFé");
  write_text("d/latin.c", "\xE9");
  write_file("d/le.c", "\xFF\xFE\xE9\0x\0", 6);
  write_file("d/odd.c", "\xFF\xFEx\0y", 5);
  ASSERT_READS("d", "be.c=é bom.c=\xEF\xBB\xBFé latin.c=\xE9 le.c=éx odd.c!encoding");
  ASSERT_CONTAINS(last_read.message.text, "not valid UTF-16 at byte 4");
  options.encoding = "latin1";
  ASSERT_READS("d", "be.c=é bom.c=\xEF\xBB\xBFé latin.c=é le.c=éx odd.c!encoding");
  options.encoding = "klingon";
  ck_assert_int_eq(ingest_options_check(&options, &test_message), STATUS_USAGE);
}
END_TEST

// The signed byte sum of the block is 0, and its checksum field is not numeric.
START_TEST(gzip_data_is_not_detected_as_tar_header) {
  uint8_t header[512] = {0x1F, 0x8B, 0x08, 0, 0xA7, 0xA7}; // sum -256; the field counts as 8 spaces
  memset(header + 148, 0xEE, 8);
  ck_assert_int_eq(detect_archive_format((StreamBlock){header, sizeof header}), FORMAT_NONE);
}
END_TEST

void test_register(TCase *tests) {
  add_reader_fixture(tests);
  tcase_add_test(tests, gzip_data_is_not_detected_as_tar_header);
  tcase_add_loop_test(tests, archive_format_is_detected_from_content, 0, COUNT_OF(ARCHIVES));
  tcase_add_loop_test(tests, nested_archive_is_read, 0, COUNT_OF(ARCHIVES));
  // Start at index 1: an empty uncompressed tar is all zeros, which is reported as corrupt.
  tcase_add_loop_test(tests, empty_archive_is_accepted, 1, COUNT_OF(ARCHIVES));
  tcase_add_test(tests, deb_is_read_as_ar_of_tars);
  tcase_add_test(tests, single_source_file_is_read);
  tcase_add_loop_test(tests, concatenated_streams_are_read, 0, COUNT_OF(COMPRESSORS));
  tcase_add_loop_test(tests, decompressor_accepts_one_byte_reads, 0, COUNT_OF(COMPRESSORS));
  tcase_add_test(tests, long_windows_and_multiple_threads_are_supported);
  tcase_add_test(tests, hard_link_resolves_to_target_content);
  tcase_add_test(tests, hard_link_to_ignored_member_is_resolved);
  tcase_add_test(tests, last_duplicate_member_takes_precedence);
  tcase_add_test(tests, symbolic_link_in_piped_zip_is_ignored);
  tcase_add_test(tests, member_path_bytes_are_preserved);
  tcase_add_test(tests, sparse_file_holes_read_as_zeros);
  tcase_add_test(tests, directory_walk_is_sorted_and_skips_symlinks_and_git);
  tcase_add_test(tests, git_revision_is_read_without_checkout);
  tcase_add_test(tests, exclude_globs_match_entire_path_components);
  tcase_add_test(tests, language_rules_map_extensions);
  tcase_add_test(tests, bom_or_option_selects_encoding);
}
