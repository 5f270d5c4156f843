#include "cli/report/sarif.h"

#include "base/json.h"
#include "cli/report/report.h"

#include <ctype.h>
#include <inttypes.h>

#define LOG_START                                                                                  \
  "{\"$schema\":\"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"             \
  "sarif-schema-2.1.0.json\",\"version\":\"2.1.0\",\"runs\":[{"                                    \
  "\"columnKind\":\"unicodeCodePoints\",\"tool\":{\"driver\":{\"name\":\"lexmill\","               \
  "\"version\":\"" LEXMILL_VERSION "\",\"rules\":["
#define RESULTS_START "\n]}},\"results\":["

static void append_string(Buffer *text, const char *prefix, const char *value) {
  buffer_printf(text, "%s\"", prefix);
  json_append_escaped(text, value, strlen(value));
  buffer_append_string(text, "\"");
}

// Appends a message object. Viewers render [text](target) as a link, unless its brackets are
// escaped (section 3.11.6 of the standard).
static void append_message(Buffer *text, const char *key, const char *value) {
  buffer_printf(text, ",\"%s\":{\"text\":\"", key);
  for (const char *escaped = strstr(value, "](") ? "[]\\" : ""; *value;) {
    size_t size = strcspn(value, escaped);
    if (!size) buffer_append_string(text, "\\\\");
    size = max_size(size, 1);
    json_append_escaped(text, value, size);
    value += size;
  }
  buffer_append_string(text, "\"}");
}

// Appends `path` as a relative URI reference.
static void append_uri(Buffer *text, const char *path) {
  for (path += strspn(path, "/"); *path; path++) {
    uint8_t byte = (uint8_t)*path;
    bool is_plain = (byte < 0x80 && isalnum(byte)) || strchr("-._~/", byte);
    buffer_printf(text, is_plain ? "%c" : "%%%02X", byte);
  }
}

static void append_location(Buffer *text, const SarifResult *result) {
  buffer_append_string(text,
                       ",\"locations\":[{\"physicalLocation\":{\"artifactLocation\":{\"uri\":\"");
  append_uri(text, result->path);
  buffer_append_string(text, "\"");
  if (result->package) append_string(text, ",\"uriBaseId\":", result->package);
  buffer_append_string(text, "}");
  if (result->line) {
    buffer_printf(text, ",\"region\":{\"startLine\":%" PRIu32, result->line);
    if (result->character_col)
      buffer_printf(text, ",\"startColumn\":%" PRIu32, result->character_col);
    if (result->end_line) buffer_printf(text, ",\"endLine\":%" PRIu32, result->end_line);
    buffer_append_string(text, "}");
  }
  buffer_append_string(text, "}");
  if (result->function) {
    append_string(text,
                  ",\"logicalLocations\":[{\"kind\":\"function\",\"name\":", result->function);
    buffer_append_string(text, "}]");
  }
  buffer_append_string(text, "}]");
}

void sarif_add_rule(SarifLog *log, const char *id, const char *level, const char *description) {
  append_string(log->text, log->rule_count++ ? ",\n{\"id\":" : LOG_START "\n{\"id\":", id);
  append_message(log->text, "shortDescription", description);
  append_string(log->text, ",\"defaultConfiguration\":{\"level\":", level);
  buffer_append_string(log->text, "}}");
}

static void begin_results(SarifLog *log) {
  buffer_append_string(log->text, log->rule_count ? RESULTS_START : LOG_START RESULTS_START);
}

void sarif_add_result(SarifLog *log, const SarifResult *result) {
  Buffer *text = log->text;
  if (!log->result_count) begin_results(log);
  append_string(text, log->result_count++ ? ",\n{\"ruleId\":" : "\n{\"ruleId\":", result->rule_id);
  append_string(text, ",\"level\":", result->level);
  append_message(text, "message", result->message);
  if (result->path) append_location(text, result);
  if (result->fingerprint)
    buffer_printf(text, ",\"partialFingerprints\":{\"lexmill/v1\":\"%016" PRIx64 "\"}",
                  result->fingerprint);
  if (result->is_new) buffer_append_string(text, ",\"baselineState\":\"new\"");
  if (result->package) {
    append_string(text, ",\"properties\":{\"package\":", result->package);
    buffer_append_string(text, "}");
  }
  buffer_append_string(text, "}");
}

void sarif_finish(SarifLog *log, bool is_complete) {
  if (!log->result_count) begin_results(log);
  buffer_printf(log->text, "\n],\"invocations\":[{\"executionSuccessful\":%s}]}]}\n",
                is_complete ? "true" : "false");
}

static const char *get_rule_id(const FindingGroup *group) {
  return group->check ? group->check : CAUSE_NAMES[group->cause];
}

static const char *get_level(const FindingGroup *group) {
  return group->severity ? group->severity : "error";
}

// Whether an earlier group has the same id, as gets.sql and the rule `gets` have.
static bool is_duplicate_rule(const RegressionReport *report, const FindingGroup *group) {
  for (const FindingGroup *other = report->groups; other < group; other++)
    if (strcmp(get_rule_id(other), get_rule_id(group)) == 0) return true;
  return false;
}

void render_sarif(Buffer *json, const RegressionReport *report) {
  SarifLog log = {.text = json};
  const FindingGroup *end = report->groups + report->group_count;
  bool is_complete = true;
  for (const FindingGroup *group = report->groups; group < end; group++) {
    if (!is_duplicate_rule(report, group))
      sarif_add_rule(&log, get_rule_id(group), get_level(group),
                     group->check ? group->check : CAUSE_TITLES[group->cause]);
    is_complete &= group->cause != CAUSE_BROKEN_CHECK || !group->count;
  }
  for (const FindingGroup *group = report->groups; group < end; group++) {
    SarifResult common = {get_rule_id(group), get_level(group), .is_new = true};
    for (size_t i = 0; i < group->listed_count; i++) {
      const Finding *finding = &group->findings[i];
      SarifResult result = common;
      result.message = *finding->message ? finding->message : common.rule_id;
      result.package = finding->package;
      result.path = finding->path;
      result.line = finding->line;
      result.fingerprint = finding->fingerprint;
      sarif_add_result(&log, &result);
    }
    if (group->listed_count < MAX_LISTED_ITEMS || group->count == group->listed_count) continue;
    Message remainder;
    message_set(&remainder, "%" PRIu64 " more findings are not listed",
                group->count - group->listed_count);
    common.message = remainder.text;
    sarif_add_result(&log, &common);
  }
  sarif_finish(&log, is_complete);
}
