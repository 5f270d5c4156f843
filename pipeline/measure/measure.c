#include "pipeline/measure/measure.h"

#include "kernels/lane_runner.h"
#include "query/expression/gather.h"
#include "query/scan/scan.h"
#include "store/catalog/metric_catalog.h"
#include "store/write/bulk_insert.h"

#include <inttypes.h>
#include <math.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct {
  const MeasureRequest *request;
  const Metrics *metrics;
  Database *database;
  MeasureReport *report;
  const Codebook *codebook;
  const IdList *files; // null for every file
} Measurement;

// The state and result of measuring one segment.
typedef struct {
  LaneRunner runner;
  FieldGatherer gatherer;
  ReducedValue *totals; // one per output, for each distinct file of the scan item
  size_t total_capacity;
  ReducedValue **destinations; // for each vector pending in the runner, its file's totals
  size_t pending_count;
} MetricAccumulator;

static void free_accumulator(void *result) {
  MetricAccumulator *state = result;
  runner_close(&state->runner);
  gatherer_free(&state->gatherer);
  free(state->totals);
  free(state->destinations);
}

static void add_total(LaneOutput output, ReducedValue *total, ReducedValue vector) {
  if (has_integer_total(output))
    total->integer += vector.integer;
  else if (output.reduction == REDUCE_SUM)
    total->real += vector.real;
  else if (isnan(total->real) ||
           (output.reduction == REDUCE_MIN ? vector.real < total->real : vector.real > total->real))
    total->real = vector.real;
}

static Status run_pending_vectors(MetricAccumulator *state, Message *message) {
  const LaneProgram *program = state->runner.program;
  size_t vector_count = state->pending_count;
  state->pending_count = 0;
  TRY(runner_run(&state->runner, vector_count, message));
  const ReducedValue *totals = state->runner.totals;
  for (size_t vector = 0; vector < vector_count; vector++)
    for (uint32_t i = 0; i < program->output_count; i++)
      add_total(program->outputs[i], &state->destinations[vector][i], *totals++);
  return STATUS_OK;
}

static Status measure_file(MetricAccumulator *state, SegmentColumns *view, const LiveFile *file,
                           ReducedValue *totals, Message *message) {
  LaneRunner *runner = &state->runner;
  const LaneProgram *program = runner->program;
  for (uint32_t i = 0; i < program->output_count; i++)
    totals[i] = program->outputs[i].reduction == REDUCE_SUM ? (ReducedValue){}
                                                            : (ReducedValue){.real = NAN};
  SourceView source;
  TRY(source_open(&source, view, file->source, state->gatherer.codebook->decode_flags, message));
  for (uint32_t first = 0; first < source.count; first += LANES_PER_VECTOR) {
    size_t vector = state->pending_count++;
    state->destinations[vector] = totals;
    runner->lengths[vector] = (uint32_t)min_size(source.count - first, LANES_PER_VECTOR);
    gather_vector(&state->gatherer, &source, file, first, runner->lengths[vector],
                  &runner->inputs[vector * program->input_count]);
    if (state->pending_count == runner->capacity) TRY(run_pending_vectors(state, message));
  }
  return STATUS_OK;
}

// Returns whether file `file` has the same values as the previous file, and so shares its totals.
static bool is_duplicate_file(const Measurement *measurement, const ScanItem *item, size_t file) {
  return file && item->files[file].source == item->files[file - 1].source &&
         !measurement->codebook->files;
}

static Status measure_segment(void *context, ScanItem *item, Message *message) {
  const Measurement *measurement = context;
  const LaneProgram *program = &measurement->metrics->program;
  MetricAccumulator *state = item->result;
  if (!state->destinations) {
    runner_close(&state->runner); // an earlier attempt may have left it partly open
    TRY(runner_open(&state->runner, program, measurement->report->engine, (EngineMode){}, message));
    state->destinations = calloc(state->runner.capacity, sizeof *state->destinations);
  }
  size_t distinct_count = 0;
  for (size_t i = 0; i < item->file_count; i++)
    distinct_count += !is_duplicate_file(measurement, item, i);
  if (!state->destinations ||
      !ARRAY_RESERVE(state->totals, state->total_capacity, distinct_count * program->output_count))
    return fail_no_memory(message);
  TRY(gatherer_load_segment(&state->gatherer, measurement->codebook, item->columns, message));
  ReducedValue *totals = state->totals;
  for (size_t i = 0; i < item->file_count; i++) {
    if (is_duplicate_file(measurement, item, i)) continue;
    TRY(measure_file(state, item->columns, &item->files[i], totals, message));
    totals += program->output_count;
  }
  return run_pending_vectors(state, message);
}

