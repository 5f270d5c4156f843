#include "store/write/write_behind.h"

#include "base/clock.h"
#include "base/memory.h"
#include "store/write/write_queue.h"

#include <errno.h>
#include <fcntl.h>

typedef struct {
  int64_t offset;
  int size;
  uint8_t *bytes;
} DeferredPage;

typedef struct {
  sqlite3_io_methods methods; // first, so that the file's `pMethods` points to this struct
  const sqlite3_io_methods *base;
  BusyHandler *on_busy;
  void *context;
  WriteQueue *queue;
  BlobPlaceholders *placeholders;
  int descriptor;
  sqlite3_file *journal;
  int lock_level;         // as SQLite sees it
  bool is_lock_deferred;  // the actual level is below SQLITE_LOCK_EXCLUSIVE
  bool has_timed_out;     // SQLite retries a busy spill for every page, which must not wait again
  int64_t committed_size; // writes from this offset on are queued; INT64_MAX disables the queue
  int64_t queued_end;     // the highest end offset of a queued write
  DeferredPage *pages;    // those that differ from the file
  size_t page_count, page_capacity;
} WriteBehind;

static WriteBehind *get_shim(const sqlite3_file *file) { return (WriteBehind *)file->pMethods; }

// SQLite reads the cause of an I/O error from errno.
static int convert_write_error(int error) {
  if (!error) return SQLITE_OK;
  errno = error;
  return error == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

static DeferredPage *find_deferred_page(const WriteBehind *shim, int64_t offset) {
  for (size_t i = 0; i < shim->page_count; i++)
    if (offset >= shim->pages[i].offset && offset < shim->pages[i].offset + shim->pages[i].size)
      return &shim->pages[i];
  return nullptr;
}

static void remove_deferred_page(WriteBehind *shim, DeferredPage *page) {
  free(page->bytes);
  *page = shim->pages[--shim->page_count];
}

// A failed attempt at the exclusive lock retains the pending lock, which blocks new readers so that
// they cannot starve the writer. xUnlock cannot release it without the reserved lock, so its byte
// is unlocked directly: a POSIX lock belongs to the process. The exclusive lock does not depend on
// it.
static void limit_pending_lock(const WriteBehind *shim, double waited_seconds) {
  enum { PERIOD_MILLISECONDS = 10 * MAX_READER_DELAY_MILLISECONDS };
  bool blocks_readers =
      (int64_t)(waited_seconds * 1000) % PERIOD_MILLISECONDS < MAX_READER_DELAY_MILLISECONDS;
  struct flock range = {
      .l_type = blocks_readers ? F_WRLCK : F_UNLCK, .l_start = PENDING_LOCK_OFFSET, .l_len = 1};
  fcntl(shim->descriptor, F_SETLK, &range);
}

static int retry_exclusive_lock(sqlite3_file *file) {
  WriteBehind *shim = get_shim(file);
  double start = get_monotonic_seconds();
  int code = SQLITE_BUSY;
  for (int attempt_count = 0; code == SQLITE_BUSY; attempt_count++) {
    limit_pending_lock(shim, get_monotonic_seconds() - start);
    if (!shim->on_busy(shim->context, attempt_count)) break;
    code = shim->base->xLock(file, SQLITE_LOCK_EXCLUSIVE);
  }
  return code;
}

// If the writer were killed while it waits, new readers would need the exclusive lock to roll back
// its journal, so the active reader would block them too. No committed page has changed yet, so the
// journal is disabled during the wait: SQLite ignores one whose first byte is zero.
static int wait_for_exclusive_lock(sqlite3_file *file) {
  WriteBehind *shim = get_shim(file);
  int code = shim->base->xLock(file, SQLITE_LOCK_EXCLUSIVE);
  if (code != SQLITE_BUSY || shim->has_timed_out) return code;
  sqlite3_file *journal = shim->journal;
  const sqlite3_io_methods *methods = journal->pMethods;
  uint8_t first_byte;
  if (!methods || methods->xRead(journal, &first_byte, 1, 0) != SQLITE_OK)
    return retry_exclusive_lock(file);
  code = methods->xWrite(journal, "", 1, 0);
  if (code == SQLITE_OK) code = retry_exclusive_lock(file);
  int restore_code = methods->xWrite(journal, &first_byte, 1, 0);
  if (restore_code == SQLITE_OK) restore_code = methods->xSync(journal, SQLITE_SYNC_NORMAL);
  return restore_code == SQLITE_OK ? code : restore_code;
}

// Acquires the exclusive lock, and writes the deferred pages.
static int acquire_deferred_lock(sqlite3_file *file) {
  WriteBehind *shim = get_shim(file);
  int code = wait_for_exclusive_lock(file);
  shim->has_timed_out = code == SQLITE_BUSY;
  if (code != SQLITE_OK) return code;
  while (shim->page_count) {
    DeferredPage *page = &shim->pages[shim->page_count - 1];
    code = shim->base->xWrite(file, page->bytes, page->size, page->offset);
    if (code != SQLITE_OK) break;
    remove_deferred_page(shim, page);
  }
  shim->is_lock_deferred = code != SQLITE_OK;
  return code;
}

// A page that equals the file's is not retained, so a rollback never waits for readers.
static int defer_page(sqlite3_file *file, const void *bytes, int size, int64_t offset) {
  WriteBehind *shim = get_shim(file);
  SCOPED_FREE uint8_t *copy = malloc((size_t)size);
  if (!copy || !ARRAY_RESERVE(shim->pages, shim->page_capacity, shim->page_count + 1))
    return SQLITE_IOERR_NOMEM;
  DeferredPage *previous = find_deferred_page(shim, offset);
  if (previous) remove_deferred_page(shim, previous);
  if (shim->base->xRead(file, copy, size, offset) == SQLITE_OK &&
      memcmp(copy, bytes, (size_t)size) == 0)
    return SQLITE_OK;
  memcpy(copy, bytes, (size_t)size);
  shim->pages[shim->page_count++] = (DeferredPage){offset, size, take_pointer(&copy)};
  return shim->page_count * (size_t)size > MAX_DEFERRED_BYTES ? acquire_deferred_lock(file)
                                                              : SQLITE_OK;
}

static int overwrite_page(sqlite3_file *file, const void *bytes, int size, int64_t offset) {
  WriteBehind *shim = get_shim(file);
  return shim->is_lock_deferred ? defer_page(file, bytes, size, offset)
                                : shim->base->xWrite(file, bytes, size, offset);
}

static int write_overflow_page(sqlite3_file *file, const void *header, const uint8_t *payload,
                               int size, int64_t offset) {
  WriteBehind *shim = get_shim(file);
  size_t payload_bytes = (size_t)size - OVERFLOW_HEADER_BYTES;
  if (offset >= shim->committed_size) {
    (void)write_queue_submit(shim->queue, header, OVERFLOW_HEADER_BYTES, offset);
    return convert_write_error(write_queue_submit_borrowed(shim->queue, payload, payload_bytes,
                                                           offset + OVERFLOW_HEADER_BYTES));
  }
  SCOPED_FREE uint8_t *page = malloc((size_t)size);
  if (!page) return SQLITE_IOERR_NOMEM;
  memcpy(mempcpy(page, header, OVERFLOW_HEADER_BYTES), payload, payload_bytes);
  return overwrite_page(file, page, size, offset);
}

// SQLite writes whole pages, and a read never spans two pages.
static int write_page(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset) {
  WriteBehind *shim = get_shim(file);
  const uint8_t *payload;
  if (!placeholders_resolve_page(shim->placeholders, bytes, &payload)) return SQLITE_IOERR_WRITE;
  bool is_appended = offset >= shim->committed_size;
  if (is_appended && offset + size > shim->queued_end) shim->queued_end = offset + size;
  if (payload) {
    int code = write_overflow_page(file, bytes, payload, size, offset);
    shim->placeholders->unwritten_count -= code == SQLITE_OK;
    return code;
  }
  if (!is_appended) return overwrite_page(file, bytes, size, offset);
  return convert_write_error(write_queue_submit(shim->queue, bytes, (size_t)size, offset));
}

static int read_page(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset) {
  WriteBehind *shim = get_shim(file);
  bool is_appended = offset >= shim->committed_size;
  if (is_appended && write_queue_read(shim->queue, bytes, (size_t)size, offset)) return SQLITE_OK;
  int error = is_appended ? write_queue_get_error(shim->queue) : 0;
  if (error) return convert_write_error(error);
  const DeferredPage *page = is_appended ? nullptr : find_deferred_page(shim, offset);
  if (!page) return shim->base->xRead(file, bytes, size, offset);
  if (offset + size > page->offset + page->size) return SQLITE_IOERR_READ;
  memcpy(bytes, page->bytes + (offset - page->offset), (size_t)size);
  return SQLITE_OK;
}

static int get_file_size(sqlite3_file *file, sqlite3_int64 *size) {
  WriteBehind *shim = get_shim(file);
  int code = shim->base->xFileSize(file, size);
  if (code == SQLITE_OK && *size < shim->queued_end) *size = shim->queued_end;
  return code;
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size) {
  WriteBehind *shim = get_shim(file);
  // A failed write is irrelevant once all appended pages are discarded, as in a rollback.
  if (size <= shim->committed_size) write_queue_reset(shim->queue);
  int code = convert_write_error(write_queue_drain(shim->queue));
  if (code == SQLITE_OK && size < shim->committed_size && shim->is_lock_deferred)
    code = acquire_deferred_lock(file);
  if (code != SQLITE_OK) return code;
  shim->queued_end = 0;
  return shim->base->xTruncate(file, size);
}

static int sync_file(sqlite3_file *file, int flags) {
  WriteBehind *shim = get_shim(file);
  int code = convert_write_error(write_queue_drain(shim->queue));
  if (code == SQLITE_OK && shim->page_count) code = acquire_deferred_lock(file);
  return code == SQLITE_OK ? shim->base->xSync(file, flags) : code;
}

// The rollback of a hot journal goes from SHARED to EXCLUSIVE, and is not deferred.
static int lock_file(sqlite3_file *file, int level) {
  WriteBehind *shim = get_shim(file);
  sqlite3_int64 size = 0;
  if (level == SQLITE_LOCK_EXCLUSIVE && shim->lock_level == SQLITE_LOCK_RESERVED &&
      shim->base->xFileSize(file, &size) == SQLITE_OK && size > 0) {
    shim->committed_size = size;
    shim->is_lock_deferred = true;
  } else {
    int code = shim->base->xLock(file, level);
    if (code != SQLITE_OK) return code;
  }
  if (level > shim->lock_level) shim->lock_level = level;
  return SQLITE_OK;
}

// Anything that was not synced belongs to a failed transaction, which the journal rolls back.
static void end_transaction(WriteBehind *shim) {
  write_queue_reset(shim->queue);
  while (shim->page_count) remove_deferred_page(shim, &shim->pages[shim->page_count - 1]);
  shim->is_lock_deferred = shim->has_timed_out = false;
  shim->committed_size = INT64_MAX;
  shim->queued_end = 0;
}

static int unlock_file(sqlite3_file *file, int level) {
  WriteBehind *shim = get_shim(file);
  end_transaction(shim);
  if (level < shim->lock_level) shim->lock_level = level;
  return shim->base->xUnlock(file, level);
}

static int close_file(sqlite3_file *file) {
  WriteBehind *shim = get_shim(file);
  end_transaction(shim);
  file->pMethods = shim->base;
  write_queue_free(shim->queue);
  free(shim->pages);
  free(shim);
  return file->pMethods->xClose(file);
}

Status write_behind_install(Database *database, int descriptor, BlobPlaceholders *placeholders,
                            BusyHandler *on_busy, void *context, Message *message) {
  sqlite3_file *file, *journal = nullptr;
  int code = sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_FILE_POINTER, &file);
  if (code == SQLITE_OK)
    code =
        sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_JOURNAL_POINTER, &journal);
  TRY(database_check_result(database, code, message));
  SCOPED_FREE WriteBehind *shim = malloc(sizeof *shim);
  WriteQueue *queue = shim ? write_queue_create(descriptor) : nullptr;
  if (!queue) return fail_no_memory(message);
  *shim = (WriteBehind){.methods = *file->pMethods,
                        .base = file->pMethods,
                        .on_busy = on_busy,
                        .context = context,
                        .queue = queue,
                        .placeholders = placeholders,
                        .descriptor = descriptor,
                        .journal = journal,
                        .committed_size = INT64_MAX};
  shim->methods.xRead = read_page;
  shim->methods.xWrite = write_page;
  shim->methods.xFileSize = get_file_size;
  shim->methods.xTruncate = truncate_file;
  shim->methods.xSync = sync_file;
  shim->methods.xLock = lock_file;
  shim->methods.xUnlock = unlock_file;
  shim->methods.xClose = close_file;
  file->pMethods = take_pointer(&shim);
  // An extension such as a checksum VFS may have reserved the end of each page.
  enum { RESERVED_BYTES_OFFSET = 20 };
  uint8_t reserved_bytes;
  placeholders->is_enabled =
      read_page(file, &reserved_bytes, 1, RESERVED_BYTES_OFFSET) == SQLITE_OK && !reserved_bytes;
  return STATUS_OK;
}

void write_behind_drain(Database *database) {
  sqlite3_file *file;
  if (sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_FILE_POINTER, &file) ==
      SQLITE_OK)
    (void)write_queue_drain(get_shim(file)->queue);
}
