// A C definition is a brace that follows a function declarator.
//
// One pass reads the tokens outside parentheses and square brackets, and tracks the best candidate
// for the name in the current declaration. Macros are not expanded, so `NAME(...)` may also be an
// attribute or a type. The candidate whose operand most resembles a parameter list wins.
#include "base/cleanup.h"
#include "query/scan/bracket_matcher.h"
#include "query/structure/definitions.h"

// In increasing order of resemblance to a parameter list.
typedef enum {
  OPERAND_ARGUMENTS,   // (1, 2), (&lock)
  OPERAND_IDENTIFIERS, // (a, b)
  OPERAND_PARAMETERS,  // (), (void), (size_t size)
} OperandForm;

// The state of the declaration or statement that is being read.
typedef struct {
  uint32_t previous; // the last token, or the opener of the last group; NO_TOKEN at the start
  uint32_t before_previous; // likewise, the one before `previous`
  uint32_t name;            // the best candidate, or NO_TOKEN
  uint32_t name_group;      // the opener of the group that follows or contains `name`
  uint32_t old_style_name;  // of a K&R declarator, whose parameter declarations may follow
  OperandForm form;         // of the candidate's operand
  bool has_type;            // a type precedes the candidate
  bool is_statement;        // it has a control keyword
  bool is_initializer;      // it has an `=`
} Declaration;

static const Declaration EMPTY_DECLARATION = {.previous = NO_TOKEN,
                                              .before_previous = NO_TOKEN,
                                              .name = NO_TOKEN,
                                              .name_group = NO_TOKEN,
                                              .old_style_name = NO_TOKEN};

// As with brackets, each branch starts from `entry`, and the primary branch determines `exit`.
typedef struct {
  Declaration entry, exit;
  bool has_primary, is_primary;
} DeclarationBranch;

typedef struct {
  const SourceView *source;
  DefinitionList *functions;
  Declaration declaration;
  uint32_t linkage_end; // the token after the last `extern "C" {`; no earlier brace is a block
  DeclarationBranch *branches;
  size_t branch_count, branch_capacity;
  size_t secondary_count; // of `branches` that are not primary
} DefinitionFinder;

static void free_finder(DefinitionFinder *finder) { free(finder->branches); }

// The next token that is in neither a comment nor a directive, or NO_TOKEN.
static uint32_t find_next_code(const SourceView *source, uint32_t seq) {
  if (seq == NO_TOKEN) return NO_TOKEN;
  do seq = token_get_next(source, seq);
  while (seq != NO_TOKEN && token_get_directive(source, seq) != DIRECTIVE_NONE);
  return seq;
}

static SyntaxClass get_next_syntax(const SourceView *source, uint32_t seq) {
  return token_get_syntax(source, find_next_code(source, seq));
}

static uint32_t get_partner(const SourceView *source, uint32_t seq) {
  return token_get_nesting(source, seq).partner;
}

static bool is_type_keyword(SyntaxClass syntax) {
  return syntax == SYNTAX_KEYWORD || syntax == SYNTAX_QUALIFIER || syntax == SYNTAX_TAG;
}

static bool is_word(SyntaxClass syntax) {
  return syntax == SYNTAX_IDENTIFIER || syntax == SYNTAX_STORAGE || is_type_keyword(syntax);
}

