#include "cli/flags.h"
#include "cli/row_writer.h"
#include "cli/similarity_common.h"
#include "cli/terminal.h"
#include "query/similarity/clone_list.h"
#include "query/similarity/package_overlap.h"
#include "store/catalog/open.h"

static uint64_t min_tokens = 100;
static bool ignore_identifiers, is_by_package;
static const char *other_path;

static const Flag FLAGS[] = {
    {"min-tokens", "N", "Minimum length of a clone", .number = &min_tokens, .minimum = 1,
     .maximum = INT32_MAX},
    {"ignore-identifiers", nullptr, "Treat all identifiers as equal",
     .boolean = &ignore_identifiers},
    {"against", "FILE", "Report only the code that this database also contains",
     .text = &other_path},
    {"by-package", nullptr, "Print the tokens that each pair of packages shares",
     .boolean = &is_by_package},
    {0},
};

static Status print_clone(RowWriter *writer, CorpusReader *reader, int64_t id, ListedClone clone,
                          Message *message) {
  for (size_t i = 0; i < clone.occurrence_count; i++) {
    TokenAddress start = clone.starts[i];
    const CloneFile *file = clone_corpus_get_file(reader->corpus, start);
    Cell cells[] = {make_integer_cell(id),
                    make_string_cell(file->package),
                    make_string_cell(file->path),
                    make_integer_cell(corpus_find_line(reader, start)),
                    make_integer_cell(corpus_find_line(reader, start + clone.token_count - 1)),
                    make_integer_cell(clone.token_count)};
    TRY(corpus_reader_check(reader, message));
    TRY(row_writer_write(writer, cells, message));
  }
  return STATUS_OK;
}

static Status print_clones(CloneCorpus *corpus, const SimilarityJob *job, Message *message) {
  static const char *const NAMES[] = {"clone_id", "package",  "path",
                                      "line",     "end_line", "token_count"};
  SCOPED(clone_list_free) CloneList list = {};
  TRY(clone_list_build(&list, corpus, job, message));
  progress_clear();
  SCOPED_POINTER(row_writer_close) RowWriter *writer = nullptr;
  TRY(row_writer_open(get_row_style(), NAMES, COUNT_OF(NAMES), &writer, message));
  SCOPED(corpus_reader_free) CorpusReader reader = {.corpus = corpus};
  for (int64_t id = 1;; id++) {
    ListedClone clone;
    TRY(clone_list_read_next(&list, &clone, message));
    if (!clone.occurrence_count) break;
    TRY(print_clone(writer, &reader, id, clone, message));
  }
  TRY(row_writer_finish(writer, message));
  if (list.omitted_count)
    print_line(stderr, "Omitted %s of clones with over %d occurrences, which earlier rows cover.",
               format_count(list.omitted_count, "row").text, MAX_UNABRIDGED_OCCURRENCES);
  return STATUS_OK;
}

static Status print_package_pair(RowWriter *writer, const PackageOverlaps *overlaps, size_t index,
                                 PackageShare share, Message *message) {
  const OverlapPackage *package = &overlaps->packages[index];
  const OverlapPackage *peer = &overlaps->packages[share.peer];
  uint64_t peer_shared_count = package_get_shared_count(peer, index);
  Cell cells[] = {make_string_cell(package->name),
                  make_string_cell(peer->name),
                  make_integer_cell((int64_t)share.shared_count),
                  make_integer_cell((int64_t)peer_shared_count),
                  make_real_cell((double)share.shared_count / (double)package->token_count),
                  make_real_cell((double)peer_shared_count / (double)peer->token_count)};
  return row_writer_write(writer, cells, message);
}

static Status print_package_overlaps(CloneCorpus *corpus, const SimilarityJob *job,
                                     Message *message) {
  static const char *const NAMES[] = {
      "package", "other_package", "shared_tokens", "other_shared_tokens", "share", "other_share"};
  SCOPED(package_overlaps_free) PackageOverlaps overlaps = {};
  TRY(package_overlaps_compute(&overlaps, corpus, job, message));
  progress_clear();
  SCOPED_POINTER(row_writer_close) RowWriter *writer = nullptr;
  TRY(row_writer_open(get_row_style(), NAMES, COUNT_OF(NAMES), &writer, message));
  for (size_t index = 0; index < overlaps.package_count; index++) {
    const OverlapPackage *package = &overlaps.packages[index];
    for (size_t i = 0; i < package->share_count; i++)
      if (package->shares[i].peer > index)
        TRY(print_package_pair(writer, &overlaps, index, package->shares[i], message));
  }
  return row_writer_finish(writer, message);
}

static Status run_command(CommandContext *, Message *message) {
  SCOPED(store_close) Database database = {};
  SCOPED(store_close) Database other = {};
  TRY(store_open(database_path, &database, message));
  if (other_path) TRY(store_open(other_path, &other, message));
  // The database's directory may be read-only, and /tmp is often in memory.
  const char *directory = getenv("TMPDIR");
  SCOPED(buffer_free) Buffer spill_path = {};
  buffer_printf(&spill_path, "%s/lexmill-clones", directory && *directory ? directory : "/var/tmp");
  if (spill_path.failed) return fail_no_memory(message);
  SimilarityJob job = make_similarity_job((const char *)spill_path.bytes, nullptr);
  CloneOptions options = {min_tokens, ignore_identifiers, other_path ? &other : nullptr};
  SCOPED(clone_corpus_free) CloneCorpus corpus = {};
  TRY(clone_corpus_collect(&corpus, &database, options, &job, message));
  return (is_by_package ? print_package_overlaps : print_clones)(&corpus, &job, message);
}

const Command CLONES_COMMAND = {
    .name = "clones",
    .summary = "Prints the token sequences that occur more than once",
    .description =
        "Finds every maximal repeated sequence of tokens, without comments, and prints a "
        "row for each occurrence, longest clone first. A sequence that overlaps itself, "
        "or recurs within one table of literals, is not a clone. Of a clone with very many "
        "occurrences, those that earlier rows cover are omitted.",
    .flags = {DATABASE_FLAGS, FLAGS, ROW_FLAGS, MEMORY_BUDGET_FLAGS, JOBS_FLAGS},
    .examples = {{"Copied code, even if renamed", "lexmill clones --ignore-identifiers"},
                 {"How much each pair of packages shares", "lexmill clones --by-package"}},
    .run = run_command,
};
