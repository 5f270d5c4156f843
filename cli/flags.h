// Flags shared by several commands, and their values.
#pragma once

#include "cli/command.h"
#include "pipeline/ingest/engine_report.h"

// --db
extern const Flag DATABASE_FLAGS[];
extern const char *database_path;
extern bool is_database_specified; // false if --db was not specified

// --wait
extern const Flag WRITER_FLAGS[];
extern uint64_t lock_timeout_seconds;
extern bool is_lock_timeout_specified; // if so, it also limits the wait for readers

// --engine and --jobs; and --jobs alone, for commands that use no engine
extern const Flag ENGINE_FLAGS[], JOBS_FLAGS[];
extern int selected_engine;     // an EngineKind, or ENGINE_AUTO
size_t get_job_count();         // at least 1
EngineKind get_engine_or_cpu(); // resolves ENGINE_AUTO to ENGINE_CPU