// Reads only the tokens directly inside `opener`.
static OperandForm classify_operand(const SourceView *source, uint32_t opener) {
  OperandForm form = OPERAND_PARAMETERS;
  SyntaxClass previous = SYNTAX_COMMA;
  for (uint32_t seq = find_next_code(source, opener); seq != NO_TOKEN;
       seq = find_next_code(source, seq)) {
    SyntaxClass syntax = token_get_syntax(source, seq);
    if (token_get_bracket(source, seq) == BRACKET_CLOSES) break;
    bool follows_type = previous == SYNTAX_IDENTIFIER || previous == SYNTAX_OPEN_PARENTHESIS;
    if (is_type_keyword(syntax) || syntax == SYNTAX_ELLIPSIS ||
        (follows_type && (syntax == SYNTAX_IDENTIFIER || syntax == SYNTAX_STAR)))
      return OPERAND_PARAMETERS;
    if (syntax != SYNTAX_IDENTIFIER && syntax != SYNTAX_COMMA) form = OPERAND_ARGUMENTS;
    if (form == OPERAND_PARAMETERS) form = OPERAND_IDENTIFIERS;
    if (token_get_bracket(source, seq) == BRACKET_OPENS) seq = get_partner(source, seq);
    // The operands of unclosed openers overlap, so reading them would take quadratic time.
    if (seq == NO_TOKEN || get_partner(source, opener) == NO_TOKEN) break;
    previous = syntax;
  }
  return form;
}

// Returns the name in a parenthesized declarator, such as `(name)` or `(*name(int))`, or NO_TOKEN.
// Sets `parameters` to the opener of its parameter list if that is inside the group.
static uint32_t find_grouped_name(const SourceView *source, uint32_t opener, uint32_t *parameters) {
  *parameters = NO_TOKEN;
  if (get_partner(source, opener) == NO_TOKEN) return NO_TOKEN;
  bool is_pointer = false;
  for (uint32_t seq = find_next_code(source, opener); seq != NO_TOKEN;) {
    uint32_t parent = token_get_nesting(source, seq).parent;
    if (parent == NO_TOKEN || parent < opener) break; // in another branch of a conditional
    uint32_t next = find_next_code(source, seq);
    SyntaxClass syntax = token_get_syntax(source, seq), following = token_get_syntax(source, next);
    if (syntax == SYNTAX_IDENTIFIER && following == SYNTAX_CLOSE_PARENTHESIS)
      return is_pointer ? NO_TOKEN : seq;
    if (syntax == SYNTAX_IDENTIFIER && following == SYNTAX_OPEN_PARENTHESIS) {
      *parameters = next;
      return seq;
    }
    if (syntax != SYNTAX_STAR && syntax != SYNTAX_OPEN_PARENTHESIS && syntax != SYNTAX_QUALIFIER &&
        syntax != SYNTAX_IDENTIFIER)
      break;
    is_pointer |= syntax == SYNTAX_STAR;
    seq = next;
  }
  return NO_TOKEN;
}

// Offers `name`, whose parameter list would be `parameters`, as the name of the declaration.
static void offer_candidate(const SourceView *source, Declaration *declaration, uint32_t name,
                            uint32_t group, uint32_t parameters, bool has_type) {
  OperandForm form = classify_operand(source, parameters);
  if (form == OPERAND_IDENTIFIERS && is_word(get_next_syntax(source, get_partner(source, group))))
    declaration->old_style_name = name;
  // A later candidate wins, unless it can be an attribute of a complete declarator.
  bool is_complete = declaration->name != NO_TOKEN &&
                     (declaration->has_type || declaration->form == OPERAND_PARAMETERS);
  if (is_complete && form != OPERAND_PARAMETERS && (!has_type || declaration->has_type)) return;
  declaration->name = name;
  declaration->name_group = group;
  declaration->form = form;
  declaration->has_type = has_type;
}

// Whether the group is `((parameters))`, as in `name PROTO((void))`.
static bool is_wrapped_parameter_list(const SourceView *source, uint32_t opener) {
  uint32_t inner = find_next_code(source, opener);
  return token_get_syntax(source, inner) == SYNTAX_OPEN_PARENTHESIS &&
         get_partner(source, inner) != NO_TOKEN &&
         find_next_code(source, get_partner(source, inner)) == get_partner(source, opener) &&
         classify_operand(source, inner) == OPERAND_PARAMETERS;
}

