#include "pipeline/regress/rows.h"

#include "pipeline/regress/check_metrics.h"
#include "pipeline/regress/regression_report.h"
#include "query/sql/statement.h"
#include "store/catalog/queries.h"

#include <strings.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef enum {
  ROLE_VALUE,
  ROLE_FILE_ID,
  ROLE_PACKAGE,
  ROLE_PATH,
  ROLE_LINE,
  ROLE_COL,
  ROLE_OFFSET
} ColumnRole;
enum { ROLE_COUNT = ROLE_OFFSET + 1, MAX_DISPLAYED_VALUE_BYTES = 120 };

typedef struct {
  Snapshot *snapshot;
  CheckRows *rows;
  sqlite3_stmt *statement;
  bool weighted;
  int column_count;        // excluding the weight column
  ColumnRole *roles;       // one per column
  int columns[ROLE_COUNT]; // index of the first column with each role, or -1
  FileReference last_file; // the previous row's file, cached for the next row
  Buffer values;
} RowCollector;

uint64_t hash_row_bytes(uint64_t seed, const void *bytes, size_t size) {
  return XXH3_64bits_withSeed(bytes, size, seed);
}

static uint64_t hash_text(uint64_t seed, const char *text) {
  return hash_row_bytes(seed, text, text ? strlen(text) : 0);
}

uint64_t hash_file_name(const FileReference *file) {
  return hash_text(hash_text(0, file->is_package_inferred ? nullptr : file->package), file->path);
}

static ColumnRole get_role_by_name(const char *name) {
  static const struct {
    const char *name;
    ColumnRole role;
  } ROLES[] = {
      {"file_id", ROLE_FILE_ID}, {"package", ROLE_PACKAGE}, {"path", ROLE_PATH},
      {"line", ROLE_LINE},       {"col", ROLE_COL},         {"seq", ROLE_OFFSET},
      {"start", ROLE_OFFSET},    {"parent", ROLE_OFFSET},   {"partner", ROLE_OFFSET},
      {"last_seq", ROLE_OFFSET},
  };
  for (size_t i = 0; name && i < COUNT_OF(ROLES); i++)
    if (strcasecmp(name, ROLES[i].name) == 0) return ROLES[i].role;
  return ROLE_VALUE;
}

static ColumnRole get_column_role(sqlite3_stmt *statement, int column) {
  ColumnRole role = get_role_by_name(sqlite3_column_name(statement, column));
  const char *table = sqlite3_column_table_name(statement, column);
  const char *origin = sqlite3_column_origin_name(statement, column);
  if (role != ROLE_VALUE || !table || !origin) return role;
  if (is_file_id_column(table, origin)) return ROLE_FILE_ID;
  if (strcmp(table, "packages") == 0 && strcmp(origin, "name") == 0) return ROLE_PACKAGE;
  if (strcmp(table, "packages") == 0 && strcmp(origin, "id") == 0) return ROLE_OFFSET;
  return get_role_by_name(origin);
}

static Status classify_columns(RowCollector *self, Message *message) {
  self->column_count = sqlite3_column_count(self->statement) - self->weighted;
  free(self->roles);
  self->roles = calloc((size_t)self->column_count + 1, sizeof *self->roles);
  if (!self->roles) return fail_no_memory(message);
  for (int role = 0; role < ROLE_COUNT; role++) self->columns[role] = -1;
  for (int i = 0; i < self->column_count; i++) {
    ColumnRole role = get_column_role(self->statement, i);
    // If a row names two files, it belongs to the first, and the second is one of its values.
    if (self->columns[role] >= 0 && (role == ROLE_PACKAGE || role == ROLE_PATH)) role = ROLE_VALUE;
    if (self->columns[role] < 0) self->columns[role] = i;
    self->roles[i] = role;
  }
  return STATUS_OK;
}

static const char *get_role_text(const RowCollector *self, ColumnRole role) {
  int column = self->columns[role];
  return column < 0 ? nullptr : (const char *)sqlite3_column_text(self->statement, column);
}

static int64_t get_role_integer(const RowCollector *self, ColumnRole role) {
  int column = self->columns[role];
  return column < 0 ? 0 : sqlite3_column_int64(self->statement, column);
}

