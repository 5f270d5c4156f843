// Converts text to UTF-8 with iconv. Encodings are never detected heuristically.
#pragma once

#include "base/memory.h"
#include "base/status.h"

#define UTF8_BOM "\xEF\xBB\xBF"

bool encoding_exists(const char *name);

// Returns the encoding of `bytes`, or null if they need no conversion. A BOM takes precedence over
// `requested`, which may be null.
const char *encoding_select(const uint8_t *bytes, size_t size, const char *requested);

// Appends `bytes`, converted to UTF-8, to `text`. In an encoding based on ASCII, punctuation keeps
// its ASCII meaning. Fails with STATUS_CORRUPT on an invalid sequence.
Status encoding_decode(const char *encoding, const uint8_t *bytes, size_t size, Buffer *text,
                       Message *message);
