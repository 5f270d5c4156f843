// A Debian source package as a container, with the members that `dpkg-source -x` would write.
//
// Tarballs are streamed. Only the files that a patch touches are held in memory, and come last.
#pragma once

#include "ingest/debian/dsc.h"
#include "ingest/unpack/container.h"
#include "ingest/unpack/file.h"

// Sets `is_package` if `file`, which is at its start and was opened from `path`, is a .dsc.
Status detect_source_package(FileStream *file, const char *path, bool *is_package,
                             Message *message);

// Verifies the parts of `dsc`, which must outlive the container, and opens them.
Status source_package_open(const Dsc *dsc, UnpackQuota *quota, Container **container,
                           Message *message);
