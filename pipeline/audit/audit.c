#include "pipeline/audit/audit.h"

#include "base/clock.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/shell_word.h"
#include "base/utf8.h"
#include "ingest/sha256.h"
#include "pipeline/audit/replay.h"
#include "store/catalog/open.h"
#include "store/catalog/reader.h"

#include <inttypes.h>

typedef struct {
  const AuditRequest *request;
  IdList files; // ids of the files to audit, ascending, which is also segment order

  pthread_mutex_t lock; // guards the fields below and serializes the request's callbacks
  Database database;
  size_t next_file;
  AuditSummary *summary;
  bool has_failed; // stops the other workers
} Audit;

// One stored content to replay.
typedef struct {
  ExpectedSource expected;
  int64_t file_id; // of the first selected file with this content
  uint64_t file_count;
} AuditTask;

typedef struct {
  Audit *audit;
  Replayer replay;
  Segment segment;
  Buffer filter, original;
  AuditTask *tasks; // of the current segment
  size_t task_count, task_capacity;
} AuditWorker;

// The functions before audit_segment require `lock`, unless no other thread is running.

static void report_finding(Audit *audit, const AuditFinding *finding) {
  audit->summary->finding_count++;
  if (audit->request->on_finding) audit->request->on_finding(audit->request->context, finding);
}

static void report_file(Audit *audit, int64_t file_id, AuditFinding finding) {
  SCOPED_QUERY query = QUERY(&audit->database, SQL_FILE_NAME, sql_integer(file_id));
  if (query_next(&query)) {
    finding.package = query_get_text(&query, 0);
    finding.path = query_get_text(&query, 1);
  }
  report_finding(audit, &finding); // without a name if the query failed
}

// Reports corruption as a finding, since detecting it is the audit's purpose. Returns any other
// `status` unchanged.
static Status report_corruption(Audit *audit, Status status, int64_t file_id, uint64_t file_count,
                                const Message *cause) {
  if (status != STATUS_CORRUPT && status != STATUS_NOT_FOUND) return status;
  report_file(audit, file_id,
              (AuditFinding){FINDING_CORRUPTION, .file_count = file_count, .message = cause->text});
  return STATUS_OK;
}

static Status read_expected_source(AuditWorker *worker, int64_t content, ExpectedSource *expected,
                                   Message *message) {
  Database *database = &worker->audit->database;
  SCOPED_QUERY row = QUERY(database, SQL_CONTENT, sql_integer(content),
                           sql_text(LANGUAGE_NAMES[worker->segment.language]));
  if (!query_next(&row) || query_get_blob(&row, 2).size != DIGEST_BYTES) {
    TRY(query_end(&row, message));
    return fail(message, STATUS_CORRUPT, "the row of content id %" PRId64 " is missing or corrupt",
                content);
  }
  *expected = (ExpectedSource){.source_index = (uint32_t)(content - worker->segment.id),
                               .size = query_get_unsigned(&row, 0),
                               .token_count = query_get_unsigned(&row, 1)};
  memcpy(&expected->sha256, query_get_blob(&row, 2).bytes, DIGEST_BYTES);

  if (!query_get_integer(&row, 3)) return STATUS_OK;
  worker->original.size = 0;
  TRY(read_original_bytes(database, content, &worker->original, &expected->transcoded, message));
  expected->original_size = worker->original.size;
  if (expected->transcoded)
    expected->original_sha256 = sha256(worker->original.bytes, worker->original.size);
  return STATUS_OK;
}

// Creates one task per distinct content among the file ids in [first, end).
static Status create_tasks(AuditWorker *worker, const int64_t *first, const int64_t *end,
                           Message *message) {
  for (const int64_t *file = first; file < end; file++) {
    if (file > first && get_content_id(*file) == get_content_id(file[-1])) {
      worker->tasks[worker->task_count - 1].file_count++;
      continue;
    }
    if (!ARRAY_RESERVE(worker->tasks, worker->task_capacity, worker->task_count + 1))
      return fail_no_memory(message);
    AuditTask *task = &worker->tasks[worker->task_count++];
    *task = (AuditTask){.file_id = *file, .file_count = 1};
    TRY(read_expected_source(worker, get_content_id(*file), &task->expected, message));
  }
  return STATUS_OK;
}

