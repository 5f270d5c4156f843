#include "pipeline/watch/watch.h"

#include "cli/flags.h"
#include "cli/ingest_common.h"
#include "cli/terminal.h"

enum { MAX_SETTLE_SECONDS = 24 * 60 * 60 };

static uint64_t settle_seconds = 2;

static const Flag FLAGS[] = {
    {"settle", "SECONDS", "How long a file must remain unmodified before it is read",
     .number = &settle_seconds, .maximum = MAX_SETTLE_SECONDS},
    {0},
};

static void log_ingest_event(void *context, const IngestEvent *event) {
  const PublishedPackage *package = event->published;
  if (event->kind == EVENT_STORED)
    print_line(stderr, "%s %s: package %s, %s, %s, %s with lexical errors",
               package->replaced ? "replaced" : "stored", package->origin, package->name,
               format_count(package->file_count, "file").text,
               format_count(package->token_count, "token").text,
               format_count(package->lexical_errors, "file").text);
  else if (event->kind == EVENT_UNCHANGED)
    print_line(stderr, "unchanged %s: package %s", event->input->origin, event->input->name);
  else if (event->kind == EVENT_FAILED)
    print_line(stderr, "failed %s: %s", event->input->origin, event->text);
  else if (event->kind == EVENT_SUPERSEDED && event->input)
    print_line(stderr, "skipped %s: %s is newer", event->input->origin, event->text);
  else if (event->kind != EVENT_RENAMED)
    print_ingest_event(context, event);
}

static void log_watch_event(void *directory, const WatchEvent *event) {
  switch (event->kind) {
  case WATCH_STARTED:
    print_line(stderr, "watching %s, for %s", (const char *)directory, database_path);
    break;
  case WATCH_IGNORED: print_line(stderr, "ignored %s: %s", event->path, event->text); break;
  case WATCH_FAILED: print_line(stderr, "failed %s: %s", event->path, event->text); break;
  case WATCH_PART_REMOVED:
    print_line(stderr, "removed package %s: it is a part of %s", event->text, event->path);
    break;
  case WATCH_BLOCKED:
    report_error("%s: a query that began before this service is still running; archives will be "
                 "stored once it ends",
                 database_path);
    break;
  case WATCH_RETRYING: report_error("%s; will try again", event->text); break;
  case WATCH_GPU_LOST:
    report_error("fell back to the CPU after a GPU failure: %s", event->text);
    break;
  }
}

static Status run_command(CommandContext *context, Message *message) {
  WatchRequest request = {context->operands.items[0], (double)settle_seconds,
                          .engine = selected_engine, .jobs = get_job_count(),
                          .on_event = log_watch_event};
  TRY(build_ingest_request((StringList){}, &request.ingest, message));
  request.ingest.on_event = log_ingest_event;
  request.ingest.on_progress = nullptr;
  request.ingest.context = (void *)request.directory;
  TRY(watch_run(&request, message));
  print_line(stderr, "stopped");
  return STATUS_OK;
}

const Command WATCH_COMMAND = {
    .name = "watch",
    .operands = {"DIR", .min_count = 1, .max_count = 1},
    .summary = "Runs a service that ingests archives as they arrive in a directory",
    .description =
        "Each archive in or below DIR is stored once it is completely written: it is unmodified "
        "for --settle seconds, and no process has it open for writing. Archives that arrived while "
        "the service was stopped are ingested at startup.\n"
        "It logs one line per archive to stderr, continues after a failure, and retries a failed "
        "archive when it changes. SIGTERM or Ctrl-C stops it with exit status 0. It opens no port.",
    .flags = {DATABASE_FLAGS, FLAGS, KEEP_FLAGS, SOURCE_FLAGS, WRITER_FLAGS, ENGINE_FLAGS},
    .examples = {{"An upload directory", "lexmill watch --db crates.db incoming/"}},
    .run = run_command,
};
