#include "store/write/member_rows.h"

#include "store/catalog/schema.h"
#include "store/write/bulk_insert.h"

enum { MAX_PENDING_ROWS = 1 << 16 };

// Rows whose contents are consecutive. Sorting these is much faster than sorting the rows.
typedef struct {
  const MemberRow *first, *end;
} RowRun;

void member_rows_free(MemberRows *members) { free(members->rows); }

Status member_rows_add(MemberRows *members, MemberRow row, Message *message) {
  if (!ARRAY_RESERVE(members->rows, members->capacity, members->count + 1))
    return fail_no_memory(message);
  members->rows[members->count++] = row;
  return members->count < MAX_PENDING_ROWS ? STATUS_OK : member_rows_flush(members, message);
}

static int compare_first_ids(const void *left, const void *right) {
  const RowRun *a = left, *b = right;
  return (a->first->id > b->first->id) - (a->first->id < b->first->id);
}

static size_t find_runs(const MemberRows *members, RowRun *runs) {
  size_t run_count = 0;
  for (const MemberRow *row = members->rows; row < members->rows + members->count; row++) {
    if (run_count == 0 || row->id != row[-1].id + FILE_ID_STRIDE) runs[run_count++].first = row;
    runs[run_count - 1].end = row + 1;
  }
  return run_count;
}

Status member_rows_flush(MemberRows *members, Message *message) {
  if (members->count == 0) return STATUS_OK;
  SCOPED_FREE RowRun *runs = malloc(members->count * sizeof *runs);
  if (!runs) return fail_no_memory(message);
  size_t run_count = find_runs(members, runs);
  qsort(runs, run_count, sizeof *runs, compare_first_ids);
  members->count = 0;
  BulkInsert bulk = BULK_INSERT_INTO(members->database, "members", "(?, ?, ?, ?)");
  for (const RowRun *run = runs; run < runs + run_count; run++)
    for (const MemberRow *row = run->first; row < run->end; row++)
      TRY(BULK_ADD_ROW(
          &bulk, message, sql_integer(row->id), sql_integer(row->package), sql_text(row->path),
          row->classes == UNCLASSIFIED ? sql_text(nullptr) : sql_integer(row->classes)));
  return bulk_flush(&bulk, message);
}
