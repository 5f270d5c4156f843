#include "query/aggregate/segment_groups.h"

#include "query/aggregate/group_writer.h"

// Replaces each of `entries` with the first entry seen that has the same text. Entries differ in
// kind, in line splices and in invalid UTF-8, none of which `text` shows.
static Status canonicalize_entries(SegmentGroups *groups, uint32_t *entries, size_t count,
                                   Message *message) {
  SegmentColumns *columns = groups->item->columns;
  for (size_t i = 0; i < count; i++) {
    if (entries[i] == NO_TOKEN) continue;
    uint32_t *canonical = &groups->canonical_entries.values[entries[i]];
    if (!*canonical) {
      TRY(entry_decode_text(columns, entries[i], message));
      uint32_t index;
      if (!encode_text(&groups->canonical_texts, entry_get_text(&columns->segment, entries[i]),
                       &index) ||
          (index == groups->canonical_ids.count &&
           !id_list_add(&groups->canonical_ids, entries[i])))
        return fail_no_memory(message);
      *canonical = (uint32_t)groups->canonical_ids.ids[index] + 1;
    }
    entries[i] = *canonical - 1;
  }
  return STATUS_OK;
}

// At most BLOCK_TOKENS tokens of a source, or entries that stand for several tokens each.
typedef struct {
  const SourceView *source;
  IndexRange rows;         // of the selection
  const uint32_t *entries; // null, or replaces `rows`
  size_t count;
  uint64_t copies; // the number of files that share the source
} TokenBlock;

static Status fill_values(SegmentGroups *groups, const TokenBlock *block, unsigned column,
                          uint32_t *values, Message *message) {
  const Segment *segment = &groups->item->columns->segment;
  TokenColumn source = request_get_source(&groups->plan->request, column);
  if (!block->entries)
    selection_fill_values(groups->item->result, block->source, block->rows, source, values);
  for (size_t i = 0; block->entries && i < block->count; i++)
    values[i] = entry_get_value(segment, block->entries[i], source);
  if (column >= FIRST_NUMBER_COLUMN)
    return derived_values_map(&groups->derived, column, values, block->count, message);
  return groups->merges_equal_texts && column_is_entry(source)
             ? canonicalize_entries(groups, values, block->count, message)
             : STATUS_OK;
}

static bool add_groups(SegmentGroups *groups, size_t count, uint32_t *indexes) {
  const AggregateRequest *request = &groups->plan->request;
  size_t first = groups->table.count, stride = segment_groups_get_stride(groups);
  if (!ARRAY_RESERVE(groups->measures, groups->measure_capacity, (first + count) * stride + 1) ||
      !group_table_add(&groups->table, groups->blocks, count, request->mode == MERGE_NONE, indexes))
    return false;
  memset(groups->measures + first * stride, 0,
         (groups->table.count - first) * stride * sizeof *groups->measures);
  for (size_t i = 1; i < groups->measure_count; i++)
    for (size_t group = first;
         request->measures[i].kind == MEASURE_MIN && group < groups->table.count; group++)
      groups->measures[group * stride + i] = UINT64_MAX;
  return true;
}

// The total of measure `kind` over `values`, which all belong to one group. These loops vectorize.
static uint64_t reduce_values(MeasureKind kind, uint64_t total, const uint32_t *values,
                              const uint64_t *weights, size_t count) {
  uint32_t min = UINT32_MAX, max = 0;
  for (size_t i = 0; kind == MEASURE_COUNT && i < count; i++) total += weights[i];
  for (size_t i = 0; kind == MEASURE_SUM && i < count; i++) total += values[i] * weights[i];
  for (size_t i = 0; kind == MEASURE_MIN && i < count; i++) min = values[i] < min ? values[i] : min;
  for (size_t i = 0; kind == MEASURE_MAX && i < count; i++) max = values[i] > max ? values[i] : max;
  return kind == MEASURE_MIN ? min_size(total, min) : max_size(total, max);
}

