// Shared by the functions that the Python package calls.
#pragma once

#include "base/status.h"

#define EXPORTED [[gnu::visibility("default")]]

// Python selects the exception class from the returned errno.
int status_to_errno(Status status);
