#include "query/sql/plan.h"

#include "query/sql/sqlite_compat.h"
#include "query/sql/statement_traits.h"

#define AS_SYMBOL(id, symbol) symbol,
const char *const COMPARISON_SYMBOLS[COMPARE_NONE] = {COMPARISONS(AS_SYMBOL)};
#undef AS_SYMBOL

static thread_local unsigned statement_traits;

void plan_set_traits(unsigned traits) { statement_traits = traits; }
unsigned plan_get_traits() { return statement_traits; }

bool role_is_integer(TableColumnRole role) {
  return role == ROLE_FILE_ID || (role >= ROLE_SEQ && role <= ROLE_INTEGER) ||
         role == ROLE_OUTPUT_INTEGER || role == ROLE_HIDDEN;
}

int find_column_by_role(TableColumns columns, TableColumnRole role) {
  for (int i = 0; i < columns.count; i++)
    if (columns.items[i].role == role) return i;
  return -1;
}

static bool is_in_list(sqlite3_index_info *info, int term) {
  return SINCE_3_38(sqlite3_vtab_in(info, term, -1), false);
}

static bool has_literal_text(sqlite3_index_info *info, int term) {
  sqlite3_value *value = nullptr;
  return SINCE_3_38(sqlite3_vtab_rhs_value(info, term, &value) == SQLITE_OK, false) &&
         sqlite3_value_type(value) == SQLITE_TEXT;
}

// Whether `term` is reported as `=`, but could be an IN.
static bool may_be_opaque_in(sqlite3_index_info *info, int term) {
  return info->aConstraint[term].op == SQLITE_INDEX_CONSTRAINT_EQ && !is_in_list(info, term) &&
         !has_literal_text(info, term);
}

static TermComparison get_integer_comparison(sqlite3_index_info *info, int term) {
  switch (info->aConstraint[term].op) {
  case SQLITE_INDEX_CONSTRAINT_EQ: return is_in_list(info, term) ? COMPARE_IN : COMPARE_EQUAL;
  case SQLITE_INDEX_CONSTRAINT_LT: return COMPARE_LT;
  case SQLITE_INDEX_CONSTRAINT_LE: return COMPARE_LE;
  case SQLITE_INDEX_CONSTRAINT_GT: return COMPARE_GT;
  case SQLITE_INDEX_CONSTRAINT_GE: return COMPARE_GE;
  case SQLITE_INDEX_CONSTRAINT_ISNOTNULL: return COMPARE_NOT_NULL;
  default: return COMPARE_NONE;
  }
}

// SQLite does not report the collation of an IN subquery, so a list is always matched
// approximately. Nor does it for !=, but identical bytes are equal under every collation.
static TermComparison get_text_comparison(sqlite3_index_info *info, int term) {
  if ((statement_traits & STATEMENT_HAS_OPAQUE_IN) && may_be_opaque_in(info, term))
    return COMPARE_NONE;
  const char *collation = sqlite3_vtab_collation(info, term);
  bool binary = sqlite3_stricmp(collation, "BINARY") == 0;
  bool is_builtin = binary || sqlite3_stricmp(collation, "NOCASE") == 0 ||
                    sqlite3_stricmp(collation, "RTRIM") == 0;
  switch (info->aConstraint[term].op) {
  case SQLITE_INDEX_CONSTRAINT_EQ:
    if (!is_builtin) return COMPARE_NONE;
    return is_in_list(info, term) ? COMPARE_IN : binary ? COMPARE_EQUAL : COMPARE_SIMILAR;
  case SQLITE_INDEX_CONSTRAINT_IS: return binary ? COMPARE_IS : COMPARE_NONE;
  case SQLITE_INDEX_CONSTRAINT_NE: return COMPARE_NE;
  case SQLITE_INDEX_CONSTRAINT_GLOB: return COMPARE_GLOB;
  case SQLITE_INDEX_CONSTRAINT_LIKE: return COMPARE_LIKE;
  case SQLITE_INDEX_CONSTRAINT_REGEXP: return COMPARE_REGEXP;
  case SQLITE_INDEX_CONSTRAINT_ISNULL: return COMPARE_NULL;
  case SQLITE_INDEX_CONSTRAINT_ISNOTNULL: return COMPARE_NOT_NULL;
  default: return COMPARE_NONE;
  }
}

