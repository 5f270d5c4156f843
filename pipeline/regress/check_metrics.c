#include "pipeline/regress/check_metrics.h"

#include "store/catalog/metric_catalog.h"

#include <ctype.h>
#include <strings.h>

typedef struct {
  bool reads_metrics;
  bool reads_other_name; // a column `name` of another table, such as `macros`
} ColumnReads;

static int record_read(void *context, int action, const char *table, const char *column,
                       const char *schema, const char *view) {
  ColumnReads *reads = context;
  if (action != SQLITE_READ) return SQLITE_OK;
  bool is_temporary = schema && strcmp(schema, "temp") == 0;
  bool is_builtin_view = view && (!strcasecmp(view, "files") || !strcasecmp(view, "problems"));
  if (!is_temporary && strcasecmp(table, "metrics") == 0)
    reads->reads_metrics = true;
  else if (!is_builtin_view && strcasecmp(column, "name") == 0)
    reads->reads_other_name = true;
  return SQLITE_OK;
}

static bool is_word_byte(char byte) { return isalnum((unsigned char)byte) || byte == '_'; }

// Returns the end of the SQL token at `start`: a comment, a quoted text, a word or one byte.
static const char *skip_sql_token(const char *start) {
  if (strncmp(start, "--", 2) == 0) return strchrnul(start, '\n');
  if (strncmp(start, "/*", 2) == 0) {
    const char *end = strstr(start + 2, "*/");
    return end ? end + 2 : start + strlen(start);
  }
  const char *end = start + 1;
  if (*start == '\'' || *start == '"') {
    end = strchrnul(end, *start);
    return end + (*end != '\0');
  }
  while (is_word_byte(*start) && is_word_byte(*end)) end++;
  return end;
}

static bool is_sql_token(const char *start, const char *end, const char *text) {
  return (size_t)(end - start) == strlen(text) && strncasecmp(start, text, strlen(text)) == 0;
}

static Status require_metric(Database *database, const char *name, size_t length,
                             Message *message) {
  SCOPED_FREE char *copy = strndup(name, length);
  if (!copy) return fail_no_memory(message);
  SCOPED_QUERY row = QUERY(database, SQL_METRIC_KEY, sql_text(copy));
  if (query_next(&row)) return STATUS_OK;
  TRY(query_end(&row, message));
  return fail(message, STATUS_USAGE,
              "it reads the metric '%s', which is not computed; define it in --metrics FILE", copy);
}

// Requires the metrics in `name = 'x'`, `name IS 'x'` and `name IN ('x', 'y')`.
static Status require_named_metrics(Database *database, const char *sql, const char *sql_end,
                                    Message *message) {
  enum { OTHER, AFTER_NAME, AFTER_OPERATOR, IN_LIST } state = OTHER;
  for (const char *start = sql, *end; start < sql_end; start = end) {
    end = skip_sql_token(start);
    bool is_comment = (*start == '-' || *start == '/') && end - start > 1;
    if (is_comment || isspace((unsigned char)*start)) continue;
    if (is_sql_token(start, end, "name") || is_sql_token(start, end, "\"name\"")) {
      state = AFTER_NAME;
    } else if (state != OTHER && (*start == '=' || is_sql_token(start, end, "is") ||
                                  is_sql_token(start, end, "in"))) {
      state = AFTER_OPERATOR;
    } else if ((state == AFTER_OPERATOR && *start == '(') || (state == IN_LIST && *start == ',')) {
      state = IN_LIST;
    } else {
      bool is_operand = state >= AFTER_OPERATOR && *start == '\'' && end - start >= 2;
      if (is_operand && end[strspn(end, " \t\r\n")] != '|')
        TRY(require_metric(database, start + 1, (size_t)(end - start) - 2, message));
      if (!is_operand || state != IN_LIST) state = OTHER;
    }
  }
  return STATUS_OK;
}

Status require_check_metrics(Database *database, const char *sql, Message *message) {
  ColumnReads reads = {};
  sqlite3_stmt *statement = nullptr;
  const char *sql_end;
  sqlite3_set_authorizer(database->connection, record_read, &reads);
  int code = sqlite3_prepare_v2(database->connection, sql, -1, &statement, &sql_end);
  sqlite3_finalize(statement);
  sqlite3_set_authorizer(database->connection, nullptr, nullptr);
  if (code != SQLITE_OK || !reads.reads_metrics) return STATUS_OK;
  int64_t metric_count;
  TRY(QUERY_INTEGER(database, &metric_count, message, SQL_DEFINED_METRIC_COUNT));
  if (!metric_count)
    return fail(message, STATUS_USAGE,
                "it reads the table `metrics`, which is empty; give --metrics FILE");
  return reads.reads_other_name ? STATUS_OK
                                : require_named_metrics(database, sql, sql_end, message);
}
