// Records a data set that has a package column as one package per value.
//
// A package's origin is "INPUT_ORIGIN!/VALUE". It replaces the stored package with that origin, or
// one of its name that came from identical input. Otherwise it gets the first unused name of VALUE,
// VALUE~2 and so on, so that shards with a value in common never replace each other's files.
#pragma once

#include "pipeline/ingest/recorder.h"

// `result->read_result->dataset` must be set. Thread-safe.
Status record_dataset_packages(IngestRecorder *recorder, const InputResult *result,
                               Message *message);
