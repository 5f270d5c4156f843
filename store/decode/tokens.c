// Expands pair codes into each token's string id and whitespace id, one source at a time.
#include "store/decode/decoder.h"

// Advances `offsets` by the number of items that `codes` consume from each stream.
static void advance_offsets(const uint8_t *codes, size_t count, uint8_t whitespace_count,
                            StreamOffsets *offsets) {
  enum { BLOCK_CODES = 224 }; // small enough for vectorized 8-bit counters
  uint8_t first_pair = (uint8_t)(2 * whitespace_count);
  for (size_t start = 0; start < count; start += BLOCK_CODES) {
    uint8_t back_refs = 0, unpaired = 0, escapes = 0;
    for (size_t i = start, end = min_size(start + BLOCK_CODES, count); i < end; i++) {
      back_refs = (uint8_t)(back_refs + (codes[i] < whitespace_count));
      unpaired = (uint8_t)(unpaired + (codes[i] < first_pair));
      escapes = (uint8_t)(escapes + ((codes[i] == 0) | (codes[i] == whitespace_count)));
    }
    offsets->back_ref += back_refs;
    offsets->new_entry += (uint32_t)(unpaired - back_refs);
    offsets->escape += escapes;
  }
}

static bool has_id_out_of_range(const uint8_t *ids, size_t count, size_t width, uint32_t bound) {
  if (width == 2 && bound <= UINT16_MAX) { // 16-bit comparisons double the vector lanes
    uint16_t found = 0;
    for (size_t i = 0; i < count; i++)
      found |= (uint16_t)load_id(ids + 2 * i, 2) >= (uint16_t)bound;
    return found;
  }
  unsigned found = 0;
  for (size_t i = 0; i < count; i++) found |= load_id(ids + i * width, width) >= bound;
  return found;
}

static bool is_valid_id_frame(const Buffer *frame, size_t count, uint32_t entry_count) {
  size_t width = get_id_width(entry_count);
  return frame->size == count * width &&
         !has_id_out_of_range(frame->bytes, count, width, entry_count);
}

// Allocates `count` ids below `bound`. Returns false when out of memory.
static bool allocate_ids(Segment *segment, DecoderArray array, size_t count, uint32_t bound,
                         IdColumn *column) {
  bool is_narrow = segment->token_count > LARGE_SOURCE_TOKENS && bound <= 1 << 16;
  column->width = !is_narrow ? sizeof(uint32_t) : bound <= 1 << 8 ? 1 : 2;
  column->items = buffer_as_array(&segment->decoder->arrays[array], count, column->width);
  return column->items != nullptr;
}

Status decode_pair_codes(Segment *segment, Message *message) {
  SegmentDecoder *decoder = segment->decoder;
  const Buffer *codes = &decoder->frames[FRAME_PAIR_CODES];
  if (codes->size != segment->token_count) return fail_malformed(message, "pair codes");
  DecodedSource *sources = get_array(decoder, ARRAY_SOURCES);
  StreamOffsets next = {};
  for (uint32_t i = 0; i < segment->source_count; i++) {
    sources[i].offsets = next;
    advance_offsets(codes->bytes + segment->token_offsets[i],
                    segment->token_offsets[i + 1] - segment->token_offsets[i],
                    (uint8_t)decoder->table_whitespace_count, &next);
  }
  sources[segment->source_count].offsets = next;
  if (next.new_entry != segment->entry_count ||
      !is_valid_id_frame(&decoder->frames[FRAME_BACK_REFS], next.back_ref, segment->entry_count))
    return fail_malformed(message, "tokens");
  const uint32_t *entry_ids = get_array(decoder, ARRAY_ENTRY_IDS);
  for (size_t code = 0; code < PAIR_CODE_COUNT && segment->entry_count; code++) {
    decoder->code_entries[code] = entry_ids[decoder->pair_codes[code].string];
    decoder->code_whitespace[code] = decoder->pair_codes[code].whitespace;
  }
  return allocate_ids(segment, ARRAY_IDS, codes->size, segment->entry_count, &segment->ids)
             ? STATUS_OK
             : fail_no_memory(message);
}

// Both expansions look up every code of a block in a table, and then overwrite the few ids that
// come from a stream. That takes half the instructions of one branch-free loop.
enum { MASK_CODES = 64 };

// Returns a mask with bit i equal to flags[i], which is 0 or 1.
static inline uint64_t pack_flags(const uint8_t flags[MASK_CODES]) {
  uint64_t mask = 0;
  for (size_t i = 0; i < MASK_CODES; i += sizeof mask) {
    uint64_t word;
    memcpy(&word, flags + i, sizeof word);
    mask |= le64toh(word) * 0x0102040810204080 >> 56 << i; // gathers the low bit of each byte
  }
  return mask;
}

WIDTH_SPECIALIZED void look_up_codes(const uint8_t *codes, size_t count, const uint32_t *table,
                                     IdColumn ids) {
#pragma GCC unroll 8
  for (size_t i = 0; i < count; i++) id_column_set(ids, i, table[codes[i]]);
}

