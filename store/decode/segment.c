// Fetches a segment's frames, and runs the stages that the decode flags require.
#include "store/decode/decoder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <zstd.h>

#define BIT(frame) (1U << (frame))

enum {
  DECODE_ANY_POSITION = DECODE_LINES | DECODE_POSITIONS,
  DECODE_ALWAYS = DECODE_ALL + 1,
};

static const struct {
  unsigned required_by, frames;
  Status (*run)(Segment *segment, Message *message);
} DECODE_STAGES[] = {
    {DECODE_ALWAYS, BIT(FRAME_LAYOUT), decode_layout},
    {DECODE_ALL, BIT(FRAME_KINDS) | BIT(FRAME_LENGTHS), decode_entries},
    {DECODE_NAMES, BIT(FRAME_PREFIXES) | BIT(FRAME_NAMES), decode_names},
    {DECODE_LITERALS, BIT(FRAME_PREFIXES) | BIT(FRAME_LITERALS), decode_literals},
    {DECODE_COMMENTS, BIT(FRAME_PREFIXES) | BIT(FRAME_COMMENTS), decode_comments},
    {DECODE_CODES | DECODE_IDS | DECODE_WHITESPACE | DECODE_ANY_POSITION,
     BIT(FRAME_PAIR_CODES) | BIT(FRAME_BACK_REFS), decode_pair_codes},
    {DECODE_IDS | DECODE_POSITIONS, 0, decode_ids},
    {DECODE_WHITESPACE | DECODE_ANY_POSITION, BIT(FRAME_ESCAPES), decode_escapes},
    {DECODE_WHITESPACE | DECODE_POSITIONS, 0, decode_whitespace},
    {DECODE_ANY_POSITION, BIT(FRAME_LINE_BREAKS), decode_line_breaks},
};

static unsigned get_required_frames(unsigned flags) {
  unsigned frames = 0;
  for (size_t i = 0; i < COUNT_OF(DECODE_STAGES); i++)
    if (DECODE_STAGES[i].required_by & (flags | DECODE_ALWAYS)) frames |= DECODE_STAGES[i].frames;
  return frames;
}

static Status add_segment_context(Status status, int64_t id, Message *message) {
  if (status == STATUS_CORRUPT) message_prefix(message, "segment %" PRId64 " is corrupt", id);
  return status;
}

static bool is_valid_header(const SegmentHeader *header, size_t blob_size) {
  uint64_t size = sizeof *header, entries = 0, bytes = 0;
  for (int frame = 0; frame < FRAME_COUNT; frame++) size += header->frame_sizes[frame];
  for (int group = 0; group < GROUP_COUNT; group++) {
    entries += header->group_entries[group];
    bytes += header->group_bytes[group];
  }
  return size == blob_size && header->language < LANGUAGE_COUNT && bytes <= BATCH_MAX_SIZE &&
         header->token_count <= BATCH_MAX_SIZE && entries <= header->token_count &&
         (entries > 0 || header->token_count == 0) && header->source_count < NO_SOURCE &&
         header->whitespace_count < WHITESPACE_ESCAPE;
}

static void close_segment(Segment *segment) {
  SegmentDecoder *decoder = segment->decoder;
  decoder->is_open = false;
  decoder->fetched = decoder->decompressed = decoder->stages_done = 0;
  decoder->positions_source = decoder->line_cursor.source = decoder->position_cursor.source =
      NO_SOURCE;
  *segment = (Segment){.decoder = decoder};
}

// The decoder has the segment's valid header.
static void open_segment(Segment *segment, int64_t id, uint64_t header_checksum) {
  const SegmentHeader *header = &segment->decoder->header;
  segment->id = id;
  segment->language = (Language)header->language;
  segment->source_count = header->source_count;
  segment->token_count = header->token_count;
  segment->whitespace_count = header->whitespace_count;
  for (int group = 0; group < GROUP_COUNT; group++)
    segment->group_starts[group + 1] = segment->entry_count += header->group_entries[group];
  segment->decoder->header_checksum = header_checksum;
  segment->decoder->is_open = true;
}

static Status open_blob(Segment *segment, const SegmentBlob *blob, Message *message) {
  SegmentHeader *header = &segment->decoder->header;
  close_segment(segment);
  if (blob->size < sizeof *header) return fail(message, STATUS_CORRUPT, "its header is truncated");
  TRY(blob->read(blob->context, header, 0, sizeof *header, message));
  if (compute_checksum(header, sizeof *header, 0) != blob->header_checksum)
    return fail(message, STATUS_CORRUPT, "header checksum mismatch");
  swap_header_bytes(header);
  if (!is_valid_header(header, blob->size)) return fail_malformed(message, "sizes");
  open_segment(segment, blob->id, blob->header_checksum);
  return STATUS_OK;
}

bool segment_move_frames(Segment *target, Segment *source) {
  if (!target->decoder) target->decoder = calloc(1, sizeof *target->decoder);
  SegmentDecoder *to = target->decoder, *from = source->decoder;
  if (!to) return false;
  close_segment(target);
  to->header = from->header;
  open_segment(target, source->id, from->header_checksum);
  to->fetched = from->fetched;
  from->is_open = false;
  for (int frame = 0; frame < FRAME_COUNT; frame++) {
    Buffer unused = to->compressed[frame];
    to->compressed[frame] = from->compressed[frame];
    from->compressed[frame] = unused;
  }
  return true;
}

