#include "cli/ingest_common.h"

#include "base/cleanup.h"
#include "cli/flags.h"
#include "cli/measure_common.h"
#include "cli/signals.h"
#include "cli/terminal.h"

#include <ctype.h>

static StringList list_files, excludes, languages;
static const char *shard;
static IngestOptions options;
static uint64_t max_nesting;
static bool is_nesting_specified;

enum { KEEP_ALL, KEEP_LATEST };
static const char *const KEEP_NAMES[] = {"all", "latest"};
static int keep_policy = KEEP_ALL;

const Flag KEEP_FLAGS[] = {
    {"keep", "WHICH", "The versions of each project to keep", .choice = &keep_policy,
     CHOICES(KEEP_NAMES)},
    {0},
};

const Flag INPUT_FLAGS[] = {
    {"list", "FILE", "Read inputs from a file of paths, or of sha256sum lines to verify",
     .list = &list_files},
    {"rev", "REV", "Read git repositories at this revision, with no checkout",
     .text = &options.revision},
    {"follow", nullptr, "Follow symbolic links in directories", .boolean = &options.follow_links},
    {"shard", "I/N", "Process only shard I of N, zero-based", .text = &shard},
    {0},
};

const Flag SOURCE_FLAGS[] = {
    {"exclude", "GLOB", "Ignore the files and directories that match", .list = &excludes},
    {"no-default-excludes", nullptr, "Also read .pc directories and those with a CACHEDIR.TAG",
     .boolean = &options.no_default_excludes},
    {"lang", "EXT=LANG", "Read files with this suffix as c or rust", .list = &languages},
    {"encoding", "NAME", "Convert sources from this encoding, as iconv names it",
     .text = &options.encoding},
    {"content-column", "NAME", "A data set's column of file contents (default: content)",
     .text = &options.content_column},
    {"path-column", "NAME", "A data set's column of paths (default: path)",
     .text = &options.path_column},
    {"package-column", "NAME", "Make a package of each value in this column of a data set",
     .text = &options.package_column},
    {"max-file-size", "SIZE", "Reject a larger source (default: 512M)",
     .bytes = &options.max_file_size, .minimum = 1},
    {"max-nesting", "N", "Reject archives nested more deeply (default: 4)", .number = &max_nesting,
     .maximum = MAX_ARCHIVE_NESTING, .is_specified = &is_nesting_specified},
    {"max-unpacked", "SIZE", "Limit an input's unpacked size (default: based on its size)",
     .bytes = &options.max_unpacked, .minimum = 1},
    {0},
};

IngestOptions get_ingest_options() {
  IngestOptions result = options;
  result.excludes = excludes.items;
  result.exclude_count = excludes.count;
  result.languages = languages.items;
  result.language_count = languages.count;
  if (!result.max_file_size) result.max_file_size = INGEST_DEFAULTS.max_file_size;
  result.max_nesting = is_nesting_specified ? (unsigned)max_nesting : INGEST_DEFAULTS.max_nesting;
  return result;
}

static Status parse_shard(IngestPlanRequest *inputs, Message *message) {
  char *end;
  inputs->shard = strtoul(shard, &end, 10);
  if (isdigit((unsigned char)*shard) && *end == '/' && isdigit((unsigned char)end[1])) {
    inputs->shard_count = strtoul(end + 1, &end, 10);
    if (!*end && inputs->shard < inputs->shard_count && inputs->shard_count <= 1 << 20)
      return STATUS_OK;
  }
  return fail(message, STATUS_USAGE, "--shard: '%s' is not I/N with I from 0 to N - 1", shard);
}

static void print_progress(void *, const IngestProgress *progress) {
  FormattedNumber inputs = {""};
  if (progress->input_count > 1)
    snprintf(inputs.text, sizeof inputs.text, ", %zu of %zu inputs", progress->inputs_done,
             progress->input_count);
  progress_draw(progress->fraction, "%s, %s%s", format_count(progress->file_count, "file").text,
                format_size(progress->bytes).text, inputs.text);
}

