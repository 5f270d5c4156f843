// Translates the conditions of an AggregateRequest into the filters of its scan, which can skip
// whole segments, and the texts that no matching token has.
#pragma once

#include "query/aggregate/request.h"
#include "query/scan/selection.h"
#include "query/sql/conditions.h"

// Narrows `conditions` and the `kinds` and `directives` of `filter`. Removes from `request` each
// condition that they then imply.
Status push_down_conditions(AggregateRequest *request, QueryConditions *conditions,
                            TokenFilter *filter, Message *message);
