// Builds a tree of spellings for each LineState, then merges equal subtrees into the PrefixTrie.
#include "kernels/dfa_generator/trie_builder.h"

#include "base/random.h"
#include "kernels/dfa/dfa.h"
#include "kernels/dfa_generator/spellings.h"

#include <assert.h>
#include <string.h>

enum { TREE_NODES_MAX = 1024, TREE_ROOT = 0 };

typedef struct {
  DfaState final_state; // zero in a fragment
  uint16_t next[NON_ASCII + 1];
} SpellingNode;

typedef struct {
  SpellingNode nodes[TREE_NODES_MAX];
  uint16_t count;
} SpellingTree;

static const DfaState NAME_STATE = {.mode = IN_NAME, .lexeme = LEXEME_IDENTIFIER};
static const DfaState UNKNOWN_TOKEN_STATE = {.mode = AFTER_TOKEN, .lexeme = LEXEME_UNKNOWN};

static SpellingNode *add_child(SpellingTree *tree, SpellingNode *parent, int byte, DfaState state) {
  if (!parent->next[byte]) {
    assert(tree->count < TREE_NODES_MAX);
    parent->next[byte] = tree->count;
    tree->nodes[tree->count++] = (SpellingNode){.final_state = state};
  }
  return &tree->nodes[parent->next[byte]];
}

// A prefix that is not itself a listed spelling is an identifier if `in_name`, else a fragment.
static void add_spelling(SpellingTree *tree, SpellingNode *node, const char *spelling, bool in_name,
                         DfaState final_state) {
  if (*spelling == ' ' || !*spelling) node->final_state = final_state;
  for (int byte = ' ' + 1; byte < NON_ASCII; byte++)
    if (*spelling == *ANY_LETTER ? is_letter(byte) : byte == *spelling)
      add_spelling(tree, add_child(tree, node, byte, in_name ? NAME_STATE : (DfaState){}),
                   spelling + 1, in_name, final_state);
}

static DfaState get_initial_state(Language language, LineState line, int byte) {
  if (is_letter(byte) || byte == NON_ASCII) return NAME_STATE;
  if (language == LANGUAGE_C && c_is_newline(byte))
    return (DfaState){.mode = IN_WHITESPACE, .lexeme = LEXEME_LINE_BREAK, .line = LINE_START};
  if (language == LANGUAGE_C && (is_space(byte) || byte == 0))
    return (DfaState){.mode = IN_WHITESPACE, .lexeme = LEXEME_WHITESPACE, .line = (uint8_t)line};
  return UNKNOWN_TOKEN_STATE;
}

static void build_tree(SpellingTree *tree, Language language, LineState line) {
  SpellingNode *root = &tree->nodes[TREE_ROOT];
  *root = (SpellingNode){};
  tree->count = 1;
  for (int byte = 0; byte <= NON_ASCII; byte++)
    add_child(tree, root, byte, get_initial_state(language, line, byte));
  for (const SpellingGroup *entry = SPELLINGS[language]; entry->list; entry++) {
    if (entry->only_in != MID_LINE && entry->only_in != line) continue;
    DfaState final_state = {.mode = (uint8_t)entry->mode,
                            .lexeme = (uint8_t)entry->lexeme,
                            .line = (uint8_t)(entry->keeps_line ? line : entry->line),
                            .payload = entry->payload};
    for (const char *cursor = entry->list; *cursor; cursor++)
      if (cursor == entry->list || cursor[-1] == ' ')
        add_spelling(tree, root, cursor, is_letter(*cursor), final_state);
  }
}

static bool are_nodes_equal(const TrieNode *a, const TrieNode *b) {
  return encode_state_key(&a->final_state) == encode_state_key(&b->final_state) &&
         memcmp(a->next, b->next, sizeof a->next) == 0;
}

static uint8_t intern_subtree(PrefixTrie *trie, size_t *count, const SpellingTree *tree, int root) {
  TrieNode node = {.final_state = tree->nodes[root].final_state, .is_leaf = true};
  node.is_fragment = node.final_state.lexeme == LEXEME_NONE;
  // Lexing stops in a fragment only after a misspeculation.
  if (node.is_fragment) node.final_state = UNKNOWN_TOKEN_STATE;
  for (int byte = 0; byte <= NON_ASCII; byte++) {
    int next = tree->nodes[root].next[byte];
    if (next) node.next[byte] = intern_subtree(trie, count, tree, next);
    node.is_leaf &= !next;
  }
  size_t index = NO_EDGE + 1;
  while (index < *count && !are_nodes_equal(&trie->nodes[index], &node)) index++;
  assert(index < TRIE_NODES_MAX);
  if (index == *count) trie->nodes[(*count)++] = node;
  return (uint8_t)index;
}

// Fills the perfect hash table of directive names. Returns false if two names collide.
static bool hash_directives(PrefixTrie *trie, uint64_t multiplier) {
  trie->multiplier = multiplier;
  memset(trie->names, 0, sizeof trie->names);
  memset(trie->directives, DIRECTIVE_UNKNOWN, sizeof trie->directives);
  for (int directive = DIRECTIVE_DEFINE; directive < DIRECTIVE_COUNT; directive++) {
    DirectiveName name = {};
    memcpy(&name, DIRECTIVE_NAMES[directive], strlen(DIRECTIVE_NAMES[directive]));
    uint32_t slot = hash_directive_name(trie, name);
    if (trie->names[slot].head) return false;
    trie->names[slot] = name;
    trie->directives[slot] = (uint8_t)directive;
  }
  return true;
}

void build_trie(Language language, PrefixTrie *trie) {
  static SpellingTree tree;
  size_t count = NO_EDGE + 1;
  for (LineState line = 0; line < LINE_STATE_COUNT; line++) {
    build_tree(&tree, language, line);
    trie->roots[line] = intern_subtree(trie, &count, &tree, TREE_ROOT);
  }
  Random random = {};
  while (!hash_directives(trie, random_next(&random))) continue;
}
