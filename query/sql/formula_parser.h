// Parses an SQL expression into a Formula (query/aggregate/formula.h).
//
//   SCOPED(formula_parser_free) FormulaParser parser = {sql, resolve_input, context};
//   const Formula *formula = formula_parse(&parser, range);
//
// An operation whose result could differ from SQLite's is FORMULA_OPAQUE, as is each that contains
// it. The statement must have no collation, and SQLite's default LIKE, `lower` and `upper`.
#pragma once

#include "query/aggregate/formula.h"
#include "query/sql/sql_text.h"

// Returns the input that `reference`, a name with any qualifiers, denotes, or -1.
typedef int InputResolver(const void *context, const SqlText *sql, SqlRange reference);

// Set the first three fields, and zero the rest. It owns the formulas that it returns.
typedef struct {
  const SqlText *sql;
  InputResolver *resolve_input;
  const void *context;
  SqlRange rest;
  size_t depth;
  Formula **nodes;
  size_t node_count, node_capacity;
  Arena strings;
} FormulaParser;

// Returns null if `range` is no expression that it knows, or when out of memory.
const Formula *formula_parse(FormulaParser *parser, SqlRange range);
void formula_parser_free(FormulaParser *parser);

// Returns the tokens of the name at `index`, with the further names that it qualifies.
SqlRange sql_get_reference(const SqlText *sql, size_t index);
