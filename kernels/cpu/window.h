// Runs the DFA over one window of a haystack.
//
// Each table lookup depends on the previous one, so the window is split into substreams, which run
// interleaved, each from a predicted state. A sequential pass then relexes at the start of each
// substream, at both ends of each source, and at each LEXEME_SLOW_PATH. Relexing stops when its
// state converges with that of the first pass, usually immediately.
#pragma once

#include "base/memory.h"
#include "kernels/cpu/vector_target.h"
#include "kernels/dfa/dfa.h"

#include <string.h>

enum {
  SUBSTREAMS = 8,
  SUBSTREAM_BYTES = 4160, // not a power of two, to avoid cache set conflicts
  LEX_WINDOW_BYTES = SUBSTREAMS * SUBSTREAM_BYTES,
};

typedef struct {
  // One entry per byte.
  alignas(64) Transition transitions[LEX_WINDOW_BYTES];
  uint8_t lexemes[LEX_WINDOW_BYTES + 1];

  const Dfa *dfa;
  const uint8_t *columns[256];      // dfa->columns, as addresses
  uint32_t predictions[SUBSTREAMS]; // the predicted Transition before each substream
  LookaheadBuffer text;
  uint32_t begin, end; // positions in the haystack
  uint32_t relex_end;  // the position after the last relexed byte
  PackedState state;   // the state at `relex_end`
} LexWindow;

// Predicts the transition before `position` by lexing its line as if the line started in code.
INLINE uint32_t predict_transition(const Dfa *dfa, const uint8_t *bytes, uint32_t position) {
  enum { MAX_LINE_BYTES = 256 };
  uint32_t length = (uint32_t)min_size(position, MAX_LINE_BYTES), transition = dfa->idle_row;
  const uint8_t *byte = memrchr(bytes + position - length, '\n', length);
  for (; byte && byte < bytes + position; byte++)
    transition = get_transition(dfa, transition, *byte);
  return transition;
}

// Loads and stores are the bottleneck. So two transitions are stored at once, and with
// TRANSLATES_BYTES each byte's column is first stored in the slot of its transition.
INLINE void run_substreams(LexWindow *restrict window, const uint8_t *restrict bytes,
                           size_t stride) {
  size_t rows[SUBSTREAMS];
  UNROLLED for (size_t k = 0; k < SUBSTREAMS; k++) rows[k] = window->predictions[k];
  Transition *transitions = window->transitions;
#ifdef TRANSLATES_BYTES
  const Dfa *dfa = window->dfa;
  translate_bytes(transitions, bytes, SUBSTREAMS * stride, dfa->columns);
#define COLUMN(i) get_column(dfa, transitions[i])
#else
#define COLUMN(i) window->columns[bytes[i]]
#endif
  for (const uint8_t *end = bytes + stride; bytes < end; bytes += 2, transitions += 2) {
    UNROLLED for (size_t k = 0; k < SUBSTREAMS; k++) {
      uint32_t first = load_transition(COLUMN(k * stride), rows[k]);
      uint32_t second = load_transition(COLUMN(k * stride + 1), first);
      memcpy(transitions + k * stride, &(uint32_t){first | second << 16}, 2 * sizeof(Transition));
      rows[k] = second;
    }
  }
}

NOINLINE void run_full_window(LexWindow *window, const uint8_t *bytes) {
  run_substreams(window, bytes, SUBSTREAM_BYTES);
}

NOINLINE void run_window(LexWindow *restrict window) {
  const Dfa *dfa = window->dfa;
  const uint8_t *bytes = window->text.bytes + window->begin;
  uint32_t size = window->end - window->begin;
  window->predictions[0] = has_row(window->state) ? (uint32_t)window->state : dfa->idle_row;
  for (uint32_t k = 1; k < SUBSTREAMS; k++)
    window->predictions[k] =
        predict_transition(dfa, window->text.bytes, window->begin + k * (size / SUBSTREAMS));
  if (size == LEX_WINDOW_BYTES)
    run_full_window(window, bytes);
  else
    run_substreams(window, bytes, size / SUBSTREAMS);

  for (size_t i = 0; i < size; i++)
    window->lexemes[i] = (uint8_t)get_lexeme(window->transitions[i]);
  for (size_t i = 0; i <= size; i += size / SUBSTREAMS) window->lexemes[i] = LEXEME_SLOW_PATH;
}

NOINLINE DfaStep step_slowly(Language language, const LexWindow *window, PackedState state,
                             uint32_t pos) {
  return step_by_rules(language, window->dfa, &window->text, state, pos);
}

// Relexes from the last non-speculative state before `target`, through `target` but not `stop`.
INLINE void relex(Language language, LexWindow *restrict window, uint32_t target, uint32_t stop) {
  const Dfa *dfa = window->dfa;
  uint32_t pos = target;
  while (pos > window->relex_end &&
         window->transitions[pos - 1 - window->begin] >= dfa->first_speculative)
    pos--;
  PackedState state = pos > window->relex_end
                          ? get_row(window->transitions[pos - 1 - window->begin])
                          : window->state;
  for (bool converged = false; pos < stop && !converged; pos++) {
    size_t i = pos - window->begin;
    uint32_t transition = get_transition(dfa, has_row(state) ? state : 0, window->text.bytes[pos]);
    DfaStep step = {get_row(transition), get_lexeme(transition)};
    if (UNLIKELY(!has_row(state) || !is_definite(transition, dfa->first_speculative) ||
                 pos == window->text.end)) {
      step = pos < get_skip_until(state) ? (DfaStep){state, LEXEME_NONE}
                                         : step_slowly(language, window, state, pos);
    }
    window->lexemes[i] = (uint8_t)step.lexeme;
    state = step.state;
    converged = pos >= target && state == get_row(window->transitions[i]);
  }
  window->relex_end = pos;
  window->state = state;
}

// Relexes the part of a source within the window, and clears its padding up to `stop`. Its last
// byte is always relexed, so that no speculation remains pending after it.
INLINE void relex_source(Language language, LexWindow *restrict window, uint32_t position,
                         uint32_t stop) {
  uint32_t begin = window->begin, end = (uint32_t)min_size(window->text.end + 1, stop);
  window->relex_end = position;
  window->lexemes[position - begin] = window->lexemes[end - 1 - begin] = LEXEME_SLOW_PATH;
  while (window->relex_end < end) {
    const uint8_t *target = memchr(window->lexemes + (window->relex_end - begin), LEXEME_SLOW_PATH,
                                   end - window->relex_end);
    relex(language, window, begin + (uint32_t)(target - window->lexemes), end);
  }
  memset(window->lexemes + (end - begin), LEXEME_NONE, stop - end);
}
