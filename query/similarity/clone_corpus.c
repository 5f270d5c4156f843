#include "query/similarity/clone_corpus.h"

#include "store/catalog/queries.h"

static size_t get_minimizer_length(size_t min_tokens) { return min_tokens - min_tokens / 2; }

static void append_window_runs(const HashedSource *source, size_t min_tokens, Buffer *runs) {
  const uint64_t *ngrams = source->ngrams;
  size_t span = min_tokens - get_minimizer_length(min_tokens), lowest = 0;
  WindowRun run = {};
  for (size_t first = 0; first + span < source->ngram_count; first++) {
    if (first == 0 || lowest < first) {
      lowest = first;
      for (size_t i = first + 1; i < first + span; i++)
        lowest = ngrams[i] <= ngrams[lowest] ? i : lowest;
    }
    if (ngrams[first + span] <= ngrams[lowest]) lowest = first + span;
    if (ngrams[lowest] != run.minimizer) {
      if (run.count) buffer_append(runs, &run, sizeof run);
      run = (WindowRun){ngrams[lowest], (uint32_t)first, 0};
    }
    run.count++;
  }
  buffer_append(runs, &run, sizeof run);
}

static void append_lines_and_tables(const SourceView *source, size_t min_tokens, Buffer *lines,
                                    Buffer *tables) {
  enum {
    TABLE_KINDS = 1 << KIND_NUMBER | 1 << KIND_STRING | 1 << KIND_CHAR | 1 << KIND_PUNCTUATOR
  };
  IndexRange table = {}; // `end` is the offset of the current token
  for (uint32_t seq = 0, line = 1; seq < source->count; seq++) {
    TokenKind kind = token_get_kind(source, seq);
    if (kind_is_comment(kind)) continue;
    for (uint32_t token_line = token_get_line(source, seq); line < token_line; line++)
      buffer_append(lines, &table.end, sizeof table.end);
    bool is_literal = TABLE_KINDS >> kind & 1;
    if (table.end - table.begin > min_tokens && !is_literal)
      buffer_append(tables, &table, sizeof table);
    table.end++;
    table.begin = is_literal ? table.begin : table.end;
  }
  if (table.end - table.begin > min_tokens) buffer_append(tables, &table, sizeof table);
}

// Stores and clears `items`.
static Status store_items(CloneCorpus *corpus, Buffer *items, size_t item_size, SpillRecord *record,
                          uint32_t *count, Message *message) {
  if (items->failed) return fail_no_memory(message);
  *count = (uint32_t)(items->size / item_size);
  items->size = 0;
  return spill_store_add(&corpus->detail_store, items->bytes, *count * item_size, record, message);
}

static Status store_source(CloneCorpus *corpus, const HashedSource *source, CloneFile *file,
                           Message *message) {
  size_t min_tokens = corpus->options.min_tokens;
  TRY(spill_store_add(&corpus->prefix_store, source->prefixes,
                      (source->token_count + 1) * sizeof *source->prefixes, &file->prefixes,
                      message));
  append_window_runs(source, min_tokens, source->scratch);
  TRY(store_items(corpus, source->scratch, sizeof(WindowRun), &file->runs, &file->run_count,
                  message));
  SCOPED(buffer_free) Buffer tables = {};
  append_lines_and_tables(&source->source, min_tokens, source->scratch, &tables);
  TRY(store_items(corpus, source->scratch, sizeof(uint32_t), &file->lines, &file->line_count,
                  message));
  return store_items(corpus, &tables, sizeof(IndexRange), &file->tables, &file->table_count,
                     message);
}

static Status add_files(void *context, HashedSource *source, Message *message) {
  CloneCorpus *corpus = context;
  CloneFile file = {.is_other = corpus->is_reading_other,
                    .token_count = (uint32_t)source->token_count};
  if (source->token_count >= corpus->options.min_tokens)
    TRY(store_source(corpus, source, &file, message));
  SCOPED_LOCK(&corpus->lock);
  size_t file_count = corpus->file_count + source->file_count;
  if (file_count > INT32_MAX) return fail(message, STATUS_LIMIT, "more than %d files", INT32_MAX);
  if (!ARRAY_RESERVE(corpus->files, corpus->file_capacity, file_count))
    return fail_no_memory(message);
  for (size_t i = 0; i < source->file_count; i++) {
    file.id = source->files[i].id;
    corpus->files[corpus->file_count++] = file;
  }
  return STATUS_OK;
}

