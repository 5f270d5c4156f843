#include "query/search/matcher.h"

// Step limit per source: SPARE_STEPS (a few seconds), plus STEPS_PER_CELL per (element, token)
// pair, which suffices for a sequence without back-references.
#ifdef __SANITIZE_ADDRESS__ // an instrumented step takes 8 times as long
enum { SPARE_STEPS = 1 << 24 };
#else
enum { SPARE_STEPS = 1 << 27 };
#endif
enum { STEPS_PER_CELL = 16 };

// The memo cache grows to MAX_MEMOS entries, or to MEMOS_PER_TOKEN per token if that is more.
enum { MIN_MEMOS = 1 << 12, MAX_MEMOS = 1 << 21, MEMOS_PER_TOKEN = 2 };

// An attempt to match an expression takes as long as this many steps of a run.
enum { STEPS_PER_EXPRESSION = 8 };

// A seek over this many tokens counts as one step.
enum { SEEK_TOKENS_PER_STEP = 8 };

enum { MAX_COMPARED_TOKENS = 64 };

// The most words of a declaration that one wildcard matches, unless they start the declaration.
enum { MAX_TYPE_WORDS = 16 };

// The result of a run that reached a given token: the position at which it ended, or NO_TOKEN.
// Valid while `version`, `outer_limit` and `tag` equal those of get_memo_key.
struct RunMemo {
  uint32_t version, outer_limit;
  uint32_t tag : 30, end_byte : 2;
  uint32_t end;
};

// RELAXED mode treats back-references as plain wildcards and sets no captures.
typedef enum { STRICT, RELAXED, MODE_COUNT } MatchMode;

static bool match_from(PatternMatcher *matcher, const PatternElement *element,
                       TokenPosition position, MatchMode mode);

unsigned sequence_get_flags(const ElementSequence *sequence) {
  unsigned flags = DECODE_NAMES | DECODE_IDS;
  FOR_EACH_ELEMENT (element, sequence) {
    flags |= element_get_flags(element);
    if (!element->is_plain || element->line_rule == LINE_SAME) flags |= DECODE_NESTING;
  }
  return flags;
}

static uint32_t advance_clock(PatternMatcher *matcher) {
  if (++matcher->clock == UINT32_MAX) matcher->step_limit = 0;
  return matcher->clock;
}

static inline SymbolRole get_role(PatternMatcher *matcher, uint32_t seq) {
  return seq < matcher->source.count ? expressions_get_symbol(&matcher->expressions, seq)->role
                                     : SYMBOL_BOUNDARY;
}

static bool count_step(PatternMatcher *matcher) { return ++matcher->steps <= matcher->step_limit; }

static inline void set_capture(PatternMatcher *matcher, const PatternElement *element,
                               TokenSpan value, MatchMode mode) {
  if (element->capture == NO_CAPTURE || element->is_backreference || mode == RELAXED) return;
  matcher->captures[element->capture] = value;
  if (element->is_referenced) matcher->capture_versions[element->capture] = advance_clock(matcher);
}

// Tokens

// Two entries of one kind have equal text only if a line splice was removed from one.
static inline bool has_equal_text(const SourceView *source, uint32_t seq, uint32_t other_seq) {
  const Segment *segment = &source->columns->segment;
  uint32_t entry = token_get_entry(source, seq), other = token_get_entry(source, other_seq);
  uint32_t names_end = segment->group_starts[GROUP_NAMES + 1];
  return entry == other ||
         (segment->texts != segment->token_strings && entry < names_end && other < names_end &&
          text_equal(entry_get_text(segment, entry), entry_get_text(segment, other)));
}

// Consumes `expected` from the punctuator at `position`. It must end at the token's end or, with
// `may_split`, at a valid split point.
static TokenPosition consume_part(const SourceView *source, Text expected, bool may_split,
                                  TokenPosition position) {
  if (token_get_kind(source, position.seq) != KIND_PUNCTUATOR) return NO_POSITION;
  Text token = token_get_text(source, position.seq);
  uint32_t end = position.byte + (uint32_t)expected.size;
  if (end > token.size || memcmp(token.bytes + position.byte, expected.bytes, expected.size) != 0)
    return NO_POSITION;
  if (end == token.size) return (TokenPosition){position.seq + 1, 0};
  return may_split && can_split_at(token, end) ? (TokenPosition){position.seq, end} : NO_POSITION;
}

// Whether a back-reference that starts at token `seq` can equal its capture, which is not a run.
static inline bool may_equal_capture(const PatternMatcher *matcher, const PatternElement *element,
                                     uint32_t seq) {
  const TokenSpan *value = &matcher->captures[element->capture];
  if (element_is_token(element) && (value->begin.byte || value->end.seq != value->begin.seq + 1))
    return false;
  return value->begin.byte || has_equal_text(&matcher->source, seq, value->begin.seq);
}

// Whether `element` accepts token `seq` or, if it is an expression, can start there.
static inline bool accepts_token(PatternMatcher *matcher, const PatternElement *element,
                                 uint32_t seq, MatchMode mode) {
  return element_accepts(matcher->predicates, element, token_get_entry(&matcher->source, seq)) &&
         (!element->is_backreference || mode == RELAXED ||
          may_equal_capture(matcher, element, seq));
}

// Skips the comments at and after `seq` that `element` does not accept.
static uint32_t skip_unmatched_comments(PatternMatcher *matcher, const PatternElement *element,
                                        uint32_t seq, MatchMode mode) {
  const SourceView *source = &matcher->source;
  if (!element->matches_trivia) return skip_trivia(source, seq);
  for (; seq < source->count && token_is_trivia(source, seq) && count_step(matcher); seq++)
    if (accepts_token(matcher, element, seq, mode)) break;
  return seq;
}

