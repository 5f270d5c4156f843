// Derives from a pattern's own tokens how each of its elements matches: which brackets pair up,
// where a wildcard is a name or a whole argument, and which parts must be whole expressions.
#include "query/search/sequence.h"

static bool has_role(const PatternElement *element, SymbolRole role) {
  return element->symbol->role == role;
}

static bool has_text(const PatternElement *element, const char *text) {
  return element->type == ELEMENT_LITERAL && text_equal(element->text, text_from_string(text));
}

static void pair_brackets(ElementSequence *sequence) {
  PatternElement *elements = sequence->elements;
  int innermost = NO_ELEMENT;
  for (int i = 0; i < (int)sequence->count; i++) {
    PatternElement *element = &elements[i];
    if (has_role(element, SYMBOL_CLOSER) && innermost != NO_ELEMENT) {
      element->partner = innermost;
      elements[innermost].partner = i;
      innermost = elements[innermost].enclosing;
    }
    element->enclosing = innermost;
    if (symbol_is_opener(element->symbol)) innermost = i;
    if (element->type != ELEMENT_DEEP_RUN) continue;
    if (innermost == NO_ELEMENT)
      sequence->has_unbracketed_deep_run = true;
    else
      elements[innermost].bounds_deep_run = true;
  }
}

// The index of the last unpaired < before element `index` and at its level, or NO_ELEMENT.
static int find_open_angle(const PatternElement *elements, int index) {
  for (int i = index - 1; i > elements[index].enclosing; i--)
    if (elements[i].enclosing == elements[index].enclosing && has_text(&elements[i], "<") &&
        elements[i].partner == NO_ELEMENT)
      return i;
  return NO_ELEMENT;
}

// A > closes generic arguments unless it is followed by an operand, as in `$A < $B && $C > $D`.
static void pair_angle_brackets(ElementSequence *sequence) {
  PatternElement *elements = sequence->elements;
  for (int i = 0; i < (int)sequence->count; i++) {
    if (!has_role(&elements[i], SYMBOL_GREATER)) continue;
    bool precedes_operand = i + 1 < (int)sequence->count && !element_is_run(&elements[i + 1]) &&
                            symbol_is_atom(elements[i + 1].symbol);
    for (size_t byte = 0; byte < elements[i].text.size && elements[i].text.bytes[byte] == '>';
         byte++) {
      int opener = find_open_angle(elements, i);
      if (opener <= 0 || (precedes_operand && symbol_is_atom(elements[opener - 1].symbol))) break;
      elements[opener].partner = i;
      elements[i].partner = opener;
    }
  }
}

static void bound_deep_runs_in_generics(ElementSequence *sequence) {
  PatternElement *elements = sequence->elements;
  for (int run = 0; run < (int)sequence->count; run++) {
    if (elements[run].type != ELEMENT_DEEP_RUN) continue;
    int opener = run - 1;
    while (opener > elements[run].enclosing &&
           !(has_text(&elements[opener], "<") && elements[opener].partner > run &&
             has_text(&elements[elements[opener].partner], ">")))
      opener--;
    if (opener <= elements[run].enclosing) continue;
    elements[run].generics_opener = opener;
    elements[opener].bounds_deep_run = true;
  }
}

static bool is_opener(const PatternElement *element) {
  return symbol_is_opener(element->symbol) ||
         (has_role(element, SYMBOL_LESS) && element->partner != NO_ELEMENT);
}

static bool is_closer(const PatternElement *element) {
  return has_role(element, SYMBOL_CLOSER) ||
         (has_role(element, SYMBOL_GREATER) && element->partner != NO_ELEMENT);
}

static bool follows_directive_name(const PatternElement *elements, size_t index, const char *name) {
  return index >= 2 && has_text(&elements[index - 2], "#") && has_text(&elements[index - 1], name);
}

static bool is_name_position(const PatternElement *elements, size_t index) {
  static const char *const DIRECTIVES[] = {"define", "undef",   "ifdef",
                                           "ifndef", "elifdef", "elifndef"};
  const PatternElement *previous = &elements[index - 1];
  for (size_t i = 0; i < COUNT_OF(DIRECTIVES); i++)
    if (follows_directive_name(elements, index, DIRECTIVES[i])) return true;
  return has_role(previous, SYMBOL_MEMBER) || has_role(previous, SYMBOL_TAG) ||
         has_role(previous, SYMBOL_FN) || has_role(previous, SYMBOL_HASH) ||
         has_text(previous, "##") || has_text(previous, "$") ||
         (index >= 2 && has_text(previous - 1, "macro_rules") && has_text(previous, "!"));
}