static uint32_t get_role_position(const RowCollector *self, ColumnRole role) {
  int64_t position = get_role_integer(self, role);
  return position > 0 && position <= UINT32_MAX ? (uint32_t)position : 0;
}

Status resolve_file_reference(Snapshot *snapshot, FileReference *file, Message *message) {
  file->id = 0;
  file->bytes_hash = 0;
  if (!file->package || !file->path) return STATUS_OK;
  Query query =
      QUERY(&snapshot->database, SQL_FILE_DIGEST, sql_text(file->package), sql_text(file->path));
  if (query_next(&query)) {
    SqlValue sha256 = query_get_blob(&query, 1);
    file->id = query_get_integer(&query, 0);
    file->bytes_hash = hash_row_bytes(0, sha256.bytes, sha256.size);
  }
  return query_end(&query, message);
}

Status file_reference_init(Snapshot *snapshot, CheckRows *rows, const char *package,
                           const char *path, FileReference *file, Message *message) {
  *file = (FileReference){arena_printf(&rows->strings, "%s", package),
                          arena_printf(&rows->strings, "%s", path),
                          .name_hash = hash_file_name(&(FileReference){package, .path = path})};
  if (!file->package || !file->path) return fail_no_memory(message);
  return resolve_file_reference(snapshot, file, message);
}

static Status copy_name(RowCollector *self, const char *name, const char **copy, Message *message) {
  *copy = name ? arena_copy(&self->rows->strings, name, strlen(name)) : nullptr;
  return name && !*copy ? fail_no_memory(message) : STATUS_OK;
}

// True if rows have a path but no package or file id. Such a path identifies a file if only one
// package contains it.
static bool has_bare_paths(const RowCollector *self) {
  const int *columns = self->columns;
  return columns[ROLE_PATH] >= 0 && columns[ROLE_PACKAGE] < 0 && columns[ROLE_FILE_ID] < 0;
}

static Status infer_package(RowCollector *self, Message *message) {
  SCOPED_QUERY package = QUERY(&self->snapshot->database,
                               "SELECT p.name FROM temp.lexmill_paths l"
                               " JOIN main.packages p ON p.id = l.package WHERE l.path = ?",
                               sql_text(self->last_file.path));
  if (query_next(&package))
    TRY(copy_name(self, query_get_text(&package, 0), &self->last_file.package, message));
  return query_end(&package, message);
}

static Status set_current_file(RowCollector *self, const char *package, const char *path,
                               Message *message) {
  FileReference *file = &self->last_file;
  uint64_t name_hash = hash_file_name(&(FileReference){package, .path = path});
  if (name_hash == file->name_hash) return STATUS_OK;
  file->name_hash = name_hash;
  TRY(copy_name(self, package, &file->package, message));
  TRY(copy_name(self, path, &file->path, message));
  file->is_package_inferred = path && has_bare_paths(self);
  if (file->is_package_inferred) TRY(infer_package(self, message));
  return resolve_file_reference(self->snapshot, file, message);
}

static Query query_file_name(const RowCollector *self, int64_t id) {
  return QUERY(&self->snapshot->database, SQL_FILE_NAME, sql_integer(id));
}

static Status resolve_row_file(RowCollector *self, Message *message) {
  int64_t id = get_role_integer(self, ROLE_FILE_ID);
  if (id && id == self->last_file.id) return STATUS_OK;
  if (id) {
    SCOPED_QUERY name = query_file_name(self, id);
    if (query_next(&name))
      return set_current_file(self, query_get_text(&name, 0), query_get_text(&name, 1), message);
    TRY(query_end(&name, message));
  }
  return set_current_file(self, get_role_text(self, ROLE_PACKAGE), get_role_text(self, ROLE_PATH),
                          message);
}

// Appends "name = value" to `values`, or only the value if the row has a single value column.
static void describe_value(RowCollector *self, int column, const uint8_t *bytes, size_t size) {
  Buffer *text = &self->values;
  int value_count = 0;
  for (int i = 0; i < self->column_count && value_count < 2; i++)
    value_count += self->roles[i] == ROLE_VALUE;
  if (text->size) buffer_append_string(text, ", ");
  if (value_count > 1) buffer_printf(text, "%s = ", sqlite3_column_name(self->statement, column));
  if (!bytes) buffer_append_string(text, "NULL");
  size_t length = min_size(size, MAX_DISPLAYED_VALUE_BYTES);
  while (length > 0 && length < size && (bytes[length] & 0xC0) == 0x80) length--;
  append_escaping_nuls(text, bytes, length);
  if (length < size) buffer_append_string(text, "...");
}

