// Exports rows of `files` as an Arrow stream, ordered by id. Two columns follow those of the table:
// `content` for a file that is UTF-8, and `content_bytes` for any other. The unused one is null.
//
// Like the stream of tokens, it has its own connection and reads one snapshot.
#pragma once

#include "base/status.h"
#include "query/arrow/abi.h"

#include <stddef.h>

// A null `condition` selects every file.
Status file_stream_open(const char *path, const char *condition, size_t jobs,
                        ArrowArrayStream *result, Message *message);
