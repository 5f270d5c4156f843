// SegmentCache holds the decoded segments, and their live files, for all scans on one connection.
//
//   SegmentCache cache = {.database = {.connection = connection}, .jobs = get_core_count()};
//   ... scan.h ...
//   segment_cache_free(&cache);
//
// It makes a self-join cheap: the inner scan finds its file already decoded. Call it only on the
// connection's thread. Concurrently open scans must share a transaction, as in one SQL statement.
#pragma once

#include "query/scan/segment_columns.h"

typedef struct {
  int64_t id, package;
  uint32_t source; // index in its segment
} LiveFile;

typedef struct {
  SegmentColumns columns;
  LiveFile *files; // sorted by id, so files that share a source are adjacent
  size_t file_count, file_capacity;
  uint64_t files_epoch, last_use;
  unsigned ref_count;
  bool is_exclusive; // owned by a worker thread; no other thread may access it
} CachedSegment;

typedef struct {
  Database database;
  size_t jobs; // maximum threads per scan, including the calling thread

  CachedSegment **entries;
  size_t count, capacity;
  size_t open_scans;
  unsigned data_version; // SQLITE_FCNTL_DATA_VERSION when the segments were fetched
  uint64_t epoch;        // incremented whenever the database may have changed
  uint64_t clock;        // LRU clock, incremented at each use of a segment
  unsigned lookup_flags; // decode flags of this epoch's lookups; scans decode them in advance
} SegmentCache;

void segment_cache_free(SegmentCache *cache);

// Call these around each scan. segment_cache_begin_scan validates the database's schema.
Status segment_cache_begin_scan(SegmentCache *cache, Message *message);
void segment_cache_end_scan(SegmentCache *cache);

// Acquires segment `segment_id` with `flags` fetched. If `is_exclusive`, it has no other user until
// the caller clears that field.
Status segment_cache_acquire(SegmentCache *cache, int64_t segment_id, unsigned flags,
                             bool is_exclusive, CachedSegment **result, Message *message);
// Sets `segment_id` to the cached segment whose id range covers `file_id`. False on a cache miss.
bool segment_cache_find_file(const SegmentCache *cache, int64_t file_id, int64_t *segment_id);
// With `retain`, the segment stays decoded until LRU eviction. `cached` may be null.
void segment_cache_release(SegmentCache *cache, CachedSegment *cached, bool retain);

typedef struct {
  Buffer text;
  int64_t id;
  uint64_t epoch;
} CachedName;

// Caches the package name and path of the last file requested. Zero-initialize it.
typedef struct {
  CachedName package, path;
} FileNames;

// A repeated request runs no query. The text is NUL-terminated and valid until the next call.
Status file_get_package(SegmentCache *cache, const LiveFile *file, FileNames *names, Text *package,
                        Message *message);
Status file_get_path(SegmentCache *cache, const LiveFile *file, FileNames *names, Text *path,
                     Message *message);
void file_names_free(FileNames *names);
