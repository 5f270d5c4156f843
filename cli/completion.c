#include "cli/help.h"

static bool contains_word(const char *value_name, const char *word) {
  return value_name && strstr(value_name, word);
}

static bool has_file_operands(const Command *command) {
  const char *operands = command->operands.synopsis;
  return contains_word(operands, "INPUT") || contains_word(operands, "FILE") ||
         contains_word(operands, "DB") || contains_word(operands, ".db");
}

static void print_choices(const char *prefix, const Flag *flag, const char *suffix) {
  for (int i = 0; i < flag->choice_count; i++) printf("%s%s", i ? " " : prefix, flag->choices[i]);
  fputs(suffix, stdout);
}

// Prints the case labels "COMMAND --FLAG", to complete a value, and "COMMAND -", for a flag.
static void print_bash_cases(const Command *command) {
  FOR_EACH_FLAG (flag, command) {
    if (!flag->value_name) continue;
    printf("  '%s --%s') ", command->name, flag->name);
    if (flag->choice) print_choices("words='", flag, "' ");
    if (contains_word(flag->value_name, "FILE")) printf("compopt -o default ");
    if (contains_word(flag->value_name, "DIR")) printf("compopt -o dirnames ");
    puts(";;");
  }
  printf("  '%s -') words='--help", command->name);
  FOR_EACH_FLAG (flag, command) printf(" --%s", flag->name);
  puts("' ;;");
  if (has_file_operands(command)) printf("  '%s '*) compopt -o default ;;\n", command->name);
  if (contains_word(command->operands.synopsis, "DIR"))
    printf("  '%s '*) compopt -o dirnames ;;\n", command->name);
}

void print_bash_completion(CommandTable commands) {
  puts("# Completion of lexmill's commands and flags, for bash.\n"
       "_lexmill() {\n"
       "  local word=$2 previous=$3 words=''\n"
       "  # bash splits the = of --flag=value into a separate word.\n"
       "  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
       "  local context=\"${COMP_WORDS[1]} $previous\"\n"
       "  [[ $word == -* ]] && context=\"${COMP_WORDS[1]} -\"\n"
       "  ((COMP_CWORD == 1)) && context=command\n"
       "  case $context in");
  printf("  command | 'help help') words='");
  for (CommandTable command = commands; *command; command++)
    printf("%s%s", command == commands ? "" : " ", (*command)->name);
  puts("' ;;");
  for (CommandTable command = commands; *command; command++) print_bash_cases(*command);
  puts("  esac\n"
       "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
       "}\n"
       "complete -F _lexmill lexmill");
}

// Prints `text` escaped for a single-quoted description in _arguments or _describe.
static void print_zsh_text(const char *text) {
  for (; *text; text++) {
    if (strchr("[]:\\", *text)) putchar('\\');
    if (*text == '\'') printf("'\\'");
    putchar(*text);
  }
}

static void print_zsh_flag(const Flag *flag) {
  printf(" \\\n    '%s--%s%s[", flag->list ? "*" : "", flag->name, flag->value_name ? "=" : "");
  print_zsh_text(flag->help);
  putchar(']');
  if (flag->value_name) printf(":%s:", flag->value_name);
  if (flag->choice) print_choices("(", flag, ")");
  if (contains_word(flag->value_name, "FILE")) printf("_files");
  if (contains_word(flag->value_name, "DIR")) printf("_files -/");
  putchar('\'');
}

static void print_zsh_case(const Command *command) {
  printf("%s)\n  _arguments -S '--help[Show the flags and examples]'", command->name);
  FOR_EACH_FLAG (flag, command) print_zsh_flag(flag);
  if (command->operands.synopsis) {
    printf(" \\\n    '*:%s:", command->operands.synopsis);
    if (has_file_operands(command)) printf("_files");
    if (contains_word(command->operands.synopsis, "DIR")) printf("_files -/");
    if (contains_word(command->operands.synopsis, "COMMAND"))
      printf("{_describe command commands}");
    putchar('\'');
  }
  puts("\n  ;;");
}

void print_zsh_completion(CommandTable commands) {
  puts("#compdef lexmill\nlocal -a commands=(");
  for (CommandTable command = commands; *command; command++) {
    printf("  '%s:", (*command)->name);
    print_zsh_text((*command)->summary);
    puts("'");
  }
  puts(")\n"
       "if ((CURRENT == 2)); then\n"
       "  _describe command commands\n"
       "  return\n"
       "fi\n"
       "shift words\n"
       "((CURRENT--))\n"
       "case $words[1] in");
  for (CommandTable command = commands; *command; command++) print_zsh_case(*command);
  puts("esac");
}
