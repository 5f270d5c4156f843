#include "query/sql/tables.h"

#include "query/sql/file_rows.h"
#include "query/sql/functions.h"
#include "query/sql/record_table.h"

extern const TableDefinition TOKENS_TABLE, TOKEN_GROUPS_TABLE, SPELLINGS_TABLE, MATCHES_TABLE;
extern const RecordTableDefinition DIRECTIVES_TABLE, INCLUDES_TABLE, MACROS_TABLE, FUNCTIONS_TABLE;

static const TableDefinition *const TABLES[] = {
    &TOKENS_TABLE,       &SPELLINGS_TABLE,       &DIRECTIVES_TABLE.table, &INCLUDES_TABLE.table,
    &MACROS_TABLE.table, &FUNCTIONS_TABLE.table, &MATCHES_TABLE,          &TOKEN_GROUPS_TABLE,
};

const char *tables_get_name(size_t index) {
  return index < COUNT_OF(TABLES) ? TABLES[index]->name : nullptr;
}

// Reference counted: freed when SQLite drops the last module.
typedef struct {
  SegmentCache cache;
  TableBinding bindings[COUNT_OF(TABLES)];
  size_t reference_count;
} Registration;

static void release_registration(Registration *registration) {
  if (--registration->reference_count) return;
  segment_cache_free(&registration->cache);
  free(registration);
}

static void drop_module(void *binding) {
  release_registration((Registration *)((TableBinding *)binding)->cache);
}

int tables_register(sqlite3 *db, size_t jobs) {
  Registration *registration = malloc(sizeof *registration);
  if (!registration) return SQLITE_NOMEM;
  *registration =
      (Registration){{.database = {.connection = db}, .jobs = jobs}, .reference_count = 1};
  int result = functions_register(db);
  if (result == SQLITE_OK) result = file_content_register(db);
  for (size_t i = 0; i < COUNT_OF(TABLES) && result == SQLITE_OK; i++) {
    registration->bindings[i] = (TableBinding){TABLES[i], &registration->cache};
    registration->reference_count++;
    result = sqlite3_create_module_v2(db, TABLES[i]->name, TABLES[i]->module,
                                      &registration->bindings[i], drop_module);
  }
  release_registration(registration);
  return result;
}
