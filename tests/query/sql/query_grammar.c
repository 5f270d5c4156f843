#include "tests/query/sql/query_grammar.h"

// In a template, `$` and a symbol stand for one of its choices. $F is the FROM clause, $t a text
// column and $i an integer column.
typedef struct {
  char symbol;
  size_t leaf_count; // the first choices do not recurse; 0 if none does
  const char *choices[32];
} GrammarRule;

// clang-format off
static const GrammarRule RULES[] = {
    {'T', 4, {"$t", "$t", "$t", "$s", "lower($T)", "upper($T)", "substr($T, $n)",
              "substr($T, $n, $n)", "substr($T, 1, instr($T, $s) - 1)", "$T || $T",
              "coalesce($T, $s)", "iif($C, $T, NULL)", "CASE WHEN $C THEN $T WHEN $C THEN $s END",
              "CASE $I WHEN $n THEN $s ELSE $T END", "trim($T)", "CAST($I AS TEXT)"}},
    {'I', 3, {"$i", "$i", "$n", "length($T)", "length($t)", "instr($T, $s)", "$I + $I", "$I - $n",
              "$I * 3", "$I / $n", "$I % $I", "($I)", "($C)", "-($I)", "$I & 6", "ifnull($I, $n)",
              "CASE WHEN $C THEN 1 ELSE 0 END", "CASE $T WHEN $s THEN $I END", "1e+1 * $i > 20"}},
    {'C', 6, {"$t = $s", "$t != $s", "$i > $n", "$t IN ($s, $s)", "$t LIKE $p", "$t IS NOT NULL",
              "$T < $T", "$I <= $I", "$I <> $n", "$T IS $T", "$I NOT IN ($n, $n)",
              "$T NOT IN ($s, NULL)", "$T GLOB $p", "$T NOT LIKE $p", "$T REGEXP '^[a-r]'",
              "$I BETWEEN $n AND $I", "$T NOT BETWEEN $s AND $s", "$I ISNULL", "$I NOT NULL",
              "$C AND $C", "$C OR $C", "($t = $s OR $t = $s)", "NOT $C", "$I = '3'", "$T = 5", "$I",
              "$t IN (SELECT name FROM macros)"}},
    {'A', 0, {"count(*)", "count($T)", "sum($i)", "sum($I)", "avg(length($T))", "min($I)",
              "max($I)", "max($T)", "count(DISTINCT $T)", "count(DISTINCT $I)",
              "count(DISTINCT $t)", "count(*) FILTER (WHERE $C)",
              "sum(CASE WHEN $C THEN 1.0 END)"}},
    {'K', 0, {"$T", "0 + $I", "$t", "$t", "$i", "a.file_id"}},
    {'R', 0, {"count(*)", "count(*)", "sum(len)", "min(line)", "count(DISTINCT text)",
              "count(DISTINCT a.path)", "max(length(text))"}},
    {'H', 0, {"", "", " HAVING n $o $n", " HAVING $R $o 2 AND n >= 2", " HAVING $A > 1"}},
    {'W', 0, {"", " WHERE $C", " WHERE $C AND $C"}},
    {'L', 0, {"", "", " LIMIT 3", " LIMIT 5 OFFSET 1"}},
    {'o', 0, {"<", "<=", "=", ">", ">=", "<>"}},
    {'d', 0, {"", " DESC", " DESC"}},
    {'n', 0, {"0", "1", "2", "3", "10", "-1", "-3"}},
    {'s', 0, {"'ring'", "'('", "'_'", "''", "'identifier'", "'define'", "'c'", "'odd'", "'main.c'",
              "'5'", "'é'", "'// ring'", "'''a'''"}},
    {'p', 0, {"'r%'", "'%_1'", "'*i*'", "'%.c'", "'[a-m]*'"}},
    {'Q', 0, {"SELECT $K AS k, $A, $R AS n FROM $F$W GROUP BY k$H ORDER BY 1$d",
              "SELECT $K, $R AS n FROM $F$W GROUP BY 1$H ORDER BY n$d, 1$L",
              "SELECT $K AS k, $K, $R AS n, $A FROM $F$W GROUP BY 1, 2$H ORDER BY n$d, k, 2$L",
              "SELECT $A, $A, $R FROM $F$W",
              "SELECT DISTINCT $K, $K FROM $F$W ORDER BY 1, 2$d",
              "WITH g AS (SELECT $K AS k, $R AS n FROM $F$W GROUP BY 1) "
              "SELECT n, count(k) FROM g GROUP BY n",
              "SELECT * FROM (SELECT $K AS k, rank() OVER (ORDER BY $R DESC) AS r FROM $F$W "
              "GROUP BY k) WHERE r < 4 ORDER BY k",
              "SELECT name, (SELECT $R FROM tokens a WHERE a.package = o.name AND a.kind != $s) "
              "FROM packages o ORDER BY 1"}},
};

