// What planning needs to know about a .dsc. Errors in the .dsc are ignored here, and reported when
// it is read.
#pragma once

#include "ingest/input.h"

// Removes from listing->archives the files that a .dsc among them names.
Status listing_remove_dsc_parts(const char *root, const IngestOptions *options,
                                DirectoryListing *listing, Message *message);

// Returns the total size that the .dsc at `path` states for its parts.
uint64_t dsc_get_parts_size(const char *path, const IngestOptions *options);

// Returns true if the .dsc at `input->path` matches `stored`, and its parts are still intact.
bool is_dsc_unchanged(const Input *input, const Fingerprint *stored, const IngestOptions *options);
