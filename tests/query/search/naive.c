#include "tests/query/search/naive.h"

#include <regex.h>

// A position is a boundary between tokens, or between two characters of one token, encoded as seq *
// POSITION_STRIDE + offset.
enum { POSITION_STRIDE = 4 };

typedef struct {
  int begin, end;
  bool is_set;
} NaiveRange;

typedef struct {
  const NaivePattern *pattern;
  const NaiveFile *file;
  NaiveRange captures[NAIVE_MAX_CAPTURES];
  int begin, end;
  int item_tokens[NAIVE_MAX_ITEMS]; // per one-token item, the seq that it matched
} NaiveState;

static const NaiveToken *get_token(const NaiveState *state, int position) {
  return &state->file->tokens[position / POSITION_STRIDE];
}

static int get_next_position(int position) {
  return (position / POSITION_STRIDE + 1) * POSITION_STRIDE;
}
static int get_end_position(const NaiveState *state) {
  return state->file->count * POSITION_STRIDE;
}
static bool is_comment(const NaiveToken *token) { return strcmp(token->kind, "comment") == 0; }

static bool is_valid_position(const NaiveState *state, int position) {
  if (position % POSITION_STRIDE == 0) return true;
  const char *text = get_token(state, position)->text;
  size_t offset = (size_t)(position % POSITION_STRIDE);
  return state->file->is_rust && offset < strlen(text) && offset <= strspn(text, "<>&|");
}

static bool can_split_token(const NaiveState *state, int index) {
  const char *literal =
      index < state->pattern->count ? state->pattern->items[index].literal : nullptr;
  return state->file->is_rust && literal && strlen(literal) == 1 && strchr("<>&|", *literal);
}

// Appends the token text in `range` to `out`, without comments. `separator` precedes each token but
// the first; if it is null, a space precedes each token that has `spaced` set.
static void append_text(const NaiveState *state, NaiveRange range, const char *separator,
                        Buffer *out) {
  size_t start = out->size;
  for (int position = range.begin; position < range.end; position = get_next_position(position)) {
    const NaiveToken *token = get_token(state, position);
    if (is_comment(token)) continue;
    const char *prefix = out->size == start ? "" : separator ? separator : token->spaced ? " " : "";
    int size =
        get_next_position(position) > range.end ? range.end - position : (int)sizeof token->text;
    const char *text = token->text + position % POSITION_STRIDE;
    buffer_append_string(out, prefix);
    buffer_append(out, text, strnlen(text, (size_t)size));
  }
  *buffer_reserve(out, 0) = '\0';
}

static bool has_equal_text(const NaiveState *state, NaiveRange a, NaiveRange b) {
  static Buffer first, second; // reused, because allocation would dominate the test's run time
  first.size = second.size = 0;
  append_text(state, a, "\n", &first);
  append_text(state, b, "\n", &second);
  return first.size == second.size && memcmp(first.bytes, second.bytes, first.size) == 0;
}

static bool continues_directive(const NaiveState *state, int seq) {
  const NaiveToken *tokens = state->file->tokens;
  return seq < state->file->count && tokens[seq].directive != NAIVE_NO_DIRECTIVE &&
         tokens[seq].directive != seq;
}

static bool is_valid_run(const NaiveState *state, const NaiveItem *item, int begin, int end) {
  const NaiveToken *tokens = state->file->tokens;
  int first = begin / POSITION_STRIDE, last = end / POSITION_STRIDE - 1;
  bool is_within_directive =
      first > 0 && tokens[first - 1].directive != NAIVE_NO_DIRECTIVE && !item->follows_directive;
  for (int seq = first; seq <= last; seq++) {
    const NaiveToken *token = &tokens[seq];
    if (is_within_directive && !continues_directive(state, seq)) return false;
    if (item->is_deep) continue;
    bool is_bracket = strchr("()[]{}", *token->text) || strchr(token->text, '%');
    if (token->directive >= first) { // a directive is skipped entirely, including its brackets
      if (seq == last && continues_directive(state, seq + 1)) return false;
    } else if (is_bracket && (token->partner < first || token->partner > last)) {
      return false;
    }
  }
  return true;
}

static bool matches_regex(const char *expression, const char *text) {
  regex_t regex;
  regmatch_t match;
  regcomp(&regex, expression, REG_EXTENDED);
  bool found = regexec(&regex, text, 1, &match, 0) == 0;
  regfree(&regex);
  return found && match.rm_so == 0 && text[match.rm_eo] == '\0';
}

static bool match_items(NaiveState *state, int index, int position);

