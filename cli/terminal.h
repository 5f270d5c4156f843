// Human-readable output. Paths, tokens and messages contain untrusted bytes that a terminal must
// not interpret: control characters, bidirectional overrides and invalid UTF-8 are printed as
// escapes such as \n, \x1b and \u202e.
#pragma once

#include "cli/command.h"

#include <stdio.h>

// Appends `bytes` as escaped, single-line text, followed by a NUL that `text->size` excludes.
void append_escaped(Buffer *text, const void *bytes, size_t size);
void print_escaped(FILE *stream, const void *bytes, size_t size);

// Writes `buffer` to `stream` without escaping, flushes `stream`, and clears `buffer`.
Status flush_buffer(FILE *stream, Buffer *buffer, Message *message);

// Prints the formatted text, escaped, and a newline in a single write.
[[gnu::format(printf, 2, 3)]] void print_line(FILE *stream, const char *format, ...);

// Calls print_line on stderr, with the prefix "lexmill: ".
#define report_error(...) print_line(stderr, "lexmill: " __VA_ARGS__)

static inline ExitStatus report_failure(const Message *message) {
  report_error("%s", message->text);
  return EXIT_FAILED;
}

// Prints to stderr the line of `text` that contains `offset`, and a caret under that position.
void print_caret(const char *text, size_t offset);

// Returns the width of escaped text in columns. A character unknown to the locale has width 1.
size_t get_display_width(const uint8_t *bytes, size_t size);

// Whether `stream` is a terminal that supports escape sequences, and NO_COLOR permits colour.
bool is_colour_enabled(FILE *stream);

// Redraws the progress line, at most ten times per second, if stderr is a terminal. A negative
// `fraction` omits the bar. The text must be ASCII, and contain no untrusted input.
[[gnu::format(printf, 2, 3)]] void progress_draw(double fraction, const char *format, ...);
// Erases the progress line. print_line and print_escaped call this first.
void progress_clear();

// Formatted numbers, valid until the end of the statement: printf("%s", format_size(size).text).
typedef struct {
  char text[64];
} FormattedNumber;
FormattedNumber format_number(uint64_t number);                 // 1,234,567
FormattedNumber format_size(uint64_t bytes);                    // 1.2 MB
FormattedNumber format_count(uint64_t count, const char *noun); // 1 file; 2,000 files
