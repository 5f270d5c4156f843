#include "store/catalog/user_objects.h"

#include "store/catalog/duplicates.h"
#include "store/catalog/open.h"
#include "store/catalog/schema.h"

// Columns come last, since those of a virtual table are unreadable without its module.
#define DESCRIBE_OBJECTS                                                                           \
  "SELECT type || ' ' || name AS description FROM sqlite_master"                                   \
  " WHERE type <> 'index' AND name NOT GLOB 'sqlite_*' UNION ALL"                                  \
  " SELECT 'column ' || m.name || '.' || c.name FROM sqlite_master m, pragma_table_xinfo(m.name) " \
  "c"                                                                                              \
  " WHERE m.type = 'table' AND m.name NOT GLOB 'sqlite_*'"

Status reject_user_objects(Database *database, const char *schema_sql, Message *message) {
  SCOPED(store_close) Database expected = {};
  TRY(database_check_result(&expected, sqlite3_open(":memory:", &expected.connection), message));
  TRY(schema_sql ? database_execute_script(&expected, schema_sql, message)
                 : schema_create(&expected, message));
  bool has_duplicates;
  TRY(duplicates_check_exists(database, &has_duplicates, message));
  if (has_duplicates && !schema_sql) TRY(duplicates_create_table(&expected, message));
  TRY(database_execute_script(&expected, "CREATE TEMP TABLE objects AS " DESCRIBE_OBJECTS,
                              message));
  SCOPED_QUERY object = QUERY(database, DESCRIBE_OBJECTS);
  while (query_next(&object)) {
    const char *description = query_get_text(&object, 0);
    int64_t is_expected;
    TRY(QUERY_INTEGER(&expected, &is_expected, message,
                      "SELECT 1 FROM temp.objects WHERE description = ?", sql_text(description)));
    if (!is_expected)
      return fail(message, STATUS_USAGE,
                  "lexmill did not create its %s, so it will not be overwritten; drop that, move "
                  "the file, or specify another path",
                  description);
  }
  return query_end(&object, message);
}
