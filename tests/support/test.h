// Common header of the test programs. Each *_test.c defines test_register(), which main() calls.
#pragma once

#include "base/status.h"

#include <check.h>

void test_register(TCase *tests);

// Exits with the status that CTest reports as skipped. Call it from test_register().
[[noreturn]] void test_skip(const char *reason);

// The iteration count of a randomized test: `count`, or a third of it, rounded up, under a
// sanitizer.
static inline int scale_iterations(int count) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return (count + 2) / 3;
#else
  return count;
#endif
}

// The Message argument for a call inside ASSERT_OK, which prints it if the call fails.
extern Message test_message;
#define ASSERT_OK(call) ck_assert_msg((call) == STATUS_OK, "%s: %s", #call, test_message.text)
