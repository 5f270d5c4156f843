// Encodes interned tokens for the writer. Uses no database, so it runs on worker threads.
//
//   TRY(encoder_open(&encoder, message));
//   TRY(encoder_encode(encoder, &batch, &segments[i], infos, &encoded, message));
//   TRY(writer_add_segments(writer, &encoded, 1, message));
//   encoded_segment_free(encoded);
//
// It also counts each source's lines, and finds its lexical errors and invalid UTF-8. An Encoder is
// not thread-safe; an EncodedSegment owns its memory and may be passed to another thread.
#pragma once

#include "base/cleanup.h"
#include "kernels/cuda/encoder.h"

// Metadata of a source that cannot be derived from its tokens.
typedef struct {
  Digest key, sha256;
  const uint8_t *original; // null unless the source was transcoded
  size_t original_size;
} SourceInfo;

typedef struct SegmentEncoder SegmentEncoder;
typedef struct EncodedSegment EncodedSegment;

Status encoder_open(SegmentEncoder **encoder, Message *message);
void encoder_close(SegmentEncoder *encoder);

// `infos` has one element per source of `batch`, including those outside `interned`.
Status encoder_encode(SegmentEncoder *encoder, const Batch *batch, const InternedSegment *interned,
                      const SourceInfo *infos, EncodedSegment **result, Message *message);

// Completes a segment that the GPU has encoded. Source i of it is sources[i] of `haystack`, and has
// infos[i].
Status encoder_complete_frames(SegmentEncoder *encoder, const SegmentFrames *frames,
                               const uint8_t *haystack, const Span *sources,
                               const SourceInfo *infos, EncodedSegment **result, Message *message);

void encoded_segment_free(EncodedSegment *encoded);
DEFINE_POINTER_CLEANUP(EncodedSegment, encoded_segment_free)
size_t encoded_segment_get_size(const EncodedSegment *encoded); // bytes of memory
