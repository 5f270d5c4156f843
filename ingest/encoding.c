#include "ingest/encoding.h"

#include "base/cleanup.h"
#include "base/utf8.h"
#include "ingest/unpack/stream.h"

#include <iconv.h>
#include <strings.h>

static bool converter_open(const char *encoding, iconv_t *converter) {
  *converter = iconv_open("UTF-8", encoding);
  return (intptr_t)*converter != -1;
}

bool encoding_exists(const char *name) {
  iconv_t converter;
  // iconv treats an empty name as the locale's encoding, on which results must not depend.
  return *name && converter_open(name, &converter) && iconv_close(converter) == 0;
}

static bool is_wide_encoding(const char *name) {
  static const char *const PREFIXES[] = {"UTF-16", "UTF16", "UTF-32", "UTF32", "UCS"};
  for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
    if (strncasecmp(name, PREFIXES[i], strlen(PREFIXES[i])) == 0) return true;
  return false;
}

const char *encoding_select(const uint8_t *bytes, size_t size, const char *requested) {
  StreamBlock file = {bytes, size};
  // The UTF-32LE BOM starts with the UTF-16LE BOM.
  if (BLOCK_HAS(file, 0, "\xFF\xFE\0\0") || BLOCK_HAS(file, 0, "\0\0\xFE\xFF")) return "UTF-32";
  if (BLOCK_HAS(file, 0, "\xFF\xFE") || BLOCK_HAS(file, 0, "\xFE\xFF")) return "UTF-16";
  if (!requested || BLOCK_HAS(file, 0, UTF8_BOM)) return nullptr;
  // In a wide encoding, every ASCII character has a zero byte.
  if (is_wide_encoding(requested) && !(size && memchr(bytes, 0, size))) return nullptr;
  return strcasecmp(requested, "UTF-8") == 0 || strcasecmp(requested, "UTF8") == 0 ? nullptr
                                                                                   : requested;
}

// Converts all of `input`, or flushes `converter` if `input` is null. Returns 0 or an errno.
static int convert_input(iconv_t converter, char **input, size_t *remaining, Buffer *text) {
  for (;;) {
    size_t capacity = *remaining + 64;
    char *start = (char *)buffer_reserve(text, capacity), *output = start;
    if (!start) return ENOMEM;
    size_t result = iconv(converter, input, remaining, &output, &capacity);
    text->size += (size_t)(output - start);
    if (result != (size_t)-1) return 0;
    if (errno != E2BIG) return errno;
  }
}

// Every ASCII punctuation character, after the escape sequence that selects JIS X 0201 in
// ISO-2022-JP and a letter that tells whether the encoding is based on ASCII.
#define PROBE_ESCAPE "\x1B(J"
constexpr char PROBE[] = PROBE_ESCAPE "a!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~";

typedef struct {
  uint32_t characters[sizeof PROBE];
  char bytes[sizeof PROBE];
  size_t count;
} Substitutions;

// National variants of ASCII show some punctuation as other characters, such as the backslash as a
// yen sign in Shift JIS. A compiler reads those bytes as ASCII.
static Substitutions find_substitutions(iconv_t converter) {
  Substitutions found = {};
  SCOPED(buffer_free) Buffer output = {};
  char *input = (char *)PROBE;
  size_t remaining = sizeof PROBE - 1;
  if (convert_input(converter, &input, &remaining, &output) != 0) return found;
  size_t offset = BLOCK_HAS(output, 0, PROBE_ESCAPE) ? strlen(PROBE_ESCAPE) : 0;
  if (!BLOCK_HAS(output, offset, "a")) return found;
  for (const char *byte = &PROBE[strlen(PROBE_ESCAPE)]; *byte && offset < output.size; byte++) {
    uint32_t character;
    size_t length = utf8_decode(output.bytes + offset, output.size - offset, &character);
    offset += length;
    if (length < 2) continue;
    found.characters[found.count] = character;
    found.bytes[found.count++] = *byte;
  }
  return found;
}

// Reverts `substitutions` in `text`, from offset `start` on.
static void restore_ascii(const Substitutions *substitutions, Buffer *text, size_t start) {
  if (substitutions->count == 0) return;
  size_t size = start;
  for (size_t offset = start, length; offset < text->size; offset += length) {
    uint32_t character = 0;
    length = max_size(utf8_decode(text->bytes + offset, text->size - offset, &character), 1);
    size_t index = 0;
    while (index < substitutions->count && substitutions->characters[index] != character) index++;
    if (index < substitutions->count) {
      text->bytes[size++] = (uint8_t)substitutions->bytes[index];
    } else {
      memmove(text->bytes + size, text->bytes + offset, length);
      size += length;
    }
  }
  text->size = size;
}

Status encoding_decode(const char *encoding, const uint8_t *bytes, size_t size, Buffer *text,
                       Message *message) {
  iconv_t converter;
  if (!converter_open(encoding, &converter))
    return fail(message, STATUS_IO, "iconv cannot read %s: %s", encoding, strerror(errno));
  char *input = (char *)bytes;
  size_t remaining = size, start = text->size;
  int error = convert_input(converter, &input, &remaining, text);
  if (!error) error = convert_input(converter, nullptr, &remaining, text);
  if (!error) {
    Substitutions substitutions = find_substitutions(converter);
    restore_ascii(&substitutions, text, start);
  }
  iconv_close(converter);
  if (error == ENOMEM) return fail_no_memory(message);
  if (error)
    return fail(message, STATUS_CORRUPT, "not valid %s at byte %zu", encoding, size - remaining);
  return STATUS_OK;
}
