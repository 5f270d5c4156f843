// Command definitions. Each command has its own file and an entry in COMMANDS below. Its definition
// drives argument parsing, help, the man page and shell completion.
//
//   static uint64_t limit = 10;
//   static const Flag FLAGS[] = {
//       {"limit", "N", "Number of rows to print", .number = &limit},
//       {0},
//   };
//
//   static Status run_command(CommandContext *context, Message *message) {
//     return print_head(database_path, limit, message);
//   }
//
//   const Command HEAD_COMMAND = {
//       .name = "head",
//       .summary = "Prints the first rows",
//       .flags = {FLAGS, DATABASE_FLAGS},
//       .examples = {{"The first three", "lexmill head --limit 3"}},
//       .run = run_command,
//   };
#pragma once

#include "base/memory.h"
#include "base/status.h"

// Listed in the order in which the help prints them.
#define COMMANDS(X)                                                                                \
  /* Storing */                                                                                    \
  X(INGEST)                                                                                        \
  X(MEASURE)                                                                                       \
  X(DEDUP)                                                                                         \
  /* Reading */                                                                                    \
  X(QUERY)                                                                                         \
  X(SEARCH)                                                                                        \
  X(CLONES)                                                                                        \
  X(EXPORT)                                                                                        \
  X(TOKENS)                                                                                        \
  X(CAT)                                                                                           \
  X(STATS)                                                                                         \
  /* Checking */                                                                                   \
  X(SCAN)                                                                                          \
  X(AUDIT)                                                                                         \
  X(DIFF)                                                                                          \
  X(SELFTEST)                                                                                      \
  /* Running unattended */                                                                         \
  X(REGRESS)                                                                                       \
  X(WATCH)                                                                                         \
  /* Maintenance */                                                                                \
  X(MERGE)                                                                                         \
  X(REMOVE)                                                                                        \
  X(COMPACT)                                                                                       \
  X(HELP)

typedef enum {
  EXIT_DONE = 0,
  EXIT_FINDING = 1, // a mismatch, a regression, a difference, a search without a match
  EXIT_FAILED = 2,  // a usage error, or a fatal error
  EXIT_PARTIAL = 3, // some input could not be read
} ExitStatus;

typedef struct {
  const char **items;
  size_t count;
} StringList;

// A flag is specified as `--name VALUE` or `--name=VALUE`, before or after the operands. An array
// of flags is terminated by {0}.
typedef struct {
  const char *name;
  const char *value_name; // null for a boolean flag; FILE and DIR enable path completion
  const char *help;       // a phrase with no period; the choices and default are appended

  // The destination of the value: set exactly one. Its initial value is the default.
  bool *boolean;
  const char **text;
  StringList *list; // the flag may be repeated
  int *choice;      // an index into `choices`; -1 for no default
  uint64_t *number; // from `minimum` to `maximum`
  uint64_t *bytes;  // like `number`, with an optional suffix K, M, G or T
  double *fraction; // in (0, 1]

  const char *const *choices;
  int choice_count;
  bool required;
  char letter;               // if not 0, `-L VALUE` and `-LVALUE` are short forms
  uint64_t minimum, maximum; // a maximum of 0 means unbounded
  bool *is_specified;        // if not null, set to true when the flag is specified
} Flag;
#define CHOICES(names) .choices = (names), .choice_count = COUNT_OF(names)

typedef struct {
  const char *purpose, *command_line;
} CommandExample;

enum { MAX_FLAG_GROUPS = 8, MAX_EXAMPLES = 8, UNLIMITED_OPERANDS = INT32_MAX };

typedef struct Command Command;
typedef const Command *const *CommandTable; // null-terminated

typedef struct {
  CommandTable commands;
  StringList operands;
  ExitStatus exit_status; // initially EXIT_DONE
} CommandContext;

static inline Status set_exit_status(CommandContext *context, ExitStatus exit_status) {
  context->exit_status = exit_status;
  return STATUS_OK;
}

struct Command {
  const char *name;
  struct {
    const char *synopsis; // such as "INPUT..."; null if there are no operands
    size_t min_count, max_count;
  } operands;
  const char *summary;                    // one line with no period
  const char *description;                // one paragraph per line; the help wraps them
  const Flag *flags[MAX_FLAG_GROUPS + 1]; // null-terminated
  CommandExample examples[MAX_EXAMPLES];
  // If it fails, the caller prints `message` and exits with EXIT_FAILED.
  Status (*run)(CommandContext *context, Message *message);
};

#define DECLARE_COMMAND(id) extern const Command id##_COMMAND;
COMMANDS(DECLARE_COMMAND)
#undef DECLARE_COMMAND

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declarator
#define FOR_EACH_FLAG(flag, command)                                                               \
  for (const Flag *const *group = (command)->flags; *group; group++)                               \
    for (const Flag *flag = *group; (flag)->name; (flag)++)
// NOLINTEND(bugprone-macro-parentheses)
