#include "ingest/plan.h"

#include "base/cleanup.h"
#include "base/map.h"
#include "ingest/content.h"
#include "ingest/debian/dsc.h"
#include "ingest/debian/inputs.h"
#include "ingest/list.h"
#include "ingest/names.h"
#include "ingest/paths.h"
#include "ingest/shard.h"
#include "ingest/unpack/directory.h"

#include <sys/stat.h>

typedef struct {
  IngestPlan *plan;
  size_t capacity;
  const IngestOptions *options;
  bool stdin_claimed;
} IngestPlanner;

// Returns a name or origin in valid UTF-8: `length` bytes of `text`, then "@REVISION" if any.
static char *format_name(const char *text, size_t length, const char *revision) {
  Buffer raw = {}, escaped = {};
  buffer_printf(&raw, "%.*s%s%s", (int)length, text, revision ? "@" : "", revision ? revision : "");
  if (!raw.failed) path_escape(&escaped, (const char *)raw.bytes);
  buffer_free(&raw);
  if (escaped.failed) buffer_free(&escaped);
  return (char *)escaped.bytes;
}

static char *get_default_name(const Input *input, const char *real, const char *revision) {
  SCOPED_FREE char *path = strdup(input->path);
  if (!path) return nullptr;
  for (size_t end = strlen(path); end > 0 && path[end - 1] == '/';) path[--end] = '\0';
  const char *base = path_get_basename(path);
  if (!*base || strcmp(base, ".") == 0 || strcmp(base, "..") == 0) base = path_get_basename(real);
  bool is_directory = input->kind == INPUT_DIRECTORY || input->kind == INPUT_REVISION;
  return format_name(base, is_directory ? strlen(base) : path_get_stem_length(base), revision);
}

static void set_kind(Input *input, const IngestOptions *options) {
  struct stat status;
  input->kind = strcmp(input->path, "-") == 0 ? INPUT_PIPE : INPUT_FILE;
  if (input->kind == INPUT_PIPE || stat(input->path, &status) != 0) return;
  if (S_ISDIR(status.st_mode))
    input->kind = options->revision ? INPUT_REVISION : INPUT_DIRECTORY;
  else if (S_ISREG(status.st_mode))
    input->size = (uint64_t)status.st_size;
  else
    input->kind = INPUT_PIPE;
  if (input->kind == INPUT_FILE && is_dsc_file(input->path))
    input->size += dsc_get_parts_size(input->path, options);
}

// Completes `input`, which has at most a name and a checksum, and takes ownership of it. Each
// archive in a directory becomes a further input.
static Status add_input(IngestPlanner *planner, Input input, const char *path, const char *real,
                        Message *message) {
  IngestPlan *plan = planner->plan;
  input.path = strdup(path);
  if (input.path) {
    set_kind(&input, planner->options);
    const char *revision = input.kind == INPUT_REVISION ? planner->options->revision : nullptr;
    input.origin = format_name(real, strlen(real), revision);
    if (!input.named) input.name = get_default_name(&input, real, revision);
  }
  if (!input.origin || !input.name ||
      !ARRAY_RESERVE(plan->inputs, planner->capacity, plan->input_count + 1)) {
    input_free(&input);
    return fail_no_memory(message);
  }
  Input *added = &plan->inputs[plan->input_count++];
  *added = input;
  if (input.kind != INPUT_DIRECTORY) return STATUS_OK;
  TRY(listing_create(path, planner->options, &added->listing, message));
  ignored_kinds_add(&plan->ignored_kinds, &added->listing->ignored_kinds);
  added->size = added->listing->members.count * ESTIMATED_FILE_BYTES;
  const ListedPathArray *archives = &added->listing->archives;
  SCOPED(buffer_free) Buffer paths = {};
  for (size_t i = 0; i < archives->count; i++) {
    const char *relative = archives->items[i].path;
    paths.size = 0;
    buffer_printf(&paths, "%s%s%s", path, *path_get_basename(path) ? "/" : "", relative);
    size_t real_start = ++paths.size;
    buffer_printf(&paths, "%s%s%s", real, *path_get_basename(real) ? "/" : "", relative);
    const char *text = (const char *)paths.bytes;
    if (paths.failed) return fail_no_memory(message);
    TRY(add_input(planner, (Input){}, text, text + real_start, message));
  }
  return STATUS_OK;
}

static Status claim_stdin(IngestPlanner *planner, Message *message) {
  if (planner->stdin_claimed) return fail(message, STATUS_USAGE, "stdin can be read only once");
  planner->stdin_claimed = true;
  return STATUS_OK;
}

