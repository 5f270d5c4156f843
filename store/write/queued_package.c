#include "store/write/queued_package.h"

void package_list_append(PackageList *list, QueuedPackage *package) {
  package->next = nullptr;
  *(list->first ? &list->last->next : &list->first) = package;
  list->last = package;
}

static void queued_package_free(QueuedPackage *package) {
  free(package->files);
  free(package->problems);
  free(package->licenses);
  arena_free(&package->strings);
  free(package);
}
DEFINE_POINTER_CLEANUP(QueuedPackage, queued_package_free)

void package_list_free(PackageList *list) {
  for (QueuedPackage *package = list->first, *next; package; package = next) {
    next = package->next;
    queued_package_free(package);
  }
  *list = (PackageList){};
}

// Replaces `*text` with a copy in the package's arena. Returns false if allocation fails.
static bool duplicate_string(QueuedPackage *package, const char **text) {
  if (!*text) return true;
  *text = arena_copy(&package->strings, *text, strlen(*text));
  return *text;
}

static bool copy_record(QueuedPackage *package, const PackageRecord *from) {
  PackageRecord *record = &package->record;
  *record = *from;
  record->files = package->files = calloc(from->file_count + 1, sizeof *from->files);
  record->problems = package->problems = calloc(from->problem_count + 1, sizeof *from->problems);
  record->licenses = package->licenses = calloc(from->license_count + 1, sizeof *from->licenses);
  record->fingerprint = arena_copy(
      &package->strings, from->fingerprint_size ? from->fingerprint : "", from->fingerprint_size);
  bool copied =
      record->files && record->problems && record->licenses && record->fingerprint &&
      duplicate_string(package, &record->name) && duplicate_string(package, &record->origin) &&
      duplicate_string(package, &record->project) && duplicate_string(package, &record->version) &&
      duplicate_string(package, &record->path_prefix);
  for (size_t i = 0; i < from->license_count && copied; i++) {
    package->licenses[i] = from->licenses[i];
    copied = duplicate_string(package, &package->licenses[i]);
  }
  for (size_t i = 0; i < from->file_count && copied; i++) {
    package->files[i] = from->files[i];
    copied = duplicate_string(package, &package->files[i].path);
  }
  for (size_t i = 0; i < from->problem_count && copied; i++) {
    ProblemRecord *problem = &package->problems[i];
    *problem = from->problems[i];
    copied = duplicate_string(package, &problem->path) &&
             duplicate_string(package, &problem->code) &&
             duplicate_string(package, &problem->message);
  }
  return copied;
}

QueuedPackage *queued_package_create(const PackageRecord *record) {
  SCOPED_POINTER(queued_package_free) QueuedPackage *package = calloc(1, sizeof *package);
  return package && copy_record(package, record) ? take_pointer(&package) : nullptr;
}
