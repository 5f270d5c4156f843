// Converts the findings of rules to the rows of checks, so that they pair as those of SQL do.
#pragma once

#include "pipeline/regress/checks.h"
#include "pipeline/regress/rows.h"

// The findings of one rule on one database.
typedef struct {
  CheckRows rows;
  const char *error; // why the rule could not be evaluated, or null; owned by `rows`
} RuleRows;

// Runs all `rules` in one scan. `results` has a zeroed element per rule.
Status rule_rows_collect(Snapshot *snapshot, const RuleSet *rules, const CheckOptions *options,
                         RuleRows results[], Message *message);
