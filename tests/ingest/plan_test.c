// Tests of input planning: arguments, list files, package names, shards and change detection.
#include "ingest/sha256.h"
#include "tests/ingest/reader_fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static IngestPlan plan;
static StoredPackage stored[4];
static IngestPlanRequest request;

static void free_plan_and_request() {
  ingest_plan_free(&plan);
  for (size_t i = 0; i < request.stored_count; i++) {
    free((char *)stored[i].name);
    free((char *)stored[i].origin);
  }
  request = (IngestPlanRequest){};
}

// Plans the null-terminated `arguments`. Returns "name<path" for each input, with "*" if it
// replaces a package, and "path=path" for each duplicate.
static const char *plan_arguments(const char *const *arguments) {
  static Buffer text;
  request.arguments = arguments;
  for (request.argument_count = 0; arguments[request.argument_count];) request.argument_count++;
  request.stored = stored;
  ingest_plan_free(&plan);
  if (ingest_plan_create(&request, &options, &plan, &test_message) != STATUS_OK)
    return test_message.text;
  text.size = 0;
  for (const Input *input = plan.inputs; input != plan.inputs + plan.input_count; input++)
    buffer_printf(&text, " %s%s<%s", input->name, input->replaces ? "*" : "", input->path);
  for (size_t i = 0; i < plan.duplicate_count; i++)
    buffer_printf(&text, " %s=%s", plan.duplicates[i].path, plan.duplicates[i].duplicate_of);
  return text.size ? (const char *)text.bytes + 1 : "";
}

#define PLAN(...) plan_arguments((const char *[]){__VA_ARGS__, nullptr})
#define ASSERT_PLANS(expected, ...) ck_assert_str_eq(PLAN(__VA_ARGS__), expected)

static const char *plan_list(const char *text) {
  static const char *const LISTS[] = {"list"};
  if (text) write_text("list", text);
  request.lists = LISTS;
  request.list_count = 1;
  return PLAN(nullptr);
}

// Records `argument` as a stored package, as an ingest would.
static void record_stored_package(const char *argument) {
  PLAN(argument);
  read_input(&plan.inputs[0]);
  ck_assert_int_eq(last_read.status, STATUS_OK);
  stored[request.stored_count++] = (StoredPackage){
      strdup(plan.inputs[0].name), strdup(plan.inputs[0].origin), last_read.fingerprint};
}

static bool is_unchanged(const char *argument) {
  PLAN(argument);
  return input_is_unchanged(&plan.inputs[0], &options);
}

START_TEST(default_name_omits_archive_suffix) {
  write_text("src.zip/a.c", "a");
  write_text("k=v.c", "k");
  ASSERT_PLANS(
      "z-1.3<d/z-1.3.TAR.GZ s-1.0.2<s-1.0.2.crate a.c<src.zip/a.c b.c<b.c.gz src.zip<src.zip/",
      "d/z-1.3.TAR.GZ", "s-1.0.2.crate", "src.zip/a.c", "b.c.gz", "src.zip/");
  ASSERT_PLANS("src.zip<src.zip/. k=v.c<k=v.c n<k=v.tar p<-", "src.zip/.", "k=v.c", "n=k=v.tar",
               "p=-");
  options.revision = "origin/v1";
  ASSERT_PLANS("src.zip@origin/v1<src.zip", "src.zip");
  ASSERT_CONTAINS(PLAN("k=v.c"), "is a file");
}
END_TEST

START_TEST(invalid_arguments_are_rejected) {
  ASSERT_CONTAINS(PLAN("-"), "NAME=-");
  ASSERT_CONTAINS(PLAN("a=-", "b=-"), "only once");
  ASSERT_CONTAINS(PLAN("a=x.tar", "a=y.tar"), "both named a");
  ASSERT_CONTAINS(PLAN("a="), "NAME=PATH");
  ASSERT_CONTAINS(PLAN(""), "NAME=PATH");
}
END_TEST

START_TEST(archives_in_directory_become_packages) {
  WRITE_ARCHIVE("mirror/b/b-1.crate", {"b.rs", "b"});
  WRITE_ARCHIVE("mirror/a.zip", {"a.c", "a"});
  write_text("mirror/index.json", "{}");
  ASSERT_PLANS("a<mirror/a.zip b-1<mirror/b/b-1.crate", "mirror");
  ck_assert_uint_eq(plan.ignored_count, 1);
  write_text("mirror/tool.c", "t");
  record_stored_package("mirror");
  static const char *const GLOBS[] = {"*.zip"};
  options.excludes = GLOBS;
  options.exclude_count = 1;
  unlink("mirror/tool.c");
  ASSERT_PLANS("mirror*<mirror b-1<mirror/b/b-1.crate", "mirror");
}
END_TEST

