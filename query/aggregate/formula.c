#include "query/aggregate/formula.h"

const FileAttribute FILE_ATTRIBUTES[] = {
    {"files", "size", SCALAR_INTEGER},
    {"files", "lines", SCALAR_INTEGER},
    {"files", "sha256", SCALAR_TEXT},
    {"files", "token_count", SCALAR_INTEGER},
    {"files", "relative_path", SCALAR_TEXT},
    {"files", "dialect", SCALAR_TEXT},
    {"files", "is_generated", SCALAR_INTEGER},
    {"files", "is_vendored", SCALAR_INTEGER},
    {"files", "is_test", SCALAR_INTEGER},
    {"files", "license", SCALAR_TEXT},
    {"packages", "id", SCALAR_INTEGER},
    {"packages", "origin", SCALAR_TEXT},
    {"packages", "file_count", SCALAR_INTEGER},
    {"packages", "bytes", SCALAR_INTEGER},
    {"packages", "token_count", SCALAR_INTEGER},
    {"packages", "ignored_count", SCALAR_INTEGER},
    {"packages", "project", SCALAR_TEXT},
    {"packages", "version", SCALAR_TEXT},
    {"packages", "path_prefix", SCALAR_TEXT},
};

// Returns the text `head` followed by `tail`, in new scratch memory. Its `bytes` is null on
// failure.
static Buffer concatenate_texts(Text head, Text tail, FormulaScratch *scratch) {
  size_t initialized_count = scratch->text_capacity;
  Buffer *text = nullptr;
  if (ARRAY_RESERVE(scratch->texts, scratch->text_capacity, scratch->text_count + 1)) {
    while (initialized_count < scratch->text_capacity)
      scratch->texts[initialized_count++] = (Buffer){};
    text = &scratch->texts[scratch->text_count++];
    text->size = 0;
    buffer_append(text, head.bytes, head.size);
    if (tail.size) buffer_append(text, tail.bytes, tail.size);
  }
  if (text && !text->failed) return *text;
  scratch->predicates.copy.failed = true;
  return (Buffer){};
}

static Text convert_case(Text text, uint8_t first_letter, FormulaScratch *scratch) {
  Buffer copy = concatenate_texts(text, (Text){}, scratch);
  for (size_t i = 0; i < copy.size; i++)
    copy.bytes[i] ^= (uint8_t)(copy.bytes[i] - first_letter) < 26 ? 0x20 : 0;
  return text_from_buffer(&copy);
}

static bool is_continuation_byte(uint8_t byte) { return (byte & 0xC0) == 0x80; }

// Removes up to `count` characters from the start of `text`, and returns their number. It stops at
// a NUL, as SQLite does.
static int64_t skip_characters(Text *text, int64_t count) {
  constexpr uint64_t ONES = UINT64_MAX / 255;
  size_t offset = 0;
  int64_t skipped = 0;
  for (uint64_t word; count - skipped >= 8 && offset + 8 <= text->size; offset += 8, skipped += 8) {
    memcpy(&word, text->bytes + offset, sizeof word);
    if ((word | (word - ONES)) & ONES << 7) break; // a NUL, or a byte that is not ASCII
  }
  for (; skipped < count && offset < text->size && text->bytes[offset]; skipped++)
    if (text->bytes[offset++] >= 0xC0)
      while (offset < text->size && is_continuation_byte(text->bytes[offset])) offset++;
  if (offset) *text = (Text){text->bytes + offset, text->size - offset};
  return skipped;
}

static int64_t count_characters(Text text) { return skip_characters(&text, INT64_MAX); }

// A negative `position` counts from the end, and a negative `length` selects what precedes it.
static Text get_substring(Text text, int64_t position, int64_t length) {
  int64_t begin = position < 0 ? count_characters(text) + position : position - 1;
  int64_t end = length < 0 ? begin : begin + length;
  if (length < 0) begin += length;
  if (begin < 0) begin = 0;
  skip_characters(&text, begin);
  Text rest = text;
  skip_characters(&rest, end - begin);
  return (Text){text.bytes, text.size - rest.size};
}

static int64_t find_substring(Text text, Text needle) {
  if (!needle.size) return 1;
  int64_t position = 0;
  for (size_t offset = 0; offset + needle.size <= text.size; offset++) {
    if (offset && is_continuation_byte(text.bytes[offset])) continue;
    position++;
    if (text.bytes[offset] == *needle.bytes &&
        memcmp(text.bytes + offset, needle.bytes, needle.size) == 0)
      return position;
  }
  return 0;
}

static Scalar compare_scalars(Scalar a, Scalar b, unsigned orders) {
  if (!a.type || !b.type) return (Scalar){};
  if (a.type == SCALAR_TEXT && orders == ORDER_EQUAL)
    return make_integer_scalar(text_equal(a.text, b.text));
  int order = a.type == SCALAR_TEXT ? compare_texts(a.text, b.text)
                                    : (a.integer > b.integer) - (a.integer < b.integer);
  unsigned bit = order < 0 ? ORDER_LESS : order ? ORDER_GREATER : ORDER_EQUAL;
  return make_integer_scalar((orders & bit) != 0);
}

// The bounds of the operands exclude overflow, unless a table was edited by hand.
static Scalar compute_arithmetic(FormulaKind kind, int64_t a, int64_t b) {
  int64_t result;
  bool is_undefined;
  switch (kind) {
  case FORMULA_ADD: is_undefined = __builtin_add_overflow(a, b, &result); break;
  case FORMULA_SUBTRACT: is_undefined = __builtin_sub_overflow(a, b, &result); break;
  case FORMULA_MULTIPLY: is_undefined = __builtin_mul_overflow(a, b, &result); break;
  default:
    is_undefined = !b || a == INT64_MIN;
    result = is_undefined ? 0 : kind == FORMULA_DIVIDE ? a / b : a % b;
  }
  return is_undefined ? (Scalar){} : make_integer_scalar(result);
}

