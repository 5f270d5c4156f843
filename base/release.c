#include "base/release.h"

#include "base/file_name.h"
#include "base/language.h"
#include "base/version.h"

constexpr char DIGITS[] = "0123456789";

static bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

static const char *skip_v_prefix(const char *text) {
  return text + ((*text | 0x20) == 'v' && is_digit(text[1]));
}

// Returns true if `text` starts with `count` numbers, joined by `separator`.
static bool starts_with_numbers(const char *text, char separator, size_t count) {
  for (text = skip_v_prefix(text); is_digit(*text); text++) {
    text += strspn(text, DIGITS);
    if (--count == 0) return true;
    if (*text != separator) break;
  }
  return false;
}

static const char *find_numbers(const char *stem, char delimiter, char separator, size_t count) {
  for (const char *cursor = stem; *cursor && (cursor = strchr(cursor + 1, delimiter));)
    if (starts_with_numbers(cursor + 1, separator, count)) return cursor;
  return nullptr;
}

// Finds a final version without a dot: less-590, tzdata-2024a, tool-2024-01-05. A leading zero
// marks a serial number, as in part-001.
static const char *find_undotted_version(const char *stem) {
  const char *delimiter = nullptr, *cursor = stem + strlen(stem);
  if (cursor > stem && cursor[-1] >= 'a' && cursor[-1] <= 'z') cursor--;
  while (cursor > stem && is_digit(cursor[-1])) {
    while (cursor > stem && is_digit(cursor[-1])) cursor--;
    bool has_leading_zero = *cursor == '0';
    cursor -= cursor > stem && cursor[-1] == 'v';
    if (cursor <= stem + 1 || cursor[-1] != '-') break;
    cursor--;
    if (!has_leading_zero) delimiter = cursor;
  }
  return delimiter;
}

// An RPM is named NAME-VERSION-RELEASE, and only NAME can contain a hyphen.
static const char *find_rpm_version(const char *stem) {
  const char *release = strrchr(stem, '-');
  const char *delimiter = release ? memrchr(stem, '-', (size_t)(release - stem)) : nullptr;
  return delimiter && delimiter > stem && is_digit(delimiter[1]) ? delimiter : nullptr;
}

// Returns the byte that precedes the version, or null.
static const char *find_delimiter(const char *stem, VersionScheme scheme) {
  const char *delimiter = nullptr;
  if (scheme == VERSION_SEMVER) delimiter = find_numbers(stem, '-', '.', 3);
  if (scheme == VERSION_RPM) delimiter = find_rpm_version(stem);
  if (scheme == VERSION_DEBIAN) delimiter = find_numbers(stem, '_', '.', 1);
  if (!delimiter) delimiter = find_numbers(stem, '_', '.', 2);
  if (!delimiter) delimiter = find_numbers(stem, '-', '.', 2);
  if (!delimiter) delimiter = find_numbers(stem, '_', '_', 2);
  return delimiter ? delimiter : find_undotted_version(stem);
}

static bool is_source_name(const char *name) {
  for (Language language = 0; language < LANGUAGE_COUNT; language++)
    if (get_suffix_length(name, strlen(name), describe_language(language).extensions)) return true;
  return false;
}

// The other tarballs of a Debian source are no versions of its main one, so their suffix becomes
// part of the project.
static Release split_stem(const char *stem, const char *delimiter, VersionScheme scheme,
                          Arena *strings) {
  const char *version = delimiter + 1, *suffix = strstr(version, ".orig");
  if (!suffix) suffix = strstr(version, ".debian");
  if (!suffix) suffix = version + strlen(version);
  size_t length = (size_t)(suffix - version);
  if (scheme == VERSION_DEBIAN) length = min_size(length, strcspn(version, "_"));
  if (strcmp(suffix, ".orig") == 0) suffix = "";
  Release release = {arena_printf(strings, "%.*s%s", (int)(delimiter - stem), stem, suffix),
                     arena_copy(strings, version, length)};
  return release.version ? release : (Release){};
}

// `path` is a package name or an origin. A name has directories and an extension after a collision.
static Release parse_path(const char *path, VersionScheme scheme, Arena *strings) {
  const char *name = path_get_basename(path), *at = strchr(name, '@');
  if (!at && *path != '/') at = strchr(path, '@'); // the revision contains a slash
  if (at && at < name) name = path;
  const char *stem = arena_copy(strings, name, path_get_stem_length(name));
  if (!stem) return (Release){};
  if (is_source_name(stem)) return (Release){.project = path};
  const char *delimiter = at && at > name ? strchr(stem, '@') : find_delimiter(stem, scheme);
  if (!delimiter || !delimiter[1]) return (Release){.project = path};
  return split_stem(stem, delimiter, scheme, strings);
}

Release release_parse(const char *name, const char *origin, bool is_named, Arena *strings) {
  // The number in a data set's name is that of a shard.
  if (path_is_json_lines(origin)) return (Release){.project = name};
  VersionScheme scheme = version_get_scheme(origin);
  Release from_origin = parse_path(origin, scheme, strings);
  if (!from_origin.project) return from_origin;
  // A package keeps its name when its input is given again without NAME=.
  if (!is_named && strcmp(name, from_origin.project) != 0) {
    Release from_name = parse_path(name, scheme, strings);
    if (from_name.version || !from_name.project) return from_name;
  }
  return (Release){name, from_origin.version};
}
