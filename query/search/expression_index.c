#include "query/search/expression_index.h"

#include "query/search/clause_parser.h"

#include <stdlib.h>

static const TokenLinks NO_LINKS = {.longest_last = NO_TOKEN, .longest_first = NO_TOKEN};

// The number of units before the first unit of a clause.
enum { CLAUSE_LOOKBEHIND = 2 };

Status expressions_reset_segment(ExpressionIndex *index, const Segment *segment, Message *message) {
  if (!ARRAY_RESERVE(index->symbols, index->symbol_capacity, segment->entry_count + 1))
    return fail_no_memory(message);
  // Most entries are identifiers, and this vectorized loop is faster than a lookup for each.
  uint8_t *symbols = index->symbols;
  uint8_t identifier = symbol_find(segment->language, KIND_IDENTIFIER, (Text){}) + 1;
  const uint8_t *kinds = segment->kinds;
  for (size_t entry = 0, count = segment->entry_count; entry < count; entry++)
    symbols[entry] = kinds[entry] == KIND_IDENTIFIER ? identifier : 0;
  index->language = segment->language;
  return STATUS_OK;
}

void expressions_reset_source(ExpressionIndex *index, BracketMatcher *brackets) {
  index->brackets = brackets;
  index->has_tokens = index->failed = false;
}

void expressions_free(ExpressionIndex *index) {
  free(index->symbols);
  free(index->flags);
  free(index->links);
  free(index->units);
  free(index->stack);
}

uint8_t expressions_find_symbol(ExpressionIndex *index, uint32_t entry) {
  const Segment *segment = &index->brackets->source->columns->segment;
  TokenKind kind = segment->kinds[entry];
  Text text = get_kind_group(kind) == GROUP_NAMES ? entry_get_text(segment, entry) : (Text){};
  uint8_t symbol = symbol_find(index->language, kind, text);
  index->symbols[entry] = symbol + 1;
  return symbol;
}

// Whether tokens `seq` - 1 and `seq` are on different sides of the start or end of a directive.
static bool is_directive_edge(const BracketMatcher *brackets, uint32_t seq) {
  return is_in_directive(brackets, seq) ? token_opens_directive(brackets->source, seq)
                                        : is_in_directive(brackets, seq - 1);
}

// The opening bracket that matches the one at `closer`, or NO_TOKEN. Caches every pair that it
// finds. Until its opener is found, the `partner` of a closer links to the enclosing closer.
static uint32_t find_opener(ExpressionIndex *index, uint32_t closer) {
  const BracketMatcher *brackets = index->brackets;
  bool within_directive = is_in_directive(brackets, closer);
  uint32_t innermost = NO_TOKEN;
  for (uint32_t seq = closer;; seq--) {
    BracketRole role = token_get_bracket(brackets->source, seq);
    if (role != BRACKET_NONE && !within_directive && is_in_directive(brackets, seq))
      role = BRACKET_NONE;
    if (role == BRACKET_CLOSES && index->flags[seq] & TOKEN_HAS_OPENER) {
      seq = index->links[seq].partner;
      if (seq == NO_TOKEN) break;
    } else if (role == BRACKET_CLOSES) {
      index->flags[seq] |= TOKEN_HAS_OPENER;
      index->links[seq].partner = innermost;
      innermost = seq;
    } else if (role == BRACKET_OPENS) {
      uint32_t outer = index->links[innermost].partner;
      index->links[innermost].partner = seq;
      innermost = outer;
    }
    if (innermost == NO_TOKEN || seq == 0 || (within_directive && is_directive_edge(brackets, seq)))
      break;
  }
  while (innermost != NO_TOKEN) {
    uint32_t outer = index->links[innermost].partner;
    index->links[innermost].partner = NO_TOKEN;
    innermost = outer;
  }
  return index->links[closer].partner;
}

