#include "base/shell_word.h"

void append_shell_word(Buffer *command, const char *text) {
  static constexpr char SAFE_CHARACTERS[] =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=@%:,./";
  if (*text && !text[strspn(text, SAFE_CHARACTERS)]) {
    buffer_printf(command, " %s", text);
    return;
  }
  buffer_printf(command, " '");
  for (const uint8_t *cursor = (const uint8_t *)text; *cursor; cursor++) {
    if (*cursor == '\'')
      buffer_printf(command, "'\\''");
    else if (*cursor < ' ' || *cursor > '~')
      buffer_printf(command, "'$'\\x%02x''", *cursor);
    else
      buffer_printf(command, "%c", *cursor);
  }
  buffer_printf(command, "'");
}
