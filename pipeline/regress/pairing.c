#include "pipeline/compare/path_mapping.h"
#include "pipeline/regress/rows.h"

#include <ctype.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

enum { NO_KEY = 0 }; // excludes the row from the current round

static int compare_positions(const void *left, const void *right) {
  const CheckRow *a = left, *b = right;
  if (a->file.id != b->file.id) return ORDER(a->file.id, b->file.id);
  if (a->file.id && a->file.name_hash != b->file.name_hash)
    return ORDER(a->file.name_hash, b->file.name_hash);
  return a->line != b->line ? ORDER(a->line, b->line) : ORDER(a->col, b->col);
}

static int compare_keys(const void *left, const void *right) {
  const CheckRow *a = left, *b = right;
  return a->key != b->key ? ORDER(a->key, b->key) : compare_positions(a, b);
}

// Moves the rows of this round to the front, sorts them and returns their count. Partitioning first
// is faster, since nearly all rows are paired in the first round.
static size_t sort_by_key(CheckRows *list) {
  size_t count = 0;
  for (CheckRow *row = list->rows; row < list->rows + list->count; row++) {
    if (row->key == NO_KEY || !row->unpaired_weight) continue;
    CheckRow displaced = list->rows[count];
    list->rows[count++] = *row;
    *row = displaced;
  }
  qsort(list->rows, count, sizeof *list->rows, compare_keys);
  return count;
}

static void pair_by_key(CheckRows *old, CheckRows *new) {
  CheckRow *a = old->rows, *a_end = a + sort_by_key(old);
  CheckRow *b = new->rows, *b_end = b + sort_by_key(new);
  while (a < a_end && b < b_end) {
    int order = ORDER(a->key, b->key);
    uint64_t paired_count = order ? 0 : min_size(a->unpaired_weight, b->unpaired_weight);
    a->unpaired_weight -= paired_count;
    b->unpaired_weight -= paired_count;
    a += order < 0 || !a->unpaired_weight;
    b += order > 0 || !b->unpaired_weight;
  }
}

static uint64_t combine_hashes(uint64_t a, uint64_t b) { return hash_row_bytes(a, &b, sizeof b); }

static uint64_t hash_name_and_values(const CheckRow *row) {
  return combine_hashes(row->file.name_hash, row->values_hash);
}

static uint64_t hash_bytes_and_values(const CheckRow *row) {
  return row->file.id ? combine_hashes(row->file.bytes_hash, row->values_hash) : NO_KEY;
}

static uint64_t hash_name(const CheckRow *row) { return row->file.name_hash; }

// An aggregate row counts a file's remaining problems without their values, so it pairs by name.
static uint64_t hash_name_if_aggregate(const CheckRow *row) {
  return row->weight > 1 ? hash_name(row) : NO_KEY;
}

static void set_keys(CheckRows *list, uint64_t (*get_key)(const CheckRow *)) {
  for (size_t i = 0; i < list->count; i++) list->rows[i].key = get_key(&list->rows[i]);
}

static uint64_t hash_trimmed(SourceLine line) {
  for (; line.size && isspace(*line.bytes); line.size--) line.bytes++;
  while (line.size && isspace(line.bytes[line.size - 1])) line.size--;
  return hash_row_bytes(0, line.bytes, line.size);
}

// Translates file names between new packages and their references.
typedef struct {
  PackagePairs pairs;
  PathMapping *mappings; // parallel to `pairs.new`; each is loaded on first use
} NameTranslator;

static void free_translator(NameTranslator *self) {
  for (size_t i = 0; self->mappings && i < self->pairs.new.count; i++)
    path_mapping_free(&self->mappings[i]);
  free(self->mappings);
  package_pairs_free(&self->pairs);
}

// Renames `file` to its name in the new `package`, or from there to its name in the reference.
static Status translate_name(NameTranslator *self, const PairedPackage *package, bool is_to_new,
                             FileReference *file, Message *message) {
  PathMapping *mapping = &self->mappings[package - self->pairs.new.packages];
  if (!mapping->top.old)
    TRY(path_mapping_load(&self->pairs, package->reference, package, mapping, message));
  file->package = is_to_new ? package->name : package->reference->name;
  if (file->path) {
    file->path = path_mapping_translate(mapping, file->path, is_to_new, &self->pairs.strings);
    if (!file->path) return fail_no_memory(message);
  }
  file->name_hash = hash_file_name(file);
  return STATUS_OK;
}

