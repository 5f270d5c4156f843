#include "query/search/search.h"

#include "query/scan/selection.h"
#include "query/search/finder.h"

#include <inttypes.h>

// With fewer start positions than this, as on the inner side of a join, the prefilter is skipped.
enum { PREFILTER_MIN_STARTS = 16 };

// The matches in one ScanItem, and the working memory of the search.
typedef struct {
  const PatternSearch *search;
  MatchList list;
  MatchLocation *locations; // per match
  size_t location_capacity;

  PatternMatcher matcher;
  MatchFinder finder;
} SegmentMatches;

static Status locate_matches(SegmentMatches *matches, SourceView *source, IndexRange range,
                             Message *message) {
  if (!ARRAY_RESERVE(matches->locations, matches->location_capacity, range.end))
    return fail_no_memory(message);
  TRY(source_decode(source, DECODE_SPACING, message));
  TokenLocator locator = {.source = source};
  for (size_t i = range.begin; i < range.end; i++)
    TRY(locator_get(&locator, match_list_get(&matches->list, i)->begin.seq, &matches->locations[i],
                    message));
  return STATUS_OK;
}

static Status search_source(void *context, const ScanItem *item, const LiveFile *file,
                            IndexRange *range, Message *message) {
  SegmentMatches *matches = context;
  if (!finder_may_match(&matches->finder, file->source)) return STATUS_OK;
  SourceView source;
  TRY(source_open(&source, item->columns, file->source, DECODE_IDS, message));
  IndexRange starts = clamp_range((IndexRange){0, source.count}, matches->search->seqs);
  MatchFinder *finder = &matches->finder;
  if (starts.begin == starts.end || !finder_has_anchor(finder, &source, starts.begin))
    return STATUS_OK;
  range->begin = matches->list.count;
  TRY(matcher_set_source(&matches->matcher, &source, finder->flags, message));
  matcher_reset_steps(&matches->matcher, finder->sequence->count);
  Status status =
      finder_find_matches(finder, &matches->matcher, &(MatchRequest){starts, .end = source.count},
                          &matches->list, message);
  if (status == STATUS_LIMIT && matches->search->failed_file_id)
    *matches->search->failed_file_id = file->id;
  else if (status == STATUS_LIMIT)
    message_prefix(message, "the file with id %" PRId64, file->id);
  TRY(status);
  range->end = matches->list.count;
  if (range->begin == range->end || matches->search->detail != DETAIL_LOCATION) return STATUS_OK;
  return locate_matches(matches, &source, *range, message);
}

Status search_run_item(void *context, ScanItem *item, Message *message) {
  SegmentMatches *matches = item->result;
  SegmentColumns *columns = item->columns;
  const PatternSearch *search = matches->search = context;
  const ElementSequence *sequence = &search->pattern->sequences[columns->segment.language];
  match_list_reset(&matches->list, sequence);
  matches->list.counts_only = search->detail == DETAIL_COUNT;
  matches->finder.skips_prefilter =
      (uint64_t)search->seqs.max - (uint64_t)search->seqs.min < PREFILTER_MIN_STARTS;
  TRY(finder_set_segment(&matches->finder, sequence, columns, message));
  if (matches->finder.is_absent) item->file_count = 0;
  if (item->file_count) TRY(matcher_set_segment(&matches->matcher, &columns->segment, message));
  if (item->file_count) TRY(segment_columns_decode(columns, DECODE_CODES, message));
  return scan_item_select_rows(item, search_source, matches, message);
}

static void free_matches(void *result) {
  SegmentMatches *matches = result;
  match_list_free(&matches->list);
  free(matches->locations);
  finder_free(&matches->finder);
  matcher_free(&matches->matcher);
}

ScanTask search_create_task(Status (*run)(void *, ScanItem *, Message *), void *context) {
  return (ScanTask){run, context, sizeof(SegmentMatches), free_matches};
}

Status search_start(const PatternSearch *search, Scan *scan, FileFilter *filter, Message *message) {
  TRY(prefilter_restrict_files(search->pattern, filter, message));
  unsigned flags = search->detail == DETAIL_LOCATION ? DECODE_SPACING : 0;
  for (Language language = 0; language < LANGUAGE_COUNT; language++)
    flags |= sequence_get_flags(&search->pattern->sequences[language]);
  return scan_start(scan, filter, flags, message);
}

uint32_t search_count_matches(const ScanItem *item, size_t file) {
  return item->rows[file].end - item->rows[file].begin;
}

PatternMatch search_get_match(const ScanItem *item, size_t file, uint32_t index) {
  const SegmentMatches *matches = item->result;
  size_t match_index = item->rows[file].begin + index;
  const TokenSpan *spans = match_list_get(&matches->list, match_index);
  bool has_location = matches->search->detail == DETAIL_LOCATION;
  return (PatternMatch){.sequence = matches->finder.sequence,
                        .columns = item->columns,
                        .source = item->files[file].source,
                        .span = spans[0],
                        .captures = spans + 1,
                        .location = has_location ? &matches->locations[match_index] : nullptr};
}
