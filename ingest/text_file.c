#include "ingest/text_file.h"

#include "ingest/encoding.h"
#include "ingest/unpack/file.h"

#include <inttypes.h>

Status text_file_read(const char *path, const IngestOptions *options, Buffer *text,
                      Message *message) {
  UnpackQuota quota = {.options = options};
  SCOPED_POINTER(file_close) FileStream *file = nullptr;
  TRY(file_open(strcmp(path, "-") ? path : nullptr, &quota, &file, message));
  bool complete = file->stream.size <= options->max_file_size;
  if (complete)
    TRY(stream_read_all(&file->stream, options->max_file_size, text, &complete, message));
  if (!complete)
    return fail(message, STATUS_LIMIT, "it is larger than the limit of %" PRIu64 " bytes",
                options->max_file_size);
  const char *encoding = encoding_select(text->bytes, text->size, nullptr);
  if (encoding) {
    SCOPED(buffer_free) Buffer original = *text;
    *text = (Buffer){};
    TRY(encoding_decode(encoding, original.bytes, original.size, text, message));
  }
  buffer_append(text, "", 1);
  if (text->failed) return fail_no_memory(message);
  if (strlen((const char *)text->bytes) < text->size - 1)
    return fail(message, STATUS_USAGE,
                "it contains NUL bytes, so it is not text, or is UTF-16 without a BOM");
  if (BLOCK_HAS(*text, 0, UTF8_BOM)) {
    text->size -= strlen(UTF8_BOM);
    memmove(text->bytes, text->bytes + strlen(UTF8_BOM), text->size);
  }
  return STATUS_OK;
}
