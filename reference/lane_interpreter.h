// The reference interpreter for lane programs: one lane and one node at a time. It computes in a
// wider type and then narrows, so it shares no arithmetic with the engines compared with it.
#pragma once

#include "base/lane_program.h"

// Runs a valid `program` on the first `lane_count` lanes. `values` is scratch space, one per node.
void interpret_lanes(const LaneProgram *program, const LaneColumn inputs[], LaneColumn outputs[],
                     uint32_t lane_count, LaneValue values[]);
