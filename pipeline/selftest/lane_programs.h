// The lane programs of the selftest, and their inputs.
#pragma once

#include "base/lane_program.h"
#include "base/random.h"

// Each program has three inputs of each type, at index 3 * type + i.
enum { INPUTS_PER_TYPE = 3, LANE_INPUTS = INPUTS_PER_TYPE * LANE_TYPE_COUNT };

// The first BOUNDARY_VECTORS vectors hold all triples of boundary values; later ones are random.
enum { BOUNDARY_VECTORS = 16 };
void fill_lane_inputs(Random *random, size_t vector_index, LaneColumn inputs[LANE_INPUTS]);

typedef enum {
  FAMILY_OPERATIONS,
  FAMILY_PLAIN,
  FAMILY_NESTED,
  FAMILY_MIXED,
  FAMILY_OVERWRITES,
  FAMILY_COUNT,
} ProgramFamily;
extern const char *const FAMILY_NAMES[FAMILY_COUNT];

// Fills a zero-initialized `program` with one output per expression of `family`.
void build_lane_program(ProgramFamily family, Random *random, LaneProgram *program);

// Appends a textual form of the statements that store to `output`.
void describe_output(const LaneProgram *program, uint32_t output, Buffer *text);
