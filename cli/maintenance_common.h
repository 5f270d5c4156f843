// The common driver of the remove, compact and merge commands.
#pragma once

#include "cli/command.h"
#include "store/write/maintenance.h"

// The options that --wait describes. Installs the signal handlers that set their stop flag.
WriterOptions make_writer_options(bool must_exist);

// Modifies the database. On success, writes a summary of the modification to `message`.
typedef Status MaintenanceOperation(Writer *writer, StringList operands, Message *message);

// Opens --db for writing, runs `operation`, commits, and prints the database's old and new sizes.
Status run_maintenance(MaintenanceOperation *operation, StringList operands, bool must_exist,
                       Message *message);
