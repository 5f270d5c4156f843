// Reads the keys of a Cargo.toml that determine a crate's edition and origin.
#pragma once

#include "base/text_set.h"

enum { MAX_CARGO_MANIFEST_BYTES = 4 << 20 };

// An edition is a year from FIRST_EDITION to LAST_EDITION, or 0 if its key is absent.
typedef struct {
  bool is_valid; // if false, the other members are meaningless
  bool has_package, has_workspace;
  bool is_normalized;         // `cargo package` wrote it, as in every crate from a registry
  bool has_repository;        // package.repository or workspace.package.repository
  bool inherits_edition;      // package.edition.workspace
  unsigned edition;           // package.edition
  unsigned workspace_edition; // workspace.package.edition
  Text workspace_path;        // package.workspace; points into the text
} CargoManifest;

// Takes linear time. Bad syntax or an edition that is not a year makes the result invalid. It does
// not detect every TOML error, nor decode escapes.
CargoManifest cargo_manifest_parse(Text text);
