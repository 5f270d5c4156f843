// Tells C from C++ and Objective-C, for a file that is lexed as C.
#pragma once

#include "base/file_class.h"
#include "base/text_set.h"

// The extension of `path` decides, unless it is ambiguous, like .h. The first 8 KB of `text`, which
// starts after the opening comments, then do. Comments, strings, macro bodies and the branches of
// conditionals on __cplusplus or __OBJC__ are ignored, so a header for both C and C++ is C. A
// header whose only code is under a condition on the version of C++ is C++.
Dialect detect_dialect(const char *path, Text text);
