// Builds the blob and the Bloom filter of one interned segment, in the format of format.h.
//
// The same pass computes the per-source statistics that depend on every token.
#pragma once

#include "kernels/cuda/encoder.h"
#include "kernels/encode/bloom_filter.h"
#include "kernels/encode/code_table.h"
#include "store/format/format.h"

typedef struct {
  Language language;
  uint32_t source_count;
  uint64_t header_checksum;
  Buffer blob;
  Buffer filter; // FILTER_SHARDS rows of equal size
} SerializedSegment;

void serialized_segment_free(SerializedSegment *serialized);

// A zeroed SegmentBuilder is valid. Its memory is reused between segments.
typedef struct {
  SourceStatistics *statistics; // one per source of the last segment
  bool has_errors;              // the segment has an unknown token or invalid UTF-8

  // The remaining members are scratch space.
  const Batch *batch;
  const InternedSegment *interned;
  SegmentHeader header;
  Buffer frames[FRAME_COUNT], filter, spelling, statistics_storage;
  Buffer string_weights, whitespace_weights; // uint64_t per entry: see get_entry_weight
  Buffer classes;                            // uint8_t per token string
  Buffer non_name_entries;                   // uint32_t: the entries of literals and comments
  CodeTable code_table;
  struct ZSTD_CCtx_s *zstd;
} SegmentBuilder;

void segment_builder_free(SegmentBuilder *builder);

// Reads batch->haystack only through the entries' spans, and only the lengths of batch->sources.
Status build_segment(SegmentBuilder *builder, const Batch *batch, const InternedSegment *interned,
                     SerializedSegment *serialized, Message *message);

// The steps of build_segment, which fill `frames`. Each returns false if allocation fails.
bool build_token_strings(SegmentBuilder *builder);
bool build_whitespace(SegmentBuilder *builder);
bool build_pair_codes(SegmentBuilder *builder);

// Adds to `filter` the texts of `interned` that differ from their bytes.
bool add_normalized_texts(SegmentBuilder *builder, const Batch *batch,
                          const InternedSegment *interned);

// The same result as build_segment, from the GPU's frames and the builder's `filter`.
Status serialize_gpu_frames(SegmentBuilder *builder, const SegmentFrames *frames,
                            SerializedSegment *serialized, Message *message);

// Compresses `frames`, and writes them to the blob after `header`.
Status serialize_frames(SegmentBuilder *builder, SerializedSegment *serialized, Message *message);

// Appends `bytes` to `output`, compressed with the codec and settings of `frame_type`.
Status compress_frame(SegmentBuilder *builder, const uint8_t *bytes, size_t size,
                      SegmentFrame frame_type, Buffer *output, Message *message);
