// The surroundings of a match: the start of its statement, and the comments that suppress it.
#pragma once

#include "base/map.h"
#include "query/search/matcher.h"

// The first token of the statement that contains token `seq` of the matcher's source, or of the
// comments just before that statement. In Rust, an arm of a `match` is a statement too. Adds the
// tokens that it visits to the matcher's steps.
uint32_t statement_find_start(PatternMatcher *matcher, uint32_t seq);

// False if no source of `segment` has a suppression. Requires DECODE_COMMENTS.
bool segment_may_suppress(const Segment *segment);

// Fills `suppressions` from the `lexmill-ignore: ID, ...` comments of `source`. Such a comment
// covers its own line and, unless code precedes it on its line, the next line of code. Requires
// DECODE_COMMENTS, and decodes DECODE_POSITIONS if there is such a comment.
Status suppressions_collect(SourceView *source, Map *suppressions, Message *message);

// Sets `is_suppressed` to whether a comment for `rule_id` covers the first or the last line of
// `span`, or the first line of its statement.
Status suppressions_find(const Map *suppressions, PatternMatcher *matcher, TokenSpan span,
                         const char *rule_id, bool *is_suppressed, Message *message);
