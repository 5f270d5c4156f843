// Implements `merge`: checks all package names first, then copies each database through the
// writer's regular calls, so that it is as crash-safe as an ingest.
#include "base/arena.h"
#include "base/map.h"
#include "store/catalog/open.h"
#include "store/catalog/package_lookup.h"
#include "store/write/state.h"

// The first database found to contain a package name.
typedef struct {
  const char *database;
  uint64_t files_hash;
} NameOwner;

typedef struct {
  Writer *writer;
  MergeTotals *totals;
  const char *path; // of `source`
  Database source;
  Map names; // package name to index in `owners`
  NameOwner *owners;
  size_t owner_count, owner_capacity;
  Arena name_strings;

  // The current package.
  FileRecord *files;
  ProblemRecord *problems;
  const char **licenses;
  size_t license_count, license_capacity;
  size_t file_count, file_capacity, problem_count, problem_capacity;
  Arena strings;
} Merge;

typedef Status RowHandler(Merge *merge, const Query *row, Message *message);

static Status for_each_row(Merge *merge, Query query, RowHandler *handle, Message *message) {
  SCOPED_QUERY rows = query;
  while (query_next(&rows)) TRY(handle(merge, &rows, message));
  return query_end(&rows, message);
}

static const char *copy_column_text(Merge *merge, const Query *row, int column) {
  const char *text = query_get_text(row, column);
  return arena_copy(&merge->strings, text, strlen(text));
}

static const char *get_nullable_text(const Query *row, int column) {
  return sqlite3_column_type(row->statement, column) == SQLITE_NULL ? nullptr
                                                                    : query_get_text(row, column);
}

static Status read_file(Merge *merge, const Query *row, Message *message) {
  FileRecord file = {.path = copy_column_text(merge, row, 0)};
  TRY(read_digest(row, 1, &file.key, message));
  if (!file.path || !ARRAY_RESERVE(merge->files, merge->file_capacity, merge->file_count + 1))
    return fail_no_memory(message);
  merge->files[merge->file_count++] = file;
  return STATUS_OK;
}

static Status read_files(Merge *merge, Database *database, int64_t package, Message *message) {
  static constexpr char SQL[] = "SELECT m.path, c.key FROM members m LEFT" JOIN_CONTENTS
                                " WHERE m.package = ? ORDER BY m.path";
  arena_free(&merge->strings);
  merge->file_count = merge->problem_count = 0;
  return for_each_row(merge, QUERY(database, SQL, sql_integer(package)), read_file, message);
}

static Status hash_files(Merge *merge, Database *database, int64_t package, uint64_t *hash,
                         Message *message) {
  TRY(read_files(merge, database, package, message));
  *hash = 0;
  for (size_t i = 0; i < merge->file_count; i++) {
    const FileRecord *file = &merge->files[i];
    *hash = compute_checksum(&file->key, sizeof file->key,
                             compute_checksum(file->path, strlen(file->path), *hash));
  }
  return STATUS_OK;
}

static NameOwner *find_owner(const Merge *merge, const char *name) {
  size_t index = map_get(&merge->names, name);
  return index < merge->owner_count ? &merge->owners[index] : nullptr;
}

static Status add_owner(Merge *merge, const char *name, NameOwner owner, Message *message) {
  const char *key = arena_copy(&merge->name_strings, name, strlen(name));
  if (!key || !ARRAY_RESERVE(merge->owners, merge->owner_capacity, merge->owner_count + 1) ||
      !map_put(&merge->names, key, merge->owner_count))
    return fail_no_memory(message);
  merge->owners[merge->owner_count++] = owner;
  return STATUS_OK;
}

// Registers the target database as the owner of `name`, if it has that package. Called lazily.
static Status add_target_owner(Merge *merge, const char *name, Message *message) {
  Database *target;
  int64_t id;
  TRY(writer_get_database(merge->writer, &target, message));
  TRY(QUERY_INTEGER(target, &id, message, SQL_PACKAGE_ID, sql_text(name)));
  if (!id) return STATUS_OK;
  NameOwner owner = {.database = merge->writer->path};
  TRY(hash_files(merge, target, id, &owner.files_hash, message));
  return add_owner(merge, name, owner, message);
}

