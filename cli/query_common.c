#include "cli/query_common.h"

#include "base/clock.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "query/scan/scan.h"
#include "query/sql/statement.h"
#include "query/sql/tables.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/stat.h>

// Rows that are produced slowly are flushed at this interval, even if the buffer is not full.
constexpr double FLUSH_INTERVAL_SECONDS = 0.25;
constexpr double PROGRESS_DELAY_SECONDS = 2;
enum { FLUSH_POLL_STEPS = 1000 };

// A short query spends a fifth of its time in page faults on small pages. This extends the heap in
// advance, with huge pages, and makes the workers, which rarely allocate, share one arena.
static void tune_allocator() {
  mallopt(M_ARENA_MAX, 1);
  char *old_end = sbrk(0);
  void *volatile block = malloc(1 << 20); // volatile, or the compiler elides malloc and free
  madvise(old_end, (size_t)((char *)sbrk(0) - old_end), MADV_HUGEPAGE);
  free(block);
}

Status open_query_database(const char *path, Database *database, Message *message) {
  tune_allocator();
  TRY(store_open(path, database, message));
  int result = tables_register(database->connection, get_job_count());
  TRY(database_check_result(database, result, message));
  // Enables multithreaded sorting.
  sqlite3_limit(database->connection, SQLITE_LIMIT_WORKER_THREADS, (int)get_job_count() - 1);
  return STATUS_OK;
}

typedef struct {
  RowWriter *writer;
  const atomic_bool *stop;
  double deadline;
  Status status;
  Message *message;
  double start_time;
  const uint64_t *row_count;
  bool writes_to_file; // otherwise the rows may reach the terminal, directly or through a pipe
} StatementPrinter;

static void draw_progress(const StatementPrinter *printer, double now) {
  double seconds = now - printer->start_time;
  if (seconds < PROGRESS_DELAY_SECONDS || (*printer->row_count && !printer->writes_to_file)) return;
  progress_draw(scan_get_progress(), "running for %.0f s, %s", seconds,
                format_count(*printer->row_count, "row").text);
}

static int flush_when_due(void *context) {
  StatementPrinter *printer = context;
  if (printer->stop && *printer->stop) return 1;
  double now = get_monotonic_seconds();
  if (now < printer->deadline) return 0;
  printer->deadline = now + FLUSH_INTERVAL_SECONDS;
  draw_progress(printer, now);
  printer->status = row_writer_flush(printer->writer, printer->message);
  return printer->status != STATUS_OK;
}

static void read_cell(Cell *cell, sqlite3_value *value) {
  switch (sqlite3_value_type(value)) {
  case SQLITE_NULL: cell->type = CELL_NULL; return;
  case SQLITE_INTEGER: *cell = make_integer_cell(sqlite3_value_int64(value)); return;
  case SQLITE_FLOAT: *cell = make_real_cell(sqlite3_value_double(value)); return;
  case SQLITE_TEXT: cell->type = CELL_TEXT; break;
  default: cell->type = CELL_BLOB;
  }
  cell->bytes = sqlite3_value_blob(value); // sqlite3_value_text may copy it to append a NUL
  cell->size = cell->bytes ? (size_t)sqlite3_value_bytes(value) : 0;
}

static Status print_rows(sqlite3_stmt *statement, StatementPrinter *printer, Cell cells[],
                         int column_count, uint64_t *row_count) {
  int result;
  while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
    if (!*row_count) progress_clear();
    for (int i = 0; i < column_count; i++) read_cell(&cells[i], sqlite3_column_value(statement, i));
    TRY(row_writer_write(printer->writer, cells, printer->message));
    ++*row_count;
  }
  progress_clear();
  TRY(printer->status);
  if (result == SQLITE_DONE)
    return column_count ? row_writer_finish(printer->writer, printer->message) : STATUS_OK;
  (void)row_writer_flush(printer->writer, printer->message);
  return fail(printer->message, STATUS_USAGE, "%s", sqlite3_errmsg(sqlite3_db_handle(statement)));
}

Status print_statement(sqlite3_stmt *statement, RowStyle style, const atomic_bool *stop,
                       uint64_t *row_count, Message *message) {
  int count = sqlite3_column_count(statement);
  SCOPED_FREE const char **names = calloc((size_t)count + 1, sizeof *names);
  SCOPED_FREE Cell *cells = calloc((size_t)count + 1, sizeof *cells);
  *row_count = 0;
  if (!names || !cells) return fail_no_memory(message);
  for (int i = 0; i < count; i++) names[i] = sqlite3_column_name(statement, i);
  SCOPED_POINTER(row_writer_close) RowWriter *writer = nullptr;
  TRY(row_writer_open(style, names, (size_t)count, &writer, message));
  struct stat output;
  double now = get_monotonic_seconds();
  StatementPrinter printer = {writer,
                              stop,
                              now + FLUSH_INTERVAL_SECONDS,
                              .message = message,
                              .start_time = now,
                              .row_count = row_count,
                              .writes_to_file = fstat(fileno(style.stream), &output) == 0 &&
                                                S_ISREG(output.st_mode)};
  sqlite3 *db = sqlite3_db_handle(statement);
  sqlite3_progress_handler(db, FLUSH_POLL_STEPS, flush_when_due, &printer);
  Status status = print_rows(statement, &printer, cells, count, row_count);
  sqlite3_progress_handler(db, 0, nullptr, nullptr);
  return status;
}

Status print_query(sqlite3 *db, const char *sql, RowStyle style, const char **error_position,
                   Message *message) {
  *error_position = nullptr;
  while (*sql) {
    SCOPED_POINTER(sqlite3_finalize) sqlite3_stmt *statement = nullptr;
    Status status = statement_prepare(db, &sql, &statement, message);
    if (status != STATUS_OK) *error_position = sql;
    TRY(status);
    uint64_t row_count;
    if (statement) TRY(print_statement(statement, style, nullptr, &row_count, message));
  }
  return STATUS_OK;
}
