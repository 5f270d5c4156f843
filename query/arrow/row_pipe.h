// Writes the rows of another library's Arrow stream to `lexmill ingest`, in the encoding of
// ingest/dataset/row.h.
//
// A column may be a string or binary type of any layout, or a dictionary of one. The package column
// may also be an integer. Where the content is null, the column CONTENT_bytes replaces it.
#pragma once

#include "base/status.h"
#include "ingest/dataset/row.h"
#include "query/arrow/abi.h"

typedef struct RowPipe RowPipe;

// `names` are indexed by row field. Without a package column, each row gets `default_package`,
// which may be null. It and `stream` must outlive the pipe. Fails with STATUS_USAGE for a missing
// column or an unsupported type.
Status row_pipe_open(ArrowArrayStream *stream, const char *const names[ROW_FIELD_COUNT],
                     const char *default_package, RowPipe **pipe, Message *message);
void row_pipe_close(RowPipe *pipe);

// Writes the next rows, about 1 MB, to the blocking `descriptor`. After the last it writes the end
// marker and clears `has_more`. Fails with STATUS_INTERRUPTED if the reader has closed the pipe.
Status row_pipe_write(RowPipe *pipe, int descriptor, bool *has_more, Message *message);
