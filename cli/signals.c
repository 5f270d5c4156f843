#include "cli/signals.h"

#include "base/memory.h"

#include <signal.h>

static atomic_bool stop_requested;
static atomic_int caught_signal;

static void request_stop(int signal_number) {
  caught_signal = signal_number;
  stop_requested = true;
}

static constexpr int STOP_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};

const atomic_bool *signals_install_handlers() {
  const struct sigaction action = {.sa_handler = request_stop, .sa_flags = (int)SA_RESETHAND};
  for (size_t i = 0; i < COUNT_OF(STOP_SIGNALS); i++) {
    struct sigaction inherited;
    sigaction(STOP_SIGNALS[i], nullptr, &inherited);
    // Under nohup, SIGHUP must remain ignored.
    if (STOP_SIGNALS[i] != SIGHUP || inherited.sa_handler != SIG_IGN)
      sigaction(STOP_SIGNALS[i], &action, nullptr);
  }
  return &stop_requested;
}

void signals_restore_defaults() {
  for (size_t i = 0; i < COUNT_OF(STOP_SIGNALS); i++)
    if (signal(STOP_SIGNALS[i], SIG_DFL) == SIG_IGN) signal(STOP_SIGNALS[i], SIG_IGN);
  signals_reraise();
}

void signals_reraise() {
  if (caught_signal) raise(caught_signal);
}
