// Keeps the `metrics` table complete: computes missing values from the stored definitions.
//
// Both functions leave the writer's transaction open, and call `on_note` with one line for each
// event that the user should see, such as values that cannot be computed.
#pragma once

#include "store/write/writer.h"

typedef struct {
  size_t jobs;
  const atomic_bool *stop;                          // may be null
  void (*on_note)(void *context, const char *text); // may be null
  void *context;
} MetricUpdateRequest;

// Measures the packages published since the last update. Its time depends only on those.
Status metrics_update(Writer *writer, const MetricUpdateRequest *request, Message *message);

// Adopts the metrics of the databases at `paths`, and computes them for every file that lacks them.
Status metrics_import(Writer *writer, const char *const *paths, size_t path_count,
                      const MetricUpdateRequest *request, Message *message);