static inline TokenPosition consume_token(PatternMatcher *matcher, const PatternElement *element,
                                          TokenPosition position, MatchMode mode) {
  const SourceView *source = &matcher->source;
  uint32_t seq = position.seq;
  if (seq < source->count && token_is_trivia(source, seq))
    seq = skip_unmatched_comments(matcher, element, seq, mode);
  if (element->skips_comma && get_role(matcher, seq) == SYMBOL_COMMA &&
      (element->line_rule != LINE_SAME || continues_directive(&matcher->brackets, seq)))
    seq = skip_trivia(source, seq + 1);
  if (seq == source->count) return NO_POSITION;
  if (element->type == ELEMENT_LITERAL && (element->splits || position.byte))
    return consume_part(source, element->text, element->splits,
                        (TokenPosition){seq, position.byte});
  if (position.byte || !accepts_token(matcher, element, seq, mode)) return NO_POSITION;
  if (element->line_rule == LINE_SAME && !continues_directive(&matcher->brackets, seq))
    return NO_POSITION;
  set_capture(matcher, element, (TokenSpan){{seq, 0}, {seq + 1, 0}}, mode);
  return (TokenPosition){seq + 1, 0};
}

// Consumes tokens whose text equals that of `value`. Only the last token may be split.
static TokenPosition consume_equal_text(PatternMatcher *matcher, TokenPosition position,
                                        TokenSpan value, bool may_split) {
  const SourceView *source = &matcher->source;
  for (TokenPosition cursor = value.begin;
       position_precedes(cursor, value.end) && position.seq != NO_TOKEN;
       cursor = (TokenPosition){cursor.seq + 1, 0}) {
    if (!count_step(matcher)) return NO_POSITION;
    if (token_is_trivia(source, cursor.seq)) continue;
    position.seq = skip_trivia(source, position.seq);
    if (position.seq == source->count) return NO_POSITION;
    if (token_get_kind(source, cursor.seq) == KIND_PUNCTUATOR) {
      bool is_last =
          !position_precedes((TokenPosition){skip_trivia(source, cursor.seq + 1), 0}, value.end);
      position = consume_part(source, token_get_fragment(source, cursor, value.end),
                              may_split && is_last, position);
    } else {
      position = has_equal_text(source, cursor.seq, position.seq)
                     ? (TokenPosition){position.seq + 1, 0}
                     : NO_POSITION;
    }
  }
  return position;
}

// Scopes

static size_t get_element_index(const PatternMatcher *matcher, const PatternElement *element) {
  return (size_t)(element - matcher->sequence->elements);
}

static void enter_element(PatternMatcher *matcher, const PatternElement *element, uint32_t seq) {
  if (!element->opens_expression && !element->bounds_deep_run) return;
  size_t index = get_element_index(matcher, element);
  matcher->scopes[index].seq = seq;
  matcher->scopes[index].version = advance_clock(matcher);
}

// Whether the tokens from the scope of element->expression_start to `end` are a whole expression,
// or are the first words of a declaration.
static bool is_whole_expression(PatternMatcher *matcher, const PatternElement *element,
                                TokenPosition end) {
  uint32_t first = matcher->scopes[element->expression_start].seq;
  unsigned flags = expressions_get_flags(&matcher->expressions, first);
  if (flags & TOKEN_MEMBER || (element->is_statement && flags & TOKEN_FOLLOWS_OPERATOR))
    return false;
  // Several expressions can end in one >>.
  for (TokenPosition position = {first, 0}; end.byte && !position_equal(position, end);) {
    position = expressions_step(&matcher->expressions, position, true);
    if (position_precedes(end, position) || !count_step(matcher)) return false;
  }
  return expressions_contain(&matcher->expressions, first, position_get_last_seq(end)) ||
         (flags & TOKEN_SPECIFIER && token_get_kind(&matcher->source, first) != KIND_PUNCTUATOR);
}

// The end of the generic arguments that element `opener` opened, or NO_POSITION if it matched an
// operator or a part of <<.
static TokenPosition find_generics_end(PatternMatcher *matcher, int opener) {
  uint32_t seq = matcher->scopes[opener].seq;
  if (token_get_length(&matcher->source, seq) > 1 ||
      !(expressions_get_flags(&matcher->expressions, seq) & TOKEN_OPENS_GENERICS))
    return NO_POSITION;
  return expressions_step(&matcher->expressions, (TokenPosition){seq, 0}, false);
}

static bool closes_pair(PatternMatcher *matcher, const PatternElement *closer, TokenPosition end) {
  if (closer->symbol->role == SYMBOL_CLOSER)
    return brackets_step(&matcher->brackets, matcher->scopes[closer->partner].seq) == end.seq;
  TokenPosition expected = find_generics_end(matcher, closer->partner);
  return expected.seq == NO_TOKEN || position_equal(end, expected);
}

// Checks the conditions that apply where `element` ends, and matches the remaining elements.
static bool leave_element(PatternMatcher *matcher, const PatternElement *element, TokenPosition end,
                          MatchMode mode) {
  if (element->closes_deep_run && !closes_pair(matcher, element, end)) return false;
  if (element->expression_start != NO_ELEMENT && !is_whole_expression(matcher, element, end))
    return false;
  return match_from(matcher, element + 1, end, mode);
}

