#include "cli/report/report.h"

#include "base/atomic_file.h"

#include <limits.h>
#include <sys/stat.h>

static const struct {
  const char *name;
  void (*render)(Buffer *text, const RegressionReport *report);
} REPORTS[] = {
    {"junit.xml", render_junit},    {"report.json", render_json}, {"report.sarif", render_sarif},
    {"report.md", render_markdown}, {"report.html", render_html},
};

typedef struct {
  char text[PATH_MAX + 1]; // one extra byte, so that a truncated path is still too long to open
} ReportPath;

static ReportPath join_path(const char *directory, const char *name) {
  ReportPath path;
  snprintf(path.text, sizeof path.text, "%s/%s", directory, name);
  return path;
}

static Status fail_report_path(const char *path, Message *message) {
  return fail(message, STATUS_IO, "--report: %s: %s", path, strerror(errno));
}

Status reports_prepare(const char *directory, Message *message) {
  if (!*directory) return fail(message, STATUS_USAGE, "--report needs the name of a directory");
  ReportPath path = join_path(directory, "");
  for (char *slash = path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    if (mkdir(path.text, 0777) != 0 && errno != EEXIST) return fail_report_path(path.text, message);
  }
  if (access(path.text, W_OK | X_OK) != 0) return fail_report_path(directory, message);
  for (size_t i = 0; i < COUNT_OF(REPORTS); i++) {
    path = join_path(directory, REPORTS[i].name);
    if (unlink(path.text) != 0 && errno != ENOENT) return fail_report_path(path.text, message);
  }
  return STATUS_OK;
}

static Status write_report_file(const char *path, const Buffer *text, Message *message) {
  SCOPED(atomic_file_close) AtomicFile file = {};
  TRY(atomic_file_open(&file, path, message));
  fwrite(text->bytes, 1, text->size, file.stream);
  return atomic_file_commit(&file, message);
}

Status reports_write(const char *directory, const RegressionReport *report, Message *message) {
  SCOPED(buffer_free) Buffer text = {};
  for (size_t i = 0; i < COUNT_OF(REPORTS); i++) {
    text.size = 0;
    REPORTS[i].render(&text, report);
    if (text.failed) return fail_no_memory(message);
    ReportPath path = join_path(directory, REPORTS[i].name);
    TRY_WITH_PREFIX(write_report_file(path.text, &text, message), message, "--report");
  }
  return STATUS_OK;
}
