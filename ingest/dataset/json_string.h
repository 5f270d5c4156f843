// Decodes a JSON string literal, 64 bytes at a time. Source code has an escape in every 20 bytes or
// so, and a parser that decodes it bytewise takes over half as long as the rest of an ingest.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { JSON_STRING_OUTPUT_PADDING = 64 };

typedef struct {
  const uint8_t *end; // past the closing quote; null if the literal is invalid or unterminated
  size_t size;        // of the output
  bool has_unpaired_surrogate; // which has no UTF-8 form, so the output lacks it
} JsonString;

// `input` follows the opening quote. `output` must not overlap the input, and needs a capacity of
// `input_end - input + JSON_STRING_OUTPUT_PADDING`. Bytes above 0x7F are copied unchecked.
JsonString json_string_decode(const uint8_t *input, const uint8_t *input_end, uint8_t *output);
