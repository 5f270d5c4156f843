// The HTML report: one self-contained page, whose Content-Security-Policy forbids scripts.
#include "base/utf8.h"
#include "cli/report/report.h"

enum {
  MAX_HTML_FINDINGS = 500, // per group
  MAX_HTML_PACKAGE_FINDINGS = 50,
  MAX_EXPANDED_FINDINGS = 20, // packages after this many findings are initially collapsed
  MAX_HTML_CHANGES = 500,
  MAX_EXPANDED_CHANGES = 20,
};

constexpr char HTML_HEAD[] = "<!DOCTYPE html>\n<html lang=en>\n<head>\n<meta charset=utf-8>\n"
                             "<meta http-equiv=Content-Security-Policy"
                             " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
                             "<meta name=viewport content='width=device-width, initial-scale=1'>\n";

constexpr char HTML_STYLE[] =
    ":root{color-scheme:light dark;--page:#fff;--panel:#f5f6f8;--rule:#d9dde3;--ink:#1c2128;"
    "--faint:#5b6470;--good:#1a7f37;--bad:#c62828;--plot:#1f66c9;--mark:#ffd966}\n"
    "@media(prefers-color-scheme:dark){:root{--page:#14171c;--panel:#1e232b;--rule:#363d48;"
    "--ink:#e4e8ee;--faint:#9aa4b1;--good:#56d364;--bad:#ff7b72;--plot:#6cb0ff;--mark:#7a5c00}}\n"
    "body{max-width:64rem;margin:0 auto;padding:1.5rem;background:var(--page);color:var(--ink);"
    "font:15px/1.5 system-ui,sans-serif;overflow-wrap:anywhere}\n"
    "header{padding:1rem 1.25rem;border-left:6px solid;border-radius:4px;background:var(--panel)}\n"
    "header p{margin:0;color:var(--ink)}h1{margin:0;font-size:2rem}\n"
    "h2{margin:2rem 0 .5rem;padding-bottom:.25rem;border-bottom:1px solid var(--rule);"
    "font-size:1.2rem}h3{margin:1.5rem 0 .5rem;font-size:1rem}\n"
    ".good{color:var(--good)}.bad{color:var(--bad)}.faint,header "
    ".faint,dt,thead{color:var(--faint)}\n"
    "a{color:inherit}code,pre{font:13px/1.5 ui-monospace,monospace;white-space:pre-wrap;margin:0}\n"
    "dl{display:grid;grid-template-columns:5.5rem 1fr;gap:.15rem .75rem;margin:.4rem 0 0;"
    "align-items:baseline}dd{margin:0;min-width:0}\n"
    "table{width:100%;border-collapse:collapse}th{font-weight:normal}\n"
    "th,td{padding:.25rem .5rem;border-bottom:1px solid var(--panel);text-align:right;"
    "white-space:nowrap}\n"
    "tr>:first-child{width:60%;padding-left:0;text-align:left;white-space:normal}\n"
    "tr.new>:nth-child(-n+2){color:var(--bad);font-weight:600}\n"
    "details{margin:.5rem 0;border:1px solid var(--rule);border-radius:4px}\n"
    "summary{padding:.4rem .75rem;background:var(--panel);cursor:pointer}\n"
    "details>div,details>p{margin:0;padding:.6rem .75rem;border-top:1px solid var(--rule)}\n"
    "div>code:first-child{font-weight:600;margin-right:.5rem}\n"
    "div>pre{margin-top:.4rem;padding:.4rem .6rem;border-radius:4px;background:var(--panel)}\n"
    "mark{background:var(--mark);color:inherit}.command{user-select:all}\n"
    ".changes{grid-template-columns:8rem 1fr;margin:0}\n"
    ".plots{display:grid;grid-template-columns:repeat(auto-fit,minmax(16rem,1fr));gap:1.5rem}\n"
    "figure{margin:0}figcaption b{float:right}svg text{fill:var(--faint);font-size:11px}\n"
    ".grid{stroke:var(--rule)}.line{fill:none;stroke:var(--plot);stroke-width:1.5}\n"
    ".dashed{stroke-dasharray:3 3}.dot{fill:var(--plot)}.transparent{fill:transparent}\n"
    ".ring{fill:var(--page);stroke:var(--plot);stroke-width:1.5}\n";

