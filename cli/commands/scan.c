#include "cli/flags.h"
#include "cli/match_printer.h"
#include "cli/report/sarif.h"
#include "cli/rule_tester.h"
#include "cli/search_common.h"
#include "cli/terminal.h"
#include "pipeline/rules/rule_scan.h"
#include "store/catalog/open.h"

#include <inttypes.h>
#include <signal.h>

enum { FORMAT_SARIF = FORMAT_COUNT, FLUSH_BYTES = 1 << 16 };

// Those of RowFormat, in order, and then sarif.
static const char *const SCAN_FORMAT_NAMES[] = {"table", "csv", "tsv", "json", "jsonl", "sarif"};
static_assert(COUNT_OF(SCAN_FORMAT_NAMES) == FORMAT_SARIF + 1);

static const char *const FINDING_COLUMNS[] = {
    "file_id",  "package", "path",     "line",    "col",      "seq",        "text",
    "captures", "rule",    "severity", "message", "function", "fingerprint"};

static StringList rule_paths;
static bool runs_tests, no_header;
static int format = -1;

static const Flag FLAGS[] = {
    {"rules", "FILE", "A YAML file of rules, or a directory of them", .list = &rule_paths,
     .required = true},
    {"test", nullptr, "Check each rule against its own examples", .boolean = &runs_tests},
    {"format", "NAME", "Write rows or SARIF instead of the default text", .choice = &format,
     CHOICES(SCAN_FORMAT_NAMES)},
    {"no-header", nullptr, "Omit the column names", .boolean = &no_header},
    {0},
};

typedef struct {
  SegmentCache corpus;
  FileFilter filter;
  RowWriter *rows;
  SarifLog sarif;
  MatchContext context;
  Buffer output, text, captures;
  uint64_t finding_count;
  bool is_partial;
} ScanSession;

static void close_session(ScanSession *session) {
  row_writer_close(session->rows);
  match_context_free(&session->context);
  buffer_free(&session->output);
  buffer_free(&session->text);
  buffer_free(&session->captures);
  file_filter_free(&session->filter);
  segment_cache_free(&session->corpus);
}

static void append_text(Buffer *line, const char *prefix, const char *text) {
  buffer_append_string(line, prefix);
  append_escaped(line, text, strlen(text));
}

static Status append_line(ScanSession *session, const RuleFinding *finding, Message *message) {
  Buffer *line = &session->output;
  bool coloured = session->context.coloured;
  if (is_context_specified && session->finding_count > 1) buffer_append_string(line, "\n");
  append_text(line, coloured ? PATH_COLOUR : "", finding->package);
  append_text(line, "/", finding->path);
  buffer_printf(line, "%s:%" PRIu32 ":%" PRIu32 ": %s", coloured ? NO_COLOUR : "",
                finding->location.line, finding->location.col,
                SEVERITY_NAMES[finding->rule->severity]);
  append_text(line, ": ", finding->message);
  if (finding->function) append_text(line, ", in ", finding->function);
  buffer_printf(line, " [%s]\n", finding->rule->id);
  if (!is_context_specified) return STATUS_OK;
  return match_context_append(&session->context, &session->corpus.database, &finding->match, line,
                              message);
}

static Status write_row(ScanSession *session, const RuleFinding *finding, Message *message) {
  Database *database = &session->corpus.database;
  session->text.size = session->captures.size = 0;
  TRY(match_append_text(&finding->match, database, PLAIN_STYLE, &session->text, message));
  TRY(match_append_captures(&finding->match, database, &session->captures, message));
  char fingerprint[sizeof "0123456789abcdef"];
  snprintf(fingerprint, sizeof fingerprint, "%016" PRIx64, finding->fingerprint);
  const Cell cells[COUNT_OF(FINDING_COLUMNS)] = {
      make_integer_cell(finding->file->id),
      make_string_cell(finding->package),
      make_string_cell(finding->path),
      make_integer_cell(finding->location.line),
      make_integer_cell(finding->location.col),
      make_integer_cell(finding->match.span.begin.seq),
      make_text_cell(session->text.bytes, session->text.size),
      {CELL_JSON, .bytes = session->captures.bytes, .size = session->captures.size},
      make_string_cell(finding->rule->id),
      make_string_cell(SEVERITY_NAMES[finding->rule->severity]),
      make_string_cell(finding->message),
      make_string_cell(finding->function),
      make_string_cell(fingerprint),
  };
  return row_writer_write(session->rows, cells, message);
}