static Status update_measure(SegmentGroups *groups, const TokenBlock *block, size_t measure_index,
                             const uint32_t *indexes, const uint64_t *weights, Message *message) {
  Measure measure = groups->plan->request.measures[measure_index];
  size_t stride = segment_groups_get_stride(groups), count = block->count;
  uint64_t *totals = groups->measures + measure_index;
  if (measure.kind == MEASURE_DISTINCT) return STATUS_OK;
  ValueBlock values;
  if (measure.kind != MEASURE_COUNT)
    TRY(fill_values(groups, block, measure.column, values, message));
  if (groups->table.count == 1) {
    *totals = reduce_values(measure.kind, *totals, values, weights, count);
    return STATUS_OK;
  }
  for (size_t i = 0; measure.kind == MEASURE_COUNT && i < count; i++)
    totals[indexes[i] * stride] += weights[i];
  for (size_t i = 0; measure.kind == MEASURE_SUM && i < count; i++)
    totals[indexes[i] * stride] += values[i] * weights[i];
  for (size_t i = 0; measure.kind == MEASURE_MIN && i < count; i++)
    if (values[i] < totals[indexes[i] * stride]) totals[indexes[i] * stride] = values[i];
  for (size_t i = count; measure.kind == MEASURE_MAX && i > 0; i--) // positions ascend
    if (values[i - 1] > totals[indexes[i - 1] * stride])
      totals[indexes[i - 1] * stride] = values[i - 1];
  return STATUS_OK;
}

static bool counts_files(const SegmentGroups *groups) {
  return segment_groups_get_stride(groups) > groups->measure_count;
}

static void update_file_counts(SegmentGroups *groups, const TokenBlock *block,
                               const uint32_t *indexes) {
  size_t stride = segment_groups_get_stride(groups);
  uint64_t *totals = groups->measures + groups->plan->file_measure;
  uint64_t *last_sources = groups->measures + groups->measure_count;
  uint64_t source = block->source->index + 1;
  for (size_t i = 0; i < block->count; i++) {
    totals[indexes[i] * stride] += last_sources[indexes[i] * stride] == source ? 0 : block->copies;
    last_sources[indexes[i] * stride] = source;
  }
}

static Status add_block(SegmentGroups *groups, const TokenBlock *block, const uint64_t *weights,
                        Message *message) {
  for (size_t i = 0; i < groups->column_count; i++)
    TRY(fill_values(groups, block, groups->columns[i], groups->blocks[i], message));
  ValueBlock indexes;
  if (!add_groups(groups, block->count, indexes)) return fail_no_memory(message);
  for (size_t i = 0; i < groups->measure_count; i++)
    TRY(update_measure(groups, block, i, indexes, weights, message));
  if (counts_files(groups)) update_file_counts(groups, block, indexes);
  return STATUS_OK;
}

static const TokenSelection *get_selection(const SegmentGroups *groups) {
  return groups->item->result;
}

// Removes from `entries`, which are those of `block`, each that the filter or a condition rejects.
static Status filter_entries(SegmentGroups *groups, TokenBlock *block, uint32_t *entries,
                             uint64_t *weights, Message *message) {
  const TokenSelection *selection = get_selection(groups);
  ValueBlock flags;
  for (size_t i = 0; i < block->count; i++)
    flags[i] = !selection->is_evaluated || selection->predicate_results[entries[i]];
  for (ColumnMask rest = groups->derived.conditions;; rest &= rest - 1) {
    size_t count = 0;
    for (size_t i = 0; i < block->count; count += flags[i++]) {
      entries[count] = entries[i];
      weights[count] = weights[i];
    }
    block->count = count;
    if (!rest) return STATUS_OK;
    TRY(fill_values(groups, block, get_first_column(rest), flags, message));
  }
}

// Adds the entries of `histogram`, each with the weight of its tokens, and clears it.
static Status add_counted_entries(SegmentGroups *groups, TokenBlock block, Message *message) {
  EntryHistogram *histogram = &groups->histogram;
  for (size_t first = 0; first < histogram->entry_count; first += BLOCK_TOKENS) {
    uint32_t *entries = histogram->entries + first;
    uint64_t weights[BLOCK_TOKENS];
    block.entries = entries;
    block.count = min_size(histogram->entry_count - first, BLOCK_TOKENS);
    for (size_t i = 0; i < block.count; i++) {
      weights[i] = histogram->counts[entries[i]] * block.copies;
      histogram->counts[entries[i]] = 0;
    }
    if (get_selection(groups)->is_counted)
      TRY(filter_entries(groups, &block, entries, weights, message));
    if (block.count) TRY(add_block(groups, &block, weights, message));
  }
  histogram->entry_count = 0;
  return STATUS_OK;
}

