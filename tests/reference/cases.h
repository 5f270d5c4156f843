// Checks an engine against tests/cases, whose expected tokens come from clang and rustc.
#pragma once

#include "kernels/engine.h"

// Asserts that engine `kind`, in `mode`, produces the oracle's tokens for every case, and the
// reference lexer's tokens where the oracle's are undefined.
void check_cases(EngineKind kind, EngineMode mode);
