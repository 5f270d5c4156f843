#include "base/token.h"

#include <string.h>

#define AS_NAME(id, name) #name,

const char *const LANGUAGE_NAMES[LANGUAGE_COUNT] = {"c", "rust"};
const char *const KIND_NAMES[KIND_COUNT] = {TOKEN_KINDS(AS_NAME)};
const char *const DIRECTIVE_NAMES[DIRECTIVE_COUNT] = {nullptr, DIRECTIVE_KINDS(AS_NAME)};

int find_name_index(const char *const names[], int count, const char *name) {
  for (int i = 0; i < count; i++)
    if (names[i] && strcmp(names[i], name) == 0) return i;
  return -1;
}
