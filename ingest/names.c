#include "ingest/names.h"

#include "base/arena.h"
#include "base/cleanup.h"
#include "base/map.h"
#include "ingest/paths.h"
#include "ingest/sha256.h"

#include <inttypes.h>

typedef struct {
  Input *inputs;
  size_t count;
  const StoredPackage *stored;
  size_t stored_count;
  const IngestOptions *options;
  Message *message;
  Map stored_by_name, stored_by_origin, stored_by_identity; // values index `stored`
  Map by_name, by_origin, by_identity;                      // values index `inputs`
  Map candidate_counts;        // number of inputs and stored packages per default name and size
  const char **candidate_keys; // for each archive input, its key in `candidate_counts`
  bool *resolved;
  Arena keys;
} NameResolver;

static Status put_key(NameResolver *self, Map *map, const char *key, size_t value) {
  return key && map_put(map, key, value) ? STATUS_OK : fail_no_memory(self->message);
}

static Status count_candidate(NameResolver *self, const char *path, uint64_t size,
                              const char **candidate) {
  const char *base = path_get_basename(path);
  *candidate =
      arena_printf(&self->keys, "%.*s/%" PRIu64, (int)path_get_stem_length(base), base, size);
  size_t count = *candidate ? map_get(&self->candidate_counts, *candidate) : 0;
  return put_key(self, &self->candidate_counts, *candidate, count == MAP_ABSENT ? 1 : count + 1);
}

static const char *format_identity(NameResolver *self, const char *candidate,
                                   const Digest *content) {
  return arena_printf(&self->keys, "%s/%s", candidate, digest_to_hex(content).text);
}

static Status assign_name(NameResolver *self, size_t index, const char *name) {
  Input *input = &self->inputs[index];
  if (strcmp(name, input->name) != 0) {
    char *copy = strdup(name);
    if (!copy) return fail_no_memory(self->message);
    free(input->name);
    input->name = copy;
  }
  size_t stored = map_get(&self->stored_by_name, input->name);
  if (stored != MAP_ABSENT) input->replaces = &self->stored[stored];
  self->resolved[index] = true;
  return put_key(self, &self->by_name, input->name, index);
}

static Status mark_duplicate(NameResolver *self, size_t index, size_t first_index) {
  Input *input = &self->inputs[index], *first = &self->inputs[first_index];
  if (!digest_is_set(&first->expected_sha256)) first->expected_sha256 = input->expected_sha256;
  if (!input_accepts_sha256(input, &first->expected_sha256))
    return fail(self->message, STATUS_USAGE, "%s is listed with two different SHA-256 sums",
                input->path);
  input->duplicate_of = strdup(first->path);
  self->resolved[index] = true;
  return input->duplicate_of ? STATUS_OK : fail_no_memory(self->message);
}

static Status resolve_named(NameResolver *self, size_t index) {
  Input *input = &self->inputs[index];
  if (!input->named) return STATUS_OK;
  size_t other = map_get(&self->by_name, input->name);
  if (other != MAP_ABSENT && strcmp(self->inputs[other].origin, input->origin) == 0)
    return mark_duplicate(self, index, other);
  if (other != MAP_ABSENT)
    return fail(self->message, STATUS_USAGE, "%s and %s are both named %s",
                self->inputs[other].path, input->path, input->name);
  TRY(put_key(self, &self->by_origin, input->origin, index));
  return assign_name(self, index, input->name);
}

// Assigns the name of stored package `stored`, unless another input already has it.
static Status assign_stored_name(NameResolver *self, size_t index, size_t stored) {
  if (stored == MAP_ABSENT || map_get(&self->by_name, self->stored[stored].name) != MAP_ABSENT)
    return STATUS_OK;
  return assign_name(self, index, self->stored[stored].name);
}

static Status resolve_by_origin(NameResolver *self, size_t index) {
  Input *input = &self->inputs[index];
  size_t other = map_get(&self->by_origin, input->origin);
  if (other != MAP_ABSENT) return mark_duplicate(self, index, other);
  TRY(put_key(self, &self->by_origin, input->origin, index));
  // Only archives are deduplicated: two sources with equal names and content remain two packages.
  Language language;
  if (input->kind == INPUT_FILE &&
      path_classify(input->origin, self->options, &language) != PATH_SOURCE)
    TRY(count_candidate(self, input->origin, input->size, &self->candidate_keys[index]));
  // NAME= can store one path under several names. The default name takes precedence.
  size_t stored = map_get(&self->stored_by_name, input->name);
  if (stored == MAP_ABSENT || strcmp(self->stored[stored].origin, input->origin) != 0)
    stored = map_get(&self->stored_by_origin, input->origin);
  return assign_stored_name(self, index, stored);
}

