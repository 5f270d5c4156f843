// The writer's lifecycle and transactions.
#include "base/clock.h"
#include "store/catalog/open.h"
#include "store/catalog/reader.h"
#include "store/write/state.h"
#include "store/write/write_behind.h"

// A transaction is committed at these limits. Readers are blocked only during the commit: see
// write_behind.h.
enum { COMMIT_BYTES = 256 << 20, COMMIT_FILES = 1 << 18 };
// writer_publish commits if this many files are queued.
enum { MAX_QUEUED_FILES = 1 << 16 };
// Ready packages are inserted at this interval, while their rows and keys are still cached, and
// while the background thread has pages to write.
enum { PUBLISH_BYTES = 32 << 20 };
constexpr double COMMIT_SECONDS = 1;

// Some builds of SQLite overwrite deleted data, which doubles the writes.
constexpr char WRITER_PRAGMAS[] = "PRAGMA cache_size = -16384; PRAGMA secure_delete = OFF;"
                                  "PRAGMA mmap_size = 0; PRAGMA synchronous = FULL;";

// Progress handler: after a stop request, statements may run for STOP_GRACE_SECONDS, so that
// completed packages are saved. A larger transaction is rolled back.
static int should_interrupt(void *context) {
  constexpr double STOP_GRACE_SECONDS = 0.7;
  Writer *writer = context;
  if (!writer->options.stop || !*writer->options.stop) return false;
  if (writer->stop_deadline == 0)
    writer->stop_deadline = get_monotonic_seconds() + STOP_GRACE_SECONDS;
  return get_monotonic_seconds() > writer->stop_deadline;
}

Status commit_transaction(Writer *writer, Message *message) {
  TRY(publish_ready_packages(writer, message));
  TRY(key_index_remove(&writer->deleted_keys, &writer->database, message));
  TRY(EXECUTE(&writer->database, message, "COMMIT"));
  writer->is_empty = false;
  notify_published_packages(writer);
  return STATUS_OK;
}

Status commit_if_due(Writer *writer, Message *message) {
  if (writer->bytes_since_commit - writer->bytes_at_publish >= PUBLISH_BYTES)
    TRY(publish_ready_packages(writer, message));
  if (writer->bytes_since_commit < COMMIT_BYTES && writer->files_since_commit < COMMIT_FILES &&
      get_monotonic_seconds() - writer->transaction_start < COMMIT_SECONDS)
    return STATUS_OK;
  TRY(commit_transaction(writer, message));
  return begin_transaction(writer, message);
}

