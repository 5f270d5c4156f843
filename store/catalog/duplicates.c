#include "store/catalog/duplicates.h"

#include "store/catalog/queries.h"

// SQLite stores this text, which identifies the table as lexmill's.
constexpr char CREATE_DUPLICATES[] =
    "CREATE TABLE duplicates ( -- filled by lexmill dedup; dropped when the files change\n"
    "  file_id INTEGER PRIMARY KEY, cluster_id INTEGER NOT NULL, keep INTEGER NOT NULL)";

Status duplicates_check_exists(Database *database, bool *exists, Message *message) {
  int64_t count;
  TRY(QUERY_INTEGER(database, &count, message, "SELECT 1 FROM main.sqlite_master WHERE sql = ?",
                    sql_text(CREATE_DUPLICATES)));
  *exists = count != 0;
  return STATUS_OK;
}

Status duplicates_create_table(Database *database, Message *message) {
  return database_execute_script(database, CREATE_DUPLICATES, message);
}

Status duplicates_begin_update(Database *database, Message *message) {
  bool exists;
  TRY(duplicates_check_exists(database, &exists, message));
  if (!exists)
    TRY_WITH_PREFIX(duplicates_create_table(database, message), message,
                    "cannot create the table duplicates; rename or drop any object of that name");
  return database_execute_script(
      database, "CREATE TEMP TABLE clustered (content INTEGER PRIMARY KEY, cluster INTEGER)",
      message);
}

Status duplicates_add_content(Database *database, int64_t content, int64_t cluster,
                              Message *message) {
  return EXECUTE(database, message, "INSERT INTO temp.clustered VALUES (?, ?)",
                 sql_integer(content), sql_integer(cluster));
}

// `keep` and `cluster_id` follow from the names, so they do not depend on the order of ingestion.
Status duplicates_end_update(Database *database, Message *message) {
  return database_execute_script(
      database,
      "DELETE FROM main.duplicates;"
      "INSERT INTO main.duplicates"
      " SELECT id, dense_rank() OVER (ORDER BY first_ordinal), ordinal = first_ordinal FROM"
      " (SELECT id, ordinal, min(ordinal) OVER (PARTITION BY cluster) AS first_ordinal FROM"
      "  (SELECT m.id, c.cluster, row_number() OVER (ORDER BY p.name, m.path) AS ordinal"
      "   FROM temp.clustered c CROSS JOIN main.members m"
      "   ON m.id >= c.content * " SQL_STRIDE " AND m.id < (c.content + 1) * " SQL_STRIDE
      "   CROSS JOIN main.packages p ON p.id = m.package)) ORDER BY id;"
      "DROP TABLE temp.clustered",
      message);
}

Status duplicates_invalidate(Database *database, Message *message) {
  bool exists;
  TRY(duplicates_check_exists(database, &exists, message));
  return exists ? database_execute_script(database, "DROP TABLE main.duplicates", message)
                : STATUS_OK;
}

Status duplicates_list_copies(Database *database, IdList *files, Message *message) {
  bool exists;
  TRY(duplicates_check_exists(database, &exists, message));
  if (!exists) return fail(message, STATUS_USAGE, "%s", MISSING_DUPLICATES_ERROR);
  return QUERY_IDS(database, files, message,
                   "SELECT file_id FROM main.duplicates WHERE NOT keep ORDER BY file_id");
}
