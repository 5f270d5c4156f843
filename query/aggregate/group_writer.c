#include "query/aggregate/group_writer.h"

#include "query/aggregate/name_code.h"

// How to serialize one key column of the groups.
typedef struct {
  enum { FIELD_FILE, FIELD_NUMBER, FIELD_NAME, FIELD_ENTRY, FIELD_DERIVED_TEXT } kind;
  size_t index;         // in a tuple of the table
  uint64_t file_code;   // of a FIELD_FILE
  const uint8_t *codes; // of a FIELD_NAME
} KeyField;

static void describe_fields(const SegmentGroups *groups, const int64_t file_row[],
                            KeyField fields[]) {
  const GroupPlan *plan = groups->plan;
  for (size_t i = 0, index = 0; i < groups->key_count; i++) {
    unsigned column = groups->keys[i];
    ValueDomain domain = column_get_domain(column);
    if (request_is_per_file(&plan->request, column))
      fields[i] = (KeyField){
          FIELD_FILE,
          .file_code = (uint64_t)file_row[file_values_get_index(&plan->file_values, column)]};
    else if (domain == DOMAIN_NUMBER)
      fields[i] = (KeyField){FIELD_NUMBER, .index = index++};
    else if (domain != DOMAIN_TEXT)
      fields[i] = (KeyField){FIELD_NAME, index++, .codes = get_name_codes(domain)};
    else
      fields[i] = (KeyField){column < FIRST_NUMBER_COLUMN ? FIELD_ENTRY : FIELD_DERIVED_TEXT,
                             .index = index++};
  }
}

static inline Text get_field_text(const SegmentGroups *groups, const KeyField *field,
                                  uint32_t value) {
  return field->kind == FIELD_ENTRY ? entry_get_text(&groups->item->columns->segment, value)
                                    : text_set_get(&groups->derived.texts, value);
}

static inline bool is_null_field(const KeyField *field, const uint32_t tuple[]) {
  if (field->kind == FIELD_FILE) return !field->file_code;
  return field->kind == FIELD_NAME ? !field->codes[tuple[field->index]]
                                   : tuple[field->index] == NO_TOKEN;
}

[[gnu::always_inline]] static inline uint8_t *put_field(const SegmentGroups *groups,
                                                        uint8_t *output, const KeyField *field,
                                                        const uint32_t tuple[]) {
  if (field->kind == FIELD_FILE) return put_code(output, field->file_code);
  uint32_t value = tuple[field->index];
  if (field->kind == FIELD_NAME) return put_code(output, field->codes[value]);
  if (field->kind == FIELD_NUMBER || value == NO_TOKEN) return put_code(output, value + 1);
  return put_text(output, get_field_text(groups, field, value));
}

static const uint32_t *get_tuple(const SegmentGroups *groups, size_t group) {
  return groups->table.tuples + group * groups->table.width;
}

// Decodes the texts of the groups `indexes`, and reserves capacity for their records.
static Status reserve_records(SegmentGroups *groups, const KeyField fields[],
                              const uint32_t indexes[], size_t count, Message *message) {
  size_t size = count * (MAX_RECORD_OVERHEAD + groups->key_count * MAX_CODE_SIZE);
  for (const KeyField *field = fields; field < fields + groups->key_count; field++) {
    for (size_t i = 0; field->kind >= FIELD_ENTRY && i < count; i++) {
      uint32_t value = get_tuple(groups, indexes[i])[field->index];
      if (value == NO_TOKEN) continue;
      if (field->kind == FIELD_ENTRY) TRY(entry_decode_text(groups->item->columns, value, message));
      size += get_max_text_size(get_field_text(groups, field, value).size);
    }
  }
  return buffer_reserve(&groups->records, size + RECORD_PADDING) &&
                 buffer_reserve(&groups->derived.texts.bytes, RECORD_PADDING)
             ? STATUS_OK
             : fail_no_memory(message);
}

// The key is at `record` + 1, and ends at `end`. Writes its size before it, and returns its end.
static inline uint8_t *finish_key(uint8_t *record, uint8_t *end) {
  size_t size = (size_t)(end - record) - 1;
  *record = (uint8_t)size;
  if (size < 0x80) return end;
  uint8_t header[MAX_VARINT_SIZE];
  size_t header_size = (size_t)(put_varint(header, size) - header);
  memmove(record + header_size, record + 1, size);
  memcpy(record, header, header_size);
  return record + header_size + size;
}