Status writer_open(const char *path, const WriterOptions *options, Writer **opened,
                   Message *message) {
  *opened = nullptr;
  SCOPED_POINTER(writer_close) Writer *writer = calloc(1, sizeof *writer);
  if (!writer) return fail_no_memory(message);
  writer->path = strdup(path);
  writer->options = *options;
  writer->lock_file = -1;
  pthread_mutex_init(&writer->queue_lock, nullptr);
  pthread_mutex_init(&writer->lock, nullptr);
  // It is held for less time than a context switch takes, so waiters spin briefly.
  writer->memory_lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
  if (!writer->path) return fail_no_memory(message);

  TRY_WITH_PREFIX(
      lock_database_file(path, options, &writer->lock_file, &writer->created_file, message),
      message, "%s", path);
  writer->is_empty = lseek(writer->lock_file, 0, SEEK_END) == 0;
  TRY(store_open_writable(path, &writer->database, message));
  sqlite3_busy_handler(writer->database.connection, wait_for_readers, writer);
  enum { STOP_POLL_STEPS = 10'000 };
  sqlite3_progress_handler(writer->database.connection, STOP_POLL_STEPS, should_interrupt, writer);
  TRY_WITH_PREFIX(database_execute_script(&writer->database, WRITER_PRAGMAS, message), message,
                  "%s", path);
  TRY_WITH_PREFIX(journal_open(writer, message), message, "%s", path);
  TRY(WITH_CONNECTION(writer, message, keys_open(writer, message)));
  *opened = take_pointer(&writer);
  return STATUS_OK;
}

void writer_close(Writer *writer) {
  if (!writer) return;
  journal_close(writer);
  placeholders_free(&writer->placeholders);
  package_list_free(&writer->queued);
  package_list_free(&writer->waiting);
  package_list_free(&writer->published);
  key_table_free(&writer->keys);
  free(writer->index.keys);
  free(writer->deleted_keys.keys);
  id_list_free(&writer->candidates);
  buffer_free(&writer->index_filter);
  pthread_mutex_destroy(&writer->queue_lock);
  pthread_mutex_destroy(&writer->lock);
  pthread_mutex_destroy(&writer->memory_lock);
  free(writer->path);
  free(writer);
}

// The journal is deleted first, while this writer still owns the path.
void writer_abort(Writer *writer) {
  if (writer && writer->created_file && writer->is_empty) {
    store_close(&writer->database);
    if (is_same_file(writer->lock_file, writer->path)) unlink(writer->path);
  }
  writer_close(writer);
}

Status writer_count_files_at(Writer *writer, const char *package, const char *path,
                             const Digest *sha256, int64_t *count, Message *message) {
  return WITH_CONNECTION(
      writer, message,
      store_count_files_at(&writer->database, package, path, sha256, count, message));
}

// Calls commit_if_due if the preceding operation, whose result is `status`, succeeded.
static Status commit_after(Writer *writer, Status status, Message *message) {
  TRY(status);
  return commit_if_due(writer, message);
}

#define WITH_AUTOCOMMIT(writer, message, call)                                                     \
  WITH_CONNECTION(writer, message, commit_after(writer, call, message))

// Packages are published while the background thread writes the blobs.
static Status add_segments(Writer *writer, EncodedSegment *const *segments, size_t count,
                           Message *message) {
  size_t batch_number = writer->placeholders.batch_number;
  Status status = insert_segments(writer, segments, count, message);
  bool has_borrowed_blobs = writer->placeholders.batch_number != batch_number;
  if (status == STATUS_OK && has_borrowed_blobs) status = publish_ready_packages(writer, message);
  if (has_borrowed_blobs) write_behind_drain(&writer->database);
  return status;
}

Status writer_add_segments(Writer *writer, EncodedSegment *const *segments, size_t count,
                           Message *message) {
  return WITH_AUTOCOMMIT(writer, message, add_segments(writer, segments, count, message));
}

// Adding segments normally triggers commits, but a package whose contents all exist adds none.
Status writer_publish(Writer *writer, const PackageRecord *package, Message *message) {
  size_t queued_files;
  TRY(queue_package(writer, package, &queued_files, message));
  if (queued_files >= MAX_QUEUED_FILES) return writer_commit(writer, message);
  if (pthread_mutex_trylock(&writer->lock) != 0) return STATUS_OK;
  bool is_overdue = get_monotonic_seconds() - writer->transaction_start > 2 * COMMIT_SECONDS;
  pthread_mutex_unlock(&writer->lock);
  return is_overdue ? WITH_CONNECTION(writer, message, commit_if_due(writer, message)) : STATUS_OK;
}

Status writer_refresh_package(Writer *writer, const PackageRecord *package, Message *message) {
  return WITH_AUTOCOMMIT(writer, message, refresh_package(writer, package, message));
}

Status writer_record_failure(Writer *writer, const char *name, const char *origin,
                             const ProblemRecord *problem, Message *message) {
  return WITH_AUTOCOMMIT(writer, message, record_failure(writer, name, origin, problem, message));
}

Status writer_commit(Writer *writer, Message *message) {
  return WITH_CONNECTION(writer, message, commit_transaction(writer, message));
}

static Status finish_run(Writer *writer, const RunRecord *run, Message *message) {
  TRY(publish_ready_packages(writer, message));
  if (writer->waiting.first)
    return fail(message, STATUS_CORRUPT, "a file's content was never stored");
  if (writer->options.ignore_cache) writer->first_valid_content = writer->next_content;
  TRY(keys_flush(writer, message));
  if (run)
    TRY(EXECUTE(&writer->database, message,
                "INSERT INTO runs VALUES "
                "(NULL, strftime('%Y-%m-%dT%H:%M:%SZ', ?, 'unixepoch'), ?, ?, ?, ?, ?, ?, ?, ?)",
                sql_integer(run->started_at), sql_real(run->seconds), sql_text(run->engine),
                sql_integer(LEXER_VERSION), sql_count(run->files_lexed),
                sql_count(run->files_reused), sql_count(run->files_ignored),
                sql_count(writer->run_bytes), sql_count(writer->run_tokens)));
  writer->run_bytes = writer->run_tokens = 0;
  TRY(collect_garbage(writer, message));
  shrink_file(writer);
  return STATUS_OK;
}

Status writer_finish(Writer *writer, const RunRecord *run, Message *message) {
  return WITH_CONNECTION(writer, message, finish_run(writer, run, message));
}

Status writer_get_database(Writer *writer, Database **database, Message *message) {
  *database = &writer->database;
  return WITH_CONNECTION(writer, message, STATUS_OK);
}
