#include "pipeline/regress/ownership.h"

#include "base/memory.h"
#include "ingest/paths.h"
#include "store/catalog/open.h"
#include "store/catalog/queries.h"
#include "store/catalog/user_objects.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#define SCRATCH_PREFIX ".lexmill-night-"
#define SCRATCH_DATABASE "tonight.db"
#define SCRATCH_LOCK "lock"

enum { DIRECTORY_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC };

Status ownership_set_owner(Database *database, DatabaseOwner owner, Message *message) {
  return EXECUTE(database, message, SQL_SET_MARK, sql_text("regress"),
                 sql_text(owner == OWNER_BASELINE ? "baseline" : "night"));
}

Status ownership_get_owner(const char *path, DatabaseOwner *owner, Message *message) {
  struct stat file;
  *owner = OWNER_NONE;
  if (stat(path, &file) != 0) return errno == ENOENT ? STATUS_OK : fail_errno(message, path);
  if (S_ISREG(file.st_mode) && file.st_size == 0) return STATUS_OK;
  SCOPED(store_close) Database database = {};
  TRY(store_open(path, &database, message));
  Query mark = QUERY(&database, SQL_REGRESS_OWNER);
  *owner = OWNER_USER;
  if (query_next(&mark))
    *owner = query_get_integer(&mark, 0) ? OWNER_BASELINE : OWNER_REGRESSION_RUN;
  return query_end(&mark, message);
}

Status ownership_check_replaceable(const char *path, DatabaseOwner new_owner, Message *message) {
  DatabaseOwner owner;
  TRY(ownership_get_owner(path, &owner, message));
  if (owner == OWNER_USER)
    return fail(message, STATUS_USAGE,
                "%s contains packages that regress did not store, so it will not be overwritten; "
                "move it, or specify another path",
                path);
  if (owner == OWNER_BASELINE && new_owner != OWNER_BASELINE)
    return fail(message, STATUS_USAGE, "%s is a baseline, which only --accept replaces", path);
  if (owner == OWNER_NONE) return STATUS_OK;
  SCOPED(store_close) Database database = {};
  TRY(store_open(path, &database, message));
  TRY_WITH_PREFIX(reject_user_objects(&database, nullptr, message), message, "%s", path);
  return STATUS_OK;
}

static void remove_scratch(int parent, const char *name) {
  static const char *const FILES[] = {SCRATCH_DATABASE, SCRATCH_DATABASE "-journal",
                                      SCRATCH_DATABASE "-wal", SCRATCH_DATABASE "-shm",
                                      SCRATCH_LOCK};
  int directory = openat(parent, name, DIRECTORY_FLAGS | O_NOFOLLOW);
  if (directory < 0) return;
  for (size_t i = 0; i < COUNT_OF(FILES); i++) unlinkat(directory, FILES[i], 0);
  close(directory);
  unlinkat(parent, name, AT_REMOVEDIR);
}

