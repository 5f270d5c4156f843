// Converts YAML documents to Rules, and compiles their patterns.
#include "pipeline/rules/rule.h"

#include <yaml.h>

// libyaml takes quadratic time in the nesting depth and in the number of anchors.
enum { MAX_YAML_DEPTH = 8, MAX_YAML_ANCHORS = 1000 };

// Aliases and combinations of alternatives multiply a file's strings. Each use of one costs its
// size, STRING_OVERHEAD and its compiled form, out of MAX_COMPILED_SIZE for a RuleSet.
enum { MAX_COMPILED_SIZE = 64 << 20, STRING_OVERHEAD = 64 };

#define ID_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./"
#define QUOTING_HINT "; a value needs quotes if it has ': ' or ' #', or starts with punctuation"

// The exclusions are in the order of ExclusionKind.
typedef enum {
  KEY_ID,
  KEY_LANGUAGE,
  KEY_SEVERITY,
  KEY_MESSAGE,
  KEY_PATTERN,
  KEY_INSIDE,
  KEY_NOT_INSIDE,
  KEY_NOT_CONTAINING,
  KEY_NOT_PRECEDED_BY,
  KEY_WHERE,
  KEY_PATHS,
  KEY_EXCLUDE,
  KEY_TESTS,
  KEY_COUNT
} RuleKey;

static const char *const KEY_NAMES[KEY_COUNT] = {
    "id",     "language",   "severity",       "message",         "pattern",
    "inside", "not-inside", "not-containing", "not-preceded-by", "where",
    "paths",  "exclude",    "tests"};

typedef struct {
  RuleSet *rules;
  const char *path;
  yaml_document_t document;
  Rule *rule;
  const yaml_node_t *values[KEY_COUNT]; // null for an absent key
} RuleParser;

static Status add_location(const RuleParser *parser, yaml_mark_t mark, Status status,
                           Message *message) {
  if (status != STATUS_OK) message_prefix(message, "%s: line %zu", parser->path, mark.line + 1);
  return status;
}

#define FAIL_AT(parser, mark, message, ...)                                                        \
  (message_set(message, __VA_ARGS__), add_location(parser, mark, STATUS_USAGE, message))

static const yaml_node_t *get_node(RuleParser *parser, int index) {
  return yaml_document_get_node(&parser->document, index);
}

static Status add_compiled_size(RuleParser *parser, const yaml_node_t *node, size_t size,
                                Message *message) {
  parser->rules->compiled_size += size;
  if (parser->rules->compiled_size <= MAX_COMPILED_SIZE) return STATUS_OK;
  return FAIL_AT(parser, node->start_mark, message,
                 "the compiled rules exceed %d MB, counting each combination of alternatives",
                 MAX_COMPILED_SIZE >> 20);
}

// Sets `text` to the non-empty string at `node`, which is valid as long as the document.
static Status get_string(RuleParser *parser, const yaml_node_t *node, const char *key,
                         const char **text, Message *message) {
  *text = "";
  if (node->type != YAML_SCALAR_NODE || !node->data.scalar.length ||
      strcmp((const char *)node->tag, YAML_DEFAULT_SCALAR_TAG) != 0)
    return FAIL_AT(parser, node->start_mark, message, "%s needs a non-empty string" QUOTING_HINT,
                   key);
  *text = (const char *)node->data.scalar.value;
  if (strlen(*text) != node->data.scalar.length)
    return FAIL_AT(parser, node->start_mark, message, "%s contains a NUL", key);
  return add_compiled_size(parser, node, node->data.scalar.length + STRING_OVERHEAD, message);
}

static Status copy_string(RuleParser *parser, const yaml_node_t *node, const char *key,
                          const char **copy, Message *message) {
  const char *text;
  TRY(get_string(parser, node, key, &text, message));
  size_t size = strlen(text);
  while (size > 1 && text[size - 1] == '\n') size--; // a block scalar ends in a newline
  *copy = arena_copy(&parser->rules->strings, text, size);
  return *copy ? STATUS_OK : fail_no_memory(message);
}

// A value other than a list is a list of itself, and an absent one is an empty list.
static size_t count_items(const yaml_node_t *node) {
  if (!node) return 0;
  if (node->type != YAML_SEQUENCE_NODE) return 1;
  return (size_t)(node->data.sequence.items.top - node->data.sequence.items.start);
}

