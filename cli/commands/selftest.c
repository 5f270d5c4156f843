#include "pipeline/selftest/selftest.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "pipeline/selftest/lanes.h"

#include <inttypes.h>

static uint64_t seed = 1, percent = 100;

static const Flag FLAGS[] = {
    {"seed", "N", "Random seed for the generated cases", .number = &seed},
    {"size", "PERCENT", "Test size: a sample below 100, additional rounds above",
     .number = &percent, .minimum = 1, .maximum = 1000000},
    {0},
};

// Opens the engines under test and prints their descriptions. They stay open so that the CUDA
// driver remains initialized.
static Status open_engines(Engine *engines[ENGINE_COUNT], EngineSet *opened_engines,
                           Message *message) {
  for (int kind = 0; kind < ENGINE_COUNT; kind++) {
    if (selected_engine == ENGINE_AUTO ? kind == ENGINE_REFERENCE : kind != selected_engine)
      continue;
    Status status = engine_open((EngineKind)kind, &engines[kind], message);
    if (status == STATUS_ENGINE && kind == ENGINE_CUDA && selected_engine == ENGINE_AUTO) {
      print_line(stdout, "cuda: not tested: %s", message->text);
      continue;
    }
    TRY(status);
    *opened_engines |= 1U << kind;
    printf("%s: %s (", ENGINE_NAMES[kind], engine_get_description(engines[kind]));
    const char *separator = "";
    for (size_t i = 0; i < ENGINE_VARIANT_COUNT; i++) {
      if ((int)ENGINE_VARIANTS[i].kind != kind) continue;
      printf("%s%s", separator, ENGINE_VARIANTS[i].mode_name);
      separator = ", ";
    }
    puts(")");
  }
  fflush(stdout);
  return STATUS_OK;
}

static void print_group_counts(const char *name, SelftestCounts counts, bool on_gpu) {
  printf("%-16s%10s%13s%11s", name, format_number(counts.cases).text,
         format_number(counts.tokens).text, format_size(counts.bytes).text);
  if (on_gpu)
    printf("%14.1f%%", 100.0 * (double)counts.fallback_bytes / (double)max_size(counts.bytes, 1));
  putchar('\n');
}

static void print_lexer_counts(const SelftestReport *report, bool on_gpu) {
  printf("\n%-16s%10s%13s%11s%s\n", "lexers", "cases", "tokens", "source",
         on_gpu ? "   CPU fallback" : "");
  for (size_t i = 0; i < TEST_GROUP_COUNT; i++)
    print_group_counts(TEST_GROUPS[i].name, report->groups[i], on_gpu);
  print_group_counts("total", report->total, on_gpu);
}

