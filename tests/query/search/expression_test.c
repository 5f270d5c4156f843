// Differential test of expression wildcards. Sources are printed from generated syntax trees, and
// the expected matches come from comparing a pattern's tree with every subtree.
#include "base/cleanup.h"
#include "base/memory.h"
#include "base/random.h"
#include "query/sql/tables.h"
#include "store/catalog/open.h"
#include "tests/support/shell.h"

enum { STATEMENT_COUNT = 150, PATTERN_COUNT = 250, MAX_NODES = 8192, MAX_OPERANDS = 3 };
enum { ATOM = 20, POSTFIX = 15, UNARY = 14, CAST = 13, ASSIGNMENT = 2 };

// Each @ in `format` is an operand, which needs at least the corresponding minimum precedence.
typedef struct {
  const char *format;
  int precedence, minimums[MAX_OPERANDS];
} Production;

#define LEFT(text, precedence) {"@ " text " @", precedence, {precedence, (precedence) + 1}}
#define NON_ASSOCIATIVE(text, level) {"@ " text " @", level, {(level) + 1, (level) + 1}}
#define COMMON_PRODUCTIONS                                                                         \
  {"(@)", ATOM, {}}, {"@[@]", POSTFIX, {POSTFIX}}, {"f(@, @)", POSTFIX, {}},                       \
      {"@.m(@)", POSTFIX, {POSTFIX}}, {"- @", UNARY, {UNARY}}, {"* @", UNARY, {UNARY}},            \
      {"! @", UNARY, {UNARY}}, LEFT("*", 12), LEFT("+", 11), LEFT("-", 11), LEFT("&&", 5),         \
      LEFT("||", 4), {                                                                             \
    "@ += @", ASSIGNMENT, { UNARY, ASSIGNMENT }                                                    \
  }

// The first production of each language parenthesizes.
static const Production C_PRODUCTIONS[] = {COMMON_PRODUCTIONS,
                                           {"@->n", POSTFIX, {POSTFIX}},
                                           {"@++", POSTFIX, {POSTFIX}},
                                           {"(int)@", UNARY, {UNARY}},
                                           LEFT("<<", 10),
                                           LEFT("<", 9),
                                           LEFT("==", 8),
                                           LEFT("&", 7),
                                           LEFT("|", 6),
                                           {"@ ? @ : @", 3, {4, 0, 3}}};
static const Production RUST_PRODUCTIONS[] = {COMMON_PRODUCTIONS,
                                              {"@?", POSTFIX, {POSTFIX}},
                                              {"@.c::<V<u8>, W<u8>>()", POSTFIX, {POSTFIX}},
                                              {"&mut @", UNARY, {UNARY}},
                                              {"@ as u8", CAST, {CAST}},
                                              LEFT("&", 9),
                                              LEFT("|", 8),
                                              NON_ASSOCIATIVE("==", 7),
                                              NON_ASSOCIATIVE(">", 7),
                                              {"|p, q| @", 1, {}},
                                              {"m!(@)", POSTFIX, {}}};

typedef struct Node {
  const Production *production; // null for a leaf
  char name;                    // of a leaf: a variable if lower case, otherwise a capture
  struct Node *operands[MAX_OPERANDS];
} Node;

static Random rng;
static bool is_rust;
static Node nodes[MAX_NODES];
static size_t node_count;

static const Production *get_productions() { return is_rust ? RUST_PRODUCTIONS : C_PRODUCTIONS; }

static Node *add_node(Node node) {
  ck_assert_uint_lt(node_count, MAX_NODES);
  nodes[node_count] = node;
  return &nodes[node_count++];
}

static size_t count_operands(const Node *node) {
  size_t count = 0;
  for (const char *cursor = node->production ? node->production->format : ""; *cursor; cursor++)
    count += *cursor == '@';
  return count;
}

static Node *generate_tree(int depth, const char *leaves, bool is_root) {
  if (!is_root && (depth == 0 || random_below(&rng, 4) == 0))
    return add_node((Node){.name = leaves[random_below(&rng, strlen(leaves))]});
  size_t count = is_rust ? COUNT_OF(RUST_PRODUCTIONS) : COUNT_OF(C_PRODUCTIONS);
  Node node = {.production = get_productions() + 1 + random_below(&rng, count - 1)};
  for (size_t i = 0; i < count_operands(&node); i++) {
    Node *operand = generate_tree(depth - 1, leaves, false);
    if (operand->production && operand->production->precedence < node.production->minimums[i])
      operand = add_node((Node){get_productions(), .operands = {operand}});
    node.operands[i] = operand;
  }
  return add_node(node);
}

