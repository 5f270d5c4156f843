// The supported languages, and the properties by which generic code distinguishes them.
//
//   if (describe_language(language).has_preprocessor) ...
//
// Code tests a property or indexes a per-language table; it never infers one language from the
// absence of another. The Language values are stored in databases: append only.
#pragma once

#include "base/portability.h"

typedef enum { LANGUAGE_C, LANGUAGE_RUST, LANGUAGE_COUNT } Language;

extern const char *const LANGUAGE_NAMES[LANGUAGE_COUNT];

typedef struct {
  const char *extensions[3]; // file name extensions without the dot, null-terminated
  bool has_preprocessor;     // directives and header names
  bool has_line_splices;     // backslash-newline joins lines, even inside a token
  bool cr_ends_lines;        // a lone CR is a line terminator
  bool has_angle_generics;   // a compound punctuator such as >> can be several closing brackets
} LanguageDescriptor;

// A function rather than a table, so that a constant `language` folds in both C and CUDA code.
HOST_DEVICE LanguageDescriptor describe_language(Language language) {
  if (language == LANGUAGE_C)
    return (LanguageDescriptor){.extensions = {"c", "h"},
                                .has_preprocessor = true,
                                .has_line_splices = true,
                                .cr_ends_lines = true};
  if (language == LANGUAGE_RUST)
    return (LanguageDescriptor){.extensions = {"rs"}, .has_angle_generics = true};
  return (LanguageDescriptor){};
}