typedef struct {
  const char *from, *text_columns[8], *integer_columns[8];
} QuerySource;

static const QuerySource SOURCES[] = {
    {"tokens a", {"text", "a.text", "kind", "next_text", "directive", "function", "path"},
     {"len", "line", "depth", "parent", "a.seq", "file_id"}},
    {"tokens AS a", {"text", "kind", "package", "lang", "prev_text"}, {"len", "col", "spaced"}},
    {"tokens a JOIN files f ON f.id = a.file_id", {"text", "f.path", "dialect", "f.lang", "kind"},
     {"f.size", "is_test", "len", "f.id", "lines"}},
    {"packages p, files f INNER JOIN tokens a ON a.path = f.path AND f.package = a.package AND "
     "p.name = f.package AND f.size > 99",
     {"p.name", "text", "p.version", "f.relative_path"}, {"p.token_count", "f.token_count", "len"}},
    {"tokens a JOIN files f ON f.path = a.path", {"f.package", "kind"}, {"f.size", "len"}},
};
// clang-format on

// A query reads at most two columns of each type, so that many expressions have a single input.
typedef struct {
  Random *rng;
  Buffer *sql;
  const char *from, *text_columns[2], *integer_columns[2];
} QueryGenerator;

// Returns one of the first `max_count` of the null-terminated `choices`.
static const char *pick_choice(Random *rng, const char *const choices[], size_t max_count) {
  size_t count = 1;
  while (count < max_count && choices[count]) count++;
  return choices[random_below(rng, count)];
}

static void expand_template(const QueryGenerator *generator, const char *template, int depth) {
  enum { MAX_DEPTH = 5 };
  for (; *template; template++) {
    if (*template != '$') {
      buffer_printf(generator->sql, "%c", *template);
      continue;
    }
    char symbol = *++template;
    bool is_second = random_below(generator->rng, 4) == 0;
    if (symbol == 'F') buffer_printf(generator->sql, "%s", generator->from);
    if (symbol == 't') buffer_printf(generator->sql, "%s", generator->text_columns[is_second]);
    if (symbol == 'i') buffer_printf(generator->sql, "%s", generator->integer_columns[is_second]);
    for (const GrammarRule *rule = RULES; rule < RULES + COUNT_OF(RULES); rule++) {
      if (rule->symbol != symbol) continue;
      size_t count =
          rule->leaf_count && depth >= MAX_DEPTH - is_second ? rule->leaf_count : SIZE_MAX;
      expand_template(generator, pick_choice(generator->rng, rule->choices, count), depth + 1);
    }
  }
}

void append_expression_query(Random *rng, Buffer *sql) {
  const QuerySource *source = &SOURCES[random_below(rng, COUNT_OF(SOURCES))];
  QueryGenerator generator = {rng, sql, .from = source->from};
  for (size_t i = 0; i < 2; i++) {
    generator.text_columns[i] = pick_choice(rng, source->text_columns, SIZE_MAX);
    generator.integer_columns[i] = pick_choice(rng, source->integer_columns, SIZE_MAX);
  }
  expand_template(&generator, "$Q", 0);
}
