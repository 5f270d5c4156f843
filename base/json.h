// JSON string escaping.
#pragma once

#include "base/memory.h"

// Appends `text` escaped, without quotes. Invalid UTF-8 becomes U+FFFD, and terminal control
// characters are escaped as well.
void json_append_escaped(Buffer *json, const void *text, size_t size);

// Writes the same to `cursor`, which needs json_get_max_escaped_size bytes. Returns the new end.
uint8_t *json_write_escaped(uint8_t *cursor, const void *text, size_t size);
static inline size_t json_get_max_escaped_size(size_t size) { return strlen("\\u0000") * size + 1; }