static Status check_name(Merge *merge, const Query *row, Message *message) {
  const char *name = query_get_text(row, 0);
  NameOwner owner = {.database = merge->path};
  TRY(hash_files(merge, &merge->source, query_get_integer(row, 1), &owner.files_hash, message));
  if (!find_owner(merge, name)) TRY(add_target_owner(merge, name, message));
  NameOwner *first = find_owner(merge, name);
  if (!first) return add_owner(merge, name, owner, message);
  if (first->files_hash == owner.files_hash) return STATUS_OK;
  return fail(message, STATUS_USAGE, "its package %s clashes with a different one in %s", name,
              first->database);
}

static Status check_names(Merge *merge, Message *message) {
  Query names = QUERY(&merge->source, "SELECT name, id FROM packages ORDER BY id");
  return for_each_row(merge, names, check_name, message);
}

static Status read_problem(Merge *merge, const Query *row, Message *message) {
  bool has_path = get_nullable_text(row, 0);
  ProblemRecord problem = {has_path ? copy_column_text(merge, row, 0) : nullptr,
                           copy_column_text(merge, row, 1), copy_column_text(merge, row, 2)};
  if ((has_path && !problem.path) || !problem.code || !problem.message ||
      !ARRAY_RESERVE(merge->problems, merge->problem_capacity, merge->problem_count + 1))
    return fail_no_memory(message);
  merge->problems[merge->problem_count++] = problem;
  return STATUS_OK;
}

// Sets the classes of `merge->files`, with licenses that index `merge->licenses`.
static Status read_classes(Merge *merge, PackageRecord *package, Message *message) {
  int64_t format;
  TRY(QUERY_INTEGER(&merge->source, &format, message, "PRAGMA main.user_version"));
  if (format == 1) return STATUS_OK;
  SCOPED(map_free) Map indices = {};
  SCOPED_QUERY row =
      QUERY(&merge->source,
            "SELECT m.classes, l.name FROM members m LEFT JOIN lexmill_licenses l ON l.id = "
            "m.classes >> ?"
            " WHERE m.package = (SELECT id FROM packages WHERE name = ?) ORDER BY m.path",
            sql_integer(LICENSE_SHIFT), sql_text(package->name));
  merge->license_count = 0;
  for (size_t i = 0; i < merge->file_count && query_next(&row); i++) {
    package->is_classified = sqlite3_column_type(row.statement, 0) != SQLITE_NULL;
    const char *license = get_nullable_text(&row, 1);
    size_t index = license ? map_get(&indices, license) : 0;
    if (index == MAP_ABSENT) {
      index = merge->license_count + 1;
      if (!ARRAY_RESERVE(merge->licenses, merge->license_capacity, index) ||
          !map_put(&indices, license, index))
        return fail_no_memory(message);
      merge->licenses[merge->license_count++] = copy_column_text(merge, &row, 1);
      if (!merge->licenses[index - 1]) return fail_no_memory(message);
    }
    merge->files[i].classes =
        classes_set_license((FileClasses)query_get_integer(&row, 0), (uint32_t)index);
  }
  package->licenses = merge->licenses;
  package->license_count = merge->license_count;
  return query_end(&row, message);
}

static Status copy_package(void *context, const PackageRecord *stored, Message *message) {
  Merge *merge = context;
  PackageRecord package = *stored;
  NameOwner *first = find_owner(merge, package.name);
  if (!first) return fail(message, STATUS_BUSY, "the database changed during the merge");
  if (first->database != merge->path) {
    merge->totals->packages_skipped++;
    return STATUS_OK;
  }
  int64_t id;
  TRY(QUERY_INTEGER(&merge->source, &id, message, SQL_PACKAGE_ID, sql_text(package.name)));
  TRY(read_files(merge, &merge->source, id, message));
  Query problems = QUERY(&merge->source,
                         "SELECT path, code, message FROM input_problems "
                         "WHERE package = ? AND failed_origin IS NULL ORDER BY rowid",
                         sql_text(package.name));
  TRY(for_each_row(merge, problems, read_problem, message));
  first->database = merge->writer->path;
  merge->totals->packages++;
  merge->totals->files += merge->file_count;
  package.files = merge->files;
  package.file_count = merge->file_count;
  package.problems = merge->problems;
  package.problem_count = merge->problem_count;
  TRY(read_classes(merge, &package, message));
  SCOPED_QUERY release =
      QUERY(&merge->source, "SELECT project, version, path_prefix FROM packages WHERE name = ?",
            sql_text(package.name));
  if (!query_next(&release)) return query_end(&release, message);
  package.project = query_get_text(&release, 0);
  package.version = get_nullable_text(&release, 1);
  package.path_prefix = query_get_text(&release, 2);
  return writer_publish(merge->writer, &package, message);
}