// Indexes the stored archives that no input has claimed, since they may have moved.
static Status index_unclaimed(NameResolver *self) {
  for (size_t i = 0; i < self->stored_count; i++) {
    const StoredPackage *package = &self->stored[i];
    uint64_t size = fingerprint_get_size(&package->fingerprint);
    if (size == 0 || map_get(&self->by_name, package->name) != MAP_ABSENT) continue;
    const char *candidate;
    TRY(count_candidate(self, package->origin, size, &candidate));
    TRY(put_key(self, &self->stored_by_identity,
                format_identity(self, candidate, &package->fingerprint.content), i));
  }
  return STATUS_OK;
}

static Status resolve_by_content(NameResolver *self, size_t index) {
  const char *candidate = self->candidate_keys[index];
  if (!candidate || map_get(&self->candidate_counts, candidate) == 1) return STATUS_OK;
  const Input *input = &self->inputs[index];
  Digest content = input_compute_sha256(input, self->options);
  TRY(ingest_check_stop(self->options, self->message));
  if (!digest_is_set(&content) || !input_accepts_sha256(input, &content))
    return STATUS_OK; // reading it will fail, so it is not a duplicate
  const char *key = format_identity(self, candidate, &content);
  if (!key) return fail_no_memory(self->message);
  size_t other = map_get(&self->by_identity, key);
  if (other == MAP_ABSENT) TRY(put_key(self, &self->by_identity, key, index));
  if (self->resolved[index]) return STATUS_OK;
  if (other != MAP_ABSENT) return mark_duplicate(self, index, other);
  return assign_stored_name(self, index, map_get(&self->stored_by_identity, key));
}

static bool is_name_unused(const NameResolver *self, const char *name) {
  return *name && map_get(&self->by_name, name) == MAP_ABSENT &&
         map_get(&self->stored_by_name, name) == MAP_ABSENT;
}

static Status resolve_default(NameResolver *self, size_t index) {
  const char *name = self->inputs[index].name;
  return is_name_unused(self, name) ? assign_name(self, index, name) : STATUS_OK;
}

static Status resolve_collision(NameResolver *self, size_t index) {
  Input *input = &self->inputs[index];
  input->renamed = true;
  const char *origin = input->origin;
  size_t start = strlen(origin);
  if (input->kind == INPUT_REVISION) // the revision may itself contain slashes
    start -= min_size(start, strlen(self->options->revision));
  while (start-- > 0)
    if ((start == 0 || origin[start - 1] == '/') && is_name_unused(self, origin + start))
      return assign_name(self, index, origin + start);
  for (size_t number = 2;; number++) {
    const char *name = arena_printf(&self->keys, "%s~%zu", origin, number);
    if (!name) return fail_no_memory(self->message);
    if (is_name_unused(self, name)) return assign_name(self, index, name);
  }
}

static Status resolve_remaining(NameResolver *self, Status (*resolve)(NameResolver *, size_t)) {
  for (size_t i = 0; i < self->count; i++)
    if (!self->resolved[i]) TRY(resolve(self, i));
  return STATUS_OK;
}

static void free_resolver(NameResolver *self) {
  Map *maps[] = {&self->stored_by_name,  &self->stored_by_origin, &self->stored_by_identity,
                 &self->by_name,         &self->by_origin,        &self->by_identity,
                 &self->candidate_counts};
  for (size_t i = 0; i < COUNT_OF(maps); i++) map_free(maps[i]);
  arena_free(&self->keys);
  free(self->candidate_keys);
  free(self->resolved);
}

Status resolve_package_names(Input *inputs, size_t count, const StoredPackage *stored,
                             size_t stored_count, const IngestOptions *options, Message *message) {
  SCOPED(free_resolver)
  NameResolver self = {inputs,
                       count,
                       stored,
                       stored_count,
                       options,
                       .message = message,
                       .candidate_keys = calloc(count + 1, sizeof *self.candidate_keys),
                       .resolved = calloc(count + 1, sizeof *self.resolved)};
  if (!self.candidate_keys || !self.resolved) return fail_no_memory(message);
  for (size_t i = 0; i < stored_count; i++) {
    TRY(put_key(&self, &self.stored_by_name, stored[i].name, i));
    TRY(put_key(&self, &self.stored_by_origin, stored[i].origin, i));
  }
  TRY(resolve_remaining(&self, resolve_named));
  TRY(resolve_remaining(&self, resolve_by_origin));
  TRY(index_unclaimed(&self));
  // Inputs that keep a stored name go first, so that their copies are marked as the duplicates.
  for (size_t i = 0; i < count; i++)
    if (self.resolved[i]) TRY(resolve_by_content(&self, i));
  TRY(resolve_remaining(&self, resolve_by_content));
  TRY(resolve_remaining(&self, resolve_default));
  return resolve_remaining(&self, resolve_collision);
}