static const yaml_node_t *get_item(RuleParser *parser, const yaml_node_t *node, size_t index) {
  return node->type == YAML_SEQUENCE_NODE ? get_node(parser, node->data.sequence.items.start[index])
                                          : node;
}

// Sets `index` to that of the string at `node` in `names`. `what` describes the string.
static Status get_choice(RuleParser *parser, const yaml_node_t *node, const char *what,
                         const char *const names[], int count, int *index, Message *message) {
  const char *text;
  *index = 0;
  TRY(get_string(parser, node, what, &text, message));
  int found = find_name_index(names, count, text);
  if (found >= 0) return *index = found, STATUS_OK;
  SCOPED(buffer_free) Buffer choices = {};
  for (int i = 0; i < count; i++) buffer_printf(&choices, "%s%s", i ? ", " : "", names[i]);
  if (choices.failed) return fail_no_memory(message);
  return FAIL_AT(parser, node->start_mark, message, "unknown %s '%.100s'; expected one of %s", what,
                 text, (const char *)choices.bytes);
}

// Sets `values`, initially null, to the values of the keys `names` in the mapping at `node`.
static Status read_mapping(RuleParser *parser, const yaml_node_t *node, const char *what,
                           const char *const names[], int count, const yaml_node_t *values[],
                           Message *message) {
  if (node->type != YAML_MAPPING_NODE)
    return FAIL_AT(parser, node->start_mark, message, "%s must be a mapping, with keys such as %s",
                   what, names[0]);
  for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
       pair < node->data.mapping.pairs.top; pair++) {
    const yaml_node_t *key = get_node(parser, pair->key);
    int index;
    TRY(get_choice(parser, key, "key", names, count, &index, message));
    if (values[index])
      return FAIL_AT(parser, key->start_mark, message,
                     "the key %s is repeated; give one list of values", names[index]);
    values[index] = get_node(parser, pair->value);
  }
  return STATUS_OK;
}

static Status read_id(RuleParser *parser, Message *message) {
  RuleSet *rules = parser->rules;
  Rule *rule = parser->rule;
  const yaml_node_t *node = parser->values[KEY_ID];
  TRY(copy_string(parser, node, "id", &rule->id, message));
  if (rule->id[strspn(rule->id, ID_BYTES)])
    return FAIL_AT(parser, node->start_mark, message,
                   "an id may contain only ASCII letters, digits and - _ . /");
  // An index can be stale after rule_set_truncate.
  size_t index = map_get(&rules->indices, rule->id);
  if (index < rules->count - 1 && strcmp(rules->rules[index].id, rule->id) == 0)
    return FAIL_AT(parser, node->start_mark, message, "the id %s is also used in %s, line %zu",
                   rule->id, rules->rules[index].path, rules->rules[index].line);
  return map_put(&rules->indices, rule->id, rules->count - 1) ? STATUS_OK : fail_no_memory(message);
}

static Status read_description(RuleParser *parser, Message *message) {
  Rule *rule = parser->rule;
  const yaml_node_t *const *values = parser->values;
  rule->message = rule->id;
  if (values[KEY_MESSAGE])
    TRY(copy_string(parser, values[KEY_MESSAGE], "message", &rule->message, message));
  int choice = SEVERITY_WARNING;
  if (values[KEY_SEVERITY])
    TRY(get_choice(parser, values[KEY_SEVERITY], "severity", SEVERITY_NAMES, SEVERITY_COUNT,
                   &choice, message));
  rule->severity = (Severity)choice;
  for (size_t i = 0; i < count_items(values[KEY_LANGUAGE]); i++) {
    TRY(get_choice(parser, get_item(parser, values[KEY_LANGUAGE], i), "language", LANGUAGE_NAMES,
                   LANGUAGE_COUNT, &choice, message));
    rule->languages |= 1U << choice;
  }
  return STATUS_OK;
}

