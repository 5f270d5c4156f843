// Prints matches as grep-style lines, or as rows if --format is specified.
//
//   TRY(match_printer_open(&printer, message));
//   TRY(match_row_fill(&row, &printer, corpus, file, &match, message));
//   TRY(match_printer_write(&printer, &row, message));
//   TRY(match_printer_finish(&printer, message));
//
// A MatchRow owns copies of its data, so it remains valid after the scan advances.
#pragma once

#include "cli/match_context.h"
#include "cli/row_writer.h"
#include "query/scan/segment_cache.h"
#include "query/search/match.h"

// A zeroed MatchRow is valid and empty. Refilling one reuses its buffers.
typedef struct {
  int64_t file_id;
  uint32_t seq;
  MatchLocation location;
  Buffer package, path, text, captures; // already escaped and coloured in line mode
} MatchRow;

void match_row_free(MatchRow *row);

// A zeroed MatchPrinter may be closed.
typedef struct {
  RowWriter *rows; // null in line mode
  bool coloured, has_output;
  Buffer lines;
  FileNames names;
  MatchContext context;
} MatchPrinter;

Status match_printer_open(MatchPrinter *printer, Message *message);
Status match_row_fill(MatchRow *row, MatchPrinter *printer, SegmentCache *corpus,
                      const LiveFile *file, const PatternMatch *match, Message *message);
Status match_printer_write(MatchPrinter *printer, const MatchRow *row, Message *message);
// Flushes buffered output. Call it when the next match may be delayed.
Status match_printer_flush(MatchPrinter *printer, Message *message);
Status match_printer_finish(MatchPrinter *printer, Message *message);
void match_printer_close(MatchPrinter *printer);
