// A token's `text` column: its bytes with line splices removed from a C identifier, number or
// punctuator, and with invalid UTF-8 replaced by U+FFFD.
#pragma once

#include "base/memory.h"
#include "base/token.h"

// Whether the text equals `bytes`, which is the common case.
bool spelling_is_verbatim(Language language, TokenKind kind, const uint8_t *bytes, size_t size);

void spelling_append(Buffer *text, Language language, TokenKind kind, const uint8_t *bytes,
                     size_t size);
