#include "pipeline/rules/rule_scan.h"

#include "pipeline/rules/rule_matcher.h"

#include <inttypes.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MAX_SUBSTITUTED_BYTES = 200, MAX_IDENTITY_TOKENS = 32 };

#define CAPTURE_NAME_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

typedef struct {
  const RuleScan *request;
  FileNames names;
  Buffer message, function, relative_path;
  PredicateScratch scratch;

  // Of the current file.
  Map identity_counts;
  uint32_t counted_seq, continuation_count; // the UTF-8 continuation bytes on the line before it
} FindingBuilder;

static void free_builder(FindingBuilder *builder) {
  file_names_free(&builder->names);
  buffer_free(&builder->message);
  buffer_free(&builder->function);
  buffer_free(&builder->relative_path);
  predicate_scratch_free(&builder->scratch);
  map_free(&builder->identity_counts);
}

static bool matches_any_glob(FindingBuilder *builder, const TextPredicates *globs,
                             const char *path) {
  for (size_t i = 0; i < globs->count; i++) {
    const TextPredicates glob = {globs->items + i, .count = 1};
    if (text_predicates_match(&glob, text_from_string(path), &builder->scratch) ||
        text_predicates_match(&glob, text_from_buffer(&builder->relative_path), &builder->scratch))
      return true;
  }
  return false;
}

static bool applies_to_path(FindingBuilder *builder, const Rule *rule, const char *path) {
  return builder->request->ignores_paths ||
         ((!rule->paths.count || matches_any_glob(builder, &rule->paths, path)) &&
          !matches_any_glob(builder, &rule->excludes, path));
}

static Status append_capture(const PatternMatch *match, int capture, Buffer *text,
                             Message *message) {
  TokenSpan span = match->captures[capture];
  if (span.end.seq - span.begin.seq > MAX_SUBSTITUTED_BYTES)
    span.end = (TokenPosition){span.begin.seq + MAX_SUBSTITUTED_BYTES, 0};
  size_t limit = text->size + MAX_SUBSTITUTED_BYTES;
  TRY(match_append_span(match, nullptr, span, PLAIN_STYLE, text, message));
  if (text->size <= limit && position_equal(span.end, match->captures[capture].end))
    return STATUS_OK;
  while (limit < text->size && (text->bytes[limit] & 0xC0) == 0x80) limit--;
  text->size = min_size(text->size, limit);
  buffer_append_string(text, "...");
  return STATUS_OK;
}

// Sets `text` to `format`, with each $NAME, $$$NAME or ${NAME} of a capture replaced by its text.
static Status format_message(const char *format, const PatternMatch *match, Buffer *text,
                             Message *message) {
  text->size = 0;
  while (*format) {
    const char *name = format + strspn(format, "$");
    bool is_braced = name > format && *name == '{';
    name += is_braced;
    size_t size = name > format ? strspn(name, CAPTURE_NAME_BYTES) : 0;
    int capture = sequence_find_capture(match->sequence, (Text){(const uint8_t *)name, size});
    if (capture == NO_CAPTURE || (is_braced && name[size] != '}')) {
      size_t literal_size = name > format ? (size_t)(name - format) : strcspn(format, "$");
      buffer_append(text, format, literal_size);
      format += literal_size;
    } else {
      TRY(append_capture(match, capture, text, message));
      format = name + size + is_braced;
    }
  }
  buffer_printf(text, "%s", "");
  return text->failed ? fail_no_memory(message) : STATUS_OK;
}

static uint64_t hash_text(uint64_t seed, Text text) {
  return XXH3_64bits_withSeed(text.bytes, text.size, seed);
}

// Hashes the match up to its first semicolon or brace, so that edits in the code that its runs
// cover keep the identity.
static uint64_t compute_identity(const SourceView *source, const RuleFinding *finding) {
  uint64_t hash = hash_text(0, text_from_string(finding->rule->id));
  hash = hash_text(hash, text_from_string(finding->function ? finding->function : ""));
  TokenSpan span = finding->match.span;
  for (uint32_t seq = span.begin.seq, count = 0;
       seq <= position_get_last_seq(span.end) && count < MAX_IDENTITY_TOKENS;
       seq = skip_trivia(source, seq + 1), count++) {
    Text text = token_get_text(source, seq);
    hash = hash_text(hash, text);
    if (*text.bytes == ';' || *text.bytes == '{') break;
  }
  return hash;
}

static Status compute_fingerprint(FindingBuilder *builder, RuleFinding *finding, Message *message) {
  char key[sizeof "0123456789abcdef"];
  snprintf(key, sizeof key, "%016" PRIx64, finding->identity);
  size_t count = map_get(&builder->identity_counts, key);
  count = count == MAP_ABSENT ? 0 : count + 1;
  finding->fingerprint =
      hash_text(finding->identity + count, text_from_buffer(&builder->relative_path));
  return map_put(&builder->identity_counts, key, count) ? STATUS_OK : fail_no_memory(message);
}

