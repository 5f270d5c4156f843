#include "query/token_columns.h"

const DomainDescriptor VALUE_DOMAINS[] = {
    [DOMAIN_NUMBER] = {"a number", nullptr, 0, -1},
    [DOMAIN_KIND] = {"a kind", KIND_NAMES, KIND_COUNT, NO_KIND},
    [DOMAIN_DIRECTIVE] = {"a directive", DIRECTIVE_NAMES, DIRECTIVE_COUNT, DIRECTIVE_NONE},
    [DOMAIN_LANGUAGE] = {"a language", LANGUAGE_NAMES, LANGUAGE_COUNT, -1},
    [DOMAIN_TEXT] = {"text", nullptr, 0, -1},
};

#define AS_DESCRIPTOR(id, name, domain, trait, flags, role) {DOMAIN_##domain, TRAIT_##trait, flags},
const ColumnDescriptor TOKEN_COLUMNS[] = {ALL_TOKEN_COLUMNS(AS_DESCRIPTOR)};
#define AS_NAME(id, name, ...) #name,
const char *const TOKEN_COLUMN_NAMES[] = {ALL_TOKEN_COLUMNS(AS_NAME)};

// Fills `values` with the `function` of the ascending `seqs` or, if that is null, of the tokens
// from `begin`. Each run of tokens in one function is looked up once.
static inline void fill_functions(const SourceView *source, const uint32_t *seqs, uint32_t begin,
                                  size_t count, uint32_t *restrict values) {
  for (size_t i = 0; i < count;) {
    const FunctionRun run = *function_get_run(source, seqs ? seqs[i] : begin + (uint32_t)i);
    uint32_t entry = run.name == NO_TOKEN ? NO_TOKEN : token_get_entry(source, run.name);
    for (; i < count && (seqs ? seqs[i] : begin + i) < run.end; i++) values[i] = entry;
  }
}

void token_fill_values(const SourceView *source, uint32_t begin, uint32_t end, TokenColumn column,
                       uint32_t *restrict values) {
  const SourceView copy = *source; // cannot alias `values`, so its fields stay in registers
  if (column == TOKEN_FUNCTION) {
    fill_functions(&copy, nullptr, begin, end - begin, values);
    return;
  }
#define AS_LOOP(id, ...)                                                                           \
  if (column == TOKEN_##id)                                                                        \
    for (uint32_t seq = begin; seq < end; seq++)                                                   \
      *values++ = token_get_value(&copy, seq, TOKEN_##id);
  ALL_TOKEN_COLUMNS(AS_LOOP)
}

void token_gather_values(const SourceView *source, const uint32_t *seqs, size_t count,
                         TokenColumn column, uint32_t *restrict values) {
  const SourceView copy = *source;
  if (column == TOKEN_FUNCTION) {
    fill_functions(&copy, seqs, 0, count, values);
    return;
  }
#define AS_GATHER(id, ...)                                                                         \
  for (size_t i = 0; column == TOKEN_##id && i < count; i++)                                       \
    values[i] = token_get_value(&copy, seqs[i], TOKEN_##id);
  ALL_TOKEN_COLUMNS(AS_GATHER)
}
