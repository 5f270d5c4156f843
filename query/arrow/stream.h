// Exports every row of `tokens` as an Arrow stream, ordered by file_id and seq.
//
//   const char *columns[] = {"kind", "text"};
//   TRY(token_stream_open("tokens.db", columns, 2, jobs, &stream, message));
//   ... pass `stream` to a consumer, which releases it ...
//
// The stream has its own connection and reads one snapshot. Its read transaction lasts from the
// first batch until the last batch or the release, and blocks writers from committing. Worker
// threads stay at most a few batches ahead of the consumer. Batches own their memory.
#pragma once

#include "base/status.h"
#include "query/arrow/abi.h"

#include <stddef.h>

// If `columns` is null, the stream has all columns.
Status token_stream_open(const char *path, const char *const *columns, size_t column_count,
                         size_t jobs, ArrowArrayStream *result, Message *message);
