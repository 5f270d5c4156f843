// The CUDA engine: a generated kernel computes the outputs, and a precompiled kernel reduces them.
#include "base/cleanup.h"
#include "base/text_set.h"
#include "kernels/cuda/lane_jobs.h"
#include "kernels/cuda/lane_ptx.h"
#include "kernels/cuda/stream.h"
#include "kernels/lane_backend.h"

// Columns per launch: enough to amortize the launch overhead, and few enough to pin quickly.
enum { LAUNCH_COLUMNS = 8192, MAX_LAUNCH_VECTORS = 256 };

// The modules compiled by this process. The driver has its own cache across processes.
static struct {
  pthread_mutex_t lock;
  TextSet keys;
  CudaModule **compiled; // one per key; null if compilation failed
  size_t capacity;
} modules = {.lock = PTHREAD_MUTEX_INITIALIZER};

// Returns the cache slot for `program`, or null if allocation fails.
static CudaModule **find_module_slot(const LaneProgram *program) {
  SCOPED(buffer_free) Buffer key = {};
  ptx_write_cache_key(program, &key);
  size_t count = modules.keys.count;
  if (key.failed || !ARRAY_RESERVE(modules.compiled, modules.capacity, count + 1)) return nullptr;
  modules.compiled[count] = nullptr; // the slot of a new key
  Text text = text_from_buffer(&key);
  size_t index = text_set_add(&modules.keys, text, text_set_hash(text));
  return index == TEXT_ABSENT ? nullptr : &modules.compiled[index];
}

static Status compile_lane_kernel(CudaStream *stream, const LaneProgram *program,
                                  CudaKernel **kernel, Message *message) {
  SCOPED(buffer_free) Buffer ptx = {};
  SCOPED_LOCK(&modules.lock);
  CudaModule **module = find_module_slot(program);
  if (module && !*module) ptx_write_module(program, &ptx);
  if (!module || ptx.failed) return fail_no_memory(message);
  if (!*module) *module = stream_load_module(stream, ptx.bytes);
  *kernel = stream_get_module_kernel(stream, *module, PTX_KERNEL_NAME);
  return STATUS_OK;
}

static void destroy_stream(CudaStream **stream) { stream_destroy(*stream); }

Status gpu_validate_program(const LaneProgram *program, ValidationError *error, Message *message) {
  SCOPED(destroy_stream) CudaStream *stream = nullptr;
  TRY(stream_open(&stream, message));
  ValidateJob job = {.code = program_get_code(program)};
  uint32_t count = job.code.node_count, first_error = UINT32_MAX;
  CudaBuffer region = {};
  STREAM_SUBALLOCATE(stream, &region, SLICE(job.code.nodes, count), SLICE(job.first_error, 1));
  stream_upload(stream, job.code.nodes, program->nodes, count * sizeof(LaneNode));
  stream_fill(stream, job.first_error, 0xFF, sizeof first_error);
  stream_launch(stream, stream_get_kernel(stream, "validate_nodes"),
                divide_up(count, LANE_JOB_THREADS), LANE_JOB_THREADS, &job);
  stream_download(stream, &first_error, job.first_error, sizeof first_error);
  Status status = stream_wait(stream, message);
  stream_free_buffer(stream, &region);
  if (first_error == UINT32_MAX) first_error = NODE_ERROR_NONE;
  *error = (ValidationError){first_error % NODE_ERROR_COUNT, first_error / NODE_ERROR_COUNT};
  return status;
}

typedef struct {
  CudaStream *stream;
  CudaBuffer host, device;
  CudaKernel *run_lanes, *reduce_vectors;
  LaneJob lanes;
  ReduceJob reduce;
} GpuRunner;

static Status open_gpu(LaneRunner *runner, Message *message) {
  GpuRunner *gpu = runner->state = calloc(1, sizeof *gpu);
  if (!gpu) return fail_no_memory(message);
  TRY(stream_open(&gpu->stream, message));
  CudaStream *stream = gpu->stream;
  const LaneProgram *program = runner->program;
  stream_set_checks(stream, runner->mode.poison, runner->mode.use_graph);
  TRY(compile_lane_kernel(stream, program, &gpu->run_lanes, message));
  gpu->reduce_vectors = stream_get_kernel(stream, "reduce_vectors");

  size_t vector_count = divide_up(LAUNCH_COLUMNS, program->input_count + program->output_count);
  runner->capacity = vector_count = min_size(vector_count, MAX_LAUNCH_VECTORS);
  size_t inputs = vector_count * program->input_count,
         outputs = vector_count * program->output_count;
  gpu->host.pinned = true;
  STREAM_SUBALLOCATE(stream, &gpu->host, SLICE(runner->inputs, inputs),
                     SLICE(runner->lengths, vector_count), SLICE(runner->totals, outputs),
                     SLICE(runner->outputs, runner->mode.poison ? outputs : 0));
  STREAM_SUBALLOCATE(stream, &gpu->device, SLICE(gpu->lanes.inputs, inputs),
                     SLICE(gpu->lanes.outputs, outputs), SLICE(gpu->reduce.lengths, vector_count),
                     SLICE(gpu->reduce.totals, outputs),
                     SLICE(gpu->reduce.outputs, program->output_count));
  gpu->reduce.columns = gpu->lanes.outputs;
  gpu->reduce.output_count = program->output_count;
  stream_upload(stream, gpu->reduce.outputs, program->outputs,
                program->output_count * sizeof(LaneOutput));
  return stream_wait(stream, message);
}

static Status run_gpu(LaneRunner *runner, size_t vector_count, Message *message) {
  GpuRunner *gpu = runner->state;
  CudaStream *stream = gpu->stream;
  size_t inputs = vector_count * runner->program->input_count,
         outputs = vector_count * gpu->reduce.output_count;
  size_t checked_size = runner->mode.poison ? outputs * sizeof(LaneColumn) : 0;
  gpu->reduce.vector_count = (uint32_t)vector_count;
  stream_begin(stream);
  stream_upload(stream, gpu->lanes.inputs, runner->inputs, inputs * sizeof(LaneColumn));
  stream_upload(stream, gpu->lanes.outputs, runner->outputs, checked_size);
  stream_upload(stream, gpu->reduce.lengths, runner->lengths,
                vector_count * sizeof *runner->lengths);
  stream_begin_capture(stream);
  stream_launch(stream, gpu->run_lanes, vector_count, LANES_PER_VECTOR, &gpu->lanes);
  stream_launch(stream, gpu->reduce_vectors, divide_up(outputs, LANE_JOB_THREADS), LANE_JOB_THREADS,
                &gpu->reduce);
  stream_launch_capture(stream);
  stream_download(stream, runner->totals, gpu->reduce.totals, outputs * sizeof(ReducedValue));
  stream_download(stream, runner->outputs, gpu->lanes.outputs, checked_size);
  return stream_wait(stream, message);
}

static void close_gpu(LaneRunner *runner) {
  GpuRunner *gpu = runner->state;
  if (gpu && gpu->stream) {
    stream_begin(gpu->stream);
    stream_free_buffer(gpu->stream, &gpu->host);
    stream_free_buffer(gpu->stream, &gpu->device);
    stream_destroy(gpu->stream);
  }
  free(gpu);
}

const LaneBackend GPU_LANE_BACKEND = {open_gpu, run_gpu, close_gpu};
