// FileFilter selects the files that a scan visits, and therefore the segments that it reads.
//
//   FileFilter filter = {};
//   file_filter_reset(&filter); // every live file
//   filter.languages = 1 << LANGUAGE_RUST;
//   TRY(text_predicates_add(&filter.token_texts, PREDICATE_EQUAL, text, message));
//   ... scan_start ...
//   file_filter_free(&filter);
#pragma once

#include "query/scan/segment_cache.h"
#include "query/scan/text_predicate.h"

typedef struct {
  int64_t min, max; // inclusive
} IntRange;

#define FULL_RANGE ((IntRange){INT64_MIN, INT64_MAX})

static inline bool range_contains(IntRange range, int64_t value) {
  return value >= range.min && value <= range.max;
}

static inline void range_intersect(IntRange *range, IntRange other) {
  if (other.min > range->min) range->min = other.min;
  if (other.max < range->max) range->max = other.max;
}

// A file without classes, from format 1, makes a filter that skips any fail with STATUS_USAGE.
// So does SKIP_DUPLICATE, which needs no classes, unless the table `duplicates` is current.
typedef enum {
  SKIP_GENERATED,
  SKIP_VENDORED,
  SKIP_TEST,
  SKIP_CXX,
  SKIP_DUPLICATE,
  SKIP_CLASS_COUNT
} SkippedClass;
extern const char *const SKIPPED_CLASS_NAMES[SKIP_CLASS_COUNT];

typedef struct {
  IntRange ids;
  bool has_id_list; // accept only the files in `id_list`; set by file_filter_intersect
  IdList id_list;
  uint32_t languages; // bit mask of Language
  TextPredicates packages, paths;
  bool matches_relative_paths; // `paths` may match either `path` or `relative_path`
  unsigned skipped_classes;    // bit mask of SkippedClass

  // Predicates that the caller will apply to token texts. A segment is skipped if its membership
  // filter shows that no token satisfies one of them.
  TextPredicates token_texts;
  TextPredicates required_texts; // each is satisfied by some token; only for skipping segments
} FileFilter;

void file_filter_reset(FileFilter *filter);
void file_filter_free(FileFilter *filter);

// Restricts `filter` to the ids in `files`, in any order. Takes ownership of `files`.
void file_filter_intersect(FileFilter *filter, IdList files);

// Lists the segments to read, by ascending id. Resolves `packages` and `paths` into `id_list`.
Status file_filter_list_segments(FileFilter *filter, SegmentCache *cache, IdList *segments,
                                 Message *message);

// Whether a file of a segment from file_filter_list_segments is selected.
bool file_filter_accepts(const FileFilter *filter, int64_t file_id);

bool file_filter_accepts_all(const FileFilter *filter);

// The text decode flags that cover every token that could satisfy all of `predicates`.
unsigned predicates_get_text_flags(const TextPredicates *predicates);
