#include "cli/report/formatting.h"
#include "cli/row_writer.h"

typedef struct {
  RowWriter *rows; // null without --format
  Buffer line, old_token, new_token;
} ChangePrinter;

static const char *const CHANGE_COLUMNS[] = {"change", "package", "path", "files",
                                             "seq",    "old",     "new"};

static Status write_row(const ChangePrinter *printer, const DatabaseChange *change,
                        Message *message) {
  Cell cells[COUNT_OF(CHANGE_COLUMNS)] = {make_string_cell(CHANGE_NAMES[change->kind]),
                                          make_string_cell(change->package),
                                          make_string_cell(change->path)};
  if (change->kind == CHANGE_PACKAGE_ADDED || change->kind == CHANGE_PACKAGE_REMOVED)
    cells[3] = make_integer_cell((int64_t)change->file_count);
  if (change->old_package) {
    cells[5] = make_string_cell(change->old_package);
    cells[6] = make_string_cell(change->package);
  }
  if (change->kind == CHANGE_TOKENS) {
    cells[4] = make_integer_cell(change->seq);
    cells[5] = make_text_cell(printer->old_token.bytes, printer->old_token.size);
    cells[6] = make_text_cell(printer->new_token.bytes, printer->new_token.size);
  }
  return row_writer_write(printer->rows, cells, message);
}

static Status write_lines(ChangePrinter *printer, const DatabaseChange *change, Message *message) {
  Buffer *line = &printer->line;
  buffer_printf(line, "%-16s ", CHANGE_TITLES[change->kind]);
  append_changed_path(line, &(InputChange){change->kind, change->package, change->path,
                                           change->file_count, change->old_package});
  if (change->kind == CHANGE_TOKENS) {
    buffer_printf(line, ", from token %u on\n  old  ", change->seq);
    append_escaped(line, printer->old_token.bytes, printer->old_token.size);
    buffer_printf(line, "\n  new  ");
    append_escaped(line, printer->new_token.bytes, printer->new_token.size);
  }
  if (line->failed) return fail_no_memory(message);
  puts((const char *)line->bytes);
  return STATUS_OK;
}

static Status print_change(void *context, const DatabaseChange *change, Message *message) {
  ChangePrinter *printer = context;
  printer->line.size = printer->old_token.size = printer->new_token.size = 0;
  audit_describe_token(&change->old_token, &printer->old_token);
  audit_describe_token(&change->new_token, &printer->new_token);
  if (printer->old_token.failed || printer->new_token.failed) return fail_no_memory(message);
  return printer->rows ? write_row(printer, change, message)
                       : write_lines(printer, change, message);
}

static void close_change_printer(ChangePrinter *printer) {
  row_writer_close(printer->rows);
  buffer_free(&printer->line);
  buffer_free(&printer->old_token);
  buffer_free(&printer->new_token);
}

static ExitStatus print_summary(const CompareTotals *totals) {
  const uint64_t *changes = totals->changes;
  fflush(stdout);
  if (!(changes[CHANGE_PACKAGE_ADDED] || changes[CHANGE_PACKAGE_REMOVED] ||
        changes[CHANGE_PACKAGE_CHANGED])) {
    print_line(stderr, "No differences in %s.", format_count(totals->files_compared, "file").text);
    return EXIT_DONE;
  }
  print_line(stderr, "Packages: %s added, %s removed, %s changed",
             format_number(changes[CHANGE_PACKAGE_ADDED]).text,
             format_number(changes[CHANGE_PACKAGE_REMOVED]).text,
             format_number(changes[CHANGE_PACKAGE_CHANGED]).text);
  print_line(
      stderr, "Files:    %s added, %s removed, %s changed, %s with the same bytes and other tokens",
      format_number(changes[CHANGE_FILE_ADDED]).text,
      format_number(changes[CHANGE_FILE_REMOVED]).text,
      format_number(changes[CHANGE_FILE_CHANGED]).text, format_number(changes[CHANGE_TOKENS]).text);
  return EXIT_FINDING;
}

static Status run_command(CommandContext *context, Message *message) {
  StringList operands = context->operands;
  SCOPED(snapshot_close) Snapshot old = {}, new = {};
  SCOPED(close_change_printer) ChangePrinter printer = {};
  TRY(snapshot_open(operands.items[0], &old, message));
  TRY(snapshot_open(operands.items[1], &new, message));
  if (is_format_specified)
    TRY(row_writer_open(get_row_style(), CHANGE_COLUMNS, COUNT_OF(CHANGE_COLUMNS), &printer.rows,
                        message));
  CompareRequest comparison = {&old, &new, .visit = print_change, .context = &printer};
  if (operands.count > 2) comparison.package = operands.items[2];
  if (operands.count > 3) comparison.path = operands.items[3];
  CompareTotals totals;
  TRY(compare_run(&comparison, &totals, message));
  if (printer.rows) TRY(row_writer_finish(printer.rows, message));
  return set_exit_status(context, print_summary(&totals));
}

const Command DIFF_COMMAND = {
    .name = "diff",
    .operands = {"OLD.db NEW.db [PACKAGE [PATH]]", .min_count = 2, .max_count = 4},
    .summary = "Compares two databases",
    .description =
        "Lists the packages and files that were added, removed and changed. If identical "
        "bytes produced different tokens, even under another path, it prints both "
        "versions of the first differing token. The exit status is 1 if anything differs.",
    .flags = {OPTIONAL_ROW_FLAGS},
    .examples = {{"Everything", "lexmill diff old.db new.db"},
                 {"One package, for a script", "lexmill diff --format jsonl old.db new.db zlib"}},
    .run = run_command,
};
