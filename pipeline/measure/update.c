#include "pipeline/measure/update.h"

#include "pipeline/measure/measure.h"
#include "store/catalog/metric_catalog.h"
#include "store/catalog/open.h"

#include <sys/stat.h>

static void send_note(const MetricUpdateRequest *request, const Message *note) {
  if (request->on_note) request->on_note(request->context, note->text);
}

// Disables the metrics that a later metrics file has redefined.
static Status disable_redefined(Database *database, const char *key, Metrics *metrics,
                                Message *message) {
  for (size_t i = 0; i < metrics->definition_count; i++) {
    MetricDefinition *definition = &metrics->definitions[i];
    SCOPED_QUERY row = QUERY(database, SQL_METRIC_KEY, sql_text(definition->name));
    if (!query_next(&row) || strcmp(query_get_text(&row, 0), key) != 0)
      definition->output = NO_OUTPUT;
    TRY(query_end(&row, message));
  }
  return STATUS_OK;
}

static Status apply_metrics_file(Database *database, const char *key, const char *text,
                                 const MetricUpdateRequest *request, Message *message) {
  SCOPED(id_list_free) IdList files = {};
  TRY(metric_catalog_list_incomplete(database, key, &files, message));
  if (!files.count) return STATUS_OK;
  SCOPED(metrics_free) Metrics metrics = {};
  TRY_WITH_PREFIX(metrics_parse(&metrics, text, message), message, "a stored metrics file");
  TRY_WITH_PREFIX(metrics_validate(&metrics, ENGINE_CPU, message), message,
                  "a stored metrics file");
  TRY(disable_redefined(database, key, &metrics, message));
  for (size_t i = 0; i < files.count; i++)
    TRY(metric_catalog_delete_values(database, key, files.ids[i], message));
  MeasureRequest measurement = {ENGINE_CPU, request->jobs, .stop = request->stop};
  TRY(measure_files(&metrics, &measurement, database, &files, message));
  Message note;
  message_set(&note, "computed from the stored definitions for %zu file%s", files.count,
              files.count == 1 ? "" : "s");
  send_note(request, &note);
  return STATUS_OK;
}

static Status apply_metrics_files(Database *database, const MetricUpdateRequest *request,
                                  Message *message) {
  for (Message key = {};;) {
    Message previous_key = key;
    SCOPED_QUERY row = QUERY(database, SQL_NEXT_METRICS_FILE, sql_text(previous_key.text));
    if (!query_next(&row)) return query_end(&row, message);
    message_set(&key, "%s", query_get_text(&row, 0));
    SCOPED_FREE char *text = strdup(query_get_text(&row, 1));
    TRY(query_end(&row, message));
    if (!text) return fail_no_memory(message);
    TRY(apply_metrics_file(database, key.text, text, request, message));
  }
}

static Status report_undefined(Database *database, const MetricUpdateRequest *request,
                               Message *message) {
  SCOPED_QUERY names = QUERY(database, SQL_UNDEFINED_METRICS);
  if (!query_next(&names) || !*query_get_text(&names, 0)) return query_end(&names, message);
  SCOPED(id_list_free) IdList files = {};
  TRY(metric_catalog_list_incomplete(database, nullptr, &files, message));
  Message note;
  message_set(&note,
              "missing for %zu file%s until they are measured again, since the database has no "
              "definition of: %s",
              files.count, files.count == 1 ? "" : "s", query_get_text(&names, 0));
  if (files.count) send_note(request, &note);
  return STATUS_OK;
}

Status metrics_update(Writer *writer, const MetricUpdateRequest *request, Message *message) {
  Database *database;
  bool has_metrics;
  TRY(writer_get_database(writer, &database, message));
  TRY(metric_catalog_open(database, &has_metrics, message));
  if (!has_metrics) return STATUS_OK;
  TRY(writer_commit(writer, message)); // publishes the queued packages
  TRY(writer_get_database(writer, &database, message));
  TRY(apply_metrics_files(database, request, message));
  TRY(report_undefined(database, request, message));
  return metric_catalog_clear_unmeasured(database, message);
}

static Status import_database(Database *database, const char *path,
                              const MetricUpdateRequest *request, Message *message) {
  SCOPED(store_close) Database source = {};
  SCOPED(buffer_free) Buffer conflicts = {};
  TRY(store_open(path, &source, message));
  TRY(metric_catalog_import(database, &source, &conflicts, message));
  if (conflicts.failed) return fail_no_memory(message);
  if (!conflicts.size) return STATUS_OK;
  Message note;
  message_set(&note, "%s used another metrics file; the earlier definition is retained for: %s",
              path, (const char *)conflicts.bytes);
  send_note(request, &note);
  return STATUS_OK;
}

static bool is_same_inode(const char *a, const char *b) {
  struct stat first, second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

Status metrics_import(Writer *writer, const char *const *paths, size_t path_count,
                      const MetricUpdateRequest *request, Message *message) {
  Database *database;
  TRY(writer_get_database(writer, &database, message));
  for (size_t i = 0; i < path_count; i++)
    if (!is_same_inode(paths[i], sqlite3_db_filename(database->connection, "main")))
      TRY(import_database(database, paths[i], request, message));
  TRY(metric_catalog_set_unmeasured(database, message));
  return metrics_update(writer, request, message);
}