static bool is_separator(const PatternElement *element) {
  return has_role(element, SYMBOL_COMMA) || has_role(element, SYMBOL_SEMICOLON);
}

static bool is_delimited(const PatternElement *element) {
  const PatternElement *previous = element - 1, *next = element + 1;
  return (is_opener(previous) || is_separator(previous) || has_role(previous, SYMBOL_ASSIGN) ||
          has_role(previous, SYMBOL_JUMP)) &&
         (is_closer(next) || is_separator(next));
}

// Sets the properties of element `index` that depend on its neighbours. It must not be the first.
static void classify_element(ElementSequence *sequence, size_t index) {
  PatternElement *element = &sequence->elements[index], *previous = element - 1;
  bool is_last = index + 1 == sequence->count;
  if (element->type == ELEMENT_EXPRESSION && is_name_position(sequence->elements, index)) {
    element->type = ELEMENT_WILDCARD;
    element->kinds = 1U << KIND_IDENTIFIER | 1U << KIND_KEYWORD | 1U << KIND_NUMBER;
  }
  element->is_delimited = element->type == ELEMENT_EXPRESSION && !is_last && is_delimited(element);
  element->skips_comma = is_closer(element) && !has_role(previous, SYMBOL_COMMA);
  if (element->type == ELEMENT_RUN && !is_last) {
    bool follows_comma = has_role(previous, SYMBOL_COMMA);
    element->absorbs_comma = has_role(element + 1, SYMBOL_COMMA) &&
                             (follows_comma || is_opener(previous) || has_text(previous, "|"));
    previous->absorbs_comma |=
        follows_comma && index > 1 && (is_closer(element + 1) || has_text(element + 1, "|"));
  }
  if (has_role(element, SYMBOL_PARENTHESIS) && element->line_rule != LINE_ANY &&
      element_is_token(previous) && follows_directive_name(sequence->elements, index - 1, "define"))
    element->spacing_rule = element->is_spaced ? SPACING_PRESENT : SPACING_ABSENT;
}

// Whether elements [first, last] form an expression with an operator and a wildcard. Its
// operands must then be matched whole too: `x = $V` does not match `s->x = 1`.
static bool is_operator_expression(const PatternElement *first, const PatternElement *last) {
  const Symbol *start = first->symbol, *end = last->symbol;
  if (!(symbol_is_atom(start) || symbol_is_opener(start) || start->prefix) ||
      !(symbol_is_atom(end) || end->role == SYMBOL_CLOSER || end->is_postfix) ||
      start->role == SYMBOL_MEMBER || start->role == SYMBOL_SQUARE ||
      start->role == SYMBOL_QUESTION || element_may_match_operator(first) ||
      element_may_match_operator(last) || last->enclosing != NO_ELEMENT)
    return false;
  bool has_operand = false, has_wildcard = false;
  bool has_operator = start->prefix;
  int open_conditionals = 0, open_generics = 0;
  for (const PatternElement *element = first; element <= last; element++) {
    const Symbol *symbol = element->symbol;
    has_wildcard |= element->type == ELEMENT_EXPRESSION;
    if (element->enclosing != NO_ELEMENT) continue;
    if (symbol->role == SYMBOL_ASSIGN && has_role(element - 1, SYMBOL_GREATER))
      return false; // the type of a `let`
    has_operator |=
        (symbol->infix && symbol->role != SYMBOL_MEMBER && element->partner == NO_ELEMENT) ||
        (symbol_is_opener(start) && element > first && has_role(element - 1, SYMBOL_CLOSER));
    has_operand |= element->type == ELEMENT_EXPRESSION && !element->is_delimited;
    open_conditionals += symbol->role == SYMBOL_QUESTION && symbol->infix;
    open_conditionals -= symbol->role == SYMBOL_COLON;
    if (element->partner != NO_ELEMENT)
      open_generics += (symbol->role == SYMBOL_LESS) - (symbol->role == SYMBOL_GREATER);
    if (open_generics > 0) continue;
    bool is_bracket = symbol_is_opener(symbol) || symbol->role == SYMBOL_CLOSER;
    bool is_valid = is_bracket ? element->partner != NO_ELEMENT && symbol->role != SYMBOL_BRACE
                               : symbol_is_atom(symbol) || symbol->infix || symbol->prefix ||
                                     symbol->role == SYMBOL_COLON || has_text(element, "mut");
    if (!is_valid || element->matches_trivia || element->line_rule != LINE_ANY ||
        symbol->role == SYMBOL_HASH)
      return false;
  }
  return (has_operand || (has_operator && has_wildcard)) && open_conditionals == 0;
}

