#include "ingest/debian/dsc.h"

#include "base/cleanup.h"
#include "ingest/encoding.h"
#include "ingest/paths.h"
#include "ingest/text_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <strings.h>

#define SIGNED_MESSAGE_HEADER "-----BEGIN PGP SIGNED MESSAGE-----"
#define ALPHANUMERICS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { MAX_DSC_BYTES = 16 << 20, DSC_HEAD_BYTES = 512 };

static const struct {
  const char *name;
  size_t digit_count;
} CHECKSUM_FIELDS[CHECKSUM_KIND_COUNT] = {
    {"Checksums-Sha256", 64}, {"Checksums-Sha1", 40}, {"Files", 32}};

static bool consists_of(const char *text, const char *characters) {
  return text && *text && !text[strspn(text, characters)];
}

// Returns the next line without trailing whitespace, or null at the end.
static char *split_line(char **cursor) {
  char *line = strsep(cursor, "\n");
  for (size_t end = line ? strlen(line) : 0; end && isspace((uint8_t)line[end - 1]);)
    line[--end] = '\0';
  return line;
}

// Parses "CHECKSUM SIZE NAME".
static Status add_checksum(Dsc *dsc, ChecksumKind kind, char *line, const char *dsc_path,
                           Message *message) {
  char *state;
  const char *checksum = strtok_r(line, " \t", &state),
             *size_text = strtok_r(nullptr, " \t", &state);
  const char *name = strtok_r(nullptr, " \t", &state);
  if (!consists_of(checksum, "0123456789abcdefABCDEF") ||
      strlen(checksum) != CHECKSUM_FIELDS[kind].digit_count ||
      !consists_of(size_text, "0123456789") || !name || strtok_r(nullptr, " \t", &state))
    return fail(message, STATUS_CORRUPT, "expected a checksum, a size and a file name");
  if (strchr(name, '/'))
    return fail(message, STATUS_CORRUPT, "the file name %s contains a slash", name);
  uint64_t size = strtoull(size_text, nullptr, 10);
  size_t index = map_get(&dsc->part_indexes, name);
  if (index == MAP_ABSENT) {
    index = dsc->part_count;
    const char *path = arena_printf(&dsc->strings, "%.*s%s",
                                    (int)(path_get_basename(dsc_path) - dsc_path), dsc_path, name);
    if (!path || !ARRAY_RESERVE(dsc->parts, dsc->part_capacity, index + 1) ||
        !map_put(&dsc->part_indexes, name, index))
      return fail_no_memory(message);
    dsc->parts[dsc->part_count++] = (DscPart){.name = name, .path = path, .size = size};
  }
  DscPart *part = &dsc->parts[index];
  if (part->size != size ||
      (part->checksums[kind] && strcasecmp(part->checksums[kind], checksum) != 0))
    return fail(message, STATUS_CORRUPT, "%s is listed with conflicting sizes or checksums", name);
  part->checksums[kind] = checksum;
  return STATUS_OK;
}

// Parses "NAME: VALUE". Sets `kind` to that of the checksums that follow, or CHECKSUM_KIND_COUNT.
static Status parse_field(Dsc *dsc, char *line, ChecksumKind *kind, char **value,
                          Message *message) {
  *value = line;
  const char *name = strsep(value, ":");
  if (!*value) return fail(message, STATUS_CORRUPT, "expected NAME: VALUE");
  *value += strspn(*value, " \t");
  if (strcasecmp(name, "Format") == 0) dsc->format = *value;
  if (strcasecmp(name, "Source") == 0) dsc->source = *value;
  if (strcasecmp(name, "Version") == 0) dsc->version = *value;
  for (*kind = 0; *kind < CHECKSUM_KIND_COUNT; ++*kind)
    if (strcasecmp(name, CHECKSUM_FIELDS[*kind].name) == 0) break;
  return STATUS_OK;
}

