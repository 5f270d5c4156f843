// The public table `duplicates`, which exists once `dedup` has run.
//
// The writer drops it in the transaction that changes the files, so that a query in any client
// fails rather than read stale rows, or none.
#pragma once

#include "store/catalog/database.h"

constexpr char MISSING_DUPLICATES_ERROR[] =
    "no such table: duplicates; run lexmill dedup, and again after the files change";

// Whether the table exists and is lexmill's, rather than a user's table of the same name.
Status duplicates_check_exists(Database *database, bool *exists, Message *message);
Status duplicates_create_table(Database *database, Message *message);

// Replaces the rows. Call duplicates_add_content for each content of each cluster between the other
// two, in one transaction. `cluster` is any integer that identifies the cluster.
Status duplicates_begin_update(Database *database, Message *message);
Status duplicates_add_content(Database *database, int64_t content, int64_t cluster,
                              Message *message);
Status duplicates_end_update(Database *database, Message *message);

// Call before adding or deleting files. No other statement of `database` may be in progress.
Status duplicates_invalidate(Database *database, Message *message);

// Lists the files with `keep` = 0, by ascending id. Fails with STATUS_USAGE without the table.
Status duplicates_list_copies(Database *database, IdList *files, Message *message);
