// A git revision as a container, read from the object database with no checkout.
#pragma once

#include "ingest/unpack/container.h"

// Opens options->revision of the repository at `path`, bare or not. `tree` gets its content hash.
Status revision_open(const char *path, UnpackQuota *quota, Container **container, Digest *tree,
                     Message *message);
