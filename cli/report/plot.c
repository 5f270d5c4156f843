// Inline SVG plots of the accepted runs and the current run, for the HTML report.
#include "cli/report/report.h"

constexpr int PLOT_WIDTH = 320;
constexpr int PLOT_HEIGHT = 170;
constexpr int PLOT_LEFT = 56;
constexpr int PLOT_RIGHT = 310;
constexpr int PLOT_TOP = 10;
constexpr int PLOT_BOTTOM = 146;
constexpr int MAX_PLOTTED_RUNS = 1000;
constexpr int MAX_VISIBLE_DOTS = 40;
constexpr int GRID_STEPS = 2;
constexpr int LABEL_RESOLUTION = 10000;

typedef struct {
  const char *title, *unit;
  double (*get_value)(const RunStatistics *statistics);
  bool has_nonzero_origin; // run-to-run changes would be invisible on an axis from 0
} PlotSeries;

static double get_token_count(const RunStatistics *run) { return (double)run->token_count; }
static double get_finding_count(const RunStatistics *run) { return (double)run->finding_count; }

static const PlotSeries SERIES[] = {
    {"Tokens", "", get_token_count, true},
    {"Findings, old and new", "", get_finding_count, false},
    {"Throughput", " MB/s", compute_megabytes_per_second, false},
};

typedef struct {
  const RegressionReport *report;
  const PlotSeries *series;
  size_t first, count;   // range of plotted runs; the last is the current run
  double axis_min, step; // the value of the lowest grid line, and the grid spacing
} Plot;

static const RunStatistics *get_run_statistics(const Plot *plot, size_t index) {
  const RegressionReport *report = plot->report;
  return index + 1 < plot->count ? &report->history[plot->first + index] : &report->statistics;
}

static double get_plot_value(const Plot *plot, size_t index) {
  return plot->series->get_value(get_run_statistics(plot, index));
}

static double compute_x(const Plot *plot, size_t index) {
  return PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) *
                         (plot->count > 1 ? (double)index / (double)(plot->count - 1) : .5);
}

static double compute_y(const Plot *plot, double value) {
  return PLOT_BOTTOM -
         (PLOT_BOTTOM - PLOT_TOP) * (value - plot->axis_min) / (plot->step * GRID_STEPS);
}

// Selects the smallest integer step with one significant digit whose grid covers every value.
static void choose_grid(Plot *plot) {
  double min_value = plot->series->has_nonzero_origin ? get_plot_value(plot, 0) : 0, max_value = 0;
  for (size_t i = 0; i < plot->count; i++) {
    double value = get_plot_value(plot, i);
    if (value < min_value) min_value = value;
    if (value > max_value) max_value = value;
  }
  plot->step = 0;
  for (double unit = 1;;) {
    plot->step += unit;
    if (plot->step >= 10 * unit) unit *= 10;
    plot->axis_min = plot->step * (double)(uint64_t)(min_value / plot->step);
    bool labels_fit = unit * LABEL_RESOLUTION > max_value;
    if (labels_fit && plot->axis_min + plot->step * GRID_STEPS >= max_value) return;
  }
}

static void append_axes(Buffer *page, const Plot *plot) {
  for (int i = 0; i <= GRID_STEPS; i++) {
    double value = plot->axis_min + i * plot->step, y = compute_y(plot, value);
    const char *prefix = " kMGTPE";
    for (; value >= 1000 && prefix[1]; prefix++) value /= 1000;
    buffer_printf(
        page, "<path class=grid d='M%d %.1fH%d'/><text x=%d y=%.1f text-anchor=end>%g%.*s</text>",
        PLOT_LEFT, y, PLOT_RIGHT, PLOT_LEFT - 8, y + 4, value, *prefix != ' ', prefix);
  }
  if (plot->count > 1) {
    Message date;
    message_set(&date, "%.10s", get_run_statistics(plot, 0)->started_at);
    buffer_printf(page, "<text x=%d y=%d>", PLOT_LEFT, PLOT_HEIGHT - 4);
    append_markup_text(page, date.text, "</text>");
  }
  buffer_printf(page, "<text x=%.1f y=%d text-anchor=%s>current</text>",
                compute_x(plot, plot->count - 1), PLOT_HEIGHT - 4,
                plot->count > 1 ? "end" : "middle");
}

static void append_line(Buffer *page, const Plot *plot, const char *style, size_t begin,
                        size_t end) {
  buffer_printf(page, "<polyline class='%s' points='", style);
  for (size_t i = begin; i < end; i++)
    buffer_printf(page, "%.1f,%.1f ", compute_x(plot, i), compute_y(plot, get_plot_value(plot, i)));
  buffer_printf(page, "'/>");
}

static void append_value(Buffer *page, const Plot *plot, size_t index) {
  double value = get_plot_value(plot, index);
  if (*plot->series->unit)
    buffer_printf(page, "%.1f%s", value, plot->series->unit);
  else
    buffer_printf(page, "%s", format_number((uint64_t)value).text);
}

// Above MAX_VISIBLE_DOTS the markers are transparent, but still have tooltips with their values.
static void append_dots(Buffer *page, const Plot *plot) {
  for (size_t i = 0; i < plot->count; i++) {
    const char *style = plot->count > MAX_VISIBLE_DOTS ? "transparent" : "dot";
    if (i + 1 == plot->count) style = plot->report->accepted ? "dot" : "ring";
    buffer_printf(page, "<circle class=%s cx=%.1f cy=%.1f r=3><title>", style, compute_x(plot, i),
                  compute_y(plot, get_plot_value(plot, i)));
    append_markup_text(page, get_run_statistics(plot, i)->started_at, ", ");
    append_markup_text(page, get_run_statistics(plot, i)->engine, ": ");
    append_value(page, plot, i);
    buffer_printf(page, "</title></circle>");
  }
}

void append_plots(Buffer *page, const RegressionReport *report) {
  size_t history_count = min_size(report->history_count, MAX_PLOTTED_RUNS);
  for (const PlotSeries *series = SERIES; series < SERIES + COUNT_OF(SERIES); series++) {
    Plot plot = {report, series, report->history_count - history_count, .count = history_count + 1};
    choose_grid(&plot);
    buffer_printf(page, "<figure><figcaption>%s <b>", series->title);
    append_value(page, &plot, history_count);
    buffer_printf(page, "</b></figcaption><svg viewBox='0 0 %d %d' role=img aria-label='%s'>",
                  PLOT_WIDTH, PLOT_HEIGHT, series->title);
    append_axes(page, &plot);
    append_line(page, &plot, "line", 0, history_count + report->accepted);
    if (history_count && !report->accepted)
      append_line(page, &plot, "line dashed", history_count - 1, plot.count);
    append_dots(page, &plot);
    buffer_printf(page, "</svg></figure>\n");
  }
}
