// `scan --test`: runs each rule on its own examples.
#pragma once

#include "pipeline/rules/rule.h"

// Prints each failed example to stdout, and a summary to stderr.
Status test_rules(const RuleSet *rules, size_t *failure_count, Message *message);
