#include "kernels/cuda/lane_ptx.h"

#include "kernels/cuda/lane_jobs.h"

// Node n's value is in the untyped register %vn. In a template, D is that register; A, B and C are
// the operands' registers; I is the immediate; O is the byte offset of the column at index I; and T
// is the type of the first operand.
//
// The .rn suffix prevents a float operation from being fused or approximated. The cases that PTX
// leaves machine-dependent are explicit: division by 0 and -1, shifts by 32 or more, and min or max
// of two zeros.
#define PREDICATE_TO_BOOL(test) test "; selp.b32 D, 1, 0, %p"
#define DIVISION(operation) operation " D, A, B; setp.eq.s32 %p, B, 0; @%p mov.b32 D, 0"
#define SIGNED_DIVISION(operation, by_minus_one)                                                   \
  DIVISION(operation) "; setp.eq.s32 %p, B, -1; @%p " by_minus_one
#define EXTREMUM(operation, if_equal)                                                              \
  (operation " D, A, B; setp.eq.f32 %p, A, B; @%p " if_equal " D, A, B")

// Each operation has a default template, followed by any type-specific overrides.
enum { FOR_ANY, FOR_BOOL, FOR_I32, FOR_U32, FOR_F32, TEMPLATE_COUNT };
static const char *const TEMPLATES[OP_COUNT][TEMPLATE_COUNT] = {
    [OP_CONSTANT] = {"mov.b32 D, I"},
    [OP_LOAD] = {"ld.global.b32 D, [%inputs+O]"},
    [OP_LET] = {"mov.b32 D, A"},
    [OP_NEGATE] = {"neg.s32 D, A", [FOR_F32] = "neg.f32 D, A"},
    [OP_NOT] = {"not.b32 D, A", [FOR_BOOL] = "xor.b32 D, A, 1"},
    [OP_ISNAN] = {PREDICATE_TO_BOOL("testp.notanumber.f32 %p, A")},
    [OP_ISFINITE] = {PREDICATE_TO_BOOL("testp.finite.f32 %p, A")},
    [OP_ADD] = {"add.T D, A, B", [FOR_F32] = "add.rn.f32 D, A, B"},
    [OP_SUBTRACT] = {"sub.T D, A, B", [FOR_F32] = "sub.rn.f32 D, A, B"},
    [OP_MULTIPLY] = {"mul.lo.T D, A, B", [FOR_F32] = "mul.rn.f32 D, A, B"},
    [OP_DIVIDE] = {DIVISION("div.u32"), [FOR_I32] = SIGNED_DIVISION("div.s32", "neg.s32 D, A"),
                   [FOR_F32] = "div.rn.f32 D, A, B"},
    [OP_REMAINDER] = {DIVISION("rem.u32"), [FOR_I32] = SIGNED_DIVISION("rem.s32", "mov.b32 D, 0")},
    [OP_AND] = {"and.b32 D, A, B"},
    [OP_OR] = {"or.b32 D, A, B"},
    [OP_XOR] = {"xor.b32 D, A, B"},
    [OP_SHIFT_LEFT] = {"and.b32 D, B, 31; shl.b32 D, A, D"},
    [OP_SHIFT_RIGHT] = {"and.b32 D, B, 31; shr.T D, A, D"},
    [OP_MIN] = {"min.T D, A, B", [FOR_F32] = EXTREMUM("min.f32", "or.b32")},
    [OP_MAX] = {"max.T D, A, B", [FOR_F32] = EXTREMUM("max.f32", "and.b32")},
    [OP_EQUAL] = {PREDICATE_TO_BOOL("setp.eq.T %p, A, B")},
    [OP_NOT_EQUAL] = {PREDICATE_TO_BOOL("setp.ne.T %p, A, B"),
                      [FOR_F32] = PREDICATE_TO_BOOL("setp.neu.f32 %p, A, B")},
    [OP_LESS] = {PREDICATE_TO_BOOL("setp.lt.T %p, A, B")},
    [OP_LESS_EQUAL] = {PREDICATE_TO_BOOL("setp.le.T %p, A, B")},
    [OP_SELECT] = {"setp.ne.u32 %p, A, 0; selp.b32 D, B, C, %p"},
    [OP_IF] = {"setp.ne.and.u32 %live, A, 0, %live"},
    [OP_STORE] = {"@%live st.global.b32 [%outputs+O], A; setp.eq.u32 %live, 0, 0"},
};

