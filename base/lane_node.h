// The flat encoding of a lane program, and its validation rules. Compiled as C and as CUDA.
//
// A program runs once per lane. Its nodes are in evaluation order and an operand is the index of an
// earlier node, so no consumer needs recursion. Every operation is defined for all operand values:
// see docs/metrics.md.
#pragma once

#include <stdint.h>

#include "base/portability.h"

enum { MAX_EXPRESSION_DEPTH = 1024, MAX_LANE_NODES = 100000 };

// Ordered by C's conversion rank: mixed operands are converted to the later type.
typedef enum { TYPE_BOOL, TYPE_I32, TYPE_U32, TYPE_F32, LANE_TYPE_COUNT } LaneType;

enum {
  FLOAT_TYPES = 1 << TYPE_F32,
  INTEGER_TYPES = 1 << TYPE_I32 | 1 << TYPE_U32,
  NUMERIC_TYPES = INTEGER_TYPES | FLOAT_TYPES,
  BOOL_TYPES = 1 << TYPE_BOOL,
  BITWISE_TYPES = INTEGER_TYPES | BOOL_TYPES,
  ANY_TYPE = NUMERIC_TYPES | BOOL_TYPES,
};

// A bool is a `u` of 0 or 1.
typedef union {
  uint32_t u;
  int32_t i;
  float f;
} LaneValue;

typedef enum { YIELDS_SAME, YIELDS_BOOL, YIELDS_NOTHING } LaneResultKind;

// Each operation's name, arity, accepted types and result kind.
#define LANE_OPERATIONS(X)                                                                         \
  X(CONSTANT, 0, ANY_TYPE, SAME) /* the immediate's bits */                                        \
  X(LOAD, 0, ANY_TYPE, SAME)     /* the input at index `immediate` */                              \
  X(LET, 1, ANY_TYPE, SAME)      /* a reference to a named expression; a leaf */                   \
  X(CONVERT, 1, ANY_TYPE, SAME)  /* from an operand of any type */                                 \
  X(NEGATE, 1, NUMERIC_TYPES, SAME)                                                                \
  X(NOT, 1, BITWISE_TYPES, SAME)                                                                   \
  X(ISNAN, 1, FLOAT_TYPES, BOOL)                                                                   \
  X(ISFINITE, 1, FLOAT_TYPES, BOOL)                                                                \
  X(ADD, 2, NUMERIC_TYPES, SAME)                                                                   \
  X(SUBTRACT, 2, NUMERIC_TYPES, SAME)                                                              \
  X(MULTIPLY, 2, NUMERIC_TYPES, SAME)                                                              \
  X(DIVIDE, 2, NUMERIC_TYPES, SAME)                                                                \
  X(REMAINDER, 2, INTEGER_TYPES, SAME)                                                             \
  X(AND, 2, BITWISE_TYPES, SAME)                                                                   \
  X(OR, 2, BITWISE_TYPES, SAME)                                                                    \
  X(XOR, 2, BITWISE_TYPES, SAME)                                                                   \
  X(SHIFT_LEFT, 2, INTEGER_TYPES, SAME)                                                            \
  X(SHIFT_RIGHT, 2, INTEGER_TYPES, SAME)                                                           \
  X(MIN, 2, NUMERIC_TYPES, SAME)                                                                   \
  X(MAX, 2, NUMERIC_TYPES, SAME)                                                                   \
  X(EQUAL, 2, ANY_TYPE, BOOL)                                                                      \
  X(NOT_EQUAL, 2, ANY_TYPE, BOOL)                                                                  \
  X(LESS, 2, NUMERIC_TYPES, BOOL)                                                                  \
  X(LESS_EQUAL, 2, NUMERIC_TYPES, BOOL)                                                            \
  X(SELECT, 3, ANY_TYPE, SAME)   /* condition, true value, false value */                          \
  X(IF, 1, BOOL_TYPES, NOTHING)  /* guards the next node, which is an IF or a STORE */             \
  X(STORE, 1, ANY_TYPE, NOTHING) /* overwrites the output at index `immediate` */

