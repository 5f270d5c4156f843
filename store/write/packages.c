// Deletes and updates stored packages, and records their problems.
#include "store/catalog/duplicates.h"
#include "store/write/state.h"

Status visit_packages(Query packages, PackageVisitor *visit, void *context, Message *message) {
  SCOPED_QUERY query = packages;
  while (query_next(&query)) {
    SqlValue fingerprint = query_get_blob(&query, 2);
    PackageRecord package = {.name = query_get_text(&query, 0),
                             .origin = query_get_text(&query, 1),
                             .fingerprint = fingerprint.bytes,
                             .fingerprint_size = fingerprint.size,
                             .file_count = query_get_unsigned(&query, 3),
                             .ignored_count = query_get_unsigned(&query, 4)};
    TRY(visit(context, &package, message));
  }
  return query_end(&query, message);
}

// The first ?2 files of package ?1, or all of them if ?2 is negative.
#define FIRST_FILES "(SELECT id FROM members WHERE package = ?1 ORDER BY path LIMIT ?2)"

// Also deletes the fingerprint, so that the package's input no longer counts as unchanged.
static Status delete_files(Database *database, int64_t package, int64_t file_count,
                           Message *message) {
  static const char *const STATEMENTS[] = {
      ("INSERT OR IGNORE INTO loose_segments SELECT c.segment FROM " FIRST_FILES
       " m CROSS" JOIN_CONTENTS),
      ("DELETE FROM metrics WHERE file_id IN " FIRST_FILES),
      ("DELETE FROM members WHERE id IN " FIRST_FILES),
  };
  TRY(duplicates_invalidate(database, message));
  for (size_t i = 0; i < COUNT_OF(STATEMENTS); i++)
    TRY(EXECUTE(database, message, STATEMENTS[i], sql_integer(package), sql_integer(file_count)));
  return EXECUTE(database, message, "DELETE FROM fingerprints WHERE package = ?",
                 sql_integer(package));
}

Status delete_package_rows(Writer *writer, const char *name, bool *existed, Message *message) {
  Database *database = &writer->database;
  int64_t id;
  TRY(QUERY_INTEGER(database, &id, message, SQL_PACKAGE_ID, sql_text(name)));
  *existed = id != 0;
  if (!*existed) return STATUS_OK;
  TRY(delete_files(database, id, -1, message));
  return EXECUTE(database, message, "DELETE FROM packages WHERE id = ?", sql_integer(id));
}

Status delete_problems(Database *database, const char *name, Message *message) {
  return EXECUTE(database, message, "DELETE FROM input_problems WHERE package = ?", sql_text(name));
}

Status delete_package(Writer *writer, const char *name, Message *message) {
  bool existed;
  TRY(delete_package_rows(writer, name, &existed, message));
  return delete_problems(&writer->database, name, message);
}

// An `origin` that is not a path, such as that of stdin, does not identify an input.
Status clear_failure(Database *database, const char *name, const char *origin, Message *message) {
  TRY(EXECUTE(database, message,
              "DELETE FROM input_problems WHERE package = ? AND failed_origin IS NOT NULL",
              sql_text(name)));
  if (origin[0] != '/') return STATUS_OK;
  return EXECUTE(database, message, "DELETE FROM input_problems WHERE failed_origin = ?",
                 sql_text(origin));
}

Status insert_problem(Database *database, const char *name, const char *failed_origin,
                      const ProblemRecord *problem, Message *message) {
  return EXECUTE(database, message, "INSERT INTO input_problems VALUES (?, ?, ?, ?, ?)",
                 sql_text(name), sql_text(problem->path), sql_text(problem->code),
                 sql_text(problem->message), sql_text(failed_origin));
}

Status truncate_package(Writer *writer, int64_t id, const char *name, int64_t file_count,
                        Message *message) {
  Database *database = &writer->database;
  TRY(EXECUTE(database, message,
              "UPDATE packages SET (file_count, bytes, token_count) = (SELECT"
              " packages.file_count - count(*), packages.bytes - total(c.size),"
              " packages.token_count - total(c.token_count) FROM " FIRST_FILES
              " m LEFT" JOIN_CONTENTS ") WHERE id = ?1",
              sql_integer(id), sql_integer(file_count)));
  TRY(delete_files(database, id, file_count, message));
  TRY(delete_problems(database, name, message));
  ProblemRecord problem = {.code = CODE_PARTLY_REMOVED,
                           .message = "the disk was full: remove or ingest the package again"};
  return insert_problem(database, name, nullptr, &problem, message);
}

Status record_failure(Writer *writer, const char *name, const char *origin,
                      const ProblemRecord *problem, Message *message) {
  TRY(clear_failure(&writer->database, name, origin, message));
  return insert_problem(&writer->database, name, origin, problem, message);
}

Status refresh_package(Writer *writer, const PackageRecord *package, Message *message) {
  Database *database = &writer->database;
  TRY(EXECUTE(database, message, "UPDATE packages SET origin = ?2 WHERE name = ?1 AND origin != ?2",
              sql_text(package->name), sql_text(package->origin)));
  TRY(EXECUTE(database, message,
              "UPDATE fingerprints SET data = ?2 "
              "WHERE package = (SELECT id FROM packages WHERE name = ?1) AND data != ?2",
              sql_text(package->name), sql_blob(package->fingerprint, package->fingerprint_size)));
  return clear_failure(database, package->name, package->origin, message);
}
