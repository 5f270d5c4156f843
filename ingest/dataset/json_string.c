#include "ingest/dataset/json_string.h"

#include "base/utf8.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { BLOCK_BYTES = JSON_STRING_OUTPUT_PADDING, UNICODE_ESCAPE_BYTES = 6 };
enum { HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, SURROGATE_BITS = 10 };

// By the byte after the backslash; 0 for \u and for invalid escapes.
static const uint8_t ESCAPED_BYTES[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                           ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};

static bool is_special_byte(uint8_t byte) { return byte == '"' || byte == '\\' || byte < ' '; }

// Returns a bit for each special byte of the block.
static uint64_t find_special_bytes(const uint8_t *block) {
  uint64_t mask = 0;
#ifdef __SSE2__
  typedef uint8_t ByteVector [[gnu::vector_size(16)]];
#pragma GCC unroll 4
  for (size_t i = 0; i < BLOCK_BYTES; i += sizeof(ByteVector)) {
    ByteVector bytes;
    memcpy(&bytes, block + i, sizeof bytes);
    mask |= (uint64_t)_mm_movemask_epi8((__m128i)((bytes == '"') | (bytes == '\\') | (bytes < ' ')))
            << i;
  }
#else
  for (size_t i = 0; i < BLOCK_BYTES; i++) mask |= (uint64_t)is_special_byte(block[i]) << i;
#endif
  return mask;
}

typedef struct {
  const uint8_t *input;
  uint8_t *output;
} Cursor;

// Decodes plain text and two-byte escapes, up to any other special byte or to the last two blocks.
static Cursor decode_blocks(Cursor cursor, const uint8_t *end) {
  while (end - cursor.input > 2 * (ptrdiff_t)BLOCK_BYTES) {
    const uint8_t *block = cursor.input;
    size_t offset = 0; // of the first byte that is copied but not yet accepted
    memcpy(cursor.output, block, BLOCK_BYTES);
    for (uint64_t mask = find_special_bytes(block); mask;) {
      size_t index = (size_t)__builtin_ctzll(mask);
      cursor.output += index - offset;
      uint8_t byte = ESCAPED_BYTES[block[index + 1]];
      if (block[index] != '\\' || !byte) return (Cursor){block + index, cursor.output};
      *cursor.output++ = byte;
      offset = index + 2;
      memcpy(cursor.output, block + offset, BLOCK_BYTES);
      mask &= ~(UINT64_C(3) << index);
    }
    size_t accepted_end = max_size(offset, BLOCK_BYTES);
    cursor = (Cursor){block + accepted_end, cursor.output + (accepted_end - offset)};
  }
  return cursor;
}

// Returns the UTF-16 code unit of the \u escape at `escape`, or -1 for any other text.
static int32_t read_code_unit(const uint8_t *escape, const uint8_t *end) {
  if (end - escape < UNICODE_ESCAPE_BYTES || escape[0] != '\\' || escape[1] != 'u') return -1;
  int32_t unit = 0;
  for (size_t i = 2; i < UNICODE_ESCAPE_BYTES; i++) {
    int letter = escape[i] | 0x20;
    bool is_digit = escape[i] >= '0' && escape[i] <= '9';
    if (!is_digit && (letter < 'a' || letter > 'f')) return -1;
    unit = unit * 16 + (is_digit ? escape[i] - '0' : letter - 'a' + 10);
  }
  return unit;
}

static bool is_surrogate(int32_t unit, int32_t first) {
  return unit >= first && unit < first + (1 << SURROGATE_BITS);
}

// Returns false if the text at the cursor is not a \u escape.
static bool decode_unicode_escape(Cursor *cursor, const uint8_t *end, JsonString *string) {
  int32_t character = read_code_unit(cursor->input, end);
  if (character < 0) return false;
  cursor->input += UNICODE_ESCAPE_BYTES;
  if (is_surrogate(character, HIGH_SURROGATE) &&
      is_surrogate(read_code_unit(cursor->input, end), LOW_SURROGATE)) {
    character = 0x10000 + ((character - HIGH_SURROGATE) << SURROGATE_BITS) +
                (read_code_unit(cursor->input, end) - LOW_SURROGATE);
    cursor->input += UNICODE_ESCAPE_BYTES;
  }
  if (is_surrogate(character, HIGH_SURROGATE) || is_surrogate(character, LOW_SURROGATE))
    string->has_unpaired_surrogate = true;
  else
    cursor->output += utf8_encode((uint32_t)character, cursor->output);
  return true;
}

JsonString json_string_decode(const uint8_t *input, const uint8_t *input_end, uint8_t *output) {
  JsonString string = {};
  for (Cursor cursor = {input, output};;) {
    cursor = decode_blocks(cursor, input_end);
    while (cursor.input < input_end && !is_special_byte(*cursor.input))
      *cursor.output++ = *cursor.input++;
    if (cursor.input < input_end && *cursor.input == '"') {
      string.end = cursor.input + 1;
      string.size = (size_t)(cursor.output - output);
      return string;
    }
    if (input_end - cursor.input >= 2 && *cursor.input == '\\' && ESCAPED_BYTES[cursor.input[1]]) {
      *cursor.output++ = ESCAPED_BYTES[cursor.input[1]];
      cursor.input += 2;
    } else if (!decode_unicode_escape(&cursor, input_end, &string)) {
      return string;
    }
  }
}
