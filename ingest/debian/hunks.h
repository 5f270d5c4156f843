// Applies the hunks of one diff to a file's content, as `patch --fuzz=0` does: the context must
// match exactly, at the nearest offset from the line that the hunk states.
#pragma once

#include "ingest/debian/patch.h"

// Appends the result to the empty buffer `output`. Adds the bytes that it scans and compares to
// `scanned_size`, and fails with STATUS_LIMIT once that exceeds 8 GB, since the search for offsets
// is quadratic in the worst case.
Status apply_hunks(const Patch *patch, const FileDiff *diff, Text input, Buffer *output,
                   uint64_t *scanned_size, Message *message);
