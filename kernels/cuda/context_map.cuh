// Predicts the DFA state near the start of each chunk, so that all chunks can be lexed in parallel.
//
// Each state maps to one of 8 lexical contexts. A ContextMap packs the output context for each
// input context into 32 bits. Composition is associative, so a prefix scan predicts the context of
// every chunk. The maps model only the common forms of comments and strings. A misprediction costs
// only time: a chunk is lexed again if its predecessor ends in a different state.
#pragma once

#include "kernels/cuda/warp.cuh"

// A state that has not been determined.
enum : PackedState { UNKNOWN_STATE = ~0ULL };

enum LexicalContext : uint32_t {
  CODE,
  LINE_COMMENT,
  STRING,
  BLOCK_COMMENT,
  LEADING_COMMENT,               // C: a block comment with no code before it on its line
  DOC_COMMENT = LEADING_COMMENT, // Rust: a line doc comment
  RAW_STRING,                    // Rust: with 0 hashes; + 1 for 1 hash; + 2 for more
  CONTEXT_COUNT = 8,
  BLANK_LINE = RAW_STRING, // C: never predicted; selects the sample for CODE on a blank line
};

// For each context, text that leads to its most likely state. For CODE, that is inside a name.
static __device__ const char CONTEXT_SAMPLES[LANGUAGE_COUNT][CONTEXT_COUNT][8] = {
    {"xx", "//", "\"", ";/* ", "/* ", "\n"},
    {"xx", "// ", "\"", "/* ", "/// ", "r\"", "r#\"", "r##\""},
};

INLINE uint32_t classify_state(Language language, DfaState state) {
  switch (state.mode) {
  case IN_LINE_COMMENT: return state.lexeme == LEXEME_DOC_COMMENT ? DOC_COMMENT : LINE_COMMENT;
  case IN_QUOTES:
  case AFTER_ESCAPE: return state.payload == '"' ? STRING : CODE;
  case IN_COMMENT:
  case AFTER_STAR:
  case AFTER_OPENER:
    return language == LANGUAGE_C && state.line == LINE_START ? LEADING_COMMENT : BLOCK_COMMENT;
  case IN_RAW_STRING:
  case IN_RAW_CLOSER: return min(RAW_STRING + state.payload % RUST_MISSING_HASH, CONTEXT_COUNT - 1);
  default: return CODE;
  }
}

static const ContextMap IDENTITY_MAP = 0x76543210;

INLINE uint32_t apply_map(ContextMap map, uint32_t context) { return map >> context * 4 & 7; }
INLINE ContextMap make_constant_map(uint32_t context) { return context * 0x11111111; }
INLINE ContextMap set_mapping(ContextMap map, uint32_t from, uint32_t to) {
  return (map & ~(7U << from * 4)) | to << from * 4;
}

// A ContextMap with one byte per context, so that the permute instruction can compose it.
struct WideContextMap {
  uint32_t low = 0x03020100, high = 0x07060504;

  __device__ WideContextMap compose_after(ContextMap earlier) const {
    return {permute_bytes(low, high, earlier), permute_bytes(low, high, earlier >> 16)};
  }
  __device__ ContextMap narrow() const {
    return __byte_perm(low + (low >> 4), high + (high >> 4), 0x6420);
  }
};

INLINE WideContextMap widen_map(ContextMap map) {
  uint32_t even = map & 0x07070707, odd = map >> 4 & 0x07070707;
  return {__byte_perm(even, odd, 0x5140), __byte_perm(even, odd, 0x7362)};
}

INLINE ContextMap compose_maps(ContextMap earlier, ContextMap later) {
  return widen_map(later).compose_after(earlier).narrow();
}

// Inclusive warp scan: returns the map from the start of the tile to the end of this lane's text.
INLINE ContextMap scan_maps(WideContextMap local) {
  UNROLLED for (uint32_t distance = 1; distance < LANES; distance *= 2) {
    ContextMap earlier = shuffle_up(local.narrow(), distance);
    local = local.compose_after(get_lane() >= distance ? earlier : IDENTITY_MAP);
  }
  return local.narrow();
}