// Gives each row its name in the current database, with a copy for each further version.
static Status rename_old_rows(NameTranslator *self, CheckRows *old, Message *message) {
  for (size_t i = 0, count = old->count; i < count; i++) {
    CheckRow original = old->rows[i];
    const PairedPackage *package = package_list_find(&self->pairs.old, original.file.package);
    if (!package) continue;
    for (const PairedPackage *referrer = package->first_referrer; referrer;
         referrer = referrer->next_referrer) {
      CheckRow row = original;
      row.is_copy = referrer != package->partner;
      TRY(translate_name(self, referrer, true, &row.file, message));
      if (!ARRAY_RESERVE(old->rows, old->capacity, old->count + 1)) return fail_no_memory(message);
      old->rows[row.is_copy ? old->count++ : i] = row;
    }
  }
  return STATUS_OK;
}

// Finds the file in the other database that `file` corresponds to.
static Status find_counterpart(NameTranslator *self, bool is_new, FileReference *file,
                               Message *message) {
  if (!is_new) return resolve_file_reference(self->pairs.new_snapshot, file, message);
  const PairedPackage *package = package_list_find(&self->pairs.new, file->package);
  if (package && package->reference) TRY(translate_name(self, package, false, file, message));
  return resolve_file_reference(self->pairs.old_snapshot, file, message);
}

// The key includes the line's text if the file differs in the other database, and otherwise the
// line number, which needs no decoding.
static Status set_line_keys(NameTranslator *names, bool is_new, CheckRows *list, Message *message) {
  Snapshot *snapshot = is_new ? names->pairs.new_snapshot : names->pairs.old_snapshot;
  qsort(list->rows, list->count, sizeof *list->rows, compare_positions);
  FileReference counterpart = {};
  uint64_t line_hash = 0;
  for (size_t i = 0; i < list->count; i++) {
    CheckRow *row = &list->rows[i];
    bool is_new_file =
        i == 0 || row->file.id != row[-1].file.id || row->file.name_hash != row[-1].file.name_hash;
    if (is_new_file) {
      counterpart = row->file;
      TRY(find_counterpart(names, is_new, &counterpart, message));
    }
    if (!row->file.id || !counterpart.id || counterpart.bytes_hash == row->file.bytes_hash) {
      line_hash = row->line;
    } else if (is_new_file || row->line != row[-1].line) {
      SourceLine line;
      TRY(snapshot_get_line(snapshot, row->file.id, row->line, &line, message));
      line_hash = hash_trimmed(line);
    }
    row->key = combine_hashes(hash_name_and_values(row), line_hash);
  }
  return STATUS_OK;
}

Status pair_rows(Snapshot *baseline, CheckRows *old, Snapshot *current, CheckRows *new,
                 Message *message) {
  static const struct {
    uint64_t (*old_key)(const CheckRow *), (*new_key)(const CheckRow *);
  } FALLBACK_ROUNDS[] = {
      {hash_name_and_values, hash_name_and_values},
      {hash_bytes_and_values, hash_bytes_and_values},
      {hash_name_if_aggregate, hash_name},
  };
  for (size_t i = 0; i < old->count; i++) old->rows[i].unpaired_weight = old->rows[i].weight;
  for (size_t i = 0; i < new->count; i++) new->rows[i].unpaired_weight = new->rows[i].weight;
  if (!new->count) return STATUS_OK;
  if (old->count) {
    SCOPED(free_translator) NameTranslator names = {};
    TRY(package_pairs_load(baseline, current, &names.pairs, message));
    names.mappings = calloc(names.pairs.new.count + 1, sizeof *names.mappings);
    if (!names.mappings) return fail_no_memory(message);
    TRY(rename_old_rows(&names, old, message));
    TRY(set_line_keys(&names, false, old, message));
    TRY(set_line_keys(&names, true, new, message));
    pair_by_key(old, new);
    for (size_t i = 0; i < COUNT_OF(FALLBACK_ROUNDS); i++) {
      set_keys(old, FALLBACK_ROUNDS[i].old_key);
      set_keys(new, FALLBACK_ROUNDS[i].new_key);
      pair_by_key(old, new);
    }
    for (CheckRow *row = old->rows; row < old->rows + old->count; row++) {
      row->file.package = row->file.path = nullptr; // `names` may own them
      if (row->is_copy) row->unpaired_weight = 0;
    }
  }
  qsort(new->rows, new->count, sizeof *new->rows, compare_positions);
  return STATUS_OK;
}
