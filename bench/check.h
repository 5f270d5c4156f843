// Compares an engine's results with the reference lexer's. A difference returns STATUS_CORRUPT.
#pragma once

#include "base/columns.h"

// Refills `part` with the sources of `segment` of `batch`.
Status copy_segment(const Batch *batch, size_t segment, Batch *part, Message *message);

// Uses every core, since a batch may be gigabytes.
Status check_tokens(const Batch *batch, const Tokens *tokens, Message *message);

Status check_segments(const Batch *batch, const InternedSegment *segments, Message *message);
