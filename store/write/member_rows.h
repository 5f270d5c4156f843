// Collects rows of `members`, and inserts them in the order of their ids.
//
// The contents of concurrently read packages are interleaved, and so are the ids of their files.
// SQLite appends a row in half the time that it takes to insert it between others.
#pragma once

#include "base/cleanup.h"
#include "store/catalog/database.h"

typedef struct {
  int64_t id, package;
  const char *path; // must stay valid until the row is inserted
  int64_t classes;  // a FileClasses, or UNCLASSIFIED
} MemberRow;

enum { UNCLASSIFIED = -1 };

// Set `database`, and zero the rest.
typedef struct {
  Database *database;
  MemberRow *rows;
  size_t count, capacity;
} MemberRows;

// Discards the pending rows.
void member_rows_free(MemberRows *members);

// May insert the pending rows, to bound their memory.
Status member_rows_add(MemberRows *members, MemberRow row, Message *message);
Status member_rows_flush(MemberRows *members, Message *message);
