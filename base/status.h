// Error handling: a fallible function returns a Status and fills the caller's Message.
//
//   if (size > limit) return fail(message, STATUS_LIMIT, "%s: larger than %zu bytes", path, limit);
//   TRY(store_open(path, &store, message));
#pragma once

#include <errno.h>
#include <string.h>

typedef enum [[nodiscard]] {
  STATUS_OK,
  STATUS_USAGE,       // an invalid flag, pattern or expression
  STATUS_NOT_FOUND,   // no such input, package or file
  STATUS_IO,          // a system call failed
  STATUS_CORRUPT,     // an archive, database or blob is corrupt
  STATUS_LIMIT,       // input exceeds a documented limit
  STATUS_BUSY,        // another writer has locked the database
  STATUS_ENGINE,      // an engine is unavailable or has failed
  STATUS_INTERRUPTED, // the caller requested cancellation
  STATUS_NO_MEMORY,
} Status;

// A one-line error message that names the object and the cause. It may contain untrusted bytes, so
// the code that prints it must escape it.
typedef struct {
  char text[1024];
} Message;

[[gnu::format(printf, 2, 3)]] void message_set(Message *message, const char *format, ...);

// Prepends "context: " to a message that a callee has filled.
[[gnu::format(printf, 2, 3)]] void message_prefix(Message *message, const char *format, ...);

// Fills `message` and evaluates to `status`. A macro, so that static analyzers see the value.
#define fail(message, status, ...) (message_set(message, __VA_ARGS__), (status))
#define fail_no_memory(message) fail(message, STATUS_NO_MEMORY, "out of memory")
#define fail_errno(message, path) fail(message, STATUS_IO, "%s: %s", path, strerror(errno))

// Returns the status of `call` from the enclosing function if it fails. See base/cleanup.h.
#define TRY(call)                                                                                  \
  do {                                                                                             \
    Status try_status = (call);                                                                    \
    if (try_status != STATUS_OK) return try_status;                                                \
  } while (0)

// Like TRY, but first calls message_prefix with the remaining arguments.
#define TRY_WITH_PREFIX(call, ...)                                                                 \
  do {                                                                                             \
    Status try_status = (call);                                                                    \
    if (try_status != STATUS_OK) return message_prefix(__VA_ARGS__), try_status;                   \
  } while (0)
