// Builds the PrefixTrie of a language from its spellings.
#pragma once

#include "kernels/dfa/prefix_trie.h"

// `trie` must be zero-initialized.
void build_trie(Language language, PrefixTrie *trie);