// Prints `source` as a Python expression, which can abbreviate long runs: b" " * 32767 + b"/*".
static void print_source(const char *label, const Buffer *source) {
  enum { MIN_REPEAT_LENGTH = 12, MAX_PRINTED_RUNS = 400 };
  printf("  %-8sb\"", label);
  size_t offset = 0;
  for (size_t run_count = 0; offset < source->size && run_count < MAX_PRINTED_RUNS; run_count++) {
    int byte = source->bytes[offset];
    size_t run_size = 1;
    while (offset + run_size < source->size && source->bytes[offset + run_size] == byte) run_size++;
    if (run_size >= MIN_REPEAT_LENGTH && offset > 0) fputs("\" + b\"", stdout);
    if (byte == '"' || byte == '\\' || byte == '\n')
      printf("\\%c", byte == '\n' ? 'n' : byte);
    else
      printf(byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    if (run_size >= MIN_REPEAT_LENGTH) printf("\" * %zu + b\"", run_size);
    offset += run_size >= MIN_REPEAT_LENGTH ? run_size : 1;
  }
  puts(offset < source->size ? "\" ..." : "\"");
}

static void print_mismatch(const SelftestReport *report) {
  const Reproducer *reproducer = &report->reproducer;
  const EngineVariant *failing_engine = report->result.failing_engine;
  printf("\nMISMATCH: %s engine (%s), %s, %s, seed %" PRIu64 "\n  %s\n",
         ENGINE_NAMES[failing_engine->kind], failing_engine->mode_name,
         LANGUAGE_NAMES[reproducer->language], report->group->name, seed,
         report->result.mismatch.description.text);
  puts(reproducer->reproduces ? "Minimized input:"
                              : "The input fails only within its whole batch:");
  if (reproducer->reproduces && reproducer->predecessor.size)
    print_source("after", &reproducer->predecessor);
  print_source("source", &reproducer->source);
  printf("To repeat: lexmill selftest --engine %s --seed %" PRIu64 " --size %" PRIu64 "\n",
         ENGINE_NAMES[failing_engine->kind], seed, percent);
}

static void print_lane_counts(const LaneReport *report) {
  printf("\n%-16s%10s%13s\n", "metrics", "cases", "values");
  for (size_t i = 0; i < FAMILY_COUNT; i++)
    printf("%-16s%10s%13s\n", FAMILY_NAMES[i], format_number(report->families[i].expressions).text,
           format_number(report->families[i].values).text);
  printf("%-16s%10s\n", "validator", format_number(report->validated_count).text);
}

static void close_engines(Engine *(*engines)[ENGINE_COUNT]) {
  for (int kind = 0; kind < ENGINE_COUNT; kind++) engine_close((*engines)[kind]);
}

static void free_lexer_report(SelftestReport *report) { reproducer_free(&report->reproducer); }
static void free_lane_report(LaneReport *report) { buffer_free(&report->mismatches); }

static Status run_command(CommandContext *context, Message *message) {
  double start_time = get_monotonic_seconds();
  SelftestRequest request = {.seed = seed, .percent = (unsigned)percent, .jobs = get_job_count()};
  SCOPED(close_engines) Engine *engines[ENGINE_COUNT] = {};
  TRY(open_engines(engines, &request.engines, message));

  SCOPED(free_lexer_report) SelftestReport lexers = {};
  TRY(selftest_run_lexers(&request, &lexers, message));
  if (lexers.result.failing_engine) {
    print_mismatch(&lexers);
    return set_exit_status(context, EXIT_FINDING);
  }
  print_lexer_counts(&lexers, request.engines >> ENGINE_CUDA & 1);

  SCOPED(free_lane_report) LaneReport lanes = {};
  size_t round_count = divide_up(percent, 100);
  Status status = selftest_run_lanes(request.engines, seed, round_count, &lanes, message);
  if (lanes.mismatches.size) {
    printf("\n%sTo repeat: lexmill selftest --seed %" PRIu64 " --size %" PRIu64 "\n",
           lanes.mismatches.bytes, seed, percent);
    context->exit_status = EXIT_FINDING;
  }
  if (status != STATUS_OK || lanes.mismatches.size) return status;
  print_lane_counts(&lanes);
  printf("\nPassed with seed %" PRIu64 " in %.1f s\n", seed, get_monotonic_seconds() - start_time);
  return STATUS_OK;
}

const Command SELFTEST_COMMAND = {
    .name = "selftest",
    .summary = "Checks each engine against the reference on generated inputs",
    .description =
        "Shifts C and Rust edge cases across the boundaries of threads, warps, tiles, files and "
        "batches, and compares every token and every interned column with the reference's. It "
        "needs no "
        "database and no corpus. Without --engine it tests the CPU, and the GPU if there is one.\n"
        "Then it runs the operations, selects and overwrites of `measure` on extreme values, "
        "against the reference interpreter, and tests the validator on programs at its limits.\n"
        "On a mismatch it prints the seed and a small input, and exits with status 1.",
    .flags = {FLAGS, ENGINE_FLAGS},
    .examples = {{"Every engine on this machine", "lexmill selftest"},
                 {"A quick sample, with other random cases", "lexmill selftest --size 5 --seed 7"}},
    .run = run_command,
};