START_TEST(name_collision_qualifies_later_input) {
  ASSERT_PLANS("x<a/x.tar x.tar<b/x.tar c/x.tar<c/x.tar x.zip<c/x.zip", "a/x.tar", "b/x.tar",
               "c/x.tar", "c/x.zip");
  ck_assert(!plan.inputs[0].renamed && plan.inputs[1].renamed);
  ASSERT_PLANS("x.tar<x.tar x<y.tar", "x.tar", "x=y.tar");
  WRITE_ARCHIVE("a/x.tar", {"a.c", "a"});
  WRITE_ARCHIVE("b/x.tar", {"a.c", "b"});
  record_stored_package("b/x.tar");
  ASSERT_PLANS("x.tar<a/x.tar x*<./b/../b/x.tar", "a/x.tar", "./b/../b/x.tar");
  ASSERT_PLANS("x*<a/x.tar", "x=a/x.tar");
  unlink("b/x.tar");
  ASSERT_PLANS("x*<b/x.tar", "b/x.tar");
}
END_TEST

START_TEST(equal_name_and_hash_is_detected_as_move) {
  WRITE_ARCHIVE("a/x.tar", {"a.c", "a"});
  ASSERT_EXIT(0, "printf u >a/u.c; cp -r a b; cp a/x.tar y.tar");
  ASSERT_PLANS("x<a/x.tar y<y.tar b/x.tar=a/x.tar ./y.tar=y.tar", "a/x.tar", "b/x.tar", "y.tar",
               "./y.tar");
  ASSERT_PLANS("u.c<a/u.c b/u.c<b/u.c one<y.tar two<y.tar", "a/u.c", "b/u.c", "one=y.tar",
               "two=y.tar");
  record_stored_package("a/x.tar");
  ASSERT_PLANS("x*<a/x.tar b/x.tar=a/x.tar", "b/x.tar", "a/x.tar");
  ASSERT_PLANS("x*<b/x.tar", "b/x.tar");
  ck_assert(is_unchanged("b/x.tar"));
}
END_TEST

START_TEST(list_file_accepts_bom_crlf_and_utf16) {
  static const char *const LISTS[] = {"a b.tar\nn=c.tar\n", "\uFEFFa b.tar\r\nn=c.tar",
                                      "# note\r\r  a b.tar \t\rn=c.tar\r"};
  for (size_t i = 0; i < COUNT_OF(LISTS); i++)
    ck_assert_str_eq(plan_list(LISTS[i]), "a b<a b.tar n<c.tar");
  ASSERT_EXIT(0, "printf 'a.tar\\r\\n' | iconv -t UTF-16 >list");
  ck_assert_str_eq(plan_list(nullptr), "a<a.tar");
  ASSERT_CONTAINS(plan_list("\nd41d8cd98f00b204e9800998ecf8427e  a.tar"),
                  "list:2: a checksum of 32");
  ASSERT_CONTAINS(plan_list("# nothing\n"), "names no input");
  write_file("list", "a.tar\0b.tar", 11);
  ASSERT_CONTAINS(plan_list(nullptr), "NUL");
}
END_TEST

START_TEST(sha256sum_lines_set_expected_checksums) {
  static const char *const COMMANDS[] = {"sha256sum", "sha256sum -b", "sha256sum --tag"};
  static const char *const PATHS[] = {"a (1).tar", "back\\slash\nand line.tar"};
  for (size_t i = 0; i < COUNT_OF(PATHS); i++) WRITE_ARCHIVE(PATHS[i], {"a.c", "a"});
  ASSERT_EXIT(0, "%s *.tar >list", COMMANDS[_i]);
  plan_list(nullptr);
  ck_assert_uint_eq(plan.input_count, COUNT_OF(PATHS));
  for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
    ck_assert_str_eq(read_input(&plan.inputs[i]), "a.c=a");
    WRITE_ARCHIVE(PATHS[i], {"a.c", "b"});
    ck_assert_str_eq(read_input(&plan.inputs[i]), "failed");
    ASSERT_CONTAINS(last_read.message.text, digest_to_hex(&plan.inputs[i].expected_sha256).text);
  }
}
END_TEST

