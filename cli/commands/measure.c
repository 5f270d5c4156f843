#include "base/cleanup.h"
#include "cli/flags.h"
#include "cli/measure_common.h"
#include "cli/signals.h"

static bool replace;

static const Flag FLAGS[] = {
    {"replace", nullptr, "Also drop the metrics that FILE does not define", .boolean = &replace},
    {0},
};

static Status run_command(CommandContext *context, Message *message) {
  SCOPED(metrics_file_free) MetricsFile metrics = {};
  if (!load_metrics_file(context->operands.items[0], &metrics))
    return set_exit_status(context, EXIT_FAILED);
  return measure_database(&metrics, database_path, replace, signals_install_handlers(), message);
}

const Command MEASURE_COMMAND = {
    .name = "measure",
    .operands = {"FILE", .min_count = 1, .max_count = 1},
    .summary = "Computes per-file metrics and stores them in the metrics table",
    .description =
        "Each line of FILE, or of stdin for -, is NAME = REDUCE(EXPRESSION) or "
        "NAME = REDUCE(EXPRESSION if CONDITION). The reductions are count, sum, min, max and avg. "
        "`let NAME = EXPRESSION` names a value for later lines, and # starts a comment.\n"
        "Expressions are like C's, over the types u32, i32, f32 and bool, with min, max, isnan and "
        "isfinite. They read len, seq, start, line, col, spaced, depth, parent and partner, and "
        "may test kind, text, directive, lang, package, path, function, prev_kind, prev_text, "
        "next_kind and "
        "next_text with == and !=.\n"
        "All the metrics are computed in one pass. After an error, the table is unchanged. "
        "The definitions are stored, and ingest, watch and merge apply them to new files.",
    .flags = {FLAGS, DATABASE_FLAGS, WRITER_FLAGS, ENGINE_FLAGS},
    .examples = {{"The metrics of a file", "lexmill measure starter.metrics"},
                 {"Add one metric", "echo 'gotos = count(text == \"goto\")' | lexmill measure -"}},
    .run = run_command,
};
