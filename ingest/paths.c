#include "ingest/paths.h"

#include "base/cleanup.h"
#include "base/utf8.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>

static const char *const PARQUET_EXTENSIONS[] = {"parquet", nullptr};

bool language_rule_parse(const char *rule, const char **extension, size_t *extension_length,
                         Language *language) {
  *extension = rule + strspn(rule, "*.");
  *extension_length = strcspn(*extension, "=");
  if (*extension_length == 0 || (*extension)[*extension_length] != '=') return false;
  for (*language = 0; *language < LANGUAGE_COUNT; ++*language)
    if (strcasecmp(*extension + *extension_length + 1, LANGUAGE_NAMES[*language]) == 0) return true;
  return false;
}

static bool is_source(const char *name, size_t length, const IngestOptions *options,
                      Language *language) {
  for (size_t i = options->language_count; i-- > 0;) {
    const char *extension;
    size_t size;
    if (language_rule_parse(options->languages[i], &extension, &size, language) &&
        has_extension(name, length, extension, size))
      return true;
  }
  for (*language = 0; *language < LANGUAGE_COUNT; ++*language)
    if (get_suffix_length(name, length, describe_language(*language).extensions)) return true;
  return false;
}

PathKind path_classify(const char *path, const IngestOptions *options, Language *language) {
  size_t length = strlen(path);
  if (is_source(path, length, options, language)) return PATH_SOURCE;
  if (get_suffix_length(path, length, ARCHIVE_EXTENSIONS)) return PATH_ARCHIVE;
  size_t suffix = get_suffix_length(path, length, COMPRESSION_EXTENSIONS);
  return suffix && is_source(path, length - suffix, options, language) ? PATH_COMPRESSED_SOURCE
                                                                       : PATH_OTHER;
}

static bool glob_matches(const char *glob, const char *path) {
  bool anchored = glob[0] == '/' || strncmp(glob, "./", 2) == 0;
  if (anchored || strncmp(glob, "**/", 3) == 0) glob = strchr(glob, '/') + 1;
  // "tests/" denotes the directory, which FNM_LEADING_DIR matches as "tests".
  char pattern[PATH_MAX];
  size_t length = strnlen(glob, sizeof pattern - 1);
  while (length > 0 && glob[length - 1] == '/') length--;
  memcpy(pattern, glob, length);
  pattern[length] = '\0';
  while (fnmatch(pattern, path, FNM_LEADING_DIR) != 0) {
    path = strchr(path, '/');
    if (!path || anchored) return false;
    path++;
  }
  return true;
}

bool path_is_excluded(const char *path, const IngestOptions *options) {
  for (size_t i = 0; i < options->exclude_count; i++)
    if (glob_matches(options->excludes[i], path)) return true;
  return false;
}

IgnoredKind path_get_ignored_kind(const char *path, const IngestOptions *options) {
  size_t length = strlen(path);
  if (path_is_excluded(path, options)) return IGNORED_EXCLUDED;
  if (get_suffix_length(path, length, CXX_EXTENSIONS)) return IGNORED_CXX;
  if (path_is_json_lines(path)) return IGNORED_JSON_LINES;
  return get_suffix_length(path, length, PARQUET_EXTENSIONS) ? IGNORED_PARQUET : IGNORED_OTHER;
}

bool path_is_excluded_by_default(const char *path, const IngestOptions *options) {
  return !options->no_default_excludes && (strncmp(path, ".pc/", 4) == 0 || strstr(path, "/.pc/"));
}

char *path_resolve(const char *path) {
  char *real = realpath(path, nullptr);
  const char *base = path_get_basename(path);
  if (real || strcmp(path, ".") == 0) return real ? real : strdup(path);
  SCOPED_FREE char *parent =
      base == path ? strdup(".") : strndup(path, max_size((size_t)(base - path) - 1, 1));
  SCOPED_FREE char *real_parent = parent ? path_resolve(parent) : nullptr;
  if (real_parent && asprintf(&real, "%s%s%s", real_parent,
                              *base && strcmp(real_parent, "/") != 0 ? "/" : "", base) < 0)
    real = nullptr;
  return real;
}

void path_escape(Buffer *text, const char *name) {
  const uint8_t *bytes = (const uint8_t *)name;
  for (size_t remaining = strlen(name);; remaining--) {
    size_t valid_size = utf8_get_valid_length(bytes, remaining);
    buffer_append(text, bytes, valid_size);
    bytes += valid_size;
    remaining -= valid_size;
    if (remaining == 0) break;
    buffer_printf(text, "\\x%02X", *bytes++);
  }
  if (!text->failed) text->bytes[text->size] = '\0';
}
