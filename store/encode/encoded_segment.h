// A segment to be inserted into a database, produced by the encoder or copied by a merge.
#pragma once

#include "store/encode/builder.h"
#include "store/encode/encoder.h"

// The values of `problems.code` that apply to a content.
#define CODE_LEXICAL "lexical"
#define CODE_INVALID_UTF8 "invalid_utf8"

// The per-file values that are summed over a package.
typedef struct {
  uint64_t size; // in bytes, before transcoding
  uint32_t token_count;
  bool has_lexical_error, has_invalid_utf8;
} ContentSummary;

typedef struct {
  bool is_selected; // if false, no rows are inserted for this source
  Digest key, sha256;
  ContentSummary summary;
  uint32_t lines;
  uint64_t token_digest;
  Buffer original; // the `originals` blob, if the source was transcoded
} ContentRecord;

typedef struct {
  uint32_t source, line, count;
  char code[16], message[80];
} ContentProblem;

struct EncodedSegment {
  SerializedSegment serialized;
  ContentRecord *contents; // one per source
  size_t content_count;
  ContentProblem *problems;
  size_t problem_count, problem_capacity;
};

// Allocates a segment with `source_count` zeroed contents.
Status encoded_segment_create(size_t source_count, EncodedSegment **encoded, Message *message);

// Appends a problem, and updates the summary of content `source`.
Status encoded_segment_add_problem(EncodedSegment *encoded, uint32_t source, uint32_t line,
                                   uint32_t count, const char *code, const char *text,
                                   Message *message);

// Adds a problem for each unknown token, and for each line with invalid UTF-8. The sources of
// `interned` are the contents of `encoded` from `first_content` on.
Status find_problems(const Batch *batch, const InternedSegment *interned, EncodedSegment *encoded,
                     uint32_t first_content, Message *message);
