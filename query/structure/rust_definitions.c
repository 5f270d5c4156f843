// A Rust definition is `fn NAME`, a signature and a block. A function pointer type has no name.
// As in C, the body of a macro definition is a template and defines nothing.
#include "query/structure/definitions.h"

static bool begins_function(const SourceView *source, uint32_t seq) {
  if (token_get_syntax(source, seq) != SYNTAX_FN) return false;
  SyntaxClass name = token_get_syntax(source, token_get_next(source, seq));
  return name == SYNTAX_IDENTIFIER || name == SYNTAX_MACRO; // `macro_rules` is not reserved
}

// Returns the last token of the macro definition that begins at `keyword`, or `keyword` if there is
// none or it is not closed.
static uint32_t find_macro_end(const SourceView *source, uint32_t keyword) {
  uint32_t seq = token_get_next(source, keyword);
  bool is_macro_rules = token_get_kind(source, keyword) == KIND_IDENTIFIER;
  if (seq != NO_TOKEN && is_macro_rules)
    seq = token_get_kind(source, seq) == KIND_PUNCTUATOR &&
                  text_equal(token_get_text(source, seq), text_from_string("!"))
              ? token_get_next(source, seq)
              : NO_TOKEN;
  if (token_get_syntax(source, seq) != SYNTAX_IDENTIFIER) return keyword;
  seq = token_get_next(source, seq);
  if (!is_macro_rules && token_get_syntax(source, seq) == SYNTAX_OPEN_PARENTHESIS) {
    seq = token_get_nesting(source, seq).partner;
    if (seq != NO_TOKEN) seq = token_get_next(source, seq);
  }
  if (seq == NO_TOKEN || token_get_bracket(source, seq) != BRACKET_OPENS) return keyword;
  seq = token_get_nesting(source, seq).partner;
  return seq == NO_TOKEN ? keyword : seq;
}

// The change in the number of open angle brackets at token `seq`, such as -2 at `>>`.
static int count_angle_brackets(const SourceView *source, uint32_t seq) {
  if (token_get_kind(source, seq) != KIND_PUNCTUATOR) return 0;
  Text text = token_get_text(source, seq);
  int count = 0;
  for (size_t i = 0; i < text.size && (text.bytes[i] == '<' || text.bytes[i] == '>'); i++)
    count += text.bytes[i] == '<' ? 1 : -1;
  return count;
}

// Returns the brace that ends the signature after `name`, or NO_TOKEN for a declaration. A brace
// within angle brackets is a const argument. Signatures are disjoint, since each ends at the next.
static uint32_t find_body(const SourceView *source, uint32_t name) {
  int64_t angle_depth = 0;
  for (uint32_t seq = name + 1; seq < source->count; seq++) {
    SyntaxClass syntax = token_get_syntax(source, seq);
    BracketRole bracket = token_get_bracket(source, seq);
    if (syntax == SYNTAX_OPEN_BRACE && angle_depth <= 0) return seq;
    if (syntax == SYNTAX_SEMICOLON || bracket == BRACKET_CLOSES || begins_function(source, seq))
      break;
    angle_depth += count_angle_brackets(source, seq);
    if (bracket == BRACKET_OPENS) seq = token_get_nesting(source, seq).partner;
    if (seq == NO_TOKEN) break;
  }
  return NO_TOKEN;
}

void find_rust_definitions(const SourceView *source, DefinitionList *functions) {
  for (uint32_t seq = 0; seq < source->count; seq++) {
    if (token_get_syntax(source, seq) == SYNTAX_MACRO) seq = find_macro_end(source, seq);
    if (!begins_function(source, seq)) continue;
    uint32_t name = token_get_next(source, seq), body = find_body(source, name);
    if (body != NO_TOKEN) add_definition(source, functions, name, body);
  }
}
