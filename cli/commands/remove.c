#include "cli/flags.h"
#include "cli/maintenance_common.h"
#include "cli/terminal.h"

static StringList globs;

static const Flag FLAGS[] = {
    {"glob", "GLOB", "Also drop the packages whose names match", .list = &globs},
    {0},
};

static Status remove_packages(Writer *writer, StringList names, Message *message) {
  size_t count;
  TRY(store_remove_matching(writer, names.items, names.count, globs.items, globs.count, &count,
                            message));
  message_set(message, "Removed%s%s", globs.count ? " " : "",
              globs.count ? format_count(count, "package").text : "");
  return STATUS_OK;
}

static Status run_command(CommandContext *context, Message *message) {
  if (!context->operands.count && !globs.count)
    return fail(message, STATUS_USAGE,
                "remove needs PACKAGE... or --glob; see 'lexmill help remove'");
  return run_maintenance(remove_packages, context->operands, true, message);
}

const Command REMOVE_COMMAND = {
    .name = "remove",
    .operands = {"PACKAGE...", .max_count = UNLIMITED_OPERANDS},
    .summary = "Drops packages from the database",
    .description = "Drops all of them or, if a name is unknown or a glob matches nothing, none. "
                   "Some of their space may stay "
                   "in the file until `lexmill compact`.",
    .flags = {FLAGS, DATABASE_FLAGS, WRITER_FLAGS},
    .examples = {{"Two old versions", "lexmill remove zlib-1.2.12 zlib-1.2.13"},
                 {"A series", "lexmill remove --glob 'zlib-1.2.*'"}},
    .run = run_command,
};
