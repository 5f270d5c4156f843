// The private state of a Segment, and the decoding stages. The format is described in format.h.
//
// Checksums detect corruption. The stages also validate a malformed blob with a valid checksum: for
// any input, every index that a Segment exposes is in bounds.
#pragma once

#include "store/format/format.h"

// Offsets into the streams that pair codes consume.
typedef struct {
  uint32_t back_ref, new_entry, escape;
} StreamOffsets;

typedef struct {
  uint32_t length, trailing_whitespace;
  StreamOffsets offsets;
  bool has_ids, has_whitespace; // its range of Segment.ids or Segment.whitespace_ids is filled
  bool has_checkpoints;         // its range of ARRAY_CHECKPOINTS is filled
} DecodedSource;

// The position at the end of a token.
typedef struct {
  uint32_t offset, line, line_start;
} TextCursor;

// At most one mask is set, and then `string` is 0, so that decoding a token needs no branch.
typedef struct {
  uint32_t string, whitespace;
  int32_t back_ref_mask, new_entry_mask;
} PairCode;

// Storage for the arrays of a Segment, and for internal arrays.
typedef enum {
  ARRAY_TOKEN_OFFSETS,
  ARRAY_SOURCES,           // DecodedSource, with a sentinel for the ends of the streams
  ARRAY_WHITESPACE,        // Span
  ARRAY_DIRECTIVES,        // uint8_t
  ARRAY_WHITESPACE_BREAKS, // LineBreaks
  ARRAY_ENTRY_IDS,         // maps a stored index to the Segment's entry, which is ordered by group
  ARRAY_STORED_IDS,        // the inverse map
  ARRAY_KINDS,             // uint8_t
  ARRAY_STRINGS,           // Span
  ARRAY_TEXTS,             // Span, only if some text differs from its token string
  ARRAY_STRING_BREAKS,     // LineBreaks
  ARRAY_BYTES,
  ARRAY_IDS,
  ARRAY_WHITESPACE_IDS,
  ARRAY_POSITIONS,
  ARRAY_CHECKPOINTS, // TextCursor, at regular intervals of each large source
  ARRAY_COUNT,
} DecoderArray;

enum { NO_SOURCE = INT32_MAX, WHITESPACE_ESCAPE = INT32_MAX };

struct SegmentDecoder {
  bool is_open;
  uint64_t header_checksum;
  SegmentHeader header;
  unsigned fetched, decompressed; // one bit per SegmentFrame
  unsigned stages_done;
  Buffer compressed[FRAME_COUNT], frames[FRAME_COUNT], arrays[ARRAY_COUNT], spelling;
  struct ZSTD_DCtx_s *zstd;

  PairCode pair_codes[PAIR_CODE_COUNT];
  uint32_t code_entries[PAIR_CODE_COUNT], code_whitespace[PAIR_CODE_COUNT]; // for expansion
  bool directive_codes[PAIR_CODE_COUNT];
  uint32_t table_whitespace_count; // W in format.h
  uint32_t group_offsets[GROUP_COUNT];
  uint32_t positions_source;
  struct {
    uint32_t source, token, line; // `line` is the line at the end of token - 1
  } line_cursor;
  struct {
    uint32_t source, seq;
    TextCursor text; // at the end of token seq - 1
  } position_cursor;
};

static inline void *get_array(const SegmentDecoder *decoder, DecoderArray array) {
  return decoder->arrays[array].bytes;
}

// Allocates `array` with `count` elements of `Type`. Returns null when out of memory.
#define ALLOCATE_ARRAY(segment, array, count, Type)                                                \
  buffer_as_array(&(segment)->decoder->arrays[array], count, sizeof(Type))

static inline ByteReader get_frame_reader(const SegmentDecoder *decoder, SegmentFrame frame) {
  const Buffer *bytes = &decoder->frames[frame];
  return (ByteReader){bytes->bytes, bytes->bytes + bytes->size, false};
}

// Inlined, so that a call with a constant `width` compiles to a specialized loop.
#define WIDTH_SPECIALIZED [[gnu::always_inline]] static inline

#define fail_malformed(message, field) fail(message, STATUS_CORRUPT, "malformed %s", field)

// The data source of a segment's blob. `read` is called only for ranges within `size`.
typedef struct {
  int64_t id;
  uint64_t header_checksum;
  size_t size;
  Status (*read)(void *context, void *bytes, size_t offset, size_t size, Message *message);
  void *context;
} SegmentBlob;

// Like segment_fetch, but reads from `blob` instead of a database.
Status segment_load(Segment *segment, const SegmentBlob *blob, unsigned flags, Message *message);

// True if `segment` has fetched every frame that `flags` require from the specified blob.
bool segment_is_loaded(const Segment *segment, int64_t id, uint64_t header_checksum,
                       unsigned flags);

// Serializes a segment fetched with DECODE_ALL. Verifies every checksum, and decodes nothing.
Status segment_serialize(const Segment *segment, Buffer *blob, uint64_t *header_checksum,
                         Message *message);

// The stages, in order. Each runs after its frames are decompressed and its prerequisites have run.
Status decode_layout(Segment *segment, Message *message);
Status decode_entries(Segment *segment, Message *message);
Status decode_names(Segment *segment, Message *message);
Status decode_literals(Segment *segment, Message *message);
Status decode_comments(Segment *segment, Message *message);
Status decode_pair_codes(Segment *segment, Message *message);
Status decode_ids(Segment *segment, Message *message);
Status decode_escapes(Segment *segment, Message *message);
Status decode_whitespace(Segment *segment, Message *message);
Status decode_line_breaks(Segment *segment, Message *message);