// Matches a one-token element that is not `is_plain`, and the remaining elements.
static bool match_token(PatternMatcher *matcher, const PatternElement *element,
                        TokenPosition position, MatchMode mode) {
  TokenPosition end = consume_token(matcher, element, position, mode);
  if (end.seq != NO_TOKEN && count_step(matcher)) {
    uint32_t seq = position_get_last_seq(end);
    if (element->spacing_rule &&
        (!is_in_directive(&matcher->brackets, seq) ||
         token_is_spaced(&matcher->source, seq) != (element->spacing_rule == SPACING_PRESENT)))
      return false;
    enter_element(matcher, element, seq);
    return leave_element(matcher, element, end, mode);
  }
  if (!element->absorbs_comma) return false;
  const PatternElement *run = element + 1;
  if (mode == STRICT && run->is_backreference &&
      !position_equal(consume_equal_text(matcher, position, matcher->captures[run->capture], false),
                      position))
    return false;
  set_capture(matcher, run, (TokenSpan){position, position}, mode);
  return match_from(matcher, run + 1, position, mode);
}

// Expressions

typedef struct {
  const PatternElement *element;
  TokenPosition begin;
  TokenPosition required_end; // of a back-reference, or NO_POSITION
  MatchMode mode;
} ExpressionAttempt;

// The end of `name`, if `span` is `name: Type` and precedes an =, and otherwise that of `span`.
static TokenPosition omit_annotation(PatternMatcher *matcher, TokenSpan span) {
  if (get_role(matcher, skip_trivia(&matcher->source, span.end.seq)) != SYMBOL_ASSIGN)
    return span.end;
  for (TokenPosition position = span.begin;
       position_precedes(position, span.end) && count_step(matcher);
       position = expressions_step(&matcher->expressions, position, true))
    if (get_role(matcher, position.seq) == SYMBOL_COLON)
      return (TokenPosition){rewind_tokens(&matcher->source, position.seq, 1, span.begin.seq) + 1,
                             0};
  return span.end;
}

static bool try_expression_end(PatternMatcher *matcher, const ExpressionAttempt *attempt,
                               TokenPosition end) {
  TokenSpan value = {attempt->begin, end};
  if (attempt->element->omits_annotation) value.end = omit_annotation(matcher, value);
  if (attempt->required_end.seq != NO_TOKEN && !position_equal(value.end, attempt->required_end))
    return false;
  set_capture(matcher, attempt->element, value, attempt->mode);
  enter_element(matcher, attempt->element, attempt->begin.seq);
  return leave_element(matcher, attempt->element, end, attempt->mode);
}

// Between delimiters, as in a macro's arguments, any balanced tokens are an expression.
static bool match_delimited(PatternMatcher *matcher, const ExpressionAttempt *attempt) {
  BracketMatcher *brackets = &matcher->brackets;
  TokenPosition position = attempt->begin, end = position;
  if (attempt->element[-1].symbol->role == SYMBOL_LESS && !position.byte &&
      !(expressions_get_flags(&matcher->expressions,
                              token_get_previous(&matcher->source, position.seq)) &
        TOKEN_OPENS_GENERICS))
    return false;
  bool has_braces = false;
  bool within_directive =
      attempt->element->line_rule != LINE_LATER && is_in_directive(brackets, position.seq - 1);
  while (count_step(matcher) &&
         (!within_directive || continues_directive(brackets, position.seq))) {
    SymbolRole role = get_role(matcher, position.seq);
    if (role == SYMBOL_COMMA || role == SYMBOL_SEMICOLON) break;
    TokenPosition next = expressions_step(&matcher->expressions, position, true);
    if (next.seq == NO_TOKEN) break;
    if (!token_is_trivia(&matcher->source, position.seq)) end = next;
    has_braces |= role == SYMBOL_BRACE;
    position = next;
  }
  // After the = of `if let a = b {} c;`, the braces end the expression.
  if (has_braces && attempt->element[-1].symbol->role == SYMBOL_ASSIGN &&
      !expressions_contain(&matcher->expressions, attempt->begin.seq, position_get_last_seq(end)))
    return false;
  return !position_equal(end, attempt->begin) && try_expression_end(matcher, attempt, end);
}

// Whether no later element determines where the expression ends, so that it takes the whole
// operand.
static bool is_right_open(const PatternMatcher *matcher, const PatternElement *element) {
  bool is_left_open = element == matcher->sequence->elements || element_is_run(element - 1);
  return (element + 1 == sequence_get_end(matcher->sequence) || element_is_run(element + 1)) &&
         !(is_left_open && element->is_backreference);
}

// Extends an expression that ends at `end` over the following words of a declaration.
static bool extend_over_words(PatternMatcher *matcher, const ExpressionAttempt *attempt,
                              TokenPosition end) {
  ExpressionIndex *expressions = &matcher->expressions;
  for (int i = 1; i < MAX_TYPE_WORDS && !end.byte && count_step(matcher); i++) {
    uint32_t next = skip_trivia(&matcher->source, end.seq);
    if (next == matcher->source.count ||
        !(expressions_get_flags(expressions, next) & TOKEN_JUXTAPOSED))
      break;
    uint32_t last = expressions_get(expressions, next)->longest_last;
    if (last == NO_TOKEN) break;
    end.seq = last + 1;
    if (try_expression_end(matcher, attempt, end)) return true;
  }
  return false;
}

