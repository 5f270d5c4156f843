// Finds the tokens of one dictionary entry, and their lines, without expanding the source. For a
// name that occurs a few times per file, this takes a fifth of the time of expansion.
//
//   TRY(segment_decode(&segment, DECODE_LINES, message)); // or DECODE_CODES, without lines
//   EntryScanner scanner;
//   entry_scanner_init(&scanner, &segment, entry, true);
//   uint32_t count = entry_scanner_scan(&scanner, source, seqs, lines);
#pragma once

#include "store/format/segment.h"

typedef struct {
  const Segment *segment;
  uint32_t stored_id; // the entry's index in the frames
  bool with_lines, in_code_table;
  uint64_t increments[UINT8_MAX + 1]; // per pair code, packed increments to a block's counters
} EntryScanner;

void entry_scanner_init(EntryScanner *scanner, const Segment *segment, uint32_t entry,
                        bool with_lines);

// Writes the `seq` of each matching token and, if `with_lines`, its line. Returns the match count.
// `seqs` and `lines` must have capacity for all tokens of `source`.
uint32_t entry_scanner_scan(const EntryScanner *scanner, uint32_t source, uint32_t *seqs,
                            uint32_t *lines);
