#include "query/search/search.h"

#include "base/random.h"
#include "cli/flags.h"
#include "cli/match_printer.h"
#include "cli/query_common.h"
#include "cli/search_common.h"
#include "cli/terminal.h"

#include <signal.h>
#include <sys/random.h>

static bool count_only, by_package, is_seed_specified;
static uint64_t sample_size, seed;

static const Flag FLAGS[] = {
    {"count", nullptr, "Print only the number of matches", .boolean = &count_only},
    {"by-package", nullptr, "Count the matches and their files in each package",
     .boolean = &by_package},
    {"sample", "N", "Print N of the matches, chosen at random", .number = &sample_size,
     .minimum = 1},
    {"seed", "N", "Random seed, for a reproducible sample", .number = &seed,
     .is_specified = &is_seed_specified},
    {0},
};

typedef struct {
  SegmentCache corpus;
  PatternSearch search;
  _Atomic int64_t failed_file_id;
  FileFilter filter;
  uint64_t match_count; // in the files before the current one

  MatchPrinter printer;
  MatchRow row;

  Random random;
  MatchRow *sample;
  size_t sample_count, sample_capacity;
} SearchSession;

// Called once for each file that has matches.
typedef Status MatchConsumer(SearchSession *session, const ScanItem *item, size_t file_index,
                             Message *message);

static void add_failed_path(SearchSession *session, Message *message) {
  SCOPED_QUERY row =
      QUERY(&session->corpus.database, "SELECT package, path FROM files WHERE id = ?",
            sql_integer(session->failed_file_id));
  if (query_next(&row))
    message_prefix(message, "%s/%s", query_get_text(&row, 0), query_get_text(&row, 1));
}

// Counts the matches in the selected files, and passes them to `consume` unless it is null.
static Status scan_matches(SearchSession *session, MatchDetail detail, MatchConsumer *consume,
                           Message *message) {
  session->search.detail = detail;
  session->search.failed_file_id = &session->failed_file_id;
  ScanTask work = search_create_task(search_run_item, &session->search);
  SCOPED_POINTER(scan_close) Scan *scan = nullptr;
  TRY(scan_open(&session->corpus, &work, &scan, message));
  TRY(search_start(&session->search, scan, &session->filter, message));
  for (ScanItem *item;;) {
    Status status = scan_next(scan, &item, message);
    if (status == STATUS_LIMIT) add_failed_path(session, message);
    if (status != STATUS_OK || !item) return status;
    for (size_t file_index = 0; file_index < item->file_count; file_index++) {
      if (consume) TRY(consume(session, item, file_index, message));
      session->match_count += search_count_matches(item, file_index);
    }
  }
}

static Status fill_row(SearchSession *session, MatchRow *row, const ScanItem *item,
                       size_t file_index, uint32_t index, Message *message) {
  PatternMatch match = search_get_match(item, file_index, index);
  return match_row_fill(row, &session->printer, &session->corpus, &item->files[file_index], &match,
                        message);
}

static Status print_matches(SearchSession *session, const ScanItem *item, size_t file_index,
                            Message *message) {
  for (uint32_t i = 0; i < search_count_matches(item, file_index); i++) {
    TRY(fill_row(session, &session->row, item, file_index, i, message));
    TRY(match_printer_write(&session->printer, &session->row, message));
  }
  if (file_index + 1 < item->file_count) return STATUS_OK;
  return match_printer_flush(&session->printer, message);
}

// Reservoir sampling: the nth match replaces a random entry with probability sample_size / n.
static Status sample_matches(SearchSession *session, const ScanItem *item, size_t file_index,
                             Message *message) {
  for (uint32_t i = 0, count = search_count_matches(item, file_index); i < count; i++) {
    uint64_t slot_index = session->match_count + i;
    if (slot_index >= sample_size) {
      slot_index = random_below(&session->random, slot_index + 1);
    } else {
      if (!ARRAY_RESERVE(session->sample, session->sample_capacity, slot_index + 1))
        return fail_no_memory(message);
      session->sample[session->sample_count++] = (MatchRow){};
    }
    if (slot_index < sample_size)
      TRY(fill_row(session, &session->sample[slot_index], item, file_index, i, message));
  }
  return STATUS_OK;
}

static int compare_rows(const void *left, const void *right) {
  const MatchRow *a = left, *b = right;
  if (a->file_id != b->file_id) return a->file_id < b->file_id ? -1 : 1;
  return (a->seq > b->seq) - (a->seq < b->seq);
}

static Status print_sample(SearchSession *session, Message *message) {
  TRY(scan_matches(session, DETAIL_SPAN, sample_matches, message));
  if (session->sample_count)
    qsort(session->sample, session->sample_count, sizeof *session->sample, compare_rows);
  for (size_t i = 0; i < session->sample_count; i++)
    TRY(match_printer_write(&session->printer, &session->sample[i], message));
  return STATUS_OK;
}

static Status print_count(SearchSession *session, Message *message) {
  TRY(scan_matches(session, DETAIL_COUNT, nullptr, message));
  RowStyle style = is_format_specified ? get_row_style() : (RowStyle){stdout, FORMAT_TSV, true};
  SCOPED_POINTER(row_writer_close) RowWriter *writer = nullptr;
  TRY(row_writer_open(style, (const char *[]){"matches"}, 1, &writer, message));
  TRY(row_writer_write(writer, (Cell[]){make_integer_cell((int64_t)session->match_count)},
                       message));
  return row_writer_finish(writer, message);
}

static Status add_package_counts(SearchSession *session, const ScanItem *item, size_t file_index,
                                 Message *message) {
  return EXECUTE(&session->corpus.database, message,
                 "INSERT INTO counts VALUES (?1, ?2, 1) "
                 "ON CONFLICT DO UPDATE SET matches = matches + ?2, files = files + 1",
                 sql_integer(item->files[file_index].package),
                 sql_count(search_count_matches(item, file_index)));
}

