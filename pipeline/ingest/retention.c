#include "pipeline/ingest/retention.h"

#include "base/release.h"
#include "base/version.h"
#include "ingest/debian/dsc.h"
#include "store/write/maintenance.h"

struct RetainedInput {
  const Input *input;
  const char *project;
  Text version_key; // empty if the input is read regardless of its version
  bool is_read;
};

// The key is empty if `version` is null. Its `bytes` are null when out of memory.
static Text create_key(const char *version, const char *origin, Arena *strings) {
  if (!version) return text_from_string("");
  SCOPED(buffer_free) Buffer key = {};
  version_append_key(&key, version, version_get_scheme(origin));
  return (Text){key.failed ? nullptr : (uint8_t *)arena_copy(strings, key.bytes, key.size),
                key.size};
}

static int compare_inputs(const void *left, const void *right) {
  const RetainedInput *a = left, *b = right;
  int order = strcmp(a->project, b->project);
  return order ? order : version_compare_keys(b->version_key, a->version_key);
}

// The name of a .dsc lacks the epoch. One that cannot be parsed gets no version, so that it is read
// and reported.
static Release get_release(const Input *input, const IngestOptions *options, Arena *strings) {
  Release release = release_parse(input->name, input->origin, input->named, strings);
  if (input->named) release.version = nullptr; // NAME= asks for exactly that input
  if (input->named || input->kind != INPUT_FILE || !is_dsc_file(input->path)) return release;
  SCOPED(dsc_free) Dsc dsc = {};
  if (dsc_read(input->path, options, &dsc, &(Message){}) != STATUS_OK)
    return (Release){.project = release.project};
  release =
      (Release){arena_printf(strings, "%s", dsc.source), arena_printf(strings, "%s", dsc.version)};
  return release.version ? release : (Release){};
}

Status retention_open(Retention *retention, const IngestPlan *plan, const IngestOptions *options,
                      Message *message) {
  retention->inputs = calloc(plan->input_count + 1, sizeof *retention->inputs);
  retention->round_inputs = calloc(plan->input_count + 1, sizeof *retention->round_inputs);
  if (!retention->inputs || !retention->round_inputs) return fail_no_memory(message);
  for (const Input *input = plan->inputs; retention->count < plan->input_count; input++) {
    Release release = get_release(input, options, &retention->strings);
    Text key = create_key(release.version, input->origin, &retention->strings);
    if (!release.project || !key.bytes) return fail_no_memory(message);
    retention->inputs[retention->count++] =
        (RetainedInput){input, release.project, .version_key = key};
  }
  qsort(retention->inputs, retention->count, sizeof *retention->inputs, compare_inputs);
  return STATUS_OK;
}

void retention_free(Retention *retention) {
  free(retention->inputs);
  free(retention->round_inputs);
  arena_free(&retention->strings);
}

typedef struct {
  const char *name;
  Text version_key;
} StoredVersion;

// The stored packages of one project that have a version.
typedef struct {
  StoredVersion *versions, latest; // an empty package is never the latest
  size_t count, capacity;
  Arena strings;
} StoredProject;

static void free_stored_project(StoredProject *project) {
  free(project->versions);
  arena_free(&project->strings);
}

static Status load_project(Writer *writer, const char *name, StoredProject *project,
                           Message *message) {
  Database *database;
  TRY(writer_get_database(writer, &database, message));
  SCOPED_QUERY row = QUERY(database,
                           "SELECT name, version, origin, file_count FROM packages"
                           " WHERE project = ? AND version IS NOT NULL",
                           sql_text(name));
  while (query_next(&row)) {
    StoredVersion version = {
        arena_printf(&project->strings, "%s", query_get_text(&row, 0)),
        create_key(query_get_text(&row, 1), query_get_text(&row, 2), &project->strings)};
    if (!version.name || !version.version_key.bytes ||
        !ARRAY_RESERVE(project->versions, project->capacity, project->count + 1))
      return fail_no_memory(message);
    project->versions[project->count++] = version;
    if (query_get_integer(&row, 3) &&
        version_compare_keys(version.version_key, project->latest.version_key) > 0)
      project->latest = version;
  }
  return query_end(&row, message);
}

