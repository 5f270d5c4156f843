// Graceful shutdown on SIGINT, SIGTERM or SIGHUP.
//
// By default these signals and SIGPIPE terminate the process immediately, with no message. A
// command that needs cleanup calls signals_install_handlers() and passes the stop flag to its
// operation. After the command returns, main() re-raises the signal, as shells expect, unless the
// result is EXIT_DONE. A second signal terminates the process immediately.
#pragma once

#include <stdatomic.h>

// Installs the handlers and returns the stop flag that they set. Blocking calls fail with EINTR.
const atomic_bool *signals_install_handlers();

// Removes the handlers once no more cleanup is needed, and calls signals_reraise.
void signals_restore_defaults();

// Re-raises the caught signal, if any, which terminates the process.
void signals_reraise();
