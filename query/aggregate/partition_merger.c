#include "query/aggregate/partition_merger.h"

static Status combine_partition(PartitionMerger *merger, const Partitions *partitions, size_t index,
                                const TotalLayout *layout, bool is_unique, Message *message) {
  merger->output.size = merger->map.count = 0;
  size_t count = partitions_count_records(partitions, index);
  if (!count) return STATUS_OK;
  TRY(partitions_load(partitions, index, &merger->input, message));
  partitions_release(partitions, index);
  if (!record_map_reset(&merger->map, layout->count, count)) return fail_no_memory(message);
  record_map_combine(&merger->map, text_from_buffer(&merger->input), layout, is_unique);
  return STATUS_OK;
}

Status merge_distinct_values(PartitionMerger *merger, const GroupPlan *plan, size_t index,
                             size_t writer, Message *message) {
  const RecordMap *values = &merger->map;
  RecordMap *counts = &merger->counts;
  TRY(combine_partition(merger, &plan->distinct_values, index, &DISTINCT_VALUE_TOTALS, false,
                        message));
  if (!record_map_reset(counts, plan->totals.count, values->count)) return fail_no_memory(message);
  for (size_t i = 0; i < values->count; i++) {
    Text key = values->keys[i], row_key = {key.bytes, *record_map_get_totals(values, i)};
    record_map_add(counts, row_key)[key.bytes[key.size - 1]]++;
  }
  for (size_t i = 0; i < counts->count; i++)
    if (!append_record(&merger->output, counts->keys[i], record_map_get_totals(counts, i),
                       plan->totals.count))
      return fail_no_memory(message);
  return partitions_scatter(&plan->partial_rows, writer, &merger->output, plan->totals.count, false,
                            message);
}

Status merge_partial_rows(PartitionMerger *merger, const KeyFormat *format, size_t index,
                          Message *message) {
  const GroupPlan *plan = format->plan;
  const RecordMap *rows = &merger->map;
  TRY(combine_partition(merger, &plan->partial_rows, index, &plan->totals,
                        plan->request.mode == MERGE_NONE, message));
  for (size_t measure = 1; measure < plan->request.measure_count; measure++)
    for (size_t i = 0; plan->totals.kinds[measure] == MEASURE_MIN && i < rows->count; i++)
      record_map_get_totals(rows, i)[measure]--; // see combine_totals
  bool is_filtered = row_filter_is_active(&merger->filter);
  for (size_t i = 0; is_filtered && i < rows->count; i++)
    row_filter_observe(&merger->filter, record_map_get_totals(rows, i));
  for (size_t i = 0; i < rows->count; i++) {
    const uint64_t *totals = record_map_get_totals(rows, i);
    if (is_filtered && !row_filter_accepts(&merger->filter, totals)) continue;
    if (!append_final_row(format, rows->keys[i], totals, &merger->key, &merger->output))
      return fail_no_memory(message);
  }
  return STATUS_OK;
}

void partition_merger_free(PartitionMerger *merger) {
  record_map_free(&merger->map);
  record_map_free(&merger->counts);
  row_filter_free(&merger->filter);
  buffer_free(&merger->input);
  buffer_free(&merger->key);
  buffer_free(&merger->output);
}
