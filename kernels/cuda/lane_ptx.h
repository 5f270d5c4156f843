// Translates a valid lane program to PTX, for the driver to compile.
#pragma once

#include "base/lane_program.h"

// The name of the generated kernel, whose parameter is a LaneJob.
#define PTX_KERNEL_NAME "run_lanes"

// Appends the module's NUL-terminated source to `text`.
void ptx_write_module(const LaneProgram *program, Buffer *text);

// Appends everything that the source depends on to `key`. Fields are length-prefixed, so distinct
// programs have distinct keys.
void ptx_write_cache_key(const LaneProgram *program, Buffer *key);
