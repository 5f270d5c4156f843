#include "store/encode/encoded_segment.h"

Status encoded_segment_create(size_t source_count, EncodedSegment **encoded, Message *message) {
  *encoded = calloc(1, sizeof **encoded);
  if (!*encoded) return fail_no_memory(message);
  (*encoded)->contents = calloc(source_count, sizeof(ContentRecord));
  if (!(*encoded)->contents) return fail_no_memory(message);
  (*encoded)->content_count = source_count;
  return STATUS_OK;
}

void encoded_segment_free(EncodedSegment *encoded) {
  if (!encoded) return;
  serialized_segment_free(&encoded->serialized);
  for (size_t i = 0; i < encoded->content_count; i++) buffer_free(&encoded->contents[i].original);
  free(encoded->contents);
  free(encoded->problems);
  free(encoded);
}

size_t encoded_segment_get_size(const EncodedSegment *encoded) {
  size_t size = encoded->serialized.blob.size + encoded->serialized.filter.size;
  for (size_t i = 0; i < encoded->content_count; i++)
    size += sizeof(ContentRecord) + encoded->contents[i].original.size;
  return size;
}
