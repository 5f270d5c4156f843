#include "store/catalog/schema.h"

#include "store/catalog/migration.h"

#include <inttypes.h>

// Large pages reduce system calls; still larger ones waste space and slow down small databases. A
// new file's journal contains no pages, so a single sync is sufficient.
constexpr char CREATE_PRAGMAS[] = "PRAGMA page_size = 16384; PRAGMA synchronous = NORMAL;";

// Never edit this schema: add a step to migration.c.
// clang-format off
constexpr char FORMAT_1_SQL[] =
    "BEGIN;"
    // The pointer map lets SQLite seek within a blob without reading the preceding pages, and
    // shrink the file in place. Outside the transaction, this would commit a file with no
    // application id.
    "PRAGMA auto_vacuum = INCREMENTAL;"
    "PRAGMA application_id = " SQL_NUMBER(STORE_APPLICATION_ID) ";"
    "PRAGMA user_version = 1;"

    // Public tables and views.
    "CREATE TABLE packages (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,\n"
    "  origin TEXT NOT NULL, file_count INTEGER NOT NULL, bytes INTEGER NOT NULL,\n"
    "  token_count INTEGER NOT NULL, ignored_count INTEGER NOT NULL);"
    "CREATE TABLE runs (id INTEGER PRIMARY KEY, started_at TEXT NOT NULL, seconds REAL NOT NULL,\n"
    "  engine TEXT NOT NULL, lexer_version INTEGER NOT NULL, files_lexed INTEGER NOT NULL,\n"
    "  files_reused INTEGER NOT NULL, files_ignored INTEGER NOT NULL,\n"
    "  bytes INTEGER NOT NULL, token_count INTEGER NOT NULL);"
    "CREATE TABLE metrics (file_id INTEGER NOT NULL, name TEXT NOT NULL, value,\n"
    "  PRIMARY KEY (file_id, name)) WITHOUT ROWID;"
    "CREATE VIEW files (id, package, path, lang, size, lines, sha256, token_count) AS\n"
    "  SELECT m.id, p.name, m.path, c.lang, c.size, c.lines,\n"
    "    CAST(lower(hex(c.sha256)) AS TEXT), c.token_count\n"
    "  FROM members m JOIN packages p ON p.id = m.package\n"
    "  JOIN contents c ON c.id = m.id / " SQL_STRIDE ";"
    "CREATE VIEW problems (package, path, line, code, message, count) AS\n"
    "  SELECT package, path, CAST(NULL AS INTEGER), code, message, CAST(1 AS INTEGER)\n"
    "  FROM input_problems\n"
    "  UNION ALL SELECT p.name, m.path, c.line, c.code, c.message, c.count\n"
    "  FROM content_problems c CROSS JOIN members m\n"
    "  ON m.id >= c.content * " SQL_STRIDE " AND m.id < (c.content + 1) * " SQL_STRIDE "\n"
    "  JOIN packages p ON p.id = m.package;"

    // Per-package tables.
    "CREATE TABLE members (id INTEGER PRIMARY KEY, package INTEGER NOT NULL, path TEXT NOT NULL,\n"
    "  UNIQUE (package, path));"
    "CREATE TABLE fingerprints (package INTEGER PRIMARY KEY, data BLOB NOT NULL);"
    "CREATE TABLE input_problems (package TEXT NOT NULL, path TEXT,\n"
    "  code TEXT NOT NULL, message TEXT NOT NULL, failed_origin TEXT);"
    "CREATE INDEX input_problems_by_package ON input_problems (package);"
    "CREATE INDEX input_problems_by_origin ON input_problems (failed_origin)\n"
    "  WHERE failed_origin IS NOT NULL;"

    // Per-content tables.
    "CREATE TABLE contents (id INTEGER PRIMARY KEY, segment INTEGER NOT NULL, lang TEXT NOT NULL,\n"
    "  size INTEGER NOT NULL, lines INTEGER NOT NULL, token_count INTEGER NOT NULL,\n"
    "  token_digest INTEGER NOT NULL, sha256 BLOB NOT NULL, key BLOB NOT NULL);"
    "CREATE TABLE content_keys (bucket INTEGER PRIMARY KEY, entries BLOB NOT NULL);"
    "CREATE TABLE content_problems (content INTEGER, number INTEGER, line INTEGER NOT NULL,\n"
    "  code TEXT NOT NULL, message TEXT NOT NULL, count INTEGER NOT NULL,\n"
    "  PRIMARY KEY (content, number)) WITHOUT ROWID;"
    "CREATE TABLE originals (content INTEGER PRIMARY KEY, data BLOB NOT NULL);"

    // Per-segment tables.
    "CREATE TABLE segments (id INTEGER PRIMARY KEY, lang TEXT NOT NULL,\n"
    "  content_count INTEGER NOT NULL, seal INTEGER NOT NULL);"
    "CREATE TABLE frames (segment INTEGER PRIMARY KEY, data BLOB NOT NULL);"
    "CREATE TABLE filters (id INTEGER PRIMARY KEY, data BLOB NOT NULL);"
    "CREATE TABLE loose_segments (segment INTEGER PRIMARY KEY);"

    "CREATE TABLE marks (name TEXT PRIMARY KEY, value) WITHOUT ROWID;";
// clang-format on

Status schema_create(Database *database, Message *message) {
  TRY(database_execute_script(database, CREATE_PRAGMAS, message));
  TRY(database_execute_script(database, FORMAT_1_SQL, message));
  TRY(schema_migrate(database, message));
  return database_execute_script(database, "COMMIT", message);
}

Status schema_check_format(int64_t application_id, int64_t version, Message *message) {
  if (application_id != STORE_APPLICATION_ID || version < 1)
    return fail(message, STATUS_CORRUPT, "not a lexmill database");
  if (version > STORE_FORMAT_VERSION)
    return fail(message, STATUS_CORRUPT,
                "written by a newer lexmill, in format %" PRId64 "; this one reads format %d",
                version, STORE_FORMAT_VERSION);
  return STATUS_OK;
}

Status schema_check(Database *database, Message *message) {
  int64_t application_id, version;
  TRY(QUERY_INTEGER(database, &application_id, message, "PRAGMA main.application_id"));
  TRY(QUERY_INTEGER(database, &version, message, "PRAGMA main.user_version"));
  return schema_check_format(application_id, version, message);
}

Status schema_check_readable(Database *database, Message *message) {
  int64_t version;
  TRY(schema_check(database, message));
  TRY(QUERY_INTEGER(database, &version, message, "PRAGMA main.user_version"));
  if (version == 1) return STATUS_OK; // it has no such problem, and no index to find one
  SCOPED_QUERY row = QUERY(
      database, "SELECT package FROM main.input_problems WHERE code = '" CODE_PARTLY_REMOVED "'");
  if (!query_next(&row)) return query_end(&row, message);
  return fail(message, STATUS_BUSY,
              "package %s is partly removed; unless `lexmill remove` is still running, remove or "
              "ingest it again",
              query_get_text(&row, 0));
}