// Whether the closing bracket at `seq` ends a clause. Braces do, which keeps the clauses between
// functions short; in Rust, only before a token that can continue no expression or pattern.
static bool closer_ends_clause(ExpressionIndex *index, uint32_t seq) {
  const SourceView *source = index->brackets->source;
  if (!token_is_closing_brace(source, seq)) return false;
  if (index->language == LANGUAGE_C) return true;
  uint32_t next = skip_trivia(source, seq + 1);
  if (next == source->count) return true;
  SymbolRole role = expressions_get_symbol(index, next)->role;
  return role == SYMBOL_FN || role == SYMBOL_IMPL || role == SYMBOL_TAG || role == SYMBOL_LET ||
         role == SYMBOL_MODIFIER || role == SYMBOL_HASH;
}

// The first token of the clause that contains `seq`. It may be trivia.
static uint32_t find_clause_start(ExpressionIndex *index, uint32_t seq) {
  const BracketMatcher *brackets = index->brackets;
  if (token_get_bracket(brackets->source, seq) == BRACKET_CLOSES) {
    uint32_t opener = find_opener(index, seq);
    if (opener == NO_TOKEN || index->flags[opener] & TOKEN_ANALYZED) return seq;
    seq = opener;
  }
  while (seq && !(index->flags[seq - 1] & TOKEN_ANALYZED) && !is_directive_edge(brackets, seq)) {
    const Symbol *symbol = expressions_get_symbol(index, seq - 1);
    if (symbol->role == SYMBOL_SEMICOLON || symbol_is_opener(symbol)) break;
    uint32_t previous = seq - 1;
    if (symbol->role == SYMBOL_CLOSER) {
      if (closer_ends_clause(index, previous)) break;
      previous = find_opener(index, previous);
      if (previous == NO_TOKEN || index->flags[previous] & TOKEN_ANALYZED) break;
    }
    seq = previous;
  }
  return seq;
}

static void mark_analyzed(ExpressionIndex *index, uint32_t seq) {
  index->flags[seq] |= TOKEN_ANALYZED;
  index->links[seq].longest_first = index->links[seq].longest_last = NO_TOKEN;
  index->links[seq].partner_end = index->links[seq].closer_size = 0;
}

// Fills index->units from token `seq`, and returns the number of units in the clause.
static size_t collect_units(ExpressionIndex *index, uint32_t seq) {
  BracketMatcher *brackets = index->brackets;
  const SourceView *source = brackets->source;
  ClauseUnit boundary = {NO_TOKEN, NO_TOKEN,
                         .symbol = symbol_get(index->language, SYMBOL_BOUNDARY)};
  ClauseUnit terminator = boundary, *units = index->units;
  units[0] = units[1] = boundary;
  uint32_t previous = rewind_tokens(source, seq, 1, 0);
  if (previous < seq) units[1].symbol = expressions_get_symbol(index, previous);
  size_t count = CLAUSE_LOOKBEHIND;
  for (uint32_t start = seq; seq < source->count; seq++) {
    if (seq > start && is_directive_edge(brackets, seq)) break;
    if (token_is_trivia(source, seq)) continue;
    ClauseUnit unit = {seq, seq, .symbol = expressions_get_symbol(index, seq)};
    if (unit.symbol->role == SYMBOL_CLOSER) terminator.symbol = unit.symbol;
    if (unit.symbol->role == SYMBOL_CLOSER || index->flags[seq] & TOKEN_ANALYZED) break;
    index->failed |=
        !ARRAY_RESERVE(index->units, index->unit_capacity, count + 1 + CLAUSE_LOOKAHEAD);
    if (index->failed) return 0;
    mark_analyzed(index, seq);
    if (symbol_is_opener(unit.symbol)) {
      uint32_t end = brackets_step(brackets, seq);
      if (end == NO_TOKEN) break;
      mark_analyzed(index, seq = unit.last = end - 1);
    }
    index->units[count++] = unit;
    if (unit.symbol->role == SYMBOL_SEMICOLON ||
        (unit.last > unit.first && closer_ends_clause(index, unit.last)))
      break;
  }
  for (size_t i = 0; i < CLAUSE_LOOKAHEAD; i++) index->units[count + i] = i ? boundary : terminator;
  return count - CLAUSE_LOOKBEHIND;
}