static void append_header(Buffer *page, const RegressionReport *report) {
  RegressionOutcome outcome = get_regression_outcome(report);
  const char *title = REGRESSION_OUTCOME_TITLES[outcome], *date = report->statistics.started_at;
  buffer_printf(
      page,
      "%s<title>%s: lexmill regress, %.10s</title>\n<style>\n%s</style>\n</head>\n<body>\n"
      "<header class=%s>\n<p class=faint>lexmill regress, %s, baseline <code>",
      HTML_HEAD, title, date, HTML_STYLE, is_failure_outcome(outcome) ? "bad" : "good", date);
  append_markup_text(page, report->baseline, "</code></p>\n");
  buffer_printf(page, "<h1>%s</h1>\n<p>%s</p>\n</header>\n", title,
                format_outcome_reason(report).text);
}

static void append_coverage(Buffer *page, const RegressionReport *report) {
  Message coverage[COVERAGE_FIELD_COUNT];
  format_coverage(report, coverage);
  buffer_printf(page, "<h2>Coverage</h2>\n<dl>\n");
  for (int i = 0; i < COVERAGE_FIELD_COUNT; i++) {
    buffer_printf(page, "<dt>%s</dt><dd>", COVERAGE_LABELS[i]);
    append_markup_text(page, coverage[i].text, "</dd>\n");
  }
  buffer_printf(page, "</dl>\n");
}

static void append_classes(Buffer *page, const ClassTotals *totals) {
  if (!totals->file_counts[CLASS_TOTAL_ALL]) return;
  buffer_printf(page, "<table>\n<thead><tr><th>File class</th><th>Files</th><th>Share</th>"
                      "<th>Tokens</th><th>Share</th></tr></thead>\n");
  for (ClassTotalKind kind = CLASS_TOTAL_ALL + 1; kind < CLASS_TOTAL_COUNT; kind++)
    if (totals->file_counts[kind])
      buffer_printf(page,
                    "<tr><td>%s</td><td>%s</td><td>%.1f%%</td><td>%s</td><td>%.1f%%</td></tr>\n",
                    CLASS_TOTAL_LABELS[kind], format_number(totals->file_counts[kind]).text,
                    get_class_percentage(totals->file_counts, kind),
                    format_number(totals->token_counts[kind]).text,
                    get_class_percentage(totals->token_counts, kind));
  buffer_printf(page, "</table>\n");
}

// In these functions, `text` is scratch space for terminal-escaped text pending HTML escaping.
static void append_overview(Buffer *page, Buffer *text, const RegressionReport *report) {
  buffer_printf(page, "<table>\n<thead><tr><th>Cause</th><th>New</th><th>In the baseline too</th>"
                      "<th>Cleared</th></tr></thead>\n");
  for (size_t i = 0; i < report->group_count; i++) {
    const FindingGroup *group = &report->groups[i];
    buffer_printf(page, "<tr%s><td>", group->count && !report->accepted ? " class=new" : "");
    if (group->count) buffer_printf(page, "<a href='#group-%zu'>", i);
    append_group_title(text, group);
    append_markup(page, text, group->count ? "</a></td>" : "</td>");
    if (group->skip_reason)
      buffer_printf(page, "<td colspan=3 class=faint>%s</td>", group->skip_reason);
    else if (group->cause == CAUSE_LEXICAL || group->cause == CAUSE_CHECK)
      buffer_printf(page, "<td>%s</td><td>%s</td><td>%s</td>", format_number(group->count).text,
                    format_number(group->known_count).text,
                    format_number(group->cleared_count).text);
    else
      buffer_printf(page, "<td>%s</td><td></td><td></td>", format_number(group->count).text);
    buffer_printf(page, "</tr>\n");
  }
  buffer_printf(page, "</table>\n");
}

static void append_source_line(Buffer *page, Buffer *text, const Finding *finding) {
  const char *source = finding->source;
  size_t offset = 0, size = finding->source_size;
  buffer_append_string(page, "<pre>");
  if (finding->column_marker) {
    size_t mark = finding->column_marker - 1;
    uint32_t character;
    size_t length = utf8_decode((const uint8_t *)source + mark, size - mark, &character);
    offset = mark + max_size(length, 1);
    append_source_text(text, source, mark);
    append_markup(page, text, "<mark>");
    append_source_text(text, source + mark, offset - mark);
    append_markup(page, text, "</mark>");
  }
  append_source_text(text, source + offset, size - offset);
  append_markup(page, text, "</pre>");
}

static void append_term(Buffer *page, const char *label, const char *attribute, const char *value) {
  if (!value) return;
  buffer_printf(page, "<dt>%s</dt><dd><code%s>", label, attribute);
  append_markup_text(page, value, "</code></dd>");
}

