// A formula: an SQL expression over integers and texts that any thread can evaluate without SQLite.
//
//   Scalar result = formula_evaluate(formula, inputs, &scratch);
//   TRY(formula_check_scratch(&scratch, message));
//
// query/sql/formula_parser.h builds formulas. It accepts only expressions whose result here equals
// SQLite's: both operands of a comparison have one type, and no integer can overflow.
#pragma once

#include "query/scan/file_filter.h"
#include "query/token_columns.h"

typedef enum { SCALAR_NULL, SCALAR_INTEGER, SCALAR_TEXT } ScalarType;

typedef struct {
  ScalarType type;
  union {
    int64_t integer;
    Text text;
  };
} Scalar;

static inline Scalar make_integer_scalar(int64_t integer) {
  return (Scalar){SCALAR_INTEGER, .integer = integer};
}
static inline Scalar make_text_scalar(Text text) { return (Scalar){SCALAR_TEXT, .text = text}; }
// `name` may be null.
static inline Scalar make_name_scalar(const char *name) {
  return name ? make_text_scalar(text_from_string(name)) : (Scalar){};
}
static inline bool scalar_is_true(Scalar value) {
  return value.type == SCALAR_INTEGER && value.integer;
}

// The columns of `files` and `packages` that `tokens` lacks.
typedef struct {
  const char *table, *name;
  ScalarType type;
} FileAttribute;

// An input is a public TokenColumn, or FIRST_ATTRIBUTE plus an index in FILE_ATTRIBUTES.
enum { FIRST_ATTRIBUTE = PUBLIC_COLUMN_COUNT, ATTRIBUTE_COUNT = 19 };
enum { INPUT_COUNT = FIRST_ATTRIBUTE + ATTRIBUTE_COUNT };
extern const FileAttribute FILE_ATTRIBUTES[ATTRIBUTE_COUNT];

// A bit mask of inputs, or of the columns of an aggregation.
typedef uint64_t ColumnMask;
static inline ColumnMask get_column_bit(size_t column) { return (ColumnMask)1 << column; }
static inline unsigned get_first_column(ColumnMask mask) { return (unsigned)__builtin_ctzll(mask); }

constexpr ColumnMask ENTRY_INPUTS = 1 << TOKEN_TEXT | 1 << TOKEN_KIND | 1 << TOKEN_LEN;
constexpr ColumnMask FILE_INPUTS = 1 << TOKEN_FILE_ID | 1 << TOKEN_PACKAGE | 1 << TOKEN_PATH |
                                   1 << TOKEN_LANG | UINT64_MAX << FIRST_ATTRIBUTE;

typedef enum {
  FORMULA_OPAQUE, // only SQLite can evaluate it, but its operands may be formulas
  FORMULA_CONSTANT,
  FORMULA_INPUT,
  FORMULA_AND,
  FORMULA_OR,
  FORMULA_IS,
  FORMULA_BETWEEN,
  FORMULA_CASE,   // pairs of a condition and a result, then optionally a default result
  FORMULA_SWITCH, // the same after a base value, with values in place of conditions
  FORMULA_COALESCE,
  // The rest are NULL if an operand is.
  FORMULA_NOT,
  FORMULA_COMPARE,
  FORMULA_IN,    // its operand is in `members`
  FORMULA_MATCH, // its operand satisfies `pattern`
  FORMULA_ADD,
  FORMULA_SUBTRACT,
  FORMULA_MULTIPLY,
  FORMULA_DIVIDE,
  FORMULA_REMAINDER,
  FORMULA_CONCATENATE,
  FORMULA_LENGTH,
  FORMULA_LOWER,
  FORMULA_UPPER,
  FORMULA_INSTR,
  FORMULA_SUBSTR,
} FormulaKind;

enum { ORDER_LESS = 1, ORDER_EQUAL = 2, ORDER_GREATER = 4 };

typedef struct Formula Formula;
struct Formula {
  FormulaKind kind;
  Formula *operands, *next; // a list of operands is linked through `next`
  ColumnMask inputs;
  ScalarType type; // of its non-NULL results
  bool is_nullable;
  IntRange bounds;     // of an integer result
  unsigned text_flags; // a text outside these decode flags may be read as UNDECODED_TEXT
  Scalar constant;
  unsigned orders; // the ORDER_ bits for which a FORMULA_COMPARE is true
  TextSet members; // see scalar_get_bytes
  TextPredicates pattern;
  bool is_implicit;          // its tokens include a NOT that negates it, as in `a NOT IN (1, 2)`
  size_t begin, end, height; // its SQL tokens, and its depth as a tree
};

// Equal to no SQL literal.
#define UNDECODED_TEXT ((Text){(const uint8_t *)"", 1})

// The bytes of a text, or the representation of an integer.
static inline Text scalar_get_bytes(const Scalar *value) {
  return value->type == SCALAR_TEXT
             ? value->text
             : (Text){(const uint8_t *)&value->integer, sizeof value->integer};
}

// Compares as SQLite's BINARY collation does.
static inline int compare_texts(Text a, Text b) {
  int order = a.size && b.size ? memcmp(a.bytes, b.bytes, min_size(a.size, b.size)) : 0;
  return order ? order : (a.size > b.size) - (a.size < b.size);
}

// One thread's working memory. Zero-initialize it.
typedef struct {
  Buffer *texts; // one for each text that the current evaluation has built
  size_t text_count, text_capacity;
  PredicateScratch predicates; // has the first error
} FormulaScratch;

// `inputs` is indexed by input. A text result is valid until the next evaluation.
Scalar formula_evaluate(const Formula *formula, const Scalar inputs[], FormulaScratch *scratch);

// Returns and clears the first error.
static inline Status formula_check_scratch(FormulaScratch *scratch, Message *message) {
  return predicate_scratch_check(&scratch->predicates, message);
}
void formula_free_scratch(FormulaScratch *scratch);