// Marks the expressions among the pattern's top-level parts, which semicolons and runs delimit.
static void mark_expressions(ElementSequence *sequence) {
  PatternElement *elements = sequence->elements;
  for (size_t first = 0, end = 0; first < sequence->count; first = ++end) {
    while (end < sequence->count &&
           (elements[end].enclosing != NO_ELEMENT ||
            !(has_role(&elements[end], SYMBOL_SEMICOLON) || element_is_run(&elements[end]))))
      end++;
    if (first == end || (end < sequence->count && !has_role(&elements[end], SYMBOL_SEMICOLON)) ||
        !is_operator_expression(&elements[first], &elements[end - 1]))
      continue;
    elements[first].opens_expression = true;
    elements[end - 1].expression_start = (int)first;
    elements[end - 1].is_statement = end < sequence->count;
  }
}

static void assign_scopes(ElementSequence *sequence) {
  PatternElement *elements = sequence->elements;
  int scope = NO_ELEMENT;
  for (int i = 0; i < (int)sequence->count; i++) {
    PatternElement *element = &elements[i];
    element->scope = scope;
    bool opens_scope = element->opens_expression || element->bounds_deep_run;
    if (opens_scope) scope = i;
    const PatternElement *opener = is_closer(element) && element->partner != NO_ELEMENT
                                       ? &elements[element->partner]
                                       : nullptr;
    element->closes_deep_run = opener && opener->bounds_deep_run;
    if (element->closes_deep_run && !opener->opens_expression) scope = opener->scope;
    if (element->expression_start != NO_ELEMENT) scope = NO_ELEMENT;
    element->is_plain = element_is_token(element) && !opens_scope && !element->closes_deep_run &&
                        element->expression_start == NO_ELEMENT && !element->absorbs_comma &&
                        !element->spacing_rule;
  }
}

// Whether the pattern is `$A * ...` and not a declaration, such as `$T *$P` or `$T * $P = 0`.
static bool is_product(const ElementSequence *sequence) {
  const PatternElement *elements = sequence->elements;
  FOR_EACH_ELEMENT (element, sequence)
    if (has_role(element, SYMBOL_ASSIGN) || has_role(element, SYMBOL_SEMICOLON) ||
        has_role(element, SYMBOL_BRACE))
      return false;
  return sequence->count > 2 && has_role(&elements[1], SYMBOL_STAR) &&
         elements[1].is_spaced == elements[2].is_spaced;
}

void sequence_analyze_syntax(ElementSequence *sequence, Language language) {
  for (size_t i = 0; i < sequence->count; i++) {
    PatternElement *element = &sequence->elements[i];
    TokenKind kind = element->type == ELEMENT_LITERAL ? element->kind : KIND_IDENTIFIER;
    element->symbol = symbol_get(language, symbol_find(language, kind, element->text));
    element->partner = element->generics_opener = element->expression_start = NO_ELEMENT;
    if (i && language == LANGUAGE_RUST && has_role(element, SYMBOL_ASSIGN))
      element[-1].omits_annotation = true;
  }
  pair_brackets(sequence);
  pair_angle_brackets(sequence);
  bound_deep_runs_in_generics(sequence);
  for (size_t i = 1; i < sequence->count; i++) classify_element(sequence, i);
  mark_expressions(sequence);
  assign_scopes(sequence);
  sequence->extends_left = sequence->count > 1 && sequence->elements->type == ELEMENT_EXPRESSION &&
                           !element_is_run(&sequence->elements[1]) &&
                           !sequence->elements[1].matches_trivia;
  sequence->is_product = sequence->extends_left && language == LANGUAGE_C && is_product(sequence);
}
