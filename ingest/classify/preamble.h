// Reads what a file's opening comments declare. They are those before its first code, within its
// first 8 KB. A few directives or attributes, such as an include guard, may lie between them.
#pragma once

#include "base/text_set.h"

typedef struct {
  size_t code_offset; // only a BOM, whitespace and comments precede it
  bool is_generated;
  Text license; // the first SPDX-License-Identifier expression, in ASCII; empty if there is none
} Preamble;

// `license` points into `text`.
Preamble preamble_parse(Text text);
