#include "query/arrow/columns.h"

// Exceeds the token count of most segments. Bounds memory for a large or often duplicated file.
enum { RECORD_BATCH_MAX_ROWS = 1 << 18 };

static_assert(NO_TOKEN == ARROW_NULL, "token values are used as Arrow values");

// The Arrow formats are b for a bit, c for int8, i for int32 and l for int64.
static ArrowField describe_column(TokenColumn column) {
  ColumnDescriptor descriptor = TOKEN_COLUMNS[column];
  const char *format = VALUE_DOMAINS[descriptor.domain].names ? "c" : "i";
  if (descriptor.trait == TRAIT_BOOLEAN) format = "b";
  if (column == TOKEN_FILE_ID) format = "l";
  return (ArrowField){TOKEN_COLUMN_NAMES[column], format, descriptor.domain != DOMAIN_NUMBER,
                      descriptor.trait == TRAIT_NULLABLE};
}

static Status select_column(ArrowProjection *projection, const char *name, Message *message) {
  uint8_t column = 0;
  while (column < PUBLIC_COLUMN_COUNT && strcasecmp(TOKEN_COLUMN_NAMES[column], name) != 0)
    column++;
  if (column == PUBLIC_COLUMN_COUNT)
    return fail(message, STATUS_USAGE, "tokens has no column '%s'", name);
  if (memchr(projection->columns, column, projection->count))
    return fail(message, STATUS_USAGE, "the column '%s' is selected twice", name);
  projection->columns[projection->count++] = column;
  ColumnDescriptor descriptor = TOKEN_COLUMNS[column];
  projection->flags |= descriptor.decode_flags;
  if (descriptor.domain == DOMAIN_TEXT && descriptor.trait != TRAIT_PER_FILE)
    projection->flags |= DECODE_TEXT;
  return STATUS_OK;
}

Status projection_select_columns(ArrowProjection *projection, const char *const *names,
                                 size_t name_count, Message *message) {
  *projection = (ArrowProjection){};
  for (size_t i = 0; i < (names ? name_count : PUBLIC_COLUMN_COUNT); i++)
    TRY(select_column(projection, names ? names[i] : TOKEN_COLUMN_NAMES[i], message));
  return projection->count ? STATUS_OK : fail(message, STATUS_USAGE, "no column is selected");
}

bool projection_create_schema(const ArrowProjection *projection, ArrowSchema *schema) {
  ArrowField fields[PUBLIC_COLUMN_COUNT];
  for (size_t i = 0; i < projection->count; i++)
    fields[i] = describe_column(projection->columns[i]);
  return arrow_schema_create(schema, fields, projection->count);
}

static Status collect_ranges(RecordBatchBuilder *builder, const ScanItem *item, unsigned flags,
                             size_t *row_count, Message *message) {
  builder->range_count = *row_count = 0;
  while (builder->next_file < item->file_count && *row_count < RECORD_BATCH_MAX_ROWS) {
    RowRange range = {.file = builder->next_file, .begin = builder->next_seq};
    TRY(source_open(&range.source, item->columns, item->files[range.file].source, flags, message));
    range.end =
        (uint32_t)min_size(range.source.count, range.begin + RECORD_BATCH_MAX_ROWS - *row_count);
    builder->next_seq = range.end < range.source.count ? range.end : 0;
    builder->next_file += range.end == range.source.count;
    if (range.begin == range.end) continue;
    if (!ARRAY_RESERVE(builder->ranges, builder->range_capacity, builder->range_count + 1))
      return fail_no_memory(message);
    builder->ranges[builder->range_count++] = range;
    *row_count += range.end - range.begin;
  }
  return STATUS_OK;
}

// Converts entry ids in `values` to dictionary indices. `indices` is indexed by entry id + 1, so
// ARROW_NULL wraps to slot 0 and the row loops are branchless.
static bool add_entries(RecordBatchBuilder *builder, const Segment *segment, uint32_t *values,
                        size_t count) {
  size_t slot_count = (size_t)segment->entry_count + 1;
  if (!ARRAY_RESERVE(builder->indices, builder->index_capacity, slot_count)) return false;
  uint32_t *indices = memset(builder->indices, 0, slot_count * sizeof *indices);
  for (size_t i = 0; i < count; i++) indices[values[i] + 1] = true;
  indices[0] = ARROW_NULL;
  for (uint32_t entry = 0; entry < segment->entry_count; entry++) {
    uint32_t *index = &indices[entry + 1];
    if (*index && !encode_text(&builder->texts, entry_get_text(segment, entry), index))
      return false;
  }
  for (size_t i = 0; i < count; i++) values[i] = indices[values[i] + 1];
  return true;
}

