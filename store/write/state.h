// The internal state of a Writer, shared by the files of this directory.
//
// Lock order: `lock`, then `memory_lock`. `lock` guards the connection and is held throughout a
// commit. `memory_lock` is held only briefly, so that workers can claim keys and queue packages
// during a commit. The functions declared here require WITH_CONNECTION, unless noted otherwise.
#pragma once

#include "store/catalog/queries.h"
#include "store/write/blob_placeholders.h"
#include "store/write/key_index.h"
#include "store/write/key_table.h"
#include "store/write/maintenance.h"
#include "store/write/queued_package.h"

#include <pthread.h>

struct Writer {
  char *path;
  WriterOptions options;
  int lock_file; // file descriptor that holds the exclusive writer lock

  pthread_mutex_t queue_lock; // held while waiting for `lock`, to prevent starvation
  pthread_mutex_t lock;
  bool created_file; // the file did not exist before
  bool is_empty;     // the file was empty, and nothing has been committed yet
  bool uses_wal;
  Database database;
  BlobPlaceholders placeholders;
  Status failure;
  Message failure_message;
  int64_t next_content;
  int64_t first_valid_content; // the keys of lower content ids are treated as absent
  int64_t indexed_below;  // contents from this id on are in `keys` but not yet in `content_keys`
  size_t index_lookups;   // since the index last changed
  size_t filter_capacity; // of `index_filter`, in keys
  KeyIndex index;
  KeyIndex deleted_keys; // removed from `content_keys` together, by the commit
  IdList candidates;     // of the last lookup
  size_t bytes_since_commit, files_since_commit;
  size_t bytes_at_publish; // `bytes_since_commit` at the last publish_ready_packages
  double transaction_start, wait_start;
  bool wait_notified, has_timed_out;
  double stop_deadline;  // 0 until a stop request is seen
  PackageList waiting;   // have a content that is not stored yet
  PackageList published; // in the open transaction
  uint64_t run_bytes, run_tokens;

  pthread_mutex_t memory_lock;
  KeyTable keys;             // every key claimed or stored since `indexed_below` last advanced
  size_t retained_key_count; // keys that the last flush retained, as no file had used them
  bool index_is_empty;       // the index has no valid key
  Buffer index_filter;       // if nonempty, a Bloom filter of the index's valid keys and of `keys`
  PackageList queued;
  size_t queued_file_count;
};

// Evaluates `call` under `lock` and inside a transaction, and yields its status. An error rolls
// back the transaction and is sticky: every later call returns it.
#define WITH_CONNECTION(writer, message, call)                                                     \
  writer_unlock_connection(                                                                        \
      writer, writer_lock_connection(writer, message) ? (call) : (writer)->failure, message)
bool writer_lock_connection(Writer *writer, Message *message);
Status writer_unlock_connection(Writer *writer, Status status, Message *message);

// Commits, and begins the next transaction, if COMMIT_BYTES or COMMIT_SECONDS is reached.
Status commit_if_due(Writer *writer, Message *message);
Status commit_transaction(Writer *writer, Message *message);

// keys.c
Status keys_open(Writer *writer, Message *message);
// `first` is the id of the segment's first content.
Status keys_record_stored(Writer *writer, const EncodedSegment *segment, int64_t first,
                          Message *message);
// For the next two functions, `count` is at most MAX_KEY_BATCH.
// Returns the index of the first file whose key is claimed but not yet stored, or `count`.
size_t keys_count_stored(Writer *writer, const FileRecord *files, size_t count);
// Finds each file's stored content, and marks it as referenced.
Status keys_resolve(Writer *writer, const FileRecord *files, size_t count, KeyEntry *entries,
                    Message *message);
// Move the stored keys from memory to the database; keys_flush_if_full only at the memory limit.
Status keys_flush(Writer *writer, Message *message);
Status keys_flush_if_full(Writer *writer, Message *message);

// contents.c
Status insert_segments(Writer *writer, EncodedSegment *const *segments, size_t count,
                       Message *message);
// Replaces the frames and filter of segment `id`.
Status replace_segment(Writer *writer, int64_t id, const SerializedSegment *serialized,
                       Message *message);