START_TEST(shards_are_disjoint_balanced_and_consistently_named) {
  enum { INPUT_COUNT = 50, SHARD_COUNT = 4, MAX_SIZE = 1000 };
  static const char zeros[MAX_SIZE];
  char path[32];
  for (size_t i = 0; i < INPUT_COUNT; i++) {
    snprintf(path, sizeof path, "mirror/%zu/x.tar", i);
    write_file(path, zeros, MAX_SIZE - i * i / 3 - i);
  }
  PLAN("mirror");
  IngestPlan unsharded = plan;
  plan = (IngestPlan){};
  int assignment_counts[INPUT_COUNT] = {};
  uint64_t min_bytes = UINT64_MAX, max_bytes = 0;
  request.shard_count = SHARD_COUNT;
  for (request.shard = 0; request.shard < SHARD_COUNT; request.shard++) {
    PLAN("mirror");
    ck_assert_uint_le(plan.input_count - INPUT_COUNT / SHARD_COUNT, 1);
    uint64_t bytes = 0;
    for (size_t i = 0; i < plan.input_count; i++) {
      bytes += plan.inputs[i].size;
      for (size_t j = 0; j < INPUT_COUNT; j++)
        assignment_counts[j] += strcmp(plan.inputs[i].path, unsharded.inputs[j].path) == 0 &&
                                strcmp(plan.inputs[i].name, unsharded.inputs[j].name) == 0;
    }
    min_bytes = min_size(min_bytes, bytes);
    max_bytes = max_size(max_bytes, bytes);
  }
  for (size_t i = 0; i < INPUT_COUNT; i++) ck_assert_int_eq(assignment_counts[i], 1);
  ck_assert_uint_lt(max_bytes - min_bytes, MAX_SIZE / 4);
  ASSERT_CONTAINS(PLAN("mirror"), "from 0 to 3");
  request.shard = 3;
  ASSERT_PLANS("", "one.tar");
  ingest_plan_free(&unsharded);
}
END_TEST

START_TEST(change_is_detected_with_equal_size_and_mtime) {
  WRITE_ARCHIVE("p.tar", {"a.c", "a"});
  WRITE_ARCHIVE("other.tar", {"a.c", "b"});
  write_text("d/a.c", "a");
  sleep(_i ? 2 : 0); // until the ctimes are old enough for change detection
  record_stored_package("p.tar");
  record_stored_package("d");
  ck_assert(is_unchanged("p.tar"));
  ck_assert_int_eq(is_unchanged("d"), digest_is_set(&stored[1].fingerprint.stat_hash));
  options.encoding = "latin1";
  ck_assert(!is_unchanged("p.tar") && !is_unchanged("d"));
  options.encoding = nullptr;
  ASSERT_EXIT(0, "cp -p p.tar old.tar; touch -r p.tar other.tar; cp -p other.tar p.tar;"
                 "printf b >b.c; touch -r d/a.c b.c; cp -p b.c d/a.c");
  ck_assert(!is_unchanged("p.tar") && !is_unchanged("d"));
  ASSERT_EXIT(0, "cp old.tar p.tar");
  ck_assert(is_unchanged("p.tar"));
}
END_TEST

START_TEST(partial_package_or_checksum_mismatch_counts_as_changed) {
  WRITE_ARCHIVE("p.tar", {"a.c", "long"});
  WRITE_ARCHIVE("q.tar", {"a.c", "a"});
  options.max_file_size = 1;
  record_stored_package("p.tar");
  record_stored_package("q.tar");
  ck_assert(!is_unchanged("p.tar") && is_unchanged("q.tar"));
  plan.inputs[0].expected_sha256 = sha256("", 0);
  ck_assert(!input_is_unchanged(&plan.inputs[0], &options));
}
END_TEST

void test_register(TCase *tests) {
  add_reader_fixture(tests);
  tcase_add_checked_fixture(tests, nullptr, free_plan_and_request);
  tcase_add_test(tests, default_name_omits_archive_suffix);
  tcase_add_test(tests, invalid_arguments_are_rejected);
  tcase_add_test(tests, archives_in_directory_become_packages);
  tcase_add_test(tests, name_collision_qualifies_later_input);
  tcase_add_test(tests, equal_name_and_hash_is_detected_as_move);
  tcase_add_test(tests, list_file_accepts_bom_crlf_and_utf16);
  tcase_add_loop_test(tests, sha256sum_lines_set_expected_checksums, 0, 3);
  tcase_add_test(tests, shards_are_disjoint_balanced_and_consistently_named);
  tcase_add_loop_test(tests, change_is_detected_with_equal_size_and_mtime, 0, 2);
  tcase_add_test(tests, partial_package_or_checksum_mismatch_counts_as_changed);
}
