// Generates aggregate queries over random expressions, with joins to `files` and `packages`. The
// order of their rows is fully specified.
#pragma once

#include "base/memory.h"
#include "base/random.h"

void append_expression_query(Random *rng, Buffer *sql);
