// The DFA's transition table. At build time, kernels/dfa_generator/ applies the rules to every byte
// in every reachable state. The hot loop of both engines is:
//
//    transition = get_transition(dfa, transition, byte);
//    lexeme = get_lexeme(transition);
//
// The table has no lookahead. Where a rule needs it, or on a misspeculation (see SPECULATE), the
// lexeme is LEXEME_SLOW_PATH. The bytes since the last non-speculative state are then relexed, with
// step_by_rules for each transition that is not definite.
#pragma once

#include "kernels/dfa/c.h"
#include "kernels/dfa/rust.h"

enum {
  TRANSITIONS_MAX_BYTES = 1 << 16,
  ROW_ALIGNMENT = LEXEME_COUNT,
  STATE_SLOTS = 2048,
};

// The row of the next state, plus a LexemeClass. Rows and columns are byte offsets.
typedef uint16_t Transition;

// Row 0 is the initial state of a source. The speculative states have the last rows.
typedef struct {
  uint32_t first_speculative; // a row
  uint32_t idle_row;          // the row after a blank line of code
  uint32_t transition_bytes;
  alignas(16) uint8_t columns[256]; // bytes that are equivalent in all states share a column
  Transition transitions[TRANSITIONS_MAX_BYTES / sizeof(Transition)];
  uint32_t keys[TRANSITIONS_MAX_BYTES / ROW_ALIGNMENT]; // the state key of each row
  uint16_t rows_by_key[STATE_SLOTS];                    // a hash table
  PrefixTrie trie;
} Dfa;

#ifndef __CUDACC__
const Dfa *get_dfa(Language language);
#endif

INLINE uint32_t get_row(uint32_t transition) { return transition & ~(LEXEME_COUNT - 1U); }
INLINE uint32_t get_lexeme(uint32_t transition) { return transition & (LEXEME_COUNT - 1U); }

INLINE const uint8_t *get_column(const Dfa *dfa, size_t offset) {
  return (const uint8_t *)dfa->transitions + offset;
}

INLINE uint32_t load_transition(const uint8_t *column, size_t transition) {
  return *(const Transition *)(column + (transition & ~(size_t)(LEXEME_COUNT - 1)));
}

INLINE uint32_t get_transition(const Dfa *dfa, size_t transition, uint8_t byte) {
  return load_transition(get_column(dfa, dfa->columns[byte]), transition);
}

// Packs every field of `state` except `skip_until`.
INLINE uint32_t encode_state_key(const DfaState *state) {
  return (uint32_t)(state->mode | state->lexeme << 5 | state->line << 9 | state->splice << 11 |
                    state->speculative << 13 | state->payload << 14);
}

INLINE DfaState decode_state_key(uint32_t key) {
  return (DfaState){(uint8_t)(key & 31),
                    (uint8_t)(key >> 5 & 15),
                    (uint8_t)(key >> 9 & 3),
                    (uint8_t)(key >> 11 & 3),
                    (key >> 13 & 1) != 0,
                    (uint16_t)(key >> 14),
                    0};
}

// Returns the slot of `rows_by_key` that holds the row of `key`, or else an empty slot (0).
INLINE uint32_t find_key_slot(const Dfa *dfa, uint32_t key) {
  uint32_t slot = (key * 0x9E3779B1U >> 16) % STATE_SLOTS;
  while (dfa->rows_by_key[slot] && dfa->keys[dfa->rows_by_key[slot] / ROW_ALIGNMENT] != key)
    slot = (slot + 1) % STATE_SLOTS;
  return slot;
}

// A DfaState in 64 bits: its row if it has one, otherwise `skip_until`, NO_ROW and its key.
typedef uint64_t PackedState;
enum { NEW_SOURCE = 0, NO_ROW = 1 << 30 };

INLINE bool has_row(PackedState state) { return !((uint32_t)state & NO_ROW); }
INLINE uint32_t get_skip_until(PackedState state) { return (uint32_t)(state >> 32); }

INLINE DfaState unpack_state(const Dfa *dfa, PackedState state) {
  return decode_state_key(has_row(state) ? dfa->keys[state / ROW_ALIGNMENT]
                                         : (uint32_t)state % NO_ROW);
}

INLINE LexemeClass advance_state(Language language, DfaState *state, const LookaheadBuffer *text,
                                 uint32_t pos) {
  switch (language) {
  case LANGUAGE_C: return c_advance(state, text, pos);
  case LANGUAGE_RUST: return rust_advance(state, text, pos);
  case LANGUAGE_COUNT: break;
  }
  __builtin_unreachable();
}

typedef struct {
  PackedState state;
  uint32_t lexeme;
} DfaStep;

// Consumes the byte at `pos` by evaluating the rules. The state resets at the end of the text.
INLINE DfaStep step_by_rules(Language language, const Dfa *dfa, const LookaheadBuffer *text,
                             PackedState packed, uint32_t pos) {
  DfaState state = unpack_state(dfa, packed);
  LexemeClass lexeme = advance_state(language, &state, text, pos);
  if (pos == text->end) return (DfaStep){NEW_SOURCE, lexeme};
  uint32_t key = encode_state_key(&state),
           skip_until = state.skip_until > pos + 1 ? state.skip_until : 0;
  uint32_t row = skip_until ? 0 : dfa->rows_by_key[find_key_slot(dfa, key)];
  return (DfaStep){row ? row : (PackedState)skip_until << 32 | NO_ROW | key, lexeme};
}

// Whether `transition` is valid regardless of the following bytes.
INLINE bool is_definite(uint32_t transition, uint32_t first_speculative) {
  return get_lexeme(transition) != LEXEME_SLOW_PATH && transition < first_speculative;
}