// Writes each file's reduced values as rows of the `metrics` table.
typedef struct {
  BulkInsert bulk;
  const LaneProgram *program;
  MetricDefinition *definitions; // sorted by name, the table's key order, so that inserts append
  size_t count;
} MetricRows;

static int compare_definition_names(const void *a, const void *b) {
  return strcmp(((const MetricDefinition *)a)->name, ((const MetricDefinition *)b)->name);
}

// Stores the definitions, and deletes the values that they replace.
static Status store_definitions(const MetricRows *rows, const MeasureRequest *request,
                                Message *message) {
  SCOPED(buffer_free) Buffer names = {};
  for (size_t i = 0; i < rows->count; i++)
    buffer_printf(&names, "%c\"%s\"", i ? ',' : '[', rows->definitions[i].name);
  buffer_printf(&names, rows->count ? "]" : "[]");
  if (names.failed) return fail_no_memory(message);
  Message key;
  message_set(&key, "%016" PRIx64, XXH3_64bits(request->text, strlen(request->text)));
  return metric_catalog_define(rows->bulk.database, key.text, request->text,
                               (const char *)names.bytes, request->replace, message);
}

static Status metric_rows_open(MetricRows *rows, const Metrics *metrics, Database *database,
                               Message *message) {
  *rows = (MetricRows){BULK_INSERT_INTO(database, "metrics", "(?, ?, ?)"), &metrics->program,
                       .definitions = calloc(metrics->metric_count + 1, sizeof(MetricDefinition))};
  if (!rows->definitions) return fail_no_memory(message);
  for (size_t i = 0; i < metrics->definition_count; i++)
    if (metrics->definitions[i].output != NO_OUTPUT)
      rows->definitions[rows->count++] = metrics->definitions[i];
  qsort(rows->definitions, rows->count, sizeof(MetricDefinition), compare_definition_names);
  return STATUS_OK;
}

// SQLite stores a NaN as NULL.
static SqlValue compute_metric_value(const MetricDefinition *metric, LaneOutput output,
                                     uint32_t token_count, const ReducedValue totals[]) {
  ReducedValue total = totals[metric->output];
  int64_t reduced_count =
      metric->count_output == NO_OUTPUT ? token_count : totals[metric->count_output].integer;
  bool is_integer = has_integer_total(output);
  if (!reduced_count && (metric->is_average || output.reduction != REDUCE_SUM))
    return sql_real(NAN);
  if (metric->is_average)
    return sql_real((is_integer ? (double)total.integer : total.real) / (double)reduced_count);
  if (output.type == TYPE_F32) return sql_real(total.real);
  return sql_integer(is_integer ? total.integer : (int64_t)total.real);
}

// `totals` has one element per program output. Flush `rows->bulk` after the last file.
static Status metric_rows_write(MetricRows *rows, int64_t file_id, uint32_t token_count,
                                const ReducedValue totals[], Message *message) {
  const MetricDefinition *end = rows->definitions + rows->count;
  for (const MetricDefinition *metric = rows->definitions; metric < end; metric++)
    TRY(BULK_ADD_ROW(
        &rows->bulk, message, sql_integer(file_id), sql_text(metric->name),
        compute_metric_value(metric, rows->program->outputs[metric->output], token_count, totals)));
  return STATUS_OK;
}

static void metric_rows_close(MetricRows *rows) { free(rows->definitions); }

static Status write_segment(const Measurement *measurement, const ScanItem *item, MetricRows *rows,
                            Message *message) {
  const ReducedValue *totals = ((const MetricAccumulator *)item->result)->totals;
  for (size_t i = 0; i < item->file_count; i++) {
    if (i && !is_duplicate_file(measurement, item, i)) totals += rows->program->output_count;
    const uint32_t *first = &item->columns->segment.token_offsets[item->files[i].source];
    TRY(metric_rows_write(rows, item->files[i].id, first[1] - first[0], totals, message));
    measurement->report->file_count++;
    measurement->report->token_count += first[1] - first[0];
  }
  return STATUS_OK;
}

