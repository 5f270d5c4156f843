#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>

void message_set(Message *message, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message->text, sizeof message->text, format, arguments);
  va_end(arguments);
}

void message_prefix(Message *message, const char *format, ...) {
  Message cause = *message;
  Message context;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(context.text, sizeof context.text, format, arguments);
  va_end(arguments);
  message_set(message, "%s: %s", context.text, cause.text);
}