#define AS_OP(id, arity, types, yield) OP_##id,
typedef enum { LANE_OPERATIONS(AS_OP) OP_COUNT } LaneOp;
#undef AS_OP

typedef struct {
  uint8_t arity, types, yield;
} OpSignature;

INLINE OpSignature get_op_signature(uint32_t op) {
#define AS_SIGNATURE(id, arity, types, yield) {arity, types, YIELDS_##yield},
  static const OpSignature SIGNATURES[] = {LANE_OPERATIONS(AS_SIGNATURE)};
#undef AS_SIGNATURE
  return SIGNATURES[op];
}

typedef struct {
  uint8_t op, type;
  uint16_t depth; // of this subexpression; stored, so that nodes can be validated independently
  uint32_t operands[3];
  uint32_t immediate;
} LaneNode;

// Returns LANE_TYPE_COUNT for a node that has no value.
INLINE uint32_t get_result_type(const LaneNode *node) {
  if (node->op >= OP_COUNT || get_op_signature(node->op).yield == YIELDS_NOTHING)
    return LANE_TYPE_COUNT;
  return get_op_signature(node->op).yield == YIELDS_BOOL ? (uint32_t)TYPE_BOOL : node->type;
}

// Conversions and statements add no depth, since they do not appear in the source expression.
INLINE uint32_t compute_min_depth(const LaneNode *nodes, const LaneNode *node) {
  OpSignature signature = get_op_signature(node->op);
  uint32_t depth = 0;
  for (uint32_t i = 0; i < signature.arity && node->op != OP_LET; i++)
    if (nodes[node->operands[i]].depth > depth) depth = nodes[node->operands[i]].depth;
  return depth + (node->op != OP_CONVERT && signature.yield != YIELDS_NOTHING);
}

typedef struct {
  const LaneNode *nodes;
  uint32_t node_count, input_count, output_count;
} LaneCode;

INLINE bool is_node_well_formed(LaneCode code, uint32_t index) {
  const LaneNode *node = &code.nodes[index];
  if (node->op >= OP_COUNT || node->type >= LANE_TYPE_COUNT) return false;
  OpSignature signature = get_op_signature(node->op);
  if (!(signature.types >> node->type & 1)) return false;
  for (uint32_t i = 0; i < signature.arity; i++) {
    if (node->operands[i] >= index) return false;
    uint32_t type = get_result_type(&code.nodes[node->operands[i]]);
    uint32_t expected = node->op == OP_SELECT && i == 0 ? (uint32_t)TYPE_BOOL : node->type;
    if (node->op == OP_CONVERT ? type >= LANE_TYPE_COUNT : type != expected) return false;
  }
  switch (node->op) {
  case OP_CONSTANT: return node->type != TYPE_BOOL || node->immediate <= 1;
  case OP_LOAD: return node->immediate < code.input_count;
  case OP_STORE: return node->immediate < code.output_count;
  case OP_IF: return index + 1 < code.node_count && get_result_type(node + 1) == LANE_TYPE_COUNT;
  default: return true;
  }
}

typedef enum {
  NODE_ERROR_NONE,
  NODE_ERROR_TOO_DEEP,
  NODE_ERROR_TOO_LARGE,
  NODE_ERROR_MALFORMED,
  NODE_ERROR_COUNT
} NodeError;

INLINE NodeError validate_node(LaneCode code, uint32_t index) {
  const LaneNode *node = &code.nodes[index];
  if (index >= MAX_LANE_NODES) return NODE_ERROR_TOO_LARGE;
  if (node->depth > MAX_EXPRESSION_DEPTH) return NODE_ERROR_TOO_DEEP;
  bool is_valid =
      is_node_well_formed(code, index) && node->depth >= compute_min_depth(code.nodes, node);
  return is_valid ? NODE_ERROR_NONE : NODE_ERROR_MALFORMED;
}
