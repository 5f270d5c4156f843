// Every input must give at least one complete rule, or be rejected with a message and add none.
#include "pipeline/rules/rule.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  SCOPED(rule_set_free) RuleSet rules = {};
  Message message = {};
  Status status = rule_set_parse(&rules, "a.yml", (Text){bytes, size}, &message);
  if (status == STATUS_OK ? !rules.count : status != STATUS_USAGE || rules.count || !*message.text)
    abort();
  for (size_t i = 0; i < rules.count; i++)
    if (!rules.rules[i].id || !rules.rules[i].message || !rules.rules[i].branch_count) abort();
  return 0;
}
