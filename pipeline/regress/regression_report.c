#include "pipeline/regress/regression_report.h"

#define AS_NAME(id, name, title) name,
#define AS_TITLE(id, name, title) title,
const char *const CAUSE_NAMES[] = {CAUSES(AS_NAME)};
const char *const CAUSE_TITLES[] = {CAUSES(AS_TITLE)};

void regression_free(RegressionReport *report) {
  for (size_t i = 0; i < report->group_count; i++) free(report->groups[i].findings);
  free(report->groups);
  free(report->notes.findings);
  free(report->changes);
  free(report->history);
  arena_free(&report->strings);
  *report = (RegressionReport){};
}

uint64_t regression_count_findings(const RegressionReport *report) {
  uint64_t count = 0;
  for (size_t i = 0; i < report->group_count; i++) count += report->groups[i].count;
  return count;
}

static bool check_allocation(RegressionReport *report, bool allocated) {
  report->out_of_memory |= !allocated;
  return allocated;
}

const char *regression_copy_string(RegressionReport *report, const char *text) {
  if (!text) return nullptr;
  const char *copy = arena_copy(&report->strings, text, strlen(text));
  return check_allocation(report, copy != nullptr) ? copy : "";
}

void append_escaping_nuls(Buffer *text, const uint8_t *bytes, size_t size) {
  for (size_t i = 0; i < size; i++)
    if (bytes[i])
      buffer_append(text, &bytes[i], 1);
    else
      buffer_append_string(text, "\\x00");
}

const char *regression_take_string(RegressionReport *report, Buffer *text) {
  SCOPED(buffer_free) Buffer escaped = {};
  append_escaping_nuls(&escaped, text->bytes, text->size);
  buffer_append(&escaped, "", 1);
  bool allocated = check_allocation(report, !text->failed && !escaped.failed);
  const char *copy = allocated ? regression_copy_string(report, (const char *)escaped.bytes) : "";
  text->size = 0;
  return copy;
}

void regression_add_group(RegressionReport *report, FindingCause cause, const char *check) {
  if (check_allocation(
          report, ARRAY_RESERVE(report->groups, report->group_capacity, report->group_count + 1)))
    report->groups[report->group_count++] =
        (FindingGroup){cause, .check = regression_copy_string(report, check)};
}

Finding *regression_add_finding(RegressionReport *report, FindingGroup *group, Finding finding) {
  group->count++;
  if (group->listed_count == MAX_LISTED_ITEMS ||
      !check_allocation(report,
                        ARRAY_RESERVE(group->findings, group->capacity, group->listed_count + 1)))
    return nullptr;
  finding.package = regression_copy_string(report, finding.package);
  finding.path = regression_copy_string(report, finding.path);
  finding.message = regression_copy_string(report, finding.message);
  group->findings[group->listed_count] = finding;
  return &group->findings[group->listed_count++];
}

// Returns the last UTF-8 character boundary at or before `offset`.
static size_t find_character_start(SourceLine line, size_t offset) {
  for (int i = 0; i < 3 && offset > 0 && offset < line.size && (line.bytes[offset] & 0xC0) == 0x80;
       i++)
    offset--;
  return offset;
}

Status regression_set_source_line(RegressionReport *report, Finding *finding, Snapshot *snapshot,
                                  int64_t file_id, Message *message) {
  enum { MAX_EXCERPT_BYTES = 200, BYTES_BEFORE_COLUMN = 80 };
  if (!finding || !file_id || !finding->line) return STATUS_OK;
  SourceLine line;
  Status status = snapshot_get_line(snapshot, file_id, finding->line, &line, message);
  if (status != STATUS_OK) return status == STATUS_CORRUPT ? STATUS_OK : status;
  if (line.size == 0) return STATUS_OK;

  bool has_column = finding->col > 0 && finding->col <= line.size;
  size_t start = 0;
  if (line.size > MAX_EXCERPT_BYTES && has_column && finding->col > BYTES_BEFORE_COLUMN)
    start = find_character_start(line, finding->col - BYTES_BEFORE_COLUMN);
  size_t end = find_character_start(line, min_size(start + MAX_EXCERPT_BYTES, line.size));
  SCOPED(buffer_free) Buffer text = {};
  buffer_append_string(&text, start > 0 ? "..." : "");
  while (start < end && (line.bytes[start] == ' ' || line.bytes[start] == '\t')) start++;
  if (has_column && finding->col > start) finding->column_marker = text.size + finding->col - start;
  buffer_append(&text, line.bytes + start, end - start);
  buffer_append_string(&text, end < line.size ? "..." : "");
  if (!text.failed) finding->source = arena_copy(&report->strings, text.bytes, text.size);
  if (check_allocation(report, finding->source != nullptr)) finding->source_size = text.size;
  return STATUS_OK;
}

void regression_add_change(RegressionReport *report, const DatabaseChange *change) {
  report->change_count++;
  report->version_change_count += change->old_package != nullptr;
  if (report->listed_change_count < MAX_LISTED_ITEMS &&
      check_allocation(report, ARRAY_RESERVE(report->changes, report->change_capacity,
                                             report->listed_change_count + 1)))
    report->changes[report->listed_change_count++] =
        (InputChange){change->kind, regression_copy_string(report, change->package),
                      regression_copy_string(report, change->path), change->file_count,
                      regression_copy_string(report, change->old_package)};
}

static int compare_text(const char *a, const char *b) { return strcmp(a ? a : "", b ? b : ""); }

static int compare_findings(const void *left, const void *right) {
  const Finding *a = left, *b = right;
  int order = compare_text(a->package, b->package);
  if (!order) order = compare_text(a->path, b->path);
  if (!order) order = (a->line > b->line) - (a->line < b->line);
  if (!order) order = (a->col > b->col) - (a->col < b->col);
  return order ? order : strcmp(a->message, b->message);
}

static void sort_group(FindingGroup *group) {
  if (group->listed_count)
    qsort(group->findings, group->listed_count, sizeof *group->findings, compare_findings);
}

void regression_sort_findings(RegressionReport *report) {
  for (size_t i = 0; i < report->group_count; i++) sort_group(&report->groups[i]);
  sort_group(&report->notes);
}
