// The loadable extension: `.load lexmill` registers the tables and functions of `lexmill query`.
#include "base/parallel.h"
#include "bindings/sqlite/host.h"
#include "query/sql/tables.h"
#include "store/catalog/package_columns.h"

SQLITE_EXTENSION_INIT1

enum { MIN_SQLITE_VERSION = 3031000 }; // the first with SQLITE_VTAB_INNOCUOUS

// SQLite tries this entry point first, so the library file may have any name.
[[gnu::visibility("default")]] int sqlite3_extension_init(sqlite3 *db, char **error,
                                                          const sqlite3_api_routines *api) {
  // `sqlite3_api` is global, so the connections of the first copy would call into the second.
  const sqlite3_api_routines *current = nullptr;
  if (!__atomic_compare_exchange_n(&sqlite3_api, &current, api, false, __ATOMIC_SEQ_CST,
                                   __ATOMIC_SEQ_CST) &&
      current != api) {
    *error = api->mprintf("lexmill is already loaded into another copy of SQLite in this process; "
                          "load a copy of the extension's file instead");
    return SQLITE_ERROR;
  }
  if (sqlite3_libversion_number() >= MIN_SQLITE_VERSION) {
    // The host may forbid temporary views, and then has the columns of its database's format.
    SCOPED(database_release) Database database = {.connection = db};
    (void)package_columns_emulate(&database, &(Message){});
    return tables_register(db, get_core_count());
  }
  *error = sqlite3_mprintf("lexmill needs SQLite 3.31 or later, not %s", sqlite3_libversion());
  return SQLITE_ERROR;
}