static void read_parentheses(const SourceView *source, Declaration *declaration, uint32_t opener) {
  SyntaxClass before_previous = token_get_syntax(source, declaration->before_previous);
  SyntaxClass previous = token_get_syntax(source, declaration->previous);
  if (previous == SYNTAX_ATTRIBUTE) return;
  if (previous == SYNTAX_OPEN_PARENTHESIS) { // the parameters in `MACRO(name)(int size)`
    OperandForm form = classify_operand(source, opener);
    if (declaration->name_group == declaration->previous && form > declaration->form)
      declaration->form = form;
    return;
  }
  if (previous == SYNTAX_IDENTIFIER && before_previous == SYNTAX_IDENTIFIER &&
      is_wrapped_parameter_list(source, opener)) {
    offer_candidate(source, declaration, declaration->before_previous, opener,
                    find_next_code(source, opener), true);
    return;
  }
  bool has_type = is_word(before_previous) || before_previous == SYNTAX_STAR;
  uint32_t parameters, name = find_grouped_name(source, opener, &parameters);
  uint32_t next = find_next_code(source, get_partner(source, opener));
  SyntaxClass following = token_get_syntax(source, next);
  bool is_declarator = previous != SYNTAX_IDENTIFIER;
  if (name != NO_TOKEN && !is_declarator) {
    if (following == SYNTAX_OPEN_PARENTHESIS || following == SYNTAX_OPEN_SQUARE) {
      // The identifier is a type in `type (name)(void)`, and a macro in `int MACRO(name)(void)`.
      is_declarator = get_next_syntax(source, opener) == SYNTAX_STAR || !has_type ||
                      before_previous == SYNTAX_STORAGE || before_previous == SYNTAX_TAG;
    } else if (parameters != NO_TOKEN) { // a macro around the declarator: `int MACRO(name(void))`
      is_declarator =
          name == find_next_code(source, opener) &&
          find_next_code(source, get_partner(source, parameters)) == get_partner(source, opener) &&
          get_next_syntax(source, parameters) != SYNTAX_CLOSE_PARENTHESIS &&
          classify_operand(source, parameters) == OPERAND_PARAMETERS;
    }
  }
  if (!is_declarator) {
    if (before_previous != SYNTAX_TAG)
      offer_candidate(source, declaration, declaration->previous, opener, opener, has_type);
  } else if (name != NO_TOKEN && (parameters != NO_TOKEN || following == SYNTAX_OPEN_PARENTHESIS)) {
    offer_candidate(source, declaration, name, opener, parameters == NO_TOKEN ? next : parameters,
                    declaration->previous != NO_TOKEN);
  }
}

static void read_opening_brace(DefinitionFinder *finder, uint32_t brace) {
  const SourceView *source = finder->source;
  const Declaration *declaration = &finder->declaration;
  if (declaration->previous != NO_TOKEN &&
      token_get_kind(source, declaration->previous) == KIND_STRING)
    finder->linkage_end = brace + 1;
  uint32_t parent = token_get_nesting(source, brace).parent;
  bool is_file_scope = parent == NO_TOKEN || parent < finder->linkage_end;
  uint32_t name =
      declaration->previous == NO_TOKEN ? declaration->old_style_name : declaration->name;
  if (name == NO_TOKEN || declaration->is_statement || declaration->is_initializer) return;
  // In a block, `NAME(...) {` without a type and parameters is a loop macro.
  if (!is_file_scope && !(declaration->has_type && declaration->form == OPERAND_PARAMETERS)) return;
  // An alternative header for a body that the primary branch opens.
  if (finder->secondary_count && get_partner(source, brace) == NO_TOKEN) return;
  add_definition(source, finder->functions, name, brace);
}

