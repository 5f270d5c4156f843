// Plans and reads inputs, and formats the result as text for assertions.
#pragma once

#include "ingest/plan.h"
#include "tests/support/archives.h"
#include "tests/support/shell.h"

// Reset before each test by add_reader_fixture.
extern IngestOptions options;
extern unsigned unpack_thread_count;
void add_reader_fixture(TCase *tests);

// The result of the most recently read input.
typedef struct {
  Status status;
  Message message; // describes the failure, or else the last problem
  Fingerprint fingerprint;
} LastRead;
extern LastRead last_read;

// Reads `input` and returns a space-separated listing: "path=text" for a file ("path#size" for a
// long one), "path?code" for a problem ("path!code" if it makes the package partial), and "+N" for
// N ignored members. Returns "failed" if the read fails.
const char *read_input(const Input *input);
// Like read_input, for the first input that the command-line `argument` expands to.
const char *read_argument(const char *argument);

#define ASSERT_READS(argument, expected)                                                           \
  do {                                                                                             \
    const char *listing = read_argument(argument);                                                 \
    ck_assert_msg(strcmp(listing, expected) == 0, "%s read as \"%.2000s\" (%s)", argument,         \
                  listing, last_read.message.text);                                                \
  } while (0)

#define ASSERT_FAILS(argument, expected, cause)                                                    \
  do {                                                                                             \
    ASSERT_READS(argument, "failed");                                                              \
    ASSERT_CONTAINS(last_read.message.text, cause);                                                \
    ck_assert_int_eq(last_read.status, expected);                                                  \
  } while (0)

// Redirects stdin to a pipe from the shell command `command`.
void pipe_to_stdin(const char *command);
