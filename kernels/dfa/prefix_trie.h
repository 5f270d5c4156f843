// A trie of the spellings that start lexemes, such as `while`, `<<=`, `u8"` and `/*`, with one edge
// per byte. kernels/dfa_generator/spellings.h lists them.
#pragma once

#include "kernels/dfa/state.h"

enum {
  TRIE_NODES_MAX = 256,
  NO_EDGE = 0,
  NON_ASCII = 0x80, // the edge for every byte above 0x7F
  NAME_SLOT_BITS = 6,
  NAME_SLOTS = 1 << NAME_SLOT_BITS,
};

typedef struct {
  DfaState final_state; // the state if the spelling ends at this node
  bool is_leaf;         // has no outgoing edge
  bool is_fragment;     // not a complete spelling, like `..` in C
  uint8_t next[NON_ASCII + 1];
} TrieNode;

// Zero-padded.
typedef struct {
  uint64_t head, tail;
} DirectiveName;

typedef struct {
  uint8_t roots[LINE_STATE_COUNT]; // a root has an edge for every byte
  TrieNode nodes[TRIE_NODES_MAX];
  // C: a perfect hash table of directive names.
  uint64_t multiplier;
  DirectiveName names[NAME_SLOTS];
  uint8_t directives[NAME_SLOTS];
} PrefixTrie;

INLINE uint32_t hash_directive_name(const PrefixTrie *trie, DirectiveName name) {
  return (uint32_t)(name.head * trie->multiplier >> (64 - NAME_SLOT_BITS));
}

INLINE uint32_t get_child(const PrefixTrie *trie, uint32_t node, int byte) {
  return byte < 0 ? NO_EDGE : trie->nodes[node].next[byte < NON_ASCII ? byte : NON_ASCII];
}

INLINE bool enter_node(DfaState *state, const PrefixTrie *trie, uint32_t node) {
  DfaState spelling = {IN_TRIE, 0, 0, 0, false, (uint16_t)node, 0};
  *state = trie->nodes[node].is_leaf ? trie->nodes[node].final_state : spelling;
  return true;
}

INLINE void enter_trie(DfaState *state, const PrefixTrie *trie, int byte) {
  enter_node(state, trie, get_child(trie, trie->roots[state->line], byte));
}

INLINE void leave_trie(DfaState *state, const PrefixTrie *trie) {
  if (state->mode == IN_TRIE) *state = trie->nodes[state->payload].final_state;
}
