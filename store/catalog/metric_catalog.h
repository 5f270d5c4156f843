// The record of which metrics a database has, how each is defined, and which packages may lack
// values. It consists of these rows of `marks`:
//
//   "metric NAME"          the key of its metrics file, or NULL if the definition is unknown
//   "metrics file KEY"     the text of that file
//   "unmeasured PACKAGE"   the package was published after the last measurement
//
// The functions that write require an open transaction.
#pragma once

#include "base/memory.h"
#include "store/catalog/database.h"

// () -> (name, key or NULL), including the metrics of a database that has only their values.
constexpr char SQL_METRIC_NAMES[] =
    "SELECT substr(name, 8), value FROM marks WHERE name GLOB 'metric *' UNION ALL"
    " SELECT DISTINCT name, NULL FROM metrics"
    " WHERE 'metric ' || name NOT IN (SELECT name FROM marks WHERE name GLOB 'metric *')";
// (name) -> (key), or no row if the definition is unknown.
constexpr char SQL_METRIC_KEY[] =
    "SELECT value FROM main.marks WHERE name = 'metric ' || ? AND value NOTNULL";
// () -> (the names of the metrics whose definition is unknown, comma-separated)
constexpr char SQL_UNDEFINED_METRICS[] = "SELECT group_concat(substr(name, 8), ', ') FROM marks"
                                         " WHERE name GLOB 'metric *' AND value ISNULL";
// () -> (the number of metrics with a stored definition)
constexpr char SQL_DEFINED_METRIC_COUNT[] =
    "SELECT count(value) FROM main.marks WHERE name GLOB 'metric *'";
// (text) -> (whether it is the only stored metrics file)
constexpr char SQL_IS_ONLY_METRICS_FILE[] =
    "SELECT min(value = ?) FROM marks WHERE name GLOB 'metrics file *'";
// (key) -> (the next greater key, its text)
constexpr char SQL_NEXT_METRICS_FILE[] =
    "SELECT substr(name, 14), value FROM marks WHERE name > 'metrics file ' || ?"
    " AND name GLOB 'metrics file *' ORDER BY name LIMIT 1";

// Records the names of metrics that have values but no catalog row. Takes constant time unless the
// catalog is empty and there are values.
Status metric_catalog_open(Database *database, bool *has_metrics, Message *message);

// Makes `text` the definition of the metrics in `names`, a JSON array, and deletes their values. If
// `replace`, also deletes every other metric.
Status metric_catalog_define(Database *database, const char *key, const char *text,
                             const char *names, bool replace, Message *message);

// Adds the metrics of `source` to the catalog. Where the two definitions differ, that of `database`
// is retained, the values are deleted, and the name is appended to `conflicts`.
Status metric_catalog_import(Database *database, Database *source, Buffer *conflicts,
                             Message *message);

// Call these around the replacement of package `name`, if `has_metrics`. Its files retain their
// values if their path and content are unchanged, and it is marked as unmeasured.
Status metric_catalog_save_package(Database *database, const char *name, Message *message);
Status metric_catalog_restore_package(Database *database, const char *name, int64_t package_id,
                                      Message *message);

// Lists the files of unmeasured packages that lack a value of a metric with `key`. A null `key`
// selects the metrics whose definition is unknown.
Status metric_catalog_list_incomplete(Database *database, const char *key, IdList *files,
                                      Message *message);
Status metric_catalog_delete_values(Database *database, const char *key, int64_t file_id,
                                    Message *message);
// These apply to every package.
Status metric_catalog_set_unmeasured(Database *database, Message *message);
Status metric_catalog_clear_unmeasured(Database *database, Message *message);
