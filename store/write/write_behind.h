// A shim over the I/O methods of a database file. It lets a transaction exceed the page cache
// without blocking readers, and moves most of the cost of writing to a background thread.
//
// SQLite takes the exclusive lock before it spills the first page. The shim defers that lock:
// - A page past the end of the committed file goes to a WriteQueue. Readers ignore it, because
//   they take the page count from the header. After a crash the journal, which SQLite has already
//   synced, truncates it.
// - A modified page of the committed file stays in memory. The lock is acquired, and such pages are
//   written, at the commit's sync or when they exceed MAX_DEFERRED_BYTES.
// - While it waits for that lock, it blocks new readers only briefly, whereas SQLite would block
//   them until the slowest reader has finished.
// - A page that is a placeholder is written from the blob that it stands for.
// Reads see all earlier writes. A sync returns after they have completed, and fails if one failed.
#pragma once

#include "store/write/blob_placeholders.h"

enum { MAX_DEFERRED_BYTES = 24 << 20 };
// How long at a time a writer that waits for readers may block new ones.
enum { MAX_READER_DELAY_MILLISECONDS = 400 };
// The bytes of the lock-byte page that SQLite locks. A write lock on the first blocks new readers.
enum { PENDING_LOCK_OFFSET = 1 << 30, SHARED_LOCK_OFFSET = PENDING_LOCK_OFFSET + 2 };

// As for sqlite3_busy_handler: returns nonzero to retry the lock.
typedef int BusyHandler(void *context, int attempt_count);

// Installs the shim until the connection closes. `descriptor` is open for writing on the same file.
// It and `placeholders` must outlive the connection. Requires a rollback journal, `synchronous`
// other than OFF, an `mmap_size` of 0, and no open transaction.
Status write_behind_install(Database *database, int descriptor, BlobPlaceholders *placeholders,
                            BusyHandler *on_busy, void *context, Message *message);

// Waits until the shim of `database` has no pending write. The next write or sync reports a
// failure.
void write_behind_drain(Database *database);
