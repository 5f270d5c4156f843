// Plans a statement again, with its traits and in an equivalent form that SQLite runs faster.
#pragma once

#include "base/status.h"

#include <sqlite3.h>

// May replace `*statement`, which has not been stepped, by one with the same columns and rows.
Status statement_rewrite(sqlite3 *db, sqlite3_stmt **statement, Message *message);
