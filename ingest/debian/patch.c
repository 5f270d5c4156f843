#include "ingest/debian/patch.h"

#include "base/cleanup.h"
#include "ingest/debian/member_path.h"

#include <ctype.h>

// Mailers and editors drop blank context lines at the end of a patch.
enum { MAX_MISSING_BLANK_LINES = 3 };

typedef struct {
  Text remaining;
  size_t line_number; // of the last line read
  Patch *patch;
  FileDiff diff;
  bool in_git_header, has_extended_header;
  bool strips_cr; // the diff's own header has CRLF line endings
  Buffer new_lines, name, path;
} PatchParser;

static Text skip_bytes(Text text, size_t count) {
  return (Text){text.bytes + count, text.size - count};
}

static bool has_prefix(Text text, const char *prefix) {
  return text.size >= strlen(prefix) && memcmp(text.bytes, prefix, strlen(prefix)) == 0;
}

static bool consume_prefix(Text *text, const char *prefix) {
  if (!has_prefix(*text, prefix)) return false;
  *text = skip_bytes(*text, strlen(prefix));
  return true;
}

static bool consume_number(Text *text, size_t *number) {
  size_t length = 0;
  for (*number = 0; length < text->size && isdigit(text->bytes[length]); length++) {
    *number = 10 * *number + (size_t)(text->bytes[length] - '0');
    if (*number > INT32_MAX) return false;
  }
  *text = skip_bytes(*text, length);
  return length > 0;
}

// Sets `line` to the next line without its newline. Returns false if it has no newline.
static bool read_line(PatchParser *parser, Text *line) {
  *line = parser->remaining;
  const uint8_t *newline = line->size ? memchr(line->bytes, '\n', line->size) : nullptr;
  if (newline) line->size = (size_t)(newline - line->bytes);
  parser->remaining = skip_bytes(parser->remaining, line->size + (newline != nullptr));
  parser->line_number++;
  return newline != nullptr;
}

static bool ends_with_cr(Text line) { return line.size && line.bytes[line.size - 1] == '\r'; }

// Appends the string that git has quoted as in C. `line` starts after the opening quote.
static void consume_quoted_name(Text *line, Buffer *name) {
  static const char ESCAPES[] = "abfnrtv", ESCAPED_BYTES[] = "\a\b\f\n\r\t\v";
  while (line->size && !consume_prefix(line, "\"")) {
    bool is_escaped = line->size > 1 && consume_prefix(line, "\\");
    uint8_t byte = line->bytes[0];
    const char *escape = is_escaped && byte ? strchr(ESCAPES, byte) : nullptr;
    bool is_octal = is_escaped && isdigit(byte) && line->size >= 3;
    if (escape) byte = (uint8_t)ESCAPED_BYTES[escape - ESCAPES];
    if (is_octal)
      byte = (uint8_t)((byte & 7) << 6 | (line->bytes[1] & 7) << 3 | (line->bytes[2] & 7));
    buffer_append(name, &byte, 1);
    *line = skip_bytes(*line, is_octal ? 3 : 1);
  }
}

// Consumes a file name, and removes its first component. Sets `path` to null for /dev/null or a
// name with only one component.
static Status consume_path(PatchParser *parser, Text *line, const char **path, Message *message) {
  while (line->size && isspace(line->bytes[0])) *line = skip_bytes(*line, 1);
  parser->name.size = 0;
  if (consume_prefix(line, "\"")) {
    consume_quoted_name(line, &parser->name);
  } else {
    // A name can contain spaces only if a tab terminates it.
    const uint8_t *tab = memchr(line->bytes, '\t', line->size);
    size_t length = tab ? (size_t)(tab - line->bytes) : 0;
    while (length && line->bytes[length - 1] == ' ') length--;
    while (length < line->size && !isspace(line->bytes[length])) length++;
    buffer_append(&parser->name, line->bytes, length);
    *line = skip_bytes(*line, length);
  }
  buffer_printf(&parser->name, "%s", "");
  if (parser->name.failed) return fail_no_memory(message);
  const char *name = (const char *)parser->name.bytes, *slash = strchr(name, '/');
  *path = nullptr;
  if (!slash || strcmp(name, "/dev/null") == 0) return STATUS_OK;
  TRY(normalize_member_path(text_from_string(slash), &parser->path, message));
  if (parser->path.size == 0) return STATUS_OK;
  *path = arena_copy(&parser->patch->paths, parser->path.bytes, parser->path.size);
  return *path ? STATUS_OK : fail_no_memory(message);
}