// Fetches the segment of `next_file`, advances past its selected files and creates their tasks.
static Status fetch_next_segment(AuditWorker *worker, Message *message) {
  Audit *audit = worker->audit;
  Segment *segment = &worker->segment;
  const int64_t *first = audit->files.ids + audit->next_file++;
  int64_t content = get_content_id(*first);
  int64_t segment_id = 0, content_count = 0;
  TRY(find_content_segment(&audit->database, content, &segment_id, message));
  TRY(QUERY_INTEGER(&audit->database, &content_count, message, SQL_SEGMENT_CONTENT_COUNT,
                    sql_integer(segment_id)));
  while (audit->next_file < audit->files.count &&
         get_content_id(audit->files.ids[audit->next_file]) - segment_id < content_count)
    audit->next_file++;
  const int64_t *end = audit->files.ids + audit->next_file;

  TRY(segment_fetch(&audit->database, segment_id, DECODE_ALL, segment, message));
  if (content < segment_id || get_content_id(end[-1]) - segment_id >= segment->source_count)
    return fail(message, STATUS_CORRUPT,
                "content id %" PRId64 " is out of range for segment %" PRId64 " (source_count %u)",
                content < segment_id ? content : get_content_id(end[-1]), segment_id,
                segment->source_count);
  worker->filter.size = worker->task_count = 0;
  TRY(segment_fetch_filter(&audit->database, segment, &worker->filter, message));
  return create_tasks(worker, first, end, message);
}

static void add_to_summary(const AuditWorker *worker) {
  const AuditRequest *request = worker->audit->request;
  AuditSummary *summary = worker->audit->summary;
  for (const AuditTask *task = worker->tasks; task < worker->tasks + worker->task_count; task++) {
    summary->file_count += task->file_count;
    summary->bytes += task->file_count * task->expected.size;
    summary->token_count += task->file_count * task->expected.token_count;
  }
  if (request->on_progress) request->on_progress(request->context, summary);
}

static Status audit_segment(AuditWorker *worker, Message *message) {
  Audit *audit = worker->audit;
  TRY(segment_decode(&worker->segment, DECODE_ALL, message));
  TRY(segment_check_filter(&worker->segment, &worker->filter, message));
  for (const AuditTask *task = worker->tasks; task < worker->tasks + worker->task_count; task++) {
    AuditFinding finding;
    TRY(replay_source(&worker->replay, &worker->segment, &task->expected, &finding, message));
    if (!finding.message) continue;
    finding.file_count = task->file_count;
    SCOPED_LOCK(&audit->lock);
    report_file(audit, task->file_id, finding);
  }
  return STATUS_OK;
}

// Called, and returns, with `lock` held.
static Status audit_next_segment(AuditWorker *worker, Message *message) {
  Audit *audit = worker->audit;
  if (audit->request->stop && *audit->request->stop)
    return fail(message, STATUS_INTERRUPTED, "interrupted");
  size_t first = audit->next_file;
  Status status = fetch_next_segment(worker, message);
  size_t file_count = audit->next_file - first;
  if (status == STATUS_OK) {
    pthread_mutex_unlock(&audit->lock);
    status = audit_segment(worker, message);
    pthread_mutex_lock(&audit->lock);
  }
  if (status == STATUS_OK) add_to_summary(worker);
  return report_corruption(audit, status, audit->files.ids[first], file_count, message);
}

static void free_audit_worker(AuditWorker *worker) {
  replayer_close(&worker->replay);
  segment_free(&worker->segment);
  buffer_free(&worker->filter);
  buffer_free(&worker->original);
  free(worker->tasks);
}

// Audits segments until none remains.
static Status run_audit_worker(Audit *audit, Message *message) {
  SCOPED(free_audit_worker) AuditWorker worker = {.audit = audit};
  Status status = replayer_open(&worker.replay, audit->request->second_engine, message);
  SCOPED_LOCK(&audit->lock);
  while (status == STATUS_OK && !audit->has_failed && audit->next_file < audit->files.count)
    status = audit_next_segment(&worker, message);
  audit->has_failed |= status != STATUS_OK;
  return status;
}

// Reports each row of `sql`, (package name or NULL, message), as corruption.
static Status report_rows(Audit *audit, Database *database, const char *sql, Message *message) {
  Query query = QUERY(database, sql);
  while (query_next(&query)) {
    const char *package = query_get_text(&query, 0), *text = query_get_text(&query, 1);
    AuditFinding finding = {FINDING_CORRUPTION, .package = *package ? package : nullptr,
                            .message = text};
    SCOPED_LOCK(&audit->lock);
    report_finding(audit, &finding);
  }
  return query_end(&query, message);
}

// Checks the B-trees and the package totals. It has its own connection, to run beside the workers.
static Status check_tables(Audit *audit, Message *message) {
  static constexpr char SQL_INTEGRITY_ERRORS[] =
      "SELECT NULL, integrity_check FROM pragma_integrity_check(10) WHERE integrity_check <> 'ok'";
  SCOPED(store_close) Database database = {};
  TRY(store_open(audit->request->database, &database, message));
  TRY(database_execute_script(&database, SQL_BEGIN_RANDOM_ACCESS, message));
  TRY(report_rows(audit, &database, SQL_INTEGRITY_ERRORS, message));
  return report_rows(audit, &database, SQL_INCONSISTENT_PACKAGES, message);
}