static Status scan_corpus(Measurement *measurement, MetricRows *rows, Message *message) {
  const MeasureRequest *request = measurement->request;
  SCOPED(segment_cache_free)
  SegmentCache corpus = {{.connection = measurement->database->connection}, .jobs = request->jobs};
  ScanTask work = {measure_segment, measurement, sizeof(MetricAccumulator), free_accumulator};
  SCOPED(file_filter_free) FileFilter filter = {};
  file_filter_reset(&filter);
  if (measurement->files) {
    size_t count = measurement->files->count;
    IdList copy = {calloc(count + 1, sizeof *copy.ids), count, count + 1};
    if (!copy.ids) return fail_no_memory(message);
    memcpy(copy.ids, measurement->files->ids, count * sizeof *copy.ids);
    file_filter_intersect(&filter, copy);
  }
  SCOPED_POINTER(scan_close) Scan *scan = nullptr;
  TRY(scan_open(&corpus, &work, &scan, message));
  TRY(scan_start(scan, &filter, measurement->codebook->decode_flags, message));
  for (size_t completed_count = 1;; completed_count++) {
    ScanItem *item;
    TRY(scan_next(scan, &item, message));
    if (!item) return STATUS_OK;
    Status status = write_segment(measurement, item, rows, message);
    if (request->stop && *request->stop) status = fail(message, STATUS_INTERRUPTED, "interrupted");
    if (request->on_progress)
      request->on_progress((double)completed_count / (double)scan_count_segments(scan));
    TRY(status);
  }
}

static Status measure_with_engine(Measurement run, EngineKind engine, Message *message) {
  run.report->engine = engine;
  run.report->file_count = run.report->token_count = 0;
  SCOPED(codebook_free) Codebook codebook = {};
  run.codebook = &codebook;
  SCOPED(metric_rows_close) MetricRows rows = {};
  TRY(codebook_open(&codebook, run.metrics, run.database, message));
  TRY(metric_rows_open(&rows, run.metrics, run.database, message));
  if (!run.files) TRY(store_definitions(&rows, run.request, message));
  if (run.metrics->metric_count) TRY(scan_corpus(&run, &rows, message));
  return bulk_flush(&rows.bulk, message);
}

// The host decodes the tokens for either engine, so the GPU saves only evaluation time. That must
// exceed the cost of starting the driver, compiling each node and uploading each token. The
// constants were measured on an H100 and its host.
static bool is_gpu_faster(const LaneProgram *program, int64_t tokens, size_t jobs) {
  const double start_seconds = 0.6, compile_seconds = 50e-6;  // compile_seconds is per node
  const double node_seconds = 0.05e-9, upload_seconds = 2e-9; // per token
  double saved_seconds =
      (double)tokens * (program->node_count * node_seconds - upload_seconds) / (double)jobs;
  return saved_seconds > start_seconds + program->node_count * compile_seconds;
}

static Status measure_on_gpu(Measurement run, Message *message) {
  ValidationError error;
  TRY(runner_validate(&run.metrics->program, ENGINE_CUDA, &error, message));
  if (error.code != NODE_ERROR_NONE)
    return fail(message, STATUS_ENGINE,
                "the GPU validator rejected node %u of a program that the CPU accepts", error.node);
  return measure_with_engine(run, ENGINE_CUDA, message);
}

Status measure_files(const Metrics *metrics, const MeasureRequest *request, Database *database,
                     const IdList *files, Message *message) {
  Measurement run = {request, metrics, database, &(MeasureReport){}, .files = files};
  return measure_with_engine(run, (EngineKind)request->engine, message);
}

Status measure_run(const Metrics *metrics, const MeasureRequest *request, Writer *writer,
                   MeasureReport *report, Message *message) {
  *report = (MeasureReport){};
  Measurement run = {request, metrics, .report = report};
  TRY(writer_get_database(writer, &run.database, message));
  EngineKind engine = request->engine == ENGINE_AUTO ? ENGINE_CPU : (EngineKind)request->engine;
  int64_t tokens = 0;
  if (request->engine == ENGINE_AUTO)
    TRY(QUERY_INTEGER(run.database, &tokens, message, "SELECT sum(token_count) FROM packages"));
  if (tokens && is_gpu_faster(&metrics->program, tokens, request->jobs)) {
    Status status = measure_on_gpu(run, message);
    if (status == STATUS_OK) return writer_commit(writer, message);
    if (status != STATUS_ENGINE) return status;
    report->fallback = *message;
  }
  TRY(measure_with_engine(run, engine, message));
  return writer_commit(writer, message);
}
