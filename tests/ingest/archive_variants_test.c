// Tests of sound archives that libarchive alone misreads, and of the damage that resembles them.
#include "ingest/text_file.h"
#include "tests/ingest/reader_fixture.h"

#include <stdio.h>

#define OVERWRITE "dd status=none conv=notrunc bs=1"

// Writes p.tar: two members, an end marker at 2048, and zeros up to 10240.
static void write_two_member_tar() {
  ASSERT_EXIT(0, "printf a >a.c; printf b >b.c; tar --format=ustar -cf p.tar a.c b.c");
}

START_TEST(bytes_after_tar_end_marker_are_ignored) {
  static const char *const EDITS[] = {
      "seq 2000 | " OVERWRITE " of=p.tar seek=3072 count=7168",
      "printf stale | " OVERWRITE " of=p.tar seek=5000",
      "md5sum a.c >>p.tar",
      // A stale copy of a member, as from a reused buffer.
      "head -c 1024 p.tar >stale; seq 2000 >>stale; " OVERWRITE
      " if=stale of=p.tar seek=3072 count=7168",
      "truncate -s 2560 p.tar",
      "truncate -s 3100 p.tar",
  };
  for (size_t i = 0; i < COUNT_OF(EDITS); i++) {
    write_two_member_tar();
    ASSERT_EXIT(0, "{ %s; } || test $? = 141; gzip -kf p.tar", EDITS[i]);
    ASSERT_READS("p.tar", "a.c=a b.c=b");
    ASSERT_READS("p.tar.gz", "a.c=a b.c=b");
  }
}
END_TEST

START_TEST(zeroed_tar_blocks_are_damage) {
  static const char *const EDITS[] = {"seek=1024 count=512", "seek=1024 count=1024"};
  for (size_t i = 0; i < COUNT_OF(EDITS); i++) {
    ASSERT_EXIT(0,
                "printf a >a.c; seq 500 >b.c; tar cf p.tar a.c b.c a.c;" OVERWRITE
                " if=/dev/zero of=p.tar %s",
                EDITS[i]);
    ASSERT_FAILS("p.tar", STATUS_CORRUPT, "corrupt");
  }
}
END_TEST

START_TEST(unpadded_concatenated_tars_are_read) {
  ASSERT_EXIT(0, "for n in a b c d e; do printf $n >$n.c; tar -b1 -c $n.c; done >p.tar;"
                 "head -c 2600 p.tar >cut.tar");
  ASSERT_READS("p.tar", "a.c=a b.c=b c.c=c d.c=d e.c=e");
  ASSERT_FAILS("cut.tar", STATUS_CORRUPT, "corrupt");
}
END_TEST

START_TEST(compressed_tar_needs_no_end_marker) {
  write_two_member_tar();
  ASSERT_EXIT(0, "head -c 2048 p.tar | gzip >whole.tgz; head -c 1300 p.tar | gzip >cut.tgz");
  ASSERT_READS("whole.tgz", "a.c=a b.c=b");
  ASSERT_FAILS("cut.tgz", STATUS_CORRUPT, "corrupt");
}
END_TEST

START_TEST(lzip_lzma_and_lz4_are_read_and_verified) {
  static const char *const NAMES[] = {"p.tar.lz", "p.tar.lzma", "p.tar.lz4"};
  ASSERT_EXIT(0, "n=%s; printf a >a.c; bsdtar -acf $n a.c; tar cf outer.tar $n; head -c -3 $n >cut",
              NAMES[_i]);
  char expected[100];
  snprintf(expected, sizeof expected, "%s!/a.c=a", NAMES[_i]);
  ASSERT_READS("outer.tar", expected);
  ASSERT_FAILS("cut", STATUS_CORRUPT, "truncated");
}
END_TEST

START_TEST(zip_is_found_between_other_bytes) {
  WRITE_ARCHIVE("p.zip", {"a.c", "a"});
  ASSERT_EXIT(0, "bsdtar -a --options zip64 -cf wide.zip @p.zip;"
                 "for z in p wide; do { echo '#!/bin/sh'; cat $z.zip; } >$z.run; done;"
                 "{ cat p.zip; head -c 30000 /dev/zero; } >padded.zip;"
                 "{ head -c -2 p.zip; printf '\\0\\200'; head -c 32768 /dev/zero; } >comment.zip;"
                 "cp p.run inner.zip; tar cf outer.tar inner.zip");
  static const char *const NAMES[] = {"p.run", "wide.run", "padded.zip", "comment.zip"};
  for (size_t i = 0; i < COUNT_OF(NAMES); i++) ASSERT_READS(NAMES[i], "a.c=a");
  ASSERT_READS("outer.tar", "inner.zip!/a.c=a");
}
END_TEST

