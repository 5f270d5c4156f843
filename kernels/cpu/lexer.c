#include "kernels/cpu/lexer.h"

#include "base/memory.h"

static const CpuLexer CPU_LEXERS[] = {
#ifdef __x86_64__
    {"AVX-512", tokenize_avx512, stream_tokens_avx512, intern_tokens_avx512},
    {"AVX2", tokenize_avx2, stream_tokens_avx2, intern_tokens_avx2},
#endif
    {"portable", tokenize_portable, stream_tokens_portable, intern_tokens_portable},
};

static size_t find_fastest_supported() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return 2;
  if (!__builtin_cpu_supports("avx512vbmi") || !__builtin_cpu_supports("avx512vbmi2") ||
      !__builtin_cpu_supports("avx512vl"))
    return 1;
#endif
  return 0;
}

const CpuLexer *get_cpu_lexer(size_t rank) {
  rank += find_fastest_supported();
  return rank < COUNT_OF(CPU_LEXERS) ? &CPU_LEXERS[rank] : nullptr;
}