// Binds item `index` to `range`, or compares `range` with the existing capture, and then matches
// the remaining items.
static bool bind_and_continue(NaiveState *state, int index, NaiveRange range) {
  char name = state->pattern->items[index].name;
  if (!name) return match_items(state, index + 1, range.end);
  NaiveRange *capture = &state->captures[name - 'A'];
  if (capture->is_set)
    return has_equal_text(state, *capture, range) && match_items(state, index + 1, range.end);
  *capture = (NaiveRange){range.begin, range.end, true};
  capture->is_set = match_items(state, index + 1, range.end);
  return capture->is_set;
}

static bool has_literal(const NaiveState *state, int index, const char *characters) {
  const char *literal =
      index >= 0 && index < state->pattern->count ? state->pattern->items[index].literal : nullptr;
  return literal && strlen(literal) == 1 && strchr(characters, *literal);
}

// The innermost opening bracket of the pattern that is open before item `index`, or -1.
static int find_open_item(const NaiveState *state, int index) {
  for (int depth = 0; index--;) {
    depth += has_literal(state, index, ")}");
    if (has_literal(state, index, "({") && depth-- == 0) return index;
  }
  return -1;
}

static bool is_closer(const NaiveToken *token) {
  return strchr(")]}", *token->text) || strcmp(token->text, "%>") == 0;
}

// The last token before which a deep run at item `index` may end.
static int find_deep_limit(const NaiveState *state, int index) {
  const NaiveToken *tokens = state->file->tokens;
  int opener = find_open_item(state, index), first = state->begin / POSITION_STRIDE;
  if (opener >= 0) {
    int partner = tokens[state->item_tokens[opener]].partner;
    return partner < 0 ? state->file->count : partner;
  }
  first += is_closer(&tokens[first]);
  for (int seq = first; seq < state->file->count; seq++)
    if (is_closer(&tokens[seq]) && tokens[seq].directive < first &&
        is_valid_run(state, &(NaiveItem){.follows_directive = true}, first * POSITION_STRIDE,
                     seq * POSITION_STRIDE))
      return seq;
  return state->file->count;
}

static int skip_comments(const NaiveState *state, int position) {
  while (position < get_end_position(state) && is_comment(get_token(state, position)))
    position += POSITION_STRIDE;
  return position;
}

static bool match_argument(NaiveState *state, int index, int begin) {
  const NaiveItem *item = &state->pattern->items[index];
  if (item->in_directive && !state->file->is_rust &&
      !continues_directive(state, begin / POSITION_STRIDE))
    return false;
  int end = begin;
  for (int position = begin, previous = begin; position <= get_end_position(state);
       position += POSITION_STRIDE) {
    if (!is_valid_run(state, item, begin, position)) continue;
    if (position > begin && !is_comment(get_token(state, previous))) end = position;
    previous = position;
    if (position < get_end_position(state) && *get_token(state, position)->text == ',') break;
  }
  return end > begin && bind_and_continue(state, index, (NaiveRange){begin, end, true});
}

// Matches run `run_index` as empty, and skips it and the comma next to it.
static bool absorb_comma(NaiveState *state, int run_index, int next_index, int position) {
  NaiveRange empty = {position, position, true}, unused = {};
  char name = state->pattern->items[run_index].name;
  NaiveRange *capture = name ? &state->captures[name - 'A'] : &unused;
  if (capture->is_set)
    return has_equal_text(state, *capture, empty) && match_items(state, next_index, position);
  *capture = empty;
  return capture->is_set = match_items(state, next_index, position);
}

static bool is_shallow_run(const NaiveState *state, int index) {
  return index < state->pattern->count && state->pattern->items[index].is_run &&
         !state->pattern->items[index].is_deep;
}

static bool match_run(NaiveState *state, int index, int begin) {
  const NaiveItem *item = &state->pattern->items[index];
  bool is_last = index + 1 == state->pattern->count;
  bool is_new = !item->name || !state->captures[item->name - 'A'].is_set;
  bool is_greedy = is_last && is_new && item->in_directive && !state->file->is_rust;
  int deep_limit = item->is_deep ? find_deep_limit(state, index) : 0;
  for (int step = 0; begin + step <= get_end_position(state); step++) {
    int end = is_greedy ? get_end_position(state) - step : begin + step;
    bool ends_inside_token = end % POSITION_STRIDE && end != begin;
    if (!is_valid_position(state, end) || (ends_inside_token && !can_split_token(state, index + 1)))
      continue;
    if (item->is_deep && end / POSITION_STRIDE > begin / POSITION_STRIDE &&
        end / POSITION_STRIDE > deep_limit)
      continue;
    if (is_valid_run(state, item, begin, end) &&
        bind_and_continue(state, index, (NaiveRange){begin, end, true}))
      return true;
  }
  return !item->is_deep && has_literal(state, index + 1, ",") &&
         has_literal(state, index - 1, "({,|") && absorb_comma(state, index, index + 2, begin);
}