// Tries the expressions that start at the attempt's first token, shortest first.
static bool match_operand(PatternMatcher *matcher, const ExpressionAttempt *attempt) {
  ExpressionIndex *expressions = &matcher->expressions;
  const PatternElement *element = attempt->element;
  uint32_t first = attempt->begin.seq, longest = expressions_get(expressions, first)->longest_last;
  unsigned flags = expressions_get_flags(expressions, first);
  if (longest == NO_TOKEN || attempt->begin.byte || flags & TOKEN_MEMBER) return false;
  bool is_open = is_right_open(matcher, element);
  // Unless it may end inside a token or before an initializer, the end is known.
  if (is_open && !(flags & TOKEN_DECLARED) && get_role(matcher, longest) != SYMBOL_GREATER)
    return try_expression_end(matcher, attempt, (TokenPosition){longest + 1, 0});
  TokenPosition end = attempt->begin;
  while (count_step(matcher)) {
    end = expressions_step(expressions, end, true);
    uint32_t last = position_get_last_seq(end);
    if (end.seq == NO_TOKEN || last > longest) return false;
    if (token_is_trivia(&matcher->source, last) || !expressions_contain(expressions, first, last))
      continue;
    bool is_whole = last == longest ||
                    (flags & TOKEN_DECLARED &&
                     get_role(matcher, skip_trivia(&matcher->source, end.seq)) == SYMBOL_ASSIGN);
    if (is_open && is_whole) return try_expression_end(matcher, attempt, end);
    if (!is_open && try_expression_end(matcher, attempt, end)) return true;
    if (last == longest) break;
  }
  return flags & TOKEN_JUXTAPOSED && element > matcher->sequence->elements &&
         element[-1].type != ELEMENT_EXPRESSION && extend_over_words(matcher, attempt, end);
}

// Sets `required_end` for a back-reference. Returns false if its text is not at the position.
static bool locate_backreference(PatternMatcher *matcher, ExpressionAttempt *attempt) {
  attempt->required_end = NO_POSITION;
  if (!attempt->element->is_backreference || attempt->mode == RELAXED) return true;
  attempt->required_end =
      consume_equal_text(matcher, attempt->begin, matcher->captures[attempt->element->capture],
                         describe_language(matcher->expressions.language).has_angle_generics);
  return attempt->required_end.seq != NO_TOKEN;
}

static bool match_expression(PatternMatcher *matcher, const PatternElement *element,
                             TokenPosition position, MatchMode mode) {
  position.seq = skip_trivia(&matcher->source, position.seq);
  if (position.seq == matcher->source.count ||
      (element->line_rule == LINE_SAME && !continues_directive(&matcher->brackets, position.seq)))
    return false;
  matcher->steps += STEPS_PER_EXPRESSION;
  ExpressionAttempt attempt = {element, position, .mode = mode};
  return locate_backreference(matcher, &attempt) &&
         (element->is_delimited ? match_delimited : match_operand)(matcher, &attempt);
}

// False if a delimited back-reference at token `seq` differs from every operand that ends at token
// `last`. It gives up on a long one, and on one with a comment, a directive or generic arguments.
static bool may_repeat_operand(PatternMatcher *matcher, uint32_t last, uint32_t seq) {
  const SourceView *source = &matcher->source;
  size_t depth = 0;
  for (uint32_t end = seq; end < source->count && end - seq < MAX_COMPARED_TOKENS; end++) {
    const Symbol *symbol = expressions_get_symbol(&matcher->expressions, end);
    SymbolRole role = symbol->role;
    if (role == SYMBOL_BOUNDARY || role == SYMBOL_HASH || role == SYMBOL_LESS ||
        role == SYMBOL_GREATER || role == SYMBOL_PIPE)
      break;
    if (!depth && (role == SYMBOL_COMMA || role == SYMBOL_SEMICOLON || role == SYMBOL_CLOSER)) {
      for (; end > seq; end--, last = token_get_previous(source, last))
        if (last == NO_TOKEN || !has_equal_text(source, last, end - 1)) return false;
      break;
    }
    depth += symbol_is_opener(symbol);
    depth -= role == SYMBOL_CLOSER;
  }
  return true;
}

// False if no C operand that ends at token `last` and can equal a delimited expression contains the
// text of token `seq`. It gives up on a long one, and at the start or end of a directive.
static bool may_contain_token(PatternMatcher *matcher, uint32_t last, uint32_t seq) {
  enum {
    OPENERS = 1 << SYMBOL_PARENTHESIS | 1 << SYMBOL_SQUARE | 1 << SYMBOL_BRACE,
    DELIMITERS = OPENERS | 1 << SYMBOL_COMMA | 1 << SYMBOL_SEMICOLON,
  };
  const SourceView *source = &matcher->source;
  for (uint32_t i = 0, depth = 0; i <= last; i++) {
    uint32_t cursor = last - i;
    if (i == MAX_COMPARED_TOKENS || has_equal_text(source, cursor, seq)) return true;
    SymbolRole role = expressions_get_symbol(&matcher->expressions, cursor)->role;
    uint64_t role_bit = (uint64_t)1 << role;
    if (!(role_bit & (DELIMITERS | 1 << SYMBOL_CLOSER | 1 << SYMBOL_HASH))) continue;
    if (role == SYMBOL_HASH) return true;
    if (!depth && (role_bit & DELIMITERS || (i && token_is_closing_brace(source, cursor))))
      return is_in_directive(&matcher->brackets, cursor) !=
             is_in_directive(&matcher->brackets, last);
    depth += (uint32_t)(role == SYMBOL_CLOSER) - ((role_bit & OPENERS) != 0);
  }
  return false;
}

// False if a delimited back-reference at or after token `seq` differs from every operand that ends
// at token `last`. The tests are ordered by cost.
static bool may_equal_operand(PatternMatcher *matcher, uint32_t last, uint32_t seq) {
  seq = skip_trivia(&matcher->source, seq);
  if (seq == matcher->source.count) return false;
  SymbolRole next_role = get_role(matcher, seq + 1);
  if ((next_role == SYMBOL_COMMA || next_role == SYMBOL_SEMICOLON) &&
      symbol_is_atom(expressions_get_symbol(&matcher->expressions, seq)))
    return has_equal_text(&matcher->source, last, seq);
  return (matcher->expressions.language != LANGUAGE_C || may_contain_token(matcher, last, seq)) &&
         may_repeat_operand(matcher, last, seq);
}

