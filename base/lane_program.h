// Builds a lane program.
//
//   SCOPED(program_free) LaneProgram program = {.input_count = 1};
//   uint32_t length = program_add_leaf(&program, OP_LOAD, TYPE_U32, 0);
//   uint32_t square = program_add_operation(&program, OP_MULTIPLY, length, length, 0);
//   program_add_store(&program, program_add_output(&program, REDUCE_SUM, TYPE_U32), square);
//   if (program.failed) return fail_no_memory(message);
//
// Once an allocation has failed, `failed` stays set and further calls do nothing.
#pragma once

#include "base/lane_reduction.h"
#include "base/memory.h"

extern const char *const LANE_TYPE_NAMES[LANE_TYPE_COUNT];

typedef struct {
  LaneNode *nodes;
  LaneOutput *outputs;
  uint32_t node_count, input_count, output_count;
  size_t node_capacity, output_capacity;
  bool failed;
} LaneProgram;

// These return the new node's index. Operands beyond the operation's arity are ignored.
uint32_t program_add_leaf(LaneProgram *program, LaneOp op, LaneType type, uint32_t immediate);
uint32_t program_add_operation(LaneProgram *program, LaneOp op, uint32_t a, uint32_t b, uint32_t c);
uint32_t program_add_conversion(LaneProgram *program, LaneType type, uint32_t value);

// Returns the new output's index. A lane that no store writes keeps its previous value.
uint32_t program_add_output(LaneProgram *program, Reduction reduction, LaneType type);
void program_add_store(LaneProgram *program, uint32_t output, uint32_t value);

// Increments the depth of `node`, for a nesting level that has no node.
void program_increment_depth(LaneProgram *program, uint32_t node);

void program_free(LaneProgram *program);

// Returns the result type of `node`, which must have a value.
LaneType program_get_type(const LaneProgram *program, uint32_t node);

static inline LaneCode program_get_code(const LaneProgram *program) {
  return (LaneCode){program->nodes, program->node_count, program->input_count,
                    program->output_count};
}

// The validator's result: the first invalid node, or NODE_ERROR_NONE.
typedef struct {
  NodeError code;
  uint32_t node;
} ValidationError;

ValidationError program_validate(const LaneProgram *program);
