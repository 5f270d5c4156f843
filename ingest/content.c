#include "ingest/content.h"

#include "base/cleanup.h"
#include "ingest/encoding.h"
#include "ingest/paths.h"

#include <fcntl.h>
#include <strings.h>

enum {
  SAMPLE_BYTES = 4096,
  // Compressed data has one control byte in ten, and executables have more.
  BINARY_BYTES_PER_CONTROL = 16,
  BINARY_MIN_CONTROLS = 5,
};

bool has_apple_double_name(const char *path) {
  return strncmp(path_get_basename(path), "._", 2) == 0;
}

bool is_apple_double_file(const char *path) {
  if (!has_apple_double_name(path)) return false;
  SCOPED_CLOSE int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  uint8_t magic[4];
  return file >= 0 && pread(file, magic, sizeof magic, 0) == sizeof magic &&
         is_apple_double((StreamBlock){magic, sizeof magic});
}

static bool is_control(uint8_t byte) { return byte < ' ' && (byte < '\t' || byte > '\r'); }

// Returns true if at least a quarter of the code units are printable ASCII, and almost none are
// control characters. `low_byte` is the index of a unit's least significant byte.
static bool is_wide_text(StreamBlock sample, size_t width, size_t low_byte) {
  size_t unit_count = sample.size / width, ascii_count = 0, control_count = 0;
  for (const uint8_t *unit = sample.bytes; unit < sample.bytes + unit_count * width;
       unit += width) {
    bool is_narrow = unit[low_byte] < 0x80;
    for (size_t i = 0; i < width; i++) is_narrow &= i == low_byte || unit[i] == 0;
    control_count += is_narrow && is_control(unit[low_byte]);
    ascii_count += is_narrow && !is_control(unit[low_byte]);
  }
  return ascii_count >= 3 && ascii_count * 4 >= unit_count && control_count * 32 <= ascii_count;
}

#define WIDE_REASON(name) "it appears to be " name " without a BOM; pass --encoding " name

static const char *explain_wide_encoding(StreamBlock sample) {
  if (is_wide_text(sample, 4, 0)) return WIDE_REASON("UTF-32LE");
  if (is_wide_text(sample, 4, 3)) return WIDE_REASON("UTF-32BE");
  if (is_wide_text(sample, 2, 0)) return WIDE_REASON("UTF-16LE");
  return is_wide_text(sample, 2, 1) ? WIDE_REASON("UTF-16BE") : nullptr;
}

// A run of NULs counts as one byte, so that text with padding or a hole is not binary. Binary data
// also has other control bytes.
static bool is_binary(StreamBlock sample) {
  size_t byte_count = 0, control_count = 0;
  bool has_other_control = false;
  for (size_t i = 0; i < sample.size; i++) {
    if (i > 0 && sample.bytes[i] == 0 && sample.bytes[i - 1] == 0) continue;
    byte_count++;
    control_count += is_control(sample.bytes[i]);
    has_other_control |= sample.bytes[i] && is_control(sample.bytes[i]);
  }
  return (has_other_control && control_count >= BINARY_MIN_CONTROLS &&
          control_count * BINARY_BYTES_PER_CONTROL > byte_count) ||
         (sample.size >= BINARY_MIN_CONTROLS && block_is_all_zeros(sample));
}

static StreamBlock skip_whitespace(StreamBlock text) {
  while (text.size && text.bytes[0] <= ' ') text = block_skip(text, 1);
  return text;
}

// Returns an empty block if a comment nests or does not end.
static StreamBlock skip_comments(StreamBlock text) {
  for (;; text = skip_whitespace(text)) {
    const uint8_t *last;
    if (BLOCK_HAS(text, 0, "//")) {
      last = memchr(text.bytes, '\n', text.size);
    } else if (BLOCK_HAS(text, 0, "/*")) {
      last = memmem(text.bytes + 2, text.size - 2, "*/", 2);
      if (!last || memmem(text.bytes + 2, (size_t)(last - text.bytes) - 1, "/*", 2))
        return (StreamBlock){};
      last++;
    } else {
      return text;
    }
    if (!last) return (StreamBlock){};
    text = block_skip(text, (size_t)(last + 1 - text.bytes));
  }
}

static bool starts_with_any(StreamBlock text, const char *const *prefixes) {
  for (; *prefixes; prefixes++)
    if (text.size >= strlen(*prefixes) &&
        strncasecmp((const char *)text.bytes, *prefixes, strlen(*prefixes)) == 0)
      return true;
  return false;
}

static const char *explain_other_language(StreamBlock text, Language language) {
  static const char *const MARKUP[] = {"<?xml", "<!doctype", "<html", nullptr};
  static const char *const DIRECTIVES[] = {"#pragma ", "#include ", "#define ", "#ifndef ",
                                           "#ifdef ",  "#if ",      nullptr};
  text = skip_whitespace(BLOCK_HAS(text, 0, UTF8_BOM) ? block_skip(text, strlen(UTF8_BOM)) : text);
  if (BLOCK_HAS(text, 0, "<") && starts_with_any(text, MARKUP))
    return "it is in another language: XML or HTML";
  if (describe_language(language).has_preprocessor) return nullptr;
  text = skip_comments(text);
  if (BLOCK_HAS(text, 0, "#") && starts_with_any(text, DIRECTIVES))
    return "it is in another language, such as RenderScript: it starts with a preprocessor "
           "directive";
  return nullptr;
}

ContentRejection check_content(StreamBlock text, Language language) {
  StreamBlock sample = {text.bytes, min_size(text.size, SAMPLE_BYTES)};
  if (sample.size == 0) return (ContentRejection){};
  const char *reason = nullptr;
  if (memchr(sample.bytes, 0, sample.size)) {
    reason = explain_wide_encoding(sample);
    if (reason) return (ContentRejection){"encoding", reason, .is_source = true};
    if (is_binary(sample)) reason = "it is binary data, not text";
  }
  if (is_lfs_pointer(sample))
    reason = "it is a Git LFS pointer; `git lfs pull` fetches the content";
  if (!reason) reason = explain_other_language(sample, language);
  return (ContentRejection){reason ? "not_source" : nullptr, reason, .is_source = false};
}
