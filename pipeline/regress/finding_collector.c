#include "pipeline/regress/finding_collector.h"

#include "base/shell_word.h"
#include "pipeline/compare/path_mapping.h"
#include "store/catalog/reader.h"

#include <inttypes.h>

// The database into which a finding's reproduction command ingests the package again.
constexpr char REPRODUCTION_DATABASE[] = "reproduce.db";

static void add_package_name(FindingCollector *collector, Map *names, const char *name) {
  collector->report->out_of_memory |= !map_put(names, name, 0);
}

static void add_unreadable_input(FindingCollector *collector, const char *package, const char *path,
                                 const char *reason) {
  RegressionReport *report = collector->report;
  regression_add_finding(report, &report->groups[CAUSE_UNREADABLE],
                         (Finding){package, path, .message = reason});
  add_package_name(collector, &collector->unreadable_packages, package);
}

struct PendingProblem {
  const char *package, *path, *message;
  Digest sha256;
};

static void defer_problem(FindingCollector *collector, const Input *input,
                          const InputProblem *problem) {
  RegressionReport *report = collector->report;
  if (!ARRAY_RESERVE(collector->problems, collector->problem_capacity,
                     collector->problem_count + 1)) {
    report->out_of_memory = true;
    return;
  }
  collector->problems[collector->problem_count++] = (PendingProblem){
      regression_copy_string(report, input->name), regression_copy_string(report, problem->path),
      regression_copy_string(report, problem->message), problem->sha256};
}

Status collect_lost_files(FindingCollector *collector, Snapshot *baseline, Message *message) {
  if (collector->report->out_of_memory) return fail_no_memory(message);
  if (!collector->problem_count) return STATUS_OK;
  SCOPED(package_pairs_free) PackagePairs pairs = {};
  TRY(package_pairs_load(baseline, &collector->current, &pairs, message));
  SCOPED(path_mapping_free) PathMapping mapping = {};
  const PairedPackage *mapped_package = nullptr;
  for (size_t i = 0; i < collector->problem_count; i++) {
    const PendingProblem *problem = &collector->problems[i];
    const PairedPackage *package = package_list_find(&pairs.new, problem->package);
    if (!package || !package->reference) continue;
    if (package != mapped_package) {
      path_mapping_free(&mapping);
      TRY(path_mapping_load(&pairs, package->reference, package, &mapping, message));
      mapped_package = package;
    }
    const char *old_path = path_mapping_translate(&mapping, problem->path, false, &pairs.strings);
    if (!old_path) return fail_no_memory(message);
    int64_t count;
    TRY(store_count_files_at(&baseline->database, package->reference->name, old_path,
                             &problem->sha256, &count, message));
    if (count) add_unreadable_input(collector, problem->package, problem->path, problem->message);
  }
  return STATUS_OK;
}

void finding_collector_free(FindingCollector *collector) {
  map_free(&collector->unreadable_packages);
  map_free(&collector->superseded_packages);
  free(collector->problems);
}

void collect_ingest_event(void *context, const IngestEvent *event) {
  FindingCollector *collector = context;
  if (event->kind == EVENT_FAILED) {
    Message description;
    message_set(&description, "%s: %s", event->input->path, event->text);
    add_unreadable_input(collector, event->input->name, nullptr, description.text);
  } else if (event->kind == EVENT_PROBLEM && event->problem->partial) {
    add_unreadable_input(collector, event->input->name, event->problem->path,
                         event->problem->message);
  } else if (event->kind == EVENT_PROBLEM && is_accidental_problem(event->problem)) {
    defer_problem(collector, event->input, event->problem);
  } else if (event->kind == EVENT_SUPERSEDED) {
    add_package_name(collector, &collector->superseded_packages, event->package);
  }
  if (collector->ingest->on_event) collector->ingest->on_event(collector->ingest->context, event);
}

static void append_flags(Buffer *command, const char *flag, const char *const *values,
                         size_t count) {
  for (size_t i = 0; i < count && values[i]; i++) {
    append_shell_word(command, flag);
    append_shell_word(command, values[i]);
  }
}

static void append_options(Buffer *command, const IngestOptions *options) {
  append_flags(command, "--exclude", options->excludes, options->exclude_count);
  append_flags(command, "--lang", options->languages, options->language_count);
  append_flags(command, "--encoding", &options->encoding, 1);
  append_flags(command, "--rev", &options->revision, 1);
  if (options->follow_links) append_shell_word(command, "--follow");
  if (options->no_default_excludes) append_shell_word(command, "--no-default-excludes");
  if (options->max_file_size != INGEST_DEFAULTS.max_file_size)
    buffer_printf(command, " --max-file-size %" PRIu64, options->max_file_size);
  if (options->max_nesting != INGEST_DEFAULTS.max_nesting)
    buffer_printf(command, " --max-nesting %u", options->max_nesting);
  if (options->max_unpacked)
    buffer_printf(command, " --max-unpacked %" PRIu64, options->max_unpacked);
}

