// The canonical form of a path inside a source package, by which tarballs and patches are matched.
#pragma once

#include "base/status.h"
#include "base/text_set.h"

// Replaces the content of `normalized` with `path` as a string, without empty and "." components.
// Fails with STATUS_CORRUPT on a ".." component, as tar and patch do.
Status normalize_member_path(Text path, Buffer *normalized, Message *message);
