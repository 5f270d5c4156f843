// Shell quoting, for command lines that are printed to be pasted into a shell.
#pragma once

#include "base/memory.h"

// Appends a space and `text` as one shell word in printable ASCII, quoted if necessary.
void append_shell_word(Buffer *command, const char *text);
