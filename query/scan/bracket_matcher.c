#include "query/scan/bracket_matcher.h"

#include "base/cleanup.h"

// An #if whose #endif has not been reached. A set of open brackets is identified by its innermost
// opener, whose `parent` chain gives the others.
struct OpenConditional {
  uint32_t if_seq, branch_seq;        // the # of the #if, and of the current branch
  uint32_t entry_opener, exit_opener; // at the #if, and at the end of the primary branch
  uint32_t outer_first_closable;      // NestingState.first_closable at the #if
  bool has_primary, is_primary;       // a primary branch has begun; it is the current branch
};

typedef struct {
  uint32_t innermost;      // the innermost open bracket, or NO_TOKEN
  uint32_t first_closable; // an earlier opener gets no partner from the current branch
  uint32_t conditional_count;
} NestingState;

static bool reserve_conditionals(BracketMatcher *brackets, const SourceView *source) {
  brackets->source = source;
  const Segment *segment = &source->columns->segment;
  brackets->codes = describe_language(segment->language).has_preprocessor && source->count
                        ? segment->codes + source->first
                        : nullptr;
  size_t count = (brackets->codes ? source->count / 2 : 0) + 1; // an #if has two tokens
  return ARRAY_REPLACE(brackets->conditionals, brackets->conditional_capacity, count) &&
         brackets->conditionals;
}

Status brackets_reset(BracketMatcher *brackets, const SourceView *source, Message *message) {
  if (!reserve_conditionals(brackets, source) ||
      !ARRAY_REPLACE(brackets->ends, brackets->capacity, source->count + 1) ||
      (brackets->codes &&
       !ARRAY_REPLACE(brackets->nesting, brackets->nesting_capacity, source->count + 1)) ||
      !ARRAY_REPLACE(brackets->nesting_blocks, brackets->block_capacity,
                     source->count / NESTING_BLOCK_TOKENS + 1))
    return fail_no_memory(message);
  brackets->has_ends = brackets->has_nesting = false;
  return STATUS_OK;
}

void brackets_free(BracketMatcher *brackets) {
  free(brackets->ends);
  free(brackets->nesting);
  free(brackets->nesting_blocks);
  free(brackets->conditionals);
}

bool branch_is_disabled(const SourceView *source, uint32_t seq) {
  Directive directive = token_get_directive(source, seq);
  if (directive != DIRECTIVE_IF && directive != DIRECTIVE_ELIF) return false;
  uint32_t end = directive_find_end(source, seq), name = token_get_next(source, seq);
  uint32_t operand = name < end ? token_get_next(source, name) : NO_TOKEN;
  return operand < end && token_get_next(source, operand) >= end &&
         token_get_kind(source, operand) == KIND_NUMBER &&
         text_equal(token_get_text(source, operand), text_from_string("0"));
}

// Whole-source nesting

[[gnu::always_inline]] static inline void nest_token(const SourceView *source, uint32_t seq,
                                                     NestingState *state, NestingTable table,
                                                     SparseNestingBuilder *builder) {
  BracketRole bracket = token_get_bracket(source, seq);
  TokenNesting nesting = nesting_derive(table, state->innermost, bracket == BRACKET_CLOSES);
  if (table.blocks)
    sparse_nesting_append(table, builder, seq, nesting, bracket == BRACKET_OPENS);
  else
    table.entries[seq] = nesting;
  if (nesting.partner != NO_TOKEN) {
    state->innermost = nesting.parent;
    if (nesting.partner >= state->first_closable)
      nesting_get_entry(table, nesting.partner)->partner = seq;
  }
  if (bracket == BRACKET_OPENS) state->innermost = seq;
}

// Ends the current branch of `conditional` at token `seq`.
static void end_branch(BracketMatcher *brackets, OpenConditional *conditional, uint32_t seq,
                       const NestingState *state) {
  if (conditional->is_primary) conditional->exit_opener = state->innermost;
  if (conditional->exit_opener != conditional->entry_opener)
    brackets->branch_margin =
        (uint32_t)max_size(brackets->branch_margin, seq - conditional->if_seq);
  else if (state->innermost == conditional->entry_opener)
    return;
  if (!conditional->is_primary && brackets->ends) brackets->ends[conditional->branch_seq] = seq;
}

