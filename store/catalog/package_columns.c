#include "store/catalog/package_columns.h"

#include "base/file_class.h"
#include "base/memory.h"
#include "base/release.h"
#include "store/catalog/package_lookup.h"
#include "store/catalog/schema.h"

// The SQL below decodes FileClasses.
static_assert(FILE_GENERATED == 1 && FILE_VENDORED == 2 && FILE_TEST == 4 && DIALECT_SHIFT == 3 &&
              DIALECT_MASK == 63 && LICENSE_SHIFT == 9 && EDITION_BASE == 2000 && DIALECT_C == 1 &&
              DIALECT_CXX == 2 && DIALECT_OBJECTIVE_C == 3);

// clang-format off

// The casts give each column a type affinity, so that `dialect = 2021` holds for '2021'.
#define FILES_VIEW(schema, classes, license)                                                       \
  "files (id, package, path, lang, size, lines, sha256, token_count,\n"                            \
  "  relative_path, dialect, is_generated, is_vendored, is_test, license) AS\n"                    \
  "  SELECT m.id, p.name, m.path, c.lang, c.size, c.lines,\n"                                      \
  "    CAST(lower(hex(c.sha256)) AS TEXT), c.token_count,\n"                                       \
  "    CAST(substr(m.path, length(p.path_prefix) + 1) AS TEXT),\n"                                 \
  "    CAST(CASE " classes " >> 3 & 63 WHEN 0 THEN NULL WHEN 1 THEN 'c' WHEN 2 THEN 'c++'\n"       \
  "      WHEN 3 THEN 'objective-c' ELSE 2000 + (" classes " >> 3 & 63) END AS TEXT),\n"            \
  "    CAST(" classes " & 1 AS INTEGER), CAST(" classes " >> 1 & 1 AS INTEGER),\n"                 \
  "    CAST(" classes " >> 2 & 1 AS INTEGER), CAST(" license " AS TEXT)\n"                         \
  "  FROM " schema "members m JOIN packages p ON p.id = m.package\n"                               \
  "  JOIN " schema "contents c ON c.id = m.id / " SQL_STRIDE ";"

// The values of (project, version, path_prefix) for the format 1 row `packages`. Only the
// fingerprint of a file has a size.
#define DERIVED_COLUMNS                                                                            \
  "CAST(lexmill_project(name, origin) AS TEXT), CAST(lexmill_version(name, origin) AS TEXT),"      \
  " CASE WHEN EXISTS (SELECT 1 FROM main.fingerprints WHERE package = packages.id"                 \
  "   AND " SQL_INPUT_SIZE " > zeroblob(8))"                                                       \
  " THEN lexmill_path_prefix((SELECT min(path) FROM main.members WHERE package = packages.id),"    \
  "   (SELECT max(path) FROM main.members WHERE package = packages.id), ignored_count)"            \
  " ELSE '' END"

constexpr char MIGRATE_SQL[] =
    "UPDATE packages SET (project, version, path_prefix) = (" DERIVED_COLUMNS ");"
    "CREATE INDEX IF NOT EXISTS lexmill_packages_by_project ON packages (project);"
    "DROP VIEW files; CREATE VIEW "
    FILES_VIEW("", "m.classes", "(SELECT name FROM lexmill_licenses WHERE id = m.classes >> 9)");

constexpr char EMULATE_SQL[] =
    "CREATE TEMP VIEW IF NOT EXISTS packages (id, name, origin, file_count, bytes, token_count,"
    " ignored_count, project, version, path_prefix) AS SELECT id, name, origin, file_count, bytes,"
    " token_count, ignored_count, " DERIVED_COLUMNS " FROM main.packages;"
    "CREATE TEMP VIEW IF NOT EXISTS " FILES_VIEW("main.", "NULL", "NULL");

// clang-format on

static const char *get_argument_text(sqlite3_value *value) {
  const char *text = (const char *)sqlite3_value_text(value);
  return text ? text : "";
}

static void return_release_part(sqlite3_context *context, sqlite3_value **arguments,
                                bool is_version) {
  SCOPED(arena_free) Arena strings = {};
  Release release = release_parse(get_argument_text(arguments[0]), get_argument_text(arguments[1]),
                                  false, &strings);
  if (release.project)
    sqlite3_result_text(context, is_version ? release.version : release.project, -1,
                        SQLITE_TRANSIENT);
  else
    sqlite3_result_error_nomem(context);
}

static void derive_project(sqlite3_context *context, int, sqlite3_value **arguments) {
  return_release_part(context, arguments, false);
}

static void derive_version(sqlite3_context *context, int, sqlite3_value **arguments) {
  return_release_part(context, arguments, true);
}

// The arguments are an archive's first and last source paths, and its count of other members. Their
// paths were not stored, so a conventional source directory is presumed to have had siblings.
static void derive_path_prefix(sqlite3_context *context, int, sqlite3_value **arguments) {
  static const char *const SOURCE_DIRECTORIES[] = {"src/", "source/", "lib/", "include/"};
  const char *first = get_argument_text(arguments[0]), *slash = strchr(first, '/');
  size_t length = slash && slash > first && slash[-1] != '!' ? (size_t)(slash + 1 - first) : 0;
  if (strncmp(first, get_argument_text(arguments[1]), length) != 0) length = 0;
  for (size_t i = 0; i < COUNT_OF(SOURCE_DIRECTORIES) && sqlite3_value_int64(arguments[2]); i++)
    if (strncmp(first, SOURCE_DIRECTORIES[i], length) == 0) length = 0;
  sqlite3_result_text(context, first, (int)length, SQLITE_TRANSIENT);
}

static Status execute_with_functions(Database *database, const char *sql, Message *message) {
  static const struct {
    const char *name;
    int argument_count;
    void (*call)(sqlite3_context *, int, sqlite3_value **);
  } FUNCTIONS[] = {{"lexmill_project", 2, derive_project},
                   {"lexmill_version", 2, derive_version},
                   {"lexmill_path_prefix", 3, derive_path_prefix}};
  for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++) {
    int code = sqlite3_create_function(database->connection, FUNCTIONS[i].name,
                                       FUNCTIONS[i].argument_count,
                                       SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS,
                                       nullptr, FUNCTIONS[i].call, nullptr, nullptr);
    TRY(database_check_result(database, code, message));
  }
  return database_execute_script(database, sql, message);
}

Status package_columns_migrate(Database *database, Message *message) {
  return execute_with_functions(database, MIGRATE_SQL, message);
}

Status package_columns_emulate(Database *database, Message *message) {
  int64_t application_id, version;
  TRY(QUERY_INTEGER(database, &application_id, message, "PRAGMA main.application_id"));
  TRY(QUERY_INTEGER(database, &version, message, "PRAGMA main.user_version"));
  if (application_id != STORE_APPLICATION_ID || version != 1) return STATUS_OK;
  return execute_with_functions(database, EMULATE_SQL, message);
}

bool package_columns_are_shadowed(Database *database) {
  int64_t count; // SQLite stores a view's text after CREATE VIEW as it was written
  return QUERY_INTEGER(database, &count, &(Message){},
                       "SELECT count(*) FROM sqlite_temp_master WHERE lower(name) IN ('files', "
                       "'packages') AND NOT instr(?, substr(sql, length('CREATE VIEW ')))",
                       sql_text(EMULATE_SQL)) != STATUS_OK ||
         count;
}
