#include "query/aggregate/file_values.h"

#include "query/aggregate/name_code.h"

// The tables are not qualified, since temporary views supply the columns that format 1 lacks.
static Status prepare_attributes(FileValues *values, Message *message) {
  SCOPED(buffer_free) Buffer sql = {};
  bool reads_packages = false;
  for (ColumnMask rest = values->inputs >> FIRST_ATTRIBUTE; rest; rest &= rest - 1) {
    FileAttribute attribute = FILE_ATTRIBUTES[get_first_column(rest)];
    buffer_printf(&sql, "%s %s.%s", sql.size ? "," : "SELECT", attribute.table, attribute.name);
    reads_packages |= strcmp(attribute.table, "packages") == 0;
  }
  buffer_printf(&sql, " FROM files %s WHERE files.id = ?",
                reads_packages ? "JOIN packages ON packages.name = files.package" : "");
  if (sql.failed) return fail_no_memory(message);
  Database *database = &values->cache->database;
  int result = sqlite3_prepare_v2(database->connection, (const char *)sql.bytes, -1,
                                  &values->attributes, nullptr);
  return database_check_result(database, result, message);
}

Status file_values_reset(FileValues *values, SegmentCache *cache, const AggregateRequest *request,
                         ColumnMask columns, Message *message) {
  values->request = request;
  values->cache = cache;
  values->columns = values->conditions = values->inputs = 0;
  for (; columns; columns &= columns - 1) {
    unsigned column = get_first_column(columns);
    if (!request_is_per_file(request, column)) continue;
    *(column < FIRST_CONDITION_COLUMN ? &values->columns : &values->conditions) |=
        get_column_bit(column);
    values->inputs |= request_get_inputs(request, column);
  }
  text_set_clear(&values->texts);
  sqlite3_finalize(take_pointer(&values->attributes));
  return values->inputs >> FIRST_ATTRIBUTE ? prepare_attributes(values, message) : STATUS_OK;
}

void file_values_free(FileValues *values) {
  sqlite3_finalize(values->attributes);
  file_names_free(&values->names);
  formula_free_scratch(&values->scratch);
  text_set_free(&values->texts);
  buffer_free(&values->text);
  text_sorter_free(&values->sorter);
  free(values->sorted_codes);
}

// The texts are valid until the statement is reset.
static Status read_attributes(FileValues *values, int64_t file_id, Scalar attributes[],
                              Message *message) {
  sqlite3_stmt *row = values->attributes;
  sqlite3_reset(row);
  sqlite3_bind_int64(row, 1, file_id);
  int result = sqlite3_step(row), index = 0;
  if (result != SQLITE_ROW && result != SQLITE_DONE)
    return database_check_result(&values->cache->database, result, message);
  for (ColumnMask rest = values->inputs >> FIRST_ATTRIBUTE; rest; rest &= rest - 1, index++) {
    unsigned attribute = get_first_column(rest);
    if (sqlite3_column_type(row, index) == SQLITE_NULL)
      attributes[attribute] = (Scalar){};
    else if (FILE_ATTRIBUTES[attribute].type == SCALAR_INTEGER)
      attributes[attribute] = make_integer_scalar(sqlite3_column_int64(row, index));
    else
      attributes[attribute] = make_name_scalar((const char *)sqlite3_column_text(row, index));
  }
  return STATUS_OK;
}

static Status read_inputs(FileValues *values, const LiveFile *file, Scalar inputs[],
                          Message *message) {
  inputs[TOKEN_FILE_ID] = make_integer_scalar(file->id);
  for (TokenColumn column = TOKEN_PACKAGE; column <= TOKEN_PATH; column++) {
    inputs[column].type = SCALAR_TEXT;
    if (values->inputs >> column & 1)
      TRY((column == TOKEN_PATH ? file_get_path : file_get_package)(
          values->cache, file, &values->names, &inputs[column].text, message));
  }
  return values->attributes ? read_attributes(values, file->id, inputs + FIRST_ATTRIBUTE, message)
                            : STATUS_OK;
}

static Scalar evaluate_column(FileValues *values, unsigned column, const Scalar inputs[]) {
  const Formula *formula = values->request->formulas[column];
  return formula ? formula_evaluate(formula, inputs, &values->scratch) : inputs[column];
}

static bool append_code(FileValues *values, Scalar value, IdList *row) {
  if (value.type != SCALAR_TEXT)
    return id_list_add(row, value.type ? (int64_t)((uint64_t)value.integer + 1) : 0);
  values->text.size = 0;
  buffer_append(&values->text, value.text.bytes, value.text.size);
  buffer_append(&values->text, "", 1);
  uint32_t index;
  return !values->text.failed &&
         encode_text(&values->texts, text_from_buffer(&values->text), &index) &&
         id_list_add(row, index + 1);
}

static bool append_codes(FileValues *values, Language language, const Scalar inputs[],
                         IdList *row) {
  for (ColumnMask rest = values->columns; rest; rest &= rest - 1) {
    unsigned column = get_first_column(rest);
    if (column == TOKEN_LANG ? !id_list_add(row, get_name_codes(DOMAIN_LANGUAGE)[language])
                             : !append_code(values, evaluate_column(values, column, inputs), row))
      return false;
  }
  return true;
}

Status file_values_read(FileValues *values, ScanItem *item, IdList *rows, Message *message) {
  Language language = item->columns->segment.language;
  Scalar inputs[INPUT_COUNT] = {[TOKEN_LANG] = make_name_scalar(LANGUAGE_NAMES[language])};
  size_t count = rows->count = 0;
  for (size_t i = 0; i < item->file_count; i++) {
    TRY(read_inputs(values, &item->files[i], inputs, message));
    ColumnMask rest = values->conditions;
    while (rest && scalar_is_true(evaluate_column(values, get_first_column(rest), inputs)))
      rest &= rest - 1;
    if (rest) continue;
    item->files[count++] = item->files[i];
    if (!id_list_add(rows, item->files[i].id) || !append_codes(values, language, inputs, rows))
      return fail_no_memory(message);
  }
  item->file_count = count;
  sqlite3_reset(values->attributes);
  return formula_check_scratch(&values->scratch, message);
}

Status file_values_sort(FileValues *values, Message *message) {
  size_t count = values->texts.count;
  if (!buffer_reserve(&values->texts.bytes, sizeof(uint64_t)) ||
      !text_sorter_reset(&values->sorter, count) ||
      !ARRAY_RESERVE(values->sorted_codes, values->code_capacity, count + 1))
    return fail_no_memory(message);
  for (size_t i = 0; i < count; i++) values->sorter.texts[i] = text_set_get(&values->texts, i);
  text_sorter_sort(&values->sorter);
  values->sorted_codes[0] = 0;
  for (uint32_t i = 0; i < count; i++)
    values->sorted_codes[values->sorter.items[i].index + 1] = i + 1;
  return STATUS_OK;
}
