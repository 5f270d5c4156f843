// A read transaction on a database, which caches the text of one file at a time.
//
//   SCOPED(snapshot_close) Snapshot snapshot = {};
//   TRY(snapshot_open("tokens.db", &snapshot, message));
//   TRY(snapshot_get_line(&snapshot, file_id, 12, &line, message));
//
// An open snapshot blocks a writer's commit.
#pragma once

#include "pipeline/audit/stored_tokens.h"
#include "reference/lines.h"
#include "store/catalog/database.h"

typedef struct {
  const uint8_t *bytes;
  size_t size;
} SourceLine;

typedef struct {
  const char *path;
  Database database;

  // The current file.
  int64_t content_id;
  Segment segment;
  Buffer text;       // the lexer's input, after any transcoding
  LineCursor cursor; // `line` is 0 until a line is requested
} Snapshot;

// `path` must outlive the snapshot. snapshot_close accepts one that is zeroed or failed to open.
Status snapshot_open(const char *path, Snapshot *snapshot, Message *message);
void snapshot_close(Snapshot *snapshot);

// The results of the next two functions are valid until either is called with another `file_id`.
// Their error messages include the database path.

// Also fills `text`.
Status snapshot_get_tokens(Snapshot *snapshot, int64_t file_id, StoredTokens *tokens,
                           Message *message);

// Returns a line without its terminator; empty if the file has no such line. Fastest with ascending
// `line_number`.
Status snapshot_get_line(Snapshot *snapshot, int64_t file_id, uint32_t line_number,
                         SourceLine *line, Message *message);