// Compiles alternative `index` of `key`.
static Status compile_alternative(RuleParser *parser, RuleKey key, size_t index, Language language,
                                  const ElementSequence *outer, const ElementSequence **sequence,
                                  Message *message) {
  RuleSet *rules = parser->rules;
  const yaml_node_t *node = get_item(parser, parser->values[key], index);
  const char *text;
  TRY(get_string(parser, node, KEY_NAMES[key], &text, message));
  if (!ARRAY_RESERVE(rules->patterns, rules->pattern_capacity, rules->pattern_count + 1))
    return fail_no_memory(message);
  Pattern *pattern;
  size_t error_offset;
  Status status = pattern_compile_nested(text_from_string(text), language, outer, &pattern,
                                         &error_offset, message);
  if (status != STATUS_OK) {
    message_prefix(message, "%s, at byte %zu", KEY_NAMES[key], error_offset + 1);
    return add_location(parser, node->start_mark, status, message);
  }
  rules->patterns[rules->pattern_count++] = pattern;
  *sequence = &pattern->sequences[language];
  return add_compiled_size(parser, node, pattern->cost, message);
}

static Status add_branch(RuleParser *parser, RuleBranch initial, Message *message) {
  Rule *rule = parser->rule;
  if (!ARRAY_RESERVE(rule->branches, rule->branch_capacity, rule->branch_count + 1))
    return fail_no_memory(message);
  RuleBranch *branch = &rule->branches[rule->branch_count++];
  *branch = initial;
  for (ExclusionKind kind = 0; kind < EXCLUSION_COUNT; kind++) {
    RuleKey key = (RuleKey)(KEY_NOT_INSIDE + (int)kind);
    for (size_t i = 0; i < count_items(parser->values[key]); i++) {
      Exclusion exclusion = {.kind = kind};
      TRY(compile_alternative(parser, key, i, branch->language,
                              branch->inside ? branch->inside : branch->pattern,
                              &exclusion.sequence, message));
      if (!ARRAY_RESERVE(branch->exclusions, branch->exclusion_capacity,
                         branch->exclusion_count + 1))
        return fail_no_memory(message);
      branch->exclusions[branch->exclusion_count++] = exclusion;
    }
  }
  return STATUS_OK;
}

static Status compile_branches(RuleParser *parser, Language language, Message *message) {
  size_t inside_count = count_items(parser->values[KEY_INSIDE]);
  for (size_t i = 0; i < count_items(parser->values[KEY_PATTERN]); i++) {
    RuleBranch branch = {.language = language};
    TRY(compile_alternative(parser, KEY_PATTERN, i, language, nullptr, &branch.pattern, message));
    if (!inside_count) TRY(add_branch(parser, branch, message));
    for (size_t j = 0; j < inside_count; j++) {
      TRY(compile_alternative(parser, KEY_INSIDE, j, language, branch.pattern, &branch.inside,
                              message));
      TRY(add_branch(parser, branch, message));
    }
  }
  return STATUS_OK;
}

static bool has_capture(const Rule *rule, Text name) {
  for (const RuleBranch *branch = rule->branches; branch < rule->branches + rule->branch_count;
       branch++) {
    if (sequence_find_capture(branch->inside ? branch->inside : branch->pattern, name) !=
        NO_CAPTURE)
      return true;
    for (size_t i = 0; i < branch->exclusion_count; i++)
      if (sequence_find_capture(branch->exclusions[i].sequence, name) != NO_CAPTURE) return true;
  }
  return false;
}

static Status read_constraint(RuleParser *parser, const yaml_node_pair_t *pair, Message *message) {
  Rule *rule = parser->rule;
  const yaml_node_t *key = get_node(parser, pair->key), *value = get_node(parser, pair->value);
  const char *name, *regex;
  TRY(copy_string(parser, key, "where", &name, message));
  TRY(copy_string(parser, value, "where", &regex, message));
  name += strspn(name, "$");
  if (rule->constraint_count == PATTERN_MAX_CAPTURES)
    return FAIL_AT(parser, key->start_mark, message, "where may have at most %d entries",
                   PATTERN_MAX_CAPTURES);
  if (!has_capture(rule, text_from_string(name)))
    return FAIL_AT(parser, key->start_mark, message, "where: no pattern has the capture $%s", name);
  if (!ARRAY_RESERVE(rule->constraints, rule->constraint_capacity, rule->constraint_count + 1))
    return fail_no_memory(message);
  CaptureConstraint *constraint = &rule->constraints[rule->constraint_count++];
  *constraint = (CaptureConstraint){.capture_name = name};
  size_t size = strlen(regex);
  bool has_anchor =
      *regex == '^' || (regex[size - 1] == '$' && (size < 2 || regex[size - 2] != '\\'));
  Status status =
      regex_compile(text_from_string(regex), has_anchor ? REGEX_UNANCHORED : REGEX_ANCHORED,
                    &constraint->regex, nullptr, message);
  if (status != STATUS_OK) return add_location(parser, value->start_mark, status, message);
  return add_compiled_size(parser, value, regex_get_size(constraint->regex), message);
}

