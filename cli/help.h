// Generates the help, the man page and the completion scripts from the Command definitions.
#pragma once

#include "cli/command.h"

#include <stdio.h>

#define EXIT_STATUS_HELP "0 success, 1 a finding, 2 usage or fatal error, 3 partial success."

void help_print_overview(CommandTable commands, FILE *stream);
void help_print_command(const Command *command);
void print_man_page(CommandTable commands);
void print_bash_completion(CommandTable commands);
void print_zsh_completion(CommandTable commands);

// Appends "ingest [FLAGS] INPUT...".
void help_append_usage(const Command *command, Buffer *text);
// Appends the help text of `flag`, with its choices and default value.
void help_append_flag(const Flag *flag, Buffer *text);
// Appends "a, b or c".
void help_append_choices(const Flag *flag, Buffer *text);