static TableColumnRole get_role(TableColumns columns, const sqlite3_index_info *info, int term) {
  int column = info->aConstraint[term].iColumn;
  return column >= 0 ? columns.items[column].role : ROLE_OUTPUT_INTEGER;
}

// Returns the term that supplies the function's argument, or -1. SQLite lists the argument after
// the terms of the WHERE clause, and evaluates those on the column's value.
static int find_argument(TableColumns columns, const sqlite3_index_info *info, bool only_usable) {
  for (int term = info->nConstraint - 1; term >= 0; term--)
    if (get_role(columns, info, term) == ROLE_ARGUMENT &&
        info->aConstraint[term].op == SQLITE_INDEX_CONSTRAINT_EQ &&
        (!only_usable || info->aConstraint[term].usable))
      return term;
  return -1;
}

static TermComparison get_comparison(TableColumns columns, sqlite3_index_info *info, int term) {
  TableColumnRole role = get_role(columns, info, term);
  if (!info->aConstraint[term].usable || (role >= ROLE_OUTPUT_TEXT && role <= ROLE_HIDDEN))
    return COMPARE_NONE;
  if (role == ROLE_ARGUMENT)
    return term == find_argument(columns, info, true) ? COMPARE_EQUAL : COMPARE_NONE;
  return role_is_integer(role) ? get_integer_comparison(info, term)
                               : get_text_comparison(info, term);
}

static void add_selectivity(PlanSelectivity *selectivity, TableColumnRole role,
                            TermComparison comparison) {
  bool equal = comparison == COMPARE_EQUAL || comparison == COMPARE_IS;
  bool is_membership = equal || comparison == COMPARE_SIMILAR || comparison == COMPARE_IN;
  bool pattern = comparison >= COMPARE_GLOB && comparison <= COMPARE_REGEXP;
  selectivity->any_term = true;
  selectivity->one_file |= role == ROLE_FILE_ID && equal;
  selectivity->one_row |= role == ROLE_SEQ && equal;
  selectivity->short_range |= role >= ROLE_SEQ && role <= ROLE_PARENT && comparison < COMPARE_GLOB;
  selectivity->exact_text |= role == ROLE_TOKEN_TEXT && is_membership;
  selectivity->text_pattern |= role == ROLE_TOKEN_TEXT && pattern;
  selectivity->one_path |= role == ROLE_PATH && equal;
  selectivity->some_files |= role <= ROLE_PATH && comparison != COMPARE_NOT_NULL;
}

// A single-file lookup runs once per row of another table, so it omits any term whose setup costs
// more than its evaluation by SQLite.
static bool is_worth_pushing_down(PlanSelectivity selectivity, TableColumnRole role,
                                  TermComparison comparison) {
  if (role == ROLE_ARGUMENT || (role_is_integer(role) && comparison != COMPARE_IN)) return true;
  if (role == ROLE_SEQ) return true;
  if (selectivity.one_row || role == ROLE_PACKAGE || role == ROLE_PATH) return false;
  return comparison != COMPARE_IN && (comparison != COMPARE_REGEXP || !selectivity.short_range);
}

// A non-literal value may have numeric affinity, which xFilter cannot detect.
static bool is_exact(sqlite3_index_info *info, int term, TableColumnRole role,
                     TermComparison comparison) {
  if (role == ROLE_ARGUMENT || comparison == COMPARE_NULL || comparison == COMPARE_NOT_NULL)
    return true;
  if (role_is_integer(role)) return comparison != COMPARE_IN || role == ROLE_FILE_ID;
  return comparison == COMPARE_EQUAL && has_literal_text(info, term);
}

