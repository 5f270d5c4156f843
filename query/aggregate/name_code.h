// The codes of the names of an enumeration, such as `kind`: 0 for NULL, and otherwise the name's
// alphabetical rank from 1.
#pragma once

#include "query/token_columns.h"

// Returns the code of each value of `domain`.
const uint8_t *get_name_codes(ValueDomain domain);
// Returns the name of each code of `domain`.
const Text *get_sorted_names(ValueDomain domain);
