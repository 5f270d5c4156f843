// A copy of a PackageRecord, which the writer holds from writer_publish until its commit.
#pragma once

#include "base/arena.h"
#include "store/write/writer.h"

typedef struct QueuedPackage QueuedPackage;
struct QueuedPackage {
  QueuedPackage *next;
  PackageRecord record; // points to the copies below
  FileRecord *files;
  ProblemRecord *problems;
  const char **licenses;
  Arena strings;
  size_t files_ready; // the files before this index have stored contents
  PublishedPackage totals;
};

typedef struct {
  QueuedPackage *first, *last;
} PackageList;

// Returns null if allocation fails.
QueuedPackage *queued_package_create(const PackageRecord *record);

// The list owns its packages.
void package_list_append(PackageList *list, QueuedPackage *package);
void package_list_free(PackageList *list);