// Unlike segment_count_entries, this lists the entries in order of first occurrence.
static void count_entries(SegmentGroups *groups, const TokenBlock *block) {
  ValueBlock entries;
  selection_fill_values(get_selection(groups), block->source, block->rows, TOKEN_TEXT, entries);
  EntryHistogram histogram = groups->histogram;
  for (size_t i = 0; i < block->count; i++) {
    histogram.entries[histogram.entry_count] = entries[i];
    histogram.entry_count += histogram.counts[entries[i]]++ == 0;
  }
  groups->histogram = histogram;
}

static bool reads_token_values(const SegmentGroups *groups) {
  const AggregateRequest *request = &groups->plan->request;
  for (size_t i = 1; i < groups->measure_count; i++)
    if (request->measures[i].kind != MEASURE_DISTINCT) return true;
  return groups->column_count || request->mode == MERGE_NONE;
}

// Adds the tokens `rows` of block.source.
static Status add_source(SegmentGroups *groups, TokenBlock block, IndexRange rows,
                         Message *message) {
  const TokenSelection *selection = get_selection(groups);
  bool is_filtered =
      selection->is_counted && (selection->is_evaluated || groups->derived.conditions);
  if (!is_filtered && !reads_token_values(groups)) {
    block.count = 1;
    return add_block(groups, &block, &(uint64_t){(rows.end - rows.begin) * block.copies}, message);
  }
  if (selection->is_counted) {
    segment_count_entries(&groups->item->columns->segment, block.source->index, &groups->histogram);
    return STATUS_OK;
  }
  uint64_t weights[BLOCK_TOKENS];
  for (size_t i = 0; i < BLOCK_TOKENS; i++) weights[i] = block.copies;
  for (; rows.begin < rows.end; rows.begin = block.rows.end) {
    block.count = min_size(rows.end - rows.begin, BLOCK_TOKENS);
    block.rows = (IndexRange){rows.begin, rows.begin + (uint32_t)block.count};
    if (groups->reads_only_entries)
      count_entries(groups, &block);
    else
      TRY(add_block(groups, &block, weights, message));
  }
  return STATUS_OK;
}

static size_t count_copies(const SegmentGroups *groups, size_t file, size_t end) {
  const LiveFile *files = groups->item->files;
  size_t next = file + 1;
  while (groups->plan->request.mode != MERGE_NONE && next < end &&
         files[next].source == files[file].source)
    next++;
  return next - file;
}

static Status add_files(SegmentGroups *groups, size_t file, size_t end, Message *message) {
  const ScanItem *item = groups->item;
  size_t token_count = 0;
  for (size_t i = file; i < end; i++) token_count += item->rows[i].end - item->rows[i].begin;
  if (!group_table_reset(&groups->table, groups->column_count, token_count))
    return fail_no_memory(message);
  while (file < end) {
    SourceView source;
    TRY(source_open(&source, item->columns, item->files[file].source, 0, message));
    TokenBlock block = {&source, .copies = count_copies(groups, file, end)};
    TRY(add_source(groups, block, item->rows[file], message));
    file += block.copies;
    if (file == end || counts_files(groups) || count_copies(groups, file, end) != block.copies)
      TRY(add_counted_entries(groups, block, message));
  }
  return STATUS_OK;
}

