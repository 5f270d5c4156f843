#include "cli/maintenance_common.h"

#include "cli/flags.h"
#include "cli/signals.h"
#include "cli/terminal.h"

#include <sys/stat.h>

static uint64_t get_database_size() {
  struct stat status;
  return stat(database_path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

static void print_wait_reason(void *, const char *reason) { print_line(stderr, "%s", reason); }

WriterOptions make_writer_options(bool must_exist) {
  return (WriterOptions){
      .must_exist = must_exist,
      .timeout_seconds = (double)lock_timeout_seconds,
      .has_reader_timeout = is_lock_timeout_specified,
      .stop = signals_install_handlers(),
      .on_wait = print_wait_reason,
  };
}

DEFINE_POINTER_CLEANUP(Writer, writer_abort)

Status run_maintenance(MaintenanceOperation *operation, StringList operands, bool must_exist,
                       Message *message) {
  WriterOptions options = make_writer_options(must_exist);
  SCOPED_POINTER(writer_abort) Writer *writer = nullptr;
  TRY(writer_open(database_path, &options, &writer, message));
  uint64_t old_size = get_database_size();
  TRY(operation(writer, operands, message));
  Message summary = *message;
  TRY(writer_finish(writer, nullptr, message));
  writer_close(take_pointer(&writer));
  print_line(stderr, "%s. %s went from %s to %s.", summary.text, database_path,
             format_size(old_size).text, format_size(get_database_size()).text);
  return STATUS_OK;
}
