#include "store/catalog/class_totals.h"

#include "base/file_class.h"
#include "store/catalog/queries.h"

const char *const CLASS_TOTAL_LABELS[CLASS_TOTAL_COUNT] = {
    "all", "generated", "vendored", "test", "c++", "objective-c", "none of these", "unclassified"};

// Returns a bit mask of ClassTotalKind.
static unsigned get_kinds(FileClasses classes) {
  unsigned kinds = 0;
  if (classes & FILE_GENERATED) kinds |= 1U << CLASS_TOTAL_GENERATED;
  if (classes & FILE_VENDORED) kinds |= 1U << CLASS_TOTAL_VENDORED;
  if (classes & FILE_TEST) kinds |= 1U << CLASS_TOTAL_TEST;
  if (classes_get_dialect(classes) == DIALECT_CXX) kinds |= 1U << CLASS_TOTAL_CXX;
  if (classes_get_dialect(classes) == DIALECT_OBJECTIVE_C) kinds |= 1U << CLASS_TOTAL_OBJECTIVE_C;
  return kinds ? kinds : 1U << CLASS_TOTAL_NONE;
}

Status class_totals_compute(Database *database, ClassTotals *totals, Message *message) {
  *totals = (ClassTotals){};
  int64_t format;
  TRY(QUERY_INTEGER(database, &format, message, "PRAGMA main.user_version"));
  SCOPED_QUERY row = QUERY(
      database,
      format == 1 ? "SELECT NULL, sum(file_count), sum(token_count) FROM main.packages"
                  : "SELECT m.classes, 1, c.token_count FROM members m NOT INDEXED" JOIN_CONTENTS);
  while (query_next(&row)) {
    unsigned kinds = sqlite3_column_type(row.statement, 0) == SQLITE_NULL
                         ? 1U << CLASS_TOTAL_UNCLASSIFIED
                         : get_kinds((FileClasses)query_get_integer(&row, 0));
    uint64_t file_count = query_get_unsigned(&row, 1), token_count = query_get_unsigned(&row, 2);
    for (ClassTotalKind kind = 0; kind < CLASS_TOTAL_COUNT; kind++) {
      if (kind != CLASS_TOTAL_ALL && !(kinds >> kind & 1)) continue;
      totals->file_counts[kind] += file_count;
      totals->token_counts[kind] += token_count;
    }
  }
  return query_end(&row, message);
}