static void append_item(Buffer *page, Buffer *text, const FindingGroup *group,
                        const Finding *finding) {
  append_finding_location(text, finding, false);
  buffer_append_string(page, text->size ? "<div><code>" : "<div>");
  if (text->size) append_markup(page, text, "</code> ");
  append_markup_text(page, finding->message, "");
  if (finding->source) append_source_line(page, text, finding);
  if (finding->expected || finding->command) {
    buffer_append_string(page, "<dl>");
    append_term(page, get_expected_label(group), "", finding->expected);
    append_term(page, "current", "", finding->actual);
    append_term(page, "reproduce", " class=command", finding->command);
    buffer_append_string(page, "</dl>");
  }
  buffer_append_string(page, "</div>\n");
}

static void append_omitted_count(Buffer *page, uint64_t count, const char *suffix) {
  if (count)
    buffer_printf(page, "<p class=faint>And %s more%s.</p>\n", format_number(count).text, suffix);
}

// Appends the total, which closes the caller's <h3> heading, and then the findings by package.
static void append_findings(Buffer *page, Buffer *text, const FindingGroup *group) {
  buffer_printf(page, " <span class=faint>(%s)</span></h3>\n", format_number(group->count).text);
  size_t first = 0, displayed_count = 0, count;
  for (; first < group->listed_count && displayed_count < MAX_HTML_FINDINGS; first += count) {
    count = count_package_findings(group, first);
    const char *package = group->findings[first].package;
    buffer_printf(page, "<details%s><summary><b>",
                  displayed_count < MAX_EXPANDED_FINDINGS ? " open" : "");
    append_markup_text(page, package ? package : "The whole run", "</b> ");
    buffer_printf(page, "<span class=faint>(%s)</span></summary>\n", format_number(count).text);
    size_t item_count = min_size(count, MAX_HTML_PACKAGE_FINDINGS);
    for (size_t i = 0; i < item_count; i++)
      append_item(page, text, group, &group->findings[first + i]);
    append_omitted_count(page, count - item_count, " in this package, which report.json lists");
    buffer_printf(page, "</details>\n");
    displayed_count += item_count;
  }
  if (first < group->listed_count || group->listed_count == MAX_LISTED_ITEMS)
    append_omitted_count(page, group->count - first, "");
}

static void append_groups(Buffer *page, Buffer *text, const RegressionReport *report) {
  buffer_printf(page, "<h2>Findings</h2>\n");
  append_overview(page, text, report);
  for (size_t i = 0; i < report->group_count; i++) {
    const FindingGroup *group = &report->groups[i];
    if (!group->count) continue;
    buffer_printf(page, "<h3 id=group-%zu>", i);
    append_group_title(text, group);
    append_markup(page, text, "");
    append_findings(page, text, group);
  }
}

static void append_input_changes(Buffer *page, Buffer *text, const RegressionReport *report) {
  buffer_printf(page, "<h2>Input changes</h2>\n");
  if (!report->change_count) {
    buffer_printf(page, "<p>%s</p>\n", summarize_input_changes(report).text);
    return;
  }
  size_t displayed_count = min_size(report->listed_change_count, MAX_HTML_CHANGES);
  buffer_printf(page, "<details%s><summary>%s</summary><div><dl class=changes>\n",
                displayed_count <= MAX_EXPANDED_CHANGES ? " open" : "",
                summarize_input_changes(report).text);
  for (size_t i = 0; i < displayed_count; i++) {
    const InputChange *change = &report->changes[i];
    buffer_printf(page, "<dt>%s</dt><dd><code>", CHANGE_TITLES[change->kind]);
    append_changed_path(text, change);
    append_markup(page, text, "</code></dd>\n");
  }
  buffer_printf(page, "</dl></div>\n");
  append_omitted_count(page, report->change_count - displayed_count, "");
  buffer_printf(page, "</details>\n");
}

static void append_history(Buffer *page, const RegressionReport *report) {
  buffer_printf(page, "<h2>History</h2>\n<div class=plots>\n");
  append_plots(page, report);
  buffer_printf(page, "</div>\n<p class=faint>%s%s. Timing never affects the result.</p>\n",
                format_count(report->history_count + report->accepted, "accepted run").text,
                report->accepted ? "" : ", and the current run as a hollow marker");
}

void render_html(Buffer *page, const RegressionReport *report) {
  SCOPED(buffer_free) Buffer text = {};
  append_header(page, report);
  append_coverage(page, report);
  append_classes(page, &report->classes);
  append_history(page, report);
  append_groups(page, &text, report);
  append_input_changes(page, &text, report);
  if (report->notes.count) {
    buffer_printf(page, "<h3>New informational problems");
    append_findings(page, &text, &report->notes);
  }
  buffer_printf(page, "</body>\n</html>\n");
}