static Status read_constraints(RuleParser *parser, Message *message) {
  const yaml_node_t *node = parser->values[KEY_WHERE];
  if (!node) return STATUS_OK;
  if (node->type != YAML_MAPPING_NODE)
    return FAIL_AT(parser, node->start_mark, message,
                   "where must map captures to regular expressions");
  for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
       pair < node->data.mapping.pairs.top; pair++)
    TRY(read_constraint(parser, pair, message));
  return STATUS_OK;
}

static Status read_globs(RuleParser *parser, RuleKey key, TextPredicates *globs, Message *message) {
  for (size_t i = 0; i < count_items(parser->values[key]); i++) {
    const char *glob;
    TRY(get_string(parser, get_item(parser, parser->values[key], i), KEY_NAMES[key], &glob,
                   message));
    TRY(text_predicates_add(globs, PREDICATE_GLOB, text_from_string(glob), message));
    if (strncmp(glob, "**/", strlen("**/")) == 0) // also matches no directory
      TRY(text_predicates_add(globs, PREDICATE_GLOB, text_from_string(glob + strlen("**/")),
                              message));
  }
  return STATUS_OK;
}

static Status read_examples(RuleParser *parser, Message *message) {
  static const char *const NAMES[] = {"match", "no-match"};
  Rule *rule = parser->rule;
  const yaml_node_t *lists[COUNT_OF(NAMES)] = {};
  if (parser->values[KEY_TESTS])
    TRY(read_mapping(parser, parser->values[KEY_TESTS], "tests", NAMES, COUNT_OF(NAMES), lists,
                     message));
  for (size_t list = 0; list < COUNT_OF(NAMES); list++) {
    for (size_t i = 0; i < count_items(lists[list]); i++) {
      const yaml_node_t *node = get_item(parser, lists[list], i);
      RuleExample example = {.line = node->start_mark.line + 1, .expects_finding = list == 0};
      TRY(copy_string(parser, node, NAMES[list], &example.source, message));
      if (!ARRAY_RESERVE(rule->examples, rule->example_capacity, rule->example_count + 1))
        return fail_no_memory(message);
      rule->examples[rule->example_count++] = example;
    }
  }
  return STATUS_OK;
}

static Status check_required_values(const RuleParser *parser, const yaml_node_t *root,
                                    Message *message) {
  for (RuleKey key = 0; key < KEY_COUNT; key++) {
    const yaml_node_t *value = parser->values[key];
    bool is_required = key == KEY_ID || key == KEY_LANGUAGE || key == KEY_PATTERN;
    if (is_required && !value)
      return FAIL_AT(parser, root->start_mark, message, "the rule lacks the key %s",
                     KEY_NAMES[key]);
    if (value && !count_items(value) && (is_required || key == KEY_INSIDE || key == KEY_PATHS))
      return FAIL_AT(parser, value->start_mark, message, "%s is an empty list", KEY_NAMES[key]);
    if (count_items(value) > RULE_MAX_ALTERNATIVES)
      return FAIL_AT(parser, value->start_mark, message, "%s may have at most %d items",
                     KEY_NAMES[key], RULE_MAX_ALTERNATIVES);
  }
  return STATUS_OK;
}

static Status read_rule(RuleParser *parser, const yaml_node_t *root, Message *message) {
  RuleSet *rules = parser->rules;
  memset(parser->values, 0, sizeof parser->values);
  TRY(read_mapping(parser, root, "a rule", KEY_NAMES, KEY_COUNT, parser->values, message));
  TRY(check_required_values(parser, root, message));
  if (!ARRAY_RESERVE(rules->rules, rules->capacity, rules->count + 1))
    return fail_no_memory(message);
  Rule *rule = parser->rule = &rules->rules[rules->count++];
  *rule = (Rule){.path = parser->path, .line = root->start_mark.line + 1};
  TRY(read_id(parser, message));
  TRY(read_description(parser, message));
  for (Language language = 0; language < LANGUAGE_COUNT; language++)
    if (rule->languages >> language & 1) TRY(compile_branches(parser, language, message));
  TRY(read_constraints(parser, message));
  TRY(read_globs(parser, KEY_PATHS, &rule->paths, message));
  TRY(read_globs(parser, KEY_EXCLUDE, &rule->excludes, message));
  return read_examples(parser, message);
}

