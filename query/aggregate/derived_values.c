#include "query/aggregate/derived_values.h"

// Larger numbers are mostly positions, whose repetitions are adjacent.
enum { MAX_CACHED_NUMBER = 4096, RESULT_BIAS = 2 };

bool value_array_reset(ValueArray *array, size_t count) {
  if (!ARRAY_RESERVE(array->values, array->capacity, count)) return false;
  memset(array->values, 0, count * sizeof *array->values);
  array->count = count;
  return true;
}

static Status read_inputs(SegmentColumns *columns, const Formula *formula, TokenColumn source,
                          uint32_t value, Scalar inputs[], Message *message) {
  ValueDomain domain = TOKEN_COLUMNS[source].domain;
  const Segment *segment = &columns->segment;
  if (value == NO_TOKEN) {
    inputs[source] = (Scalar){};
  } else if (domain == DOMAIN_NUMBER) {
    inputs[source] = make_integer_scalar(value);
  } else if (domain != DOMAIN_TEXT) {
    inputs[source] = make_name_scalar(VALUE_DOMAINS[domain].names[value]);
  } else {
    TokenKind kind = segment->kinds[value];
    bool is_read = formula->text_flags & kind_get_flag(kind);
    if (is_read) TRY(entry_decode_text(columns, value, message));
    inputs[source] = make_text_scalar(is_read ? entry_get_text(segment, value) : UNDECODED_TEXT);
    inputs[TOKEN_LEN] = make_integer_scalar(entry_get_value(segment, value, TOKEN_LEN));
    if (formula->inputs >> TOKEN_KIND & 1) inputs[TOKEN_KIND] = make_name_scalar(KIND_NAMES[kind]);
  }
  return STATUS_OK;
}

static Status evaluate_value(DerivedValues *derived, unsigned column, uint32_t value,
                             uint32_t *result, Message *message) {
  const Formula *formula = derived->request->formulas[column];
  Scalar inputs[PUBLIC_COLUMN_COUNT];
  TRY(read_inputs(derived->columns, formula, request_get_source(derived->request, column), value,
                  inputs, message));
  Scalar scalar = formula_evaluate(formula, inputs, &derived->scratch);
  if (column >= FIRST_CONDITION_COLUMN)
    *result = scalar_is_true(scalar);
  else if (scalar.type != SCALAR_TEXT)
    *result = scalar.type ? (uint32_t)scalar.integer : NO_TOKEN;
  else if (!encode_text(&derived->texts, scalar.text, result))
    return fail_no_memory(message);
  return STATUS_OK;
}

Status derived_values_map(DerivedValues *derived, unsigned column, uint32_t values[], size_t count,
                          Message *message) {
  const ValueArray cache = derived->caches[column];
  uint32_t last_index = 0, last_result = 0; // of an input that is too large for `cache`
  for (size_t i = 0; i < count; i++) {
    uint32_t index = values[i] + 1;
    if (index < cache.count && cache.values[index]) {
      values[i] = cache.values[index] - RESULT_BIAS;
    } else if (index < cache.count) {
      TRY(evaluate_value(derived, column, values[i], &values[i], message));
      cache.values[index] = values[i] + RESULT_BIAS;
    } else {
      if (index != last_index)
        TRY(evaluate_value(derived, column, values[i], &last_result, message));
      last_index = index;
      values[i] = last_result;
    }
  }
  return formula_check_scratch(&derived->scratch, message);
}

// Moves the tokens `rows` of `file` that satisfy `condition` to the selection's `seq_count`.
static Status filter_source(DerivedValues *derived, unsigned condition, const ScanItem *item,
                            const LiveFile *file, IndexRange rows, Message *message) {
  TokenSelection *selection = item->result;
  SourceView source;
  TRY(source_open(&source, item->columns, file->source, 0, message));
  for (uint32_t count; rows.begin < rows.end; rows.begin += count) {
    count = (uint32_t)min_size(rows.end - rows.begin, BLOCK_TOKENS);
    ValueBlock results;
    IndexRange block = {rows.begin, rows.begin + count};
    selection_fill_values(selection, &source, block,
                          request_get_source(derived->request, condition), results);
    TRY(derived_values_map(derived, condition, results, count, message));
    selection_keep_rows(selection, block, results);
  }
  return STATUS_OK;
}

static Status apply_condition(DerivedValues *derived, unsigned condition, ScanItem *item,
                              Message *message) {
  TokenSelection *selection = item->result;
  size_t file_count = selection->seq_count = 0;
  IndexRange rows = {};
  for (size_t i = 0, source = SIZE_MAX; i < item->file_count; i++) {
    if (item->files[i].source != source) {
      source = item->files[i].source;
      rows.begin = (uint32_t)selection->seq_count;
      TRY(filter_source(derived, condition, item, &item->files[i], item->rows[i], message));
      rows.end = (uint32_t)selection->seq_count;
    }
    item->rows[file_count] = rows;
    item->files[file_count] = item->files[i];
    file_count += rows.begin < rows.end;
  }
  item->file_count = file_count;
  selection->is_contiguous = false;
  return STATUS_OK;
}

Status derived_values_begin(DerivedValues *derived, const AggregateRequest *request, ScanItem *item,
                            Message *message) {
  derived->request = request;
  derived->columns = item->columns;
  derived->conditions = 0;
  text_set_clear(&derived->texts);
  for (unsigned column = FIRST_NUMBER_COLUMN; column < GROUP_COLUMN_COUNT; column++) {
    if (!request->formulas[column] || request_is_per_file(request, column)) continue;
    size_t count = column_is_entry(request_get_source(request, column))
                       ? item->columns->segment.entry_count
                       : MAX_CACHED_NUMBER;
    if (!value_array_reset(&derived->caches[column], count + 1)) return fail_no_memory(message);
    if (column < FIRST_CONDITION_COLUMN) continue;
    derived->conditions |= get_column_bit(column);
    if (!((const TokenSelection *)item->result)->is_counted)
      TRY(apply_condition(derived, column, item, message));
  }
  return STATUS_OK;
}

void derived_values_free(DerivedValues *derived) {
  for (size_t i = 0; i < GROUP_COLUMN_COUNT; i++) free(derived->caches[i].values);
  text_set_free(&derived->texts);
  formula_free_scratch(&derived->scratch);
}