// Unless the current database is kept, appends a command that ingests `package` with this run's
// options, followed by " && ". Returns the database path for the next command to use.
static const char *append_ingest_command(FindingCollector *collector, const char *package,
                                         Buffer *command) {
  if (collector->output_path) return collector->output_path;
  const IngestOptions *options = &collector->ingest->options;
  SCOPED_QUERY row = QUERY(&collector->current.database,
                           "SELECT origin FROM packages WHERE name = ?", sql_text(package));
  if (!query_next(&row)) return REPRODUCTION_DATABASE; // the finding has no ingest command
  const char *origin = query_get_text(&row, 0);
  size_t suffix_length = options->revision ? strlen(options->revision) + 1 : 0;
  int length = (int)(strlen(origin) - min_size(suffix_length, strlen(origin)));
  SCOPED(buffer_free) Buffer input = {};
  if (!strchr(package, '=')) buffer_printf(&input, "%s=", package);
  buffer_printf(&input, "%.*s", length, origin);
  buffer_printf(command, "lexmill ingest --db %s --force --engine %s", REPRODUCTION_DATABASE,
                ENGINE_NAMES[collector->report->ingest.engine.kind]);
  append_options(command, options);
  if (*package == '-') append_shell_word(command, "--");
  if (!input.failed) append_shell_word(command, (const char *)input.bytes);
  command->failed |= input.failed;
  buffer_printf(command, " && ");
  return REPRODUCTION_DATABASE;
}

static Status set_differing_tokens(FindingCollector *collector, Finding *finding, int64_t file_id,
                                   const AuditToken *expected, const AuditToken *actual,
                                   Message *message) {
  SCOPED(buffer_free) Buffer text = {};
  audit_describe_token(expected, &text);
  finding->expected = regression_take_string(collector->report, &text);
  audit_describe_token(actual, &text);
  finding->actual = regression_take_string(collector->report, &text);
  const AuditToken *located_token = actual->present ? actual : expected;
  finding->line = located_token->line;
  finding->col = located_token->col;
  return regression_set_source_line(collector->report, finding, &collector->current, file_id,
                                    message);
}

void collect_audit_finding(void *context, const AuditFinding *audit) {
  FindingCollector *collector = context;
  RegressionReport *report = collector->report;
  Message description, unused; // on failure, the finding has no source line
  if (audit->kind == FINDING_TOKEN)
    message_set(&description, "token %u differs from the reference lexer's", audit->seq);
  else
    message_set(&description, "%s", audit->message);
  if (audit->file_count > 1)
    message_prefix(&description, "in %" PRIu64 " files", audit->file_count);
  Finding *finding =
      regression_add_finding(report, &report->groups[CAUSE_AUDIT],
                             (Finding){audit->package, audit->path, .message = description.text});
  if (!finding || (!audit->package && !collector->output_path)) return;

  SCOPED(buffer_free) Buffer command = {};
  audit_describe_command(append_ingest_command(collector, audit->package, &command), audit,
                         &command);
  finding->command = regression_take_string(report, &command);
  if (audit->kind != FINDING_TOKEN) return;
  int64_t file_id = 0;
  if (audit->path)
    (void)store_find_file(&collector->current.database, audit->package, audit->path, &file_id,
                          &unused);
  (void)set_differing_tokens(collector, finding, file_id, &audit->replayed, &audit->stored,
                             &unused);
}

static Status add_token_difference(FindingCollector *collector, const DatabaseChange *change,
                                   Message *message) {
  RegressionReport *report = collector->report;
  Message description;
  message_set(&description, "token %u differs from the baseline's", change->seq);
  Finding *finding =
      regression_add_finding(report, &report->groups[CAUSE_TOKENS],
                             (Finding){change->package, change->path, .message = description.text});
  if (!finding) return STATUS_OK;
  SCOPED(buffer_free) Buffer command = {};
  const char *database = append_ingest_command(collector, change->package, &command);
  buffer_printf(&command, "lexmill diff");
  append_shell_word(&command, collector->baseline_path);
  append_shell_word(&command, database);
  if (*change->package == '-' || *change->path == '-') append_shell_word(&command, "--");
  append_shell_word(&command, change->package);
  append_shell_word(&command, change->path);
  finding->command = regression_take_string(report, &command);
  return set_differing_tokens(collector, finding, change->file_id, &change->old_token,
                              &change->new_token, message);
}

// A package with no files also counts as missing, as when its file system is not mounted.
static void add_missing_package(FindingCollector *collector, const DatabaseChange *change) {
  if (map_get(&collector->unreadable_packages, change->package) != MAP_ABSENT) return;
  const char *description = change->emptied ? "it has no file left"
                                            : "it is in the baseline but not in the current inputs";
  regression_add_finding(collector->report, &collector->report->groups[CAUSE_MISSING_PACKAGE],
                         (Finding){change->package, .message = description});
}

Status collect_database_change(void *context, const DatabaseChange *change, Message *message) {
  FindingCollector *collector = context;
  if (change->kind == CHANGE_TOKENS) return add_token_difference(collector, change, message);
  bool is_missing = change->kind == CHANGE_PACKAGE_REMOVED &&
                    map_get(&collector->superseded_packages, change->package) == MAP_ABSENT;
  if (is_missing || change->emptied)
    add_missing_package(collector, change);
  else if (change->kind != CHANGE_PACKAGE_CHANGED || change->old_package)
    regression_add_change(collector->report, change);
  return STATUS_OK;
}