// Updates `state` for the conditional directive, if any, that begins at token `seq`.
static void apply_conditional(BracketMatcher *brackets, uint32_t seq, NestingState *state) {
  ConditionalRole role = get_conditional_role(token_get_directive(brackets->source, seq));
  if (role == CONDITIONAL_IF)
    brackets->conditionals[state->conditional_count++] =
        (OpenConditional){.if_seq = seq,
                          .entry_opener = state->innermost,
                          .exit_opener = state->innermost,
                          .outer_first_closable = state->first_closable};
  if (role == CONDITIONAL_NONE || !state->conditional_count) return;
  OpenConditional *conditional = &brackets->conditionals[state->conditional_count - 1];
  if (role != CONDITIONAL_IF) end_branch(brackets, conditional, seq, state);
  state->first_closable = conditional->outer_first_closable;
  if (role == CONDITIONAL_ENDIF) {
    state->innermost = conditional->exit_opener;
    state->conditional_count--;
    return;
  }
  conditional->branch_seq = seq;
  conditional->is_primary = !conditional->has_primary && !branch_is_disabled(brackets->source, seq);
  conditional->has_primary |= conditional->is_primary;
  state->innermost = conditional->entry_opener;
  if (!conditional->is_primary) state->first_closable = seq;
}

static void nest_source(BracketMatcher *brackets, NestingTable nesting) {
  SparseNestingBuilder builder = {};
  const SourceView source = *brackets->source;
  NestingState state = {.innermost = NO_TOKEN};
  brackets->branch_margin = 0;
  for (uint32_t seq = 0; seq < source.count;) {
    if (!is_in_directive(brackets, seq)) {
      nest_token(&source, seq++, &state, nesting, &builder);
      continue;
    }
    apply_conditional(brackets, seq, &state);
    NestingState directive_state = {.innermost = NO_TOKEN};
    do nest_token(&source, seq++, &directive_state, nesting, &builder);
    while (continues_directive(brackets, seq));
  }
  if (state.conditional_count) brackets->branch_margin = source.count; // a missing #endif
}

Status brackets_compute_nesting(const SourceView *source, NestingTable nesting,
                                uint32_t *branch_margin, Message *message) {
  SCOPED(brackets_free) BracketMatcher brackets = {};
  if (!reserve_conditionals(&brackets, source)) return fail_no_memory(message);
  nest_source(&brackets, nesting);
  *branch_margin = brackets.branch_margin;
  return STATUS_OK;
}

// Fills `depths` for the tokens [begin, end), which start at `depth`. Returns the depth after them.
static uint32_t fill_depths(const SourceView *source, uint32_t begin, uint32_t end, uint32_t depth,
                            uint32_t *restrict depths) {
  const uint8_t *roles = source->columns->brackets;
  const IdColumn entries = source_get_entries(source);
  for (uint32_t seq = begin; seq < end; seq++) {
    uint32_t role = roles[id_column_get(entries, seq)];
    depths[seq] = depth -= (role == BRACKET_CLOSES) & (depth != 0);
    depth += role == BRACKET_OPENS;
  }
  return depth;
}

// apply_conditional only saves and restores `innermost`, so here that holds a depth.
Status brackets_compute_depths(const SourceView *source, uint32_t *depths, Message *message) {
  SCOPED(brackets_free) BracketMatcher brackets = {};
  if (!reserve_conditionals(&brackets, source)) return fail_no_memory(message);
  NestingState state = {};
  for (uint32_t seq = 0, end; seq < source->count; seq = end) {
    for (end = brackets.codes ? seq : source->count;
         end < source->count && token_get_directive(source, end) == DIRECTIVE_NONE;)
      end++;
    state.innermost = fill_depths(source, seq, end, state.innermost, depths);
    if (end == source->count) break;
    apply_conditional(&brackets, seq = end, &state);
    end = directive_find_end(source, seq);
    fill_depths(source, seq, end, 0, depths);
  }
  return STATUS_OK;
}

// Lazy matching

// Whether token `seq` begins a branch that may not be the primary one.
static bool may_begin_secondary_branch(const SourceView *source, uint32_t seq) {
  ConditionalRole role = get_conditional_role(token_get_directive(source, seq));
  return role != CONDITIONAL_NONE && token_opens_directive(source, seq) &&
         (role == CONDITIONAL_ELSE || branch_is_disabled(source, seq));
}