static Status read_values(RowCollector *self, CheckRow *row, Message *message) {
  self->values.size = 0;
  for (int i = 0; i < self->column_count; i++) {
    if (self->roles[i] == ROLE_FILE_ID && i != self->columns[ROLE_FILE_ID]) {
      // Hash a second file by its name, since ids differ between databases.
      Query query = query_file_name(self, sqlite3_column_int64(self->statement, i));
      for (int part = query_next(&query) ? 0 : 2; part < 2; part++)
        row->values_hash = hash_text(row->values_hash, query_get_text(&query, part));
      TRY(query_end(&query, message));
    }
    if (self->roles[i] != ROLE_VALUE) continue;
    const uint8_t *bytes = sqlite3_column_text(self->statement, i);
    size_t size = bytes ? (size_t)sqlite3_column_bytes(self->statement, i) : 0;
    row->values_hash = hash_row_bytes(row->values_hash + !bytes, bytes, size);
    describe_value(self, i, bytes, size);
  }
  if (buffer_reserve(&self->values, 0))
    row->values = arena_copy(&self->rows->strings, self->values.bytes, self->values.size);
  return row->values ? STATUS_OK : fail_no_memory(message);
}

static Status add_row(RowCollector *self, Message *message) {
  CheckRows *rows = self->rows;
  if (rows->count == MAX_CHECK_ROWS)
    return fail(message, STATUS_LIMIT, "it returns more than %d million rows",
                MAX_CHECK_ROWS / 1000000);
  if (!ARRAY_RESERVE(rows->rows, rows->capacity, rows->count + 1)) return fail_no_memory(message);
  TRY(resolve_row_file(self, message));
  CheckRow row = {self->last_file, get_role_position(self, ROLE_LINE),
                  get_role_position(self, ROLE_COL), .weight = 1};
  if (self->weighted)
    row.weight = (uint64_t)sqlite3_column_int64(self->statement, self->column_count);
  TRY(read_values(self, &row, message));
  rows->rows[rows->count++] = row;
  return STATUS_OK;
}

static Status run_statement(RowCollector *self, Message *message) {
  TRY(classify_columns(self, message));
  if (has_bare_paths(self))
    TRY(database_execute_script(&self->snapshot->database, SQL_INDEX_UNIQUE_PATHS, message));
  int code;
  while ((code = sqlite3_step(self->statement)) == SQLITE_ROW) TRY(add_row(self, message));
  if (code == SQLITE_DONE) return STATUS_OK;
  return fail(message, code == SQLITE_INTERRUPT ? STATUS_INTERRUPTED : STATUS_USAGE, "%s",
              sqlite3_errmsg(sqlite3_db_handle(self->statement)));
}

static size_t get_line_number(const char *text, const char *position) {
  size_t line = 1;
  for (; text < position; text++) line += *text == '\n';
  return line;
}

static void free_row_collector(RowCollector *self) {
  sqlite3_finalize(self->statement);
  free(self->roles);
  buffer_free(&self->values);
}

Status check_rows_collect(Snapshot *snapshot, const char *sql, bool weighted, CheckRows *rows,
                          Message *message) {
  SCOPED(free_row_collector) RowCollector self = {snapshot, rows, .weighted = weighted};
  bool has_query = false;
  for (const char *tail = sql; *tail; sqlite3_finalize(take_pointer(&self.statement))) {
    TRY(require_check_metrics(&snapshot->database, tail, message));
    Status status =
        statement_prepare(snapshot->database.connection, &tail, &self.statement, message);
    if (status != STATUS_OK && tail)
      message_prefix(message, "line %zu", get_line_number(sql, tail));
    TRY(status);
    has_query |= sqlite3_column_count(self.statement) > 0;
    if (self.statement) TRY(run_statement(&self, message));
  }
  return has_query ? STATUS_OK : fail(message, STATUS_USAGE, "it holds no query");
}

void check_rows_free(CheckRows *rows) {
  free(rows->rows);
  arena_free(&rows->strings);
  *rows = (CheckRows){};
}