static void read_token(DefinitionFinder *finder, uint32_t seq, SyntaxClass syntax) {
  Declaration *declaration = &finder->declaration;
  switch (syntax) {
  case SYNTAX_OPEN_BRACE: read_opening_brace(finder, seq); [[fallthrough]];
  case SYNTAX_CLOSE_BRACE: *declaration = EMPTY_DECLARATION; return;
  case SYNTAX_SEMICOLON: {
    uint32_t old_style_name = declaration->old_style_name;
    *declaration = EMPTY_DECLARATION;
    declaration->old_style_name = old_style_name;
    return;
  }
  case SYNTAX_CLOSE_PARENTHESIS:
  case SYNTAX_CLOSE_SQUARE: return;
  case SYNTAX_OPEN_PARENTHESIS:
    if (!declaration->is_statement && !declaration->is_initializer)
      read_parentheses(finder->source, declaration, seq);
    break;
  case SYNTAX_CONTROL: declaration->is_statement = true; break;
  case SYNTAX_ASSIGN: declaration->is_initializer = true; break;
  case SYNTAX_IDENTIFIER:
  case SYNTAX_QUALIFIER:
  case SYNTAX_ATTRIBUTE:
  case SYNTAX_OPEN_SQUARE: break;
  default: declaration->name = NO_TOKEN; // the token cannot follow a function declarator
  }
  declaration->before_previous = declaration->previous;
  declaration->previous = seq;
}

// Handles the directive that begins at token `seq`. Returns false if out of memory.
static bool read_directive(DefinitionFinder *finder, uint32_t seq) {
  ConditionalRole role = get_conditional_role(token_get_directive(finder->source, seq));
  if (role == CONDITIONAL_IF) {
    if (!ARRAY_RESERVE(finder->branches, finder->branch_capacity, finder->branch_count + 1))
      return false;
    finder->branches[finder->branch_count++] =
        (DeclarationBranch){.entry = finder->declaration, .exit = finder->declaration};
  }
  if (role == CONDITIONAL_NONE || !finder->branch_count) return true;
  DeclarationBranch *branch = &finder->branches[finder->branch_count - 1];
  if (branch->is_primary)
    branch->exit = finder->declaration;
  else if (role != CONDITIONAL_IF)
    finder->secondary_count--;
  if (role == CONDITIONAL_ENDIF) {
    finder->declaration = branch->exit;
    finder->branch_count--;
    return true;
  }
  branch->is_primary = !branch->has_primary && !branch_is_disabled(finder->source, seq);
  branch->has_primary |= branch->is_primary;
  finder->secondary_count += !branch->is_primary;
  finder->declaration = branch->entry;
  return true;
}

Status find_c_definitions(const SourceView *source, DefinitionList *functions, Message *message) {
  SCOPED(free_finder)
  DefinitionFinder finder = {source, functions, .declaration = EMPTY_DECLARATION};
  for (uint32_t seq = 0, operand_end = 0; seq < source->count; seq++) {
    if (token_get_directive(source, seq) != DIRECTIVE_NONE) {
      if (!read_directive(&finder, seq)) return fail_no_memory(message);
      seq = directive_find_end(source, seq) - 1;
      continue;
    }
    SyntaxClass syntax = token_get_syntax(source, seq);
    uint32_t parent = token_get_nesting(source, seq).parent;
    // An unclosed parenthesis must not hide the rest of the source.
    bool is_operand = parent != NO_TOKEN && token_get_syntax(source, parent) != SYNTAX_OPEN_BRACE &&
                      get_partner(source, parent) != NO_TOKEN;
    // A function may be nested in `({ })`, but only in a block. At file scope, braces in an operand
    // are part of a macro's argument.
    if (syntax == SYNTAX_OPEN_PARENTHESIS && parent == NO_TOKEN &&
        get_partner(source, seq) != NO_TOKEN)
      operand_end = get_partner(source, seq);
    is_operand |= parent != NO_TOKEN && seq < operand_end;
    if (syntax != SYNTAX_COMMENT && !is_operand) read_token(&finder, seq, syntax);
  }
  return STATUS_OK;
}