// Matches a sequence with `extends_left`, whose second element starts at token `seq`.
static bool match_left_operand(PatternMatcher *matcher, uint32_t seq, MatchMode mode) {
  const SourceView *source = &matcher->source;
  const PatternElement *first = matcher->sequence->elements;
  // The tokens that follow reject most positions, much faster than the analysis of a clause.
  TokenPosition position = {seq, 0};
  const PatternElement *element = first + 1, *end = sequence_get_end(matcher->sequence);
  for (; element < end && element_is_token(element) && !element->absorbs_comma; element++) {
    position = consume_token(matcher, element, position, RELAXED);
    if (position.seq == NO_TOKEN) return false;
  }
  uint32_t last = rewind_tokens(source, seq, 1, 0);
  if (last == seq || token_is_trivia(source, last)) return false;
  if (mode == STRICT && element < end && element->is_delimited && element->is_backreference &&
      element->capture == first->capture && !first->omits_annotation &&
      !may_equal_operand(matcher, last, position.seq))
    return false;
  if (is_in_directive(&matcher->brackets, last) != continues_directive(&matcher->brackets, seq))
    return false;
  if (matcher->sequence->is_product &&
      expressions_get_flags(&matcher->expressions, seq) & TOKEN_JUXTAPOSED)
    return false;
  ExpressionAttempt attempt = {
      first, {expressions_get(&matcher->expressions, last)->longest_first, 0}, .mode = mode};
  matcher->span.begin = attempt.begin;
  return attempt.begin.seq != NO_TOKEN && locate_backreference(matcher, &attempt) &&
         try_expression_end(matcher, &attempt, (TokenPosition){last + 1, 0});
}

// Runs

typedef struct {
  const PatternElement *element;
  TokenPosition begin;
  MatchMode mode;
  bool within_directive;     // restricted to the directive in which it begins
  bool may_split;            // it may end inside a compound token
  bool skips_generics;       // generic arguments are one step
  bool seeks_backreference;  // a deep run that uses seek_backreference
  uint32_t last;             // the last token at which it may end
  uint64_t indexed_captures; // mask of the captures whose first token OccurrenceIndex can look up
} RunAttempt;

static bool may_enter(const PatternMatcher *matcher, const RunAttempt *run, uint32_t seq) {
  return !run->within_directive || continues_directive(&matcher->brackets, seq);
}

static bool try_end_at(PatternMatcher *matcher, const RunAttempt *run, TokenPosition end) {
  set_capture(matcher, run->element, (TokenSpan){run->begin, end}, run->mode);
  return match_from(matcher, run->element + 1, end, run->mode);
}

// Whether a run that takes a part of token `seq` would be unbalanced.
static bool is_generic_bracket(PatternMatcher *matcher, const RunAttempt *run, uint32_t seq) {
  SymbolRole role = get_role(matcher, seq);
  return run->skips_generics && (role == SYMBOL_LESS || role == SYMBOL_GREATER) &&
         expressions_get_flags(&matcher->expressions, seq) &
             (TOKEN_OPENS_GENERICS | TOKEN_CLOSES_GENERICS);
}

// Tries to end the run at `position`, and then at each later split point of that token.
static bool try_end_in_token(PatternMatcher *matcher, const RunAttempt *run,
                             TokenPosition position) {
  if (try_end_at(matcher, run, position)) return true;
  const SourceView *source = &matcher->source;
  if (!run->may_split || position.seq == source->count ||
      token_get_kind(source, position.seq) != KIND_PUNCTUATOR)
    return false;
  while (can_split_at(token_get_text(source, position.seq), ++position.byte))
    if (!is_generic_bracket(matcher, run, position.seq) && try_end_at(matcher, run, position))
      return true;
  return false;
}

// The next token alone rejects most end positions, much faster than try_end_in_token.
static inline bool may_end(PatternMatcher *matcher, const RunAttempt *run, TokenPosition end) {
  const PatternElement *next = run->element + 1;
  const SourceView *source = &matcher->source;
  return element_is_run(next) || next->splits || next->absorbs_comma || end.byte ||
         end.seq == source->count || token_is_trivia(source, end.seq) ||
         accepts_token(matcher, next, end.seq, run->mode) ||
         (next->skips_comma && get_role(matcher, end.seq) == SYMBOL_COMMA);
}

// Builds the index only once matching has cost as many steps as building it would.
static bool ensure_occurrence_index(PatternMatcher *matcher) {
  if (matcher->steps >= matcher->index_threshold) {
    matcher->index_threshold = UINT64_MAX;
    matcher->has_index =
        occurrence_index_build(&matcher->occurrences, matcher->sequence, &matcher->brackets);
  }
  return matcher->has_index;
}

static uint32_t get_capture_entry(const PatternMatcher *matcher, int capture) {
  return token_get_entry(&matcher->source, matcher->captures[capture].begin.seq);
}

// The last token at which the run can end with every back-referenced token still occurring later.
static uint32_t find_last_end(const PatternMatcher *matcher, const RunAttempt *run) {
  size_t last = run->last;
  for (uint64_t captures = run->indexed_captures; captures; captures &= captures - 1) {
    int capture = __builtin_ctzll(captures);
    if (matcher->captures[capture].begin.byte == 0)
      last = min_size(last, matcher->occurrences.last_uses[get_capture_entry(matcher, capture)]);
  }
  return (uint32_t)last;
}

// The position after one step of the run, or NO_POSITION.
static inline TokenPosition step_run(PatternMatcher *matcher, const RunAttempt *run,
                                     TokenPosition position) {
  if (run->element->type == ELEMENT_DEEP_RUN)
    return position.seq < run->last ? (TokenPosition){position.seq + 1, 0} : NO_POSITION;
  if (run->skips_generics) return expressions_step(&matcher->expressions, position, false);
  return (TokenPosition){brackets_step(&matcher->brackets, position.seq), 0};
}

