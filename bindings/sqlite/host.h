// Included before each source file of the extension, so that it calls the host's copy of SQLite.
#pragma once

#include <sqlite3ext.h>
SQLITE_EXTENSION_INIT3