static Status parse_paragraph(char *cursor, const char *path, Dsc *dsc, Message *message) {
  ChecksumKind kind = CHECKSUM_KIND_COUNT;
  bool is_armor_header = false, has_fields = false;
  size_t line_number = 0;
  for (char *line; (line = split_line(&cursor));) {
    line_number++;
    if (has_fields && (!*line || strcmp(line, "-----BEGIN PGP SIGNATURE-----") == 0)) break;
    is_armor_header = *line && (is_armor_header || strcmp(line, SIGNED_MESSAGE_HEADER) == 0);
    if (is_armor_header || !*line || *line == '#') continue;
    if (strncmp(line, "- ", 2) == 0) line += 2; // OpenPGP's dash escape
    has_fields = true;
    char *value = line;
    if (!isblank((uint8_t)*line))
      TRY_WITH_PREFIX(parse_field(dsc, line, &kind, &value, message), message,
                      "line %zu of the .dsc", line_number);
    if (kind != CHECKSUM_KIND_COUNT && *value)
      TRY_WITH_PREFIX(add_checksum(dsc, kind, value, path, message), message,
                      "line %zu of the .dsc", line_number);
  }
  return STATUS_OK;
}

Status dsc_parse(const char *text, const char *path, Dsc *dsc, Message *message) {
  char *copy = arena_copy(&dsc->strings, text, strlen(text));
  if (!copy) return fail_no_memory(message);
  dsc->format = "1.0";
  TRY(parse_paragraph(copy, path, dsc, message));
  const char *invalid_field = !consists_of(dsc->source, ALPHANUMERICS "+-.")      ? "Source"
                              : !consists_of(dsc->version, ALPHANUMERICS "+-.:~") ? "Version"
                              : dsc->part_count == 0                              ? "Files"
                                                                                  : nullptr;
  if (!invalid_field) return STATUS_OK;
  return fail(message, STATUS_CORRUPT, "the .dsc has no valid %s field", invalid_field);
}

Status dsc_read(const char *path, const IngestOptions *options, Dsc *dsc, Message *message) {
  SCOPED(buffer_free) Buffer text = {};
  IngestOptions limits = {.max_file_size = MAX_DSC_BYTES, .stop = options->stop};
  Status status = text_file_read(path, &limits, &text, message);
  if (status != STATUS_OK) return status == STATUS_USAGE ? STATUS_CORRUPT : status;
  return dsc_parse((const char *)text.bytes, path, dsc, message);
}

void dsc_free(Dsc *dsc) {
  free(dsc->parts);
  map_free(&dsc->part_indexes);
  arena_free(&dsc->strings);
}

bool has_dsc_header(Text head) {
  char text[DSC_HEAD_BYTES + 1] = "";
  if (head.size) memcpy(text, head.bytes, min_size(head.size, DSC_HEAD_BYTES));
  const char *start = text + (strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) ? 0 : strlen(UTF8_BOM));
  return fnmatch("Format:*\nSource:*", start, FNM_CASEFOLD) == 0 ||
         fnmatch("Source:*\nVersion:*", start, FNM_CASEFOLD) == 0 ||
         fnmatch(SIGNED_MESSAGE_HEADER "*\nSource:*", start, FNM_CASEFOLD) == 0;
}

bool is_dsc_file(const char *path) {
  const char *suffix = strrchr(path, '.');
  if (!suffix || strcasecmp(suffix, ".dsc") != 0) return false;
  // A damaged download is recognized by its name, so that it is reported.
  const char *name = path_get_basename(path);
  size_t source_length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789+-.");
  if (name[source_length] == '_' && isdigit((uint8_t)name[source_length + 1])) return true;
  SCOPED_CLOSE int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  uint8_t head[DSC_HEAD_BYTES];
  ssize_t size = descriptor < 0 ? 0 : pread(descriptor, head, sizeof head, 0);
  return size > 0 && has_dsc_header((Text){head, (size_t)size});
}
