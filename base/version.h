// Orders package versions through sort keys, so that any two versions are comparable.
//
//   version_append_key(&key, "1.0.0-rc.1", VERSION_SEMVER);
//   int order = version_compare_keys(text_from_buffer(&key), other_key);
//
// Every string is accepted.
#pragma once

#include "base/text_set.h"

typedef enum {
  VERSION_GENERIC, // like Debian's upstream part, but 1.0-rc1 precedes 1.0, and v1.0 equals it
  VERSION_DEBIAN,  // [epoch:]upstream[-revision], as in Debian Policy 5.6.12
  VERSION_RPM,     // version-release, ordered like Debian's
  VERSION_SEMVER,  // Semantic Versioning 2.0.0
} VersionScheme;

// Returns the scheme that the file name of a package's input implies.
VersionScheme version_get_scheme(const char *origin);

void version_append_key(Buffer *key, const char *version, VersionScheme scheme);

// Returns a negative, zero or positive value. An empty key precedes that of every version.
int version_compare_keys(Text a, Text b);

// Counts the leading components that two keys share: more for 2.1 and 2.0 than for 2.1 and 1.9.
size_t version_count_shared_components(Text a, Text b);
