#include "query/aggregate/partitions.h"

#include <fcntl.h>
#include <sys/mman.h>

enum { SLAB_SIZE = 2 << 20, MIN_CHUNK_SIZE = 256, MAX_CHUNK_SIZE = 16 << 10 };

void chunk_pool_init(ChunkPool *pool, size_t budget) {
  enum { MIN_CHUNK_COUNT = 8192 }; // each stream has a chunk that is partly filled
  *pool = (ChunkPool){budget, MIN_CHUNK_SIZE, PTHREAD_MUTEX_INITIALIZER, .file = -1};
  while (pool->chunk_size < min_size(MAX_CHUNK_SIZE, budget / MIN_CHUNK_COUNT))
    pool->chunk_size *= 2;
}

// Keeps one slab, since a join may aggregate once for each of its rows.
void chunk_pool_clear(ChunkPool *pool) {
  while (pool->slab_count > 1) free(pool->slabs[--pool->slab_count]);
  if (pool->file >= 0) close(pool->file);
  pool->file = -1;
  pool->free_chunks = nullptr;
  pool->slab_offset = pool->used_size = pool->file_size = 0;
}

void chunk_pool_free(ChunkPool *pool) {
  chunk_pool_clear(pool);
  if (pool->slab_count) free(pool->slabs[0]);
  free(pool->slabs);
}

// Requires the lock. Returns null when out of memory.
static uint8_t *allocate_chunk(ChunkPool *pool) {
  pool->used_size += pool->chunk_size;
  uint8_t *chunk = pool->free_chunks;
  if (chunk) {
    memcpy(&pool->free_chunks, chunk, sizeof(uint8_t *));
    return chunk;
  }
  if (!pool->slab_count || pool->slab_offset == SLAB_SIZE) {
    if (!ARRAY_RESERVE(pool->slabs, pool->slab_capacity, pool->slab_count + 1)) return nullptr;
    uint8_t *slab = pool->slab_count ? aligned_alloc(SLAB_SIZE, SLAB_SIZE) : malloc(SLAB_SIZE);
    if (!slab) return nullptr;
    // Faults on small pages would take a quarter of the time.
    if (pool->slab_count) madvise(slab, SLAB_SIZE, MADV_HUGEPAGE);
    pool->slabs[pool->slab_count++] = slab;
    pool->slab_offset = 0;
  }
  pool->slab_offset += pool->chunk_size;
  return pool->slabs[pool->slab_count - 1] + pool->slab_offset - pool->chunk_size;
}

// Requires the lock. `chunk` may be null.
static void release_chunk(ChunkPool *pool, uint8_t *chunk) {
  if (!chunk) return;
  memcpy(chunk, &pool->free_chunks, sizeof(uint8_t *));
  pool->free_chunks = chunk;
  pool->used_size -= pool->chunk_size;
}

// The directories, and their order, are those of SQLite's own sorter.
static const char *get_temporary_directory() {
  const char *directories[] = {getenv("SQLITE_TMPDIR"), getenv("TMPDIR"), "/var/tmp", "/tmp"};
  for (size_t i = 0; i < COUNT_OF(directories); i++)
    if (directories[i] && access(directories[i], W_OK | X_OK) == 0) return directories[i];
  return ".";
}

static Status fail_temporary_file(Message *message) {
  const char *cause = strerror(errno);
  return fail(message, STATUS_IO, "cannot store groups in %s: %s; set TMPDIR to another directory",
              get_temporary_directory(), cause);
}

static Status open_file(ChunkPool *pool, Message *message) {
  SCOPED(buffer_free) Buffer path = {};
  buffer_printf(&path, "%s/lexmill-groups-XXXXXX", get_temporary_directory());
  if (path.failed) return fail_no_memory(message);
  pool->file = mkostemp((char *)path.bytes, O_CLOEXEC);
  if (pool->file < 0) return fail_temporary_file(message);
  unlink((const char *)path.bytes);
  return STATUS_OK;
}

static Status transfer_chunk(const ChunkPool *pool, uint8_t *bytes, uint64_t file_offset,
                             bool is_write, Message *message) {
  for (size_t done = 0; done < pool->chunk_size;) {
    off_t offset = (off_t)(file_offset + done);
    ssize_t size = is_write ? pwrite(pool->file, bytes + done, pool->chunk_size - done, offset)
                            : pread(pool->file, bytes + done, pool->chunk_size - done, offset);
    if (size == 0) errno = EIO;
    if (size <= 0 && errno != EINTR) return fail_temporary_file(message);
    if (size > 0) done += (size_t)size;
  }
  return STATUS_OK;
}

