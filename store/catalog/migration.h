// Upgrades a database from an earlier format to STORE_FORMAT_VERSION.
//
// A new database is created in format 1 and then migrated, so each schema change is written once,
// as a step in migration.c. Readers never migrate: they must accept every format.
#pragma once

#include "store/catalog/database.h"

// Applies the steps after the database's `user_version`, if there are any. Requires an open write
// transaction, whose commit makes the migration atomic.
Status schema_migrate(Database *database, Message *message);
