#include "cli/flags.h"
#include "cli/maintenance_common.h"
#include "cli/measure_common.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "pipeline/measure/update.h"

static Status merge_databases(Writer *writer, StringList paths, Message *message) {
  MergeTotals totals;
  TRY(store_merge(writer, paths.items, paths.count, &totals, message));
  MetricUpdateRequest update = {get_job_count(), signals_install_handlers(),
                                .on_note = print_metrics_note};
  TRY(metrics_import(writer, paths.items, paths.count, &update, message));
  message_set(message, "Merged %s with %s from %s (already present: %s, %s)",
              format_count(totals.packages, "package").text,
              format_count(totals.files, "file").text, format_count(paths.count, "database").text,
              format_count(totals.packages_skipped, "package").text,
              format_count(totals.contents_shared, "shared file").text);
  return STATUS_OK;
}

static Status run_command(CommandContext *context, Message *message) {
  return run_maintenance(merge_databases, context->operands, false, message);
}

const Command MERGE_COMMAND = {
    .name = "merge",
    .operands = {"DB...", .min_count = 1, .max_count = UNLIMITED_OPERANDS},
    .summary = "Merges other databases, such as shards, into this one",
    .description = "Nothing is lexed again, and identical files are stored once. A package that is "
                   "already present is skipped, so a merge is idempotent. Two different packages "
                   "with the same name are rejected before anything is modified.",
    .flags = {DATABASE_FLAGS, WRITER_FLAGS},
    .examples = {{"The shards of a corpus", "lexmill merge --db crates.db shard-*.db"}},
    .run = run_command,
};
