#include "store/catalog/open.h"

#include "base/memory.h"
#include "store/catalog/package_columns.h"
#include "store/catalog/schema.h"

#include <endian.h>
#include <sys/stat.h>

enum { READER_TIMEOUT_MILLISECONDS = 120 * 1000 };

static void disconnect(Database *database) {
  database_release(database);
  sqlite3_close_v2(database->connection);
  database->connection = nullptr;
}

static Status connect_by_name(const char *name, int flags, Database *database, Message *message) {
  int code = sqlite3_open_v2(name, &database->connection, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  TRY(database_check_result(database, code, message));
  sqlite3_busy_timeout(database->connection, READER_TIMEOUT_MILLISECONDS);
  return STATUS_OK;
}

static uint32_t load_big_endian_u32(const uint8_t *bytes) {
  uint32_t value;
  memcpy(&value, bytes, sizeof value);
  return be32toh(value);
}

static bool has_journal(const Database *database) {
  const char *name = sqlite3_db_filename(database->connection, "main");
  return access(sqlite3_filename_journal(name), F_OK) == 0;
}

enum { HEADER_BYTES = 100 };

// The header is read through SQLite's file descriptor, because closing another one would release
// all of this process's locks on the file.
static int read_header(const Database *database, uint8_t header[HEADER_BYTES]) {
  sqlite3_file *file = nullptr;
  int code = sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_FILE_POINTER, &file);
  if (code != SQLITE_OK) return code;
  return file->pMethods ? file->pMethods->xRead(file, header, HEADER_BYTES, 0) : SQLITE_CANTOPEN;
}

static bool is_in_wal_mode(const Database *database) {
  enum { READ_VERSION_OFFSET = 19, WAL_VERSION = 2 };
  uint8_t header[HEADER_BYTES] = {};
  return read_header(database, header) == SQLITE_OK && header[READ_VERSION_OFFSET] == WAL_VERSION;
}

// Even a read makes SQLite roll back a journal or create WAL files, so the application id and
// version are checked first, in the raw header.
static Status check_header(Database *database, Message *message) {
  enum { VERSION_OFFSET = 60, APPLICATION_ID_OFFSET = 68 };
  static constexpr char MAGIC[] = "SQLite format 3";
  uint8_t header[HEADER_BYTES] = {};
  int code = read_header(database, header);
  if (code != SQLITE_OK && code != SQLITE_IOERR_SHORT_READ)
    return fail(message, STATUS_IO, "%s", sqlite3_errstr(code));
  // A power failure during file creation may have persisted later pages but not the first.
  bool is_unwritten = memcmp(header, (uint8_t[HEADER_BYTES]){}, sizeof header) == 0;
  if (is_unwritten && has_journal(database)) return STATUS_OK;
  if (memcmp(header, MAGIC, sizeof MAGIC) != 0) return schema_check_format(0, 0, message);
  return schema_check_format(load_big_endian_u32(header + APPLICATION_ID_OFFSET),
                             load_big_endian_u32(header + VERSION_OFFSET), message);
}

static Status connect_to_file(const char *path, int flags, Database *database, Message *message) {
  struct stat file;
  if (stat(path, &file) != 0)
    return errno == ENOENT ? fail(message, STATUS_NOT_FOUND, "no such database")
                           : fail(message, STATUS_IO, "%s", strerror(errno));
  if (!S_ISREG(file.st_mode)) return schema_check_format(0, 0, message);

  // With a directory prefix, SQLite cannot interpret the name as a URI or as ":memory:".
  SCOPED(buffer_free) Buffer name = {};
  buffer_printf(&name, "%s%s", path[0] == '/' ? "" : "./", path);
  if (name.failed) return fail_no_memory(message);
  TRY(connect_by_name((char *)name.bytes, flags, database, message));
  return file.st_size ? check_header(database, message) : STATUS_OK;
}

void store_remove_wal(const char *path) {
  SCOPED(disconnect) Database database = {};
  Message ignored;
  if (connect_to_file(path, SQLITE_OPEN_READWRITE, &database, &ignored) != STATUS_OK) return;
  sqlite3_busy_timeout(database.connection, 0);
  (void)database_execute_script(&database, "PRAGMA journal_mode = DELETE", &ignored);
}

void store_close(Database *database) {
  sqlite3 *connection = database->connection;
  bool is_wal_reader =
      connection && sqlite3_db_readonly(connection, "main") == 1 && is_in_wal_mode(database);
  SCOPED_FREE char *path =
      is_wal_reader ? strdup(sqlite3_db_filename(connection, "main")) : nullptr;
  disconnect(database);
  if (path) store_remove_wal(path);
}

// The first read also rolls back a killed writer's transaction, which may leave the file empty.
static Status check_schema_unless_empty(Database *database, bool *is_empty, Message *message) {
  int64_t page_count;
  TRY(QUERY_INTEGER(database, &page_count, message, "PRAGMA page_count"));
  *is_empty = page_count == 0;
  return *is_empty ? STATUS_OK : schema_check(database, message);
}

static Status open_for_reading(const char *path, Database *database, Message *message) {
  bool is_empty;
  TRY(connect_to_file(path, SQLITE_OPEN_READONLY, database, message));
  if (has_journal(database)) {
    // Rollback needs a writable connection. If this attempt fails, the next read reports it.
    SCOPED(store_close) Database writable = {};
    if (connect_to_file(path, SQLITE_OPEN_READWRITE, &writable, message) == STATUS_OK)
      (void)check_schema_unless_empty(&writable, &is_empty, message);
  }
  Status status = check_schema_unless_empty(database, &is_empty, message);
  if (status == STATUS_IO && is_in_wal_mode(database))
    message_prefix(message, "it is in WAL mode, which needs its -wal and -shm files or write "
                            "permission on its directory");
  TRY(status);
  if (!is_empty) {
    TRY(schema_check_readable(database, message));
    return package_columns_emulate(database, message);
  }
  store_close(database);
  TRY(connect_by_name(":memory:", SQLITE_OPEN_READWRITE, database, message));
  TRY(schema_create(database, message));
  return database_execute_script(database, "PRAGMA query_only = ON", message);
}

static Status open_for_writing(const char *path, Database *database, Message *message) {
  bool is_empty;
  TRY(connect_to_file(path, SQLITE_OPEN_READWRITE, database, message));
  TRY(check_schema_unless_empty(database, &is_empty, message));
  return is_empty ? schema_create(database, message) : STATUS_OK;
}

static Status open_database(const char *path, bool writable, Database *database, Message *message) {
  *database = (Database){};
  Status status = (writable ? open_for_writing : open_for_reading)(path, database, message);
  if (status == STATUS_OK) return status;
  message_prefix(message, "%s", path);
  disconnect(database);
  return status;
}

Status store_open(const char *path, Database *database, Message *message) {
  return open_database(path, false, database, message);
}

Status store_open_writable(const char *path, Database *database, Message *message) {
  return open_database(path, true, database, message);
}
