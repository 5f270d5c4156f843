// Assigns each input its package name, and finds the stored package that it replaces.
#pragma once

#include "ingest/input.h"

// Each input has its default name, or `named` set. In order of precedence, an input
//   - keeps the name given by NAME=;
//   - is marked as a duplicate of one with the same real path, or default name and SHA-256;
//   - gets the name of the stored package with the same real path;
//   - gets the name of a stored archive with the same default name and SHA-256;
//   - gets the first unused of: its default name, its base name, and longer suffixes of its path.
// Fails with STATUS_USAGE if NAME= gives two inputs the same name.
Status resolve_package_names(Input *inputs, size_t count, const StoredPackage *stored,
                             size_t stored_count, const IngestOptions *options, Message *message);