WIDTH_SPECIALIZED void expand_id_block(const SegmentDecoder *decoder, size_t first, size_t count,
                                       StreamOffsets *offsets, size_t width, IdColumn ids) {
  const uint8_t *codes = decoder->frames[FRAME_PAIR_CODES].bytes + first;
  const uint8_t *back_refs = decoder->frames[FRAME_BACK_REFS].bytes;
  const uint32_t *entry_ids = get_array(decoder, ARRAY_ENTRY_IDS);
  uint8_t split = (uint8_t)decoder->table_whitespace_count;
  uint8_t is_back_ref[MASK_CODES] = {}, is_unpaired[MASK_CODES] = {};
  for (size_t i = 0; i < count; i++) {
    is_back_ref[i] = codes[i] < split;
    is_unpaired[i] = codes[i] < (uint8_t)(2 * split);
  }
  uint64_t back_ref_mask = pack_flags(is_back_ref);
  uint64_t new_entry_mask = pack_flags(is_unpaired) ^ back_ref_mask;
  ids = id_column_skip(ids, first);
  look_up_codes(codes, count, decoder->code_entries, ids);
  for (; back_ref_mask; back_ref_mask &= back_ref_mask - 1)
    id_column_set(ids, (size_t)__builtin_ctzll(back_ref_mask),
                  entry_ids[load_id(back_refs + offsets->back_ref++ * width, width)]);
  for (; new_entry_mask; new_entry_mask &= new_entry_mask - 1)
    id_column_set(ids, (size_t)__builtin_ctzll(new_entry_mask), entry_ids[offsets->new_entry++]);
}

WIDTH_SPECIALIZED void expand_ids(const Segment *segment, uint32_t source, StreamOffsets offsets,
                                  size_t width, IdColumn ids) {
  size_t first = segment->token_offsets[source], end = segment->token_offsets[source + 1];
  for (; end - first >= MASK_CODES; first += MASK_CODES)
    expand_id_block(segment->decoder, first, MASK_CODES, &offsets, width, ids);
  expand_id_block(segment->decoder, first, end - first, &offsets, width, ids);
}

void segment_expand_ids(Segment *segment, uint32_t source) {
  DecodedSource *state = (DecodedSource *)get_array(segment->decoder, ARRAY_SOURCES) + source;
  if (state->has_ids) return;
  size_t width = get_id_width(segment->entry_count);
  if (width == 2 && id_column_is_wide(segment->ids))
    expand_ids(segment, source, state->offsets, 2, id_column_assume_wide(segment->ids));
  else
    expand_ids(segment, source, state->offsets, width, segment->ids);
  state->has_ids = true;
}

Status decode_ids(Segment *segment, Message *) {
  for (uint32_t source = 0; source < segment->source_count; source++)
    segment_expand_ids(segment, source);
  return STATUS_OK;
}

static inline void add_occurrences(EntryHistogram *histogram, uint32_t entry, uint32_t count) {
  histogram->entries[histogram->entry_count] = entry;
  histogram->entry_count += histogram->counts[entry] == 0;
  histogram->counts[entry] += count;
}

// Adjacent codes use separate counters, so that equal ones do not wait for each other.
static void count_pair_codes(const Segment *segment, uint32_t source, EntryHistogram *histogram) {
  enum { LANE_COUNT = 4 };
  const SegmentDecoder *decoder = segment->decoder;
  const uint8_t *codes = decoder->frames[FRAME_PAIR_CODES].bytes;
  uint32_t counts[LANE_COUNT][PAIR_CODE_COUNT] = {};
  size_t token = segment->token_offsets[source], end = segment->token_offsets[source + 1];
  for (; end - token >= LANE_COUNT; token += LANE_COUNT)
#pragma GCC unroll 4
    for (size_t lane = 0; lane < LANE_COUNT; lane++) counts[lane][codes[token + lane]]++;
  for (; token < end; token++) counts[0][codes[token]]++;
  for (size_t code = 2 * (size_t)decoder->table_whitespace_count; code < PAIR_CODE_COUNT; code++) {
    uint32_t count = counts[0][code] + counts[1][code] + counts[2][code] + counts[3][code];
    if (count) add_occurrences(histogram, decoder->code_entries[code], count);
  }
}

void segment_count_entries(const Segment *segment, uint32_t source, EntryHistogram *histogram) {
  const SegmentDecoder *decoder = segment->decoder;
  const DecodedSource *state = (const DecodedSource *)get_array(decoder, ARRAY_SOURCES) + source;
  const StreamOffsets begin = state[0].offsets, end = state[1].offsets;
  const uint32_t *entry_ids = get_array(decoder, ARRAY_ENTRY_IDS);
  const uint8_t *back_refs = decoder->frames[FRAME_BACK_REFS].bytes;
  size_t width = get_id_width(segment->entry_count);
  EntryHistogram copy = *histogram; // cannot alias its arrays
  for (size_t i = begin.new_entry; i < end.new_entry; i++) add_occurrences(&copy, entry_ids[i], 1);
  for (size_t i = begin.back_ref; i < end.back_ref; i++)
    add_occurrences(&copy, entry_ids[load_id(back_refs + i * width, width)], 1);
  *histogram = copy;
  count_pair_codes(segment, source, histogram);
}

