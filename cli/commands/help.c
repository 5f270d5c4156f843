#include "cli/help.h"

#include "cli/arguments.h"

static const char *const GENERATOR_NAMES[] = {"man", "bash", "zsh"};
static void (*const GENERATORS[])(CommandTable) = {print_man_page, print_bash_completion,
                                                   print_zsh_completion};
static int generator_index = -1;

static const Flag FLAGS[] = {
    {"generate", "NAME", "Print the man page, or a shell completion script",
     .choice = &generator_index, CHOICES(GENERATOR_NAMES)},
    {0},
};

static Status run_command(CommandContext *context, Message *message) {
  if (context->operands.count) {
    if (generator_index >= 0)
      return fail(message, STATUS_USAGE, "--generate covers every command, so it takes no operand");
    const Command *command;
    TRY(find_command(context->commands, context->operands.items[0], &command, message));
    help_print_command(command);
  } else if (generator_index >= 0) {
    GENERATORS[generator_index](context->commands);
  } else {
    help_print_overview(context->commands, stdout);
  }
  return STATUS_OK;
}

const Command HELP_COMMAND = {
    .name = "help",
    .operands = {"[COMMAND]", .max_count = 1},
    .summary = "Shows the commands, or one command's flags and examples",
    .flags = {FLAGS},
    .examples = {{"How to name inputs", "lexmill help ingest"},
                 {"Completion in this shell", "source <(lexmill help --generate bash)"}},
    .run = run_command,
};