Status build_ingest_request(StringList operands, IngestRequest *request, Message *message) {
  *request = (IngestRequest){
      .database = database_path,
      .inputs = {operands.items, operands.count, .lists = list_files.items,
                 .list_count = list_files.count},
      .options = get_ingest_options(),
      .timeout_seconds = (double)lock_timeout_seconds,
      .has_reader_timeout = is_lock_timeout_specified,
      .keep_latest = keep_policy == KEEP_LATEST,
      .on_event = print_ingest_event,
      .on_progress = print_progress,
  };
  request->options.stop = signals_install_handlers();
  return shard ? parse_shard(&request->inputs, message) : STATUS_OK;
}

Status require_inputs(const char *command, const IngestRequest *request, Message *message) {
  if (request->inputs.argument_count || request->inputs.list_count) return STATUS_OK;
  return fail(message, STATUS_USAGE, "%s needs INPUT... or --list; see 'lexmill help %s'", command,
              command);
}

void print_ingest_event(void *, const IngestEvent *event) {
  const Input *input = event->input;
  switch (event->kind) {
  case EVENT_STORED:
  case EVENT_UNCHANGED: break;
  case EVENT_FAILED:
    report_error("%s: %s%s", input->path, event->text,
                 input->replaces ? "; its last valid version is retained" : "");
    break;
  case EVENT_PROBLEM:
    if (!event->problem->partial) break;
    // The message of a bad row starts with its path, "row N".
    if (strstr(event->problem->message, event->problem->path) == event->problem->message)
      report_error("%s: %s", input->path, event->problem->message);
    else
      report_error("%s: %s: %s", input->path, event->problem->path, event->problem->message);
    break;
  case EVENT_RENAMED:
    print_line(stderr, "%s is stored as '%s', since its default name is in use", input->path,
               input->name);
    break;
  case EVENT_DUPLICATE:
    print_line(stderr, "%s is skipped: it is the same package as %s", input->path,
               input->duplicate_of);
    break;
  case EVENT_SUPERSEDED:
    if (!input) print_line(stderr, "removed package %s: %s is newer", event->package, event->text);
    break;
  case EVENT_METRICS: print_metrics_note(nullptr, event->text); break;
  case EVENT_WAITING: print_line(stderr, "%s", event->text); break;
  }
}

static void print_engine(const EngineReport *engine) {
  SCOPED(buffer_free) Buffer line = {};
  buffer_printf(&line, "Engine:   %s (%s)", ENGINE_NAMES[engine->kind], engine->description);
  uint64_t gpu_bytes = engine->bytes[ENGINE_CUDA], fallback_bytes = engine->fallback_counts.bytes;
  if (engine->kind == ENGINE_CUDA && engine->bytes[ENGINE_CPU])
    buffer_printf(&line, " for %s, cpu for %s", format_size(gpu_bytes).text,
                  format_size(engine->bytes[ENGINE_CPU]).text);
  if (selected_engine == ENGINE_AUTO) buffer_printf(&line, ", chosen by auto");
  if (engine->kind == ENGINE_CUDA)
    buffer_printf(&line, "; CPU fallback for %s, %s or %.3f%% of the bytes",
                  format_count(engine->fallback_counts.sources, "file").text,
                  format_size(fallback_bytes).text,
                  100.0 * (double)fallback_bytes / (double)gpu_bytes);
  if (!line.failed) print_line(stderr, "%s", (const char *)line.bytes);
  if (engine->lacks_gpu_compressor)
    print_line(stderr, "          The host did the compressing. For a faster ingest: pip install "
                       "nvidia-libnvcomp-cu13");
  if (engine->gpu_failed)
    print_line(stderr, "          Fell back to the CPU after a GPU failure: %s",
               engine->gpu_error.text);
  else if (*engine->gpu_error.text)
    print_line(stderr, "          No GPU was used: %s", engine->gpu_error.text);
}

static void print_problems(const IngestSummary *summary) {
  uint64_t read_errors = summary->input_problems + summary->failed_count;
  if (!summary->lexical_errors && !summary->invalid_utf8 && !read_errors) {
    print_line(stderr, "Problems: none");
    return;
  }
  print_line(stderr,
             "Problems: %s with lexical errors, %s with invalid UTF-8, %s in reading inputs",
             format_count(summary->lexical_errors, "file").text,
             format_number(summary->invalid_utf8).text, format_number(read_errors).text);
  print_line(stderr, "          The table `problems` lists them.");
}

