#include "cli/flags.h"
#include "cli/maintenance_common.h"

static Status compact_database(Writer *writer, StringList, Message *message) {
  TRY(store_compact(writer, message));
  message_set(message, "Compacted");
  return STATUS_OK;
}

static Status run_command(CommandContext *context, Message *message) {
  return run_maintenance(compact_database, context->operands, true, message);
}

const Command COMPACT_COMMAND = {
    .name = "compact",
    .summary = "Reclaims the space of removed and replaced files",
    .description = "Rewrites the database at its minimum size. Nothing is lexed again.",
    .flags = {DATABASE_FLAGS, WRITER_FLAGS},
    .examples = {{"After dropping a package", "lexmill remove zlib-1.2.13 && lexmill compact"}},
    .run = run_command,
};
