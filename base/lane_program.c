#include "base/lane_program.h"

#include <stdlib.h>

const char *const LANE_TYPE_NAMES[LANE_TYPE_COUNT] = {"bool", "i32", "u32", "f32"};

static uint32_t append_node(LaneProgram *program, LaneNode node) {
  program->failed = program->failed ||
                    !ARRAY_RESERVE(program->nodes, program->node_capacity, program->node_count + 1);
  if (program->failed) return 0;
  node.depth = (uint16_t)min_size(compute_min_depth(program->nodes, &node), UINT16_MAX);
  program->nodes[program->node_count] = node;
  return program->node_count++;
}

LaneType program_get_type(const LaneProgram *program, uint32_t node) {
  return program->failed ? TYPE_BOOL : (LaneType)get_result_type(&program->nodes[node]);
}

uint32_t program_add_leaf(LaneProgram *program, LaneOp op, LaneType type, uint32_t immediate) {
  return append_node(program, (LaneNode){(uint8_t)op, (uint8_t)type, .immediate = immediate});
}

uint32_t program_add_operation(LaneProgram *program, LaneOp op, uint32_t a, uint32_t b,
                               uint32_t c) {
  unsigned arity = get_op_signature(op).arity;
  LaneType type = program_get_type(program, op == OP_SELECT ? b : a);
  return append_node(program, (LaneNode){(uint8_t)op, (uint8_t)type,
                                         .operands = {a, arity > 1 ? b : 0, arity > 2 ? c : 0}});
}

uint32_t program_add_conversion(LaneProgram *program, LaneType type, uint32_t value) {
  return append_node(program, (LaneNode){OP_CONVERT, (uint8_t)type, .operands = {value}});
}

uint32_t program_add_output(LaneProgram *program, Reduction reduction, LaneType type) {
  program->failed = program->failed || !ARRAY_RESERVE(program->outputs, program->output_capacity,
                                                      program->output_count + 1);
  if (program->failed) return 0;
  program->outputs[program->output_count] = (LaneOutput){(uint8_t)reduction, (uint8_t)type};
  return program->output_count++;
}

void program_add_store(LaneProgram *program, uint32_t output, uint32_t value) {
  append_node(program, (LaneNode){OP_STORE, (uint8_t)program_get_type(program, value),
                                  .operands = {value}, .immediate = output});
}

void program_increment_depth(LaneProgram *program, uint32_t node) {
  if (!program->failed && program->nodes[node].depth < UINT16_MAX) program->nodes[node].depth++;
}

void program_free(LaneProgram *program) {
  free(program->nodes);
  free(program->outputs);
  *program = (LaneProgram){};
}

ValidationError program_validate(const LaneProgram *program) {
  for (uint32_t node = 0; node < program->node_count; node++) {
    NodeError error = validate_node(program_get_code(program), node);
    if (error != NODE_ERROR_NONE) return (ValidationError){error, node};
  }
  return (ValidationError){NODE_ERROR_NONE, 0};
}
