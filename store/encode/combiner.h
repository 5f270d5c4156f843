// Encodes a segment from sources of existing ones, without lexing them again.
//
//   SCOPED(segment_combiner_free) SegmentCombiner combiner = {};
//   for (...) TRY(combiner_add_segment(&combiner, &segment, nullptr, message));
//   TRY(combiner_finish(&combiner, &serialized, message));
//
// The segments must have one language. A combiner is reusable after combiner_finish succeeds.
#pragma once

#include "base/text_set.h"
#include "store/encode/builder.h"

// A column whose dictionary has only the entries in use, in first-occurrence order.
typedef struct {
  TextSet entries; // each is a tag byte, then the string
  Buffer ids;      // uint32_t, until combiner_finish
  Buffer new_ids;  // uint32_t per entry of the current segment: its id here plus one, or 0
  Buffer spans, tags, scratch;
} CombinedColumn;

// Zero-initialize it.
typedef struct {
  SegmentBuilder builder;
  Language language;
  CombinedColumn strings, whitespace;
  Buffer sources, token_counts, haystack;
  size_t source_count;
} SegmentCombiner;

void segment_combiner_free(SegmentCombiner *combiner);

// Adds every source of a fetched segment, as an empty one where `keep` is not null and keep[i] is
// false. Empty sources preserve the content ids of those after them.
Status combiner_add_segment(SegmentCombiner *combiner, Segment *segment, const bool *keep,
                            Message *message);
void combiner_add_empty_source(SegmentCombiner *combiner);
Status combiner_finish(SegmentCombiner *combiner, SerializedSegment *serialized, Message *message);

// Encodes `segment` again, with an empty source for each i where keep[i] is false.
Status prune_segment(SegmentCombiner *combiner, Segment *segment, const bool *keep,
                     SerializedSegment *serialized, Message *message);

// Sums the lengths of the sources where keep[i] is false, or of all sources if `keep` is null.
uint64_t count_pruned_bytes(const Segment *segment, const bool *keep);