static Status run_audit_task(void *context, size_t task_index, size_t, Message *message) {
  Audit *audit = context;
  if (task_index > 0) return run_audit_worker(audit, message);
  bool is_full_audit =
      !audit->request->package && audit->files.count == audit->summary->stored_file_count;
  Status status = is_full_audit ? check_tables(audit, message) : STATUS_OK;
  SCOPED_LOCK(&audit->lock);
  return status == STATUS_CORRUPT ? report_corruption(audit, status, 0, 0, message) : status;
}

// Reduces `files` to a random sample of ceil(fraction * count) ids, preserving their order.
static void sample_files(IdList *files, double fraction, Random random) {
  double exact_count = fraction * (double)files->count;
  size_t sample_count = (size_t)exact_count + ((double)(size_t)exact_count < exact_count);
  size_t selected_count = 0;
  for (size_t i = 0; i < files->count; i++)
    if (random_below(&random, files->count - i) < sample_count - selected_count)
      files->ids[selected_count++] = files->ids[i];
  files->count = selected_count;
}

static Status list_files(Audit *audit, Message *message) {
  const AuditRequest *request = audit->request;
  Database *database = &audit->database;
  IdList *files = &audit->files;
  if (!request->package) return QUERY_IDS(database, files, message, SQL_ALL_FILE_IDS);
  int64_t id;
  if (request->path) {
    TRY(store_find_file(database, request->package, request->path, &id, message));
    return id_list_add(files, id) ? STATUS_OK : fail_no_memory(message);
  }
  TRY(QUERY_INTEGER(database, &id, message, SQL_PACKAGE_ID, sql_text(request->package)));
  if (!id) return fail(message, STATUS_NOT_FOUND, "no package is named '%s'", request->package);
  return QUERY_IDS(database, files, message, SQL_PACKAGE_FILE_IDS, sql_integer(id));
}

static Status audit_snapshot(Audit *audit, Message *message) {
  const AuditRequest *request = audit->request;
  TRY(database_execute_script(&audit->database, "BEGIN", message));
  TRY(list_files(audit, message));
  audit->summary->stored_file_count = audit->files.count;
  if (request->sample_fraction > 0)
    sample_files(&audit->files, request->sample_fraction, (Random){request->seed});
  audit->summary->selected_file_count = audit->files.count;
  size_t jobs = max_size(request->jobs, 1);
  return parallel_for(jobs + 1, jobs, run_audit_task, audit, message);
}

Status audit_run(const AuditRequest *request, AuditSummary *summary, Message *message) {
  double start = get_monotonic_seconds();
  *summary = (AuditSummary){};
  Audit audit = {request, .lock = PTHREAD_MUTEX_INITIALIZER, .summary = summary};
  TRY(store_open(request->database, &audit.database, message));
  Status status = audit_snapshot(&audit, message);
  if (status == STATUS_CORRUPT) status = report_corruption(&audit, status, 0, 0, message);
  store_close(&audit.database);
  free(audit.files.ids);
  summary->seconds = get_monotonic_seconds() - start;
  return status;
}

enum { MAX_DISPLAYED_TOKEN_BYTES = 60 };

void audit_describe_token(const AuditToken *token, Buffer *text) {
  if (!token->present) {
    buffer_printf(text, "the end of the file");
    return;
  }
  buffer_printf(text, "%s `", KIND_NAMES[token->kind]);
  utf8_append_repaired(text, token->bytes, min_size(token->length, MAX_DISPLAYED_TOKEN_BYTES));
  buffer_printf(text, "%s` at %u:%u, bytes %u+%u",
                token->length > MAX_DISPLAYED_TOKEN_BYTES ? "..." : "", token->line, token->col,
                token->start, token->length);
  if (token->directive) buffer_printf(text, ", directive %s", DIRECTIVE_NAMES[token->directive]);
}

void audit_describe_command(const char *database, const AuditFinding *finding, Buffer *text) {
  buffer_printf(text, "lexmill audit --db");
  append_shell_word(text, database);
  if (finding->kind == FINDING_TOKEN && finding->engine != ENGINE_REFERENCE)
    buffer_printf(text, " --engine %s", ENGINE_NAMES[finding->engine]);
  if (!finding->path) return;
  if (*finding->package == '-' || *finding->path == '-') buffer_printf(text, " --");
  append_shell_word(text, finding->package);
  append_shell_word(text, finding->path);
}
