// Renders the report of a regression run: to the console, and as five files.
//
//   TRY(reports_prepare("out", message));
//   TRY(regress_run(&request, &report, message));
//   TRY(reports_write("out", &report, message));
#pragma once

#include "cli/report/formatting.h"

// Creates `directory` and deletes the previous run's report files, so that an interrupted run
// leaves no stale result.
Status reports_prepare(const char *directory, Message *message);
// Writes each report file to `directory` atomically.
Status reports_write(const char *directory, const RegressionReport *report, Message *message);

// Prints the findings to stdout, and the summary and result to stderr.
void print_regression_report(const RegressionReport *report);

void render_html(Buffer *page, const RegressionReport *report);
void render_json(Buffer *json, const RegressionReport *report);
void render_junit(Buffer *xml, const RegressionReport *report);
void render_sarif(Buffer *json, const RegressionReport *report);
void render_markdown(Buffer *out, const RegressionReport *report);
// Appends an SVG <figure> to the HTML report for each of tokens, findings and throughput.
void append_plots(Buffer *page, const RegressionReport *report);