// A run holds the lock of its directory until it ends, and a shared lock on `parent` until it has
// that one. If `parent` cannot be locked, only a directory with a database is known to be locked.
static bool is_abandoned(int parent, const char *name, bool is_parent_locked) {
  SCOPED_CLOSE int directory = openat(parent, name, DIRECTORY_FLAGS | O_NOFOLLOW);
  if (directory < 0) return false;
  SCOPED_CLOSE int lock = openat(directory, SCRATCH_LOCK, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
  if (lock < 0) return is_parent_locked && errno == ENOENT;
  return (is_parent_locked || faccessat(directory, SCRATCH_DATABASE, F_OK, 0) == 0) &&
         flock(lock, LOCK_EX | LOCK_NB) == 0;
}

static void remove_abandoned_scratch(const char *parent) {
  DIR *listing = opendir(parent);
  if (!listing) return;
  int directory = dirfd(listing);
  bool is_locked = directory >= 0 && flock(directory, LOCK_EX | LOCK_NB) == 0;
  for (struct dirent *entry; directory >= 0 && (entry = readdir(listing));)
    if (strncmp(entry->d_name, SCRATCH_PREFIX, strlen(SCRATCH_PREFIX)) == 0 &&
        is_abandoned(directory, entry->d_name, is_locked))
      remove_scratch(directory, entry->d_name);
  closedir(listing);
}

static Status create_scratch(const char *parent, ScratchDirectory *scratch, Message *message) {
  remove_abandoned_scratch(parent);
  // The wait is bounded, since the caller may hold this lock, as in `flock DIR lexmill regress`.
  enum { LOCK_ATTEMPTS = 20, LOCK_RETRY_MICROSECONDS = 5000 };
  SCOPED_CLOSE int parent_lock = open(parent, DIRECTORY_FLAGS);
  for (int i = 0; i < LOCK_ATTEMPTS && parent_lock >= 0 &&
                  flock(parent_lock, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
       i++)
    usleep(LOCK_RETRY_MICROSECONDS);
  char *directory = arena_printf(&scratch->paths, "%s/" SCRATCH_PREFIX "XXXXXX", parent);
  if (!directory) return fail_no_memory(message);
  if (!mkdtemp(directory))
    return fail(message, STATUS_IO, "cannot write the current run's database in %s: %s", parent,
                strerror(errno));
  scratch->directory = directory;
  scratch->lock_descriptor = -1;
  scratch->database = arena_printf(&scratch->paths, "%s/" SCRATCH_DATABASE, directory);
  const char *lock = arena_printf(&scratch->paths, "%s/" SCRATCH_LOCK, directory);
  if (!scratch->database || !lock) return fail_no_memory(message);
  scratch->lock_descriptor = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (scratch->lock_descriptor < 0 || flock(scratch->lock_descriptor, LOCK_EX) != 0)
    return fail_errno(message, lock);
  return STATUS_OK;
}

static const char *get_parent_directory(Arena *paths, const char *path) {
  size_t length = (size_t)(path_get_basename(path) - path);
  return length ? arena_copy(paths, path, max_size(length - 1, 1)) : ".";
}

Status scratch_open(const char *target, bool must_install, ScratchDirectory *scratch,
                    Message *message) {
  *scratch = (ScratchDirectory){};
  SCOPED_FREE char *resolved = path_resolve(target);
  if (resolved) scratch->target = arena_copy(&scratch->paths, resolved, strlen(resolved));
  const char *parent =
      scratch->target ? get_parent_directory(&scratch->paths, scratch->target) : nullptr;
  if (!parent) return fail_no_memory(message);
  Status status = create_scratch(parent, scratch, message);
  if (status == STATUS_OK || must_install || scratch->directory) return status;
  const char *tmpdir = getenv("TMPDIR");
  return create_scratch(tmpdir && *tmpdir ? tmpdir : "/var/tmp", scratch, message);
}

void scratch_close(ScratchDirectory *scratch) {
  if (scratch->directory) {
    // Close first: NFS retains an unlinked open file, which prevents removing the directory.
    if (scratch->lock_descriptor >= 0) close(scratch->lock_descriptor);
    remove_scratch(AT_FDCWD, scratch->directory);
  }
  arena_free(&scratch->paths);
  *scratch = (ScratchDirectory){};
}

Status scratch_copy(const ScratchDirectory *scratch, Database *source, Message *message) {
  SCOPED(store_close) Database copy = {};
  int code = sqlite3_open(scratch->database, &copy.connection);
  if (code == SQLITE_OK) {
    sqlite3_backup *backup =
        sqlite3_backup_init(copy.connection, "main", source->connection, "main");
    code = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy.connection);
    sqlite3_backup_finish(backup);
  }
  if (code == SQLITE_DONE) return STATUS_OK;
  return fail(message, STATUS_IO, "%s: %s", scratch->database, sqlite3_errstr(code));
}

static Status rename_to_target(const ScratchDirectory *scratch, Message *message) {
  struct stat old;
  if (stat(scratch->target, &old) == 0) chmod(scratch->database, old.st_mode & 0777);
  if (rename(scratch->database, scratch->target) != 0) return fail_errno(message, scratch->target);
  // The commit synced the file's contents; this syncs its new directory entry.
  SCOPED_CLOSE int directory = open(scratch->directory, DIRECTORY_FLAGS);
  SCOPED_CLOSE int parent = directory < 0 ? -1 : openat(directory, "..", DIRECTORY_FLAGS);
  if (parent >= 0) fsync(parent);
  return STATUS_OK;
}

Status scratch_install(const ScratchDirectory *scratch, DatabaseOwner owner, double timeout_seconds,
                       Message *message) {
  DatabaseOwner current_owner;
  TRY(ownership_get_owner(scratch->target, &current_owner, message));
  if (current_owner == OWNER_NONE) {
    // SQLite would apply the stale journal of a deleted database to the new one.
    static const char *const SUFFIXES[] = {"journal", "wal", "shm"};
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++) {
      SCOPED(buffer_free) Buffer journal = {};
      buffer_printf(&journal, "%s-%s", scratch->target, SUFFIXES[i]);
      if (!journal.failed) unlink((const char *)journal.bytes);
    }
    return rename_to_target(scratch, message);
  }
  SCOPED_POINTER(writer_close) Writer *writer = nullptr;
  WriterOptions options = {.must_exist = true, .timeout_seconds = timeout_seconds};
  TRY(writer_open(scratch->target, &options, &writer, message));
  if (writer_uses_wal(writer))
    return fail(message, STATUS_BUSY, "%s: another program has it open in WAL mode",
                scratch->target);
  TRY(ownership_check_replaceable(scratch->target, owner, message));
  return rename_to_target(scratch, message);
}
