// Queries for stored packages, whose rows visit_packages (store/write/writer.h) reads. All but
// select_all_packages use an index. The arguments must outlive the query.
#pragma once

#include "base/digest.h"
#include "store/catalog/database.h"

// The parts of a fingerprint (ingest/input.h) that are indexed: the size of the input, and the
// first 8 bytes of its SHA-256. substr() counts from 1.
enum { FINGERPRINT_CONTENT_OFFSET = 64, FINGERPRINT_SIZE_OFFSET = 96 };
#define SQL_INPUT_SIZE "substr(data, 97, 8)"
#define SQL_INPUT_HASH "substr(data, 65, 8)"

Query select_all_packages(Database *database);
Query select_package_by_name(Database *database, const char *name);
// The packages named `prefix`, a tilde and a number.
Query select_numbered_packages(Database *database, const char *prefix);
Query select_packages_by_origin(Database *database, const char *origin);
// `size` is little-endian. The result may include inputs whose hashes only share a prefix.
Query select_packages_by_content(Database *database, const uint8_t size[8], const Digest *sha256);

// Sets `exists` to whether the input of any package has this little-endian `size`.
Status find_input_size(Database *database, const uint8_t size[8], bool *exists, Message *message);