static Status open_yaml(yaml_parser_t *yaml, Text text, Message *message) {
  if (!yaml_parser_initialize(yaml)) return fail_no_memory(message);
  yaml_parser_set_input_string(yaml, text.size ? text.bytes : (const uint8_t *)"", text.size);
  return STATUS_OK;
}

static Status report_yaml_error(const RuleParser *parser, const yaml_parser_t *yaml, Text text,
                                Message *message) {
  if (yaml->error == YAML_MEMORY_ERROR) return fail_no_memory(message);
  yaml_mark_t mark = yaml->problem_mark;
  bool is_encoding_error = yaml->error == YAML_READER_ERROR; // which has only a byte offset
  for (size_t i = 0; is_encoding_error && i < min_size(yaml->problem_offset, text.size); i++)
    mark.line += text.bytes[i] == '\n';
  return FAIL_AT(parser, mark, message, "invalid YAML: %s%s", yaml->problem ? yaml->problem : "",
                 is_encoding_error ? "" : QUOTING_HINT);
}

static Status check_yaml_limits(const RuleParser *parser, Text text, Message *message) {
  SCOPED(yaml_parser_delete) yaml_parser_t yaml = {};
  TRY(open_yaml(&yaml, text, message));
  for (size_t depth = 0, anchor_count = 0;;) {
    SCOPED(yaml_event_delete) yaml_event_t event = {};
    if (!yaml_parser_parse(&yaml, &event)) return report_yaml_error(parser, &yaml, text, message);
    if (event.type == YAML_STREAM_END_EVENT) return STATUS_OK;
    if (event.type == YAML_DOCUMENT_START_EVENT) anchor_count = 0;
    depth += event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT;
    depth -= event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT;
    anchor_count += (event.type == YAML_SCALAR_EVENT && event.data.scalar.anchor) ||
                    (event.type == YAML_SEQUENCE_START_EVENT && event.data.sequence_start.anchor) ||
                    (event.type == YAML_MAPPING_START_EVENT && event.data.mapping_start.anchor);
    if (depth > MAX_YAML_DEPTH || anchor_count > MAX_YAML_ANCHORS)
      return FAIL_AT(parser, event.start_mark, message,
                     "a rule may have at most %d levels of nesting and %d anchors", MAX_YAML_DEPTH,
                     MAX_YAML_ANCHORS);
  }
}

static Status read_documents(RuleParser *parser, Text text, Message *message) {
  TRY(check_yaml_limits(parser, text, message));
  SCOPED(yaml_parser_delete) yaml_parser_t yaml = {};
  TRY(open_yaml(&yaml, text, message));
  for (bool is_last = false; !is_last;) {
    if (!yaml_parser_load(&yaml, &parser->document))
      return report_yaml_error(parser, &yaml, text, message);
    const yaml_node_t *root = yaml_document_get_root_node(&parser->document);
    is_last = !root;
    bool is_empty = !root || (root->type == YAML_SCALAR_NODE && !root->data.scalar.length);
    Status status = is_empty ? STATUS_OK : read_rule(parser, root, message);
    yaml_document_delete(&parser->document);
    TRY(status);
  }
  return STATUS_OK;
}

Status rule_set_parse(RuleSet *rules, const char *path, Text text, Message *message) {
  RuleParser parser = {rules, .path = arena_copy(&rules->strings, path, strlen(path))};
  if (!parser.path) return fail_no_memory(message);
  size_t previous_count = rules->count;
  Status status = read_documents(&parser, text, message);
  if (status != STATUS_OK) rule_set_truncate(rules, previous_count);
  if (status != STATUS_OK || rules->count > previous_count) return status;
  return fail(message, STATUS_USAGE, "%s: the file has no rule", path);
}