// From a float to an integer, cvt saturates and converts NaN to 0.
static const char *get_conversion_template(LaneType from, LaneType to) {
  if (to == TYPE_BOOL)
    return from == TYPE_F32 ? PREDICATE_TO_BOOL("setp.neu.f32 %p, A, 0f00000000")
                            : PREDICATE_TO_BOOL("setp.ne.T %p, A, 0");
  if ((from == TYPE_F32) == (to == TYPE_F32)) return TEMPLATES[OP_LET][FOR_ANY];
  if (to == TYPE_F32) return "cvt.rn.f32.T D, A";
  return to == TYPE_I32 ? "cvt.rzi.s32.f32 D, A" : "cvt.rzi.u32.f32 D, A";
}

static void write_node(const LaneProgram *program, uint32_t index, Buffer *text) {
  static const char *const SUFFIXES[LANE_TYPE_COUNT] = {"u32", "s32", "u32", "f32"};
  const LaneNode *node = &program->nodes[index];
  LaneType from =
      node->op == OP_CONVERT ? program_get_type(program, node->operands[0]) : node->type;
  const char *pattern = TEMPLATES[node->op][FOR_BOOL + node->type];
  if (!pattern)
    pattern = node->op == OP_CONVERT ? get_conversion_template(from, node->type)
                                     : TEMPLATES[node->op][FOR_ANY];
  for (; *pattern; pattern++) {
    switch (*pattern) {
    case 'A':
    case 'B':
    case 'C': buffer_printf(text, "%%v%u", node->operands[*pattern - 'A']); break;
    case 'D': buffer_printf(text, "%%v%u", index); break;
    case 'I': buffer_printf(text, "0x%x", node->immediate); break;
    case 'O': buffer_printf(text, "%zu", node->immediate * sizeof(LaneColumn)); break;
    case 'T': buffer_append_string(text, SUFFIXES[from]); break;
    default: buffer_append(text, pattern, 1);
    }
  }
  buffer_append_string(text, ";\n");
}

// Emits code that points register `name` at this lane in the first column of its vector.
static void write_address(const char *name, size_t job_offset, uint32_t columns, Buffer *text) {
  buffer_printf(text, "ld.param.u64 %%base, [job+%zu];\n", job_offset);
  buffer_printf(text, "cvta.to.global.u64 %%base, %%base;\n");
  buffer_printf(text, "mad.wide.u32 %%base, %%vector, %zu, %%base;\n",
                columns * sizeof(LaneColumn));
  buffer_printf(text, "mad.wide.u32 %%%s, %%lane, %zu, %%base;\n", name, sizeof(LaneValue));
}

// PTX 7.0 is the first with sm_80, so every driver that runs the other kernels accepts it.
void ptx_write_module(const LaneProgram *program, Buffer *text) {
  buffer_printf(text,
                ".version 7.0\n.target sm_80\n.address_size 64\n"
                ".visible .entry " PTX_KERNEL_NAME
                "(.param .align 8 .b8 job[%zu]) .maxntid %d, 1, 1 {\n"
                ".reg .b32 %%v<%u>, %%vector, %%lane;\n"
                ".reg .b64 %%base, %%inputs, %%outputs;\n"
                ".reg .pred %%p, %%live;\n"
                "mov.u32 %%vector, %%ctaid.x;\n"
                "mov.u32 %%lane, %%tid.x;\n"
                "setp.eq.u32 %%live, 0, 0;\n",
                sizeof(LaneJob), LANES_PER_VECTOR, program->node_count);
  write_address("inputs", offsetof(LaneJob, inputs), program->input_count, text);
  write_address("outputs", offsetof(LaneJob, outputs), program->output_count, text);
  for (uint32_t i = 0; i < program->node_count; i++) write_node(program, i, text);
  buffer_printf(text, "ret;\n}\n");
}

static void append_field(Buffer *key, const void *bytes, uint64_t size) {
  buffer_append(key, &size, sizeof size);
  buffer_append(key, bytes, size);
}

void ptx_write_cache_key(const LaneProgram *program, Buffer *key) {
  append_field(key, &program->input_count, sizeof program->input_count);
  append_field(key, &program->output_count, sizeof program->output_count);
  append_field(key, program->nodes, program->node_count * sizeof(LaneNode));
}
