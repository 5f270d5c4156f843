#include "query/aggregate/group_row.h"

#include "query/aggregate/name_code.h"

void key_format_init(KeyFormat *format, const GroupPlan *plan) {
  const AggregateRequest *request = &plan->request;
  format->plan = plan;
  format->position_index = request->mode == MERGE_ALL ? SIZE_MAX : request->order_count;
  format->is_verbatim = request->mode == MERGE_ALL && !request->descending;
  for (size_t i = 0; i < request->key_count; i++) {
    auto field = &format->fields[i];
    ValueDomain domain = column_get_domain(request->keys[i]);
    field->inversion = request->descending >> request->keys[i] & 1 ? 0xFF : 0;
    if (domain == DOMAIN_TEXT)
      field->type = request_is_per_file(request, request->keys[i]) ? KEY_FILE_TEXT : KEY_TEXT;
    else
      field->type = domain == DOMAIN_NUMBER ? KEY_NUMBER : KEY_NAME;
    if (field->type == KEY_NAME) field->names = get_sorted_names(domain);
    format->is_verbatim &= field->type != KEY_FILE_TEXT;
  }
}

static uint8_t *convert_field(const KeyFormat *format, size_t index, const uint8_t **cursor,
                              uint8_t *output) {
  auto field = &format->fields[index];
  uint8_t *end;
  if (field->type == KEY_TEXT) {
    end = (uint8_t *)stpcpy((char *)output, (const char *)*cursor) + 1;
    *cursor += end - output;
  } else {
    uint64_t code = take_code(cursor, 0);
    if (field->type == KEY_FILE_TEXT) code = format->plan->file_values.sorted_codes[code];
    end = put_code(output, code);
  }
  for (; field->inversion && output < end; output++) *output ^= 0xFF;
  return end;
}

bool append_final_row(const KeyFormat *format, Text key, const uint64_t measures[], Buffer *scratch,
                      Buffer *records) {
  const AggregateRequest *request = &format->plan->request;
  if (format->is_verbatim) return append_record(records, key, measures, request->measure_count);
  uint8_t *start =
      buffer_reserve(scratch, key.size + (request->key_count + 1) * MAX_CODE_SIZE + RECORD_PADDING);
  if (!start) return false;
  uint8_t *output = start;
  for (size_t i = 0; i <= request->key_count; i++) {
    if (i == format->position_index) output = put_code(output, measures[request->measure_count]);
    if (i < request->key_count) output = convert_field(format, i, &key.bytes, output);
  }
  return append_record(records, (Text){start, (size_t)(output - start)}, measures,
                       request->measure_count);
}

// Decodes a text that has escapes or is inverted into `*output`, and advances both pointers.
static Text unescape_text(const uint8_t **cursor, uint8_t inversion, uint8_t **output) {
  Text text = {*output, 0};
  for (uint8_t byte; (byte = *(*cursor)++ ^ inversion); text.size++)
    (*output)[text.size] = byte == TEXT_ESCAPE ? (uint8_t)((*(*cursor)++ ^ inversion) - 1) : byte;
  (*output)[text.size] = '\0';
  *output += text.size + 1;
  return text;
}

static Scalar decode_text(const uint8_t **cursor, uint8_t inversion, uint8_t **output,
                          GroupRow *row) {
  if (*(*cursor)++ == inversion) return (Scalar){};
  const uint8_t *start = *cursor;
  const uint8_t *end = inversion ? start : (const uint8_t *)strchrnul((const char *)start, 1);
  if (inversion || *end) {
    row->may_contain_nul = true;
    return make_text_scalar(unescape_text(cursor, inversion, output));
  }
  *cursor = end + 1;
  return make_text_scalar((Text){start, (size_t)(end - start)});
}

bool decode_final_row(const KeyFormat *format, Text key, Buffer *scratch, GroupRow *row) {
  const AggregateRequest *request = &format->plan->request;
  uint8_t *output =
      key.size < scratch->capacity ? scratch->bytes : buffer_reserve(scratch, key.size);
  if (!output) return false;
  row->may_contain_nul = false;
  const uint8_t *cursor = key.bytes;
  for (size_t i = 0; i < request->key_count; i++) {
    if (i == format->position_index) cursor += 1 + *cursor;
    auto field = &format->fields[i];
    if (field->type == KEY_TEXT) {
      row->keys[i] = decode_text(&cursor, field->inversion, &output, row);
      continue;
    }
    uint64_t code = take_code(&cursor, field->inversion);
    if (!code)
      row->keys[i] = (Scalar){};
    else if (field->type == KEY_NUMBER)
      row->keys[i] = make_integer_scalar((int64_t)(code - 1));
    else
      row->keys[i] = make_text_scalar(field->type == KEY_NAME
                                          ? field->names[code]
                                          : file_values_get_text(&format->plan->file_values, code));
  }
  cursor = key.bytes + key.size;
  for (size_t i = 0; i < request->measure_count; i++) row->measures[i] = take_varint(&cursor);
  return true;
}
