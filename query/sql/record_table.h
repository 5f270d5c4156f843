// Virtual tables whose rows are records extracted from a source, each anchored at a token.
//
// A RecordTableDefinition supplies the columns and the extraction function. This module handles the
// file columns and every WHERE term that plan.h pushes down.
//
//   static Status extract(SourceView *source, IndexRange range, RecordSet *records, ...) {
//     TRY(source_decode(source, flags, message));
//     for (uint32_t seq = range.begin; seq < range.end; seq++) {
//       if (...) continue;
//       record_begin(records, source, seq);
//       record_set_text(records, COLUMN_NAME, token_get_text(source, seq));
//       record_end(records);
//     }
//     return STATUS_OK;
//   }
#pragma once

#include "query/sql/table.h"

typedef struct RecordSet RecordSet;

// Starts a record with the `seq` and `line` of its anchor token. Other columns default to NULL.
void record_begin(RecordSet *records, const SourceView *source, uint32_t seq);
// Returns true if the query selects or constrains `column`.
bool record_uses_column(const RecordSet *records, int column);
void record_set_integer(RecordSet *records, int column, int64_t value);
void record_set_text(RecordSet *records, int column, Text text);
// Sets `column` to the bytes appended to the returned buffer before the next record_* call.
Buffer *record_open_text(RecordSet *records, int column);
// Adds the record if it satisfies the query's conditions. Allocation failure is reported later.
void record_end(RecordSet *records);

typedef struct {
  // The module is RECORD_MODULE. One column is a ROLE_SEQ, and the only ROLE_MONOTONIC is `line`.
  TableDefinition table;
  uint32_t languages;
  unsigned decode_flags; // everything that `extract` may decode

  // Extracts, in order, the records anchored in the token range `range`. Runs on any thread.
  Status (*extract)(SourceView *source, IndexRange range, RecordSet *records, Message *message);
} RecordTableDefinition;

extern const sqlite3_module RECORD_MODULE;
