#include "store/catalog/metric_catalog.h"

#include "store/catalog/queries.h"

#define IN_NAMES " IN (SELECT value FROM json_each(?))"
#define HAS_KEY " EXISTS (SELECT 1 FROM marks WHERE name = 'metric ' || x.name AND value IS ?1)"

Status metric_catalog_open(Database *database, bool *has_metrics, Message *message) {
  int64_t has_catalog, has_values;
  TRY(QUERY_INTEGER(database, &has_catalog, message,
                    "SELECT 1 FROM marks WHERE name GLOB 'metric *'"));
  TRY(QUERY_INTEGER(database, &has_values, message, "SELECT 1 FROM metrics"));
  *has_metrics = has_catalog || has_values;
  if (has_catalog || !has_values) return STATUS_OK;
  return EXECUTE(database, message,
                 "INSERT INTO marks SELECT DISTINCT 'metric ' || name, NULL FROM metrics");
}

// Usually the same metrics are measured again, and then an unconditional DELETE is much faster.
static Status delete_named_values(Database *database, const char *names, Message *message) {
  int64_t has_others;
  TRY(QUERY_INTEGER(database, &has_others, message, "SELECT 1 FROM metrics WHERE name NOT" IN_NAMES,
                    sql_text(names)));
  if (!has_others) return EXECUTE(database, message, "DELETE FROM metrics");
  return EXECUTE(database, message, "DELETE FROM metrics WHERE name" IN_NAMES, sql_text(names));
}

static Status store_metrics_file(Database *database, const char *key, const char *text,
                                 Message *message) {
  return EXECUTE(database, message, "INSERT OR IGNORE INTO marks VALUES ('metrics file ' || ?, ?)",
                 sql_text(key), sql_text(text));
}

static Status delete_unused_files(Database *database, Message *message) {
  return EXECUTE(database, message,
                 "DELETE FROM marks WHERE name GLOB 'metrics file *' AND substr(name, 14) NOT IN"
                 " (SELECT value FROM marks WHERE name GLOB 'metric *' AND value NOTNULL)");
}

Status metric_catalog_define(Database *database, const char *key, const char *text,
                             const char *names, bool replace, Message *message) {
  if (replace)
    TRY(database_execute_script(
        database, "DELETE FROM metrics; DELETE FROM marks WHERE name GLOB 'metric *'", message));
  TRY(metric_catalog_open(database, &(bool){}, message));
  TRY(delete_named_values(database, names, message));
  TRY(EXECUTE(database, message,
              "REPLACE INTO marks SELECT 'metric ' || value, ? FROM json_each(?)", sql_text(key),
              sql_text(names)));
  TRY(store_metrics_file(database, key, text, message));
  return delete_unused_files(database, message);
}

// A null `key` is an unknown definition.
static Status import_metric(Database *database, const char *name, const char *key,
                            Buffer *conflicts, Message *message) {
  SCOPED_QUERY row = QUERY(database, SQL_METRIC_KEY, sql_text(name));
  bool is_defined = query_next(&row);
  bool is_equal = is_defined ? key && strcmp(key, query_get_text(&row, 0)) == 0 : !key;
  TRY(query_end(&row, message));
  if (!is_defined)
    TRY(EXECUTE(database, message, "REPLACE INTO marks VALUES ('metric ' || ?, ?)", sql_text(name),
                sql_text(key)));
  if (is_equal) return STATUS_OK;
  if (is_defined) buffer_printf(conflicts, "%s%s", conflicts->size ? ", " : "", name);
  return EXECUTE(database, message, "DELETE FROM metrics WHERE name = ?", sql_text(name));
}

Status metric_catalog_import(Database *database, Database *source, Buffer *conflicts,
                             Message *message) {
  bool has_metrics;
  TRY(metric_catalog_open(database, &has_metrics, message));
  SCOPED_QUERY metric = QUERY(source, SQL_METRIC_NAMES);
  for (; query_next(&metric); has_metrics = true) {
    const char *key = query_get_text(&metric, 1);
    TRY(import_metric(database, query_get_text(&metric, 0), *key ? key : nullptr, conflicts,
                      message));
  }
  TRY(query_end(&metric, message));
  if (!has_metrics) return STATUS_OK;
  SCOPED_QUERY file =
      QUERY(source, "SELECT substr(name, 14), value FROM marks WHERE name GLOB 'metrics file *'");
  while (query_next(&file))
    TRY(store_metrics_file(database, query_get_text(&file, 0), query_get_text(&file, 1), message));
  TRY(query_end(&file, message));
  return delete_unused_files(database, message);
}

Status metric_catalog_save_package(Database *database, const char *name, Message *message) {
  TRY(EXECUTE(database, message,
              "CREATE TEMP TABLE IF NOT EXISTS saved_metrics (path, key, name, value)"));
  return EXECUTE(database, message,
                 "INSERT INTO temp.saved_metrics SELECT m.path, c.key, x.name, x.value"
                 " FROM packages p CROSS JOIN members m CROSS" JOIN_CONTENTS " CROSS JOIN metrics x"
                 " WHERE p.name = ? AND m.package = p.id AND x.file_id = m.id",
                 sql_text(name));
}

Status metric_catalog_restore_package(Database *database, const char *name, int64_t package_id,
                                      Message *message) {
  TRY(EXECUTE(database, message,
              "INSERT OR IGNORE INTO metrics SELECT m.id, s.name, s.value"
              " FROM temp.saved_metrics s CROSS JOIN members m CROSS" JOIN_CONTENTS
              " WHERE m.package = ? AND m.path = s.path AND c.key = s.key",
              sql_integer(package_id)));
  TRY(EXECUTE(database, message, "DELETE FROM temp.saved_metrics"));
  return EXECUTE(database, message, "REPLACE INTO marks VALUES ('unmeasured ' || ?, 1)",
                 sql_text(name));
}

Status metric_catalog_list_incomplete(Database *database, const char *key, IdList *files,
                                      Message *message) {
  return QUERY_IDS(database, files, message,
                   "SELECT m.id FROM marks k CROSS JOIN packages p CROSS JOIN members m"
                   " WHERE k.name GLOB 'unmeasured *' AND p.name = substr(k.name, 12)"
                   " AND m.package = p.id"
                   " AND (SELECT count(*) FROM metrics x WHERE file_id = m.id AND" HAS_KEY ")"
                   " < (SELECT count(*) FROM marks WHERE name GLOB 'metric *' AND value IS ?1)"
                   " ORDER BY m.id",
                   sql_text(key));
}

Status metric_catalog_delete_values(Database *database, const char *key, int64_t file_id,
                                    Message *message) {
  return EXECUTE(database, message, "DELETE FROM metrics AS x WHERE file_id = ?2 AND" HAS_KEY,
                 sql_text(key), sql_integer(file_id));
}

Status metric_catalog_set_unmeasured(Database *database, Message *message) {
  bool has_metrics;
  TRY(metric_catalog_open(database, &has_metrics, message));
  if (!has_metrics) return STATUS_OK;
  return EXECUTE(database, message,
                 "REPLACE INTO marks SELECT 'unmeasured ' || name, 1 FROM packages");
}

Status metric_catalog_clear_unmeasured(Database *database, Message *message) {
  return EXECUTE(database, message, "DELETE FROM marks WHERE name GLOB 'unmeasured *'");
}