static bool contains_segment(const Segment *segment, int64_t id, uint64_t header_checksum) {
  const SegmentDecoder *decoder = segment->decoder;
  return decoder && decoder->is_open && segment->id == id &&
         decoder->header_checksum == header_checksum;
}

bool segment_is_loaded(const Segment *segment, int64_t id, uint64_t header_checksum,
                       unsigned flags) {
  return contains_segment(segment, id, header_checksum) &&
         !(get_required_frames(flags) & ~segment->decoder->fetched);
}

static Status load_frames(Segment *segment, const SegmentBlob *blob, unsigned flags,
                          Message *message) {
  if (!segment->decoder) segment->decoder = calloc(1, sizeof *segment->decoder);
  SegmentDecoder *decoder = segment->decoder;
  if (!decoder) return fail_no_memory(message);
  if (!contains_segment(segment, blob->id, blob->header_checksum))
    TRY(open_blob(segment, blob, message));

  unsigned missing = get_required_frames(flags) & ~decoder->fetched;
  size_t offset = sizeof(SegmentHeader);
  for (int frame = 0; frame < FRAME_COUNT; frame++) {
    size_t size = decoder->header.frame_sizes[frame];
    if (missing & BIT(frame)) {
      uint8_t *output = buffer_as_array(&decoder->compressed[frame], size, 1);
      if (!output) return fail_no_memory(message);
      TRY(blob->read(blob->context, output, offset, size, message));
      decoder->compressed[frame].size = size;
      decoder->fetched |= BIT(frame);
    }
    offset += size;
  }
  return STATUS_OK;
}

Status segment_load(Segment *segment, const SegmentBlob *blob, unsigned flags, Message *message) {
  return add_segment_context(load_frames(segment, blob, flags, message), blob->id, message);
}

static Status verify_frames(const SegmentDecoder *decoder, unsigned frames, Message *message) {
  for (int frame = 0; frame < FRAME_COUNT; frame++) {
    const Buffer *compressed = &decoder->compressed[frame];
    if (frames & BIT(frame) && compute_checksum(compressed->bytes, compressed->size, 0) !=
                                   decoder->header.checksums[frame])
      return fail(message, STATUS_CORRUPT, "checksum mismatch in frame %d", frame);
  }
  return STATUS_OK;
}

Status segment_serialize(const Segment *segment, Buffer *blob, uint64_t *header_checksum,
                         Message *message) {
  const SegmentDecoder *decoder = segment->decoder;
  TRY(add_segment_context(verify_frames(decoder, get_required_frames(DECODE_ALL), message),
                          segment->id, message));
  SegmentHeader header = decoder->header;
  swap_header_bytes(&header);
  size_t size = sizeof header;
  for (int frame = 0; frame < FRAME_COUNT; frame++) size += decoder->compressed[frame].size;
  buffer_as_array(blob, size, 1);
  buffer_append(blob, &header, sizeof header);
  for (int frame = 0; frame < FRAME_COUNT; frame++)
    buffer_append(blob, decoder->compressed[frame].bytes, decoder->compressed[frame].size);
  *header_checksum = decoder->header_checksum;
  return blob->failed ? fail_no_memory(message) : STATUS_OK;
}

static Status decompress_frames(SegmentDecoder *decoder, unsigned frames, Message *message) {
  frames &= ~decoder->decompressed;
  TRY(verify_frames(decoder, frames, message));
  for (SegmentFrame frame = 0; frame < FRAME_COUNT; frame++) {
    if (!(frames & BIT(frame))) continue;
    TRY(decompress_frame(&decoder->zstd, &decoder->header, frame, decoder->compressed[frame].bytes,
                         &decoder->frames[frame], message));
    decoder->decompressed |= BIT(frame);
  }
  return STATUS_OK;
}

static Status run_stages(Segment *segment, unsigned flags, Message *message) {
  SegmentDecoder *decoder = segment->decoder;
  for (size_t i = 0; i < COUNT_OF(DECODE_STAGES); i++) {
    if (!(DECODE_STAGES[i].required_by & (flags | DECODE_ALWAYS)) || decoder->stages_done & BIT(i))
      continue;
    if (DECODE_STAGES[i].frames & ~decoder->fetched)
      return fail(message, STATUS_USAGE, "a frame was decoded before it was fetched");
    TRY(decompress_frames(decoder, DECODE_STAGES[i].frames, message));
    TRY(DECODE_STAGES[i].run(segment, message));
    decoder->stages_done |= BIT(i);
  }
  return STATUS_OK;
}

Status segment_decode(Segment *segment, unsigned flags, Message *message) {
  return add_segment_context(run_stages(segment, flags, message), segment->id, message);
}

void segment_free(Segment *segment) {
  SegmentDecoder *decoder = segment->decoder;
  if (decoder) {
    for (int frame = 0; frame < FRAME_COUNT; frame++) {
      buffer_free(&decoder->compressed[frame]);
      buffer_free(&decoder->frames[frame]);
    }
    for (int array = 0; array < ARRAY_COUNT; array++) buffer_free(&decoder->arrays[array]);
    buffer_free(&decoder->spelling);
    ZSTD_freeDCtx(decoder->zstd);
    free(decoder);
  }
  *segment = (Segment){};
}
