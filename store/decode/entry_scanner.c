// Skips blocks of tokens with one addition per token, and decodes only blocks that contain a match.
#include "store/decode/entry_scanner.h"

#include "store/decode/decoder.h"

// An increment packs four 8-bit counters in its low half, and a line break count in its high half.
enum { BACK_REF_SHIFT = 0, NEW_ENTRY_SHIFT = 8, ESCAPE_SHIFT = 16, MATCH_SHIFT = 24 };
enum { BREAK_SHIFT = 32 };
enum { SCAN_BLOCK = 64 };

typedef struct {
  StreamOffsets next;
  uint32_t line;
} ScanCursor;

static uint32_t count_string_breaks(const SegmentDecoder *decoder, uint32_t stored_id) {
  const uint32_t *entry_ids = get_array(decoder, ARRAY_ENTRY_IDS);
  return ((const LineBreaks *)get_array(decoder, ARRAY_STRING_BREAKS))[entry_ids[stored_id]].count;
}

static uint32_t count_whitespace_breaks(const SegmentDecoder *decoder, uint32_t whitespace) {
  return ((const LineBreaks *)get_array(decoder, ARRAY_WHITESPACE_BREAKS))[whitespace].count;
}

static uint32_t load_escape(const Segment *segment, size_t index) {
  size_t width = get_id_width(segment->whitespace_count);
  return load_id(segment->decoder->frames[FRAME_ESCAPES].bytes + index * width, width);
}

void entry_scanner_init(EntryScanner *scanner, const Segment *segment, uint32_t entry,
                        bool with_lines) {
  const SegmentDecoder *decoder = segment->decoder;
  scanner->segment = segment;
  scanner->stored_id = ((const uint32_t *)get_array(decoder, ARRAY_STORED_IDS))[entry];
  scanner->with_lines = with_lines;
  scanner->in_code_table = false;
  for (size_t code = 0; code < PAIR_CODE_COUNT; code++) {
    const PairCode *pair = &decoder->pair_codes[code];
    bool is_table_pair = !pair->back_ref_mask && !pair->new_entry_mask;
    bool is_match = is_table_pair && pair->string == scanner->stored_id;
    uint64_t breaks = 0;
    if (with_lines && is_table_pair) breaks += count_string_breaks(decoder, pair->string);
    if (with_lines && pair->whitespace != WHITESPACE_ESCAPE)
      breaks += count_whitespace_breaks(decoder, pair->whitespace);
    scanner->increments[code] = ((uint32_t)pair->back_ref_mask & 1) << BACK_REF_SHIFT |
                                ((uint32_t)pair->new_entry_mask & 1) << NEW_ENTRY_SHIFT |
                                (unsigned)(pair->whitespace == WHITESPACE_ESCAPE) << ESCAPE_SHIFT |
                                (unsigned)is_match << MATCH_SHIFT | breaks << BREAK_SHIFT;
    scanner->in_code_table |= is_match;
  }
}

// Returns the index of the first back-reference to the entry in [from, end), or `end`.
WIDTH_SPECIALIZED uint32_t find_back_ref(const EntryScanner *scanner, uint32_t from, uint32_t end,
                                         size_t width) {
  const uint8_t *back_refs = scanner->segment->decoder->frames[FRAME_BACK_REFS].bytes;
  for (; end - from >= SCAN_BLOCK; from += SCAN_BLOCK) {
    const uint8_t *block = back_refs + from * width;
    uint16_t may_match = 0; // comparing only the low 16 bits doubles the vector lanes
    for (size_t i = 0; i < SCAN_BLOCK; i++)
      may_match |= (uint16_t)load_id(block + i * width, width) == (uint16_t)scanner->stored_id;
    for (uint32_t i = 0; may_match && i < SCAN_BLOCK; i++)
      if (load_id(block + i * width, width) == scanner->stored_id) return from + i;
  }
  while (from < end && load_id(back_refs + from * width, width) != scanner->stored_id) from++;
  return from;
}