// Returns the number of inputs of the project that starts at index `first`.
static size_t count_project_inputs(const Retention *retention, size_t first) {
  size_t end = first + 1;
  while (end < retention->count &&
         strcmp(retention->inputs[end].project, retention->inputs[first].project) == 0)
    end++;
  return end - first;
}

static Status choose_inputs(RetainedInput *inputs, size_t count, Writer *writer, IngestPlan *round,
                            Message *message) {
  SCOPED(free_stored_project) StoredProject stored = {};
  TRY(load_project(writer, inputs->project, &stored, message));
  Text minimum_key = stored.latest.version_key;
  for (RetainedInput *input = inputs; input < inputs + count; input++) {
    Text key = input->version_key;
    if (input->is_read || (key.size && version_compare_keys(key, minimum_key) < 0)) continue;
    if (key.size) minimum_key = key;
    input->is_read = true;
    round->inputs[round->input_count++] = *input->input;
  }
  return STATUS_OK;
}

Status retention_plan_round(Retention *retention, Writer *writer, IngestPlan *round,
                            Message *message) {
  *round = (IngestPlan){.inputs = retention->round_inputs};
  if (retention->has_planned) TRY(writer_commit(writer, message));
  retention->has_planned = true;
  for (size_t first = 0, count; first < retention->count; first += count) {
    count = count_project_inputs(retention, first);
    TRY(choose_inputs(retention->inputs + first, count, writer, round, message));
  }
  return STATUS_OK;
}

typedef struct {
  SupersededCallback *on_superseded;
  void *context;
  const char **names, **latest_names; // of the packages to remove, and of those that supersede them
  size_t count, name_capacity, latest_capacity;
  Arena strings;
} RemovalList;

static void free_removal_list(RemovalList *list) {
  free(list->names);
  free(list->latest_names);
  arena_free(&list->strings);
}

static bool add_removal(RemovalList *list, const char *name, const char *latest_name) {
  if (!ARRAY_RESERVE(list->names, list->name_capacity, list->count + 1) ||
      !ARRAY_RESERVE(list->latest_names, list->latest_capacity, list->count + 1))
    return false;
  name = list->names[list->count] = arena_printf(&list->strings, "%s", name);
  latest_name = list->latest_names[list->count++] = arena_printf(&list->strings, "%s", latest_name);
  return name && latest_name;
}

static Status finish_project(const RetainedInput *inputs, size_t count, Writer *writer,
                             RemovalList *list, Message *message) {
  SCOPED(free_stored_project) StoredProject stored = {};
  TRY(load_project(writer, inputs->project, &stored, message));
  if (!stored.latest.name) return STATUS_OK;
  for (const RetainedInput *input = inputs; input < inputs + count; input++)
    if (!input->is_read && !input->input->replaces)
      list->on_superseded(list->context, input->input, input->input->name, stored.latest.name);
  for (size_t i = 0; i < stored.count; i++)
    if (version_compare_keys(stored.versions[i].version_key, stored.latest.version_key) < 0 &&
        !add_removal(list, stored.versions[i].name, stored.latest.name))
      return fail_no_memory(message);
  return STATUS_OK;
}

Status retention_finish(Retention *retention, Writer *writer, SupersededCallback *on_superseded,
                        void *context, Message *message) {
  SCOPED(free_removal_list) RemovalList list = {on_superseded, .context = context};
  for (size_t first = 0, count; first < retention->count; first += count) {
    count = count_project_inputs(retention, first);
    TRY(finish_project(retention->inputs + first, count, writer, &list, message));
  }
  if (list.count) TRY(store_remove(writer, list.names, list.count, message));
  for (size_t i = 0; i < list.count; i++)
    on_superseded(context, nullptr, list.names[i], list.latest_names[i]);
  return STATUS_OK;
}
