// The single writer of a database: stores contents by key, and publishes packages atomically.
//
//   TRY(writer_open("tokens.db", &options, &writer, message));
//   TRY(writer_claim_keys(writer, keys, count, is_new, message)); // then lex the new sources
//   TRY(writer_add_segments(writer, segments, segment_count, message));
//   TRY(writer_publish(writer, &package, message)); // once its input has been read
//   TRY(writer_finish(writer, &run, message));
//   writer_close(writer);
//
// Calls between open and finish are thread-safe. writer_claim_keys and writer_publish are fast;
// the others may block on the disk or a reader, so call writer_add_segments on a dedicated thread.
//
// One transaction covers several MB of segments. A package becomes visible at the first commit
// after all its contents are added, so the only ordering requirement is that keys are claimed
// first. Unreferenced contents survive a killed process, and the next run finds their keys. An
// error rolls back the open transaction, and all later calls return the same error.
#pragma once

#include "base/cleanup.h"
#include "base/file_class.h"
#include "store/catalog/database.h"
#include "store/encode/encoder.h"

#include <stdatomic.h>

typedef struct {
  const char *path;    // valid UTF-8, unique within the package
  Digest key;          // must have been claimed
  FileClasses classes; // its license indexes PackageRecord.licenses
} FileRecord;

typedef struct {
  const char *path, *code, *message; // `path` may be null
} ProblemRecord;

typedef struct {
  const char *name, *origin;
  const void *fingerprint; // stored for change detection in the next run
  size_t fingerprint_size;
  const FileRecord *files;
  size_t file_count;
  const ProblemRecord *problems;
  size_t problem_count;
  uint64_t ignored_count;
  const char *project;     // null for `name`
  const char *version;     // may be null
  const char *path_prefix; // what `relative_path` omits; may be null
  bool is_classified;      // otherwise the files' `classes` are stored as NULL
  const char *const *licenses;
  size_t license_count;
} PackageRecord;

// A package that has been committed.
typedef struct {
  const char *name, *origin;
  bool replaced;
  uint64_t file_count, bytes, token_count;
  uint64_t lexical_errors, invalid_utf8; // counts of affected files
} PublishedPackage;

// Keeps a database in WAL mode, in which commits do not wait for readers, between the writers of a
// service. Zero-initialize it. It is not acquired on a network file system, or while a reader that
// began in rollback mode is active; each later writer tries again.
typedef struct {
  bool is_held;
  bool was_blocked; // the last attempt failed because of a reader
  int file;
} WalLock;

// Makes the database at `path` a single file again. If it is in use, its last user does so.
void wal_lock_release(WalLock *lock, const char *path);

typedef struct {
  bool must_exist;         // fail with STATUS_NOT_FOUND rather than create the file
  bool ignore_cache;       // treat the keys of earlier runs as absent
  size_t thread_count;     // that claim keys; with more, it uses more memory to be faster
  double timeout_seconds;  // time to wait for another writer before STATUS_BUSY
  bool has_reader_timeout; // `timeout_seconds` also limits each commit's wait for readers
  WalLock *wal_lock;       // acquired or renewed by this writer; may be null
  const atomic_bool *stop; // once set, calls soon fail with STATUS_INTERRUPTED; may be null

  // Optional callbacks. They run on the calling thread and must not call the writer.
  void (*on_published)(void *context, const PublishedPackage *package);
  void (*on_wait)(void *context, const char *reason); // at most once per long wait
  void *context;
} WriterOptions;

typedef struct Writer Writer;

// Error messages start with `path`.
Status writer_open(const char *path, const WriterOptions *options, Writer **opened,
                   Message *message);
// Discards uncommitted work. `writer` may be null.
void writer_close(Writer *writer);
DEFINE_POINTER_CLEANUP(Writer, writer_close)
// Like writer_close, and deletes the file if this writer created it and committed nothing.
void writer_abort(Writer *writer);

// True if the database has a write-ahead log, so that its file alone may be incomplete.
bool writer_uses_wal(const Writer *writer);

// Calls `visit` for each package, without its file and problem lists, until a call fails.
// `packages` is a query of store/catalog/package_lookup.h, which this function ends.
typedef Status PackageVisitor(void *context, const PackageRecord *package, Message *message);
Status visit_packages(Query packages, PackageVisitor *visit, void *context, Message *message);

// See store_count_files_at.
Status writer_count_files_at(Writer *writer, const char *package, const char *path,
                             const Digest *sha256, int64_t *count, Message *message);

// `count` is at most MAX_KEY_BATCH, since other threads are blocked meanwhile. is_new[i] is true
// for exactly one claim of a key that is not stored; that caller must add the content.
enum { MAX_KEY_BATCH = 64 };
Status writer_claim_keys(Writer *writer, const Digest *keys, size_t count, bool *is_new,
                         Message *message);

// `count` is at most MAX_SEGMENT_BATCH. Larger batches take less time per segment.
enum { MAX_SEGMENT_BATCH = 256 };
Status writer_add_segments(Writer *writer, EncodedSegment *const *segments, size_t count,
                           Message *message);

// Copies `package` and queues it. It replaces any stored package of the same name, and its
// problems. No other queued package may have that name.
Status writer_publish(Writer *writer, const PackageRecord *package, Message *message);

// For an unchanged package: updates its origin and fingerprint, and clears a recorded failure.
Status writer_refresh_package(Writer *writer, const PackageRecord *package, Message *message);

// Records that an input was unreadable, replacing its previous failure. Its package is retained.
Status writer_record_failure(Writer *writer, const char *name, const char *origin,
                             const ProblemRecord *problem, Message *message);

// Publishes the ready packages and commits. Call it on interruption, and before going idle.
Status writer_commit(Writer *writer, Message *message);

typedef struct {
  int64_t started_at; // Unix time in seconds
  double seconds;
  const char *engine;
  uint64_t files_lexed, files_reused, files_ignored;
} RunRecord;

// Ends a complete run; no other call may be in progress. Publishes, deletes unreferenced segments,
// records `run` unless it is null, and commits. Another run may follow. The recorded byte and token
// counts are totals over the packages that the run published.
Status writer_finish(Writer *writer, const RunRecord *run, Message *message);

// Returns the connection, inside the open transaction, for writing `metrics` and `marks` while no
// other call is in progress. writer_commit ends the transaction.
Status writer_get_database(Writer *writer, Database **database, Message *message);
