#include "query/scan/regex.h"

#include "base/utf8.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

// A repeated group uses JIT stack on each iteration, and a comment token can be megabytes long.
// Only touched stack pages use memory.
enum { JIT_STACK_INITIAL_BYTES = 1 << 15, JIT_STACK_MAX_BYTES = 1 << 28 };

static Status report_pcre2_error(Status status, const char *context, int error, Message *message) {
  PCRE2_UCHAR text[256];
  pcre2_get_error_message(error, text, sizeof text);
  return fail(message, status, "%s: %s", context, text);
}

Status regex_compile(Text pattern, RegexScope scope, Regex **regex, size_t *error_offset,
                     Message *message) {
  // With PCRE2_MATCH_INVALID_UTF, the JIT of PCRE2 10.42 matches only ASCII with \S, \D and \W.
  uint32_t options = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C;
  if (scope == REGEX_ANCHORED) options |= PCRE2_ANCHORED | PCRE2_ENDANCHORED;
  int error;
  size_t offset;
  pcre2_code *code = pcre2_compile(pattern.bytes, pattern.size, options, &error, &offset, nullptr);
  *regex = (Regex *)code;
  if (!code) {
    if (error_offset) *error_offset = offset;
    return report_pcre2_error(STATUS_USAGE, "bad regular expression", error, message);
  }
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); // on failure, PCRE2 uses its interpreter
  return STATUS_OK;
}

void regex_free(Regex *regex) { pcre2_code_free((pcre2_code *)regex); }

size_t regex_get_size(const Regex *regex) {
  size_t size = 0, jit_size = 0;
  pcre2_pattern_info((const pcre2_code *)regex, PCRE2_INFO_SIZE, &size);
  pcre2_pattern_info((const pcre2_code *)regex, PCRE2_INFO_JITSIZE, &jit_size);
  return size + jit_size;
}

static bool grow_stack(RegexScratch *scratch) {
  if (scratch->context) return false;
  scratch->context = pcre2_match_context_create(nullptr);
  scratch->stack = pcre2_jit_stack_create(JIT_STACK_INITIAL_BYTES, JIT_STACK_MAX_BYTES, nullptr);
  if (!scratch->context || !scratch->stack) return false;
  pcre2_jit_stack_assign(scratch->context, nullptr, scratch->stack);
  return true;
}

Status regex_match(const Regex *regex, RegexScratch *scratch, Text text, bool *matched,
                   Message *message) {
  if (!scratch->match_data) scratch->match_data = pcre2_match_data_create(1, nullptr);
  if (!scratch->match_data) return fail_no_memory(message);
  const pcre2_code *code = (const pcre2_code *)regex;
  PCRE2_SPTR subject = text.size ? text.bytes : (PCRE2_SPTR) "";
  // On a token, the checks that pcre2_jit_match omits take longer than the match.
  bool skips_checks = utf8_is_ascii(text.bytes, text.size);
  int result;
  do {
    result = skips_checks ? pcre2_jit_match(code, subject, text.size, 0, 0, scratch->match_data,
                                            scratch->context)
                          : PCRE2_ERROR_JIT_BADOPTION;
    if (result == PCRE2_ERROR_JIT_BADOPTION)
      result = pcre2_match(code, subject, text.size, 0, 0, scratch->match_data, scratch->context);
  } while (result == PCRE2_ERROR_JIT_STACKLIMIT && grow_stack(scratch));
  if (result >= PCRE2_ERROR_UTF8_ERR21 && result <= PCRE2_ERROR_UTF8_ERR1) {
    scratch->repaired.size = 0;
    utf8_append_repaired(&scratch->repaired, text.bytes, text.size);
    if (scratch->repaired.failed) return fail_no_memory(message);
    return regex_match(regex, scratch, text_from_buffer(&scratch->repaired), matched, message);
  }
  *matched = result >= 0;
  if (*matched || result == PCRE2_ERROR_NOMATCH) return STATUS_OK;
  return report_pcre2_error(STATUS_LIMIT, "the regular expression backtracks too much", result,
                            message);
}

void regex_scratch_free(RegexScratch *scratch) {
  pcre2_match_data_free(scratch->match_data);
  pcre2_match_context_free(scratch->context);
  pcre2_jit_stack_free(scratch->stack);
  buffer_free(&scratch->repaired);
  *scratch = (RegexScratch){};
}
