// The argument of lexmill_groups, which holds the parts of an AggregateRequest that a plan cannot.
//
//   'IGNORED TOP_COUNT TOP_MEASURE IS_ASCENDING MODE, KIND COLUMN MIN LIMIT, ...; COLUMN formula;
//   ...'
//
// IGNORED is a bit mask of columns that are no keys, although the query names them: they occur only
// in conditions that are pushed down, or in measures. Each KIND begins a measure. In a formula, an
// attribute is qualified by its table.
#pragma once

#include "query/aggregate/request.h"
#include "query/sql/formula_parser.h"

// Appends the part before the first semicolon.
void group_argument_format(const AggregateRequest *request, ColumnMask ignored_columns,
                           Buffer *argument);
// Appends the name of `input`.
void group_argument_append_input(unsigned input, Buffer *argument);

// A zeroed GroupArgument is valid.
typedef struct {
  SqlText sql;
  FormulaParser parser; // owns the request's formulas
  ColumnMask ignored_columns;
} GroupArgument;

// Sets the mode, measures, top rows and formulas of `request`. `text` may be null, which is an
// error.
Status group_argument_parse(GroupArgument *argument, const char *text, AggregateRequest *request,
                            Message *message);
void group_argument_free(GroupArgument *argument);

// Returns the first of the derived columns that `formula` may define, such as FIRST_NUMBER_COLUMN,
// or 0 if it can define none.
unsigned formula_get_column_class(const Formula *formula);
// Whether the inputs of `formula` allow it to be a derived column or a condition.
bool formula_has_one_source(const Formula *formula);
// Returns the end of the class of derived columns that has `column`.
unsigned get_column_class_end(unsigned column);
