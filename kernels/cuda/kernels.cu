// The entry points of the kernels, which the launchers look up by name.
#include "kernels/cuda/compact.cuh"
#include "kernels/cuda/encode.cuh"
#include "kernels/cuda/hash.cuh"
#include "kernels/cuda/intern.cuh"
#include "kernels/cuda/lane_kernels.cuh"
#include "kernels/cuda/plan.cuh"
#include "kernels/cuda/tokenize.cuh"

#define KERNEL(name, ...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__) name

#define LANGUAGE_KERNELS(suffix, language)                                                         \
  KERNEL(tokenize_##suffix, MAX_TOKENIZE_WARPS *LANES, 1)(const __grid_constant__ LexJob job) {    \
    run_tokenize(language, job, false);                                                            \
  }                                                                                                \
  KERNEL(retokenize_##suffix, MAX_TOKENIZE_WARPS *LANES, 1)(const __grid_constant__ LexJob job) {  \
    run_tokenize(language, job, true);                                                             \
  }                                                                                                \
  KERNEL(compact_##suffix, COMPACT_THREADS, COMPACT_BLOCKS_PER_MULTIPROCESSOR)                     \
  (const __grid_constant__ LexJob job) { run_compact(language, job); }

LANGUAGE_KERNELS(c, LANGUAGE_C)
LANGUAGE_KERNELS(rust, LANGUAGE_RUST)
KERNEL(plan_groups, SCAN_THREADS)(LexJob job) { run_plan(job); }
KERNEL(scan_groups, SCAN_THREADS)(LexJob job) { run_scan(job); }

KERNEL(gather_items, INTERN_THREADS)(InternJob job) { run_gather(job); }
KERNEL(insert_items, INTERN_THREADS)(InternJob job) { run_insert(job); }
KERNEL(mark_entries, MARK_THREADS)(InternJob job) { run_mark(job); }
KERNEL(number_entries, SCAN_THREADS)(InternJob job) { run_number(job); }
KERNEL(encode_items, INTERN_THREADS)(InternJob job) { run_encode(job); }

KERNEL(hash_sources, HASH_THREADS)(HashSourcesJob job) { run_hash(job); }
KERNEL(copy_ranges, COPY_THREADS)(CopyJob job) { run_copy(job); }
KERNEL(encode_frames, SCAN_THREADS)(const __grid_constant__ EncodeJob job) {
  run_encode_frames(job);
}