// Parses the text after "--- " or "+++ ". `diff -N` gives an absent file the time of the epoch.
static Status parse_file_header(PatchParser *parser, Text line, const char **path, bool *is_absent,
                                Message *message) {
  TRY(consume_path(parser, &line, path, message));
  *is_absent = strcmp((const char *)parser->name.bytes, "/dev/null") == 0 ||
               has_prefix(line, "\t1970-01-01 ") || has_prefix(line, "\t1969-12-31 ");
  return STATUS_OK;
}

static bool consume_range(Text *line, const char *prefix, size_t *start, size_t *count) {
  *count = 1;
  return consume_prefix(line, prefix) && consume_number(line, start) &&
         (!consume_prefix(line, ",") || consume_number(line, count));
}

// Reads a line of a hunk, and the "\ No newline at end of file" marker that may follow it. `line`
// excludes the marker and the newline.
static char read_hunk_line(PatchParser *parser, Text *line, bool *has_newline) {
  if (!read_line(parser, line)) return '\0';
  if (parser->strips_cr && ends_with_cr(*line)) line->size--;
  *has_newline = !has_prefix(parser->remaining, "\\");
  if (!*has_newline) read_line(parser, &(Text){});
  if (line->size == 0) return ' '; // the leading space was trimmed
  *line = skip_bytes(*line, 1);
  return line->bytes[-1] ? (char)line->bytes[-1] : '?';
}

static void append_line(Buffer *lines, Text line, bool has_newline) {
  buffer_append(lines, line.bytes, line.size);
  if (has_newline) buffer_append_string(lines, "\n");
}

static Status parse_hunk_lines(PatchParser *parser, PatchHunk *hunk, size_t new_count,
                               Message *message) {
  bool has_change = false;
  for (size_t old_count = hunk->old_line_count; old_count || new_count;) {
    Text line;
    bool has_newline = true;
    char marker = read_hunk_line(parser, &line, &has_newline);
    if (!marker && (old_count != new_count || old_count > MAX_MISSING_BLANK_LINES))
      return fail(message, STATUS_CORRUPT, "the patch ends inside a hunk");
    if (!marker) {
      marker = ' ';
      line.size = 0;
    }
    bool is_old = marker != '+', is_new = marker != '-';
    if (!strchr(" +-", marker) || (is_old && !old_count--) || (is_new && !new_count--))
      return fail(message, STATUS_CORRUPT, "the hunk does not match the line counts in its header");
    if (!has_newline && ((is_old && old_count) || (is_new && new_count)))
      return fail(message, STATUS_CORRUPT, "only the last line of a hunk can lack a newline");
    if (is_old) append_line(&parser->patch->lines, line, has_newline);
    if (is_new) append_line(&parser->new_lines, line, has_newline);
    if (marker != ' ') {
      has_change = true;
      hunk->trailing_context_count = hunk->trailing_context_size = 0;
      continue;
    }
    ++*(has_change ? &hunk->trailing_context_count : &hunk->leading_context_count);
    *(has_change ? &hunk->trailing_context_size : &hunk->leading_context_size) +=
        line.size + has_newline;
  }
  return has_change ? STATUS_OK : fail(message, STATUS_CORRUPT, "the hunk changes no line");
}

static Status parse_hunk(PatchParser *parser, Message *message) {
  Patch *patch = parser->patch;
  PatchHunk hunk = {.offset = patch->lines.size};
  Text header;
  size_t new_start, new_count;
  read_line(parser, &header);
  if (!consume_range(&header, "@@ -", &hunk.old_start, &hunk.old_line_count) ||
      !consume_range(&header, " +", &new_start, &new_count) || !has_prefix(header, " @@"))
    return fail(message, STATUS_CORRUPT, "expected a hunk header, @@ -START,COUNT +START,COUNT @@");
  if (parser->diff.hunk_count++ == 0) {
    parser->diff.creates &= hunk.old_start == 0;
    parser->diff.deletes &= new_start == 0;
  }
  if (hunk.old_line_count && hunk.old_start) hunk.old_start--;
  parser->new_lines.size = 0;
  TRY(parse_hunk_lines(parser, &hunk, new_count, message));
  hunk.old_size = patch->lines.size - hunk.offset;
  hunk.new_size = parser->new_lines.size;
  buffer_append(&patch->lines, parser->new_lines.bytes, hunk.new_size);
  if (patch->lines.failed || parser->new_lines.failed ||
      !ARRAY_RESERVE(patch->hunks, patch->hunk_capacity, patch->hunk_count + 1))
    return fail_no_memory(message);
  patch->hunks[patch->hunk_count++] = hunk;
  return STATUS_OK;
}

