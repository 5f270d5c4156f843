#include "bench/bench.h"

#include "base/cleanup.h"

constexpr char USAGE[] =
    "is run by bench/run, as one of\n"
    "  lexmill-bench cpu c|rust <LIST\n"
    "  lexmill-bench kernels|round-trip c|rust BYTES <LIST\n"
    "  lexmill-bench grow DIRECTORY SUFFIX SLICES COPIES <LIST\n"
    "  lexmill-bench unpack ARCHIVE\n"
    "  lexmill-bench writer NEW_DATABASE SEGMENTS\n"
    "LIST has one path per line. Each output line is a label, a tab, and bytes per second.";

static Status parse_count(const char *text, size_t *count, Message *message) {
  char *end;
  *count = strtoul(text, &end, 10);
  if (*count && !*end) return STATUS_OK;
  return fail(message, STATUS_USAGE, "%s is not a positive number", text);
}

static Status read_sample(const char *name, BenchmarkSample *sample, Message *message) {
  int language = find_name_index(LANGUAGE_NAMES, LANGUAGE_COUNT, name);
  if (language < 0) return fail(message, STATUS_USAGE, "%s is not c or rust", name);
  sample->files.language = (Language)language;
  return sample_read(sample, stdin, message);
}

static Status run_command(int count, char **arguments, BenchmarkSample *sample, Message *message) {
  if (count == 2 && strcmp(arguments[0], "unpack") == 0)
    return time_unpacking(arguments[1], message);
  if (count == 2 && strcmp(arguments[0], "cpu") == 0) {
    TRY(read_sample(arguments[1], sample, message));
    return time_cpu_stages(sample, message);
  }
  if (count == 3 && strcmp(arguments[0], "writer") == 0) {
    size_t segment_count;
    TRY(parse_count(arguments[2], &segment_count, message));
    return time_writer(arguments[1], segment_count, message);
  }
  bool is_kernels = count == 3 && strcmp(arguments[0], "kernels") == 0;
  if (is_kernels || (count == 3 && strcmp(arguments[0], "round-trip") == 0)) {
    size_t bytes;
    TRY(parse_count(arguments[2], &bytes, message));
    TRY(read_sample(arguments[1], sample, message));
    return (is_kernels ? time_kernels : time_round_trips)(sample, bytes, message);
  }
  if (count == 5 && strcmp(arguments[0], "grow") == 0) {
    GeneratorOptions options = {.output_directory = arguments[1], .suffix = arguments[2]};
    TRY(parse_count(arguments[3], &options.slice_count, message));
    TRY(parse_count(arguments[4], &options.copy_count, message));
    TRY(sample_read(sample, stdin, message));
    return generate_archives(sample, &options, message);
  }
  return fail(message, STATUS_USAGE, "%s", USAGE);
}

int main(int argc, char **argv) {
  SCOPED(sample_free) BenchmarkSample sample = {};
  Message message;
  if (run_command(argc - 1, argv + 1, &sample, &message) == STATUS_OK) return EXIT_SUCCESS;
  fprintf(stderr, "lexmill-bench: %s\n", message.text);
  return EXIT_FAILURE;
}
