// Finds a pattern's matches in the files of a scan, on the scan's threads.
//
//   PatternSearch search = {.pattern = pattern, .seqs = FULL_RANGE, .detail = DETAIL_LOCATION};
//   ScanTask task = search_create_task(search_run_item, &search);
//   TRY(scan_open(&cache, &task, &scan, message));
//   TRY(search_start(&search, scan, &filter, message));
//   ... for each file of each item from scan_next ...
//   for (uint32_t i = 0; i < search_count_matches(item, file); i++)
//     use(search_get_match(item, file, i)); // match.h
//
// A file's matches are ordered by their first and then their last token, and no two share both.
// They may overlap. Files with no match are omitted.
#pragma once

#include "query/scan/scan.h"
#include "query/search/match.h"
#include "query/search/pattern.h"

// How much of each match the worker threads precompute.
typedef enum {
  DETAIL_COUNT, // search_get_match must not be called
  DETAIL_SPAN,  // for a caller that requests few locations or none
  DETAIL_LOCATION,
} MatchDetail;

typedef struct {
  const Pattern *pattern;
  IntRange seqs; // the tokens at which a match may start
  MatchDetail detail;
  // If not null, receives the id of a file that exceeds a limit, which the message then omits.
  _Atomic int64_t *failed_file_id;
} PatternSearch;

// `run` must be search_run_item or call it. Its `context` is a PatternSearch, constant in a scan.
ScanTask search_create_task(Status (*run)(void *, ScanItem *, Message *), void *context);
Status search_run_item(void *context, ScanItem *item, Message *message);

Status search_start(const PatternSearch *search, Scan *scan, FileFilter *filter, Message *message);

uint32_t search_count_matches(const ScanItem *item, size_t file);
// The result is valid as long as `item` is.
PatternMatch search_get_match(const ScanItem *item, size_t file, uint32_t index);
