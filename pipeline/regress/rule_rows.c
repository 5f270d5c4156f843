#include "pipeline/regress/rule_rows.h"

#include "pipeline/rules/rule_scan.h"

typedef struct {
  Snapshot *snapshot;
  const RuleSet *rules;
  RuleRows *results;
} RuleRowCollector;

static Status add_row(Snapshot *snapshot, CheckRows *rows, const RuleFinding *finding,
                      Message *message) {
  CheckRow row = {.line = finding->location.line,
                  .col = finding->location.col,
                  .values_hash = finding->identity,
                  .values = arena_printf(&rows->strings, "%s", finding->message),
                  .fingerprint = finding->fingerprint,
                  .weight = 1};
  if (rows->count && rows->rows[rows->count - 1].file.id == finding->file->id)
    row.file = rows->rows[rows->count - 1].file;
  else
    TRY(file_reference_init(snapshot, rows, finding->package, finding->path, &row.file, message));
  if (!row.values || !ARRAY_RESERVE(rows->rows, rows->capacity, rows->count + 1))
    return fail_no_memory(message);
  rows->rows[rows->count++] = row;
  return STATUS_OK;
}

static Status collect_finding(void *context, const RuleFinding *finding, Message *message) {
  RuleRowCollector *collector = context;
  RuleRows *result = &collector->results[finding->rule - collector->rules->rules];
  CheckRows *rows = &result->rows;
  if (result->error) return STATUS_OK;
  if (!finding->error && rows->count < MAX_CHECK_ROWS)
    return add_row(collector->snapshot, rows, finding, message);
  result->error =
      finding->error ? arena_printf(&rows->strings, "%s/%s: %s", finding->package, finding->path,
                                    finding->error)
                     : arena_printf(&rows->strings, "it has more than %d findings", MAX_CHECK_ROWS);
  return result->error ? STATUS_OK : fail_no_memory(message);
}

Status rule_rows_collect(Snapshot *snapshot, const RuleSet *rules, const CheckOptions *options,
                         RuleRows results[], Message *message) {
  SCOPED(segment_cache_free)
  SegmentCache corpus = {.database = {.connection = snapshot->database.connection},
                         .jobs = options->jobs};
  SCOPED(file_filter_free) FileFilter filter = {};
  file_filter_reset(&filter);
  RuleRowCollector collector = {snapshot, rules, results};
  return rules_scan(&(RuleScan){rules, &corpus, &filter, .stop = options->stop,
                                .consume = collect_finding, .context = &collector},
                    message);
}
