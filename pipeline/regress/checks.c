#include "pipeline/regress/checks.h"

#include "base/directory_walk.h"
#include "ingest/text_file.h"
#include "pipeline/regress/rule_rows.h"
#include "query/sql/sql_text.h"
#include "query/sql/tables.h"

#include <strings.h>

constexpr char CHECK_SUFFIX[] = ".sql";

static Status load_rules(CheckList *list, const WalkEntry *file, Message *message) {
  Status status = rule_set_load_file(&list->rules, file->path, message);
  if (status == STATUS_OK || status == STATUS_NO_MEMORY) return status;
  SqlCheck check = {arena_printf(&list->strings, "%s", file->path),
                    arena_printf(&list->strings, "%s", file->relative_path),
                    .read_error = arena_printf(&list->strings, "%s", message->text)};
  if (!check.path || !check.name || !check.read_error ||
      !ARRAY_RESERVE(list->checks, list->capacity, list->count + 1))
    return fail_no_memory(message);
  list->checks[list->count++] = check;
  return STATUS_OK;
}

static Status load_check(void *context, const WalkEntry *file, Message *message) {
  CheckList *list = context;
  if (file->error) return fail(message, STATUS_IO, "%s: %s", file->path, strerror(file->error));
  if (is_rule_file_name(file->path)) return load_rules(list, file, message);
  size_t name_length =
      strlen(file->relative_path) - min_size(strlen(file->relative_path), strlen(CHECK_SUFFIX));
  if (strcasecmp(file->relative_path + name_length, CHECK_SUFFIX) != 0) return STATUS_OK;
  if (!ARRAY_RESERVE(list->checks, list->capacity, list->count + 1)) return fail_no_memory(message);
  SqlCheck *check = &list->checks[list->count++];
  *check = (SqlCheck){.path = arena_printf(&list->strings, "%s", file->path),
                      .name = arena_copy(&list->strings, file->relative_path, name_length)};
  SCOPED(buffer_free) Buffer text = {};
  if (text_file_read(file->path, &INGEST_DEFAULTS, &text, message) == STATUS_OK) {
    sql_normalize_comments((char *)text.bytes);
    check->sql = arena_printf(&list->strings, "%s", (const char *)text.bytes);
  } else {
    check->read_error = arena_printf(&list->strings, "%s", message->text);
  }
  bool allocated = check->path && check->name && (check->sql || check->read_error);
  return allocated ? STATUS_OK : fail_no_memory(message);
}

Status checks_load(const char *directory, CheckList *list, Message *message) {
  TRY_WITH_PREFIX(
      directory_walk(directory, WALK_SKIP_HIDDEN | WALK_FOLLOW_LINKS, load_check, list, message),
      message, "--checks");
  if (list->count || list->rules.count) return STATUS_OK;
  if (!ARRAY_RESERVE(list->checks, list->capacity, 1)) return fail_no_memory(message);
  list->checks[list->count++] =
      (SqlCheck){directory, directory,
                 .read_error = "the --checks directory has no .sql file and no rule file"};
  return STATUS_OK;
}

void checks_free(CheckList *list) {
  free(list->checks);
  rule_set_free(&list->rules);
  arena_free(&list->strings);
}

// The result of a check on one database. Each has its own connection, which isolates TEMP tables.
typedef struct {
  Snapshot snapshot;
  CheckRows rows;
} CheckResult;

static int should_stop(void *stop) { return *(const atomic_bool *)stop; }

static Status run_on_database(CheckResult *result, const char *path, const CheckOptions *options,
                              const char *sql, bool weighted, Message *message) {
  enum { STOP_POLL_INTERVAL_STEPS = 1000 };
  TRY(snapshot_open(path, &result->snapshot, message));
  Database *database = &result->snapshot.database;
  TRY(database_check_result(database, tables_register(database->connection, options->jobs),
                            message));
  if (options->stop)
    sqlite3_progress_handler(database->connection, STOP_POLL_INTERVAL_STEPS, should_stop,
                             (void *)options->stop);
  return check_rows_collect(&result->snapshot, sql, weighted, &result->rows, message);
}

static void close_check_result(CheckResult *result) {
  check_rows_free(&result->rows);
  snapshot_close(&result->snapshot);
}

static Status record_new_rows(Snapshot *baseline, CheckRows *old, Snapshot *current, CheckRows *new,
                              RegressionReport *report, FindingGroup *group, Message *message) {
  TRY(pair_rows(baseline, old, current, new, message));
  for (size_t i = 0; i < old->count; i++) group->cleared_count += old->rows[i].unpaired_weight;
  for (size_t i = 0; i < new->count; i++) {
    const CheckRow *row = &new->rows[i];
    group->known_count += row->weight - row->unpaired_weight;
    if (!row->unpaired_weight) continue;
    Message description;
    message_set(&description, "%s, and %zu more after it", row->values,
                (size_t)row->unpaired_weight - 1);
    Finding finding = {row->file.package,
                       row->file.path,
                       row->line,
                       row->col,
                       .message = row->unpaired_weight > 1 ? description.text : row->values,
                       .fingerprint = row->fingerprint};
    group->count += row->unpaired_weight - 1;
    TRY(regression_set_source_line(report, regression_add_finding(report, group, finding), current,
                                   row->file.id, message));
  }
  return STATUS_OK;
}

