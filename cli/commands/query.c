#include "cli/flags.h"
#include "cli/query_common.h"
#include "cli/terminal.h"
#include "ingest/text_file.h"
#include "query/sql/sql_text.h"

#include <signal.h>

static bool has_statement(const char *sql) {
  SCOPED_FREE char *copy = strdup(sql);
  SCOPED(sql_text_free) SqlText text = {};
  if (copy) sql_normalize_comments(copy);
  return !copy || !sql_text_parse(&text, copy) || text.count;
}

// No cleanup is needed, so SIGINT and SIGPIPE keep their default action.
static Status run_command(CommandContext *context, Message *message) {
  signal(SIGPIPE, SIG_DFL);
  const char *sql = context->operands.count ? context->operands.items[0] : "-";
  SCOPED(buffer_free) Buffer stdin_text = {};
  if (strcmp(sql, "-") == 0) {
    if (isatty(STDIN_FILENO)) print_line(stderr, "Type SQL, and then Ctrl-D on a line of its own.");
    TRY_WITH_PREFIX(text_file_read("-", &INGEST_DEFAULTS, &stdin_text, message), message, "stdin");
    sql = (const char *)stdin_text.bytes;
  }
  if (!has_statement(sql))
    return fail(message, STATUS_USAGE, "no SQL was given; see 'lexmill query --help'");
  SCOPED(store_close) Database database = {};
  TRY(open_query_database(database_path, &database, message));
  const char *error_position;
  Status status = print_query(database.connection, sql, get_row_style(), &error_position, message);
  if (!error_position) return status;
  report_failure(message);
  print_caret(sql, (size_t)(error_position - sql));
  return set_exit_status(context, EXIT_FAILED);
}

const Command QUERY_COMMAND = {
    .name = "query",
    .operands = {"[SQL]", .max_count = 1},
    .summary = "Runs SQL on the database, read-only",
    .description =
        "The SQL is the argument, or else is read from stdin. It may have several statements, and "
        "may create TEMP tables. Rows are streamed.\n"
        "The tables are tokens, spellings, directives, includes, macros, matches(PATTERN), files, "
        "packages, problems, metrics and runs. matches(PATTERN) returns the results of `search`. "
        "REGEXP and number_value(text, lang) supplement SQLite's functions.",
    .flags = {ROW_FLAGS, DATABASE_FLAGS, JOBS_FLAGS},
    .examples =
        {{"Where a name is used",
          "lexmill query \"SELECT path, line FROM tokens WHERE text = 'memcpy'\""},
         {"The most frequent identifiers",
          "lexmill query \"SELECT text, count FROM spellings WHERE kind = 'identifier' ORDER BY "
          "count DESC LIMIT 20\""},
         {"A table's columns", "lexmill query 'PRAGMA table_info(tokens)'"},
         {"Rows for another program", "lexmill query --format jsonl 'SELECT * FROM packages'"}},
    .run = run_command,
};
