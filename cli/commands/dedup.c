#include "pipeline/dedup/dedup.h"
#include "cli/flags.h"
#include "cli/maintenance_common.h"
#include "cli/similarity_common.h"
#include "cli/terminal.h"

static double threshold = DEFAULT_DEDUP_THRESHOLD;
static uint64_t ngram_length = DEFAULT_NGRAM_LENGTH;

static const Flag FLAGS[] = {
    {"threshold", "FRACTION", "Minimum Jaccard similarity of two files", .fraction = &threshold},
    {"ngram", "N", "Tokens per n-gram", .number = &ngram_length, .minimum = 1,
     .maximum = INT32_MAX},
    {0},
};

static Status run_command(CommandContext *, Message *message) {
  WriterOptions options = make_writer_options(true);
  SCOPED_POINTER(writer_close) Writer *writer = nullptr;
  TRY(writer_open(database_path, &options, &writer, message));
  SimilarityJob job = make_similarity_job(database_path, options.stop);
  DedupTotals totals;
  TRY(deduplicate_files(writer, (DedupOptions){threshold, ngram_length}, &job, &totals, message));
  print_line(stderr, "Found %s in %s, among %s. See the table duplicates.",
             format_count(totals.duplicate_count, "duplicate").text,
             format_count(totals.cluster_count, "cluster").text,
             format_count(totals.file_count, "file").text);
  return STATUS_OK;
}

const Command DEDUP_COMMAND = {
    .name = "dedup",
    .summary = "Clusters near-duplicate files into the table duplicates",
    .description =
        "Compares files of one language by the Jaccard similarity of their sets of token n-grams, "
        "without comments. The result is exact. Each file of a cluster gets a row in "
        "duplicates(file_id, cluster_id, keep), and one file of each cluster has keep = 1.\n"
        "Any later change to the files drops the table.",
    .flags = {DATABASE_FLAGS, FLAGS, MEMORY_BUDGET_FLAGS, JOBS_FLAGS, WRITER_FLAGS},
    .examples = {{"Files that share most of their code", "lexmill dedup"},
                 {"Only very close copies", "lexmill dedup --threshold 0.95"}},
    .run = run_command,
};
