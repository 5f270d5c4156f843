// Infers the static properties of a Formula from those of its operands.
#pragma once

#include "query/aggregate/formula.h"

// Sets the `inputs`, `type`, `is_nullable`, `bounds`, `text_flags` and `height` of `node`. Makes it
// FORMULA_OPAQUE if SQLite would convert an operand to another type, or an integer could overflow.
void formula_infer_type(Formula *node);

// If `node` compares an input with a literal, returns that input and sets `literal`; otherwise
// null.
const Formula *formula_split_comparison(const Formula *node, Scalar *literal);
