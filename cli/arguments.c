#include "cli/arguments.h"

#include "base/cleanup.h"
#include "cli/help.h"

#include <ctype.h>
#include <inttypes.h>

enum { MAX_FLAGS = 64 };

Status find_command(CommandTable commands, const char *name, const Command **result,
                    Message *message) {
  while ((*result = *commands++))
    if (strcmp((*result)->name, name) == 0) return STATUS_OK;
  return fail(message, STATUS_USAGE, "there is no command '%s'; 'lexmill --help' lists them", name);
}

static bool has_flag_syntax(const char *argument) {
  if (argument[0] != '-') return false;
  if (argument[1] != '-') return isalpha((unsigned char)argument[1]);
  size_t name_end = strspn(argument, "-abcdefghijklmnopqrstuvwxyz0123456789");
  return isalpha((unsigned char)argument[2]) && (!argument[name_end] || argument[name_end] == '=');
}

bool arguments_contain_help_flag(StringList arguments) {
  for (size_t i = 0; i < arguments.count && strcmp(arguments.items[i], "--") != 0; i++)
    if (strcmp(arguments.items[i], "--help") == 0 || strcmp(arguments.items[i], "-h") == 0)
      return true;
  return false;
}

// Returns the multiplier of `suffix`, such as "", "M", "MB" or "MiB", or 0 if it is invalid.
static uint64_t parse_size_suffix(const char *suffix) {
  static constexpr char UNITS[] = "KMGT";
  if (!*suffix) return 1;
  const char *unit = strchr(UNITS, toupper((unsigned char)*suffix++));
  if (!unit || (*suffix && strcasecmp(suffix, "B") != 0 && strcasecmp(suffix, "iB") != 0)) return 0;
  return (uint64_t)1 << 10 * (unit - UNITS + 1);
}

static Status parse_number(const Flag *flag, const char *text, Message *message) {
  char *suffix;
  errno = 0;
  uint64_t number = strtoull(text, &suffix, 10);
  uint64_t unit = flag->bytes ? parse_size_suffix(suffix) : !*suffix;
  if (!isdigit((unsigned char)*text) || !unit)
    return fail(message, STATUS_USAGE, "'%s' is not %s", text,
                flag->bytes ? "a size, such as 4096, 64K, 512M or 2G" : "a whole number");
  uint64_t maximum = flag->maximum ? flag->maximum : UINT64_MAX;
  if (errno || number > maximum / unit)
    return fail(message, STATUS_USAGE, "%s is above the maximum of %" PRIu64, text, maximum);
  if (number * unit < flag->minimum)
    return fail(message, STATUS_USAGE, "%s is below the minimum of %" PRIu64, text, flag->minimum);
  *(flag->bytes ? flag->bytes : flag->number) = number * unit;
  return STATUS_OK;
}

static Status parse_fraction(const Flag *flag, const char *text, Message *message) {
  char *end;
  *flag->fraction = strtod(text, &end);
  if (!*end && *flag->fraction > 0 && *flag->fraction <= 1) return STATUS_OK;
  return fail(message, STATUS_USAGE, "'%s' is not a fraction above 0 and up to 1", text);
}

static Status parse_choice(const Flag *flag, const char *text, Message *message) {
  for (*flag->choice = 0; *flag->choice < flag->choice_count; ++*flag->choice)
    if (strcasecmp(flag->choices[*flag->choice], text) == 0) return STATUS_OK;
  SCOPED(buffer_free) Buffer choices = {};
  help_append_choices(flag, &choices);
  return fail(message, STATUS_USAGE, "'%s' is not %.*s", text, (int)choices.size, choices.bytes);
}

static Status append_to_list(StringList *list, const char *text, Message *message) {
  const char **items = reallocarray(list->items, list->count + 1, sizeof *items);
  if (!items) return fail_no_memory(message);
  items[list->count++] = text;
  list->items = items;
  return STATUS_OK;
}

static Status store_value(const Flag *flag, const char *value, Message *message) {
  if (flag->boolean) {
    *flag->boolean = true;
    return value ? fail(message, STATUS_USAGE, "takes no value") : STATUS_OK;
  }
  if (!value || !*value) return fail(message, STATUS_USAGE, "needs a value, %s", flag->value_name);
  if (flag->list) return append_to_list(flag->list, value, message);
  if (flag->choice) return parse_choice(flag, value, message);
  if (flag->fraction) return parse_fraction(flag, value, message);
  if (!flag->text) return parse_number(flag, value, message);
  *flag->text = value;
  return STATUS_OK;
}

// Parses the flag at `*index` and its value. Advances `*index` if the value is the next argument.
static Status parse_flag(const Command *command, StringList arguments, size_t *index,
                         bool is_specified[], Message *message) {
  const char *argument = arguments.items[*index];
  size_t length = strcspn(argument, "="), flag_count = 0;
  FOR_EACH_FLAG (flag, command) {
    flag_count++;
    bool is_short = argument[1] != '-';
    if (is_short ? argument[1] != flag->letter
                 : strncmp(flag->name, argument + 2, length - 2) != 0 || flag->name[length - 2])
      continue;
    const char *value = argument[length] ? argument + length + 1 : nullptr;
    if (is_short) value = argument[2] ? argument + 2 : nullptr;
    if (!value && !flag->boolean && *index + 1 < arguments.count) value = arguments.items[++*index];
    is_specified[flag_count - 1] = true;
    if (flag->is_specified) *flag->is_specified = true;
    Status status = store_value(flag, value, message);
    if (status != STATUS_OK) message_prefix(message, "--%s", flag->name);
    return status;
  }
  return fail(message, STATUS_USAGE, "%s has no flag %.*s", command->name, (int)length, argument);
}

Status arguments_parse(const Command *command, StringList *arguments, Message *message) {
  bool is_specified[MAX_FLAGS] = {};
  bool is_after_separator = false;
  size_t count = 0;
  for (size_t index = 0; index < arguments->count; index++) {
    const char *argument = arguments->items[index];
    if (!is_after_separator && strcmp(argument, "--") == 0)
      is_after_separator = true;
    else if (!is_after_separator && has_flag_syntax(argument))
      TRY(parse_flag(command, *arguments, &index, is_specified, message));
    else
      arguments->items[count++] = argument;
  }
  arguments->count = count;

  size_t flag_index = 0;
  FOR_EACH_FLAG (flag, command)
    if (!is_specified[flag_index++] && flag->required)
      return fail(message, STATUS_USAGE, "%s needs --%s %s", command->name, flag->name,
                  flag->value_name);
  if (count < command->operands.min_count)
    return fail(message, STATUS_USAGE, "%s needs %s", command->name, command->operands.synopsis);
  if (count > command->operands.max_count)
    return fail(message, STATUS_USAGE, "%s does not expect '%s'", command->name,
                arguments->items[command->operands.max_count]);
  return STATUS_OK;
}
