// A key is the epoch, the upstream part and the revision. Each part is a series of pairs, a run of
// non-digits and a number, and then KEY_END. A SemVer pre-release takes the position of a tilde.
#include "base/version.h"

#include "base/file_name.h"

#include <strings.h>

enum {
  KEY_IDENTIFIER_END,
  KEY_TILDE,
  KEY_END, // of a run of non-digits, or of a part
  KEY_NUMERIC_IDENTIFIER,
  KEY_TEXT_IDENTIFIER,
  KEY_DIGIT_COUNT = 0x10, // plus the count
  KEY_ESCAPE = 0xFF,      // precedes a byte that sorts after all letters
  DIGITS_PER_ESCAPE = 200,
};

constexpr char DIGITS[] = "0123456789";

static bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
static bool is_letter(char byte) { return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'; }
static void append_byte(Buffer *key, size_t byte) {
  buffer_append(key, &(uint8_t){(uint8_t)byte}, 1);
}

VersionScheme version_get_scheme(const char *origin) {
  const char *name = path_get_basename(origin);
  size_t length = strlen(name);
  if (get_suffix_length(name, length, (const char *[]){"crate", nullptr})) return VERSION_SEMVER;
  if (get_suffix_length(name, length, (const char *[]){"rpm", nullptr})) return VERSION_RPM;
  bool is_debian =
      get_suffix_length(name, length, (const char *[]){"dsc", "deb", "udeb", nullptr}) ||
      strstr(name, ".orig.") || strstr(name, ".orig-") || strstr(name, ".debian.");
  return is_debian ? VERSION_DEBIAN : VERSION_GENERIC;
}

// Appends the digits at `text`, which may be none, and returns their end.
static const char *append_number(Buffer *key, const char *text, const char *end) {
  while (text < end && *text == '0') text++;
  size_t count = 0;
  while (text + count < end && is_digit(text[count])) count++;
  for (size_t i = 0; i < count / DIGITS_PER_ESCAPE; i++) append_byte(key, KEY_ESCAPE);
  append_byte(key, KEY_DIGIT_COUNT + count % DIGITS_PER_ESCAPE);
  buffer_append(key, text, count);
  return text + count;
}

// Returns the rank, from 1, of the pre-release word that starts `text`, or 0.
static size_t find_prerelease_word(const char *text, size_t *length) {
  static const struct {
    const char *word;
    size_t rank;
  } WORDS[] = {{"dev", 1}, {"snapshot", 1}, {"alpha", 2}, {"beta", 3},
               {"pre", 4}, {"preview", 4},  {"rc", 5}};
  for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
    *length = strlen(WORDS[i].word);
    if (strncasecmp(text, WORDS[i].word, *length) == 0 && !is_letter(text[*length]))
      return WORDS[i].rank;
  }
  return 0;
}

// Appends a pre-release word with its separators, and returns their end, or `text` if there is
// none.
static const char *append_prerelease_word(Buffer *key, const char *text) {
  const char *word = text + (strchr("-._~", *text) != nullptr);
  size_t length, rank = find_prerelease_word(word, &length);
  if (!rank) return text;
  append_byte(key, KEY_TILDE);
  append_byte(key, 'a' + rank);
  return word + length + (word[length] == '.');
}

// Appends the pairs of a part, without the final KEY_END.
static void append_pairs(Buffer *key, const char *text, const char *end,
                         bool has_prerelease_words) {
  do {
    if (has_prerelease_words && text < end) text = append_prerelease_word(key, text);
    for (; text < end && !is_digit(*text); text++) {
      if (*text != '~' && !is_letter(*text)) append_byte(key, KEY_ESCAPE);
      append_byte(key, *text == '~' ? KEY_TILDE : (uint8_t)*text);
    }
    append_byte(key, KEY_END);
    text = append_number(key, text, end);
  } while (text < end);
}

// `text` is at the hyphen that starts a SemVer pre-release.
static void append_prerelease(Buffer *key, const char *text) {
  append_byte(key, KEY_TILDE);
  for (size_t length; *text && *text != '+'; text += length) {
    length = strcspn(++text, ".+");
    if (strspn(text, DIGITS) == length) {
      append_byte(key, KEY_NUMERIC_IDENTIFIER);
      append_number(key, text, text + length);
    } else {
      append_byte(key, KEY_TEXT_IDENTIFIER);
      buffer_append(key, text, length);
      append_byte(key, KEY_IDENTIFIER_END);
    }
  }
}

void version_append_key(Buffer *key, const char *version, VersionScheme scheme) {
  if (scheme == VERSION_RPM) scheme = VERSION_DEBIAN;
  size_t epoch_length = strspn(version, DIGITS);
  if (version[epoch_length] != ':') epoch_length = 0;
  append_number(key, version, version + epoch_length);
  version += epoch_length + (epoch_length > 0);
  if (scheme != VERSION_DEBIAN && (*version | 0x20) == 'v' && is_digit(version[1])) version++;

  const char *end = version + strlen(version), *upstream_end = end, *revision = end;
  if (scheme == VERSION_SEMVER) upstream_end = version + strcspn(version, "-+");
  if (scheme == VERSION_DEBIAN && strchr(version, '-')) {
    upstream_end = strrchr(version, '-');
    revision = upstream_end + 1;
  }
  append_pairs(key, version, upstream_end, scheme == VERSION_GENERIC);
  if (scheme == VERSION_SEMVER && *upstream_end == '-') append_prerelease(key, upstream_end);
  append_byte(key, KEY_END);
  append_pairs(key, revision, end, false);
  append_byte(key, KEY_END);
}

int version_compare_keys(Text a, Text b) {
  int order = a.size && b.size ? memcmp(a.bytes, b.bytes, min_size(a.size, b.size)) : 0;
  return order ? order : (a.size > b.size) - (a.size < b.size);
}

size_t version_count_shared_components(Text a, Text b) {
  size_t count = 0;
  for (size_t i = 0; i < min_size(a.size, b.size) && a.bytes[i] == b.bytes[i]; i++)
    count += a.bytes[i] == KEY_END;
  return count;
}