static Status add_argument(IngestPlanner *planner, const char *argument, Digest checksum,
                           Message *message) {
  TRY(ingest_check_stop(planner->options, message));
  // An existing file is a path even if its name contains "=".
  const char *equals = strchr(argument, '=');
  bool named = equals && access(argument, F_OK) != 0;
  const char *path = named ? equals + 1 : argument;
  if (*path == '\0' || (named && equals == argument))
    return fail(message, STATUS_USAGE, "'%s': expected PATH or NAME=PATH", argument);
  bool is_stdin = strcmp(path, "-") == 0;
  if (is_stdin && !named)
    return fail(message, STATUS_USAGE, "stdin has no name to give its package; write NAME=-");
  if (is_stdin) TRY(claim_stdin(planner, message));

  if (!named && is_apple_double_file(path)) {
    planner->plan->ignored_count++;
    planner->plan->ignored_kinds.counts[IGNORED_OTHER]++;
    return STATUS_OK;
  }

  SCOPED_FREE char *real = is_stdin ? strdup(path) : path_resolve(path);
  if (!real) return fail_no_memory(message);
  Input input = {.named = named, .expected_sha256 = checksum};
  if (named) input.name = format_name(argument, (size_t)(equals - argument), nullptr);
  return add_input(planner, input, path, real, message);
}

static Status add_list(IngestPlanner *planner, const char *path, Message *message) {
  if (strcmp(path, "-") == 0) TRY(claim_stdin(planner, message));
  SCOPED(input_list_free) InputList list = {};
  TRY(input_list_read(path, planner->options, &list, message));
  for (size_t i = 0; i < list.count; i++)
    TRY(add_argument(planner, list.lines[i].text, list.lines[i].expected_sha256, message));
  return STATUS_OK;
}

// A directory that has archives but no sources is not a package, unless it is stored or named.
static Status drop_archive_directories(IngestPlan *plan, const IngestPlanRequest *request,
                                       Message *message) {
  SCOPED(map_free) Map origins = {};
  for (size_t i = 0; i < request->stored_count; i++)
    if (!map_put(&origins, request->stored[i].origin, i)) return fail_no_memory(message);
  size_t retained_count = 0;
  for (size_t i = 0; i < plan->input_count; i++) {
    Input *input = &plan->inputs[i];
    const DirectoryListing *listing = input->listing;
    if (!listing || listing->members.count > listing->cargo_manifest_count ||
        listing->archives.count == 0 || input->named ||
        map_get(&origins, input->origin) != MAP_ABSENT) {
      plan->inputs[retained_count++] = *input;
      continue;
    }
    if (request->shard == 0) plan->ignored_count += listing->ignored_count;
    input_free(input);
  }
  plan->input_count = retained_count;
  return STATUS_OK;
}

static Status separate_duplicates(IngestPlan *plan, Message *message) {
  size_t retained_count = 0, count = 0;
  for (size_t i = 0; i < plan->input_count; i++) count += plan->inputs[i].duplicate_of != nullptr;
  if (count == 0) return STATUS_OK;
  plan->duplicates = calloc(count, sizeof *plan->duplicates);
  if (!plan->duplicates) return fail_no_memory(message);
  for (size_t i = 0; i < plan->input_count; i++) {
    Input input = plan->inputs[i];
    *(input.duplicate_of ? &plan->duplicates[plan->duplicate_count++]
                         : &plan->inputs[retained_count++]) = input;
  }
  plan->input_count = retained_count;
  return STATUS_OK;
}

static Status build_plan(IngestPlan *plan, IngestPlanRequest *request, const IngestOptions *options,
                         Message *message) {
  IngestPlanner planner = {.plan = plan, .options = options};
  for (size_t i = 0; i < request->argument_count; i++)
    TRY(add_argument(&planner, request->arguments[i], (Digest){}, message));
  for (size_t i = 0; i < request->list_count; i++)
    TRY(add_list(&planner, request->lists[i], message));
  if (plan->input_count == 0 && request->list_count > 0)
    return fail(message, STATUS_USAGE, "--list %s: it names no input", request->lists[0]);
  for (size_t i = 0; i < plan->input_count && options->revision; i++)
    if (plan->inputs[i].size > 0 || plan->inputs[i].kind == INPUT_PIPE)
      return fail(message, STATUS_USAGE, "--rev reads git repositories, and %s is a file",
                  plan->inputs[i].path);
  if (request->load_stored)
    TRY(request->load_stored(request->context, plan->inputs, plan->input_count, &request->stored,
                             &request->stored_count, message));
  TRY(drop_archive_directories(plan, request, message));
  TRY(resolve_package_names(plan->inputs, plan->input_count, request->stored, request->stored_count,
                            options, message));
  if (request->shard_count > 0)
    TRY(shard_select(plan->inputs, &plan->input_count, request->shard, request->shard_count,
                     message));
  return separate_duplicates(plan, message);
}

Status ingest_plan_create(const IngestPlanRequest *request, const IngestOptions *options,
                          IngestPlan *plan, Message *message) {
  *plan = (IngestPlan){};
  IngestPlanRequest mutable_request = *request;
  Status status = build_plan(plan, &mutable_request, options, message);
  if (status != STATUS_OK) ingest_plan_free(plan);
  return status;
}

void ingest_plan_free(IngestPlan *plan) {
  for (size_t i = 0; i < plan->input_count; i++) input_free(&plan->inputs[i]);
  for (size_t i = 0; i < plan->duplicate_count; i++) input_free(&plan->duplicates[i]);
  free(plan->inputs);
  free(plan->duplicates);
  *plan = (IngestPlan){};
}