bool segment_source_may_contain(const Segment *segment, uint32_t source, uint32_t entry) {
  const SegmentDecoder *decoder = segment->decoder;
  const DecodedSource *state = (const DecodedSource *)get_array(decoder, ARRAY_SOURCES) + source;
  uint32_t stored_id = ((const uint32_t *)get_array(decoder, ARRAY_STORED_IDS))[entry];
  if (stored_id >= state[1].offsets.new_entry) return false; // it first occurs in a later source
  if (stored_id >= state->offsets.new_entry || get_id_width(segment->entry_count) != 2) return true;
  for (size_t code = 2 * decoder->table_whitespace_count; code < PAIR_CODE_COUNT; code++)
    if (decoder->pair_codes[code].string == stored_id) return true;

  const uint8_t *back_refs = decoder->frames[FRAME_BACK_REFS].bytes;
  uint16_t found = 0;
  for (size_t i = state->offsets.back_ref, end = state[1].offsets.back_ref; i < end; i++)
    found |= (uint16_t)load_id(back_refs + 2 * i, 2) == (uint16_t)stored_id;
  return found;
}

Status decode_escapes(Segment *segment, Message *message) {
  SegmentDecoder *decoder = segment->decoder;
  const DecodedSource *sources = get_array(decoder, ARRAY_SOURCES);
  if (!is_valid_id_frame(&decoder->frames[FRAME_ESCAPES],
                         sources[segment->source_count].offsets.escape, segment->whitespace_count))
    return fail_malformed(message, "whitespace ids");
  for (size_t code = 0; code < PAIR_CODE_COUNT; code++) {
    uint32_t whitespace = decoder->pair_codes[code].whitespace;
    decoder->directive_codes[code] = whitespace >= segment->whitespace_count ||
                                     segment->directives[whitespace] != DIRECTIVE_NONE;
  }
  segment->codes = decoder->frames[FRAME_PAIR_CODES].bytes;
  segment->directive_codes = decoder->directive_codes;
  size_t count = (size_t)segment->token_count + segment->source_count;
  return allocate_ids(segment, ARRAY_WHITESPACE_IDS, count, segment->whitespace_count,
                      &segment->whitespace_ids)
             ? STATUS_OK
             : fail_no_memory(message);
}

WIDTH_SPECIALIZED void expand_whitespace_block(const Segment *segment, size_t first, size_t count,
                                               uint32_t *escape, IdColumn ids) {
  const SegmentDecoder *decoder = segment->decoder;
  const uint8_t *codes = decoder->frames[FRAME_PAIR_CODES].bytes + first;
  const uint8_t *escapes = decoder->frames[FRAME_ESCAPES].bytes;
  size_t width = get_id_width(segment->whitespace_count);
  uint8_t split = (uint8_t)decoder->table_whitespace_count, flags[MASK_CODES] = {};
  for (size_t i = 0; i < count; i++) flags[i] = (codes[i] == 0) | (codes[i] == split);
  ids = id_column_skip(ids, first);
  look_up_codes(codes, count, decoder->code_whitespace, ids);
  for (uint64_t mask = pack_flags(flags); mask; mask &= mask - 1)
    id_column_set(ids, (size_t)__builtin_ctzll(mask),
                  load_id(escapes + (*escape)++ * width, width));
}

WIDTH_SPECIALIZED void expand_whitespace(const Segment *segment, uint32_t source,
                                         const DecodedSource *state, IdColumn ids) {
  size_t first = segment->token_offsets[source], end = segment->token_offsets[source + 1];
  uint32_t escape = state->offsets.escape;
  for (; end - first >= MASK_CODES; first += MASK_CODES)
    expand_whitespace_block(segment, first, MASK_CODES, &escape, ids);
  expand_whitespace_block(segment, first, end - first, &escape, ids);
  id_column_set(ids, end, state->trailing_whitespace);
}

void segment_expand_whitespace(Segment *segment, uint32_t source) {
  DecodedSource *state = (DecodedSource *)get_array(segment->decoder, ARRAY_SOURCES) + source;
  if (state->has_whitespace) return;
  IdColumn ids = id_column_skip(segment->whitespace_ids, source);
  if (id_column_is_wide(ids))
    expand_whitespace(segment, source, state, id_column_assume_wide(ids));
  else
    expand_whitespace(segment, source, state, ids);
  state->has_whitespace = true;
}

Status decode_whitespace(Segment *segment, Message *) {
  for (uint32_t source = 0; source < segment->source_count; source++)
    segment_expand_whitespace(segment, source);
  return STATUS_OK;
}
