// Interprets the bytes after the end marker of a tar or cpio: padding, another archive, or damage.
#pragma once

#include "ingest/unpack/format.h"

// Continues `stream`, which has just passed an end marker at `*offset`. If another archive of the
// same format follows, sets `has_next`, and leaves `stream` and `*offset` at its start. Otherwise
// the stream is read to its end. `lookahead` holds bytes of `stream` until the next call.
Status trailer_find_next_archive(ArchiveFormat format, ByteStream *stream, uint64_t *offset,
                                 Buffer *lookahead, bool *has_next, Message *message);