// No element of `operands` that `formula` uses is NULL.
static Scalar apply_function(const Formula *formula, const Scalar operands[],
                             FormulaScratch *scratch) {
  Text text = scalar_get_bytes(operands);
  switch (formula->kind) {
  case FORMULA_NOT: return make_integer_scalar(!operands[0].integer);
  case FORMULA_COMPARE: return compare_scalars(operands[0], operands[1], formula->orders);
  case FORMULA_IN:
    return make_integer_scalar(text_set_find(&formula->members, text, text_set_hash(text)) !=
                               TEXT_ABSENT);
  case FORMULA_MATCH:
    return make_integer_scalar(
        text_predicates_match(&formula->pattern, text, &scratch->predicates));
  case FORMULA_CONCATENATE: {
    Buffer result = concatenate_texts(text, operands[1].text, scratch);
    return make_text_scalar(text_from_buffer(&result));
  }
  case FORMULA_LENGTH: return make_integer_scalar(count_characters(text));
  case FORMULA_LOWER: return make_text_scalar(convert_case(text, 'A', scratch));
  case FORMULA_UPPER: return make_text_scalar(convert_case(text, 'a', scratch));
  case FORMULA_INSTR: return make_integer_scalar(find_substring(text, operands[1].text));
  case FORMULA_SUBSTR:
    return make_text_scalar(get_substring(text, operands[1].integer,
                                          operands[2].type ? operands[2].integer : UINT32_MAX));
  default: return compute_arithmetic(formula->kind, operands[0].integer, operands[1].integer);
  }
}

// AND if `dominant` is false, and OR if it is true.
static Scalar combine_conditions(Scalar a, Scalar b, bool dominant) {
  if ((a.type && !a.integer != dominant) || (b.type && !b.integer != dominant))
    return make_integer_scalar(dominant);
  return a.type && b.type ? make_integer_scalar(!dominant) : (Scalar){};
}

static Scalar evaluate_operation(const Formula *formula, const Scalar inputs[],
                                 FormulaScratch *scratch);

static inline Scalar evaluate_operand(const Formula *formula, const Scalar inputs[],
                                      FormulaScratch *scratch) {
  if (formula->kind == FORMULA_CONSTANT) return formula->constant;
  if (formula->kind == FORMULA_INPUT) return inputs[get_first_column(formula->inputs)];
  return evaluate_operation(formula, inputs, scratch);
}

// `base` is null for a FORMULA_CASE.
static Scalar evaluate_branches(const Formula *branch, const Scalar *base, const Scalar inputs[],
                                FormulaScratch *scratch) {
  for (; branch && branch->next; branch = branch->next->next) {
    Scalar value = evaluate_operand(branch, inputs, scratch);
    if (scalar_is_true(base ? compare_scalars(*base, value, ORDER_EQUAL) : value))
      return evaluate_operand(branch->next, inputs, scratch);
  }
  return branch ? evaluate_operand(branch, inputs, scratch) : (Scalar){};
}

static Scalar evaluate_operation(const Formula *formula, const Scalar inputs[],
                                 FormulaScratch *scratch) {
  const Formula *operand = formula->operands;
  if (formula->kind == FORMULA_CASE) return evaluate_branches(operand, nullptr, inputs, scratch);
  Scalar values[3] = {evaluate_operand(operand, inputs, scratch)};
  switch (formula->kind) {
  case FORMULA_SWITCH: return evaluate_branches(operand->next, values, inputs, scratch);
  case FORMULA_COALESCE:
    while (!values[0].type && (operand = operand->next))
      values[0] = evaluate_operand(operand, inputs, scratch);
    return values[0];
  case FORMULA_AND:
  case FORMULA_OR: {
    bool dominant = formula->kind == FORMULA_OR;
    if (!values[0].type || !values[0].integer == dominant)
      values[1] = evaluate_operand(operand->next, inputs, scratch);
    return combine_conditions(values[0], values[1], dominant);
  }
  default: break;
  }
  bool has_null = !values[0].type;
  for (size_t i = 1; i < COUNT_OF(values) && (operand = operand->next); i++) {
    values[i] = evaluate_operand(operand, inputs, scratch);
    has_null |= !values[i].type;
  }
  if (formula->kind == FORMULA_IS)
    return has_null ? make_integer_scalar(values[0].type == values[1].type)
                    : compare_scalars(values[0], values[1], ORDER_EQUAL);
  if (formula->kind == FORMULA_BETWEEN)
    return combine_conditions(compare_scalars(values[0], values[1], ORDER_GREATER | ORDER_EQUAL),
                              compare_scalars(values[0], values[2], ORDER_LESS | ORDER_EQUAL),
                              false);
  return has_null ? (Scalar){} : apply_function(formula, values, scratch);
}

Scalar formula_evaluate(const Formula *formula, const Scalar inputs[], FormulaScratch *scratch) {
  scratch->text_count = 0;
  return evaluate_operand(formula, inputs, scratch);
}

void formula_free_scratch(FormulaScratch *scratch) {
  for (size_t i = 0; i < scratch->text_capacity; i++) buffer_free(&scratch->texts[i]);
  free(scratch->texts);
  predicate_scratch_free(&scratch->predicates);
}
