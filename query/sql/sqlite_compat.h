// Guards calls that require SQLite 3.38. Ubuntu 22.04 has 3.37, and the extension uses its host's
// version. Without these calls, results are identical but an IN list costs one scan per value.
#pragma once

#include <sqlite3.h>
#include <stddef.h>

#if SQLITE_VERSION_NUMBER >= 3038000
#define SINCE_3_38(call, otherwise) (sqlite3_libversion_number() >= 3038000 ? (call) : (otherwise))
#else
#define SINCE_3_38(call, otherwise) (otherwise)
#endif
