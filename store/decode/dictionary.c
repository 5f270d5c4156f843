// Decodes the token string dictionary: kinds and lengths, then each group's bytes and texts.
#include "base/spelling.h"
#include "store/decode/decoder.h"

// Renumbers the entries in group order.
static Status sort_entries(Segment *segment, Message *message) {
  SegmentDecoder *decoder = segment->decoder;
  uint32_t count = segment->entry_count;
  uint32_t *entry_ids = ALLOCATE_ARRAY(segment, ARRAY_ENTRY_IDS, count, uint32_t);
  uint32_t *stored_ids = ALLOCATE_ARRAY(segment, ARRAY_STORED_IDS, count, uint32_t);
  uint8_t *kinds = ALLOCATE_ARRAY(segment, ARRAY_KINDS, count, uint8_t);
  Span *strings = ALLOCATE_ARRAY(segment, ARRAY_STRINGS, count, Span);
  if (!entry_ids || !stored_ids || !kinds || !strings) return fail_no_memory(message);

  uint32_t next[GROUP_COUNT];
  memcpy(next, segment->group_starts, sizeof next);
  const uint8_t *stored_kinds = decoder->frames[FRAME_KINDS].bytes;
  ByteReader lengths = get_frame_reader(decoder, FRAME_LENGTHS);
  for (uint32_t i = 0; i < count; i++) {
    uint8_t kind = stored_kinds[i];
    if (kind >= KIND_COUNT) return fail_malformed(message, "kinds");
    TokenGroup group = get_kind_group(kind);
    uint32_t entry = next[group]++;
    if (entry == segment->group_starts[group + 1]) return fail_malformed(message, "kinds");
    entry_ids[i] = entry;
    stored_ids[entry] = i;
    kinds[entry] = kind;
    strings[entry].length = read_varint(&lengths);
  }
  segment->kinds = kinds;
  segment->texts = segment->token_strings = strings;
  return lengths.failed || lengths.cursor != lengths.end ? fail_malformed(message, "lengths")
                                                         : STATUS_OK;
}

Status decode_entries(Segment *segment, Message *message) {
  SegmentDecoder *decoder = segment->decoder;
  if (decoder->frames[FRAME_KINDS].size != segment->entry_count)
    return fail_malformed(message, "kinds");
  TRY(sort_entries(segment, message));

  // Padding between groups lets each be filled in whole chunks, in any order.
  Span *strings = get_array(decoder, ARRAY_STRINGS);
  uint64_t offset = 0;
  for (int group = 0; group < GROUP_COUNT; group++) {
    decoder->group_offsets[group] = (uint32_t)offset;
    for (uint32_t i = segment->group_starts[group]; i < segment->group_starts[group + 1]; i++) {
      strings[i].offset = (uint32_t)offset;
      offset += strings[i].length;
    }
    if (offset - decoder->group_offsets[group] != decoder->header.group_bytes[group])
      return fail_malformed(message, "lengths");
    offset += SEGMENT_PADDING;
  }
  segment->bytes = ALLOCATE_ARRAY(segment, ARRAY_BYTES, offset, uint8_t);
  if (!segment->bytes) return fail_no_memory(message);
  decoder->arrays[ARRAY_BYTES].size = offset;
  return STATUS_OK;
}

static Status fill_group(Segment *segment, TokenGroup group, Message *message) {
  const SegmentDecoder *decoder = segment->decoder;
  if (decoder->frames[FRAME_PREFIXES].size != segment->entry_count)
    return fail_malformed(message, "token strings");
  const uint8_t *prefix_lengths = decoder->frames[FRAME_PREFIXES].bytes, *kinds = segment->kinds;
  const uint32_t *stored_ids = get_array(decoder, ARRAY_STORED_IDS);
  const Span *strings = segment->token_strings;
  uint8_t *bytes = get_array(decoder, ARRAY_BYTES);
  ByteReader suffixes = get_frame_reader(decoder, get_group_frame(group));
  Span previous[KIND_COUNT] = {};
  for (uint32_t i = segment->group_starts[group], end = segment->group_starts[group + 1]; i < end;
       i++) {
    Span string = strings[i], last = previous[kinds[i]];
    size_t prefix_length = prefix_lengths[stored_ids[i]],
           suffix_length = string.length - prefix_length;
    if (prefix_length > last.length || suffix_length > (size_t)(suffixes.end - suffixes.cursor))
      return fail_malformed(message, "token strings");
    copy_in_chunks(bytes + string.offset, bytes + last.offset, prefix_length);
    copy_in_chunks(bytes + string.offset + prefix_length, suffixes.cursor, suffix_length);
    suffixes.cursor += suffix_length;
    previous[kinds[i]] = string;
  }
  return suffixes.cursor == suffixes.end ? STATUS_OK : fail_malformed(message, "token strings");
}

// Appends the normalized text of `entry` after the token strings, and points texts[entry] at it.
static Status normalize_entry(Segment *segment, uint32_t entry, Message *message) {
  SegmentDecoder *decoder = segment->decoder;
  if (segment->texts == segment->token_strings) {
    Span *texts = ALLOCATE_ARRAY(segment, ARRAY_TEXTS, segment->entry_count, Span);
    if (!texts) return fail_no_memory(message);
    segment->texts = memcpy(texts, segment->token_strings, segment->entry_count * sizeof *texts);
  }
  Buffer *bytes = &decoder->arrays[ARRAY_BYTES], *text = &decoder->spelling;
  Span string = segment->token_strings[entry];
  text->size = 0;
  spelling_append(text, segment->language, segment->kinds[entry], bytes->bytes + string.offset,
                  string.length);
  if (text->failed || bytes->size + text->size > UINT32_MAX ||
      !buffer_reserve(bytes, text->size + SEGMENT_PADDING))
    return fail_no_memory(message);
  Span *texts = get_array(decoder, ARRAY_TEXTS);
  texts[entry] = (Span){(uint32_t)bytes->size, (uint32_t)text->size};
  buffer_append(bytes, text->bytes, text->size);
  segment->bytes = bytes->bytes;
  return STATUS_OK;
}

static Status decode_group(Segment *segment, TokenGroup group, Message *message) {
  TRY(fill_group(segment, group, message));
  const Buffer *suffixes = &segment->decoder->frames[get_group_frame(group)];
  if (!may_need_normalization(group, suffixes->bytes, suffixes->size)) return STATUS_OK;
  for (uint32_t i = segment->group_starts[group]; i < segment->group_starts[group + 1]; i++) {
    Span string = segment->token_strings[i];
    if (!spelling_is_verbatim(segment->language, segment->kinds[i], segment->bytes + string.offset,
                              string.length))
      TRY(normalize_entry(segment, i, message));
  }
  return STATUS_OK;
}

Status decode_names(Segment *segment, Message *message) {
  return decode_group(segment, GROUP_NAMES, message);
}

Status decode_literals(Segment *segment, Message *message) {
  return decode_group(segment, GROUP_LITERALS, message);
}

Status decode_comments(Segment *segment, Message *message) {
  return decode_group(segment, GROUP_COMMENTS, message);
}
