#include "pipeline/rules/rule.h"

#include "base/directory_walk.h"
#include "ingest/text_file.h"

#include <strings.h>

const char *const SEVERITY_NAMES[SEVERITY_COUNT] = {"error", "warning", "note"};

bool is_rule_file_name(const char *path) {
  const char *suffix = strrchr(path, '.');
  return suffix && (strcasecmp(suffix, ".yml") == 0 || strcasecmp(suffix, ".yaml") == 0);
}

Status rule_set_load_file(RuleSet *rules, const char *path, Message *message) {
  IngestOptions options = INGEST_DEFAULTS;
  options.max_file_size = RULE_MAX_FILE_BYTES;
  SCOPED(buffer_free) Buffer text = {};
  TRY_WITH_PREFIX(text_file_read(path, &options, &text, message), message, "%s", path);
  return rule_set_parse(rules, path, (Text){text.bytes, text.size - 1}, message);
}

static Status load_entry(void *rules, const WalkEntry *entry, Message *message) {
  if (entry->error) return fail(message, STATUS_IO, "%s: %s", entry->path, strerror(entry->error));
  return is_rule_file_name(entry->path) ? rule_set_load_file(rules, entry->path, message)
                                        : STATUS_OK;
}

Status rule_set_load(RuleSet *rules, const char *path, Message *message) {
  struct stat status;
  if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
    return rule_set_load_file(rules, path, message);
  size_t previous_count = rules->count;
  TRY(directory_walk(path, WALK_SKIP_HIDDEN | WALK_FOLLOW_LINKS, load_entry, rules, message));
  if (rules->count > previous_count) return STATUS_OK;
  return fail(message, STATUS_USAGE, "%s: the directory has no .yml or .yaml file", path);
}

void rule_set_truncate(RuleSet *rules, size_t count) {
  while (rules->count > count) {
    Rule *rule = &rules->rules[--rules->count];
    for (size_t i = 0; i < rule->branch_count; i++) free(rule->branches[i].exclusions);
    for (size_t i = 0; i < rule->constraint_count; i++) regex_free(rule->constraints[i].regex);
    free(rule->branches);
    free(rule->constraints);
    free(rule->examples);
    text_predicates_free(&rule->paths);
    text_predicates_free(&rule->excludes);
  }
}

void rule_set_free(RuleSet *rules) {
  rule_set_truncate(rules, 0);
  free(rules->rules);
  map_free(&rules->indices);
  for (size_t i = 0; i < rules->pattern_count; i++) pattern_free(rules->patterns[i]);
  free(rules->patterns);
  arena_free(&rules->strings);
}

int sequence_find_capture(const ElementSequence *sequence, Text name) {
  for (int i = 0; i < sequence->capture_count; i++)
    if (text_equal(name, text_from_string(sequence->capture_names[i]))) return i;
  return NO_CAPTURE;
}
