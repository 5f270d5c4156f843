#include "cli/measure_common.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "ingest/text_file.h"
#include "pipeline/measure/measure.h"

enum { MAX_METRICS_FILE_BYTES = 64 << 20 };

static void report_syntax_error(const char *path, const char *text, size_t offset,
                                const Message *message) {
  size_t line = 1, line_start = 0;
  for (size_t i = 0; i < offset; i++) {
    if (text[i] != '\n' && (text[i] != '\r' || text[i + 1] == '\n')) continue;
    line++;
    line_start = i + 1;
  }
  report_error("%s:%zu:%zu: %s", path, line, offset - line_start + 1, message->text);
  print_caret(text + line_start, offset - line_start);
}

void metrics_file_free(MetricsFile *file) {
  buffer_free(&file->text);
  metrics_free(&file->metrics);
}

void print_metrics_note(void *, const char *text) { print_line(stderr, "Metrics:  %s", text); }

bool load_metrics_file(const char *path, MetricsFile *file) {
  Metrics *metrics = &file->metrics;
  IngestOptions options = INGEST_DEFAULTS;
  options.max_file_size = MAX_METRICS_FILE_BYTES;
  Message message;
  if (text_file_read(path, &options, &file->text, &message) != STATUS_OK) {
    report_error("%s: %s", path, message.text);
    return false;
  }
  const char *text = (const char *)file->text.bytes;
  Status status = metrics_parse(metrics, text, &message);
  if (status == STATUS_OK) status = metrics_validate(metrics, get_engine_or_cpu(), &message);
  if (status == STATUS_USAGE)
    report_syntax_error(path, text, metrics->error_offset, &message);
  else if (status != STATUS_OK)
    report_failure(&message);
  return status == STATUS_OK;
}

static void print_progress(double fraction) { progress_draw(fraction, "measuring"); }

static void print_wait_reason(void *, const char *reason) { report_error("%s", reason); }

Status measure_database(const MetricsFile *file, const char *database, bool replace,
                        const atomic_bool *stop, Message *message) {
  const Metrics *metrics = &file->metrics;
  double start_time = get_monotonic_seconds();
  WriterOptions options = {.must_exist = true,
                           .timeout_seconds = (double)lock_timeout_seconds,
                           .has_reader_timeout = is_lock_timeout_specified,
                           .stop = stop,
                           .on_wait = print_wait_reason};
  SCOPED_POINTER(writer_close) Writer *writer = nullptr;
  TRY(writer_open(database, &options, &writer, message));
  MeasureRequest request = {selected_engine, get_job_count(),
                            replace,         stop,
                            print_progress,  (const char *)file->text.bytes};
  MeasureReport report;
  TRY(measure_run(metrics, &request, writer, &report, message));
  if (*report.fallback.text) print_line(stderr, "Not on the GPU: %s", report.fallback.text);
  print_line(stderr, "Measured %s over %s, %s, in %.2f s on the %s engine",
             format_count(metrics->metric_count, "metric").text,
             format_count(report.file_count, "file").text,
             format_count(report.token_count, "token").text, get_monotonic_seconds() - start_time,
             ENGINE_NAMES[report.engine]);
  return STATUS_OK;
}
