// The slow path: checks the results of the transition table, and relexes where they may be wrong.
#pragma once

#include "kernels/cuda/planes.cuh"
#include "kernels/cuda/staging.cuh"

// Whether the newlines that pad a source had the same effect as END_OF_TEXT, given the resulting
// `row`. They must not complete a CRLF or a splice. If they continued a comment or string, this
// terminates it in `planes`.
INLINE bool padding_ends_source(Language language, const LexJob &job, uint32_t row, uint32_t end,
                                Planes &planes) {
  uint32_t pos = end;
  while (language == LANGUAGE_C && pos && end - pos < BLOCK_BYTES &&
         c_is_blank(job.haystack[pos - 1]))
    pos--;
  int last = pos ? job.haystack[pos - 1] : '\n';
  if (last == '\r' || last == '\\' || end - pos == BLOCK_BYTES) return false;
  if (get_context(row) == CODE) return row == get_shared_dfa()->idle_row;
  UNROLLED for (int k = 0; k < LEXEME_BITS; k++) planes.bits[k] |= (LEXEME_UNKNOWN >> k & 1U)
                                                                   << end % BLOCK_BYTES;
  return true;
}

// Whether the text from `pos` on confirms the speculation of `row` within LEX_CHUNK_BYTES.
INLINE bool verify_ahead(const LexJob &job, uint32_t row, uint32_t pos, uint32_t end) {
  end = min(end, pos + LEX_CHUNK_BYTES);
#pragma unroll 1
  for (; row >= get_shared_dfa()->first_speculative; pos++) {
    row = get_transition(get_shared_dfa(), row, __ldg(job.haystack + pos));
    if (pos >= end || get_lexeme(row) == LEXEME_SLOW_PATH) return false;
  }
  return true;
}

// Relexes one block, up to the end of the text. Returns UNKNOWN_STATE if lookahead is exceeded.
INLINE PackedState relex_block(Language language, const LexJob &job, const LookaheadBuffer *text,
                               LexChunk chunk, uint32_t block, PackedState state) {
  uint32_t start = chunk.position + block * BLOCK_BYTES;
  uint32_t stop = min(start + BLOCK_BYTES, text->end + 1), last = min(stop, text->end);
  uint32_t pos = min(max(start, get_skip_until(state)), stop),
           first_speculative = get_shared_dfa()->first_speculative;
  const uint8_t *byte = chunk.get_block(block) + (pos - start);
  Planes planes = {};
  auto push = [&](uint32_t lexeme) {
    UNROLLED for (int k = 0; k < LEXEME_BITS; k++) planes.bits[k] =
        __funnelshift_r(planes.bits[k], lexeme >> k, 1);
    pos++, byte++;
  };
  while (pos < stop) {
    if (has_row(state)) {
      uint32_t row = state, transition;
#pragma unroll 1
      while (is_definite(transition = get_transition(get_shared_dfa(), row, *byte),
                         first_speculative) &
             (pos < last))
        push(row = transition);
      state = get_row(row);
      if (pos == stop) break;
    }
    DfaStep step = {state, LEXEME_NONE};
    if (pos >= get_skip_until(state)) step = step_by_rules(language, job.dfa, text, state, pos);
    if (*text->lookahead_exceeded) return UNKNOWN_STATE;
    state = step.state;
    push(step.lexeme);
  }
  UNROLLED for (Mask &plane : planes.bits) plane >>= start + BLOCK_BYTES - stop;
  if (language == LANGUAGE_RUST) apply_retractions(planes.bits, LEXEME_NONE);
  store_planes(locate_planes(job, chunk.position, block), planes);
  return state;
}

// Relexes blocks `first` through `last` of `chunk`, in a source that ends at `end`.
template <Language LANGUAGE>
NOINLINE PackedState relex(const LexJob &job, LexChunk chunk, uint32_t first, uint32_t last,
                           uint32_t end, PackedState state) {
  uint32_t lookahead_exceeded = 0;
  LookaheadBuffer text = make_lookahead(job, chunk.position + LEX_CHUNK_BYTES, end,
                                        chunk.max_lookahead, &lookahead_exceeded);
  for (uint32_t block = first; block <= last && !lookahead_exceeded; block++)
    state = relex_block(LANGUAGE, job, &text, chunk, block, state);
  return state;
}
