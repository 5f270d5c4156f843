// Rejects the sources that cannot match any of some patterns, from their raw text, before they are
// lexed. It affects speed, never results.
//
//   SourceFilter filter = {};
//   source_filter_add(&filter, LANGUAGE_C, &pattern->sequences[LANGUAGE_C]);
//   if (source_filter_accepts(&filter, LANGUAGE_C, text)) ... // on any thread
#pragma once

#include "query/search/prefilter.h"

// Each sequence costs a pass over the text, so with more of them it is faster to lex every source.
enum { MAX_FILTERED_SEQUENCES = 8 };

// A zeroed SourceFilter rejects every source.
typedef struct {
  Prefilter prefilters[LANGUAGE_COUNT][MAX_FILTERED_SEQUENCES];
  size_t counts[LANGUAGE_COUNT]; // may exceed MAX_FILTERED_SEQUENCES
} SourceFilter;

// `sequence` may be empty, and must outlive `filter`.
void source_filter_add(SourceFilter *filter, Language language, const ElementSequence *sequence);

// `context` is a SourceFilter.
bool source_filter_accepts(const void *context, Language language, Text text);
