#include "pipeline/dedup/dedup.h"

#include "query/similarity/set_join.h"
#include "store/catalog/duplicates.h"

static Status store_clusters(Database *database, const NgramSets *sets, DedupTotals *totals,
                             Message *message) {
  SCOPED_FREE uint64_t *file_counts = calloc(sets->count + 1, sizeof *file_counts); // per root
  if (!file_counts) return fail_no_memory(message);
  for (uint32_t i = 0; i < sets->count; i++) {
    uint64_t *file_count = &file_counts[ngram_sets_find_root(sets, i)];
    *file_count += sets->items[i].file_count;
    for (const SetVariant *variant = ngram_sets_get_variant(sets, sets->items[i].first_variant);
         variant; variant = ngram_sets_get_variant(sets, variant->next_variant))
      *file_count += variant->file_count;
  }
  for (uint32_t i = 0; i < sets->count; i++) {
    uint32_t root = ngram_sets_find_root(sets, i);
    totals->file_count += file_counts[i];
    if (file_counts[root] < 2) continue;
    totals->cluster_count += root == i;
    totals->duplicate_count += root == i ? file_counts[i] - 1 : 0;
    TRY(duplicates_add_content(database, sets->items[i].content, root, message));
    for (const SetVariant *variant = ngram_sets_get_variant(sets, sets->items[i].first_variant);
         variant; variant = ngram_sets_get_variant(sets, variant->next_variant))
      TRY(duplicates_add_content(database, variant->content, root, message));
  }
  return STATUS_OK;
}

Status deduplicate_files(Writer *writer, DedupOptions options, const SimilarityJob *job,
                         DedupTotals *totals, Message *message) {
  *totals = (DedupTotals){};
  Database *database;
  TRY(writer_get_database(writer, &database, message));
  TRY(duplicates_begin_update(database, message));
  SCOPED(ngram_sets_free) NgramSets sets = {};
  TRY(ngram_sets_collect(&sets, database, options.ngram_length, options.threshold, job, message));
  TRY(join_similar_sets(&sets, job, message));
  TRY(store_clusters(database, &sets, totals, message));
  TRY(duplicates_end_update(database, message));
  return writer_commit(writer, message);
}
