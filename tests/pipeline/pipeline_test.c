// Tests of the pipeline API, with more threads than cores. CI also runs them under ThreadSanitizer.
#include "pipeline/audit/audit.h"
#include "pipeline/ingest/pipeline.h"
#include "tests/pipeline/fake_gpu.h"
#include "tests/support/shell.h"

#include <stdio.h>

enum { JOB_COUNT = 5, PACKAGE_COUNT = 8, FILES_PER_PACKAGE = 12, FILE_BYTES = 64 << 10 };

static const char *const INPUTS[PACKAGE_COUNT] = {"p0.tar", "p1.tar", "p2.tar", "p3.tar",
                                                  "p4",     "p5",     "p6",     "p7"};

// Files alternate between C and Rust. The first two are identical in every package.
static void write_corpus() {
  static char padding[FILE_BYTES];
  memset(padding, 'x', sizeof padding - 1);
  for (int package = 0; package < PACKAGE_COUNT; package++)
    for (int file = 0; file < FILES_PER_PACKAGE; file++) {
      char path[32];
      snprintf(path, sizeof path, "p%d/f%d.%s", package, file, file % 2 ? "rs" : "c");
      Buffer text = {};
      buffer_printf(&text, "// %s\nstatic n%d = %d;\n", padding, file, file < 2 ? 0 : package);
      write_file(path, text.bytes, text.size);
      buffer_free(&text);
    }
  ASSERT_EXIT(0, "for n in 0 1 2 3; do tar -cf p$n.tar p$n; done");
}

enum {
  TOTAL_FILES = PACKAGE_COUNT * FILES_PER_PACKAGE,
  DUPLICATE_FILES = 2 * (PACKAGE_COUNT - 1),
  TOKENS_PER_FILE = 6
};

static IngestRequest make_corpus_request() {
  return (IngestRequest){
      .database = "tokens.db",
      .inputs = {.arguments = INPUTS, .argument_count = PACKAGE_COUNT},
      .options = INGEST_DEFAULTS,
  };
}

static Status run_ingest(int engine, const IngestRequest *request, IngestSummary *summary) {
  *summary = (IngestSummary){};
  Pipeline *pipeline;
  TRY(pipeline_open(engine, JOB_COUNT, &pipeline, &test_message));
  if (engine == ENGINE_AUTO) ASSERT_OK(pipeline_warm_up(pipeline, &test_message));
  Status status = pipeline_run(pipeline, request, summary, &test_message);
  pipeline_close(pipeline);
  return status;
}

static AuditSummary run_audit() {
  AuditSummary summary;
  AuditRequest request = {.database = "tokens.db", .jobs = JOB_COUNT};
  ASSERT_OK(audit_run(&request, &summary, &test_message));
  return summary;
}

static void assert_audit_passes(uint64_t file_count) {
  AuditSummary summary = run_audit();
  ck_assert_uint_eq(summary.finding_count, 0);
  ck_assert_uint_eq(summary.file_count, file_count);
  ck_assert_uint_eq(summary.token_count, file_count * TOKENS_PER_FILE);
}

START_TEST(duplicate_content_is_lexed_once_within_and_across_runs) {
  Pipeline *pipeline;
  ASSERT_OK(pipeline_open(ENGINE_CPU, JOB_COUNT, &pipeline, &test_message));
  IngestRequest request = make_corpus_request();
  IngestSummary summary;
  ASSERT_OK(pipeline_run(pipeline, &request, &summary, &test_message));
  ck_assert_uint_eq(summary.stored_count, PACKAGE_COUNT);
  ck_assert_uint_eq(summary.files_lexed, TOTAL_FILES - DUPLICATE_FILES);
  ck_assert_uint_eq(summary.files_reused, DUPLICATE_FILES);

  write_text("p5/f4.c", "// changed\nstatic n = 0;");
  ASSERT_OK(pipeline_run(pipeline, &request, &summary, &test_message));
  ck_assert_uint_ge(summary.unchanged_count, 4);
  ck_assert_uint_eq(summary.files_lexed, 1);
  ck_assert_uint_eq(summary.files_reused, TOTAL_FILES - 1);
  ck_assert_uint_eq(summary.engine.bytes[ENGINE_CPU], BATCH_ALIGNMENT);

  request.force = true;
  ASSERT_OK(pipeline_run(pipeline, &request, &summary, &test_message));
  ck_assert_uint_eq(summary.files_lexed, TOTAL_FILES - DUPLICATE_FILES);
  pipeline_close(pipeline);
  assert_audit_passes(TOTAL_FILES);
}
END_TEST