// Fills `builder->texts`, and converts `values` to indices into it.
static bool build_dictionary(RecordBatchBuilder *builder, TokenColumn column, uint32_t *values,
                             size_t count) {
  DomainDescriptor domain = VALUE_DOMAINS[TOKEN_COLUMNS[column].domain];
  text_set_clear(&builder->texts);
  if (!domain.names)
    return add_entries(builder, &builder->ranges[0].source.columns->segment, values, count);
  bool zero_is_null = domain.none_code == 0;
  if (zero_is_null)
    for (size_t i = 0; i < count; i++) values[i]--; // 0 wraps to ARROW_NULL
  for (int i = zero_is_null; i < domain.count; i++)
    if (!encode_text(&builder->texts, text_from_string(domain.names[i]), &(uint32_t){}))
      return false;
  return true;
}

static Status build_token_column(RecordBatchBuilder *builder, TokenColumn column, ArrowArray *array,
                                 Message *message) {
  ArrowField field = describe_column(column);
  char type = field.format[0];
  size_t count = (size_t)builder->batch.length;
  size_t bits = type == 'i' ? 32 : type == 'c' ? 8 : 1;
  void *storage = arrow_array_create(array, count, divide_up(count * bits, 8));
  if (!storage || !ARRAY_RESERVE(builder->wide_values, builder->wide_capacity, count))
    return fail_no_memory(message);

  uint32_t *values = type == 'i' ? storage : builder->wide_values, *next = values;
  for (const RowRange *range = builder->ranges; range < builder->ranges + builder->range_count;
       range++) {
    token_fill_values(&range->source, range->begin, range->end, column, next);
    next += range->end - range->begin;
  }
  if (field.has_dictionary) {
    if (!build_dictionary(builder, column, values, count)) return fail_no_memory(message);
    TRY(arrow_array_set_dictionary(array, &builder->texts, message));
  }
  if (field.is_nullable) arrow_array_mark_nulls(array, values);
  if (type == 'b') arrow_pack_bits(values, count, storage);
  if (type == 'c')
    for (size_t i = 0; i < count; i++) ((uint8_t *)storage)[i] = (uint8_t)values[i];
  return STATUS_OK;
}

static Status build_file_ids(const RecordBatchBuilder *builder, const ScanItem *item,
                             ArrowArray *array, Message *message) {
  size_t count = (size_t)builder->batch.length;
  int64_t *values = arrow_array_create(array, count, count * sizeof *values);
  if (!values) return fail_no_memory(message);
  for (const RowRange *range = builder->ranges; range < builder->ranges + builder->range_count;
       range++) {
    int64_t id = item->files[range->file].id;
    for (size_t remaining = range->end - range->begin; remaining; remaining--) *values++ = id;
  }
  return STATUS_OK;
}

Status record_batch_build(RecordBatchBuilder *builder, const ArrowProjection *projection,
                          const ScanItem *item, Message *message) {
  ARROW_RELEASE(&builder->batch);
  size_t row_count;
  TRY(collect_ranges(builder, item, projection->flags, &row_count, message));
  if (row_count == 0) return STATUS_OK;
  if (!arrow_batch_create(&builder->batch, row_count, projection->count))
    return fail_no_memory(message);
  for (size_t i = 0; i < projection->count; i++) {
    TokenColumn column = projection->columns[i];
    if (column == TOKEN_FILE_ID)
      TRY(build_file_ids(builder, item, builder->batch.children[i], message));
    else if (TOKEN_COLUMNS[column].trait != TRAIT_PER_FILE)
      TRY(build_token_column(builder, column, builder->batch.children[i], message));
  }
  return STATUS_OK;
}

static Status build_name_column(RecordBatchBuilder *builder, TokenColumn column,
                                const ScanItem *item, SegmentCache *cache, ArrowArray *array,
                                Message *message) {
  SCOPED(file_names_free) FileNames names = {};
  size_t count = (size_t)builder->batch.length;
  uint32_t *values = arrow_array_create(array, count, count * sizeof *values);
  if (!values) return fail_no_memory(message);
  text_set_clear(&builder->texts);
  for (const RowRange *range = builder->ranges; range < builder->ranges + builder->range_count;
       range++) {
    Text name;
    uint32_t index;
    TRY((column == TOKEN_PATH ? file_get_path : file_get_package)(cache, &item->files[range->file],
                                                                  &names, &name, message));
    if (!encode_text(&builder->texts, name, &index)) return fail_no_memory(message);
    for (size_t remaining = range->end - range->begin; remaining; remaining--) *values++ = index;
  }
  return arrow_array_set_dictionary(array, &builder->texts, message);
}

Status record_batch_add_file_names(RecordBatchBuilder *builder, const ArrowProjection *projection,
                                   const ScanItem *item, SegmentCache *cache, Message *message) {
  for (size_t i = 0; i < projection->count; i++) {
    TokenColumn column = projection->columns[i];
    if (column == TOKEN_PACKAGE || column == TOKEN_PATH)
      TRY(build_name_column(builder, column, item, cache, builder->batch.children[i], message));
  }
  return STATUS_OK;
}

void record_batch_builder_free(RecordBatchBuilder *builder) {
  ARROW_RELEASE(&builder->batch);
  text_set_free(&builder->texts);
  free(builder->ranges);
  free(builder->indices);
  free(builder->wide_values);
}
