#include "query/search/sequence.h"

#include <stdlib.h>

// A leading run has no left delimiter, so it always matches zero tokens.
static void remove_leading_runs(ElementSequence *sequence) {
  size_t count = 0;
  for (size_t i = 0; i < sequence->count; i++)
    if (count || !element_is_run(&sequence->elements[i]))
      sequence->elements[count++] = sequence->elements[i];
  sequence->count = count;
}

static uint64_t get_capture_bit(const PatternElement *element) {
  return element->capture == NO_CAPTURE ? 0 : (uint64_t)1 << element->capture;
}

static uint32_t get_backreference_distance(const ElementSequence *sequence,
                                           const PatternElement *run) {
  for (const PatternElement *next = run + 1; next < sequence_get_end(sequence); next++) {
    if (element_is_run(next) || next->matches_trivia || next->splits) break;
    if (run->live_captures & get_capture_bit(next)) return (uint32_t)(next - run);
    if (!element_is_token(next) || next->skips_comma || next->absorbs_comma) break;
  }
  return 0;
}

// The first run of a sequence begins at one position per match start, and if it follows an opening
// bracket, no other attempt reaches that position. Match starts that are comments may share it.
static bool is_visited_once(const ElementSequence *sequence, const PatternElement *run) {
  for (const PatternElement *element = sequence->elements; element < run; element++)
    if (element_is_run(element) || element->matches_trivia) return false;
  return symbol_is_opener(run[-1].symbol) && run->line_rule != LINE_LATER;
}

void sequence_finalize(ElementSequence *sequence, Language language) {
  remove_leading_runs(sequence);
  sequence_analyze_syntax(sequence, language);
  uint64_t referenced = 0;
  for (size_t i = sequence->count; i--;) {
    PatternElement *element = &sequence->elements[i];
    uint64_t capture_bit = get_capture_bit(element);
    element->is_referenced = !element->is_backreference && (referenced & capture_bit);
    referenced = element->live_captures =
        element->is_backreference ? referenced | capture_bit : referenced & ~capture_bit;
    sequence->has_backreferences |= element->is_backreference;
    if (element->regex) element->regex_index = sequence->regex_count++;
    if (!element_is_run(element)) continue;
    element->run_index = sequence->run_count++;
    element->is_visited_once = is_visited_once(sequence, element);
    // An OccurrenceIndex follows brackets_step, which does not skip generic arguments.
    bool is_deep = element->type == ELEMENT_DEEP_RUN;
    if (is_deep || (sequence->indexed_run_count < MAX_INDEXED_RUNS &&
                    !describe_language(language).has_angle_generics))
      element->backreference_distance = get_backreference_distance(sequence, element);
    if (!is_deep && element->backreference_distance)
      element->index_row = sequence->indexed_run_count++;
  }
}

void sequence_free(ElementSequence *sequence) {
  for (size_t i = 0; i < sequence->count; i++) regex_free(sequence->elements[i].regex);
  free(sequence->elements);
  *sequence = (ElementSequence){};
}
