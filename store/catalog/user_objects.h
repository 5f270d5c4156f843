// Detects the tables, columns, views and triggers that a user has added to a database, so that a
// command does not delete them by replacing the file. Indexes hold no data, and are ignored.
#pragma once

#include "store/catalog/database.h"

// Fails with STATUS_USAGE, naming the object, if `database` has one that `schema_sql` does not
// create. A null `schema_sql` is the schema of a lexmill database.
Status reject_user_objects(Database *database, const char *schema_sql, Message *message);
