// Statements on the private tables that code outside store/ needs, and those that several files
// share. Each comment gives (parameters) -> (result columns), unless the SQL makes them obvious.
//
//   Query query = QUERY(database, SQL_FILE_NAME, sql_integer(file_id));
#pragma once

#include "store/catalog/schema.h"

// Packages and files.

constexpr char SQL_PACKAGE_ID[] = "SELECT id FROM main.packages WHERE name = ?";
constexpr char SQL_ALL_FILE_IDS[] = "SELECT id FROM members ORDER BY id";
constexpr char SQL_PACKAGE_FILE_IDS[] = "SELECT id FROM members WHERE package = ? ORDER BY id";
constexpr char SQL_FILE_PATH[] = "SELECT path FROM main.members WHERE id = ?";
constexpr char SQL_FILES_IN_RANGE[] =
    "SELECT id, package FROM main.members WHERE id >= ? AND id < ?";
constexpr char SQL_PACKAGE_FILES[] = "SELECT id, path FROM main.members WHERE package = ?";
constexpr char SQL_PACKAGE_FILE[] =
    "SELECT id, path FROM main.members WHERE package = ? AND path = ?";
// (file id) -> (package name, path). Unlike `files`, it finds a file whose content row is missing.
constexpr char SQL_FILE_NAME[] = "SELECT p.name, m.path FROM main.members m"
                                 " JOIN main.packages p ON p.id = m.package WHERE m.id = ?";
// Creates temp.lexmill_paths (path, package id), with the paths that only one package contains.
constexpr char SQL_INDEX_UNIQUE_PATHS[] =
    "CREATE TEMP TABLE IF NOT EXISTS lexmill_paths (path TEXT PRIMARY KEY, package INTEGER)"
    " WITHOUT ROWID; INSERT OR IGNORE INTO temp.lexmill_paths"
    " SELECT path, package FROM main.members GROUP BY path HAVING count(*) = 1";

// Whether a result column is `files.id`, for which SQLite reports the underlying table and column.
static inline bool is_file_id_column(const char *table, const char *column) {
  return strcmp(table, "members") == 0 && strcmp(column, "id") == 0;
}

// Contents and segments.

// Begins a read transaction with a larger page cache, for lookups in no particular order.
constexpr char SQL_BEGIN_RANDOM_ACCESS[] = "PRAGMA cache_size = -65536; BEGIN";

// A condition that the file `id` is in the segment `s`.
#define IN_SEGMENT "id >= s.id * " SQL_STRIDE " AND id < (s.id + s.content_count) * " SQL_STRIDE
#define JOIN_CONTENTS " JOIN main.contents c ON c.id = m.id / " SQL_STRIDE

constexpr char SQL_CONTENT[] = "SELECT size, token_count, sha256, EXISTS (SELECT 1 FROM originals "
                               "WHERE content = id) FROM contents"
                               " WHERE id = ? AND lang = ? AND length(sha256) = 32";
// (package name, path) -> (file id, binary SHA-256)
constexpr char SQL_FILE_DIGEST[] =
    "SELECT m.id, c.sha256 FROM main.packages p CROSS JOIN main.members m CROSS" JOIN_CONTENTS
    " WHERE p.name = ? AND m.package = p.id AND m.path = ?";
constexpr char SQL_LANGUAGE_TOTALS[] =
    "SELECT lang, count(*) AS files, sum(lines) AS lines, sum(size) AS bytes,"
    " sum(token_count) AS tokens FROM members m NOT INDEXED" JOIN_CONTENTS " GROUP BY lang";
// () -> (package name, message)
constexpr char SQL_INCONSISTENT_PACKAGES[] =
    "SELECT name, 'its totals differ from the sums over its files' FROM packages p"
    " WHERE (file_count, bytes, token_count) <> (SELECT count(*), total(c.size),"
    " total(c.token_count) FROM members m" JOIN_CONTENTS " WHERE m.package = p.id)";
