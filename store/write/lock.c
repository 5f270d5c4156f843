// The file lock, which restricts a database to one writer for a run of many SQLite transactions,
// and the connection lock, which serializes that writer's threads.
#include "base/clock.h"
#include "store/catalog/migration.h"
#include "store/write/state.h"
#include "store/write/write_behind.h"

#include <fcntl.h>
#include <sys/stat.h>

// The byte after those that SQLite locks, so that readers are not blocked. Unlike flock(), a byte
// range lock has the same semantics on network file systems. It is released with the descriptor.
enum { WRITER_LOCK_OFFSET = PENDING_LOCK_OFFSET + 512, LOCK_POLL_MICROSECONDS = 20 * 1000 };

Status check_stop_requested(const WriterOptions *options, Message *message) {
  if (options->stop && *options->stop) return fail(message, STATUS_INTERRUPTED, "interrupted");
  return STATUS_OK;
}

static Status wait_for_lock(int file, const WriterOptions *options, Message *message) {
  struct flock range = {.l_type = F_WRLCK, .l_start = WRITER_LOCK_OFFSET, .l_len = 1};
  double deadline = get_monotonic_seconds() + options->timeout_seconds;
  for (bool is_first = true; fcntl(file, F_OFD_SETLK, &range) != 0; is_first = false) {
    if (errno != EAGAIN && errno != EACCES)
      return fail(message, STATUS_IO, "cannot lock the file: %s", strerror(errno));
    TRY(check_stop_requested(options, message));
    if (get_monotonic_seconds() >= deadline)
      return fail(message, STATUS_BUSY, "another lexmill is writing to this database");
    if (is_first && options->on_wait)
      options->on_wait(options->context, "waiting for another lexmill that is writing");
    usleep(LOCK_POLL_MICROSECONDS);
  }
  return STATUS_OK;
}

bool is_same_file(int file, const char *path) {
  struct stat by_descriptor, by_path;
  return fstat(file, &by_descriptor) == 0 && stat(path, &by_path) == 0 &&
         by_descriptor.st_dev == by_path.st_dev && by_descriptor.st_ino == by_path.st_ino;
}

Status lock_database_file(const char *path, const WriterOptions *options, int *file, bool *created,
                          Message *message) {
  for (;;) {
    *created = lstat(path, &(struct stat){}) != 0;
    *file = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | (options->must_exist ? 0 : O_CREAT), 0666);
    if (*file < 0 && errno == ENOENT && options->must_exist)
      return fail(message, STATUS_NOT_FOUND, "no such database");
    if (*file < 0)
      return fail(message, STATUS_IO, "cannot open the file for writing: %s", strerror(errno));
    TRY(wait_for_lock(*file, options, message));
    // The previous lock holder may have deleted or replaced the file.
    if (is_same_file(*file, path)) return STATUS_OK;
    close(*file);
  }
}

void unlock_database_file(int file) {
  struct flock range = {.l_type = F_UNLCK, .l_start = WRITER_LOCK_OFFSET, .l_len = 1};
  fcntl(file, F_OFD_SETLK, &range);
}

// Names one process that holds SQLite's shared lock, if the kernel knows it.
static Message describe_wait(int file) {
  struct flock range = {.l_type = F_WRLCK, .l_start = SHARED_LOCK_OFFSET, .l_len = 1};
  Message text;
  if (fcntl(file, F_GETLK, &range) == 0 && range.l_type != F_UNLCK && range.l_pid > 0)
    message_set(&text, "waiting for process %d to finish with the database", range.l_pid);
  else
    message_set(&text, "waiting for another program to finish with the database");
  return text;
}

// Even after a stop request it waits for STOP_GRACE_SECONDS, so that completed packages are saved.
int wait_for_readers(void *context, int attempt_count) {
  enum { POLL_MICROSECONDS = 2000 };
  constexpr double STOP_GRACE_SECONDS = 0.5;
  constexpr double NOTIFY_SECONDS = 2;
  Writer *writer = context;
  const WriterOptions *options = &writer->options;
  if (attempt_count == 0) {
    writer->wait_start = get_monotonic_seconds();
    writer->wait_notified = false;
  }
  double seconds = get_monotonic_seconds() - writer->wait_start;
  if (seconds > STOP_GRACE_SECONDS) {
    if (check_stop_requested(options, &(Message){}) != STATUS_OK) return false;
    writer->has_timed_out = options->has_reader_timeout && seconds > options->timeout_seconds;
    if (writer->has_timed_out) return false;
  }
  if (seconds > NOTIFY_SECONDS && !writer->wait_notified && options->on_wait) {
    options->on_wait(options->context, describe_wait(writer->lock_file).text);
    writer->wait_notified = true;
  }
  usleep(POLL_MICROSECONDS);
  return true;
}

Status begin_transaction(Writer *writer, Message *message) {
  if (!sqlite3_get_autocommit(writer->database.connection)) return STATUS_OK;
  writer->transaction_start = get_monotonic_seconds();
  writer->bytes_since_commit = writer->files_since_commit = writer->bytes_at_publish = 0;
  TRY(EXECUTE(&writer->database, message, "BEGIN IMMEDIATE"));
  return schema_migrate(&writer->database, message);
}

void roll_back_transaction(Writer *writer) {
  writer->deleted_keys.count = 0;
  // If SQLite has already aborted the transaction, the read is what rolls back the journal.
  sqlite3_exec(writer->database.connection, "ROLLBACK", nullptr, nullptr, nullptr);
  sqlite3_exec(writer->database.connection, "PRAGMA schema_version", nullptr, nullptr, nullptr);
}

static void abort_transaction(Writer *writer, Status status, Message *message) {
  if (status == STATUS_BUSY && check_stop_requested(&writer->options, message) != STATUS_OK)
    status = STATUS_INTERRUPTED;
  if (status == STATUS_BUSY && writer->has_timed_out)
    message_set(message, "another program is still using the database after --wait %.0f",
                writer->options.timeout_seconds);
  message_prefix(message, "%s", writer->path);
  writer->failure = status;
  writer->failure_message = *message;
  roll_back_transaction(writer);
}

bool writer_lock_connection(Writer *writer, Message *message) {
  pthread_mutex_lock(&writer->queue_lock);
  pthread_mutex_lock(&writer->lock);
  pthread_mutex_unlock(&writer->queue_lock);
  Status status = writer->failure == STATUS_OK ? begin_transaction(writer, message) : STATUS_OK;
  if (status != STATUS_OK) abort_transaction(writer, status, message);
  return writer->failure == STATUS_OK;
}

Status writer_unlock_connection(Writer *writer, Status status, Message *message) {
  if (status != STATUS_OK && writer->failure == STATUS_OK)
    abort_transaction(writer, status, message);
  status = writer->failure;
  if (status != STATUS_OK) *message = writer->failure_message;
  pthread_mutex_unlock(&writer->lock);
  return status;
}