static Status print_finding(void *context, const RuleFinding *finding, Message *message) {
  ScanSession *session = context;
  const Rule *rule = finding->rule;
  if (finding->error) {
    report_error("%s/%s: rule %s: %s", finding->package, finding->path, rule->id, finding->error);
    session->is_partial = true;
    return STATUS_OK;
  }
  session->finding_count++;
  if (session->rows) return write_row(session, finding, message);
  if (format == FORMAT_SARIF)
    sarif_add_result(&session->sarif,
                     &(SarifResult){rule->id, SEVERITY_NAMES[rule->severity], finding->message,
                                    finding->package, finding->path, finding->function,
                                    finding->location.line, finding->character_col,
                                    finding->end_line, .fingerprint = finding->fingerprint});
  else
    TRY(append_line(session, finding, message));
  bool is_buffered = session->output.size < FLUSH_BYTES && !session->context.coloured;
  return is_buffered ? STATUS_OK : flush_buffer(stdout, &session->output, message);
}

static Status scan_database(ScanSession *session, const RuleSet *rules, Message *message) {
  session->context.coloured = is_colour_enabled(stdout);
  session->sarif.text = &session->output;
  for (const Rule *rule = rules->rules;
       format == FORMAT_SARIF && rule < rules->rules + rules->count; rule++)
    sarif_add_rule(&session->sarif, rule->id, SEVERITY_NAMES[rule->severity], rule->message);
  if (format >= 0 && format != FORMAT_SARIF)
    TRY(row_writer_open((RowStyle){stdout, (RowFormat)format, no_header}, FINDING_COLUMNS,
                        COUNT_OF(FINDING_COLUMNS), &session->rows, message));
  TRY(build_file_filter(&session->filter, message));
  TRY(rules_scan(&(RuleScan){rules, &session->corpus, &session->filter,
                             .computes_regions = format == FORMAT_SARIF, .consume = print_finding,
                             .context = session},
                 message));
  if (!session->finding_count) TRY(report_empty_selection(&session->corpus, message));
  if (session->rows) return row_writer_finish(session->rows, message);
  if (format == FORMAT_SARIF) sarif_finish(&session->sarif, !session->is_partial);
  return flush_buffer(stdout, &session->output, message);
}

static Status run_command(CommandContext *context, Message *message) {
  signal(SIGPIPE, SIG_DFL);
  if (is_context_specified && format >= 0)
    return fail(message, STATUS_USAGE, "-A, -B and -C print lines, so they exclude --format");
  if (runs_tests && (context->operands.count || is_database_specified))
    return fail(message, STATUS_USAGE, "--test reads the rules' examples, not INPUT or --db");
  SCOPED(rule_set_free) RuleSet rules = {};
  for (size_t i = 0; i < rule_paths.count; i++)
    TRY(rule_set_load(&rules, rule_paths.items[i], message));
  if (runs_tests) {
    size_t failure_count = 0;
    TRY(test_rules(&rules, &failure_count, message));
    return set_exit_status(context, failure_count ? EXIT_FINDING : EXIT_DONE);
  }
  SCOPED(store_close) Database database = {};
  bool is_partial;
  SourceFilter source_filter = {};
  for (const Rule *rule = rules.rules; rule < rules.rules + rules.count; rule++)
    for (size_t i = 0; i < rule->branch_count; i++)
      source_filter_add(&source_filter, rule->branches[i].language, rule->branches[i].pattern);
  TRY(open_searched_database(context->operands, &source_filter, &database, &is_partial, message));
  SCOPED(close_session)
  ScanSession session = {
      .corpus = {.database = {.connection = database.connection}, .jobs = get_job_count()},
      .is_partial = is_partial};
  TRY(scan_database(&session, &rules, message));
  if (session.is_partial) return set_exit_status(context, EXIT_PARTIAL);
  return set_exit_status(context, session.finding_count ? EXIT_FINDING : EXIT_DONE);
}

const Command SCAN_COMMAND = {
    .name = "scan",
    .operands = {"[INPUT...]", .max_count = UNLIMITED_OPERANDS},
    .summary = "Runs rules, and reports their findings",
    .description =
        "A rule is a search pattern with conditions, a message and examples, written in YAML. The "
        "inputs are scanned if there are any, and otherwise the database. A comment "
        "`lexmill-ignore: ID` suppresses a finding.\n"
        "The exit status is 1 if there is a finding or a failed example, and 3 if an input could "
        "not be read or a rule exceeded a limit on some file.",
    .flags = {FLAGS, SELECTION_FLAGS, CONTEXT_FLAGS, DATABASE_FLAGS, JOBS_FLAGS},
    .examples = {{"The starter rules, on a directory",
                  "lexmill scan --rules /usr/share/lexmill/rules src/"},
                 {"For a code scanning service", "lexmill scan --rules rules/ --format sarif ."},
                 {"The examples in a rule file", "lexmill scan --rules mine.yml --test"}},
    .run = run_command,
};
