#include "kernels/lane_backend.h"
#include "reference/lane_interpreter.h"

static Status open_interpreter(LaneRunner *runner, Message *message) {
  runner->state = calloc(runner->program->node_count, sizeof(LaneValue));
  return runner->state ? STATUS_OK : fail_no_memory(message);
}

static Status run_interpreter(LaneRunner *runner, size_t, Message *) {
  const LaneProgram *program = runner->program;
  interpret_lanes(program, runner->inputs, runner->outputs, *runner->lengths, runner->state);
  for (uint32_t i = 0; i < program->output_count; i++)
    runner->totals[i] = reduce_vector(program->outputs[i], &runner->outputs[i], *runner->lengths);
  return STATUS_OK;
}

static void close_interpreter(LaneRunner *runner) { free(runner->state); }

static const LaneBackend INTERPRETER = {open_interpreter, run_interpreter, close_interpreter};

static const LaneBackend *const BACKENDS[ENGINE_COUNT] = {
    [ENGINE_CUDA] = &GPU_LANE_BACKEND,
    [ENGINE_CPU] = &CPU_LANE_BACKEND,
    [ENGINE_REFERENCE] = &INTERPRETER,
};

Status runner_validate(const LaneProgram *program, EngineKind engine, ValidationError *error,
                       Message *message) {
  if (engine == ENGINE_CUDA) return gpu_validate_program(program, error, message);
  *error = program_validate(program);
  return STATUS_OK;
}

// The host backends process one vector at a time. The GPU backend allocates pinned arrays itself.
static Status allocate_host_arrays(LaneRunner *runner, Message *message) {
  const LaneProgram *program = runner->program;
  size_t size = ((size_t)program->input_count + program->output_count) * sizeof(LaneColumn);
  runner->capacity = 1;
  runner->inputs = aligned_alloc(sizeof(LaneColumn), size);
  runner->lengths = calloc(1, sizeof *runner->lengths);
  runner->totals = calloc(program->output_count, sizeof *runner->totals);
  if (!runner->inputs || !runner->lengths || !runner->totals) return fail_no_memory(message);
  memset(runner->inputs, 0, size);
  runner->outputs = runner->inputs + program->input_count;
  return STATUS_OK;
}

Status runner_open(LaneRunner *runner, const LaneProgram *program, EngineKind engine,
                   EngineMode mode, Message *message) {
  *runner = (LaneRunner){.program = program, .mode = mode, .backend = BACKENDS[engine]};
  if (runner->backend != &GPU_LANE_BACKEND) TRY(allocate_host_arrays(runner, message));
  return runner->backend->open(runner, message);
}

Status runner_run(LaneRunner *runner, size_t vector_count, Message *message) {
  if (runner->mode.poison)
    memset(runner->outputs, POISON,
           vector_count * runner->program->output_count * sizeof(LaneColumn));
  return vector_count ? runner->backend->run(runner, vector_count, message) : STATUS_OK;
}

void runner_close(LaneRunner *runner) {
  if (runner->backend) runner->backend->close(runner);
  if (runner->backend != &GPU_LANE_BACKEND) {
    free(runner->inputs);
    free(runner->lengths);
    free(runner->totals);
  }
  *runner = (LaneRunner){};
}