int plan_select_terms(TableColumns columns, sqlite3_index_info *info,
                      PlanSelectivity *selectivity) {
  PlanSelectivity offered = {};
  for (int i = 0; i < info->nConstraint; i++) {
    TermComparison comparison = get_comparison(columns, info, i);
    if (comparison != COMPARE_NONE)
      add_selectivity(&offered, get_role(columns, info, i), comparison);
  }
  if (find_argument(columns, info, true) < 0 && find_argument(columns, info, false) >= 0)
    return SQLITE_CONSTRAINT;
  info->idxNum = (int)(info->colUsed & ((1U << MAX_TABLE_COLUMNS) - 1));
  sqlite3_str *plan = sqlite3_str_new(nullptr);
  for (int i = 0, term_count = 0; i < info->nConstraint; i++) {
    TableColumnRole role = get_role(columns, info, i);
    TermComparison comparison = get_comparison(columns, info, i);
    if (comparison == COMPARE_NONE) continue;
    if (term_count >= MAX_PLAN_TERMS - (role != ROLE_ARGUMENT)) continue;
    if (offered.one_file && !is_worth_pushing_down(offered, role, comparison)) continue;
    if (comparison == COMPARE_IN) (void)SINCE_3_38(sqlite3_vtab_in(info, i, true), 0);
    if (!role_is_integer(role) && role != ROLE_ARGUMENT && may_be_opaque_in(info, i))
      info->idxNum |= STATEMENT_HAS_OPAQUE_IN << PLAN_TRAIT_SHIFT;
    add_selectivity(selectivity, role, comparison);
    sqlite3_str_appendf(plan, "%s%s %s", term_count ? ", " : "",
                        columns.items[info->aConstraint[i].iColumn].name,
                        COMPARISON_SYMBOLS[comparison]);
    info->aConstraintUsage[i].argvIndex = ++term_count;
    info->aConstraintUsage[i].omit = is_exact(info, i, role, comparison);
  }
  selectivity->one_row &= selectivity->one_file;
  selectivity->short_range &= selectivity->one_file;
  int result = sqlite3_str_errcode(plan);
  info->idxStr = sqlite3_str_finish(plan);
  info->needToFreeIdxStr = true;
  return result;
}

bool plan_add_note(sqlite3_index_info *info, const char *name, TermComparison note) {
  char *plan = info->idxStr;
  info->idxStr =
      sqlite3_mprintf("%s%s%s %s", plan, plan && *plan ? ", " : "", name, COMPARISON_SYMBOLS[note]);
  sqlite3_free(plan);
  return info->idxStr;
}

// Returns true if rows ordered by file and seq satisfy the ORDER BY terms.
static bool is_in_order(TableColumns columns, PlanSelectivity selectivity,
                        const sqlite3_index_info *info) {
  bool file_is_fixed = selectivity.one_file;
  for (int i = 0; i < info->nOrderBy; i++) {
    if (info->aOrderBy[i].iColumn < 0 || info->aOrderBy[i].desc) return false;
    TableColumnRole role = columns.items[info->aOrderBy[i].iColumn].role;
    if (role == ROLE_FILE_ID)
      file_is_fixed = true;
    else if (!file_is_fixed || (role != ROLE_SEQ && role != ROLE_MONOTONIC))
      return false;
    if (role == ROLE_SEQ) break;
  }
  return true;
}

// These are ranks, not measurements. SQLite assumes that `files` has a million rows, ten per
// package, and multiplies a cost by the row counts of the outer loops. The values ensure that:
//   - in a self-join, the side with a lookup by file and seq is always the inner loop;
//   - in a join with `files`, a token text search is the outer loop unless a single file is
//     selected, and a table with no such term is the inner loop;
//   - a plan that fixes the file is always cheaper than one that does not.
void plan_estimate_cost(TableColumns columns, PlanSelectivity selectivity,
                        sqlite3_index_info *info) {
  const struct {
    bool applies;
    double cost, rows;
  } RANKS[] = {
      {selectivity.one_row, 1, 1},
      {selectivity.short_range, 100, 10},
      {selectivity.one_file, 5e9, selectivity.exact_text ? 10 : 1e3},
      {selectivity.one_path, 7e9, 1e8},
      {selectivity.exact_text, 1e10, 1e8},
      {selectivity.text_pattern, 1e11, 1e9},
      {selectivity.some_files, 1e13, 1e13},
      {selectivity.any_term, 1.5e16, 1e16},
      {true, 2e16, 2e16},
  };
  size_t rank = 0;
  while (!RANKS[rank].applies) rank++;
  int term_count = 0;
  for (int i = 0; i < info->nConstraint; i++) term_count += info->aConstraintUsage[i].argvIndex > 0;
  // Within a rank, each additional term lowers the cost slightly. SQLite's resolution is about 7%.
  info->estimatedCost = RANKS[rank].cost * 8 / (7 + (term_count ? term_count : 1));
  info->estimatedRows = (sqlite3_int64)RANKS[rank].rows;
  info->orderByConsumed = is_in_order(columns, selectivity, info);
}