static void print_tree(const Node *node, Buffer *text) {
  if (!node->production) return buffer_printf(text, node->name < 'a' ? "$%c" : "%c", node->name);
  Node *const *operand = node->operands;
  for (const char *cursor = node->production->format; *cursor; cursor++)
    if (*cursor == '@')
      print_tree(*operand++, text);
    else
      buffer_printf(text, "%c", *cursor);
}

static bool match_tree(const Node *pattern, const Node *node, const Node *captures[]) {
  if (!pattern->production && pattern->name < 'a') {
    const Node **capture = &captures[pattern->name - 'A'];
    if (!*capture) *capture = node;
    return match_tree(*capture, node, captures);
  }
  bool is_equal = pattern->production == node->production && pattern->name == node->name;
  for (size_t i = 0; is_equal && i < count_operands(pattern); i++)
    is_equal = match_tree(pattern->operands[i], node->operands[i], captures);
  return is_equal;
}

static void insert_expected_matches(Database *database, const Node *pattern, size_t source_count) {
  for (const Node *node = nodes; node < nodes + source_count; node++) {
    const Node *captures[MAX_OPERANDS] = {};
    if (!match_tree(pattern, node, captures)) continue;
    SCOPED(buffer_free) Buffer row = {};
    print_tree(node, &row);
    for (size_t i = 0; i < MAX_OPERANDS; i++) {
      buffer_printf(&row, "; ");
      if (captures[i]) print_tree(captures[i], &row);
    }
    ASSERT_OK(EXECUTE(database, &test_message, "INSERT INTO expected VALUES (?)",
                      sql_text((char *)row.bytes)));
  }
}

#define DIFFERENCE_QUERY                                                                           \
  "SELECT row, sum(weight) FROM (SELECT row, -1 AS weight FROM expected UNION ALL SELECT "         \
  "printf('%s; %s; %s; %s', text, captures ->> 'A', captures ->> 'B', captures ->> 'C'), 1 "       \
  "FROM matches(?)) GROUP BY row HAVING sum(weight)"

START_TEST(matches_equal_those_of_syntax_trees) {
  rng = (Random){(uint64_t)_i};
  is_rust = _i % 2;
  node_count = 0;
  SCOPED(buffer_free) Buffer text = {};
  for (int i = 0; i < STATEMENT_COUNT; i++) {
    buffer_printf(&text, "return ");
    print_tree(generate_tree(3, "xy", true), &text);
    buffer_printf(&text, ";\n");
  }
  write_text(is_rust ? "p/a.rs" : "p/a.c", (char *)text.bytes);
  ASSERT_EXIT(0, "lexmill ingest p");
  SCOPED(store_close) Database database = {};
  ASSERT_OK(store_open("tokens.db", &database, &test_message));
  ck_assert_int_eq(tables_register(database.connection, 1), SQLITE_OK);
  ASSERT_OK(database_execute_script(&database, "CREATE TEMP TABLE expected (row)", &test_message));
  size_t source_count = node_count;
  int matched_count = 0;
  for (int i = 0; i < PATTERN_COUNT; i++) {
    const Node *pattern = generate_tree(1 + i % 2, "ABC", true);
    text.size = 0;
    print_tree(pattern, &text);
    ASSERT_OK(database_execute_script(&database, "DELETE FROM expected", &test_message));
    int64_t change_count = sqlite3_total_changes(database.connection);
    insert_expected_matches(&database, pattern, source_count);
    matched_count += sqlite3_total_changes(database.connection) > change_count;
    Query query = QUERY(&database, DIFFERENCE_QUERY, sql_text((char *)text.bytes));
    if (query_next(&query))
      ck_abort_msg("seed %d, pattern %s: %s match %s", _i, text.bytes,
                   query_get_integer(&query, 1) > 0 ? "unexpected" : "missing",
                   query_get_text(&query, 0));
    ASSERT_OK(query_end(&query, &test_message));
    node_count = source_count;
  }
  ck_assert_int_gt(matched_count, PATTERN_COUNT / 3);
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_loop_test(tests, matches_equal_those_of_syntax_trees, 0, 4);
}
