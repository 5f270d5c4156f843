// The columns that format 2 adds to `packages` and `files`, for the rows that format 1 stored:
// `project`, `version` and `path_prefix` are derived, and the file classes are NULL.
#pragma once

#include "store/catalog/database.h"

// For migration.c: fills the new columns of `packages`, and recreates the view `files`.
Status package_columns_migrate(Database *database, Message *message);

// If the main database has format 1, shadows `packages` and `files` with temporary views that have
// the columns of the current format. It needs no write access to the file.
Status package_columns_emulate(Database *database, Message *message);
// Whether anything else shadows one of them, or that is unknown.
bool package_columns_are_shadowed(Database *database);