// Adds the current diff to the patch, unless it has neither hunks nor extended headers.
static Status finish_diff(PatchParser *parser, Message *message) {
  Patch *patch = parser->patch;
  FileDiff diff = parser->diff;
  bool is_empty = !diff.hunk_count && !parser->has_extended_header;
  parser->diff = (FileDiff){.first_hunk = patch->hunk_count};
  parser->in_git_header = parser->has_extended_header = false;
  if (is_empty) return STATUS_OK;
  if (diff.renames || diff.copies ? !diff.old_path || !diff.new_path
                                  : !diff.old_path && !diff.new_path)
    return fail(message, STATUS_CORRUPT, "the diff has no file name that is valid with -p1");
  if (!ARRAY_RESERVE(patch->diffs, patch->diff_capacity, patch->diff_count + 1))
    return fail_no_memory(message);
  patch->diffs[patch->diff_count++] = diff;
  return STATUS_OK;
}

// `line` is the text after "--- ".
static Status parse_unified_diff(PatchParser *parser, Text line, Message *message) {
  FileDiff *diff = &parser->diff;
  TRY(parse_file_header(parser, line, &diff->old_path, &diff->creates, message));
  read_line(parser, &line);
  if (!consume_prefix(&line, "+++ "))
    return fail(message, STATUS_CORRUPT, "expected +++ after ---; only unified diffs are valid");
  parser->strips_cr = ends_with_cr(line);
  TRY(parse_file_header(parser, line, &diff->new_path, &diff->deletes, message));
  do TRY(parse_hunk(parser, message));
  while (has_prefix(parser->remaining, "@@ -"));
  return finish_diff(parser, message);
}

static void parse_extended_header(PatchParser *parser, Text line) {
  FileDiff *diff = &parser->diff;
  if (has_prefix(line, "new file mode "))
    diff->creates = true;
  else if (has_prefix(line, "deleted file mode "))
    diff->deletes = true;
  else if (has_prefix(line, "rename to "))
    diff->renames = true;
  else if (has_prefix(line, "copy to "))
    diff->copies = true;
  else if (!has_prefix(line, "index ") && !has_prefix(line, "new mode "))
    return;
  parser->has_extended_header = true;
  diff->is_symbolic_link |= memmem(line.bytes, line.size, " 120000", strlen(" 120000")) != nullptr;
}

static Status parse_line(PatchParser *parser, Message *message) {
  Text line;
  read_line(parser, &line);
  if (consume_prefix(&line, "--- ")) return parse_unified_diff(parser, line, message);
  if (has_prefix(line, "+++ ") || has_prefix(line, "@@ -"))
    return fail(message, STATUS_CORRUPT, "expected a --- header before this line");
  if (consume_prefix(&line, "diff --git ")) {
    TRY(finish_diff(parser, message));
    parser->in_git_header = true;
    TRY(consume_path(parser, &line, &parser->diff.old_path, message));
    return consume_path(parser, &line, &parser->diff.new_path, message);
  }
  if (parser->in_git_header && has_prefix(line, "GIT binary patch"))
    return fail(message, STATUS_CORRUPT, "a source package cannot contain a binary diff");
  if (parser->in_git_header) parse_extended_header(parser, line);
  return STATUS_OK;
}

static void free_parser(PatchParser *parser) {
  buffer_free(&parser->new_lines);
  buffer_free(&parser->name);
  buffer_free(&parser->path);
}

Status patch_parse(Text text, Patch *patch, Message *message) {
  SCOPED(free_parser) PatchParser parser = {.remaining = text, .patch = patch};
  while (parser.remaining.size)
    TRY_WITH_PREFIX(parse_line(&parser, message), message, "line %zu", parser.line_number);
  TRY_WITH_PREFIX(finish_diff(&parser, message), message, "line %zu", parser.line_number);
  if (text.size && patch->diff_count == 0)
    return fail(message, STATUS_CORRUPT, "it contains no unified diff");
  return STATUS_OK;
}

void patch_free(Patch *patch) {
  free(patch->diffs);
  free(patch->hunks);
  buffer_free(&patch->lines);
  arena_free(&patch->paths);
}