static Status copy_failure(Merge *merge, const Query *row, Message *message) {
  ProblemRecord problem = {get_nullable_text(row, 2), query_get_text(row, 3),
                           query_get_text(row, 4)};
  return writer_record_failure(merge->writer, query_get_text(row, 0), query_get_text(row, 1),
                               &problem, message);
}

// Executes `sql` on the writer's database, with the columns of `row` as its parameters.
static Status copy_row(Merge *merge, const Query *row, const char *sql, Message *message) {
  Database *target;
  TRY(writer_get_database(merge->writer, &target, message));
  Query insert = QUERY(target, sql);
  for (int i = 0; i < sqlite3_column_count(row->statement) && insert.code == SQLITE_OK; i++)
    insert.code =
        sqlite3_bind_value(insert.statement, i + 1, sqlite3_column_value(row->statement, i));
  return query_execute(insert, message);
}

static Status copy_metric(Merge *merge, const Query *row, Message *message) {
  return copy_row(merge, row,
                  "INSERT OR IGNORE INTO metrics SELECT m.id, ?3, ?4 FROM packages p "
                  "JOIN members m ON m.package = p.id WHERE p.name = ?1 AND m.path = ?2",
                  message);
}

#define RUN_COLUMNS                                                                                \
  "started_at, seconds, engine, lexer_version, files_lexed, files_reused, files_ignored, bytes, "  \
  "token_count"

static Status copy_run(Merge *merge, const Query *row, Message *message) {
  return copy_row(merge, row,
                  "INSERT INTO runs (" RUN_COLUMNS ") SELECT ?, ?, ?, ?, ?, ?, ?, ?, ? "
                  "EXCEPT SELECT " RUN_COLUMNS " FROM runs WHERE started_at = ?1",
                  message);
}

static Status copy_database(Merge *merge, Message *message) {
  Writer *writer = merge->writer;
  Database *source = &merge->source;
  TRY(copy_contents(writer, source, merge->totals, message));
  TRY(visit_packages(select_all_packages(source), copy_package, merge, message));
  TRY(WITH_CONNECTION(writer, message, publish_ready_packages(writer, message)));
  Query failures = QUERY(source, "SELECT package, failed_origin, path, code, message "
                                 "FROM input_problems WHERE failed_origin IS NOT NULL");
  TRY(for_each_row(merge, failures, copy_failure, message));
  Query metrics = QUERY(source, "SELECT p.name, m.path, x.name, x.value FROM metrics x "
                                "CROSS JOIN members m ON m.id = x.file_id "
                                "CROSS JOIN packages p ON p.id = m.package");
  TRY(for_each_row(merge, metrics, copy_metric, message));
  return for_each_row(merge, QUERY(source, "SELECT " RUN_COLUMNS " FROM runs"), copy_run, message);
}

// Opens one database at a time, since there may be more shards than file descriptors.
static Status for_each_source(Merge *merge, const char *const *paths, size_t count,
                              Status (*handle)(Merge *, Message *), Message *message) {
  for (size_t i = 0; i < count; i++) {
    if (is_same_file(merge->writer->lock_file, paths[i])) continue; // skip the target itself
    merge->path = paths[i];
    TRY(store_open(merge->path, &merge->source, message));
    TRY(database_execute_script(&merge->source, SQL_BEGIN_RANDOM_ACCESS, message));
    Status status = handle(merge, message);
    store_close(&merge->source);
    if (status != STATUS_OK && merge->writer->failure == STATUS_OK)
      message_prefix(message, "%s", merge->path);
    TRY(status);
  }
  return STATUS_OK;
}

static void merge_state_free(Merge *merge) {
  store_close(&merge->source);
  map_free(&merge->names);
  free(merge->owners);
  free(merge->files);
  free(merge->problems);
  free(merge->licenses);
  arena_free(&merge->name_strings);
  arena_free(&merge->strings);
}

Status store_merge(Writer *writer, const char *const *paths, size_t count, MergeTotals *totals,
                   Message *message) {
  *totals = (MergeTotals){};
  SCOPED(merge_state_free) Merge merge = {.writer = writer, .totals = totals};
  TRY(for_each_source(&merge, paths, count, check_names, message));
  return for_each_source(&merge, paths, count, copy_database, message);
}
