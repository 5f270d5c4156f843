// Reads a data set, which has one file per row, for an InputReader. It replaces the
// MemberWalker: one thread at a time splits rows into a ReadBuffer, and any thread parses them.
#pragma once

#include "ingest/read_buffer.h"

// `stream`, `quota` and `manifest` must outlive the data set, except that `stream` may be closed
// after the last dataset_fill.
Status dataset_open(ByteStream *stream, UnpackQuota *quota, Manifest *manifest, Dataset **dataset,
                    Message *message);
void dataset_close(Dataset *dataset);

Status dataset_fill(Dataset *dataset, ReadBuffer *buffer, bool *has_more, Message *message);

// Parses the rows of `buffer`, and leaves its sources pending for read_buffer_load. Thread-safe.
Status dataset_parse_rows(Dataset *dataset, ReadBuffer *buffer, Message *message);

// Call it after every source is hashed, instead of manifest_close. Fails if every row is bad. With
// a package column it sets `result->dataset`, and leaves the files to dataset_get_package.
Status dataset_finish(Dataset *dataset, ReadResult *result, Message *message);

// Package 0 has the rows whose package is unknown, and the name "". The others are the values of
// the package column, in the order of their first rows.
size_t dataset_get_package_count(const Dataset *dataset);

// Fills `result`, which points into the empty `manifest` and into `dataset`, as `name` does.
Status dataset_get_package(const Dataset *dataset, size_t index, const char **name,
                           Manifest *manifest, ReadResult *result, Message *message);