START_TEST(workers_share_single_archive) {
  ASSERT_EXIT(0, "tar -cf all.tar p?");
  IngestRequest request = make_corpus_request();
  request.inputs =
      (IngestPlanRequest){.arguments = (const char *[]){"all.tar"}, .argument_count = 1};
  IngestSummary summary;
  ASSERT_OK(run_ingest(ENGINE_CPU, &request, &summary));
  ck_assert_uint_eq(summary.files_lexed, TOTAL_FILES - DUPLICATE_FILES);
  assert_audit_passes(TOTAL_FILES);
}
END_TEST

START_TEST(corrupt_archive_does_not_affect_shared_contents) {
  ASSERT_EXIT(0, "truncate -s -100000 p0.tar p2.tar");
  IngestRequest request = make_corpus_request();
  IngestSummary summary;
  ASSERT_OK(run_ingest(ENGINE_CPU, &request, &summary));
  ck_assert_uint_eq(summary.failed_count, 2);
  assert_audit_passes(TOTAL_FILES - 2 * FILES_PER_PACKAGE);
}
END_TEST

START_TEST(auto_falls_back_to_cpu_on_gpu_failure) {
  fake_gpu.failing_batch = 2;
  IngestRequest request = make_corpus_request();
  IngestSummary summary;
  ASSERT_OK(run_ingest(ENGINE_AUTO, &request, &summary));
  ck_assert(summary.engine.gpu_failed);
  ck_assert_str_eq(summary.engine.gpu_error.text, "fake launch failure");
  ck_assert_uint_gt(summary.engine.bytes[ENGINE_CUDA], 0);
  ck_assert_uint_gt(summary.engine.bytes[ENGINE_CPU], 0);
  ck_assert_int_le(fake_gpu.batch_count, 1 + JOB_COUNT);
  assert_audit_passes(TOTAL_FILES);
}
END_TEST

START_TEST(explicit_cuda_reports_gpu_failure) {
  fake_gpu.failing_batch = 2;
  IngestRequest request = make_corpus_request();
  IngestSummary summary;
  ck_assert_int_eq(run_ingest(ENGINE_CUDA, &request, &summary), STATUS_ENGINE);
  ck_assert_str_eq(test_message.text, "fake launch failure");
  ck_assert_uint_eq(summary.engine.bytes[ENGINE_CPU], 0);
  ck_assert_uint_lt(summary.stored_count, PACKAGE_COUNT);
  assert_audit_passes(summary.stored_count * FILES_PER_PACKAGE);

  ASSERT_OK(run_ingest(ENGINE_CPU, &request, &summary));
  assert_audit_passes(TOTAL_FILES);
}
END_TEST

START_TEST(missing_gpu_falls_back_for_auto_and_fails_for_cuda) {
  fake_gpu.is_unavailable = true;
  IngestRequest request = make_corpus_request();
  IngestSummary summary;
  ck_assert_int_eq(run_ingest(ENGINE_CUDA, &request, &summary), STATUS_ENGINE);
  ASSERT_EXIT(1, "test -e tokens.db");
  ASSERT_OK(run_ingest(ENGINE_AUTO, &request, &summary));
  ck_assert_int_eq(summary.engine.kind, ENGINE_CPU);
  ck_assert(!summary.engine.gpu_failed);
  ck_assert_str_eq(summary.engine.gpu_error.text, "no fake GPU");
}
END_TEST

