// The lexer test matrix: groups of test cases, each generated for every language.
#pragma once

#include "pipeline/selftest/case_builder.h"

typedef struct {
  const char *name;
  void (*generate)(CaseBuilder *builder, const TestFragments *fragments);
} TestGroup;

enum { TEST_GROUP_COUNT = 11 };
extern const TestGroup TEST_GROUPS[TEST_GROUP_COUNT];