// The number of UTF-8 continuation bytes before token `seq` on its line. `seq` must not decrease
// within a file.
static uint32_t count_continuation_bytes(FindingBuilder *builder, const SourceView *source,
                                         uint32_t seq) {
  uint32_t line = token_get_position(source, seq).line, first = seq;
  while (first > builder->counted_seq && token_get_position(source, first).line == line) first--;
  if (token_get_position(source, first).line != line) builder->continuation_count = 0;
  for (uint32_t i = first; i < seq; i++) {
    Text text = token_get_text(source, i);
    // Only the last line of a token that starts on an earlier line counts.
    const uint8_t *start = text.bytes;
    if (token_get_position(source, i).line != line) start = memrchr(text.bytes, '\n', text.size);
    for (; start && start < text.bytes + text.size; start++)
      builder->continuation_count += (*start & 0xC0) == 0x80;
  }
  builder->counted_seq = seq;
  return builder->continuation_count;
}

static Status compute_region(FindingBuilder *builder, RuleFinding *finding, Message *message) {
  const PatternMatch *match = &finding->match;
  SourceView source;
  TRY(match_open_source(match, nullptr, DECODE_POSITIONS, &source, message));
  finding->end_line = token_get_position(&source, match_get_last_seq(match)).line;
  uint32_t col = finding->location.col;
  finding->character_col =
      col - (uint32_t)min_size(col - 1,
                               count_continuation_bytes(builder, &source, match->span.begin.seq));
  return STATUS_OK;
}

static Status describe_match(FindingBuilder *builder, RuleFinding *finding, Message *message) {
  const PatternMatch *match = &finding->match;
  TRY(match_locate(match, nullptr, &finding->location, message));
  if (builder->request->computes_regions) TRY(compute_region(builder, finding, message));
  SourceView source;
  TRY(match_open_source(match, nullptr, DECODE_IDS, &source, message));
  Text function;
  TRY(match_get_function(match, nullptr, &function, message));
  builder->function.size = 0;
  buffer_printf(&builder->function, "%.*s", (int)function.size,
                function.size ? (const char *)function.bytes : "");
  if (builder->function.failed) return fail_no_memory(message);
  finding->function = function.size ? (const char *)builder->function.bytes : nullptr;
  TRY(format_message(finding->rule->message, match, &builder->message, message));
  finding->message = (const char *)builder->message.bytes;
  finding->identity = compute_identity(&source, finding);
  return compute_fingerprint(builder, finding, message);
}

static Status begin_file(FindingBuilder *builder, RuleFinding *finding, Message *message) {
  SegmentCache *corpus = builder->request->corpus;
  Text package, path;
  TRY(file_get_package(corpus, finding->file, &builder->names, &package, message));
  TRY(file_get_path(corpus, finding->file, &builder->names, &path, message));
  finding->package = (const char *)package.bytes;
  finding->path = (const char *)path.bytes;
  builder->counted_seq = builder->continuation_count = 0;
  text_set_clear(&builder->identity_counts.keys);
  builder->relative_path.size = 0;
  SCOPED_QUERY row = QUERY(&corpus->database, "SELECT relative_path FROM files WHERE id = ?",
                           sql_integer(finding->file->id));
  buffer_printf(&builder->relative_path, "%s",
                query_next(&row) ? query_get_text(&row, 0) : finding->path);
  TRY(query_end(&row, message));
  return builder->relative_path.failed ? fail_no_memory(message) : STATUS_OK;
}

static Status report_file(FindingBuilder *builder, const ScanItem *item, size_t file_index,
                          Message *message) {
  const RuleScan *request = builder->request;
  const RuleMatcher *matcher = item->result;
  RuleFinding finding = {.file = &item->files[file_index]};
  TRY(begin_file(builder, &finding, message));
  for (uint32_t i = item->rows[file_index].begin; i < item->rows[file_index].end; i++) {
    const RuleHit *hit = &matcher->hits[i];
    finding.rule = &request->rules->rules[hit->rule];
    if (!applies_to_path(builder, finding.rule, finding.path)) continue;
    finding.error = hit->error;
    finding.match = (PatternMatch){hit->sequence,
                                   item->columns,
                                   hit->source,
                                   hit->span,
                                   matcher->captures + hit->capture_offset,
                                   &hit->location};
    if (!hit->error) TRY(describe_match(builder, &finding, message));
    TRY(request->consume(request->context, &finding, message));
  }
  return predicate_scratch_check(&builder->scratch, message);
}

static Status match_item(void *context, ScanItem *item, Message *message) {
  const RuleScan *request = context;
  if (request->stop && *request->stop) return fail(message, STATUS_INTERRUPTED, "interrupted");
  return rule_matcher_run(item->result, request->rules, item, message);
}

static void free_item_result(void *result) { rule_matcher_free(result); }

Status rules_scan(const RuleScan *request, Message *message) {
  uint32_t languages = 0;
  for (size_t i = 0; i < request->rules->count; i++)
    languages |= request->rules->rules[i].languages;
  request->filter->languages &= languages;
  SCOPED(free_builder) FindingBuilder builder = {.request = request};
  SCOPED_POINTER(scan_close) Scan *scan = nullptr;
  ScanTask task = {match_item, (void *)request, sizeof(RuleMatcher), free_item_result};
  TRY(scan_open(request->corpus, &task, &scan, message));
  TRY(scan_start(scan, request->filter, RULE_DECODE_FLAGS, message));
  for (ScanItem *item;;) {
    TRY(scan_next(scan, &item, message));
    if (!item) return STATUS_OK;
    for (size_t i = 0; i < item->file_count; i++) TRY(report_file(&builder, item, i, message));
  }
}