// The next token in (seq, end) with the entry of token `known`, or `end`.
static uint32_t find_next_use(PatternMatcher *matcher, uint32_t known, uint32_t seq, uint32_t end) {
  const SourceView *source = &matcher->source;
  if (seq + 1 >= end) return end;
  uint32_t entry = token_get_entry(source, known);
  if (token_get_entry(source, seq) == entry) known = seq;
  if (matcher->has_index && known <= seq) {
    for (; known <= seq; matcher->steps++) known = matcher->occurrences.next_uses[known];
    return (uint32_t)min_size(known, end);
  }
  uint32_t next = id_column_find(source_get_entries(source), seq + 1, end, entry);
  matcher->steps += (next - seq) / SEEK_TOKENS_PER_STEP;
  return next;
}

// The next end of a deep run after `seq` that puts the first token of its capture at the following
// back-reference, or NO_TOKEN.
static uint32_t seek_backreference(PatternMatcher *matcher, const RunAttempt *run, uint32_t seq) {
  const SourceView *source = &matcher->source;
  uint32_t distance = run->element->backreference_distance - 1, end = run->last;
  uint32_t known = matcher->captures[run->element[distance + 1].capture].begin.seq;
  matcher->steps += 2;
  for (uint32_t i = 0; i <= distance; i++) end = skip_trivia(source, end) + 1;
  end = (uint32_t)min_size(end, source->count);
  for (uint32_t use = find_next_use(matcher, known, seq + distance, end); use < end;
       use = find_next_use(matcher, known, use, end)) {
    uint32_t next = rewind_tokens(source, use, distance, 0);
    if (next > seq) return next;
  }
  return NO_TOKEN;
}

// The next candidate end of the run after `position`, or NO_POSITION.
static inline TokenPosition find_next_end(PatternMatcher *matcher, const RunAttempt *run,
                                          TokenPosition position) {
  const PatternElement *element = run->element;
  if (run->seeks_backreference)
    return (TokenPosition){seek_backreference(matcher, run, position.seq), 0};
  if (!run->indexed_captures || !element->backreference_distance)
    return step_run(matcher, run, position);
  const OccurrenceIndex *occurrences = &matcher->occurrences;
  uint32_t next = occurrence_index_seek(
      occurrences, element, position.seq,
      get_capture_entry(matcher, element[element->backreference_distance].capture));
  if (next == NO_TOKEN)
    next = brackets_step(&matcher->brackets, occurrences->run_limits[position.seq]);
  return (TokenPosition){next, 0};
}

// Each token has a memo per run and mode.
static size_t get_memo_row_count(const ElementSequence *sequence) {
  return (size_t)sequence->run_count * (sequence->has_backreferences ? MODE_COUNT : 1);
}

// Returns the cache slot of (row, seq), and sets key->tag to distinguish the pairs that share it.
static inline RunMemo *get_memo_slot(const PatternMatcher *matcher, size_t row, uint32_t seq,
                                     RunMemo *key) {
  size_t cell = seq * get_memo_row_count(matcher->sequence) + row;
  key->tag = (cell >> __builtin_ctzll(matcher->memo_count)) & ((1U << 30) - 1);
  return &matcher->memos[cell & (matcher->memo_count - 1)];
}

// The memo of (row, seq) if it has the version and limit of `key`, or null.
static inline const RunMemo *find_memo(const PatternMatcher *matcher, size_t row, uint32_t seq,
                                       RunMemo key) {
  const RunMemo *memo = get_memo_slot(matcher, row, seq, &key);
  return memo->version == key.version && memo->outer_limit == key.outer_limit &&
                 memo->tag == key.tag
             ? memo
             : nullptr;
}

static inline void store_memo(PatternMatcher *matcher, size_t row, uint32_t seq, RunMemo memo) {
  RunMemo *slot = get_memo_slot(matcher, row, seq, &memo);
  *slot = memo;
}

uint32_t matcher_find_outer_limit(PatternMatcher *matcher) {
  const SourceView *source = &matcher->source;
  uint32_t *limits = matcher->outer_limits;
  if (!matcher->has_outer_limits) memset(limits, 0xFF, (source->count + 1) * sizeof *limits);
  matcher->has_outer_limits = true;
  uint32_t first = matcher->start + (token_get_bracket(source, matcher->start) == BRACKET_CLOSES);
  uint32_t seq = first;
  while (limits[seq] == NO_TOKEN) {
    uint32_t next = brackets_step(&matcher->brackets, seq);
    if (next != NO_TOKEN)
      seq = next;
    else if (seq < source->count && token_get_bracket(source, seq) == BRACKET_CLOSES)
      limits[seq] = seq;
    else
      limits[seq] = source->count;
  }
  for (; first < seq; first = brackets_step(&matcher->brackets, first)) limits[first] = limits[seq];
  return limits[seq];
}

// The last token at which a deep run may end.
static uint32_t find_deep_limit(PatternMatcher *matcher, const PatternElement *element) {
  if (element->generics_opener != NO_ELEMENT) {
    TokenPosition end = find_generics_end(matcher, element->generics_opener);
    if (end.seq != NO_TOKEN) return position_get_last_seq(end);
  }
  if (element->enclosing == NO_ELEMENT) return matcher_find_outer_limit(matcher);
  uint32_t end = brackets_step(&matcher->brackets, matcher->scopes[element->enclosing].seq);
  return end == NO_TOKEN ? matcher->source.count : end - 1;
}

