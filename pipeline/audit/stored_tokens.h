// The tokens of one stored source, in the form in which audits and comparisons report them.
#pragma once

#include "pipeline/audit/audit.h"
#include "store/format/segment.h"

typedef struct {
  Segment *segment;
  uint32_t source_index, first_token, count;
  const SourcePosition *positions;
} StoredTokens;

// `segment` must have its positions decoded. `stored` expires with segment_get_positions's result.
static inline Status stored_tokens_open(Segment *segment, uint32_t source, StoredTokens *stored,
                                        Message *message) {
  *stored = (StoredTokens){segment, source, .first_token = segment->token_offsets[source]};
  stored->count = segment->token_offsets[source + 1] - stored->first_token;
  return segment_get_positions(segment, source, &stored->positions, message);
}

// Returns token `seq` of the source. The caller sets `bytes`.
static inline AuditToken stored_tokens_get(const StoredTokens *stored, uint32_t seq) {
  const Segment *segment = stored->segment;
  uint32_t token = stored->first_token + seq;
  uint32_t entry = id_column_get(segment->ids, token);
  SourcePosition position =
      segment_get_position(stored->segment, stored->source_index, stored->positions, seq);
  return (AuditToken){
      .present = true,
      .kind = segment->kinds[entry],
      .directive =
          segment->directives[id_column_get(segment->whitespace_ids, token + stored->source_index)],
      .start = position.start,
      .length = segment->token_strings[entry].length,
      .line = position.line,
      .col = position.col,
  };
}

static inline bool is_same_token(AuditToken a, AuditToken b) {
  return a.kind == b.kind && a.directive == b.directive && a.start == b.start &&
         a.length == b.length && a.line == b.line && a.col == b.col;
}
