// Formats the source lines of a match and those around it, for -A, -B and -C.
//
//   TRY(match_context_append(&context, database, &match, &lines, message));
//
// Each line starts with its number, followed by a colon if the match covers it and otherwise by a
// hyphen, as in grep. Control characters other than tabs are escaped.
#pragma once

#include "cli/command.h"
#include "query/search/match.h"

// -A, -B and -C
extern const Flag CONTEXT_FLAGS[];
extern bool is_context_specified;

// grep's colours.
#define PATH_COLOUR "\x1b[35m"
#define NUMBER_COLOUR "\x1b[32m"
#define CAPTURE_COLOUR "\x1b[1;31m"
#define NO_COLOUR "\x1b[m"

// Caches the text of the last source. A zeroed MatchContext is valid.
typedef struct {
  bool coloured;
  int64_t content_id;
  Buffer source;
} MatchContext;

Status match_context_append(MatchContext *context, Database *database, const PatternMatch *match,
                            Buffer *lines, Message *message);
void match_context_free(MatchContext *context);
