// Polls a directory and detects when its files have been completely written.
//
//   DirectoryPoller poller = {.directory = "incoming", .settle_seconds = 2};
//   TRY(poller_scan(&poller, message));
//   for (PolledFile *file = poller.files; file < poller.files + poller.count; file++)
//     if (poller_is_file_ready(&poller, file)) { ...; file->handled = true; }
//   poller_free(&poller);
//
// inotify is unsuitable: it misses other hosts' writes to a network file system, drops events under
// load, and does not report a copy that began before the process started. Memory is proportional to
// the current number of files in the directory.
#pragma once

#include "base/map.h"
#include "base/status.h"

typedef struct {
  int64_t inode, size, mtime_ns, ctime_ns;
} FileVersion;

typedef struct {
  char *path;
  size_t relative_offset; // offset in `path` of the path relative to the directory
  int error;              // errno, if stat failed
  bool is_regular;
  FileVersion version;  // changes whenever the file does
  double first_seen_at; // time at which this version was first seen
  bool present;         // in the latest scan

  bool handled;  // set by the caller; cleared whenever the file changes
  bool reported; // set by the caller
  bool deferred; // set by the caller
} PolledFile;

// Set `directory` and `settle_seconds`, and zero the other fields.
typedef struct {
  const char *directory;
  double settle_seconds;
  PolledFile *files;
  size_t count, capacity;
  Map index_by_path;
  double scanned_at;
} DirectoryPoller;

// Updates `files`, which invalidates pointers into it.
Status poller_scan(DirectoryPoller *poller, Message *message);

// True if `file` is not handled, has not changed for `settle_seconds`, and is not known to be open
// for writing.
bool poller_is_file_ready(const DirectoryPoller *poller, const PolledFile *file);

// Returns null if `path` is not among `files`.
PolledFile *poller_find_file(const DirectoryPoller *poller, const char *path);

void poller_free(DirectoryPoller *poller);