static NestingTable get_nesting_table(const BracketMatcher *brackets) {
  bool is_large = brackets->source->count > LARGE_SOURCE_TOKENS;
  return (NestingTable){brackets->nesting, is_large ? brackets->nesting_blocks : nullptr};
}

static void ensure_ends(BracketMatcher *brackets) {
  if (!brackets->has_ends)
    memset(brackets->ends, 0, brackets->source->count * sizeof *brackets->ends);
  brackets->has_ends = true;
}

static void ensure_nesting(BracketMatcher *brackets) {
  if (!brackets->has_nesting) nest_source(brackets, get_nesting_table(brackets));
  brackets->has_nesting = true;
}

// In `ends`, marks a conditional directive whose branch is known not to be skipped.
enum { BALANCED_BRANCH = 1 };

// Tracks the conditionals inside a group, of which `count` are open, at the directive `seq`.
// Returns false if a branch changes the open brackets, or its #if is outside the group.
static bool track_balanced_branch(BracketMatcher *brackets, uint32_t seq, uint32_t innermost,
                                  uint32_t *count) {
  ConditionalRole role = get_conditional_role(token_get_directive(brackets->source, seq));
  if (role == CONDITIONAL_NONE) return true;
  if (role == CONDITIONAL_IF) brackets->conditionals[(*count)++].entry_opener = innermost;
  if (!*count || brackets->conditionals[*count - 1].entry_opener != innermost) return false;
  *count -= role == CONDITIONAL_ENDIF;
  brackets->ends[seq] = BALANCED_BRANCH;
  return true;
}

// Computes `ends` for the opener at `seq` and those inside it. An open bracket's `ends` element
// links to the enclosing opener. Returns false at an unbalanced branch of a conditional.
static bool match_opener(BracketMatcher *brackets, uint32_t seq) {
  const SourceView *source = brackets->source;
  bool within_directive = is_in_directive(brackets, seq);
  uint32_t *ends = brackets->ends, innermost = NO_TOKEN, conditional_count = 0;
  do {
    BracketRole bracket = token_get_bracket(source, seq);
    if (!within_directive && is_in_directive(brackets, seq)) {
      if (!track_balanced_branch(brackets, seq, innermost, &conditional_count)) return false;
      seq = directive_find_end(source, seq);
    } else if (bracket == BRACKET_NONE) {
      seq++;
    } else if (bracket == BRACKET_CLOSES) {
      uint32_t opener = innermost;
      if (conditional_count && brackets->conditionals[conditional_count - 1].entry_opener == opener)
        return false;
      innermost = ends[opener];
      ends[opener] = ++seq;
    } else if (ends[seq]) {
      seq = ends[seq];
    } else {
      ends[seq] = innermost;
      innermost = seq++;
    }
  } while (innermost != NO_TOKEN &&
           (within_directive ? continues_directive(brackets, seq) : seq < source->count));
  while (innermost != NO_TOKEN) {
    uint32_t outer = ends[innermost];
    ends[innermost] = NO_TOKEN;
    innermost = outer;
  }
  return true;
}

bool brackets_skips_branch(BracketMatcher *brackets, uint32_t seq) {
  if (seq >= brackets->source->count || !is_in_directive(brackets, seq) ||
      !may_begin_secondary_branch(brackets->source, seq))
    return false;
  ensure_ends(brackets);
  if (brackets->ends[seq] != BALANCED_BRANCH) ensure_nesting(brackets);
  return brackets->ends[seq] > BALANCED_BRANCH;
}

uint32_t brackets_step_slow(BracketMatcher *brackets, uint32_t seq) {
  const SourceView *source = brackets->source;
  if (is_in_directive(brackets, seq) && token_opens_directive(source, seq))
    return brackets_skips_branch(brackets, seq) ? brackets->ends[seq]
                                                : directive_find_end(source, seq);
  BracketRole bracket = token_get_bracket(source, seq);
  if (bracket != BRACKET_OPENS) return bracket == BRACKET_NONE ? seq + 1 : NO_TOKEN;
  ensure_ends(brackets);
  if (!brackets->has_nesting && !brackets->ends[seq] && !match_opener(brackets, seq))
    ensure_nesting(brackets);
  if (!brackets->has_nesting) return brackets->ends[seq];
  uint32_t closer = nesting_get_entry(get_nesting_table(brackets), seq)->partner;
  return closer == NO_TOKEN ? NO_TOKEN : closer + 1;
}
