// Makes each Debian source package in a watched directory behave as one file.
#pragma once

#include "ingest/options.h"
#include "pipeline/watch/directory_poller.h"
#include "store/write/writer.h"

// Call after each scan. Sets `deferred` for every file that a .dsc names, and for a .dsc with a
// part that is still being written. Marks a part that has arrived or changed as handled, and its
// .dsc as not handled.
Status poller_resolve_dsc_dependencies(DirectoryPoller *poller, const IngestOptions *options,
                                       Message *message);

// Called after the package `name` is removed, since it is a part of the .dsc at `dsc_path`.
typedef void PartRemovedCallback(void *context, const char *name, const char *dsc_path);

// Removes the packages that were stored from the parts of the .dsc at `dsc_path` before it arrived.
// They stay if no .dsc of that project has been stored.
Status remove_part_packages(Writer *writer, const char *dsc_path, const IngestOptions *options,
                            PartRemovedCallback *on_removed, void *context, Message *message);
