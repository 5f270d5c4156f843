#include "store/catalog/migration.h"

#include "base/memory.h"
#include "store/catalog/package_columns.h"
#include "store/catalog/package_lookup.h"
#include "store/catalog/schema.h"

typedef struct {
  int version;     // the format that introduces this step
  const char *sql; // may be null
  // Runs after `sql`, for values that SQL cannot compute. May be null.
  Status (*update_rows)(Database *database, Message *message);
} MigrationStep;

// In order of execution. Extend a table with ALTER TABLE ADD COLUMN: dropping it would also drop
// the indexes and triggers that users have created on it.
static const MigrationStep MIGRATION_STEPS[] = {
    // Format 2 extends the segment header. Segments of format 1 remain valid.
    {.version = 2, .sql = "PRAGMA main.user_version = 2"},
    {.version = 2,
     .sql = "CREATE INDEX IF NOT EXISTS lexmill_packages_by_origin ON packages (origin);"
            "CREATE INDEX IF NOT EXISTS lexmill_fingerprints_by_content"
            " ON fingerprints (" SQL_INPUT_SIZE ", " SQL_INPUT_HASH ");"
            "CREATE INDEX IF NOT EXISTS lexmill_partly_removed ON input_problems (package)"
            " WHERE code = '" CODE_PARTLY_REMOVED "'"},
    // `classes` is a FileClasses, or NULL for a file that format 1 stored.
    {.version = 2,
     .sql = "ALTER TABLE packages ADD COLUMN project TEXT;"
            "ALTER TABLE packages ADD COLUMN version TEXT;"
            "ALTER TABLE packages ADD COLUMN path_prefix TEXT NOT NULL DEFAULT '';"
            "ALTER TABLE members ADD COLUMN classes INTEGER;"
            "CREATE TABLE lexmill_licenses (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
     .update_rows = package_columns_migrate},
};

Status schema_migrate(Database *database, Message *message) {
  int64_t version;
  TRY(QUERY_INTEGER(database, &version, message, "PRAGMA main.user_version"));
  for (size_t i = 0; i < COUNT_OF(MIGRATION_STEPS); i++) {
    const MigrationStep *step = &MIGRATION_STEPS[i];
    if (step->version <= version) continue;
    if (step->sql) TRY(database_execute_script(database, step->sql, message));
    if (step->update_rows) TRY(step->update_rows(database, message));
  }
  return STATUS_OK;
}
