// Chooses the writer's journal mode.
//
// The default is a rollback journal: it writes new pages once, works on network file systems, and
// leaves one file. But its commits wait for readers, so a service uses a write-ahead log (WAL) for
// as long as it holds a WalLock. Any other writer that finds a WAL in use writes to it too.
#include "store/catalog/open.h"
#include "store/write/state.h"
#include "store/write/write_behind.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

// A WAL's index is shared memory, so it is limited to the file systems known to be local.
static bool is_local_file(int file) {
  constexpr uint32_t ZFS_MAGIC = 0x2FC12FC1;
  constexpr uint32_t BCACHEFS_MAGIC = 0xCA451A4E;
  const uint32_t local_types[] = {EXT4_SUPER_MAGIC,      XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                  F2FS_SUPER_MAGIC,      TMPFS_MAGIC,     RAMFS_MAGIC,
                                  OVERLAYFS_SUPER_MAGIC, ZFS_MAGIC,       BCACHEFS_MAGIC};
  struct statfs filesystem;
  if (fstatfs(file, &filesystem) != 0) return false;
  for (size_t i = 0; i < COUNT_OF(local_types); i++)
    if ((uint32_t)filesystem.f_type == local_types[i]) return true;
  return false;
}

static Status detect_wal(Writer *writer, Message *message) {
  Database *database = &writer->database;
  TRY(EXECUTE(database, message, "PRAGMA schema_version")); // opens the WAL, if there is one
  SCOPED_QUERY mode = QUERY(database, "PRAGMA journal_mode");
  writer->uses_wal = query_next(&mode) && strcmp(query_get_text(&mode, 0), "wal") == 0;
  return query_end(&mode, message);
}

// A reader of a deleted database may still use these files, which the new one must not share.
static Status delete_stale_wal(Writer *writer, Message *message) {
  const char *name = sqlite3_db_filename(writer->database.connection, "main");
  SCOPED(buffer_free) Buffer index_name = {};
  buffer_printf(&index_name, "%s-shm", name);
  if (index_name.failed) return fail_no_memory(message);
  unlink((const char *)index_name.bytes);
  unlink(sqlite3_filename_wal(name));
  return STATUS_OK;
}

// A change of mode needs the exclusive lock. If that is unavailable, the mode stays as it is.
static Status choose_mode(Writer *writer, Message *message) {
  TRY(detect_wal(writer, message));
  bool prefers_wal = writer->options.wal_lock && is_local_file(writer->lock_file);
  if (writer->uses_wal == prefers_wal) return STATUS_OK;
  if (prefers_wal) TRY(delete_stale_wal(writer, message));
  sqlite3 *connection = writer->database.connection;
  sqlite3_busy_timeout(connection, MAX_READER_DELAY_MILLISECONDS);
  Status status = database_execute_script(
      &writer->database, prefers_wal ? "PRAGMA journal_mode = WAL" : "PRAGMA journal_mode = DELETE",
      message);
  sqlite3_busy_handler(connection, wait_for_readers, writer);
  return status == STATUS_OK || status == STATUS_BUSY ? detect_wal(writer, message) : status;
}

Status journal_open(Writer *writer, Message *message) {
  TRY(choose_mode(writer, message));
  if (writer->uses_wal) return STATUS_OK;
  return write_behind_install(&writer->database, writer->lock_file, &writer->placeholders,
                              wait_for_readers, writer, message);
}

static void close_wal_lock(WalLock *lock) {
  if (lock->is_held) close(lock->file);
  *lock = (WalLock){};
}

// Every connection to a WAL holds SQLite's shared lock, which keeps the others from deleting the
// WAL or changing the mode. A WalLock is that lock without a connection. It belongs to an open file
// description, so unlike a connection's it survives when this process closes another descriptor.
void journal_close(Writer *writer) {
  sqlite3 *connection = writer->database.connection;
  WalLock *lock = connection ? writer->options.wal_lock : nullptr;
  bool keeps_wal = false;
  if (connection && writer->uses_wal) {
    roll_back_transaction(writer);
    // Copies what no reader prevents into the database file, without waiting.
    sqlite3_busy_handler(connection, nullptr, nullptr);
    sqlite3_wal_checkpoint_v2(connection, "main", SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
    struct flock range = {.l_type = F_RDLCK, .l_start = SHARED_LOCK_OFFSET, .l_len = 1};
    keeps_wal = lock && fcntl(writer->lock_file, F_OFD_SETLK, &range) == 0;
  }
  store_close(&writer->database);
  if (lock) {
    close_wal_lock(lock);
    lock->was_blocked = !keeps_wal && is_local_file(writer->lock_file);
  }
  if (keeps_wal) {
    unlock_database_file(writer->lock_file);
    *lock = (WalLock){.is_held = true, .file = writer->lock_file};
  } else if (writer->lock_file >= 0) {
    close(writer->lock_file); // last: it also releases SQLite's locks
    if (writer->uses_wal) store_remove_wal(writer->path);
  }
}

void wal_lock_release(WalLock *lock, const char *path) {
  if (!lock->is_held) return;
  close_wal_lock(lock);
  store_remove_wal(path);
}

bool writer_uses_wal(const Writer *writer) { return writer->uses_wal; }
