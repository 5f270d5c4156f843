#include "base/spelling.h"
#include "cli/flags.h"
#include "cli/ingest_common.h"
#include "cli/row_writer.h"
#include "cli/terminal.h"
#include "ingest/paths.h"
#include "reference/lines.h"

static const char *const OUTPUT_COLUMNS[] = {"path", "seq",  "line",      "col", "start",
                                             "len",  "kind", "directive", "text"};

typedef struct {
  IngestOptions options;
  Engine *engine;
  RowWriter *rows;
  Batch batch;
  Buffer path, text;
  size_t sources_printed, error_count;
  Status output_status; // distinguishes a fatal printing error from an input's read error
} TokenPrinter;

// Sets `path` to the operand's path, followed by the path of `source` if it is a member of `input`.
static void build_display_path(const Input *input, const Source *source, Buffer *path) {
  path->size = 0;
  path_escape(path, input->named ? input->name : input->path);
  if (path->failed) return;
  const char *base = path_get_basename((const char *)path->bytes);
  if (input->kind != INPUT_DIRECTORY && strcmp(base, source->path) == 0) return;
  buffer_printf(path, "%s%s", *base ? "/" : "", source->path);
}

static Status print_source(TokenPrinter *printer, const Source *source, Message *message) {
  batch_clear(&printer->batch);
  printer->batch.language = source->language;
  TRY(batch_add(&printer->batch, source->text, source->text_size, message));
  const Tokens *tokens;
  TRY(engine_tokenize(printer->engine, &printer->batch, &tokens, message));

  const uint8_t *bytes = batch_get_source(&printer->batch, 0);
  LineCursor cursor = line_cursor_create(bytes, (uint32_t)source->text_size, source->language);
  Buffer *text = &printer->text;
  for (uint32_t seq = 0; seq < tokens->count; seq++) {
    uint32_t start = tokens->starts[seq];
    line_cursor_advance(&cursor, start);
    text->size = 0;
    spelling_append(text, source->language, tokens->kinds[seq], bytes + start,
                    tokens->lengths[seq]);
    if (text->failed || printer->path.failed) return fail_no_memory(message);
    Cell cells[COUNT_OF(OUTPUT_COLUMNS)] = {
        make_text_cell(printer->path.bytes, printer->path.size),
        make_integer_cell(seq),
        make_integer_cell(cursor.line),
        make_integer_cell(line_cursor_get_column(&cursor, start)),
        make_integer_cell(start),
        make_integer_cell(tokens->lengths[seq]),
        make_string_cell(KIND_NAMES[tokens->kinds[seq]]),
        make_string_cell(DIRECTIVE_NAMES[tokens->directives[seq]]),
        make_text_cell(text->bytes, text->size),
    };
    TRY(row_writer_write(printer->rows, cells, message));
  }
  printer->sources_printed++;
  return STATUS_OK;
}

static Status print_input(TokenPrinter *printer, const Input *input, Message *message) {
  SCOPED(read_buffer_free) ReadBuffer buffer = {};
  SCOPED_POINTER(reader_close) InputReader *reader = nullptr;
  TRY(reader_open(input, &printer->options, 1, &reader, message));
  for (bool has_more = true; has_more;) {
    TRY(reader_next(reader, &buffer, &has_more, message));
    TRY(reader_load(reader, &buffer, message));
    reader_hash_sources(reader, buffer.sources, buffer.source_count);
    for (size_t i = 0; i < buffer.source_count; i++) {
      build_display_path(input, &buffer.sources[i], &printer->path);
      TRY(printer->output_status = print_source(printer, &buffer.sources[i], message));
    }
  }
  const ReadResult *read_result;
  TRY(reader_finish(reader, &read_result, message));
  for (size_t i = 0; i < read_result->problem_count; i++) {
    const InputProblem *problem = &read_result->problems[i];
    report_error("%s: %s: %s", input->path, problem->path, problem->message);
    printer->error_count += problem->partial;
  }
  if (read_result->file_count || read_result->problem_count) return STATUS_OK;
  return fail(message, STATUS_NOT_FOUND,
              "contains no C or Rust source; use --lang to add a suffix");
}

// Plans each operand separately, so that none is skipped as a duplicate of another.
static Status print_operand(TokenPrinter *printer, const char *operand, Message *message) {
  SCOPED(ingest_plan_free) IngestPlan plan = {};
  TRY(ingest_plan_create(&(IngestPlanRequest){.arguments = &operand, .argument_count = 1},
                         &printer->options, &plan, message));
  for (size_t i = 0; i < plan.input_count; i++) {
    if (print_input(printer, &plan.inputs[i], message) == STATUS_OK) continue;
    TRY(printer->output_status);
    report_error("%s: %s", plan.inputs[i].path, message->text);
    printer->error_count++;
  }
  return STATUS_OK;
}

static void close_token_printer(TokenPrinter *printer) {
  row_writer_close(printer->rows);
  engine_close(printer->engine);
  batch_free(&printer->batch);
  buffer_free(&printer->path);
  buffer_free(&printer->text);
}

static Status run_command(CommandContext *context, Message *message) {
  SCOPED(close_token_printer) TokenPrinter printer = {.options = get_ingest_options()};
  TRY(ingest_options_check(&printer.options, message));
  // Printing takes far longer than lexing, so GPU initialization would never be amortized.
  TRY(engine_open(get_engine_or_cpu(), &printer.engine, message));
  TRY(row_writer_open(get_row_style(), OUTPUT_COLUMNS, COUNT_OF(OUTPUT_COLUMNS), &printer.rows,
                      message));
  for (size_t i = 0; i < context->operands.count; i++)
    TRY(print_operand(&printer, context->operands.items[i], message));
  if (printer.error_count)
    context->exit_status = printer.sources_printed ? EXIT_PARTIAL : EXIT_FAILED;
  return printer.sources_printed ? row_writer_finish(printer.rows, message) : STATUS_OK;
}

const Command TOKENS_COMMAND = {
    .name = "tokens",
    .operands = {"FILE...", .min_count = 1, .max_count = UNLIMITED_OPERANDS},
    .summary = "Prints files' tokens, with no database",
    .description = "A file's suffix determines its language. Directories and archives work too.",
    .flags = {ROW_FLAGS, SOURCE_FLAGS, ENGINE_FLAGS},
    .examples = {{"One file", "lexmill tokens main.rs"},
                 {"For a script", "lexmill tokens --format jsonl --lang inc=c table.inc"}},
    .run = run_command,
};
