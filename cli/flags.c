#include "cli/flags.h"

#include "base/parallel.h"

enum { MAX_JOBS = 1024 };

const char *database_path = "tokens.db";
bool is_database_specified;

const Flag DATABASE_FLAGS[] = {
    {"db", "FILE", "The database file", .text = &database_path,
     .is_specified = &is_database_specified},
    {0},
};

uint64_t lock_timeout_seconds = 10;
bool is_lock_timeout_specified;

const Flag WRITER_FLAGS[] = {
    {"wait", "SECONDS", "Timeout for another writer and, if given, for readers",
     .number = &lock_timeout_seconds, .is_specified = &is_lock_timeout_specified},
    {0},
};

static const char *const ENGINE_CHOICES[] = {
    [ENGINE_CUDA] = "cuda",
    [ENGINE_CPU] = "cpu",
    [ENGINE_REFERENCE] = "reference",
    [ENGINE_AUTO] = "auto",
};

int selected_engine = ENGINE_AUTO;
static uint64_t jobs;

#define JOBS_FLAG                                                                                  \
  {"jobs",          "N",          "Worker threads (default: one per core)",                        \
   .number = &jobs, .minimum = 1, .maximum = MAX_JOBS}

const Flag ENGINE_FLAGS[] = {
    {"engine", "NAME", "Execution engine", .choice = &selected_engine, CHOICES(ENGINE_CHOICES)},
    JOBS_FLAG,
    {0},
};
const Flag JOBS_FLAGS[] = {JOBS_FLAG, {0}};

size_t get_job_count() { return jobs ? jobs : get_core_count(); }

EngineKind get_engine_or_cpu() {
  return selected_engine == ENGINE_AUTO ? ENGINE_CPU : (EngineKind)selected_engine;
}
