// Iterates over the selected live files in storage order, one segment at a time. Worker threads
// process later segments in advance.
//
//   static Status count_tokens(void *context, ScanItem *item, Message *message) { // any thread
//     SourceView source;
//     TRY(source_open(&source, item->columns, item->files[0].source, DECODE_IDS, message));
//     ... fill item->result ...
//   }
//
//   TRY(scan_open(&cache, &(ScanTask){count_tokens, .result_size = size}, &scan, message));
//   TRY(scan_start(scan, &filter, DECODE_IDS, message));
//   TRY(scan_next(scan, &item, message)); // repeat until `item` is null
//   scan_close(scan);
//
// The read-ahead window grows as the scan proceeds, so reading only the first rows is cheap. A scan
// of one file starts no thread and, if its segment is cached, runs no SQL.
#pragma once

#include "base/cleanup.h"
#include "query/scan/file_filter.h"

typedef struct {
  uint32_t begin, end;
} IndexRange;

typedef struct {
  SegmentColumns *columns; // with the scan's decode flags fetched; the task decodes what it uses
  LiveFile *files;         // at least one, sorted by id; files that share a source are adjacent
  size_t file_count;
  void *result;     // initially zeroed, then reused across segments without being cleared
  IndexRange *rows; // per file, after scan_item_select_rows
  size_t row_capacity;
} ScanItem;

// Appends the rows of `file`'s source to item->result, and sets `rows`, initially empty, to them.
typedef Status RowSelector(void *context, const ScanItem *item, const LiveFile *file,
                           IndexRange *rows, Message *message);

// For a task: calls `select_rows` once per source, and removes the files that have no rows.
Status scan_item_select_rows(ScanItem *item, RowSelector *select_rows, void *context,
                             Message *message);

typedef struct {
  // Runs concurrently on any thread. It may remove files from `item`; an empty item is skipped.
  Status (*run)(void *context, ScanItem *item, Message *message);
  void *context;
  size_t result_size;
  void (*free_result)(void *result); // frees the memory that `result` owns; may be null
} ScanTask;

typedef struct Scan Scan;

// One thread fetches and consumes every segment, and it cannot saturate more threads than this.
enum { MAX_SCAN_THREADS = 16 };

Status scan_open(SegmentCache *cache, const ScanTask *task, Scan **result, Message *message);
// `scan` may be null.
void scan_close(Scan *scan);
DEFINE_POINTER_CLEANUP(Scan, scan_close)

// Runs `prepare` on the calling thread, with the task's context, before the task runs on an item.
void scan_set_preparation(Scan *scan, Status (*prepare)(void *, ScanItem *, Message *));

// Restarts the scan. `filter` and the task's input must not change until it ends or is stopped.
Status scan_start(Scan *scan, FileFilter *filter, unsigned flags, Message *message);

// Sets `item` to the next item, valid until the next call, or to null at the end. The caller may
// fetch and decode more of its columns.
Status scan_next(Scan *scan, ScanItem **item, Message *message);

// Waits for running tasks and cancels the queued ones.
void scan_stop(Scan *scan);

// The number of segments that the last scan_start selected.
size_t scan_count_segments(const Scan *scan);

// Returns the fraction of its segments that this thread's current scan has delivered, or -1.
double scan_get_progress();
