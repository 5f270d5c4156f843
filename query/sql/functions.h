// The SQL functions.
//
//   text REGEXP pattern         1 where the PCRE2 pattern matches some part of the text
//   number_value(text, lang)    the value of a number literal, or NULL
//   number_value(text)          the same, in the first language that accepts it: C, then Rust
#pragma once

#include <sqlite3.h>

int functions_register(sqlite3 *db);

// The implementation of REGEXP, for a virtual table's xFindFunction.
void regexp_function(sqlite3_context *context, int count, sqlite3_value **arguments);
