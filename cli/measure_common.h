// Code shared by `measure` and `regress --metrics`. Uses --engine, --jobs and --wait.
#pragma once

#include "query/expression/metrics.h"

#include <stdatomic.h>

// A zeroed MetricsFile is empty.
typedef struct {
  Buffer text; // NUL-terminated
  Metrics metrics;
} MetricsFile;

void metrics_file_free(MetricsFile *file);

// Parses and validates the file at `path` into `file`, which must be zeroed. On failure, prints
// the error and returns false. The caller frees `file` in both cases.
bool load_metrics_file(const char *path, MetricsFile *file);

// Computes the metrics on `database` and prints a summary. If `replace`, drops all other metrics.
Status measure_database(const MetricsFile *file, const char *database, bool replace,
                        const atomic_bool *stop, Message *message);

// A MetricUpdateRequest.on_note that prints to stderr.
void print_metrics_note(void *context, const char *text);