START_TEST(usage_error_creates_no_database) {
  IngestRequest request = make_corpus_request();
  request.inputs.lists = (const char *[]){"missing.list"};
  request.inputs.list_count = 1;
  IngestSummary summary;
  ck_assert_int_ne(run_ingest(ENGINE_CPU, &request, &summary), STATUS_OK);
  ASSERT_CONTAINS(test_message.text, "missing.list");
  ASSERT_EXIT(1, "test -e tokens.db");
}
END_TEST

START_TEST(auto_opens_gpu_only_above_work_threshold) {
  IngestRequest request = make_corpus_request();
  IngestSummary summary;
  request.inputs.argument_count = 1;
  ASSERT_OK(pipeline_run_once(ENGINE_AUTO, JOB_COUNT, &request, &summary, &test_message));
  ck_assert_int_eq(fake_gpu.open_count, 0);

  fake_gpu.cpu_delay_microseconds = 200000;
  ASSERT_EXIT(0, "rm tokens.db && truncate -s 40M ignored && tar -cf all.tar p? ignored");
  request.inputs.arguments = (const char *[]){"all.tar"};
  ASSERT_OK(pipeline_run_once(ENGINE_AUTO, 1, &request, &summary, &test_message));
  ck_assert_int_eq(summary.engine.kind, ENGINE_CUDA);
  ck_assert_uint_gt(summary.engine.bytes[ENGINE_CPU], 0);
  assert_audit_passes(TOTAL_FILES);
}
END_TEST

START_TEST(auto_hashes_on_cpu_after_upload_failure) {
  fake_gpu.fails_upload = true;
  IngestRequest request = make_corpus_request();
  IngestSummary summary;
  ASSERT_OK(run_ingest(ENGINE_AUTO, &request, &summary));
  ck_assert_str_eq(summary.engine.gpu_error.text, "fake upload failure");
  ck_assert_uint_eq(summary.engine.bytes[ENGINE_CUDA], 0);
  ck_assert_uint_eq(summary.files_lexed, TOTAL_FILES - DUPLICATE_FILES);
  assert_audit_passes(TOTAL_FILES);
}
END_TEST

START_TEST(rejected_gpu_batch_is_split_down_to_one_segment) {
  write_text("p5/f4.c", "// unusual\nstatic n = 0;");
  fake_gpu.rejected_text = "unusual";
  IngestRequest request = make_corpus_request();
  IngestSummary summary;
  ASSERT_OK(run_ingest(ENGINE_CUDA, &request, &summary));
  ck_assert_uint_gt(summary.engine.fallback_counts.sources, 0);
  ck_assert_uint_le(summary.engine.fallback_counts.bytes, SEGMENT_BYTES + FILE_BYTES);
  assert_audit_passes(TOTAL_FILES);
}
END_TEST

START_TEST(gpu_batch_size_follows_free_device_memory) {
  fake_gpu.free_bytes = 1 << 20;
  IngestRequest request = make_corpus_request();
  IngestSummary summary;
  ASSERT_OK(run_ingest(ENGINE_AUTO, &request, &summary));
  ck_assert_uint_le(fake_gpu.max_upload_bytes, 4 << 20);
  ck_assert_uint_eq(summary.engine.bytes[ENGINE_CPU], 0);
  assert_audit_passes(TOTAL_FILES);
}
END_TEST

