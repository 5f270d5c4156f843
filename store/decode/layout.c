// Decodes the LAYOUT frame: the sources, the whitespace entries and the code table.
#include "store/decode/decoder.h"

static uint32_t read_varint_below(ByteReader *reader, uint64_t bound) {
  uint32_t value = read_varint(reader);
  if (value < bound) return value;
  reader->failed = true;
  return 0;
}

static Status read_sources(Segment *segment, ByteReader *reader, Message *message) {
  size_t count = segment->source_count;
  uint32_t *offsets = ALLOCATE_ARRAY(segment, ARRAY_TOKEN_OFFSETS, count + 1, uint32_t);
  DecodedSource *sources = ALLOCATE_ARRAY(segment, ARRAY_SOURCES, count + 1, DecodedSource);
  if (!offsets || !sources) return fail_no_memory(message);
  offsets[0] = 0;
  for (size_t i = 0; i < count; i++) {
    offsets[i + 1] = offsets[i] + read_varint_below(reader, segment->token_count - offsets[i] + 1);
    sources[i] = (DecodedSource){.length = read_varint_below(reader, BATCH_MAX_SOURCE + 1)};
    sources[i].trailing_whitespace = read_varint_below(reader, segment->whitespace_count);
  }
  segment->token_offsets = offsets;
  return offsets[count] == segment->token_count ? STATUS_OK
                                                : fail_malformed(message, "token counts");
}

static Status read_whitespace(Segment *segment, ByteReader *reader, Message *message) {
  size_t count = segment->whitespace_count;
  Span *spans = ALLOCATE_ARRAY(segment, ARRAY_WHITESPACE, count, Span);
  uint8_t *directives = ALLOCATE_ARRAY(segment, ARRAY_DIRECTIVES, count, uint8_t);
  if (!spans || !directives) return fail_no_memory(message);
  segment->whitespace_bytes = segment->decoder->frames[FRAME_LAYOUT].bytes;
  for (size_t i = 0; i < count; i++) {
    directives[i] = (uint8_t)read_varint_below(reader, DIRECTIVE_COUNT);
    uint32_t length = read_varint(reader);
    if (length > (size_t)(reader->end - reader->cursor))
      return fail_malformed(message, "whitespace entries");
    spans[i] = (Span){(uint32_t)(reader->cursor - segment->whitespace_bytes), length};
    reader->cursor += length;
  }
  segment->whitespace = spans;
  segment->directives = directives;
  return STATUS_OK;
}

// A code that the table omits decodes as entry 0 with whitespace 0, so that any byte is safe.
static void read_code_table(Segment *segment, ByteReader *reader) {
  SegmentDecoder *decoder = segment->decoder;
  PairCode *codes = decoder->pair_codes;
  memset(codes, 0, sizeof decoder->pair_codes);
  uint32_t whitespace_count = read_varint_below(reader, PAIR_CODE_COUNT / 2);
  reader->failed |= whitespace_count == 0;
  for (uint32_t i = 0; i < whitespace_count; i++) {
    uint32_t whitespace =
        i ? read_varint_below(reader, segment->whitespace_count) : WHITESPACE_ESCAPE;
    codes[i] = (PairCode){.whitespace = whitespace, .back_ref_mask = -1};
    codes[whitespace_count + i] = (PairCode){.whitespace = whitespace, .new_entry_mask = -1};
  }
  uint32_t pair_count = read_varint_below(reader, PAIR_CODE_COUNT - 2 * whitespace_count + 1);
  PairCode *pairs = &codes[2 * (size_t)whitespace_count];
  for (uint32_t i = 0; i < pair_count; i++) {
    pairs[i].string = read_varint_below(reader, segment->entry_count);
    pairs[i].whitespace = read_varint_below(reader, segment->whitespace_count);
  }
  decoder->table_whitespace_count = whitespace_count;
}

Status decode_layout(Segment *segment, Message *message) {
  ByteReader reader = get_frame_reader(segment->decoder, FRAME_LAYOUT);
  // Each source and whitespace entry takes at least one byte, which bounds the allocations.
  if (segment->source_count == 0 || (size_t)segment->source_count + segment->whitespace_count >
                                        (size_t)(reader.end - reader.cursor))
    return fail_malformed(message, "counts");
  TRY(read_sources(segment, &reader, message));
  TRY(read_whitespace(segment, &reader, message));
  read_code_table(segment, &reader);
  return reader.failed || reader.cursor != reader.end ? fail_malformed(message, "tables")
                                                      : STATUS_OK;
}

uint32_t segment_get_source_length(const Segment *segment, uint32_t source) {
  return ((const DecodedSource *)get_array(segment->decoder, ARRAY_SOURCES))[source].length;
}

uint32_t segment_find_source(const Segment *segment, uint32_t token) {
  uint32_t low = 0, high = segment->source_count;
  while (high - low > 1) {
    uint32_t middle = low + (high - low) / 2;
    if (segment->token_offsets[middle] <= token)
      low = middle;
    else
      high = middle;
  }
  return low;
}
