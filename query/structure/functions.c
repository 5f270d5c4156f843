#include "query/structure/functions.h"

#include "query/structure/definitions.h"

static int compare_definitions(const void *a, const void *b) {
  uint32_t first = ((const Definition *)a)->name, second = ((const Definition *)b)->name;
  return (first > second) - (first < second);
}

// Appends the run from `*begin` to `end`, unless it is empty, and advances `*begin`.
static void append_run(SegmentColumns *columns, uint32_t *begin, uint32_t end, Definition owner) {
  if (end <= *begin) return;
  columns->function_runs[columns->run_count++] =
      (FunctionRun){*begin, end, owner.name, owner.last_seq};
  *begin = end;
}

// `definitions` is sorted by name. Its consumed prefix is reused as the stack of open definitions.
static void append_runs(const SourceView *source, Definition *definitions, size_t count) {
  uint32_t begin = 0;
  for (size_t i = 0, depth = 0; i <= count; i++) {
    uint32_t next_name = i < count ? definitions[i].name : source->count;
    for (; depth && definitions[depth - 1].last_seq < next_name; depth--)
      append_run(source->columns, &begin, definitions[depth - 1].last_seq + 1,
                 definitions[depth - 1]);
    append_run(source->columns, &begin, next_name,
               depth ? definitions[depth - 1] : (Definition){.name = NO_TOKEN});
    if (depth && definitions[depth - 1].name == next_name) depth--; // the later body wins
    if (i < count) definitions[depth++] = definitions[i];
  }
}

Status functions_compute(const SourceView *source, Message *message) {
  SegmentColumns *columns = source->columns;
  SCOPED(buffer_free) DefinitionList list = {};
  switch ((Language)columns->segment.language) {
  case LANGUAGE_C: TRY(find_c_definitions(source, &list, message)); break;
  case LANGUAGE_RUST: find_rust_definitions(source, &list); break;
  case LANGUAGE_COUNT: break;
  }
  size_t count = list.size / sizeof(Definition), first = columns->run_count;
  Definition *definitions = (Definition *)list.bytes;
  if (list.failed ||
      !ARRAY_RESERVE(columns->function_runs, columns->run_capacity, first + 2 * count + 1))
    return fail_no_memory(message);
  if (count) qsort(definitions, count, sizeof *definitions, compare_definitions);
  append_runs(source, definitions, count);
  columns->functions[source->index] = (SourceFunctions){first, columns->run_count, first};
  return STATUS_OK;
}

const FunctionRun *function_search_run(const SourceView *source, uint32_t seq) {
  SourceFunctions *functions = &source->columns->functions[source->index];
  const FunctionRun *runs = source->columns->function_runs;
  size_t low = functions->first, high = functions->end - 1;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (runs[middle].end <= seq)
      low = middle + 1;
    else
      high = middle;
  }
  functions->last_found = low;
  return &runs[low];
}