// The key changes with anything other than the position that the remaining elements depend on.
static RunMemo get_memo_key(PatternMatcher *matcher, const RunAttempt *run) {
  size_t version = matcher->sequence_version;
  for (uint64_t captures = run->mode == STRICT ? run->element->live_captures : 0; captures;
       captures &= captures - 1)
    version = max_size(version, matcher->capture_versions[__builtin_ctzll(captures)]);
  if (run->element->scope != NO_ELEMENT)
    version = max_size(version, matcher->scopes[run->element->scope].version);
  uint32_t limit =
      matcher->sequence->has_unbracketed_deep_run ? matcher_find_outer_limit(matcher) : 0;
  // Deep runs that begin outside a directive visit its tokens too, and may then leave it.
  if (run->within_directive && run->element->type == ELEMENT_DEEP_RUN) limit = ~limit;
  return (RunMemo){(uint32_t)version, limit, .end = NO_TOKEN};
}

// Extends the run until the remaining elements match.
static bool extend_run(PatternMatcher *matcher, const RunAttempt *run) {
  size_t row = (size_t)run->mode * matcher->sequence->run_count + run->element->run_index;
  uint32_t last = find_last_end(matcher, run);
  // If the run is back-referenced, the result depends on its start and cannot be memoized.
  bool memoize =
      !run->element->is_visited_once && (run->mode == RELAXED || !run->element->is_referenced);
  RunMemo result = memoize ? get_memo_key(matcher, run) : (RunMemo){.end = NO_TOKEN};
  TokenPosition position = run->begin, end = NO_POSITION;
  for (; position.seq <= last && count_step(matcher);
       position = find_next_end(matcher, run, position)) {
    bool may_continue = may_enter(matcher, run, position.seq);
    const RunMemo *memo = memoize && may_continue && !position.byte
                              ? find_memo(matcher, row, position.seq, result)
                              : nullptr;
    if (memo) {
      end = (TokenPosition){memo->end, memo->end_byte};
      if (end.seq != NO_TOKEN && !try_end_in_token(matcher, run, end)) end = NO_POSITION;
      break;
    }
    if (may_end(matcher, run, position) && try_end_in_token(matcher, run, position)) end = position;
    if (end.seq != NO_TOKEN || !may_continue) break;
  }
  result.end = end.seq;
  result.end_byte = end.byte & 3;
  if (memoize && matcher->steps <= matcher->step_limit)
    for (TokenPosition visited = run->begin; visited.seq < position.seq;
         visited = find_next_end(matcher, run, visited), matcher->steps++)
      if (!visited.byte) store_memo(matcher, row, visited.seq, result);
  return end.seq != NO_TOKEN;
}

static bool match_backreference(PatternMatcher *matcher, const RunAttempt *run) {
  TokenPosition end = consume_equal_text(matcher, run->begin,
                                         matcher->captures[run->element->capture], run->may_split);
  if (end.seq == NO_TOKEN) return false;
  TokenPosition position = run->begin;
  while (position.seq < end.seq && may_enter(matcher, run, position.seq))
    position = step_run(matcher, run, position);
  if (position.seq != end.seq || position.byte > end.byte) return false;
  return (position.byte == end.byte || !is_generic_bracket(matcher, run, end.seq)) &&
         try_end_at(matcher, run, end);
}

// A run at the end of the pattern is empty, unless it covers the remainder of a directive.
static bool match_final_run(PatternMatcher *matcher, const RunAttempt *run) {
  TokenPosition end = run->begin;
  if (matcher->extends_final_run && run->element->type == ELEMENT_DEEP_RUN &&
      !run->within_directive && run->last > end.seq)
    return try_end_at(matcher, run, (TokenPosition){run->last, 0});
  while ((matcher->extends_final_run || (run->element->line_rule == LINE_SAME)) &&
         may_enter(matcher, run, end.seq) && count_step(matcher)) {
    TokenPosition next = step_run(matcher, run, end);
    if (next.seq == NO_TOKEN) break;
    end = next;
  }
  return try_end_at(matcher, run, end);
}

// Chooses how a run skips the positions at which a back-reference cannot match.
static void prepare_seeking(PatternMatcher *matcher, RunAttempt *run) {
  const PatternElement *element = run->element;
  const Segment *segment = &matcher->source.columns->segment;
  uint64_t captures = element->live_captures & ~matcher->sequence->run_captures;
  if (!captures) return;
  bool has_index = ensure_occurrence_index(matcher);
  if (element->type == ELEMENT_RUN) {
    if (has_index) run->indexed_captures = captures;
    return;
  }
  run->seeks_backreference =
      element->backreference_distance && element->capture == NO_CAPTURE && !run->within_directive &&
      !matcher->captures[element[element->backreference_distance].capture].begin.byte &&
      (has_index || segment->texts == segment->token_strings);
}

static bool match_run_body(PatternMatcher *matcher, const PatternElement *element,
                           TokenPosition position, MatchMode mode) {
  bool is_last = element + 1 == sequence_get_end(matcher->sequence);
  bool is_deep = element->type == ELEMENT_DEEP_RUN;
  RunAttempt run = {
      element,
      position,
      mode,
      .within_directive = element->line_rule != LINE_LATER && position.seq &&
                          is_in_directive(&matcher->brackets, position.seq - 1),
      .may_split = !is_last && element[1].splits,
      .skips_generics = !is_deep && !is_last && element[1].symbol->role != SYMBOL_CLOSER &&
                        describe_language(matcher->expressions.language).has_angle_generics,
      .last = is_deep ? (uint32_t)max_size(find_deep_limit(matcher, element), position.seq)
                      : matcher->source.count};
  if (mode == STRICT && element->is_backreference) return match_backreference(matcher, &run);
  if (is_last) return match_final_run(matcher, &run);
  if (mode == STRICT && (element->is_referenced || (element->live_captures && !is_deep)) &&
      !match_run_body(matcher, element, position, RELAXED))
    return false;
  if (mode == STRICT) prepare_seeking(matcher, &run);
  return extend_run(matcher, &run);
}