static Status print_package_counts(SearchSession *session, Message *message) {
  Database *database = &session->corpus.database;
  TRY(database_execute_script(
      database, "CREATE TEMP TABLE counts (package INTEGER PRIMARY KEY, matches, files)", message));
  TRY(scan_matches(session, DETAIL_COUNT, add_package_counts, message));
  const char *error_position;
  return print_query(database->connection,
                     "SELECT name AS package, matches, files FROM counts "
                     "JOIN packages ON id = counts.package ORDER BY matches DESC, name",
                     get_row_style(), &error_position, message);
}

// Explains a search without a match, if its pattern or its file selection is probably a mistake.
static Status print_hints(SearchSession *session, const char *pattern, Message *message) {
  const char *ellipsis = strstr(pattern, "...");
  while (ellipsis && ellipsis > pattern && ellipsis[-1] == '$')
    ellipsis = strstr(ellipsis + 3, "...");
  if (ellipsis)
    report_error("hint: ... matches only itself; write $$$ for any balanced tokens, or $... to "
                 "also enter brackets");
  if (strstr(pattern, ":[")) report_error("hint: a wildcard is written $NAME, not :[name]");
  return report_empty_selection(&session->corpus, message);
}

static Status search_database(SearchSession *session, Message *message) {
  TRY(build_file_filter(&session->filter, message));
  if (by_package) return print_package_counts(session, message);
  if (count_only) return print_count(session, message);
  TRY(match_printer_open(&session->printer, message));
  TRY(sample_size ? print_sample(session, message)
                  : scan_matches(session, DETAIL_LOCATION, print_matches, message));
  return match_printer_finish(&session->printer, message);
}

static void close_session(SearchSession *session) {
  file_filter_free(&session->filter);
  match_printer_close(&session->printer);
  match_row_free(&session->row);
  for (size_t i = 0; i < session->sample_count; i++) match_row_free(&session->sample[i]);
  free(session->sample);
  segment_cache_free(&session->corpus);
}

// No cleanup is needed, so SIGINT and SIGPIPE keep their default action.
static Status run_command(CommandContext *context, Message *message) {
  signal(SIGPIPE, SIG_DFL);
  if (sample_size && (count_only || by_package))
    return fail(message, STATUS_USAGE,
                "--sample prints matches, so it cannot be combined with --count or --by-package");
  if (is_context_specified && (count_only || by_package))
    return fail(message, STATUS_USAGE,
                "-A, -B and -C print matches, so they exclude --count and --by-package");
  const char *source = context->operands.items[0];
  SCOPED_POINTER(pattern_free) Pattern *pattern = nullptr;
  size_t error_offset;
  if (pattern_compile(text_from_string(source), &pattern, &error_offset, message) != STATUS_OK) {
    report_error("bad pattern: %s", message->text);
    print_caret(source, error_offset);
    return set_exit_status(context, EXIT_FAILED);
  }
  SCOPED(store_close) Database database = {};
  bool is_partial;
  StringList inputs = {context->operands.items + 1, context->operands.count - 1};
  SourceFilter source_filter = {};
  for (Language language = 0; language < LANGUAGE_COUNT; language++)
    source_filter_add(&source_filter, language, &pattern->sequences[language]);
  TRY(open_searched_database(inputs, &source_filter, &database, &is_partial, message));
  if (!is_seed_specified) getentropy(&seed, sizeof seed);
  SCOPED(close_session)
  SearchSession session = {
      .corpus = {.database = {.connection = database.connection}, .jobs = get_job_count()},
      .search = {.pattern = pattern, .seqs = FULL_RANGE},
      .random = {seed}};
  TRY(search_database(&session, message));
  if (!session.match_count) TRY(print_hints(&session, source, message));
  if (is_partial) return set_exit_status(context, EXIT_PARTIAL);
  return set_exit_status(context, session.match_count ? EXIT_DONE : EXIT_FINDING);
}

const Command SEARCH_COMMAND = {
    .name = "search",
    .operands = {"PATTERN [INPUT...]", .min_count = 1, .max_count = UNLIMITED_OPERANDS},
    .summary = "Finds sequences of tokens",
    .description =
        "A pattern is C or Rust with wildcards. It is matched token by token, ignoring whitespace "
        "and comments, in macros too. Each match is printed as package/path:line:col: text, or as "
        "a row if --format is given. The exit status is 1 if there is none.\n"
        "The inputs are searched if there are any, and otherwise the database.\n"
        "$X or $_ is one expression or type, and a repeated capture must match equal text. $$$ or "
        "$$$X is any balanced run of tokens, and $... a run that also enters brackets. ${X:token} "
        "is any one token, ${X:string} a token of that kind, and ${X~regex} one whose whole text "
        "matches. \\$ is a dollar sign.\n"
        "Put the pattern in single quotes, and after -- if it looks like a flag.",
    .flags = {FLAGS, SELECTION_FLAGS, CONTEXT_FLAGS, OPTIONAL_ROW_FLAGS, DATABASE_FLAGS,
              JOBS_FLAGS},
    .examples = {{"Calls, with any further arguments", "lexmill search 'memcpy($D, $$$)'"},
                 {"A directory, with no database",
                  "lexmill search -C 2 'free($P); $... $P->$_' src/"},
                 {"Octal literals per package", "lexmill search --by-package '${N~0[0-7]+}'"},
                 {"Ten unsafe blocks", "lexmill search --sample 10 'unsafe { $$$ }'"},
                 {"The captures, as JSON", "lexmill search --format jsonl 'if ($A == $$$B)'"}},
    .run = run_command,
};