static bool is_check_error(Status status) {
  return status == STATUS_USAGE || status == STATUS_LIMIT;
}

// If `sql` runs on the current database but fails on the baseline, and `baseline_error` is not
// null, it receives the error and all current rows count as new. The baseline can then still be
// replaced.
static Status evaluate_check(const CheckOptions *options, const char *sql, bool weighted,
                             RegressionReport *report, FindingGroup *group, Message *baseline_error,
                             Message *message) {
  SCOPED(close_check_result) CheckResult new = {}, old = {};
  TRY(run_on_database(&new, options->current, options, sql, weighted, message));
  if (options->baseline) {
    Status status = run_on_database(&old, options->baseline, options, sql, weighted, message);
    if (status != STATUS_OK) message_prefix(message, "on the baseline");
    if (baseline_error && is_check_error(status)) {
      *baseline_error = *message;
      check_rows_free(&old.rows);
    } else {
      TRY(status);
    }
  }
  return record_new_rows(&old.snapshot, &old.rows, &new.snapshot, &new.rows, report, group,
                         message);
}

static Status run_check(const SqlCheck *check, const CheckOptions *options,
                        RegressionReport *report, Message *message) {
  regression_add_group(report, CAUSE_CHECK, check->name);
  if (report->out_of_memory) return fail_no_memory(message);
  FindingGroup *group = &report->groups[report->group_count - 1];
  Message error = {};
  Status status = STATUS_USAGE;
  if (check->sql)
    status = evaluate_check(options, check->sql, false, report, group, &error, message);
  else
    message_set(message, "%s", check->read_error);
  if (status != STATUS_OK && !is_check_error(status)) return status;
  if (status != STATUS_OK) {
    group->skip_reason = "it failed to run";
    error = *message;
  }
  if (*error.text)
    regression_add_finding(report, &report->groups[CAUSE_BROKEN_CHECK],
                           (Finding){.path = check->path, .message = error.text});
  return STATUS_OK;
}

// The findings of all rules on one database.
typedef struct {
  Snapshot snapshot;
  RuleRows *results;
  size_t count, capacity;
} RuleResults;

static void close_rule_results(RuleResults *rules) {
  for (size_t i = 0; i < rules->count; i++) check_rows_free(&rules->results[i].rows);
  free(rules->results);
  snapshot_close(&rules->snapshot);
}

// If `path` is null, every rule has no findings.
static Status run_rules_on_database(RuleResults *result, const char *path, const RuleSet *rules,
                                    const CheckOptions *options, Message *message) {
  if (!ARRAY_RESERVE(result->results, result->capacity, rules->count))
    return fail_no_memory(message);
  while (result->count < rules->count) result->results[result->count++] = (RuleRows){};
  if (!path) return STATUS_OK;
  TRY(snapshot_open(path, &result->snapshot, message));
  return rule_rows_collect(&result->snapshot, rules, options, result->results, message);
}

static Status run_rules(const RuleSet *rules, const CheckOptions *options, RegressionReport *report,
                        Message *message) {
  SCOPED(close_rule_results) RuleResults new = {}, old = {};
  TRY(run_rules_on_database(&new, options->current, rules, options, message));
  TRY_WITH_PREFIX(run_rules_on_database(&old, options->baseline, rules, options, message), message,
                  "on the baseline");
  for (size_t i = 0; i < rules->count; i++) {
    const Rule *rule = &rules->rules[i];
    regression_add_group(report, CAUSE_CHECK, rule->id);
    if (report->out_of_memory) return fail_no_memory(message);
    FindingGroup *group = &report->groups[report->group_count - 1];
    group->severity = SEVERITY_NAMES[rule->severity];
    const char *error = new.results[i].error ? new.results[i].error : old.results[i].error;
    if (new.results[i].error)
      group->skip_reason = "it failed to run";
    else
      TRY(record_new_rows(&old.snapshot, &old.results[i].rows, &new.snapshot, &new.results[i].rows,
                          report, group, message));
    if (!error) continue;
    Message description;
    message_set(&description, "rule %s: %s%s", rule->id,
                group->skip_reason ? "" : "on the baseline: ", error);
    regression_add_finding(
        report, &report->groups[CAUSE_BROKEN_CHECK],
        (Finding){.path = rule->path, .line = (uint32_t)rule->line, .message = description.text});
  }
  return STATUS_OK;
}

Status checks_run(const CheckList *list, const CheckOptions *options, RegressionReport *report,
                  Message *message) {
  // The excluded codes make a run incomplete regardless of the baseline, and are reported as
  // CAUSE_UNREADABLE.
  TRY(evaluate_check(
      options, "SELECT package, path, line, message, count FROM problems WHERE code = 'lexical'",
      true, report, &report->groups[CAUSE_LEXICAL], nullptr, message));
  TRY(evaluate_check(
      options,
      "SELECT package, path, line, message, count FROM problems WHERE path IS NOT NULL"
      " AND code NOT IN ('lexical', 'unreadable', 'limit', 'encoding')",
      true, report, &report->notes, nullptr, message));
  for (size_t i = 0; i < list->count; i++)
    TRY(run_check(&list->checks[i], options, report, message));
  return list->rules.count ? run_rules(&list->rules, options, report, message) : STATUS_OK;
}
