// Matches brackets. A closing bracket matches the innermost open one, regardless of type, and each
// directive has a separate stack.
//
// Each branch of a C conditional starts from the brackets open at its #if. The code after #endif
// continues from the primary branch: the first that is not `#if 0` or `#elif 0`. Several branches
// can close one opener. Each of those closers has it as partner; its partner is the primary one.
//
// brackets_step covers a token, a bracketed group or a directive. It matches lazily: a search
// visits few brackets per file, and the nesting of whole files would dominate its time. Each token
// is read at most twice, for any nesting, including unbalanced brackets.
//
// Requires DECODE_IDS on the source, and on the segment DECODE_BRACKETS and, if its language has
// directives, DECODE_SPACING. The source has that once is_in_directive has returned true.
#pragma once

#include "query/scan/segment_columns.h"

typedef struct OpenConditional OpenConditional;

// A zeroed BracketMatcher is empty and valid.
typedef struct {
  const SourceView *source;
  const uint8_t *codes; // of the source's tokens, in a language with directives
  bool has_ends;        // `ends` has been cleared
  uint32_t *ends;       // per opener: 0 if not computed, else its closer's seq + 1, or NO_TOKEN
  // A conditional that may change the open brackets makes the matcher nest the whole source. From
  // then on, `ends` is valid only for the # of a skipped branch, and is the end of that branch.
  bool has_nesting;
  TokenNesting *nesting;
  NestingBlock *nesting_blocks; // for a large source
  OpenConditional *conditionals;
  uint32_t branch_margin;
  size_t capacity, nesting_capacity, block_capacity, conditional_capacity;
} BracketMatcher;

Status brackets_reset(BracketMatcher *brackets, const SourceView *source, Message *message);
void brackets_free(BracketMatcher *brackets);

// Fills `nesting` for every token of `source`, which must not be empty. Sets `branch_margin` to an
// upper bound on the distance from an opener's partner to the last token that has it as parent.
[[gnu::nonnull]] Status brackets_compute_nesting(const SourceView *source, NestingTable nesting,
                                                 uint32_t *branch_margin, Message *message);

// Fills `depths` for every token of `source`, in a fraction of the time of the whole nesting.
Status brackets_compute_depths(const SourceView *source, uint32_t *depths, Message *message);

typedef enum {
  CONDITIONAL_NONE,
  CONDITIONAL_IF,
  CONDITIONAL_ELSE, // also #elif and its variants
  CONDITIONAL_ENDIF
} ConditionalRole;

static inline ConditionalRole get_conditional_role(Directive directive) {
  if (directive < DIRECTIVE_IF || directive > DIRECTIVE_ENDIF) return CONDITIONAL_NONE;
  if (directive <= DIRECTIVE_IFNDEF) return CONDITIONAL_IF;
  return directive == DIRECTIVE_ENDIF ? CONDITIONAL_ENDIF : CONDITIONAL_ELSE;
}

// Whether the directive that begins at token `seq` is `#if 0` or `#elif 0`.
bool branch_is_disabled(const SourceView *source, uint32_t seq);

static inline bool is_in_directive(const BracketMatcher *brackets, uint32_t seq) {
  Segment *segment = &brackets->source->columns->segment;
  if (!brackets->codes || !segment->directive_codes[brackets->codes[seq]]) return false;
  if (!(brackets->source->columns->derived[brackets->source->index] & DECODE_WHITESPACE)) {
    segment_expand_whitespace(segment, brackets->source->index);
    brackets->source->columns->derived[brackets->source->index] |= DECODE_WHITESPACE;
  }
  return token_get_directive(brackets->source, seq) != DIRECTIVE_NONE;
}

// Whether token `seq` exists and is in the same directive as token `seq` - 1.
static inline bool continues_directive(const BracketMatcher *brackets, uint32_t seq) {
  return seq < brackets->source->count && is_in_directive(brackets, seq) &&
         !token_opens_directive(brackets->source, seq);
}

// Whether the step at `seq` covers a whole branch. It does for a branch other than the primary one,
// if that branch or an earlier primary one changes the open brackets.
bool brackets_skips_branch(BracketMatcher *brackets, uint32_t seq);

// The slow path of brackets_step, for a bracket or a token in a directive.
uint32_t brackets_step_slow(BracketMatcher *brackets, uint32_t seq);

// Returns the token after the step that starts at `seq`, or NO_TOKEN at a closing bracket, an
// unmatched opening bracket or the end of the source.
static inline uint32_t brackets_step(BracketMatcher *brackets, uint32_t seq) {
  if (seq == brackets->source->count) return NO_TOKEN;
  bool is_plain =
      token_get_bracket(brackets->source, seq) == BRACKET_NONE && !is_in_directive(brackets, seq);
  return is_plain ? seq + 1 : brackets_step_slow(brackets, seq);
}