static void begin_pass(SegmentGroups *groups, size_t distinct_measure) {
  const GroupPlan *plan = groups->plan;
  const AggregateRequest *request = &plan->request;
  groups->distinct_measure = distinct_measure;
  groups->measure_count = distinct_measure ? 0 : request->measure_count;
  memcpy(groups->keys, request->keys, sizeof request->keys);
  groups->keys[request->key_count] = request->measures[distinct_measure].column;
  groups->key_count = request->key_count + (distinct_measure != 0);
  groups->column_count = 0;
  groups->reads_only_entries = request->mode != MERGE_NONE;
  for (size_t i = 0; i < groups->key_count; i++) {
    if (request_is_per_file(request, groups->keys[i])) continue;
    groups->columns[groups->column_count++] = groups->keys[i];
    groups->reads_only_entries &= request_is_per_entry(request, groups->keys[i]);
  }
  groups->is_complete =
      !distinct_measure && plan->has_one_file_per_row && row_filter_is_active(&groups->filter);
  for (size_t i = 1; i < groups->measure_count; i++) {
    groups->is_complete &= !plan_has_distinct_pass(plan, i);
    groups->reads_only_entries &= request->measures[i].kind == MEASURE_DISTINCT ||
                                  request_is_per_entry(request, request->measures[i].column);
  }
  groups->merges_equal_texts =
      groups->is_complete || counts_files(groups) || counts_values_locally(groups);
}

// Returns the row of file_values_read for file `index`, which is `row` or a later one.
static const int64_t *find_file_row(const SegmentGroups *groups, const int64_t *row, size_t index) {
  size_t stride = file_values_get_index(&groups->plan->file_values, GROUP_COLUMN_COUNT);
  while (*row != groups->item->files[index].id) row += stride;
  return row;
}

static bool are_in_one_batch(const SegmentGroups *groups, const int64_t *a, const int64_t *b) {
  const FileValues *values = &groups->plan->file_values;
  for (size_t i = 0; i < groups->key_count; i++) {
    if (!(values->columns >> groups->keys[i] & 1)) continue;
    size_t index = file_values_get_index(values, groups->keys[i]);
    if (a[index] != b[index]) return false;
  }
  return groups->plan->request.mode != MERGE_NONE;
}

static Status run_pass(SegmentGroups *groups, size_t distinct_measure, const int64_t *row,
                       Message *message) {
  begin_pass(groups, distinct_measure);
  const ScanItem *item = groups->item;
  for (size_t first = 0, end; first < item->file_count; first = end) {
    const int64_t *first_row = row = find_file_row(groups, row, first);
    for (end = first + 1; end < item->file_count; end++) {
      row = find_file_row(groups, row, end);
      if (!are_in_one_batch(groups, first_row, row)) break;
    }
    TRY(add_files(groups, first, end, message));
    if (groups->table.count) TRY(write_groups(groups, first_row, message));
  }
  return STATUS_OK;
}

bool segment_groups_reset(SegmentGroups *groups, const GroupPlan *plan, size_t writer) {
  groups->plan = plan;
  groups->writer = writer;
  return row_filter_reset(&groups->filter, &plan->request);
}

Status segment_groups_add(SegmentGroups *groups, ScanItem *item, const IdList *file_rows,
                          Message *message) {
  const GroupPlan *plan = groups->plan;
  const Segment *segment = &item->columns->segment;
  groups->item = item;
  groups->position = (uint64_t)segment->id << 32;
  TRY(derived_values_begin(&groups->derived, &plan->request, item, message));
  size_t count = (size_t)segment->entry_count + 1;
  if (!value_array_reset(&groups->entry_counts, count) ||
      !value_array_reset(&groups->canonical_entries, count) ||
      !ARRAY_RESERVE(groups->used_entries.values, groups->used_entries.capacity, count))
    return fail_no_memory(message);
  text_set_clear(&groups->canonical_texts);
  groups->canonical_ids.count = 0;
  groups->histogram = (EntryHistogram){groups->entry_counts.values, groups->used_entries.values, 0};
  for (size_t i = 0; i < plan->request.measure_count; i++)
    if (i == 0 || plan_has_distinct_pass(plan, i))
      TRY(run_pass(groups, i, file_rows->ids, message));
  return STATUS_OK;
}

void segment_groups_free(SegmentGroups *groups) {
  group_table_free(&groups->table);
  free(groups->measures);
  free(groups->entry_counts.values);
  free(groups->used_entries.values);
  free(groups->canonical_entries.values);
  text_set_free(&groups->canonical_texts);
  id_list_free(&groups->canonical_ids);
  derived_values_free(&groups->derived);
  row_filter_free(&groups->filter);
  buffer_free(&groups->records);
}
