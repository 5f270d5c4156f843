#include "pipeline/selftest/lane_programs.h"

const char *const FAMILY_NAMES[FAMILY_COUNT] = {"operations", "plain selects", "nested selects",
                                                "mixed selects", "overwrites"};

enum { BOUNDARY_COUNT = 16, CASES_PER_TYPE = 16 };

static const uint32_t INTEGER_BOUNDARIES[BOUNDARY_COUNT] = {
    0,          1,          2,          7,          31,         32,         33,         0xFFFF,
    0x01000001, 0x7FFFFFFE, 0x7FFFFFFF, 0x80000000, 0x80000001, 0xFFFFFFF9, 0xFFFFFFFE, 0xFFFFFFFF};
static const uint32_t FLOAT_BOUNDARIES[BOUNDARY_COUNT] = {
    0x00000000, 0x80000000, 0x7F800000, 0xFF800000, // zeros and infinities
    0x7FC00000, 0xFFC00001, 0x7F800001,             // NaNs: quiet, negative, signalling
    0x00000001, 0x807FFFFF, 0x7F7FFFFF,             // subnormals, and FLT_MAX
    0x4F000000, 0xCF000000, 0x4F800000,             // 2^31, -2^31 and 2^32
    0x3F800000, 0xBFC00000, 0x3EAAAAAB,             // 1, -1.5 and 1/3
};

static uint32_t get_boundary_value(LaneType type, size_t index) {
  if (type == TYPE_BOOL) return index & 1;
  return (type == TYPE_F32 ? FLOAT_BOUNDARIES : INTEGER_BOUNDARIES)[index % BOUNDARY_COUNT];
}

static uint32_t generate_value(Random *random, LaneType type) {
  uint64_t bits = random_next(random);
  if (type == TYPE_BOOL || bits >> 62 == 0) return get_boundary_value(type, bits);
  int32_t small = (int32_t)bits >> (bits >> 32 & 31);
  if (bits >> 62 == 1) return (uint32_t)bits;
  return type == TYPE_F32 ? (LaneValue){.f = (float)small / 1024}.u : (uint32_t)small;
}

void fill_lane_inputs(Random *random, size_t vector_index, LaneColumn inputs[LANE_INPUTS]) {
  for (unsigned input = 0; input < LANE_INPUTS; input++) {
    LaneType type = input / INPUTS_PER_TYPE;
    for (size_t lane = 0; lane < LANES_PER_VECTOR; lane++) {
      // An odd factor permutes the combinations, so that the types are not correlated.
      size_t digits = (vector_index * LANES_PER_VECTOR + lane) * (1 + 1366 * type);
      inputs[input].lanes[lane].u =
          vector_index < BOUNDARY_VECTORS
              ? get_boundary_value(type, digits >> 4 * (input % INPUTS_PER_TYPE))
              : generate_value(random, type);
    }
  }
}

typedef struct {
  LaneProgram *program;
  Random *random;
} LaneGenerator;

static unsigned pick_index(const LaneGenerator *self, unsigned bound) {
  return (unsigned)random_below(self->random, bound);
}

static uint32_t add_input(const LaneGenerator *self, LaneType type, unsigned index) {
  return program_add_leaf(self->program, OP_LOAD, type, INPUTS_PER_TYPE * type + index);
}

static uint32_t add_constant(const LaneGenerator *self, LaneType type) {
  return program_add_leaf(self->program, OP_CONSTANT, type,
                          get_boundary_value(type, pick_index(self, BOUNDARY_COUNT)));
}

static uint32_t add_leaf(const LaneGenerator *self, LaneType type) {
  return pick_index(self, 5) ? add_input(self, type, pick_index(self, INPUTS_PER_TYPE))
                             : add_constant(self, type);
}

// The operations between OP_CONVERT and OP_SELECT compute a value from operands of one type.
static bool is_uniform_operation(LaneOp op, LaneType type) {
  return op > OP_CONVERT && op < OP_SELECT && (get_op_signature(op).types >> type & 1);
}

static LaneOp pick_operation(const LaneGenerator *self, LaneType type, LaneResultKind yield) {
  for (;;) {
    LaneOp op = pick_index(self, OP_COUNT);
    if (is_uniform_operation(op, type) && get_op_signature(op).yield == yield) return op;
  }
}

static uint32_t add_leaf_operation(const LaneGenerator *self, LaneType type, LaneResultKind yield) {
  uint32_t a = add_input(self, type, pick_index(self, INPUTS_PER_TYPE)), b = add_leaf(self, type);
  return program_add_operation(self->program, pick_operation(self, type, yield), a, b, 0);
}

static uint32_t add_condition(const LaneGenerator *self) {
  LaneType type = pick_index(self, LANE_TYPE_COUNT);
  if (pick_index(self, 4)) return add_leaf_operation(self, type, YIELDS_BOOL);
  return program_add_conversion(self->program, TYPE_BOOL, add_input(self, type, 0));
}

static uint32_t add_select_tree(const LaneGenerator *self, LaneType type, unsigned levels) {
  if (!levels) return add_leaf(self, type);
  bool nests = levels > 1 && !pick_index(self, 3);
  uint32_t test = nests ? add_select_tree(self, TYPE_BOOL, 1) : add_condition(self);
  uint32_t if_true = add_select_tree(self, type, levels - 1);
  uint32_t if_false = add_select_tree(self, type, pick_index(self, levels));
  return program_add_operation(self->program, OP_SELECT, test, if_true, if_false);
}