// Whether a deep run lies directly inside the pattern's bracket that item `index` closes.
static bool contains_deep_run(const NaiveState *state, int index) {
  int opener = find_open_item(state, index);
  for (int i = opener + 1; i < index; i++)
    if (state->pattern->items[i].is_deep && find_open_item(state, i) == opener) return true;
  return false;
}

// Whether the pattern's closing bracket at `index` may match token `seq`.
static bool is_valid_closer(const NaiveState *state, int index, int seq) {
  int opener = find_open_item(state, index);
  return opener < 0 || state->file->tokens[state->item_tokens[opener]].partner == seq;
}

static bool match_token(NaiveState *state, int index, int position);

static bool match_items(NaiveState *state, int index, int position) {
  state->end = position;
  if (index == state->pattern->count) return true;
  const NaiveItem *item = &state->pattern->items[index];
  if (item->is_run) return match_run(state, index, position);
  int next = skip_comments(state, position);
  if (item->is_argument) return match_argument(state, index, next);
  if (index > 0 && has_literal(state, index, ")}") && !has_literal(state, index - 1, ",") &&
      next < get_end_position(state) && *get_token(state, next)->text == ',' &&
      (!item->in_directive || continues_directive(state, next / POSITION_STRIDE)))
    next = skip_comments(state, next + POSITION_STRIDE);
  if (match_token(state, index, next)) return true;
  return index > 0 && has_literal(state, index, ",") && is_shallow_run(state, index + 1) &&
         has_literal(state, index + 2, ")}|") &&
         absorb_comma(state, index + 1, index + 2, position);
}

static bool match_token(NaiveState *state, int index, int position) {
  const NaiveItem *item = &state->pattern->items[index];
  if (position == get_end_position(state)) return false;
  state->item_tokens[index] = position / POSITION_STRIDE;
  if (item->in_directive && !state->file->is_rust &&
      !continues_directive(state, position / POSITION_STRIDE))
    return false;
  const NaiveToken *token = get_token(state, position);
  const char *remaining = token->text + position % POSITION_STRIDE;
  if (can_split_token(state, index) && *remaining == *item->literal &&
      is_valid_position(state, position + 1))
    return match_items(state, index + 1, position + 1);
  if (item->literal ? strcmp(remaining, item->literal) != 0 : position % POSITION_STRIDE != 0)
    return false;
  if (has_literal(state, index, ")}") && contains_deep_run(state, index) &&
      !is_valid_closer(state, index, position / POSITION_STRIDE))
    return false;
  if (index == 3 && item->in_directive && has_literal(state, index, "(") && !token->spaced &&
      strcmp(state->pattern->items[1].literal, "define") == 0 && !state->pattern->items[2].is_run)
    return false;
  if (item->kind && strcmp(token->kind, item->kind) != 0) return false;
  if (item->regex && !matches_regex(item->regex, token->text)) return false;
  return bind_and_continue(state, index, (NaiveRange){position, get_next_position(position), true});
}

static void append_row(const NaiveState *state, int begin, Buffer *rows) {
  const NaiveToken *token = get_token(state, begin);
  buffer_printf(rows, "%d\t%d\t%d\t%d\t", begin / POSITION_STRIDE, token->line,
                token->col + begin % POSITION_STRIDE, (state->end - 1) / POSITION_STRIDE);
  append_text(state, (NaiveRange){begin, state->end, true}, nullptr, rows);
  for (int name = 0; name < NAIVE_MAX_CAPTURES; name++) {
    buffer_printf(rows, "\t");
    if (state->captures[name].is_set) append_text(state, state->captures[name], nullptr, rows);
  }
  buffer_printf(rows, "\n");
}

void naive_search(const NaivePattern *pattern, const NaiveFile *file, Buffer *rows) {
  for (int begin = 0; begin < file->count * POSITION_STRIDE;) {
    NaiveState state = {.pattern = pattern, .file = file, .begin = begin};
    bool may_start = begin % POSITION_STRIDE
                         ? is_valid_position(&state, begin) && can_split_token(&state, 0)
                         : !is_comment(get_token(&state, begin));
    bool found = may_start && match_items(&state, 0, begin);
    if (found) append_row(&state, begin, rows);
    begin = found ? get_next_position(begin) : begin + 1;
  }
}
