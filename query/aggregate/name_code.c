#include "query/aggregate/name_code.h"

enum { MAX_NAME_COUNT = 32 };
static_assert((int)DIRECTIVE_COUNT < MAX_NAME_COUNT && (int)KIND_COUNT < MAX_NAME_COUNT);

static uint8_t name_codes[DOMAIN_TEXT][MAX_NAME_COUNT];
static Text sorted_names[DOMAIN_TEXT][MAX_NAME_COUNT];
static pthread_once_t tables_once = PTHREAD_ONCE_INIT;

static void build_name_tables() {
  for (size_t domain = 0; domain < DOMAIN_TEXT; domain++) {
    const char *const *names = VALUE_DOMAINS[domain].names;
    for (int i = 0; i < VALUE_DOMAINS[domain].count; i++) {
      if (!names[i]) continue;
      for (int other = 0; other < VALUE_DOMAINS[domain].count; other++)
        if (names[other] && strcmp(names[other], names[i]) <= 0) name_codes[domain][i]++;
      sorted_names[domain][name_codes[domain][i]] = text_from_string(names[i]);
    }
  }
}

const uint8_t *get_name_codes(ValueDomain domain) {
  pthread_once(&tables_once, build_name_tables);
  return name_codes[domain];
}

const Text *get_sorted_names(ValueDomain domain) {
  pthread_once(&tables_once, build_name_tables);
  return sorted_names[domain];
}
