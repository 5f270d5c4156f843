// The DFA generator, a build step that writes the Dfa of each language to the file named by its
// argument. It runs the rules without lookahead on every byte, in every reachable state.
#include "base/memory.h"
#include "kernels/dfa/dfa.h"
#include "kernels/dfa_generator/trie_builder.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

enum { STATES_MAX = STATE_SLOTS / 2, BYTE_VALUES = 256 };

typedef struct {
  uint32_t key;
  uint8_t lexemes[BYTE_VALUES];
  uint32_t next_keys[BYTE_VALUES];
} DfaRow;

typedef struct {
  DfaRow rows[STATES_MAX];
  size_t count;
} StateGraph;

static void add_state(StateGraph *graph, uint32_t key) {
  for (size_t i = 0; i < graph->count; i++)
    if (graph->rows[i].key == key) return;
  assert(graph->count < STATES_MAX);
  graph->rows[graph->count++].key = key;
}

static void enumerate_states(Language language, const PrefixTrie *trie, StateGraph *graph) {
  graph->count = 0;
  add_state(graph, encode_state_key(&(DfaState){}));
  for (DfaRow *row = graph->rows; row < graph->rows + graph->count; row++)
    for (size_t value = 0; value < BYTE_VALUES; value++) {
      uint8_t byte = (uint8_t)value;
      uint32_t lookahead_exceeded = 0;
      LookaheadBuffer text = {&byte, trie, &lookahead_exceeded, .end = UINT32_MAX};
      text.lookahead_limit = 1;
      text.no_lookahead = true;
      DfaState state = decode_state_key(row->key);
      LexemeClass lexeme = advance_state(language, &state, &text, 0);
      row->lexemes[byte] = (uint8_t)(lookahead_exceeded ? LEXEME_SLOW_PATH : lexeme);
      add_state(graph, row->next_keys[byte] = encode_state_key(&state));
    }
}

// Orders the speculative states last.
static int compare_rows(const void *a, const void *b) {
  uint32_t left = ((const DfaRow *)a)->key, right = ((const DfaRow *)b)->key;
  int order = decode_state_key(left).speculative - decode_state_key(right).speculative;
  return order ? order : (left > right) - (left < right);
}

static bool are_bytes_equivalent(const StateGraph *graph, size_t a, size_t b) {
  for (const DfaRow *row = graph->rows; row < graph->rows + graph->count; row++)
    if (row->lexemes[a] != row->lexemes[b] || row->next_keys[a] != row->next_keys[b]) return false;
  return true;
}

// Assigns one column to each class of equivalent bytes. Returns the row length in bytes.
static uint32_t assign_columns(const StateGraph *graph, Dfa *dfa) {
  size_t length = 0;
  for (size_t byte = 0; byte < BYTE_VALUES; byte++) {
    size_t first = 0;
    while (!are_bytes_equivalent(graph, first, byte)) first++;
    dfa->columns[byte] = first == byte ? (uint8_t)length : dfa->columns[first];
    length += first == byte ? sizeof(Transition) : 0;
  }
  assert(length <= UINT8_MAX);
  // An odd multiple of ROW_ALIGNMENT spreads each column over the GPU's shared memory banks.
  return (uint32_t)round_up(length, ROW_ALIGNMENT) | ROW_ALIGNMENT;
}

static uint32_t find_row(const Dfa *dfa, uint32_t key) {
  return dfa->rows_by_key[find_key_slot(dfa, key)];
}

static void fill_table(StateGraph *graph, Dfa *dfa) {
  qsort(graph->rows, graph->count, sizeof(DfaRow), compare_rows);
  uint32_t length = assign_columns(graph, dfa);
  assert(graph->count * length <= TRANSITIONS_MAX_BYTES);
  for (const DfaRow *row = graph->rows; row < graph->rows + graph->count; row++) {
    dfa->keys[dfa->transition_bytes / ROW_ALIGNMENT] = row->key;
    dfa->rows_by_key[find_key_slot(dfa, row->key)] = (uint16_t)dfa->transition_bytes;
    dfa->transition_bytes += length;
    if (!decode_state_key(row->key).speculative) dfa->first_speculative = dfa->transition_bytes;
  }
  for (const DfaRow *row = graph->rows; row < graph->rows + graph->count; row++)
    for (size_t byte = 0; byte < BYTE_VALUES; byte++)
      dfa->transitions[(find_row(dfa, row->key) + dfa->columns[byte]) / sizeof(Transition)] =
          (Transition)(find_row(dfa, row->next_keys[byte]) + row->lexemes[byte]);
  for (const char *byte = ";\n"; *byte; byte++)
    dfa->idle_row = get_row(get_transition(dfa, dfa->idle_row, (uint8_t)*byte));
}

int main(int argument_count, char **arguments) {
  static Dfa dfas[LANGUAGE_COUNT];
  static StateGraph graph;
  for (Language language = 0; language < LANGUAGE_COUNT; language++) {
    build_trie(language, &dfas[language].trie);
    enumerate_states(language, &dfas[language].trie, &graph);
    fill_table(&graph, &dfas[language]);
  }
  FILE *file = argument_count == 2 ? fopen(arguments[1], "wb") : nullptr;
  bool written = file && fwrite(dfas, sizeof dfas, 1, file) == 1;
  if (file && fclose(file) == 0 && written) return EXIT_SUCCESS;
  perror("cannot write the DFA tables");
  return EXIT_FAILURE;
}
