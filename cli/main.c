#include "cli/arguments.h"
#include "cli/help.h"
#include "cli/signals.h"
#include "cli/terminal.h"

#include <malloc.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>

#define COMMAND_ADDRESS(id) &id##_COMMAND,
static const Command *const ALL_COMMANDS[] = {COMMANDS(COMMAND_ADDRESS) nullptr};

// Flags with values may come before the command, as in `lexmill --db linux.db stats`.
static void move_command_to_front(StringList arguments) {
  size_t index = 0;
  while (index < arguments.count && strncmp(arguments.items[index], "--", 2) == 0)
    index += strchr(arguments.items[index], '=') ? 1 : 2;
  if (index >= arguments.count) return;
  const char *name = arguments.items[index];
  memmove(arguments.items + 1, arguments.items, index * sizeof *arguments.items);
  arguments.items[0] = name;
}

static Status dispatch_command(StringList arguments, CommandContext *context, Message *message) {
  if (arguments.count == 0 || arguments_contain_help_flag((StringList){arguments.items, 1})) {
    help_print_overview(ALL_COMMANDS, arguments.count ? stdout : stderr);
    return set_exit_status(context, arguments.count ? EXIT_DONE : EXIT_FAILED);
  }
  if (strcmp(arguments.items[0], "--version") == 0) {
    puts("lexmill " LEXMILL_VERSION);
    return STATUS_OK;
  }
  move_command_to_front(arguments);
  const Command *command;
  TRY(find_command(ALL_COMMANDS, arguments.items[0], &command, message));
  context->operands = (StringList){arguments.items + 1, arguments.count - 1};
  if (arguments_contain_help_flag(context->operands)) {
    help_print_command(command);
    return STATUS_OK;
  }
  if (arguments_parse(command, &context->operands, message) == STATUS_OK)
    return command->run(context, message);
  report_error("%s; see 'lexmill %s --help'", message->text, command->name);
  return set_exit_status(context, EXIT_FAILED);
}

int main(int argc, char **argv) {
  signal(SIGXFSZ, SIG_IGN); // a write beyond `ulimit -f` then returns an error, as on a full disk
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); // its counters take a global lock at each allocation
  // By default malloc grows and trims the heap in small increments. Each of those system calls
  // stalls all other threads; together they take a seventh of the ingest writer's time.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TOP_PAD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  // The CUDA driver is slow to create and destroy its work queues, and four match the host's
  // throughput. setenv is safe only while the process is single-threaded.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "4", false);
  StringList arguments = {(const char **)argv + 1, (size_t)argc - 1};
  CommandContext context = {.commands = ALL_COMMANDS};
  Message message;
  Status result = dispatch_command(arguments, &context, &message);
  ExitStatus status = result == STATUS_OK ? context.exit_status : report_failure(&message);
  if (fflush(stdout) != 0 || ferror(stdout)) {
    if (errno != EPIPE) report_error("cannot write the output: %s", strerror(errno));
    status = EXIT_FAILED;
  }
  if (status != EXIT_DONE) signals_reraise();
  return (int)status;
}