// Counts the line breaks in the entries that the streams contain between `from` and `to`.
WIDTH_SPECIALIZED uint32_t count_stream_breaks(const Segment *segment, StreamOffsets from,
                                               StreamOffsets to, size_t width) {
  const SegmentDecoder *decoder = segment->decoder;
  const uint8_t *back_refs = decoder->frames[FRAME_BACK_REFS].bytes;
  uint32_t breaks = 0;
#pragma GCC unroll 4
  for (size_t i = from.back_ref; i < to.back_ref; i++)
    breaks += count_string_breaks(decoder, load_id(back_refs + i * width, width));
  for (uint32_t i = from.new_entry; i < to.new_entry; i++)
    breaks += count_string_breaks(decoder, i);
  for (size_t i = from.escape; i < to.escape; i++)
    breaks += count_whitespace_breaks(decoder, load_escape(segment, i));
  return breaks;
}

static inline void advance_cursor(ScanCursor *cursor, uint64_t increment) {
  cursor->next.back_ref += (uint8_t)(increment >> BACK_REF_SHIFT);
  cursor->next.new_entry += (uint8_t)(increment >> NEW_ENTRY_SHIFT);
  cursor->next.escape += (uint8_t)(increment >> ESCAPE_SHIFT);
  cursor->line += (uint32_t)(increment >> BREAK_SHIFT);
}

WIDTH_SPECIALIZED uint32_t scan_source(const EntryScanner *scanner, uint32_t source, uint32_t *seqs,
                                       uint32_t *lines, size_t width) {
  const Segment *segment = scanner->segment;
  const SegmentDecoder *decoder = segment->decoder;
  const DecodedSource *state = (const DecodedSource *)get_array(decoder, ARRAY_SOURCES) + source;
  const StreamOffsets end = state[1].offsets;
  if (scanner->stored_id >= end.new_entry && !scanner->in_code_table) return 0; // occurs later
  const uint8_t *codes = decoder->frames[FRAME_PAIR_CODES].bytes + segment->token_offsets[source];
  uint32_t token_count = segment->token_offsets[source + 1] - segment->token_offsets[source],
           count = 0;

  // cursor.line excludes the line breaks of the stream entries after `counted`.
  ScanCursor cursor = {state->offsets, 1};
  StreamOffsets counted = cursor.next;
  uint32_t back_ref = find_back_ref(scanner, counted.back_ref, end.back_ref, width);
  uint32_t new_entry = scanner->stored_id >= counted.new_entry ? scanner->stored_id : end.new_entry;
  for (uint32_t seq = 0; seq < token_count;) {
    if (back_ref == end.back_ref && new_entry >= end.new_entry && !scanner->in_code_table) break;
    if (token_count - seq >= SCAN_BLOCK) {
      uint64_t sum = 0;
#pragma GCC unroll 16
      for (size_t i = 0; i < SCAN_BLOCK; i++) sum += scanner->increments[codes[seq + i]];
      ScanCursor after = cursor;
      advance_cursor(&after, sum);
      if (after.next.back_ref <= back_ref && after.next.new_entry <= new_entry &&
          !(uint8_t)(sum >> MATCH_SHIFT)) {
        cursor = after;
        seq += SCAN_BLOCK;
        continue;
      }
    }
    for (uint32_t stop = (uint32_t)min_size(seq + SCAN_BLOCK, token_count); seq < stop; seq++) {
      uint64_t increment = scanner->increments[codes[seq]];
      advance_cursor(&cursor, increment);
      if (cursor.next.back_ref <= back_ref && cursor.next.new_entry <= new_entry &&
          !(increment >> MATCH_SHIFT & 1))
        continue;
      if (cursor.next.back_ref > back_ref)
        back_ref = find_back_ref(scanner, back_ref + 1, end.back_ref, width);
      if (cursor.next.new_entry > new_entry) new_entry = end.new_entry;
      if (scanner->with_lines) {
        cursor.line += count_stream_breaks(segment, counted, cursor.next, width);
        counted = cursor.next;
        lines[count] = cursor.line - count_string_breaks(decoder, scanner->stored_id);
      }
      seqs[count++] = seq;
    }
  }
  return count;
}

uint32_t entry_scanner_scan(const EntryScanner *scanner, uint32_t source, uint32_t *seqs,
                            uint32_t *lines) {
  size_t width = get_id_width(scanner->segment->entry_count);
  return width == 2 ? scan_source(scanner, source, seqs, lines, 2)
                    : scan_source(scanner, source, seqs, lines, width);
}