START_TEST(stored_zip_is_not_mistaken_for_truncated_outer_zip) {
  WRITE_ARCHIVE("inner.zip", {"a.c", "a"});
  ASSERT_EXIT(0,
              "bsdtar -a --options compression=store -cf p.zip inner.zip; truncate -s -30 p.zip");
  ASSERT_FAILS("p.zip", STATUS_CORRUPT, "truncated");
}
END_TEST

START_TEST(deflate64_member_is_unreadable) {
  WRITE_ARCHIVE("p.zip", {"large.c", "large"}, {"a.c", "a"});
  Buffer zip = read_file("p.zip");
  uint8_t *directory = memmem(zip.bytes, zip.size, "PK\1\2", 4);
  zip.bytes[8] = directory[10] = 9;
  write_file("p.zip", zip.bytes, zip.size);
  buffer_free(&zip);
  ASSERT_READS("p.zip", "a.c=a large.c!unreadable");
  ASSERT_CONTAINS(last_read.message.text, "compression method");
}
END_TEST

START_TEST(lzma_variants_are_read) {
  write_two_member_tar();
  ASSERT_EXIT(0, "xz -k --format=lzma --lzma1=preset=0,lc=2 p.tar; python3 -c \"import zipfile\n"
                 "with zipfile.ZipFile('p.zip', 'w', zipfile.ZIP_LZMA) as z:\n"
                 "  z.writestr('empty.c', ''); z.write('a.c')\"");
  ASSERT_READS("p.tar.lzma", "a.c=a b.c=b");
  ASSERT_READS("p.zip", "empty.c= a.c=a");
}
END_TEST

// Writes a 7z with one coder per member. The second and fourth use a codec that does not exist.
START_TEST(unknown_7z_codec_affects_only_its_members) {
  write_text("write.py",
             "import struct, zlib\n"
             "names = b'\\0' + 'a.c\\0tool\\0b.c\\0x.c\\0c.c\\0'.encode('utf-16-le')\n"
             "coders = b''.join(bytes([1, 1, codec]) for codec in (0, 127, 0, 127, 0))\n"
             "header = (b'\\1\\4\\6\\0\\5\\x09' + b'\\1' * 5 + b'\\0\\7\\x0b\\5\\0' + coders\n"
             "  + b'\\x0c' + b'\\1' * 5 + b'\\0\\x08\\0\\0\\5\\5\\x11' + bytes([len(names)]) + "
             "names + b'\\0\\0')\n"
             "start = struct.pack('<QQI', 5, len(header), zlib.crc32(header))\n"
             "open('p.7z', 'wb').write(b'7z\\xbc\\xaf\\x27\\x1c\\0\\4'\n"
             "  + struct.pack('<I', zlib.crc32(start)) + start + b'atbxc' + header)\n");
  ASSERT_EXIT(0, "python3 write.py");
  ASSERT_READS("p.7z", "a.c=a b.c=b c.c=c x.c!unreadable +1");
}
END_TEST

START_TEST(cpio_hard_links_have_content) {
  ASSERT_EXIT(0,
              "printf a >a.c; ln a.c b.c; touch e.c; ln e.c f.c; printf z >z.c;"
              "bsdtar --format newc -cf p.cpio a.c b.c e.c f.c; bsdtar --format odc -cf z.cpio z.c;"
              "cat p.cpio z.cpio >both.cpio; head -c 250 p.cpio >cut.cpio");
  ASSERT_READS("both.cpio", "b.c=a z.c=z a.c=a e.c= f.c=");
  ASSERT_FAILS("cut.cpio", STATUS_CORRUPT, "cpio");
}
END_TEST

