#include "query/sql/condition_pushdown.h"

#include "query/sql/formula_type.h"

// Clears the bit in `mask` of each value of `column`, an enumeration, that fails `condition`.
static Status narrow_names(const Formula *condition, TokenColumn column, uint32_t *mask,
                           Message *message) {
  DomainDescriptor domain = VALUE_DOMAINS[TOKEN_COLUMNS[column].domain];
  SCOPED(formula_free_scratch) FormulaScratch scratch = {};
  Scalar inputs[PUBLIC_COLUMN_COUNT];
  for (int value = 0; value < domain.count; value++) {
    inputs[column] = make_name_scalar(domain.names[value]);
    if (!scalar_is_true(formula_evaluate(condition, inputs, &scratch))) *mask &= ~(1U << value);
  }
  return formula_check_scratch(&scratch, message);
}

static bool is_column(const Formula *node, TokenColumn column) {
  return node && node->kind == FORMULA_INPUT && node->inputs == get_column_bit(column);
}

// Whether `condition` implies that `column` equals one of its literals.
static bool lists_values(const Formula *condition, TokenColumn column) {
  const Formula *operand = condition->operands;
  Scalar literal;
  switch (condition->kind) {
  case FORMULA_OR: return lists_values(operand, column) && lists_values(operand->next, column);
  case FORMULA_AND: return lists_values(operand, column) || lists_values(operand->next, column);
  case FORMULA_IN: return is_column(operand, column);
  default:
    return is_column(formula_split_comparison(condition, &literal), column) && literal.type &&
           (condition->kind == FORMULA_IS || condition->orders == ORDER_EQUAL);
  }
}

// Adds those literals to the last of `predicates`.
static Status add_values(const Formula *condition, TokenColumn column, TextPredicates *predicates,
                         Message *message) {
  Scalar literal;
  if (formula_split_comparison(condition, &literal))
    return text_predicates_add_similar(predicates, literal.text, message);
  for (size_t i = 0; i < condition->members.count; i++)
    TRY(text_predicates_add_similar(predicates, text_set_get(&condition->members, i), message));
  for (const Formula *operand = condition->operands; operand; operand = operand->next)
    if (lists_values(operand, column)) TRY(add_values(operand, column, predicates, message));
  return STATUS_OK;
}

static Status push_down_text(const Formula **condition, TokenColumn column,
                             TextPredicates *predicates, Message *message) {
  if (lists_values(*condition, column)) {
    TRY(text_predicates_add(predicates, PREDICATE_SIMILAR, (Text){}, message));
    return add_values(*condition, column, predicates, message);
  }
  if ((*condition)->kind != FORMULA_MATCH || !is_column((*condition)->operands, column))
    return STATUS_OK;
  const TextPredicate *pattern = (*condition)->pattern.items;
  *condition = nullptr;
  return text_predicates_add(predicates, pattern->kind, text_from_buffer(&pattern->operand),
                             message);
}

Status push_down_conditions(AggregateRequest *request, QueryConditions *conditions,
                            TokenFilter *filter, Message *message) {
  static const TokenColumn NAME_COLUMNS[] = {TOKEN_KIND, TOKEN_DIRECTIVE, TOKEN_LANG};
  static const TokenColumn TEXT_COLUMNS[] = {TOKEN_TEXT, TOKEN_PACKAGE, TOKEN_PATH};
  uint32_t *masks[] = {&filter->kinds, &filter->directives, &conditions->file_filter.languages};
  for (size_t index = FIRST_CONDITION_COLUMN; index < GROUP_COLUMN_COUNT; index++) {
    const Formula **condition = &request->formulas[index];
    for (size_t i = 0; *condition && i < COUNT_OF(NAME_COLUMNS); i++) {
      if ((*condition)->inputs != get_column_bit(NAME_COLUMNS[i])) continue;
      TRY(narrow_names(*condition, NAME_COLUMNS[i], masks[i], message));
      *condition = nullptr;
    }
    for (size_t i = 0; *condition && i < COUNT_OF(TEXT_COLUMNS); i++)
      TRY(push_down_text(condition, TEXT_COLUMNS[i],
                         conditions_get_predicates(conditions, (int)TEXT_COLUMNS[i]), message));
  }
  return STATUS_OK;
}
