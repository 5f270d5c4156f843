#include "cli/flags.h"
#include "cli/row_writer.h"
#include "cli/terminal.h"
#include "store/catalog/class_totals.h"
#include "store/catalog/open.h"
#include "store/catalog/queries.h"

#include <math.h>

enum { MAX_STATS_COLUMNS = 8 };

static uint64_t top_count = 10;

static const Flag FLAGS[] = {
    {"top", "N", "How many of the largest packages to list", .number = &top_count,
     .maximum = INT32_MAX},
    {0},
};

static Status print_totals(Database *database, Message *message) {
  Query query = QUERY(database, "SELECT count(*), sum(file_count), sum(ignored_count), sum(bytes),"
                                " sum(token_count),"
                                " (SELECT page_count * page_size"
                                "  FROM pragma_page_count, pragma_page_size) FROM packages");
  if (query_next(&query)) {
    uint64_t bytes = query_get_unsigned(&query, 3);
    uint64_t disk_bytes = query_get_unsigned(&query, 5);
    print_line(stdout, "Database: %s", database_path);
    printf("Packages: %s\n", format_number(query_get_unsigned(&query, 0)).text);
    printf("Files:    %s, and %s ignored\n", format_number(query_get_unsigned(&query, 1)).text,
           format_number(query_get_unsigned(&query, 2)).text);
    printf("Tokens:   %s\n", format_number(query_get_unsigned(&query, 4)).text);
    printf("Source:   %s\n", format_size(bytes).text);
    printf("On disk:  %s", format_size(disk_bytes).text);
    if (bytes > disk_bytes)
      printf(", %.1f%% of the source", 100.0 * (double)disk_bytes / (double)bytes);
    putchar('\n');
  }
  return query_end(&query, message);
}

// The first column of `rows` must be text, and the others integers.
static Status print_section(const char *title, Query rows, Message *message) {
  SCOPED_QUERY query = rows;
  if (!query_next(&query)) {
    TRY(query_end(&query, message));
    printf("\n%s: none\n", title);
    return STATUS_OK;
  }
  printf("\n%s:\n", title);
  const char *names[MAX_STATS_COLUMNS];
  int count = sqlite3_column_count(query.statement);
  for (int i = 0; i < count; i++) names[i] = sqlite3_column_name(query.statement, i);
  SCOPED_POINTER(row_writer_close) RowWriter *writer = nullptr;
  TRY(row_writer_open((RowStyle){stdout, .format = FORMAT_TABLE}, names, (size_t)count, &writer,
                      message));
  do {
    Cell cells[MAX_STATS_COLUMNS] = {make_string_cell(query_get_text(&query, 0))};
    for (int i = 1; i < count; i++) cells[i] = make_integer_cell(query_get_integer(&query, i));
    TRY(row_writer_write(writer, cells, message));
  } while (query_next(&query));
  TRY(row_writer_finish(writer, message));
  return query_end(&query, message);
}

static Cell make_percentage_cell(const uint64_t *counts, ClassTotalKind kind) {
  return make_real_cell(round(10 * get_class_percentage(counts, kind)) / 10);
}

static Status print_classes(Database *database, Message *message) {
  static const char *const COLUMNS[] = {"class", "files", "% of files", "tokens", "% of tokens"};
  ClassTotals totals;
  TRY(class_totals_compute(database, &totals, message));
  if (!totals.file_counts[CLASS_TOTAL_ALL]) return STATUS_OK;
  printf("\nFile classes:\n");
  SCOPED_POINTER(row_writer_close) RowWriter *writer = nullptr;
  TRY(row_writer_open((RowStyle){stdout, .format = FORMAT_TABLE}, COLUMNS, COUNT_OF(COLUMNS),
                      &writer, message));
  for (ClassTotalKind kind = CLASS_TOTAL_ALL + 1; kind < CLASS_TOTAL_COUNT; kind++) {
    Cell cells[] = {make_string_cell(CLASS_TOTAL_LABELS[kind]),
                    make_integer_cell((int64_t)totals.file_counts[kind]),
                    make_percentage_cell(totals.file_counts, kind),
                    make_integer_cell((int64_t)totals.token_counts[kind]),
                    make_percentage_cell(totals.token_counts, kind)};
    if (totals.file_counts[kind]) TRY(row_writer_write(writer, cells, message));
  }
  return row_writer_finish(writer, message);
}

static Status run_command(CommandContext *, Message *message) {
  SCOPED(store_close) Database database = {};
  TRY(store_open(database_path, &database, message));
  TRY(database_execute_script(&database, "BEGIN", message));
  TRY(print_totals(&database, message));
  TRY(print_section("Languages", QUERY(&database, SQL_LANGUAGE_TOTALS), message));
  TRY(print_classes(&database, message));
  Query largest = QUERY(&database,
                        "SELECT name, file_count AS files, bytes, token_count AS tokens"
                        " FROM packages ORDER BY bytes DESC, name LIMIT ?",
                        sql_count(top_count));
  TRY(print_section("Largest packages", largest, message));
  Query problems = QUERY(&database, "SELECT code, sum(count) AS count, count(DISTINCT package)"
                                    " AS packages FROM problems GROUP BY code ORDER BY 2 DESC, 1");
  return print_section("Problems", problems, message);
}

const Command STATS_COMMAND = {
    .name = "stats",
    .summary = "Shows totals, languages, file classes, the largest packages and problems",
    .flags = {DATABASE_FLAGS, FLAGS},
    .examples = {{"With the three largest packages", "lexmill stats --top 3"}},
    .run = run_command,
};
