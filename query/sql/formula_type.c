#include "query/sql/formula_type.h"

#include "base/batch.h"

// MAX_POSITION bounds every per-token number, and the length of a text that SQLite accepts.
constexpr int64_t MAX_POSITION = BATCH_MAX_SOURCE + 1;
constexpr int64_t MAX_ATTRIBUTE = INT64_C(1) << 48;
constexpr int64_t MAX_MAGNITUDE = INT64_C(1) << 61;

static void describe_input(Formula *node) {
  unsigned input = get_first_column(node->inputs);
  if (input >= FIRST_ATTRIBUTE) {
    node->type = FILE_ATTRIBUTES[input - FIRST_ATTRIBUTE].type;
    node->is_nullable = true;
    node->bounds = (IntRange){0, MAX_ATTRIBUTE};
    return;
  }
  ColumnDescriptor column = TOKEN_COLUMNS[input];
  node->type = column.domain == DOMAIN_NUMBER ? SCALAR_INTEGER : SCALAR_TEXT;
  node->is_nullable = column.trait == TRAIT_NULLABLE;
  node->bounds = (IntRange){0, input == TOKEN_FILE_ID ? MAX_MAGNITUDE : MAX_POSITION};
  node->text_flags = column.domain == DOMAIN_TEXT ? DECODE_TEXT : 0;
}

// Merges the type of `operand` into `type`. Returns false if they conflict.
static bool unify_type(ScalarType *type, const Formula *operand) {
  if (!*type) *type = operand->type;
  return !operand->type || operand->type == *type;
}

// Whether the operands have the types in `signature`, where `i` is an integer, `t` a text and `=`
// any one type. Those after the first `min_count` are optional.
static bool has_signature(const Formula *node, const char *signature, size_t min_count) {
  ScalarType shared_type = SCALAR_NULL;
  size_t count = 0;
  for (const Formula *operand = node->operands; operand; operand = operand->next, count++) {
    ScalarType type = signature[count] == 'i' ? SCALAR_INTEGER : SCALAR_TEXT;
    if (!signature[count] || !unify_type(signature[count] == '=' ? &shared_type : &type, operand))
      return false;
  }
  return count >= min_count;
}

static int64_t get_magnitude(IntRange range) {
  return -range.min > range.max ? -range.min : range.max;
}

static void include_range(IntRange *bounds, IntRange range) {
  if (range.min < bounds->min) bounds->min = range.min;
  if (range.max > bounds->max) bounds->max = range.max;
}

static bool infer_arithmetic(Formula *node) {
  if (!has_signature(node, "ii", 2)) return false;
  IntRange a = node->operands->bounds, b = node->operands->next->bounds;
  int64_t magnitude = get_magnitude(a);
  switch (node->kind) {
  case FORMULA_ADD: node->bounds = (IntRange){a.min + b.min, a.max + b.max}; break;
  case FORMULA_SUBTRACT: node->bounds = (IntRange){a.min - b.max, a.max - b.min}; break;
  default:
    if (node->kind == FORMULA_MULTIPLY &&
        __builtin_mul_overflow(magnitude, get_magnitude(b), &magnitude))
      return false;
    if (node->kind == FORMULA_DIVIDE && b.min > 0) magnitude /= b.min;
    node->is_nullable |= node->kind != FORMULA_MULTIPLY && range_contains(b, 0);
    node->bounds = (IntRange){a.min < 0 || b.min < 0 ? -magnitude : 0, magnitude};
  }
  return get_magnitude(node->bounds) <= MAX_MAGNITUDE;
}

// For FORMULA_CASE, FORMULA_SWITCH and FORMULA_COALESCE, whose result is that of an operand.
static bool infer_choice(Formula *node) {
  const Formula *operand = node->operands;
  bool is_coalesce = node->kind == FORMULA_COALESCE, is_total = false;
  ScalarType condition_type = node->kind == FORMULA_SWITCH ? operand->type : SCALAR_INTEGER;
  if (node->kind == FORMULA_SWITCH) operand = operand->next;
  node->type = SCALAR_NULL;
  node->is_nullable = false;
  node->bounds = (IntRange){MAX_MAGNITUDE, -MAX_MAGNITUDE};
  for (; operand; operand = operand->next) {
    if (is_coalesce || !operand->next) {
      is_total |= !is_coalesce || !operand->is_nullable;
    } else {
      if (!unify_type(&condition_type, operand)) return false;
      operand = operand->next;
    }
    if (!unify_type(&node->type, operand)) return false;
    node->is_nullable |= !is_coalesce && operand->is_nullable;
    include_range(&node->bounds, operand->bounds);
  }
  node->is_nullable |= !is_total;
  return true;
}

