// Runs commands through bash, in a temporary directory, with build/lexmill on PATH and the source
// tree at $SOURCE_DIR.
//
//   tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
//
//   write_text("src/a.c", "int x;\n");
//   ASSERT_EXIT(0, "lexmill ingest src");
//   ASSERT_CONTAINS(shell.err, "1 file");
//   ASSERT_PRINTS("int x;\n", "lexmill cat src %s", "a.c");
#pragma once

#include "tests/support/test.h"

#include <stddef.h>
#include <string.h>

// Setup creates an empty temporary directory and makes it the working directory. Teardown removes
// it.
void enter_temporary_directory();
void leave_temporary_directory();

// Both create any missing parent directories of `path`.
void write_file(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);

// The most recent command, with its output and exit status.
typedef struct {
  char *command, *out, *err;
  size_t out_size;
  int status; // 128 + the signal number, if terminated by a signal
} ShellResult;
extern ShellResult shell;

// Runs a command line with `pipefail` and an empty stdin, and returns its exit status.
[[gnu::format(printf, 1, 2)]] int shell_run(const char *format, ...);

// The precisions keep the message below Check's limit of 4 KB.
#define ASSERT_EXIT(expected, ...)                                                                 \
  ck_assert_msg(shell_run(__VA_ARGS__) == (expected), "%.500s: status %d\n%.1000s%.2000s",         \
                shell.command, shell.status, shell.out, shell.err)

// Asserts that the command exits with status 0 and that its stdout equals `expected`.
#define ASSERT_PRINTS(expected, ...)                                                               \
  ck_assert_msg(shell_run(__VA_ARGS__) == 0 && strcmp(shell.out, expected) == 0,                   \
                "%.500s: status %d\n%.1500s%.1500s", shell.command, shell.status, shell.out,       \
                shell.err)

#define ASSERT_CONTAINS(text, substring)                                                           \
  ck_assert_msg(strstr(text, substring), "no \"%.500s\" in:\n%.3000s", substring, text)
#define ASSERT_NOT_CONTAINS(text, substring)                                                       \
  ck_assert_msg(!strstr(text, substring), "\"%.500s\" is in:\n%.3000s", substring, text)