static void analyze_clause(ExpressionIndex *index, uint32_t start) {
  size_t count = collect_units(index, start);
  // A unit pushes at most a juxtaposition and two operators.
  index->failed |= !ARRAY_RESERVE(index->stack, index->stack_capacity, 3 * count);
  if (index->failed || !count) return;
  ClauseParser parser = {index, index->units + CLAUSE_LOOKBEHIND, count, .first = NO_TOKEN};
  (index->language == LANGUAGE_C ? clause_parse_c : clause_parse_rust)(&parser);
  SymbolRole opener = parser.units[-1].symbol->role;
  if (opener == SYMBOL_PARENTHESIS || opener == SYMBOL_SQUARE)
    index->flags[parser.units->first] |= TOKEN_FOLLOWS_OPERATOR;
  while (parser.construct_depth) clause_close_construct(&parser);
  clause_add_boundary(&parser);
}

static bool allocate_tokens(ExpressionIndex *index) {
  size_t count = index->brackets->source->count;
  index->failed |=
      !ARRAY_REPLACE(index->flags, index->flag_capacity, count) ||
      !ARRAY_REPLACE(index->links, index->link_capacity, count) ||
      !ARRAY_RESERVE(index->units, index->unit_capacity, CLAUSE_LOOKBEHIND + CLAUSE_LOOKAHEAD);
  if (!index->failed) memset(index->flags, 0, count * sizeof *index->flags);
  return index->has_tokens = !index->failed;
}

static bool analyze_token(ExpressionIndex *index, uint32_t seq) {
  if (index->failed || (!index->has_tokens && !allocate_tokens(index))) return false;
  if (index->flags[seq] & TOKEN_ANALYZED) return true;
  analyze_clause(index, find_clause_start(index, seq));
  // Unbalanced brackets can pair differently forwards and backwards.
  if (!(index->flags[seq] & TOKEN_ANALYZED)) analyze_clause(index, seq);
  if (!(index->flags[seq] & TOKEN_ANALYZED)) mark_analyzed(index, seq);
  return !index->failed;
}

const TokenLinks *expressions_get(ExpressionIndex *index, uint32_t seq) {
  return analyze_token(index, seq) ? &index->links[seq] : &NO_LINKS;
}

unsigned expressions_get_flags(ExpressionIndex *index, uint32_t seq) {
  return analyze_token(index, seq) ? index->flags[seq] : 0;
}

// Steps over the generic arguments that the second < of a << opens, as in Vec<<T as U>::V>.
static TokenPosition skip_inner_generics(ExpressionIndex *index, uint32_t opener) {
  TokenPosition position = {opener + 1, 0};
  for (TokenPosition next = position; next.seq != NO_TOKEN;
       next = expressions_step(index, position, false))
    position = next;
  const SourceView *source = index->brackets->source;
  if (position.seq == source->count) return NO_POSITION;
  return position.byte + 1 < token_get_length(source, position.seq)
             ? (TokenPosition){position.seq, position.byte + 1}
             : (TokenPosition){position.seq + 1, 0};
}

TokenPosition expressions_step(ExpressionIndex *index, TokenPosition position,
                               bool groups_parameters) {
  uint32_t seq = position.seq;
  if (seq == index->brackets->source->count) return NO_POSITION;
  SymbolRole role = expressions_get_symbol(index, seq)->role;
  if (role != SYMBOL_LESS && role != SYMBOL_GREATER && (role != SYMBOL_PIPE || !groups_parameters))
    return (TokenPosition){brackets_step(index->brackets, seq), 0};
  unsigned flags = expressions_get_flags(index, seq);
  const TokenLinks *links = expressions_get(index, seq);
  if (flags & TOKEN_CLOSES_PARAMETERS ||
      (flags & TOKEN_CLOSES_GENERICS && position.byte < links->closer_size))
    return NO_POSITION;
  if (!(flags & (TOKEN_OPENS_GENERICS | TOKEN_OPENS_PARAMETERS)))
    return (TokenPosition){seq + 1, 0};
  if (position.byte) return skip_inner_generics(index, seq);
  return (TokenPosition){links->partner + !links->partner_end, links->partner_end};
}