static Status read_file_name(CloneCorpus *corpus, Database *database, CloneFile *file,
                             Message *message) {
  SCOPED_QUERY query = QUERY(database, SQL_FILE_NAME, sql_integer(file->id));
  bool is_found = query_next(&query);
  if (is_found) {
    file->package = arena_printf(&corpus->names, "%s", query_get_text(&query, 0));
    file->path = arena_printf(&corpus->names, "%s", query_get_text(&query, 1));
  }
  TRY(query_end(&query, message));
  if (!is_found)
    return fail(message, STATUS_CORRUPT, "file %lld has no package", (long long)file->id);
  return file->package && file->path ? STATUS_OK : fail_no_memory(message);
}

static int compare_file_names(const void *left, const void *right) {
  const CloneFile *a = left, *b = right;
  int order = strcmp(a->package, b->package);
  return order ? order : strcmp(a->path, b->path);
}

static Status add_database(CloneCorpus *corpus, Database *database, const SimilarityJob *job,
                           Message *message) {
  size_t first = corpus->file_count;
  NgramScan scan = {.ngram_length = get_minimizer_length(corpus->options.min_tokens),
                    .ignore_identifiers = corpus->options.ignore_identifiers,
                    .decode_flags = DECODE_LINES,
                    .visit = add_files,
                    .context = corpus};
  TRY(database_execute_script(database, "BEGIN", message));
  TRY(scan_ngrams(database->connection, &scan, job, message));
  for (size_t i = first; i < corpus->file_count; i++)
    TRY(read_file_name(corpus, database, &corpus->files[i], message));
  if (corpus->file_count > first)
    qsort(corpus->files + first, corpus->file_count - first, sizeof *corpus->files,
          compare_file_names);
  return database_execute_script(database, "COMMIT", message);
}

Status clone_corpus_collect(CloneCorpus *corpus, Database *database, CloneOptions options,
                            const SimilarityJob *job, Message *message) {
  *corpus = (CloneCorpus){.options = options,
                          .prefix_store = SPILL_STORE(job->spill_path, job->memory_bytes / 16 * 11),
                          .detail_store = SPILL_STORE(job->spill_path, job->memory_bytes / 8),
                          .lock = PTHREAD_MUTEX_INITIALIZER};
  TRY(add_database(corpus, database, job, message));
  corpus->is_reading_other = true;
  return options.other ? add_database(corpus, options.other, job, message) : STATUS_OK;
}

void clone_corpus_free(CloneCorpus *corpus) {
  spill_store_free(&corpus->prefix_store);
  spill_store_free(&corpus->detail_store);
  arena_free(&corpus->names);
  free(corpus->files);
}

void corpus_reader_free(CorpusReader *reader) { buffer_free(&reader->scratch); }

Status corpus_reader_check(const CorpusReader *reader, Message *message) {
  if (reader->status != STATUS_OK) *message = reader->message;
  return reader->status;
}

// Reads element `index` of an array of unsigned integers of `size` bytes.
static uint64_t read_element(CorpusReader *reader, const SpillStore *store, SpillRecord record,
                             size_t index, size_t size) {
  uint64_t value = 0;
  const void *view;
  if (reader->status != STATUS_OK) return 0;
  reader->status = spill_store_read(store, spill_record_advance(record, index * size), size,
                                    &reader->scratch, &view, &reader->message);
  if (reader->status == STATUS_OK) memcpy(&value, view, size);
  return value;
}

uint64_t corpus_read_spilled_prefix(CorpusReader *reader, const CloneFile *file, size_t offset) {
  return read_element(reader, &reader->corpus->prefix_store, file->prefixes, offset,
                      sizeof(uint64_t));
}

static uint32_t read_offset(CorpusReader *reader, SpillRecord offsets, size_t index) {
  return (uint32_t)read_element(reader, &reader->corpus->detail_store, offsets, index,
                                sizeof(uint32_t));
}

// Returns how many of `count` ascending offsets are at most `offset`.
static uint32_t count_offsets_up_to(CorpusReader *reader, SpillRecord offsets, uint32_t count,
                                    uint32_t offset) {
  uint32_t low = 0;
  for (uint32_t high = count; low < high;) {
    uint32_t middle = low + (high - low) / 2;
    if (read_offset(reader, offsets, middle) <= offset)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

uint32_t corpus_find_line(CorpusReader *reader, TokenAddress address) {
  const CloneFile *file = clone_corpus_get_file(reader->corpus, address);
  return 1 + count_offsets_up_to(reader, file->lines, file->line_count, (uint32_t)address);
}

// The tables' begins and ends form one ascending list, in which an end has an odd index.
uint32_t corpus_find_table_end(CorpusReader *reader, TokenAddress address) {
  const CloneFile *file = clone_corpus_get_file(reader->corpus, address);
  uint32_t index =
      count_offsets_up_to(reader, file->tables, 2 * file->table_count, (uint32_t)address);
  return index % 2 ? read_offset(reader, file->tables, index) : 0;
}