START_TEST(source_rpm_is_read) {
  WRITE_ARCHIVE("p.tar.gz", {"a.c", "a"});
  // The signature header has 3 bytes of data and 5 of padding. The main header is not padded.
  ASSERT_EXIT(
      0, "zeros() { head -c $1 /dev/zero; };"
         "header() { printf '\\216\\255\\350\\1\\0\\0\\0\\0\\0\\0\\0\\1\\0\\0\\4\\3'; zeros $1; };"
         "{ printf '\\355\\253\\356\\333'; zeros 92; header 1048; header 1043;"
         "bsdtar --format newc -c p.tar.gz | xz -0; } >p.src.rpm; head -c 1160 p.src.rpm >cut.rpm");
  ASSERT_READS("p.src.rpm", "p.tar.gz!/a.c=a");
  ASSERT_FAILS("cut.rpm", STATUS_CORRUPT, "RPM header");
}
END_TEST

// Here only libgit2 calls PCRE2, and version 1.5 leaks its match data while it resolves a revision.
[[gnu::visibility("default")]] const char *
get_leak_suppressions() __asm__("__lsan_default_suppressions");
const char *get_leak_suppressions() { return "leak:libpcre2"; }

START_TEST(repository_kinds_are_read_or_named) {
  write_text("repo/src/a.c", "a");
  ASSERT_EXIT(
      0, "cd repo; git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit "
         "-qm first;"
         "git worktree add -q ../linked; git config core.repositoryFormatVersion 1;"
         "for e in worktreeConfig preciousObjects; do git config extensions.$e true; done;"
         "git config extensions.partialClone origin; git init -q --object-format=sha256 ../wide");
  static const char *const REVISIONS[] = {
      "HEAD", "@", "HEAD^{tree}", "HEAD:", "@~0", ":/first", "HEAD@{0}"};
  for (size_t i = 0; i < COUNT_OF(REVISIONS); i++) {
    options.revision = REVISIONS[i];
    ASSERT_READS("repo", "src/a.c=a");
  }
  options.revision = "HEAD";
  ASSERT_READS("linked", "src/a.c=a");
  ASSERT_FAILS("wide", STATUS_IO, "SHA-256 repositories are not supported");
  static const char *const UNSUPPORTED[] = {"HEAD..HEAD", ":src", "HEAD^!", "@{push}",
                                            "HEAD:./src"};
  for (size_t i = 0; i < COUNT_OF(UNSUPPORTED); i++) {
    options.revision = UNSUPPORTED[i];
    ASSERT_FAILS("repo", STATUS_NOT_FOUND, "not supported");
  }
  ASSERT_EXIT(0, "cd repo; printf b >src/a.c; git add .; git replace HEAD $(git -c user.name=t "
                 "-c user.email=t@example.com commit-tree -m second $(git write-tree))");
  options.revision = "HEAD";
  ASSERT_READS("repo", "src/a.c=b");
}
END_TEST

START_TEST(text_file_size_is_limited) {
  write_text("long", "123456");
  options.max_file_size = 5;
  pipe_to_stdin("cat long");
  static const char *const PATHS[] = {"long", "-"};
  for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
    Buffer text = {};
    ck_assert_int_eq(text_file_read(PATHS[i], &options, &text, &test_message), STATUS_LIMIT);
    buffer_free(&text);
  }
}
END_TEST

void test_register(TCase *tests) {
  add_reader_fixture(tests);
  tcase_add_test(tests, lzma_variants_are_read);
  tcase_add_test(tests, bytes_after_tar_end_marker_are_ignored);
  tcase_add_test(tests, zeroed_tar_blocks_are_damage);
  tcase_add_test(tests, unpadded_concatenated_tars_are_read);
  tcase_add_test(tests, compressed_tar_needs_no_end_marker);
  tcase_add_loop_test(tests, lzip_lzma_and_lz4_are_read_and_verified, 0, 3);
  tcase_add_test(tests, zip_is_found_between_other_bytes);
  tcase_add_test(tests, stored_zip_is_not_mistaken_for_truncated_outer_zip);
  tcase_add_test(tests, deflate64_member_is_unreadable);
  tcase_add_test(tests, unknown_7z_codec_affects_only_its_members);
  tcase_add_test(tests, cpio_hard_links_have_content);
  tcase_add_test(tests, source_rpm_is_read);
  tcase_add_test(tests, repository_kinds_are_read_or_named);
  tcase_add_test(tests, text_file_size_is_limited);
}
