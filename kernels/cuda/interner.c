#include "kernels/cuda/interner.h"

#include "base/clock.h"

#include <stdlib.h>

static void find_kernels(CudaInterner *interner, CudaStream *stream) {
  interner->layout.pinned = interner->downloaded.pinned = true;
  interner->gather = stream_get_kernel(stream, "gather_items");
  interner->insert = stream_get_kernel(stream, "insert_items");
  interner->mark = stream_get_kernel(stream, "mark_entries");
  interner->number_entries = stream_get_kernel(stream, "number_entries");
  interner->encode = stream_get_kernel(stream, "encode_items");
}

static void launch_kernels(CudaInterner *interner, CudaStream *stream, const Batch *batch,
                           InternJob *job) {
  size_t items = job->item_count, blocks = items / MARK_THREADS + 1;
  size_t columns = 2 * batch->segment_count + 1, slots = items * SLOTS_PER_ITEM;
  STREAM_SUBALLOCATE(stream, &interner->scratch, SLICE(job->segment_ends, batch->segment_count),
                     SLICE(job->spans, items), SLICE(job->tags, items),
                     SLICE(job->first_equal, items), SLICE(job->slots, slots),
                     SLICE(job->entry_bits, blocks * LANES), SLICE(job->word_ranks, blocks * LANES),
                     SLICE(job->block_entries, blocks), SLICE(job->columns, columns),
                     SLICE(job->ids, items * sizeof(uint32_t) + columns * IDS_ALIGNMENT),
                     SLICE(job->entry_spans, items), SLICE(job->entry_tags, items));
  stream_upload(stream, job->segment_ends, batch->segment_ends,
                batch->segment_count * sizeof(uint32_t));
  stream_begin_capture(stream);
  stream_fill(stream, job->slots, 0xFF, slots * sizeof *job->slots);
  size_t gathered = max_size(job->token_count, job->source_count);
  stream_launch(stream, interner->gather, divide_up(gathered, INTERN_THREADS), INTERN_THREADS, job);
  stream_launch(stream, interner->insert, divide_up(items, INTERN_THREADS), INTERN_THREADS, job);
  stream_launch(stream, interner->mark, blocks, MARK_THREADS, job);
  stream_launch(stream, interner->number_entries, 1, SCAN_THREADS, job);
  stream_launch(stream, interner->encode, divide_up(items, INTERN_THREADS), INTERN_THREADS, job);
  stream_launch_capture(stream);
}

// The host copy of the job's results.
typedef struct {
  ColumnOffsets *columns;
  uint32_t *token_counts;
  uint8_t *ids, *tags;
  Span *spans;
} HostResults;

static Status download_results(CudaInterner *interner, CudaStream *stream, const InternJob *job,
                               HostResults *host, Message *message) {
  size_t columns = 2 * (size_t)job->segment_count + 1, offset_count = job->source_count + 1;
  STREAM_SUBALLOCATE(stream, &interner->layout, SLICE(host->columns, columns),
                     SLICE(host->token_counts, offset_count));
  stream_download(stream, host->columns, job->columns, columns * sizeof(ColumnOffsets));
  stream_download(stream, host->token_counts, job->token_offsets, offset_count * sizeof(uint32_t));
  TRY(stream_wait(stream, message));

  ColumnOffsets end = host->columns[columns - 1];
  STREAM_SUBALLOCATE(stream, &interner->downloaded, SLICE(host->ids, end.ids_offset),
                     SLICE(host->spans, end.first_entry), SLICE(host->tags, end.first_entry));
  stream_download(stream, host->ids, job->ids, end.ids_offset);
  stream_download(stream, host->spans, job->entry_spans, end.first_entry * sizeof(Span));
  stream_download(stream, host->tags, job->entry_tags, end.first_entry);
  for (size_t i = 0; i < job->source_count; i++)
    host->token_counts[i] = host->token_counts[i + 1] - host->token_counts[i];
  return stream_wait(stream, message);
}

static CodedColumn get_coded_column(const HostResults *host, size_t index) {
  ColumnOffsets start = host->columns[index], next = host->columns[index + 1];
  return (CodedColumn){host->ids + start.ids_offset, next.first_item - start.first_item,
                       host->spans + start.first_entry, host->tags + start.first_entry,
                       next.first_entry - start.first_entry};
}

Status cuda_interner_launch(CudaInterner *interner, const CudaLexer *lexer, const Batch *batch,
                            InternJob *job, Message *message) {
  size_t items = 2 * (size_t)lexer->token_count + batch->source_count;
  if (items >= UINT32_MAX / SLOTS_PER_ITEM)
    return fail(message, STATUS_ENGINE, "token count %u exceeds the GPU interner's limit",
                lexer->token_count);
  if (!interner->encode) find_kernels(interner, lexer->stream);
  const LexJob *lexed = &lexer->job;
  *job = (InternJob){.haystack = lexed->haystack,
                     .sources = lexed->sources,
                     .kinds = lexed->kinds,
                     .directives = lexed->directives,
                     .starts = lexed->starts,
                     .lengths = lexed->lengths,
                     .token_offsets = lexed->token_offsets,
                     .source_count = lexed->source_count,
                     .segment_count = (uint32_t)batch->segment_count,
                     .token_count = lexer->token_count,
                     .item_count = (uint32_t)items,
                     .seed = (uint64_t)(get_monotonic_seconds() * 1e9)}; // prevents hash flooding
  launch_kernels(interner, lexer->stream, batch, job);
  return STATUS_OK;
}

Status cuda_interner_run(CudaInterner *interner, const CudaLexer *lexer, const Batch *batch,
                         const InternedSegment **segments, Message *message) {
  if (!ARRAY_RESERVE(interner->segments, interner->segment_capacity, batch->segment_count))
    return fail_no_memory(message);
  *segments = interner->segments;
  if (batch->source_count == 0) return stream_wait(lexer->stream, message);

  InternJob job;
  TRY(cuda_interner_launch(interner, lexer, batch, &job, message));
  HostResults host = {};
  TRY(download_results(interner, lexer->stream, &job, &host, message));
  for (size_t i = 0; i < batch->segment_count; i++) {
    size_t first = batch_get_segment_start(batch, i);
    interner->segments[i] = (InternedSegment){
        get_coded_column(&host, i), get_coded_column(&host, batch->segment_count + i), first,
        batch->segment_ends[i] - first, host.token_counts + first};
  }
  return STATUS_OK;
}

void cuda_interner_free(CudaInterner *interner, const CudaLexer *lexer) {
  if (!lexer->stream) return;
  stream_free_buffer(lexer->stream, &interner->scratch);
  stream_free_buffer(lexer->stream, &interner->layout);
  stream_free_buffer(lexer->stream, &interner->downloaded);
  free(interner->segments);
}
