// Wraps engine_intern to simulate a faulty GPU or driver: classifies the token `victim` as a
// number, and reports out of memory for a batch that contains OUT_OF_MEMORY_TRIGGER.
#include "kernels/engine.h"

#include <string.h>

Status real_intern(Engine *engine, const Batch *batch, const InternedSegment **segments,
                   Message *message) __asm__("__real_engine_intern");
Status faulty_intern(Engine *engine, const Batch *batch, const InternedSegment **segments,
                     Message *message) __asm__("__wrap_engine_intern");

Status faulty_intern(Engine *engine, const Batch *batch, const InternedSegment **segments,
                     Message *message) {
  static constexpr char MISCLASSIFIED_TOKEN[] = "victim";
  static constexpr char OUT_OF_MEMORY_TRIGGER[] = "glutton";
  if (memmem(batch->haystack, batch->size, OUT_OF_MEMORY_TRIGGER, strlen(OUT_OF_MEMORY_TRIGGER)))
    return fail_no_memory(message);
  TRY(real_intern(engine, batch, segments, message));
  for (const InternedSegment *segment = *segments; segment < *segments + batch->segment_count;
       segment++)
    for (size_t entry = 0; entry < segment->token_strings.entry_count; entry++) {
      Span span = segment->token_strings.spans[entry];
      if (span.length == strlen(MISCLASSIFIED_TOKEN) &&
          memcmp(batch->haystack + span.offset, MISCLASSIFIED_TOKEN, span.length) == 0)
        ((uint8_t *)segment->token_strings.tags)[entry] = KIND_NUMBER;
    }
  return STATUS_OK;
}
