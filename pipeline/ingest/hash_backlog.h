// Defers the hashing of a worker's sources until they can keep the hash lanes busy. One read buffer
// rarely can: a small archive has few files, and a large file fills a buffer by itself.
//
//   TRY(hash_backlog_add(&backlog, scheduler, item, &is_deferred, message));
//   if (hash_backlog_is_ready(&backlog)) {
//     hash_backlog_compute_hashes(&backlog);
//     ... claim the sources of each of backlog.items ...
//     hash_backlog_release(&backlog, scheduler, aborted);
//   }
#pragma once

#include "pipeline/ingest/input_scheduler.h"

// The consecutive sources that were copied from one WorkItem, whose job is retained.
typedef struct {
  InputJob *job;
  size_t first_source, source_count;
  bool has_input_file;  // the element of `sources` after them holds the input file's bytes
  uint64_t files_lexed; // set by the caller
} DeferredItem;

// A zeroed HashBacklog is valid and empty.
typedef struct {
  Source *sources;
  DeferredItem *items;
  size_t source_count, source_capacity, item_count, item_capacity;
  Buffer texts;
  size_t max_source_size;
  double start_time; // time at which the first item was added
} HashBacklog;

// Copies the sources of `item`, unless they are better hashed immediately.
Status hash_backlog_add(HashBacklog *backlog, InputScheduler *scheduler, const WorkItem *item,
                        bool *is_deferred, Message *message);

// True if the sources fill the lanes, or have reached the size limit.
bool hash_backlog_is_ready(const HashBacklog *backlog);

// Sets the `sha256` of every source, and passes the hashes of input files to their readers.
void hash_backlog_compute_hashes(HashBacklog *backlog);

// Releases the job of every item, and empties the backlog.
void hash_backlog_release(HashBacklog *backlog, InputScheduler *scheduler, bool aborted);

// The backlog must be empty.
void hash_backlog_free(HashBacklog *backlog);