// Appends the nonzero counts of the kinds before `end`, separated by commas.
static void describe_ignored_files(const IgnoredKinds *ignored, IgnoredKind end, Buffer *text) {
  static const char *const DESCRIPTIONS[IGNORED_KIND_COUNT][2] = {
      [IGNORED_LINK] = {"symbolic link", " (see --follow)"},
      [IGNORED_CACHE] = {".pc or CACHEDIR.TAG path", " (see --no-default-excludes)"},
      [IGNORED_SPECIAL] = {"link or special member", ""},
      [IGNORED_EXCLUDED] = {"file", " matching --exclude"},
      [IGNORED_CXX] = {"C++ file", " (see --lang)"},
      [IGNORED_PARQUET] = {"Parquet file", " (see lexmill.ingest in Python)"},
      [IGNORED_JSON_LINES] = {"JSON Lines file", " (give each as an input)"},
      [IGNORED_OTHER] = {"other file", " (see --lang)"},
  };
  for (IgnoredKind kind = 0; kind < end; kind++)
    if (ignored->counts[kind])
      buffer_printf(text, "%s%s%s", text->size ? ", " : "",
                    format_count(ignored->counts[kind], DESCRIPTIONS[kind][0]).text,
                    DESCRIPTIONS[kind][1]);
}

static void print_skipped_paths(const IngestSummary *summary) {
  SCOPED(buffer_free) Buffer text = {};
  describe_ignored_files(&summary->ignored_kinds, IGNORED_CACHE + 1, &text);
  if (text.size && !text.failed) print_line(stderr, "Skipped:  %s", (const char *)text.bytes);
}

void print_ingest_summary(const IngestSummary *summary) {
  Message partial = {""};
  if (summary->incomplete_count)
    message_set(&partial, " (%s in part)", format_number(summary->incomplete_count).text);
  print_line(stderr, "Packages: %s stored%s, %s unchanged, %s unreadable",
             format_number(summary->stored_count).text, partial.text,
             format_number(summary->unchanged_count).text,
             format_number(summary->failed_count).text);
  if (summary->superseded_count || summary->removed_count)
    print_line(stderr, "Older:    %s skipped and %s removed by --keep latest",
               format_count(summary->superseded_count, "input").text,
               format_count(summary->removed_count, "package").text);
  print_line(stderr, "Files:    %s lexed, %s reused, %s ignored",
             format_number(summary->files_lexed).text, format_number(summary->files_reused).text,
             format_number(summary->files_ignored).text);
  print_skipped_paths(summary);
  print_line(stderr, "Tokens:   %s from %s in %.2f s, %.1f MB/s",
             format_number(summary->token_count).text, format_size(summary->bytes).text,
             summary->seconds, (double)summary->bytes / 1e6 / summary->seconds);
  print_problems(summary);
  print_engine(&summary->engine);
}

static void report_no_source(const IngestSummary *summary) {
  SCOPED(buffer_free) Buffer text = {};
  describe_ignored_files(&summary->ignored_kinds, IGNORED_KIND_COUNT, &text);
  if (!text.size && summary->files_ignored)
    buffer_printf(&text, "%s", format_count(summary->files_ignored, "ignored file").text);
  if (summary->input_problems)
    buffer_printf(&text, "%s%s in the table `problems`", text.size ? ", " : "",
                  format_count(summary->input_problems, "file").text);
  if (text.size && !text.failed)
    report_error("no C or Rust source was found, only %s", (const char *)text.bytes);
  else if (!summary->failed_count)
    report_error("no C or Rust source was found: the inputs are empty");
}

ExitStatus get_ingest_exit_status(const IngestSummary *summary) {
  bool is_partial = summary->failed_count || summary->incomplete_count;
  bool has_sources = summary->files_lexed || summary->files_reused || summary->retained_count ||
                     summary->superseded_count || summary->removed_count;
  bool has_package = summary->stored_count || summary->unchanged_count;
  // The sources may all be in other shards.
  bool may_be_empty = summary->emptied_count || summary->incomplete_count ||
                      (shard && (has_package || !summary->failed_count));
  if (has_sources || may_be_empty) return is_partial ? EXIT_PARTIAL : EXIT_DONE;
  report_no_source(summary);
  return EXIT_FAILED;
}
