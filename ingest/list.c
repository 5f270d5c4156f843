#include "ingest/list.h"

#include "ingest/encoding.h"
#include "ingest/sha256.h"
#include "ingest/text_file.h"

#include <stdlib.h>
#include <unistd.h>

enum { HEX_LENGTH = 2 * DIGEST_BYTES };
constexpr char BLANKS[] = " \t";

// sha256sum escapes backslash, LF and CR, and then starts the line with a backslash.
static void unescape_path(char *text) {
  char *output = text;
  for (const char *input = text; *input; input++) {
    bool escaped = input[0] == '\\' && input[1];
    input += escaped;
    *output++ = (char)(!escaped ? *input : *input == 'n' ? '\n' : *input == 'r' ? '\r' : *input);
  }
  *output = '\0';
}

// Parses "HEX  path", "HEX *path" or "SHA256 (path) = HEX". Returns the path, or else null.
static char *parse_checksum_line(char *line, Digest *checksum) {
  static constexpr char PREFIX[] = "SHA256 (";
  static constexpr char SEPARATOR[] = ") = ";
  if (digest_from_hex(line, checksum) && line[HEX_LENGTH] && strchr(BLANKS, line[HEX_LENGTH])) {
    char *path = line + HEX_LENGTH + 1;
    return path + (*path == ' ' || *path == '*');
  }
  char *separator = strrchr(line, ')');
  if (strncmp(line, PREFIX, strlen(PREFIX)) == 0 && separator &&
      strncmp(separator, SEPARATOR, strlen(SEPARATOR)) == 0 &&
      digest_from_hex(separator + strlen(SEPARATOR), checksum)) {
    *separator = '\0';
    return line + strlen(PREFIX);
  }
  *checksum = (Digest){};
  return nullptr;
}

static Status parse_line(char *line, InputList *list, Message *message) {
  char *start = line + strspn(line, BLANKS);
  if (*start == '\0' || (*start == '#' && access(line, F_OK) != 0)) return STATUS_OK;
  InputListLine parsed;
  char *path = parse_checksum_line(start + (*start == '\\'), &parsed.expected_sha256);
  if (path && *start == '\\') unescape_path(path);
  if (path && !digest_is_set(&parsed.expected_sha256))
    return fail(message, STATUS_USAGE, "a SHA-256 of all zeros is invalid");
  if (!path) path = line;
  // Trim leading and trailing blanks, unless a file with that exact name exists.
  if (access(path, F_OK) != 0) {
    size_t digit_count = strspn(start, "0123456789abcdefABCDEF");
    if (path == line && digit_count >= 32 && start[digit_count] == ' ')
      return fail(message, STATUS_USAGE, "a checksum of %zu digits is not a SHA-256", digit_count);
    path += strspn(path, BLANKS);
    for (size_t end = strlen(path); end > 0 && strchr(BLANKS, path[end - 1]);) path[--end] = '\0';
  }
  if (*path == '\0') return fail(message, STATUS_USAGE, "no path follows the checksum");
  parsed.text = path;
  if (!ARRAY_RESERVE(list->lines, list->capacity, list->count + 1)) return fail_no_memory(message);
  list->lines[list->count++] = parsed;
  return STATUS_OK;
}

Status input_list_read(const char *path, const IngestOptions *options, InputList *list,
                       Message *message) {
  *list = (InputList){};
  TRY_WITH_PREFIX(text_file_read(path, options, &list->text, message), message, "--list %s", path);
  char *remaining = (char *)list->text.bytes;
  for (size_t line_number = 1; *remaining; line_number++) {
    // Lists concatenated with cat also have a BOM in the middle.
    char *line =
        remaining + (strncmp(remaining, UTF8_BOM, strlen(UTF8_BOM)) == 0 ? strlen(UTF8_BOM) : 0);
    char *end = line + strcspn(line, "\r\n");
    remaining = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    TRY_WITH_PREFIX(parse_line(line, list, message), message, "%s:%zu", path, line_number);
  }
  return STATUS_OK;
}

void input_list_free(InputList *list) {
  free(list->lines);
  buffer_free(&list->text);
}
