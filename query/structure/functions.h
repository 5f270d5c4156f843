// Finds function definitions from tokens and brackets alone, in time linear in the token count.
//
//   TRY(segment_columns_fetch(columns, database, segment_id, DECODE_FUNCTIONS, message));
//   TRY(source_open(&source, columns, index, DECODE_FUNCTIONS, message)); // on any thread
//   uint32_t name = token_get_function(&source, seq);                     // NO_TOKEN if none
//   if (name != NO_TOKEN) use(token_get_text(&source, name), function_get_last_seq(&source, name));
//
// A definition is identified by the seq of its name. It extends from there to the closing brace of
// its body, or to the end of the source if that is missing.
#pragma once

#include "query/scan/segment_columns.h"

// Returns the run that contains token `seq`.
const FunctionRun *function_search_run(const SourceView *source, uint32_t seq);

static inline const FunctionRun *function_get_run(const SourceView *source, uint32_t seq) {
  const SegmentColumns *columns = source->columns;
  const FunctionRun *run = &columns->function_runs[columns->functions[source->index].last_found];
  return seq >= run->begin && seq < run->end ? run : function_search_run(source, seq);
}

// The last token of the definition whose name is token `seq`, or 0 if `seq` is not such a name.
static inline uint32_t function_get_last_seq(const SourceView *source, uint32_t seq) {
  const FunctionRun *run = function_get_run(source, seq);
  return run->name == seq ? run->last_seq : 0;
}

// The name of the innermost definition that contains token `seq`, or NO_TOKEN.
static inline uint32_t token_get_function(const SourceView *source, uint32_t seq) {
  return function_get_run(source, seq)->name;
}

// Computes the runs of `source`, which must have DECODE_NESTING and not be empty.
Status functions_compute(const SourceView *source, Message *message);