// Deletes the rows of the contents in [first, end).
Status delete_contents(Writer *writer, int64_t first, int64_t end, Message *message);
// Deletes segment `id`, its frames and its filter, but not its contents.
Status delete_segment_rows(Writer *writer, int64_t id, Message *message);
// Sets used[i] to whether any file references source i of segment `id`.
Status find_used_sources(Database *database, int64_t id, size_t source_count, bool *used,
                         Message *message);

// reclaim.c. These functions end the open transaction.
// Performs at most `limit` units of the remaining work, which it determines from the database.
typedef Status BatchStep(Writer *writer, void *context, int64_t limit, bool *is_done,
                         Message *message);
// Commits, then runs `step` in a single transaction. If its journal does not fit on the disk, runs
// it in several smaller transactions instead.
Status run_in_batches(Writer *writer, BatchStep *step, void *context, Message *message);
// Commits, then deletes the garbage collection candidates that no file references.
Status collect_garbage(Writer *writer, Message *message);
// Truncates the file by its free pages. After a failure, the next run reclaims them.
void shrink_file(Writer *writer);

// move_segments.c and small_segments.c. Both require that there be no garbage collection
// candidates.
enum { SMALL_SEGMENT_BYTES = SEGMENT_BYTES / 2 };
#define SQL_SEGMENT_BYTES                                                                          \
  "(SELECT total(size) FROM contents c WHERE c.id >= s.id AND c.id < s.id + s.content_count)"
Status move_interleaved_segments(Writer *writer, Message *message);
Status merge_small_segments(Writer *writer, Message *message);

// copy.c
// Adds every content that a file of `source` references and that the writer's database lacks.
// Verifies every checksum, and decodes only the segments that have to be pruned. Requires no lock.
Status copy_contents(Writer *writer, Database *source, MergeTotals *totals, Message *message);

// publish.c
// Requires no lock. `*queued_files` is the number of files queued since the last
// publish_ready_packages, plus FILES_PER_PACKAGE for each package.
enum { FILES_PER_PACKAGE = 16 };
Status queue_package(Writer *writer, const PackageRecord *record, size_t *queued_files,
                     Message *message);
Status publish_ready_packages(Writer *writer, Message *message);
void notify_published_packages(Writer *writer);

// packages.c
// Does not delete the package's problems.
Status delete_package_rows(Writer *writer, const char *name, bool *existed, Message *message);
Status delete_problems(Database *database, const char *name, Message *message);
// Deletes the failure recorded for package `name`, or for the input at `origin`.
Status clear_failure(Database *database, const char *name, const char *origin, Message *message);
Status insert_problem(Database *database, const char *name, const char *failed_origin,
                      const ProblemRecord *problem, Message *message);
// Deletes package `name`, if it exists, and the problems recorded under that name.
Status delete_package(Writer *writer, const char *name, Message *message);
// Deletes the first `file_count` files of package `id`, updates its totals, and records a problem.
Status truncate_package(Writer *writer, int64_t id, const char *name, int64_t file_count,
                        Message *message);
Status refresh_package(Writer *writer, const PackageRecord *package, Message *message);
Status record_failure(Writer *writer, const char *name, const char *origin,
                      const ProblemRecord *problem, Message *message);

// journal.c. These functions require no lock.
// Sets the journal mode of the new connection.
Status journal_open(Writer *writer, Message *message);
// Closes the connection and releases the file lock.
void journal_close(Writer *writer);

// lock.c
// The connection's busy handler; `context` is the Writer.
int wait_for_readers(void *context, int attempt_count);
// Does nothing if a transaction is open. An earlier format is migrated inside the transaction, so
// a writer that commits nothing leaves the file unchanged.
Status begin_transaction(Writer *writer, Message *message);
void roll_back_transaction(Writer *writer);
// The remaining functions require no lock.
Status check_stop_requested(const WriterOptions *options, Message *message);
bool is_same_file(int file, const char *path);
// Opens or creates the file, and waits for other writers up to options->timeout_seconds.
Status lock_database_file(const char *path, const WriterOptions *options, int *file, bool *created,
                          Message *message);
void unlock_database_file(int file);
