#include "ingest/read_buffer.h"

#include "ingest/content.h"
#include "ingest/encoding.h"
#include "ingest/sha256.h"

#include <stdlib.h>

// Larger buffers are freed, so that one huge source does not enlarge every worker's buffer for
// good. The limit is high because large generated files are consecutive, and page faults for each
// cost more than unpacking it.
enum { MAX_RETAINED_BYTES = 32 << 20 };

static void recycle_buffer(Buffer *buffer) {
  if (buffer->capacity > MAX_RETAINED_BYTES || buffer->failed) buffer_free(buffer);
  buffer->size = 0;
}

void read_buffer_clear(ReadBuffer *buffer) {
  recycle_buffer(&buffer->bytes);
  recycle_buffer(&buffer->decoded);
  buffer->pending_count = buffer->source_count = 0;
  buffer->hashes_input = false;
}

void read_buffer_free(ReadBuffer *buffer) {
  free(buffer->sources);
  free(buffer->pending);
  buffer_free(&buffer->bytes);
  buffer_free(&buffer->decoded);
  *buffer = (ReadBuffer){};
}

Status read_buffer_add(ReadBuffer *buffer, PendingSource pending, Message *message) {
  if (!ARRAY_RESERVE(buffer->pending, buffer->pending_capacity, buffer->pending_count + 1))
    return fail_no_memory(message);
  buffer->pending[buffer->pending_count++] = pending;
  return STATUS_OK;
}

static Status decode_source(Buffer *decoded, const IngestOptions *options, Source *source,
                            Message *message) {
  const char *encoding =
      encoding_select(source->original, source->original_size, options->encoding);
  if (!encoding) return STATUS_OK;
  size_t start = decoded->size;
  TRY(encoding_decode(encoding, source->original, source->original_size, decoded, message));
  size_t size = decoded->size - start;
  if (size == source->original_size &&
      memcmp(decoded->bytes + start, source->original, size) == 0) {
    decoded->size = start;
    return STATUS_OK;
  }
  if (size > max_size(options->max_file_size, source->original_size))
    return fail(message, STATUS_LIMIT, "in UTF-8 it is %zu bytes, which is over --max-file-size",
                size);
  source->encoding = encoding;
  source->text_size = size;
  return STATUS_OK;
}

static Status load_source(ReadBuffer *buffer, const PendingSource *pending, const Container *root,
                          const IngestOptions *options, Source *source, Message *message) {
  uint8_t *bytes = buffer->bytes.bytes + pending->offset;
  if (pending->fetch_name)
    TRY(root->fetch(root, pending->fetch_name, bytes, pending->size, message));
  *source = (Source){.path = pending->path,
                     .language = pending->language,
                     .text = bytes,
                     .text_size = pending->size,
                     .original = bytes,
                     .original_size = pending->size,
                     .encoding = "",
                     .manifest_entry = pending->entry};
  return decode_source(&buffer->decoded, options, source, message);
}

// Applies options->accepts_source, and returns its result.
static bool filter_source(const IngestOptions *options, Text text, Source *source) {
  static atomic_uint_fast64_t last_serial = 1; // that of every empty source
  bool is_accepted =
      options->accepts_source(options->accepts_source_context, source->language, text);
  uint64_t serial = is_accepted ? ++last_serial : 1;
  memcpy(source->sha256.bytes, &serial, sizeof serial);
  if (is_accepted) return true;
  source->text_size = source->original_size = 0;
  source->encoding = "";
  return false;
}

Status read_buffer_load(ReadBuffer *buffer, const Container *root, const IngestOptions *options,
                        Manifest *manifest, Message *message) {
  if (!ARRAY_RESERVE(buffer->sources, buffer->source_capacity, buffer->pending_count))
    return fail_no_memory(message);
  for (size_t i = 0; i < buffer->pending_count; i++) {
    const PendingSource *pending = &buffer->pending[i];
    Source *source = &buffer->sources[buffer->source_count];
    size_t decoded_size = buffer->decoded.size;
    Status status = load_source(buffer, pending, root, options, source, message);
    if (status == STATUS_NO_MEMORY) return status;
    ContentRejection rejection = {status == STATUS_CORRUPT ? "encoding" : get_problem_code(status),
                                  message->text, .is_source = true};
    if (status == STATUS_OK) {
      const uint8_t *text = *source->encoding ? buffer->decoded.bytes + decoded_size : source->text;
      rejection = check_content((StreamBlock){text, source->text_size}, source->language);
      if (!rejection.code && options->accepts_source &&
          !filter_source(options, (Text){text, source->text_size}, source))
        buffer->decoded.size = decoded_size;
    }
    if (!rejection.code) {
      buffer->source_count++;
      continue;
    }
    buffer->decoded.size = decoded_size;
    // The digest tells whether a stored file had the same content.
    if (status == STATUS_OK || status == STATUS_CORRUPT) {
      source->sha256 = sha256(source->original, source->original_size);
      manifest_set_content(manifest, source);
    }
    TRY(manifest_set_problem(manifest, pending->entry, rejection.code, rejection.is_source, message,
                             "%s", rejection.reason));
  }
  // `decoded` is no longer reallocated, so pointers into it are now stable.
  for (size_t i = 0, offset = 0; i < buffer->source_count; i++) {
    Source *source = &buffer->sources[i];
    if (!*source->encoding) continue;
    source->text = buffer->decoded.bytes + offset;
    offset += source->text_size;
  }
  for (size_t i = 0; i < buffer->source_count; i++)
    TRY(classifier_classify_source(&manifest->classifier, &buffer->sources[i], message));
  return STATUS_OK;
}
