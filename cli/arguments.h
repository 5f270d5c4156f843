// Parses a command's arguments according to its Command definition.
//
// Only an argument with flag syntax is parsed as a flag, so the pattern `->next` and SQL that
// starts with a `-- comment` need no preceding `--`.
#pragma once

#include "cli/command.h"

Status find_command(CommandTable commands, const char *name, const Command **result,
                    Message *message);

// Returns whether the flags include `--help` or `-h`.
bool arguments_contain_help_flag(StringList arguments);

// Stores each flag's value in its Flag's destination, and leaves only the operands in `arguments`.
Status arguments_parse(const Command *command, StringList *arguments, Message *message);