static inline uint8_t *put_row(SegmentGroups *groups, uint8_t *record, const KeyField fields[],
                               const uint32_t tuple[], const uint64_t measures[]) {
  const AggregateRequest *request = &groups->plan->request;
  uint8_t *output = record + 1;
  for (size_t i = 0; i < request->key_count; i++)
    output = put_field(groups, output, &fields[i], tuple);
  output = finish_key(record, output);
  for (size_t i = 0; i < request->measure_count; i++)
    output = put_varint(output, measures[i] + (request->measures[i].kind == MEASURE_MIN));
  return request->mode == MERGE_ALL ? output : put_varint(output, ++groups->position);
}

static inline uint8_t *put_distinct_value(const SegmentGroups *groups, uint8_t *record,
                                          const KeyField fields[], const uint32_t tuple[]) {
  uint8_t *output = record + 1;
  size_t row_key_size = 0;
  for (size_t i = 0; i < groups->key_count; i++) {
    row_key_size = (size_t)(output - record) - 1;
    output = put_field(groups, output, &fields[i], tuple);
  }
  *output++ = (uint8_t)groups->distinct_measure;
  return put_varint(finish_key(record, output), row_key_size);
}

static uint64_t *get_measures(const SegmentGroups *groups, size_t group) {
  return groups->measures + group * segment_groups_get_stride(groups);
}

// Fills `indexes` with the next groups to write, from `*group`. Returns their number.
static size_t select_groups(const SegmentGroups *groups, const KeyField fields[], size_t *group,
                            ValueBlock indexes) {
  size_t count = 0;
  for (; *group < groups->table.count && count < BLOCK_TOKENS; ++*group) {
    indexes[count] = (uint32_t)*group;
    if (groups->distinct_measure)
      count += !is_null_field(&fields[groups->key_count - 1], get_tuple(groups, *group));
    else
      count +=
          !groups->is_complete || row_filter_accepts(&groups->filter, get_measures(groups, *group));
  }
  return count;
}

static Status flush_records(SegmentGroups *groups, const uint8_t *end, bool are_rows,
                            Message *message) {
  const GroupPlan *plan = groups->plan;
  groups->records.size = (size_t)(end - groups->records.bytes);
  return partitions_scatter(are_rows ? &plan->partial_rows : &plan->distinct_values, groups->writer,
                            &groups->records,
                            are_rows ? plan->totals.count : DISTINCT_VALUE_TOTALS.count,
                            plan->request.mode == MERGE_NONE, message);
}

static Status write_distinct_count(SegmentGroups *groups, const KeyField fields[],
                                   Message *message) {
  const AggregateRequest *request = &groups->plan->request;
  uint64_t measures[MAX_MEASURES] = {};
  for (size_t i = 0; i < request->measure_count; i++)
    if (request->measures[i].kind == MEASURE_MIN) measures[i] = UINT64_MAX;
  for (size_t i = 0; i < groups->table.count; i++)
    measures[groups->distinct_measure] +=
        !is_null_field(&fields[groups->key_count - 1], get_tuple(groups, i));
  uint8_t *record =
      buffer_reserve(&groups->records, MAX_RECORD_OVERHEAD + groups->key_count * MAX_CODE_SIZE);
  if (!record) return fail_no_memory(message);
  return flush_records(groups, put_row(groups, record, fields, get_tuple(groups, 0), measures),
                       true, message);
}

Status write_groups(SegmentGroups *groups, const int64_t file_row[], Message *message) {
  KeyField fields[MAX_KEYS + 1] = {};
  describe_fields(groups, file_row, fields);
  if (counts_values_locally(groups)) return write_distinct_count(groups, fields, message);
  for (size_t i = 0; groups->is_complete && i < groups->table.count; i++)
    row_filter_observe(&groups->filter, get_measures(groups, i));
  ValueBlock indexes = {};
  for (size_t group = 0; group < groups->table.count;) {
    size_t count = select_groups(groups, fields, &group, indexes);
    TRY(reserve_records(groups, fields, indexes, count, message));
    uint8_t *output = groups->records.bytes;
    for (size_t i = 0; i < count; i++) {
      const uint32_t *tuple = get_tuple(groups, indexes[i]);
      output = groups->distinct_measure
                   ? put_distinct_value(groups, output, fields, tuple)
                   : put_row(groups, output, fields, tuple, get_measures(groups, indexes[i]));
    }
    TRY(flush_records(groups, output, !groups->distinct_measure, message));
  }
  return STATUS_OK;
}