static bool match_run(PatternMatcher *matcher, const PatternElement *element,
                      TokenPosition position, MatchMode mode) {
  if (match_run_body(matcher, element, position, mode)) return true;
  if (!element->absorbs_comma || !count_step(matcher)) return false;
  if (mode == STRICT && element->is_backreference &&
      !position_equal(
          consume_equal_text(matcher, position, matcher->captures[element->capture], false),
          position))
    return false;
  set_capture(matcher, element, (TokenSpan){position, position}, mode);
  return match_from(matcher, element + 2, position, mode);
}

static bool match_from(PatternMatcher *matcher, const PatternElement *element,
                       TokenPosition position, MatchMode mode) {
  for (const PatternElement *end = sequence_get_end(matcher->sequence); element < end; element++) {
    if (!element->is_plain) {
      if (element_is_run(element)) return match_run(matcher, element, position, mode);
      if (element_is_token(element)) return match_token(matcher, element, position, mode);
      return match_expression(matcher, element, position, mode);
    }
    position = consume_token(matcher, element, position, mode);
    if (position.seq == NO_TOKEN) return false;
    matcher->steps++;
  }
  matcher->span.end = position;
  return true;
}

bool matcher_match_at(PatternMatcher *matcher, uint32_t seq) {
  const SourceView *source = &matcher->source;
  const PatternElement *first = matcher->sequence->elements + matcher->sequence->extends_left;
  if (first->splits ? token_get_kind(source, seq) != KIND_PUNCTUATOR
                    : !element_accepts(matcher->predicates, first, token_get_entry(source, seq)))
    return false;
  matcher->start = seq;
  MatchMode mode = matcher->is_relaxed ? RELAXED : STRICT;
  if (matcher->sequence->extends_left) return match_left_operand(matcher, seq, mode);
  uint32_t byte = 0;
  while (!match_from(matcher, first, (TokenPosition){seq, byte}, mode))
    if (!first->splits || !can_split_at(token_get_text(source, seq), ++byte)) return false;
  matcher->span.begin = (TokenPosition){seq, byte};
  return true;
}

// Versions avoid clearing the memos, and calloc does not touch pages that no run reaches.
static Status prepare_memos(PatternMatcher *matcher, Message *message) {
  size_t position_count = (size_t)matcher->source.count + 1;
  size_t needed = min_size(get_memo_row_count(matcher->sequence) * position_count,
                           max_size(MAX_MEMOS, MEMOS_PER_TOKEN * position_count));
  if (needed <= matcher->memo_count && matcher->clock <= INT32_MAX) return STATUS_OK;
  size_t count = MIN_MEMOS;
  while (count < needed) count *= 2;
  free(matcher->memos);
  matcher->clock = 0;
  matcher->memos = calloc(count, sizeof *matcher->memos);
  matcher->memo_count = matcher->memos ? count : 0;
  return matcher->memos ? STATUS_OK : fail_no_memory(message);
}

Status matcher_set_segment(PatternMatcher *matcher, const Segment *segment, Message *message) {
  return expressions_reset_segment(&matcher->expressions, segment, message);
}

Status matcher_set_source(PatternMatcher *matcher, const SourceView *source, unsigned flags,
                          Message *message) {
  matcher->source = *source;
  matcher->brackets.source = &matcher->source;
  expressions_reset_source(&matcher->expressions, &matcher->brackets);
  if (!(flags & DECODE_NESTING)) return STATUS_OK;
  bool has_directives = describe_language(source->columns->segment.language).has_preprocessor;
  TRY(segment_columns_decode(source->columns, has_directives ? DECODE_NESTING : DECODE_BRACKETS,
                             message));
  matcher->has_outer_limits = false;
  if (!ARRAY_REPLACE(matcher->outer_limits, matcher->outer_limit_capacity, source->count + 1))
    return fail_no_memory(message);
  return brackets_reset(&matcher->brackets, &matcher->source, message);
}

void matcher_reset_steps(PatternMatcher *matcher, size_t element_count) {
  matcher->steps = 0;
  matcher->step_limit = SPARE_STEPS + STEPS_PER_CELL * element_count * matcher->source.count;
}

Status matcher_set_sequence(PatternMatcher *matcher, const ElementSequence *sequence,
                            PredicateCache *predicates, const TokenSpan *outer_captures,
                            Message *message) {
  matcher->sequence = sequence;
  matcher->predicates = predicates;
  for (int i = 0; i < sequence->capture_count; i++) {
    matcher->captures[i] = i < sequence->outer_capture_count ? outer_captures[i] : (TokenSpan){};
    matcher->capture_versions[i] = 0;
  }
  TRY(prepare_memos(matcher, message));
  matcher->sequence_version = advance_clock(matcher);
  matcher->has_index = false;
  matcher->index_threshold =
      matcher->steps + 2 * (uint64_t)matcher->source.count + predicates->segment->entry_count;
  return STATUS_OK;
}

Status matcher_check(PatternMatcher *matcher, Message *message) {
  TRY(predicate_scratch_check(&matcher->predicates->scratch, message));
  if (matcher->expressions.failed) return fail_no_memory(message);
  if (matcher->steps <= matcher->step_limit) return STATUS_OK;
  return fail(message, STATUS_LIMIT,
              "the pattern backtracks too much: use fewer repeated captures across runs, or "
              "put more tokens between the runs");
}

void matcher_free(PatternMatcher *matcher) {
  expressions_free(&matcher->expressions);
  brackets_free(&matcher->brackets);
  free(matcher->memos);
  free(matcher->outer_limits);
  occurrence_index_free(&matcher->occurrences);
}