constexpr char SQL_SEGMENT_COUNT[] = "SELECT count(*) FROM main.segments";
constexpr char SQL_SEGMENT_CONTENT_COUNT[] = "SELECT content_count FROM segments WHERE id = ?";
// The segments that overlap the inclusive range (first content id, last content id).
constexpr char SQL_SEGMENTS_IN_RANGE[] =
    "SELECT id, content_count, lang FROM main.segments WHERE id <= ?2 AND id >= "
    "coalesce((SELECT max(id) FROM main.segments WHERE id <= ?1), 0)";

// File records, which comparisons read. A transcoded file's key also covers its encoding.

enum { FILE_PATH, FILE_ID, FILE_SHA256, FILE_LANGUAGE, FILE_TOKEN_DIGEST, FILE_DECODING };
#define SELECT_FILE_RECORDS                                                                        \
  "SELECT m.path, m.id, c.sha256, c.lang, c.token_digest, iif(o.content IS NULL, NULL, c.key)"
#define FILE_RECORD_TABLES                                                                         \
  "members m LEFT" JOIN_CONTENTS " LEFT JOIN originals o ON o.content = c.id"

// (package id, path or NULL for all paths)
constexpr char SQL_FILE_RECORDS[] =
    SELECT_FILE_RECORDS " FROM " FILE_RECORD_TABLES " WHERE m.package = ? ORDER BY m.path";
constexpr char SQL_FILE_RECORD_BY_PATH[] =
    SELECT_FILE_RECORDS " FROM " FILE_RECORD_TABLES " WHERE m.package = ? AND m.path = ?";
constexpr char SQL_INDEX_DIGESTS[] =
    "PRAGMA query_only = OFF; CREATE TEMP TABLE file_digests AS SELECT substr(c.sha256, 1, 8) AS"
    " prefix, min(m.id) AS file FROM members m" JOIN_CONTENTS " GROUP BY c.id;"
    "CREATE INDEX temp.file_digests_by_prefix ON file_digests (prefix, file)";
// (SHA-256, language, preferred token digest). Requires SQL_INDEX_DIGESTS.
constexpr char SQL_FILE_RECORD_BY_DIGEST[] =
    SELECT_FILE_RECORDS " FROM temp.file_digests t CROSS JOIN " FILE_RECORD_TABLES
                        " WHERE t.prefix = substr(?1, 1, 8) AND m.id = t.file AND c.sha256 = ?1"
                        " AND c.lang = ?2 ORDER BY c.token_digest <> ?3 LIMIT 1";

// Marks: named values.

constexpr char SQL_SET_MARK[] = "REPLACE INTO marks VALUES (?, ?)";
// () -> (whether it is a baseline), or no row unless `regress` alone wrote the database. `regress`
// inserts one row into `runs`; a later ingest or merge adds another.
constexpr char SQL_REGRESS_OWNER[] = "SELECT value = 'baseline' FROM marks WHERE name = 'regress'"
                                     " AND (SELECT count(*) FROM runs) = 1";
// The statistics of accepted runs. The first parameter of SQL_ADD_HISTORY is the run's index.
constexpr char SQL_HISTORY[] =
    "SELECT json_extract(value, '$.started_at'), json_extract(value, '$.engine'),"
    " json_extract(value, '$.packages'), json_extract(value, '$.files'),"
    " json_extract(value, '$.bytes'), json_extract(value, '$.tokens'),"
    " json_extract(value, '$.findings'), json_extract(value, '$.seconds')"
    " FROM marks WHERE name GLOB 'regress night *' ORDER BY name";
constexpr char SQL_ADD_HISTORY[] =
    "INSERT INTO marks VALUES (printf('regress night %08d', ?), json_object('started_at', ?,"
    " 'engine', ?, 'packages', ?, 'files', ?, 'bytes', ?, 'tokens', ?, 'findings', ?,"
    " 'seconds', ?))";
