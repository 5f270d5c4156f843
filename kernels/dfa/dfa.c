#include "kernels/dfa/dfa.h"

// EMBEDDED_BYTES is the output of kernels/dfa_generator/.
alignas(64) static const union {
  unsigned char bytes[sizeof(Dfa[LANGUAGE_COUNT])];
  Dfa dfas[LANGUAGE_COUNT];
} embedded = {{
#include EMBEDDED_BYTES
}};

const Dfa *get_dfa(Language language) { return &embedded.dfas[language]; }