// Some versions of SQLite truncate the position and the length to 32 bits.
static bool infer_substring(Formula *node) {
  node->type = SCALAR_TEXT;
  for (const Formula *operand = node->operands->next; operand; operand = operand->next)
    if (get_magnitude(operand->bounds) > INT32_MAX) return false;
  return has_signature(node, "tii", 2);
}

static bool infer_operation(Formula *node) {
  node->type = SCALAR_INTEGER;
  node->bounds = (IntRange){0, 1};
  switch (node->kind) {
  case FORMULA_NOT: return has_signature(node, "i", 1);
  case FORMULA_AND:
  case FORMULA_OR: return has_signature(node, "ii", 2);
  case FORMULA_IS: node->is_nullable = false; [[fallthrough]];
  case FORMULA_COMPARE:
  case FORMULA_BETWEEN:
  case FORMULA_IN: return has_signature(node, "===", 1);
  case FORMULA_MATCH: return has_signature(node, "t", 1);
  case FORMULA_CASE:
  case FORMULA_SWITCH:
  case FORMULA_COALESCE: return infer_choice(node);
  case FORMULA_LENGTH: node->bounds.max = MAX_POSITION; return has_signature(node, "t", 1);
  case FORMULA_INSTR: node->bounds.max = MAX_POSITION; return has_signature(node, "tt", 2);
  case FORMULA_LOWER:
  case FORMULA_UPPER: node->type = SCALAR_TEXT; return has_signature(node, "t", 1);
  case FORMULA_CONCATENATE: node->type = SCALAR_TEXT; return has_signature(node, "tt", 2);
  case FORMULA_SUBSTR: return infer_substring(node);
  default: return infer_arithmetic(node);
  }
}

const Formula *formula_split_comparison(const Formula *node, Scalar *literal) {
  if ((node->kind != FORMULA_COMPARE && node->kind != FORMULA_IS) || !node->operands->next)
    return nullptr;
  bool is_reversed = node->operands->kind == FORMULA_CONSTANT;
  const Formula *input = is_reversed ? node->operands->next : node->operands;
  const Formula *constant = is_reversed ? node->operands : node->operands->next;
  *literal = constant->constant;
  return input->kind == FORMULA_INPUT && constant->kind == FORMULA_CONSTANT ? input : nullptr;
}

// A test for equality with literals needs only the groups of text that could contain them.
static unsigned get_needed_text_flags(const Formula *node) {
  unsigned flags = 0;
  Scalar literal;
  if (node->kind == FORMULA_IN && node->operands->kind == FORMULA_INPUT) {
    for (size_t i = 0; i < node->members.count; i++) {
      Text member = text_set_get(&node->members, i);
      flags |= get_text_decode_flags(member.bytes, member.size);
    }
    return flags;
  }
  bool is_symmetric = !(node->orders & ORDER_LESS) == !(node->orders & ORDER_GREATER);
  if (!is_symmetric || !formula_split_comparison(node, &literal)) return DECODE_TEXT;
  return literal.type == SCALAR_TEXT ? get_text_decode_flags(literal.text.bytes, literal.text.size)
                                     : 0;
}

void formula_infer_type(Formula *node) {
  if (node->kind == FORMULA_INPUT) {
    describe_input(node);
    return;
  }
  if (node->kind == FORMULA_CONSTANT) {
    node->type = node->constant.type;
    node->is_nullable = !node->type;
    if (node->type == SCALAR_INTEGER)
      node->bounds = (IntRange){node->constant.integer, node->constant.integer};
    return;
  }
  bool is_opaque = node->kind == FORMULA_OPAQUE || !node->operands;
  for (const Formula *operand = node->operands; operand; operand = operand->next) {
    is_opaque |= operand->kind == FORMULA_OPAQUE;
    node->inputs |= operand->inputs;
    node->is_nullable |= operand->is_nullable;
    node->text_flags |= operand->text_flags;
    node->height = max_size(node->height, operand->height + 1);
  }
  if (is_opaque || !infer_operation(node))
    node->kind = FORMULA_OPAQUE;
  else if (node->text_flags)
    node->text_flags &= get_needed_text_flags(node);
}