// Gives `stream` a new tail or, if the budget is exhausted, sets `full` to a range of the file.
static Status reserve_storage(ChunkStream *stream, ChunkPool *pool, StoredChunk *full,
                              Message *message) {
  SCOPED_LOCK(&pool->lock);
  if (!stream->tail || pool->used_size < pool->budget) {
    stream->tail = allocate_chunk(pool);
    return stream->tail ? STATUS_OK : fail_no_memory(message);
  }
  if (pool->file < 0) TRY(open_file(pool, message));
  *full = (StoredChunk){nullptr, pool->file_size};
  pool->file_size += pool->chunk_size;
  return STATUS_OK;
}

static Status start_chunk(ChunkStream *stream, ChunkPool *pool, Message *message) {
  bool has_tail = stream->tail;
  if (has_tail && !ARRAY_RESERVE(stream->chunks, stream->chunk_capacity, stream->chunk_count + 1))
    return fail_no_memory(message);
  StoredChunk full = {.bytes = stream->tail};
  TRY(reserve_storage(stream, pool, &full, message));
  if (has_tail && !full.bytes)
    TRY(transfer_chunk(pool, stream->tail, full.file_offset, true, message));
  if (has_tail) stream->chunks[stream->chunk_count++] = full;
  stream->free_size = pool->chunk_size;
  return STATUS_OK;
}

Status chunk_stream_append(ChunkStream *stream, ChunkPool *pool, Text bytes, Message *message) {
  for (size_t offset = 0, size; offset < bytes.size; offset += size) {
    if (!stream->free_size) TRY(start_chunk(stream, pool, message));
    size = min_size(bytes.size - offset, stream->free_size);
    memcpy(stream->tail + pool->chunk_size - stream->free_size, bytes.bytes + offset, size);
    stream->free_size -= size;
  }
  return STATUS_OK;
}

Status partitions_reset(Partitions *partitions, ChunkPool *pool, size_t count, size_t writer_count,
                        Message *message) {
  partitions_free(partitions);
  ChunkStream *streams = calloc(count * writer_count, sizeof *streams);
  if (!streams) return fail_no_memory(message);
  *partitions = (Partitions){pool, count, writer_count, streams};
  return STATUS_OK;
}

void partitions_free(Partitions *partitions) {
  for (size_t i = 0; i < partitions->count * partitions->writer_count; i++)
    free(partitions->streams[i].chunks);
  free(partitions->streams);
  *partitions = (Partitions){};
}

Status partitions_scatter(const Partitions *partitions, size_t writer, Buffer *records,
                          size_t total_count, bool hashes_totals, Message *message) {
  size_t size = records->size;
  records->size = 0;
  for (const uint8_t *cursor = records->bytes; size;) {
    Text record = {cursor, 0}, key = skip_record(&cursor, total_count);
    record.size = (size_t)(cursor - record.bytes);
    size -= record.size;
    size_t index = text_set_hash(hashes_totals ? record : key) & (partitions->count - 1);
    TRY(partitions_append(partitions, writer, index, record, message));
  }
  return STATUS_OK;
}

static ChunkStream *get_stream(const Partitions *partitions, size_t writer, size_t index) {
  return &partitions->streams[writer * partitions->count + index];
}

size_t partitions_count_records(const Partitions *partitions, size_t index) {
  size_t count = 0;
  for (size_t writer = 0; writer < partitions->writer_count; writer++)
    count += get_stream(partitions, writer, index)->record_count;
  return count;
}

Status partitions_load(const Partitions *partitions, size_t index, Buffer *records,
                       Message *message) {
  const ChunkPool *pool = partitions->pool;
  records->size = 0;
  for (size_t writer = 0; writer < partitions->writer_count; writer++) {
    const ChunkStream *stream = get_stream(partitions, writer, index);
    if (!stream->tail) continue;
    size_t size = (stream->chunk_count + 1) * pool->chunk_size - stream->free_size;
    uint8_t *output = buffer_reserve(records, size + RECORD_PADDING);
    if (!output) return fail_no_memory(message);
    for (size_t i = 0; i < stream->chunk_count; i++, output += pool->chunk_size) {
      if (stream->chunks[i].bytes)
        memcpy(output, stream->chunks[i].bytes, pool->chunk_size);
      else
        TRY(transfer_chunk(pool, output, stream->chunks[i].file_offset, false, message));
    }
    memcpy(output, stream->tail, pool->chunk_size - stream->free_size);
    records->size += size;
  }
  return STATUS_OK;
}

void partitions_release(const Partitions *partitions, size_t index) {
  SCOPED_LOCK(&partitions->pool->lock);
  for (size_t writer = 0; writer < partitions->writer_count; writer++) {
    ChunkStream *stream = get_stream(partitions, writer, index);
    for (size_t i = 0; i < stream->chunk_count; i++)
      release_chunk(partitions->pool, stream->chunks[i].bytes);
    release_chunk(partitions->pool, stream->tail);
    free(stream->chunks);
    *stream = (ChunkStream){};
  }
}
