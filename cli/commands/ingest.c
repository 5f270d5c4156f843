#include "cli/flags.h"
#include "cli/ingest_common.h"
#include "cli/terminal.h"

static bool force;

static const Flag FLAGS[] = {
    {"force", nullptr, "Read unchanged inputs again, and store them even if files are lost",
     .boolean = &force},
    {0},
};

static Status run_command(CommandContext *context, Message *message) {
  IngestRequest request;
  TRY(build_ingest_request(context->operands, &request, message));
  TRY(require_inputs("ingest", &request, message));
  request.force = force;
  IngestSummary summary = {};
  Status status = pipeline_run_once(selected_engine, get_job_count(), &request, &summary, message);
  if (status == STATUS_OK) {
    print_ingest_summary(&summary);
    return set_exit_status(context, get_ingest_exit_status(&summary));
  }
  report_failure(message);
  if (summary.stored_count)
    print_line(stderr, "%s stored; the same command%s goes on from there.",
               format_count(summary.stored_count, "package").text, force ? " without --force" : "");
  return set_exit_status(context, EXIT_FAILED);
}

const Command INGEST_COMMAND = {
    .name = "ingest",
    .operands = {"INPUT...", .max_count = UNLIMITED_OPERANDS},
    .summary = "Tokenizes archives, directories and files into the database",
    .description =
        "Each input becomes a package, named after it: an archive (plain or compressed tar, "
        "crate, zip, 7z, deb, rpm, cpio), a directory, a git repository, a source file, or JSON "
        "Lines with a file in each row. So does "
        "each "
        "archive inside a directory. NAME=PATH chooses the name, and NAME=- reads an archive from "
        "stdin.\n"
        "Each package is committed atomically. Run the command again after a change or an "
        "interruption: unchanged packages are skipped, and only new files are lexed.\n"
        "The exit status is 3 if some input could not be read, and 2 if no source was found.",
    .flags = {DATABASE_FLAGS, INPUT_FLAGS, KEEP_FLAGS, SOURCE_FLAGS, FLAGS, WRITER_FLAGS,
              ENGINE_FLAGS},
    .examples = {{"An archive and a directory", "lexmill ingest linux.tar.xz ~/src/ripgrep"},
                 {"Every crate of a mirror, excluding tests",
                  "lexmill ingest --db crates.db --exclude tests mirror/"},
                 {"A tagged release, directly from git", "lexmill ingest --rev v1.3.1 zlib.git"},
                 {"From a pipe", "git archive HEAD | lexmill ingest mine=-"}},
    .run = run_command,
};
