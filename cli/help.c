#include "cli/help.h"

#include "base/cleanup.h"

#include <inttypes.h>

enum { PAGE_WIDTH = 80, FLAG_HELP_COLUMN = 24 };

void help_append_usage(const Command *command, Buffer *text) {
  buffer_printf(text, "%s%s", command->name, command->flags[0] ? " [FLAGS]" : "");
  FOR_EACH_FLAG (flag, command)
    if (flag->required) buffer_printf(text, " --%s %s", flag->name, flag->value_name);
  if (command->operands.synopsis) buffer_printf(text, " %s", command->operands.synopsis);
}

void help_append_choices(const Flag *flag, Buffer *text) {
  for (int i = 0; i < flag->choice_count; i++) {
    const char *separator = i == 0 ? "" : i + 1 < flag->choice_count ? ", " : " or ";
    buffer_printf(text, "%s%s", separator, flag->choices[i]);
  }
}

static void append_default_size(uint64_t size, Buffer *text) {
  const char *unit = " KMGT";
  for (; size % 1024 == 0 && unit[1]; unit++) size /= 1024;
  buffer_printf(text, " (default: %" PRIu64 "%.*s)", size, *unit != ' ', unit);
}

void help_append_flag(const Flag *flag, Buffer *text) {
  buffer_printf(text, "%s", flag->help);
  if (flag->choice) {
    buffer_printf(text, ": ");
    help_append_choices(flag, text);
  }
  if (flag->required) return;
  if (flag->list) buffer_printf(text, " (may be repeated)");
  if (flag->text && *flag->text) buffer_printf(text, " (default: %s)", *flag->text);
  if (flag->choice && *flag->choice >= 0)
    buffer_printf(text, " (default: %s)", flag->choices[*flag->choice]);
  if (flag->number && *flag->number) buffer_printf(text, " (default: %" PRIu64 ")", *flag->number);
  if (flag->bytes && *flag->bytes) append_default_size(*flag->bytes, text);
  if (flag->fraction && *flag->fraction > 0) buffer_printf(text, " (default: %g)", *flag->fraction);
}

// Prints the first line of `text` word-wrapped, with the cursor initially at column `indent`.
// Returns the start of the next line.
static const char *print_wrapped(const char *text, int indent) {
  for (int column = indent; *text && *text != '\n'; text += *text == ' ') {
    int length = (int)strcspn(text, " \n");
    if (column > indent && column + 1 + length > PAGE_WIDTH)
      column = printf("\n%*s", indent, "") - 1;
    column += printf("%s%.*s", column > indent ? " " : "", length, text);
    text += length;
  }
  putchar('\n');
  return text + strspn(text, "\n");
}

static void print_flag(const Flag *flag) {
  int column = flag->letter ? printf("  -%c, ", flag->letter) : printf("  ");
  column += printf("--%s %s", flag->name, flag->value_name ? flag->value_name : "");
  if (column >= FLAG_HELP_COLUMN - 1) column = printf("\n") - 1;
  printf("%*s", FLAG_HELP_COLUMN - column, "");
  SCOPED(buffer_free) Buffer text = {};
  help_append_flag(flag, &text);
  if (!text.failed) print_wrapped((const char *)text.bytes, FLAG_HELP_COLUMN);
}

void help_print_command(const Command *command) {
  SCOPED(buffer_free) Buffer usage = {};
  help_append_usage(command, &usage);
  printf("%s.\n\nUsage: lexmill %.*s\n", command->summary, (int)usage.size, usage.bytes);
  for (const char *text = command->description; text && *text;) {
    putchar('\n');
    text = print_wrapped(text, 0);
  }
  if (command->flags[0]) puts("\nFlags:");
  FOR_EACH_FLAG (flag, command) print_flag(flag);
  if (command->examples[0].purpose) printf("\nExamples:");
  for (size_t i = 0; i < MAX_EXAMPLES && command->examples[i].purpose; i++)
    printf("\n  # %s\n  %s\n", command->examples[i].purpose, command->examples[i].command_line);
}

void help_print_overview(CommandTable commands, FILE *stream) {
  fputs("Tokenizes C and Rust source archives into SQLite, on a GPU or a CPU.\n\n"
        "Usage: lexmill COMMAND [FLAGS] [OPERANDS]\n\nCommands:\n",
        stream);
  for (CommandTable command = commands; *command; command++)
    fprintf(stream, "  %-10s %s\n", (*command)->name, (*command)->summary);
  fputs("\nGetting started:\n"
        "  lexmill ingest linux.tar.xz\n"
        "  lexmill query \"SELECT path, line FROM tokens WHERE text = 'goto' LIMIT 5\"\n\n"
        "Exit status: " EXIT_STATUS_HELP "\n"
        "'lexmill COMMAND --help' shows a command's flags and examples.\n",
        stream);
}
