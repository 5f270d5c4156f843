// Converts a segment's unknown tokens and invalid UTF-8 into `problems` rows.
#include "base/utf8.h"
#include "store/encode/encoded_segment.h"

#include <stdio.h>

// Per file and code. Further occurrences increment the `count` of the last row.
enum { MAX_PROBLEM_ROWS = 20 };

Status encoded_segment_add_problem(EncodedSegment *encoded, uint32_t source, uint32_t line,
                                   uint32_t count, const char *code, const char *text,
                                   Message *message) {
  if (!ARRAY_RESERVE(encoded->problems, encoded->problem_capacity, encoded->problem_count + 1))
    return fail_no_memory(message);
  ContentProblem *problem = &encoded->problems[encoded->problem_count++];
  *problem = (ContentProblem){.source = source, .line = line, .count = count};
  snprintf(problem->code, sizeof problem->code, "%s", code);
  snprintf(problem->message, sizeof problem->message, "%s", text);
  ContentSummary *summary = &encoded->contents[source].summary;
  summary->has_lexical_error |= strcmp(code, CODE_LEXICAL) == 0;
  summary->has_invalid_utf8 |= strcmp(code, CODE_INVALID_UTF8) == 0;
  return STATUS_OK;
}

// Collects the rows of one source and code, in offset order.
typedef struct {
  EncodedSegment *encoded;
  uint32_t source;
  Language language;
  const uint8_t *text;
  size_t length, row_count;
  size_t offset; // `line` is the line at this offset
  uint32_t line;
} ProblemScan;

static void advance_to_offset(ProblemScan *scan, size_t offset) {
  scan->line +=
      count_line_breaks(scan->language, scan->text + scan->offset, offset - scan->offset).count;
  scan->offset = offset;
}

static ContentProblem *get_last_row(const ProblemScan *scan) {
  return &scan->encoded->problems[scan->encoded->problem_count - 1];
}

static Status add_row(ProblemScan *scan, const char *code, const char *text, Message *message) {
  scan->row_count++;
  return encoded_segment_add_problem(scan->encoded, scan->source, scan->line, 1, code, text,
                                     message);
}

// The description has no position, so that a problem that has only moved compares equal.
static const char *describe_unknown(const uint8_t *bytes, size_t length, char buffer[static 32]) {
  if (length == 1 && bytes[0] != '"' && bytes[0] != '\'') {
    if (bytes[0] > ' ' && bytes[0] < 0x7F)
      snprintf(buffer, 32, "stray character %c", bytes[0]);
    else
      snprintf(buffer, 32, "stray byte 0x%02X", bytes[0]);
    return buffer;
  }
  if (bytes[0] == '/') return "unclosed comment";
  if (bytes[0] == '-') return "unclosed frontmatter";
  for (size_t i = 0; i < length; i++) {
    if (bytes[i] == '"') return "unclosed or malformed string";
    if (bytes[i] == '\'') return "unclosed or malformed character literal";
  }
  return "unknown token";
}

static Status find_unknown_tokens(ProblemScan scan, const InternedSegment *interned, size_t source,
                                  size_t first_token, Message *message) {
  const CodedColumn *strings = &interned->token_strings, *whitespace = &interned->whitespace;
  size_t end = first_token + interned->token_counts[source], offset = 0;
  for (size_t token = first_token; token < end; token++) {
    uint32_t string = get_coded_id(strings, token), length = strings->spans[string].length;
    offset += whitespace->spans[get_coded_id(whitespace, token + source)].length + length;
    if (strings->tags[string] != KIND_UNKNOWN) continue;
    if (scan.row_count == MAX_PROBLEM_ROWS) {
      get_last_row(&scan)->count++;
      continue;
    }
    char buffer[32];
    advance_to_offset(&scan, offset - length);
    TRY(add_row(&scan, CODE_LEXICAL, describe_unknown(scan.text + offset - length, length, buffer),
                message));
  }
  return STATUS_OK;
}

static Status find_invalid_utf8(ProblemScan scan, Message *message) {
  const uint8_t *text = scan.text;
  for (size_t offset = 0;; offset += utf8_get_invalid_length(text + offset, scan.length - offset)) {
    offset += utf8_get_valid_length(text + offset, scan.length - offset);
    if (offset == scan.length) return STATUS_OK;
    if (scan.row_count < MAX_PROBLEM_ROWS) advance_to_offset(&scan, offset);
    if (scan.row_count && get_last_row(&scan)->line == scan.line)
      get_last_row(&scan)->count++;
    else
      TRY(add_row(&scan, CODE_INVALID_UTF8, "invalid UTF-8, read as U+FFFD", message));
  }
}

Status find_problems(const Batch *batch, const InternedSegment *interned, EncodedSegment *encoded,
                     uint32_t first_content, Message *message) {
  size_t first_token = 0;
  for (uint32_t source = 0; source < interned->source_count; source++) {
    ProblemScan scan = {.encoded = encoded,
                        .source = first_content + source,
                        .language = batch->language,
                        .text = batch_get_source(batch, interned->first_source + source),
                        .length = batch->sources[interned->first_source + source].length,
                        .line = 1};
    TRY(find_unknown_tokens(scan, interned, source, first_token, message));
    TRY(find_invalid_utf8(scan, message));
    first_token += interned->token_counts[source];
  }
  return STATUS_OK;
}
