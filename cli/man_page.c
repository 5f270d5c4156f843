#include "cli/help.h"

// Prints `text` escaped so that roff renders it verbatim and commands can be copied from the page.
// Each newline starts a paragraph.
static void print_roff_text(const char *text) {
  if (*text == '.') fputs("\\&", stdout);
  for (; *text; text++) {
    switch (*text) {
    case '\\': fputs("\\e", stdout); break;
    case '-': fputs("\\-", stdout); break;
    case '\'': fputs("\\(aq", stdout); break;
    case '`': fputs("\\(ga", stdout); break;
    case '^': fputs("\\(ha", stdout); break;
    case '~': fputs("\\(ti", stdout); break;
    case '\n': fputs("\n.PP\n\\&", stdout); break;
    default: putchar(*text);
    }
  }
  putchar('\n');
}

static void print_and_free_text(Buffer *text) {
  if (!text->failed) print_roff_text((const char *)text->bytes);
  buffer_free(text);
}

static void print_command(const Command *command) {
  Buffer text = {};
  fputs(".SS lexmill ", stdout);
  help_append_usage(command, &text);
  print_and_free_text(&text);
  buffer_printf(&text, "%s.", command->summary);
  if (command->description) buffer_printf(&text, "\n%s", command->description);
  print_and_free_text(&text);

  FOR_EACH_FLAG (flag, command) {
    fputs(".TP\n.B ", stdout);
    if (flag->letter) buffer_printf(&text, "-%c, ", flag->letter);
    buffer_printf(&text, "--%s", flag->name);
    if (flag->value_name) buffer_printf(&text, " %s", flag->value_name);
    print_and_free_text(&text);
    help_append_flag(flag, &text);
    print_and_free_text(&text);
  }
  for (size_t i = 0; i < MAX_EXAMPLES && command->examples[i].purpose; i++) {
    puts(".PP");
    buffer_printf(&text, "%s:", command->examples[i].purpose);
    print_and_free_text(&text);
    puts(".RS\n.EX");
    print_roff_text(command->examples[i].command_line);
    puts(".EE\n.RE");
  }
}

void print_man_page(CommandTable commands) {
  puts(".TH LEXMILL 1 \"\" \"lexmill " LEXMILL_VERSION "\"\n"
       ".nh\n.ad l\n"
       ".SH NAME\n"
       "lexmill \\- tokenize C and Rust source archives into SQLite, on a GPU or a CPU\n"
       ".SH SYNOPSIS\n"
       ".B lexmill\n"
       "COMMAND [FLAGS] [OPERANDS]\n"
       ".SH DESCRIPTION\n"
       "lexmill stores the tokens of source archives, directories and git revisions in one\n"
       "SQLite file, to be read with SQL or searched by pattern.\n"
       "Data goes to stdout; progress, summaries and errors go to stderr.\n"
       "Flags may appear in any position, and \\-\\- terminates them.\n"
       ".SH COMMANDS");
  for (CommandTable command = commands; *command; command++) print_command(*command);
  puts(".SH EXIT STATUS\n" EXIT_STATUS_HELP "\n"
       ".SH SEE ALSO\n"
       ".BR sqlite3 (1),\n"
       "and the manual in\n"
       ".I share/doc/lexmill\n"
       "of the installation, for the tables, patterns, metrics and token rules.");
}