// One bit of a hash selects between two computed values, and the result feeds more arithmetic.
static uint32_t add_mixed_select(const LaneGenerator *self, LaneType type) {
  static const LaneOp MIXING[] = {OP_XOR,        OP_SHIFT_RIGHT, OP_MULTIPLY,
                                  OP_SHIFT_LEFT, OP_OR,          OP_AND};
  LaneProgram *program = self->program;
  LaneType integer_type = pick_index(self, 2) ? TYPE_U32 : TYPE_I32;
  uint32_t bits = add_input(self, integer_type, 0);
  for (int i = 0; i < 2; i++) {
    LaneOp op = MIXING[pick_index(self, COUNT_OF(MIXING))];
    bits = program_add_operation(program, op, bits, add_leaf(self, integer_type), 0);
  }
  uint32_t one = program_add_leaf(program, OP_CONSTANT, integer_type, 1);
  uint32_t low_bit = program_add_operation(program, OP_AND, bits, one, 0);
  uint32_t test = program_add_conversion(program, TYPE_BOOL, low_bit);
  uint32_t if_true = add_leaf_operation(self, type, YIELDS_SAME);
  uint32_t copy = program_add_operation(program, OP_LET, bits, 0, 0);
  uint32_t if_false = program_add_conversion(program, type, copy);
  uint32_t a = program_add_operation(program, OP_SELECT, test, if_true, if_false);
  uint32_t b = add_leaf(self, type);
  return program_add_operation(program, pick_operation(self, type, YIELDS_SAME), a, b, 0);
}

static uint32_t add_output(const LaneGenerator *self, uint32_t value) {
  LaneProgram *program = self->program;
  uint32_t output = program_add_output(program, pick_index(self, REDUCTION_COUNT),
                                       program_get_type(program, value));
  program_add_store(program, output, value);
  return output;
}

static void add_guarded_store(const LaneGenerator *self, LaneType type, uint32_t output) {
  uint32_t value = add_select_tree(self, type, pick_index(self, 2)), tests[3];
  unsigned levels = 1 + pick_index(self, COUNT_OF(tests));
  for (unsigned i = 0; i < levels; i++) tests[i] = add_condition(self);
  for (unsigned i = 0; i < levels; i++) program_add_operation(self->program, OP_IF, tests[i], 0, 0);
  program_add_store(self->program, output, value);
}

// Stores each operation on inputs, and again with a constant operand, which compilers specialize.
static void store_operations(const LaneGenerator *self, LaneType type) {
  LaneProgram *program = self->program;
  uint32_t a = add_input(self, type, 0), b = add_input(self, type, 1);
  for (LaneType to = 0; to < LANE_TYPE_COUNT; to++)
    add_output(self, program_add_conversion(program, to, a));
  for (LaneOp op = 0; op < OP_COUNT; op++) {
    if (!is_uniform_operation(op, type)) continue;
    add_output(self, program_add_operation(program, op, a, b, 0));
    if (get_op_signature(op).arity > 1)
      add_output(self, program_add_operation(program, op, a, add_constant(self, type), 0));
  }
  if (type != TYPE_F32) return;
  uint32_t product = program_add_operation(program, OP_MULTIPLY, a, b, 0); // must not be fused
  add_output(self, program_add_operation(program, OP_ADD, product, add_input(self, type, 2), 0));
}

static void store_case(const LaneGenerator *self, ProgramFamily family, LaneType type) {
  if (family == FAMILY_MIXED) {
    add_output(self, add_mixed_select(self, type));
  } else if (family == FAMILY_OVERWRITES) {
    uint32_t output = add_output(self, add_leaf(self, type));
    for (unsigned count = 1 + pick_index(self, 2); count; count--)
      add_guarded_store(self, type, output);
  } else {
    unsigned levels = family == FAMILY_PLAIN ? 1 : 2 + pick_index(self, 2);
    add_output(self, add_select_tree(self, type, levels));
  }
}

void build_lane_program(ProgramFamily family, Random *random, LaneProgram *program) {
  LaneGenerator generator = {program, random};
  program->input_count = LANE_INPUTS;
  for (LaneType type = 0; type < LANE_TYPE_COUNT; type++) {
    if (family == FAMILY_OPERATIONS) store_operations(&generator, type);
    for (int i = 0; i < CASES_PER_TYPE && family != FAMILY_OPERATIONS; i++)
      store_case(&generator, family, type);
  }
}

// These expressions are shallow, so recursion is safe.
static void describe_node(const LaneProgram *program, uint32_t index, Buffer *text) {
#define AS_NAME(id, arity, types, yield) #id,
  static const char *const NAMES[] = {LANE_OPERATIONS(AS_NAME)};
  const LaneNode *node = &program->nodes[index];
  unsigned arity = get_op_signature(node->op).arity;
  buffer_printf(text, "%s.%s(", NAMES[node->op], LANE_TYPE_NAMES[node->type]);
  if (!arity) buffer_printf(text, node->op == OP_LOAD ? "%u" : "0x%x", node->immediate);
  for (unsigned i = 0; i < arity; i++) {
    if (i) buffer_printf(text, ", ");
    describe_node(program, node->operands[i], text);
  }
  buffer_printf(text, ")");
}

void describe_output(const LaneProgram *program, uint32_t output, Buffer *text) {
  for (uint32_t store = 0; store < program->node_count; store++) {
    if (program->nodes[store].op != OP_STORE || program->nodes[store].immediate != output) continue;
    uint32_t first = store;
    while (program->nodes[first - 1].op == OP_IF) first--;
    for (; first <= store; first++) {
      buffer_printf(text, " ");
      describe_node(program, first, text);
    }
    buffer_printf(text, ";");
  }
}
