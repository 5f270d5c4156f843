// Tests of which files count as sources: by content, by encoding and by directory.
#include "base/directory_walk.h"
#include "tests/ingest/reader_fixture.h"

START_TEST(apple_double_files_are_ignored) {
  static constexpr char METADATA[] = "\0\5\x16\7\0\2\0\0Mac OS X";
  write_file("d/._a.c", METADATA, sizeof METADATA);
  write_file("d/._inner.zip", METADATA, sizeof METADATA);
  write_text("d/._real.c", "r");
  ASSERT_EXIT(0, "cd d; tar cf ../p.tar ._*; bsdtar -acf ../p.zip ._*");
  ASSERT_READS("d", "._real.c=r +2");
  ASSERT_READS("p.tar", "._real.c=r +2");
  ASSERT_READS("p.zip", "._real.c=r +2");
}
END_TEST

START_TEST(other_content_is_not_stored_as_source) {
  static const char *const CASES[][2] = {
      {"echo version https://git-lfs.github.com/spec/v1", "LFS"},
      {"printf '/* license */\\n// x\\n#pragma version(1)\\n'", "another language"},
      {"echo '<?xml version=\"1.0\"?>'", "another language"},
      {"cat /bin/sh", "binary"},
      {"head -c 100 /dev/zero", "binary"},
      {"seq 1000 | gzip", "binary"},
  };
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    ASSERT_EXIT(0, "mkdir -p d; { %s; } >d/a.rs", CASES[i][0]);
    ASSERT_READS("d", "a.rs?not_source");
    ASSERT_CONTAINS(last_read.message.text, CASES[i][1]);
  }
}
END_TEST

START_TEST(unusual_source_is_stored) {
  ASSERT_EXIT(0, "mkdir d; cd d; { printf 'a\\0'; seq 50; } >nul.c; { echo 'int a;'; head -c 200 "
                 "/dev/zero; } >padded.c;"
                 "printf '/* /* */\\n#if x */' >nested.rs; printf '#![no_std]' >lib.rs");
  ASSERT_READS("d",
               "lib.rs(rust)=#![no_std] nested.rs(rust)=/* /* */\n#if x */ nul.c#143 padded.c#207");
}
END_TEST

START_TEST(wide_text_without_bom_names_its_encoding) {
  static const char *const ENCODINGS[] = {"UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"};
  ASSERT_EXIT(
      0, "mkdir d; printf 'int a; // 日本語' | iconv -f UTF-8 -t %s >d/a.c; printf ascii! >d/b.c",
      ENCODINGS[_i]);
  ASSERT_READS("d", "b.c=ascii! a.c!encoding");
  ASSERT_CONTAINS(last_read.message.text, ENCODINGS[_i]);
  options.encoding = ENCODINGS[_i];
  ASSERT_READS("d", "a.c=int a; // 日本語 b.c=ascii!");
}
END_TEST

START_TEST(utf32_bom_selects_encoding) {
  ASSERT_EXIT(0, "printf abc | iconv -t UTF-32 >a.c");
  ASSERT_READS("a.c", "a.c=abc");
}
END_TEST

START_TEST(encoding_preserves_ascii_punctuation) {
  // The second byte of 表 in Shift JIS is 0x5C.
  static const char *const CASES[][3] = {
      {"SHIFT_JIS", "\x95\\\\~", "a.c=表\\~"},
      {"SHIFT_JISX0213", "\x95\\\\~", "a.c=表\\~"},
      {"JOHAB", "\\~", "a.c=\\~"},
      {"ISO-2022-JP", "\x1B$BI=\x1B(J\\~", "a.c=表\\~"},
      {"ISO646-DE", "{[|]}", "a.c={[|]}"},
      {"LATIN1", "\xA5\\", "a.c=¥\\"},
      {"IBM037", "\x81\x5E\xB2", "a.c=a;¥"},
  };
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    options.encoding = CASES[i][0];
    write_text("a.c", CASES[i][1]);
    ASSERT_READS("a.c", CASES[i][2]);
  }
}
END_TEST

START_TEST(cache_directories_are_skipped_by_default) {
  write_text("d/.pc/fix/a.c", "old");
  write_text("d/a.c", "a");
  write_text("d/fake/CACHEDIR.TAG", "no signature");
  write_text("d/fake/f.c", "f");
  write_text("d/target/A/g.c", "g");
  write_text("d/target/CACHEDIR.TAG", CACHE_TAG_SIGNATURE "\n");
  ASSERT_EXIT(0, "tar -C d --sort=name -cf p.tar .");
  ASSERT_READS("d", "a.c=a fake/f.c=f +1");
  ASSERT_READS("p.tar", "a.c=a fake/f.c=f +4");
  ASSERT_READS("d/target", "A/g.c=g +1");
  options.no_default_excludes = true;
  ASSERT_READS("d", ".pc/fix/a.c=old a.c=a fake/f.c=f target/A/g.c=g +2");
  ASSERT_READS("p.tar", ".pc/fix/a.c=old a.c=a fake/f.c=f target/A/g.c=g +2");
}
END_TEST

START_TEST(links_are_followed_on_request) {
  write_text("other/a.c", "a");
  ASSERT_EXIT(0,
              "mkdir d; cd d; ln -s ../other sub; ln -s sub/a.c b.c; ln -s . loop; ln -s none c.c");
  options.follow_links = true;
  ASSERT_READS("d", "b.c=a sub/a.c=a c.c!unreadable");
}
END_TEST

void test_register(TCase *tests) {
  add_reader_fixture(tests);
  tcase_add_test(tests, apple_double_files_are_ignored);
  tcase_add_test(tests, other_content_is_not_stored_as_source);
  tcase_add_test(tests, unusual_source_is_stored);
  tcase_add_loop_test(tests, wide_text_without_bom_names_its_encoding, 0, 4);
  tcase_add_test(tests, utf32_bom_selects_encoding);
  tcase_add_test(tests, encoding_preserves_ascii_punctuation);
  tcase_add_test(tests, cache_directories_are_skipped_by_default);
  tcase_add_test(tests, links_are_followed_on_request);
}
