// Reads a hand-written text file, such as a list, a check or a metrics file.
#pragma once

#include "base/memory.h"
#include "ingest/options.h"

// Fills the empty buffer `text` with the file at `path`, or stdin for "-", as UTF-8 without a BOM
// and with a final NUL that `size` counts. Decodes UTF-16 that has a BOM, and rejects a file
// that contains NUL or exceeds options->max_file_size. The message omits `path`. Free `text` even
// after a failure.
Status text_file_read(const char *path, const IngestOptions *options, Buffer *text,
                      Message *message);
