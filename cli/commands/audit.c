#include "pipeline/audit/audit.h"

#include "base/cleanup.h"
#include "cli/flags.h"
#include "cli/terminal.h"

#include <inttypes.h>
#include <time.h>

static double sample_fraction;
static uint64_t seed;
static bool is_seed_specified;

static const Flag FLAGS[] = {
    {"sample", "FRACTION", "Audit this fraction of the files, chosen at random",
     .fraction = &sample_fraction},
    {"seed", "N", "Random seed, for a reproducible sample", .number = &seed,
     .is_specified = &is_seed_specified},
    {0},
};

// Prints `label` and `text` on one line, and clears `text`.
static void print_labelled_line(const char *label, Buffer *text) {
  printf("  %-10s ", label);
  if (!text->failed) print_escaped(stdout, text->bytes, text->size);
  putchar('\n');
  text->size = 0;
}

static void print_finding(void *, const AuditFinding *finding) {
  SCOPED(buffer_free) Buffer text = {};
  buffer_printf(&text, "%s", finding->package ? finding->package : database_path);
  if (finding->path) buffer_printf(&text, "/%s", finding->path);
  if (finding->file_count > 1)
    buffer_printf(&text, " and %s", format_count(finding->file_count - 1, "other file").text);
  if (finding->kind == FINDING_TOKEN)
    buffer_printf(&text, ": token %u differs", finding->seq);
  else
    buffer_printf(&text, ": %s", finding->message);
  if (!text.failed) print_line(stdout, "%s", (const char *)text.bytes);
  text.size = 0;

  if (finding->kind == FINDING_TOKEN) {
    audit_describe_token(&finding->stored, &text);
    print_labelled_line("stored", &text);
    audit_describe_token(&finding->replayed, &text);
    print_labelled_line(ENGINE_NAMES[finding->engine], &text);
  }
  audit_describe_command(database_path, finding, &text);
  print_labelled_line("reproduce", &text);
}

static void print_progress(void *, const AuditSummary *progress) {
  progress_draw((double)progress->file_count / (double)progress->selected_file_count, "%s, %s",
                format_count(progress->file_count, "file").text,
                format_count(progress->token_count, "token").text);
}

static void print_summary(const AuditSummary *summary) {
  if (sample_fraction > 0)
    print_line(stderr, "Sampled %s of %s, with --seed %" PRIu64 ".",
               format_number(summary->selected_file_count).text,
               format_count(summary->stored_file_count, "file").text, seed);
  print_line(stderr, "Audited %s, %s and %s in %.2f s: %s.",
             format_count(summary->file_count, "file").text, format_size(summary->bytes).text,
             format_count(summary->token_count, "token").text, summary->seconds,
             summary->finding_count ? format_count(summary->finding_count, "finding").text
                                    : "all agree");
}

static Status run_command(CommandContext *context, Message *message) {
  if (!is_seed_specified) seed = (uint64_t)time(nullptr);
  EngineKind extra_engine = (EngineKind)selected_engine;
  AuditRequest request = {
      .database = database_path,
      .sample_fraction = sample_fraction,
      .seed = seed,
      .second_engine = selected_engine == ENGINE_AUTO ? nullptr : &extra_engine,
      .jobs = get_job_count(),
      .on_finding = print_finding,
      .on_progress = print_progress,
  };
  if (context->operands.count > 0) request.package = context->operands.items[0];
  if (context->operands.count > 1) request.path = context->operands.items[1];
  AuditSummary summary;
  TRY(audit_run(&request, &summary, message));
  fflush(stdout);
  print_summary(&summary);
  return set_exit_status(context, summary.finding_count ? EXIT_FINDING : EXIT_DONE);
}

const Command AUDIT_COMMAND = {
    .name = "audit",
    .operands = {"[PACKAGE [PATH]]", .max_count = 2},
    .summary = "Checks every stored token against the reference lexer",
    .description =
        "Rebuilds each stored file, checks its SHA-256, replays it through the reference lexer "
        "and compares every token. With --engine it replays through that engine as well.\n"
        "A finding shows the file, both versions of the first differing token, and a command that "
        "reproduces it. The exit status is then 1.",
    .flags = {DATABASE_FLAGS, FLAGS, ENGINE_FLAGS},
    .examples = {{"Everything", "lexmill audit"},
                 {"One file in a hundred", "lexmill audit --sample 0.01"},
                 {"One file", "lexmill audit zlib-1.3.1 zlib-1.3.1/inflate.c"}},
    .run = run_command,
};
