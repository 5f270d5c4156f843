#include "store/catalog/package_lookup.h"

#define SELECT_PACKAGES                                                                            \
  "SELECT p.name, p.origin, f.data, p.file_count, p.ignored_count"                                 \
  " FROM packages p LEFT JOIN fingerprints f ON f.package = p.id"

Query select_all_packages(Database *database) { return QUERY(database, SELECT_PACKAGES); }

Query select_package_by_name(Database *database, const char *name) {
  return QUERY(database, SELECT_PACKAGES " WHERE p.name = ?", sql_text(name));
}

Query select_numbered_packages(Database *database, const char *prefix) {
  // ':' follows '9'.
  return QUERY(database, SELECT_PACKAGES " WHERE p.name > ?1 || '~0' AND p.name < ?1 || '~:'",
               sql_text(prefix));
}

Query select_packages_by_origin(Database *database, const char *origin) {
  return QUERY(database, SELECT_PACKAGES " WHERE p.origin = ? ORDER BY p.id", sql_text(origin));
}

Query select_packages_by_content(Database *database, const uint8_t size[8], const Digest *sha256) {
  return QUERY(database,
               SELECT_PACKAGES " WHERE p.id IN (SELECT package FROM fingerprints"
                               " WHERE " SQL_INPUT_SIZE " = ? AND " SQL_INPUT_HASH " = ?)",
               sql_blob(size, 8), sql_blob(sha256, 8));
}

Status find_input_size(Database *database, const uint8_t size[8], bool *exists, Message *message) {
  int64_t row_exists;
  TRY(QUERY_INTEGER(database, &row_exists, message,
                    "SELECT EXISTS (SELECT 1 FROM fingerprints WHERE " SQL_INPUT_SIZE " = ?)",
                    sql_blob(size, 8)));
  *exists = row_exists;
  return STATUS_OK;
}