// Run with and without the GPU's compressor.
START_TEST(gpu_and_cpu_paths_store_equal_rows) {
  fake_gpu.lacks_compressor = _i;
  write_text("p5/errors.c", "int a = @;\n/* \xFF */ spli\\\nced 'x\n");
  write_file("p5/utf16.c", "\xFF\xFEi\0;\0", 6);
  write_text("p5/empty.rs", "");
  ASSERT_EXIT(0, "ln p0/f2.c p0/link.c && tar -cf p0.tar p0");
  IngestRequest request = make_corpus_request();
  IngestSummary summary;
  ASSERT_OK(run_ingest(ENGINE_CUDA, &request, &summary));
  ck_assert(summary.engine.lacks_gpu_compressor == _i);
  ck_assert_uint_eq(summary.lexical_errors, 1);
  ck_assert_uint_eq(run_audit().finding_count, 0);
  request.database = "cpu.db";
  ASSERT_OK(run_ingest(ENGINE_CPU, &request, &summary));
  ASSERT_EXIT(
      0,
      "for db in tokens cpu; do sqlite3 $db.db 'SELECT package, path, lang, size, lines, sha256, "
      "token_count FROM files ORDER BY 1, 2; SELECT * FROM problems ORDER BY 1, 2, 3, 4' >$db.txt; "
      "done; "
      "grep -q 'stray character @' cpu.txt && cmp tokens.txt cpu.txt");
}
END_TEST

static void format_finding(void *context, const AuditFinding *finding) {
  ck_assert_int_eq(finding->kind, FINDING_TOKEN);
  buffer_printf(context, "%s %u: ", finding->path, finding->seq);
  audit_describe_token(&finding->stored, context);
  buffer_printf(context, " / ");
  audit_describe_token(&finding->replayed, context);
  buffer_printf(context, " / ");
  audit_describe_command("my.db", finding, context);
}

START_TEST(audit_detects_kind_mismatch_with_valid_checksum) {
  write_text("odd/it's.c", "x;\n#define A while\n");
  write_text("odd/fine.c", "y;");
  fake_gpu.misclassifies_keywords = true;
  IngestRequest request = make_corpus_request();
  request.inputs = (IngestPlanRequest){.arguments = (const char *[]){"odd"}, .argument_count = 1};
  IngestSummary ingest_summary;
  ASSERT_OK(run_ingest(ENGINE_CUDA, &request, &ingest_summary));

  Buffer text = {};
  AuditSummary summary;
  AuditRequest audit_request = {
      .database = "tokens.db", .on_finding = format_finding, .context = &text};
  ASSERT_OK(audit_run(&audit_request, &summary, &test_message));
  ck_assert_uint_eq(summary.finding_count, 1);
  ck_assert_str_eq((char *)text.bytes,
                   "it's.c 5: identifier `while` at 2:11, bytes 13+5, directive define"
                   " / keyword `while` at 2:11, bytes 13+5, directive define"
                   " / lexmill audit --db my.db odd 'it'\\''s.c'");
  buffer_free(&text);
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_checked_fixture(tests, write_corpus, nullptr);
  tcase_add_test(tests, duplicate_content_is_lexed_once_within_and_across_runs);
  tcase_add_test(tests, workers_share_single_archive);
  tcase_add_test(tests, corrupt_archive_does_not_affect_shared_contents);
  tcase_add_test(tests, auto_falls_back_to_cpu_on_gpu_failure);
  tcase_add_test(tests, explicit_cuda_reports_gpu_failure);
  tcase_add_test(tests, missing_gpu_falls_back_for_auto_and_fails_for_cuda);
  tcase_add_test(tests, usage_error_creates_no_database);
  tcase_add_test(tests, auto_opens_gpu_only_above_work_threshold);
  tcase_add_test(tests, auto_hashes_on_cpu_after_upload_failure);
  tcase_add_test(tests, rejected_gpu_batch_is_split_down_to_one_segment);
  tcase_add_test(tests, gpu_batch_size_follows_free_device_memory);
  tcase_add_loop_test(tests, gpu_and_cpu_paths_store_equal_rows, 0, 2);
  tcase_add_test(tests, audit_detects_kind_mismatch_with_valid_checksum);
}
