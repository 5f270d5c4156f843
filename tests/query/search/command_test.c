// End-to-end tests of `lexmill search` and matches().
#include "base/memory.h"
#include "tests/support/shell.h"

static void ingest_source(const char *path, const char *text) {
  write_text(path, text);
  ASSERT_EXIT(0, "lexmill ingest %.*s", (int)strcspn(path, "/"), path);
}

// Ingests a C file made of `prefix`, `count` repetitions of `unit`, and `suffix`. `unit` is a
// printf format that receives the repetition index.
static void ingest_repeated(const char *prefix, const char *unit, int count, const char *suffix) {
  Buffer text = {};
  buffer_printf(&text, "%s", prefix);
  for (int i = 0; i < count; i++) buffer_printf(&text, unit, i);
  buffer_printf(&text, "%s", suffix);
  ingest_source("p/a.c", (char *)text.bytes);
  buffer_free(&text);
}

static const struct {
  const char *path, *source, *pattern, *expected;
} CASES[] = {
    {"p/a.c", "a = \"cost $X\"; b = \"cost\";", "$N = \"cost $X\"", "1:1: a = \"cost $X\"\n"},
    {"p/a.c", "a$b = '$'; a b = '$';", "a\\$b = '\\$'", "1:1: a$b = '$'\n"},
    {"p/a.c", "\xEF\xBB\xBFint\r\n ma\\\r\nin /**/;", "int main; // c\r\n", "1:1: int main ;\n"},
    {"p/a.c", "x; f(a);", "\xEF\xBB\xBF f(\\\n$_)", "1:4: f(a)\n"},
    {"p/a.c", "f(\"\xFF\x1b\");", "f($S)", "1:1: f(\"\xEF\xBF\xBD\\x1b\")\n"},
    {"p/a.c", "#include \"a.h\"\nf(\"a.h\");", "\"a.h\"", "1:10: \"a.h\"\n2:3: \"a.h\"\n"},
    {"p/a.c", "#define A\nint x;\n#define B 2", "#define $N $V", "3:1: #define B 2\n"},
    {"p/a.c", "#define A\nint x;\n#define B x;", "#define $N $$$ ;", "3:1: #define B x;\n"},
    {"p/a.c", "#define S(x) #x\n#define P(a) a##_t", "$A ## _t", "2:14: a##_t\n"},
    {"p/a.c", "f(a,\n#define L (\nb)", "f($$$)", "1:1: f(a, #define L ( b)\n"},
    {"p/a.c", "g(f(a), b); f(c;", "f($$$, b)", ""},
    {"p/a.c", "a b c", "$$$X b $$$Y", "1:3: b\n"},
    {"p/a.c", "aa } a", "${X~a{2}} ${Y~[]}]} ${Z~[[:alpha:]}]|\\}}", "1:1: aa } a\n"},
    {"p/a.c", "a @ b", "@", "1:3: @\n"},
    {"p/a.c", "x; // a\n/* b */ /* c */ y", "; ${C:comment~.*b.*} y", "1:2: ; /* b */ y\n"},
    {"p/a.c", "a >> b", "a > $$$ b", ""},
    {"p/a.rs", "fn f<'a>(x: &&'a T) {}", "&'a $T", "1:14: &'a T\n"},
    {"p/a.rs", "let v: Vec<u8>= w;", "Vec<$T> = $V", "1:8: Vec<u8>= w\n"},
    {"p/a.rs", "M<V<u8>, V<u8>>", "M<$$$A, $$$A>", "1:1: M<V<u8>, V<u8>>\n"},
    {"p/a.rs", "V<fn() -> u8>", "V<$$$>", "1:1: V<fn() -> u8>\n"},
    {"p/a.rs", "f(|| 1, |x| 2)", "|$$$| ${N:number}", "1:3: || 1\n1:9: |x| 2\n"},
    {"p/a.rs", "#!/bin/x\n#![no_std]", "#!$$$[$A]", "2:1: #![no_std]\n"},
    {"p/a.rs", "#!/bin/x\n/// d\nfn", "${_:shebang} fn", "1:1: #!/bin/x fn\n"},
    {"p/a.rs", "r#type(b\"x\", 1..2)", "r#type(b\"x\", 1..$N)", "1:1: r#type(b\"x\", 1..2)\n"},

    {"p/a.c", "f(p->x); f(p); f(a, b);", "f($X)", "1:1: f(p->x)\n1:10: f(p)\n"},
    {"p/a.c", "s->x = x; s.y = y; *p = p; a = a;", "$X = $X;", "1:28: a = a;\n"},
    {"p/a.c", "f(a, b)[1] = f(a, b)[2]; *a /**/ .b = *a.b; a = /**/ a;", "$X = $X;",
     "1:26: *a .b = *a.b;\n1:45: a = a;\n"},
    {"p/a.c", "{} a[({ b; })] = a[({ b; })];", "$X = $X;", "1:4: a[({ b; })] = a[({ b; })];\n"},
    {"p/a.c", "#define A b;\na.b = a.b;\n#define B c.d = c.d;\n", "$X = $X;",
     "2:1: a.b = a.b;\n3:11: c.d = c.d;\n"},
    {"p/a.c", "n = a->b[i] == NULL;", "$A == NULL", "1:5: a->b[i] == NULL\n"},
    {"p/a.c", "T *p = f(), **q = f(); *r = f();", "$P = f()",
     "1:4: p = f()\n1:15: q = f()\n1:24: *r = f()\n"},
    {"p/a.c", "if (a) (b)->c = 1; else d = 1;", "$P = 1", "1:8: (b)->c = 1\n1:25: d = 1\n"},
    {"p/a.c", "static const char *s = 0;", "static $T $N = 0;", "1:1: static const char *s = 0;\n"},
    {"p/a.c", "x = (u8)-a; y = (b)-a;", "$A - a", "1:17: (b)-a\n"},
    {"p/a.c", "a.b->c = 1; x = 2;", "c = $V", ""},
    {"p/a.c", "x = \"a\" B \"c\";", "x = $V", "1:1: x = \"a\" B \"c\"\n"},
    {"p/a.c", "f(a /* b */ + c);", "f($X)", "1:1: f(a + c)\n"},
    {"p/a.c", "a->b->c", "$X->$F", "1:1: a->b\n1:1: a->b->c\n"},
    {"p/a.c", "f(X); f(a, X); f(a, X, b); f(aX);", "f($$$, X, $$$)",
     "1:1: f(X)\n1:7: f(a, X)\n1:16: f(a, X, b)\n"},
    {"p/a.c", "#define S(x) (x)\n#define L (4)", "#define $N($$$)", "1:1: #define S(x)\n"},
    {"p/a.c", "#define S(x) (x)\n#define L (4)", "#define $N ($$$)", "2:1: #define L (4)\n"},
    {"p/a.c", "{ free(p); g(p->x); } { free(q); } q->x;", "free($P); $... $P->$_",
     "1:3: free(p); g(p->x\n"},
    {"p/a.c", "{ free(p); s->p->x; }", "free($P); $... $P->$_", ""},
    {"p/a.c", "f(g(x), y); f(a); x;", "f($... x $...)", "1:1: f(g(x), y)\n"},
    {"p/a.c", "struct s *f(int *p) { return a * b; }", "$A * $B", "1:30: a * b\n"},
    {"p/a.c", "T *p;", "$T *$P", "1:1: T *p\n"},
    {"p/a.c", "#if defined A && B", "$A && $B", "1:5: defined A && B\n"},
    {"p/a.c", "f(\"$A$B\"); f(\"$A$B\", 1);", "f(\"$A\\$B\"$$$)",
     "1:1: f(\"$A$B\")\n1:12: f(\"$A$B\", 1)\n"},
    {"p/a.rs", "let f = |x| -> u8 { x };", "let $P = $V;", "1:1: let f = |x| -> u8 { x };\n"},
    {"p/a.rs", "g(f as fn() -> !)", "$X as $T", "1:3: f as fn() -> !\n"},
    {"p/a.rs", "if let S(a) = b && c {}", "$A && $B", "1:4: let S(a) = b && c\n"},
    {"p/a.rs", "let mut v: V<u8> = f(); g(v);", "$V = f(); g($V)", "1:9: v: V<u8> = f(); g(v)\n"},
    {"p/a.rs", "f(a,\n)", "f($X)", "1:1: f(a, )\n"},
    {"p/a.rs", "f(g::<A, B>(1), |a, b| a)", "f($A, $B)", "1:1: f(g::<A, B>(1), |a, b| a)\n"},
    {"p/a.rs", "f(a < b, c > d)", "f($A, $B)", "1:1: f(a < b, c > d)\n"},
    {"p/a.rs", "x: Vec<Option<u8>>", "Vec<$$$T>", "1:4: Vec<Option<u8>>\n"},
    {"p/a.rs", "x: V<W<u8>>, y: V<i8>, z: W<u8>", "V<$... u8 $...>", "1:4: V<W<u8>>\n"},
    {"p/a.rs", "x: V<V<W<u8>>>", "V<V<$T>>", "1:4: V<V<W<u8>>>\n"},
    {"p/a.rs", "x: V<<T as U>::W>", "V<$T>", "1:4: V<<T as U>::W>\n"},
    {"p/a.rs", "fn f<T: A<B>>() { a < b }", "$A < $B", "1:19: a < b\n"},
    {"p/a.rs", "fn f() -> Vec<u8> {}", "fn $F() -> $R {}", "1:1: fn f() -> Vec<u8> {}\n"},
    {"p/a.rs", "if a {} (b).c()?.unwrap();", "$X.unwrap()", "1:9: (b).c()?.unwrap()\n"},
    {"p/a.rs", "x = match a { _ => b }.unwrap();", "$X.unwrap()",
     "1:5: match a { _ => b }.unwrap()\n"},
    {"p/a.rs", "if let a = b {} let c = if d { e } else { f };", "let $X = $Y;",
     "1:17: let c = if d { e } else { f };\n"},
    {"p/a.rs", "if a == b { S { c } }", "a == $B", "1:4: a == b\n"},
};

START_TEST(pattern_produces_expected_matches) {
  ingest_source(CASES[_i].path, CASES[_i].source);
  write_text("pattern", CASES[_i].pattern);
  ASSERT_EXIT(*CASES[_i].expected ? 0 : 1, "lexmill search \"$(<pattern)\" | cut -d: -f2-");
  ck_assert_str_eq(shell.out, CASES[_i].expected);
}
END_TEST

START_TEST(invalid_pattern_reports_position_and_cause) {
  static const struct {
    const char *pattern, *caret, *reason;
  } INVALID_PATTERNS[] = {
      {"", "^", "needs a token"},
      {"$$$ /* a */", "^", "needs a token"},
      {"a $", "   ^", "upper-case name"},
      {"$$X", " ^", "upper-case name"},
      {"$$$x", "   ^", "upper-case name"},
      {"<'a, $1, 'b>", "      ^", "upper-case name"},
      {"f(${X:text})", "      ^", "kinds: identifier keyword"},
      {"f(${X:string)", "            ^", "expected :kind, ~regex or }"},
      {"f(${X~a{2})", "  ^", "never closed"},
      {"${X~}", "    ^", "expected a regular expression"},
      {"${X~a**b)}", "      ^", "bad regular expression"},
      {"f(\"a)", "  ^", "quote is never closed"},
      {"a /* b", "  ^", "comment is never closed"},
      {"$A $$$A", "   ^", "both an expression and a run"},
      {"#include <$H>", "          ^", "header name"},
      {"a \xFF", "  ^", "UTF-8"},
  };
  for (size_t i = 0; i < COUNT_OF(INVALID_PATTERNS); i++) {
    write_text("pattern", INVALID_PATTERNS[i].pattern);
    ASSERT_EXIT(2, "lexmill search \"$(<pattern)\"");
    ASSERT_CONTAINS(shell.err, INVALID_PATTERNS[i].reason);
    shell.err[strlen(shell.err) - 1] = '\0';
    ck_assert_str_eq(strrchr(shell.err, '\n') + strlen("\n  "), INVALID_PATTERNS[i].caret);
  }
}
END_TEST

START_TEST(pattern_exceeding_limit_is_rejected) {
  ingest_source("p/a.c", "a");
  ASSERT_EXIT(1, "lexmill search \"$(seq -f '$N%%g' 64) $(yes '$$$' | head -32) $(seq 904)\"");
  ASSERT_EXIT(2, "lexmill search \"$(yes '$$$ ,' | head -499)\"");
  ASSERT_CONTAINS(shell.err, "32 runs");
  ASSERT_EXIT(2, "lexmill search \"$(seq -f '$N%%g' 65)\"");
  ASSERT_CONTAINS(shell.err, "64 names");
  ASSERT_PRINTS("1\n", "seq 50 >n.c && lexmill search --count \"$(seq -f '${_~%%g}' 40)\" n.c");
  ASSERT_EXIT(2, "lexmill search \"$(yes '${_~(ab|c){1999}}' | head -900)\"");
  ASSERT_CONTAINS(shell.err, "16 MB when compiled");
  ASSERT_EXIT(2, "lexmill search \"$(seq 1001)\"");
  ASSERT_CONTAINS(shell.err, "1000 tokens");
  ASSERT_EXIT(2, "lexmill search $(printf %%016385d 0)");
  ASSERT_CONTAINS(shell.err, "16384 bytes");
}
END_TEST

// The matcher's step limit is linear in the file size, so a quadratic search would report an error
// instead of a count.
static const struct {
  const char *prefix, *unit, *suffix, *pattern, *count;
} WORST_CASES[] = {
    {"b f(", "a, ", ")", "f($$$, $$$, $$$, $$$, $$$, $$$, $$$, $$$, b)", "0\n"},
    {"b ", "a ", "", "a $$$ a $$$ a $$$ a $$$ b", "0\n"},
    {"", "a ", "b", "a $$$ b", "50000\n"},
    {"b f(", "a, ", ")", "f($$$A, $$$B, $$$C, $$$A, $$$B, $$$C, b)", "0\n"},
    {"", "f(", "f()", "f($$$)", "1\n"},
    {"", "#define N%d 1\n", "#define N49999", "#define $N $_\n$$$ #define $N", "1\n"},
    {"", "case %1$d: case 1%1$d:", "", "case $X: $$$ case $X:", "10000\n"},
    {"", "f(%d)", "", "${X:token} $$$ ${X:token}", "49999\n"},
    {"#define M ", "f(%d)", "", "${X:token} $$$ ${X:token}", "49999\n"},
    {"{", "f(p%d); g(q); ", "f(p7); }", "f($P); $... f($P)", "1\n"},
    {"", "a + ", "b", "$A + $B", "50000\n"},
    {"", "a = ", "b", "$A = $B", "50000\n"},
    {"", "a (a) ", "b", "a $... b", "50000\n"},
    {"b f(", "(a) ", ")", "f($... a $... a $... a $... b)", "0\n"},
    {"", "// %d\n", "a", "${C:comment} a", "50000\n"},
};

START_TEST(search_time_is_linear) {
  ingest_repeated(WORST_CASES[_i].prefix, WORST_CASES[_i].unit, 50000, WORST_CASES[_i].suffix);
  shell_run("lexmill search --count '%s'", WORST_CASES[_i].pattern);
  ck_assert_str_eq(shell.err, "");
  ck_assert_str_eq(shell.out, WORST_CASES[_i].count);
}
END_TEST

START_TEST(excessive_backtracking_reports_error) {
  ingest_repeated("f(", "a ", 301, ") aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab");
  ASSERT_EXIT(2, "lexmill search 'f($$$A $$$B $$$C $$$D $$$E $$$A $$$B $$$C $$$D $$$E)'");
  ASSERT_CONTAINS(shell.err, "p/a.c: the pattern backtracks too much");
  ASSERT_EXIT(2, "lexmill search '${X~(a|aa)+(?=c)\\w}'");
  ASSERT_CONTAINS(shell.err, "expression backtracks too much");
}
END_TEST

START_TEST(counts_include_only_live_files) {
  ingest_source("gone/a.c", "f(); f(); f();");
  write_text("one/copy.c", "f(1); f(2);");
  ingest_source("one/a.c", "f(1); f(2);");
  write_text("two/b.rs", "f(3)");
  ingest_source("two/a.c", "f(1); f(2);");
  ASSERT_EXIT(0, "lexmill remove gone");
  ASSERT_PRINTS("7\n", "lexmill search --count 'f($$$)'");
  ASSERT_PRINTS("[{\"matches\":7}]\n", "lexmill search --count --format json 'f($$$)'");
  ASSERT_PRINTS("package,matches,files\none,4,2\ntwo,3,2\n",
                "lexmill search --by-package --format csv 'f($$$)'");
  ASSERT_PRINTS("two/b.rs:1:1: f\n", "lexmill search --lang rust f");
  ASSERT_PRINTS("2\n", "lexmill search --count --package 'o*' --path 'a.?' f");
}
END_TEST

START_TEST(no_match_exits_1) {
  ingest_source("p/a.c", "a; // b");
  static const char *const FLAGS[][2] = {{"", ""},
                                         {"--count", "0\n"},
                                         {"--sample 3", ""},
                                         {"--format json", "[]\n"},
                                         {"--by-package --format json", "[]\n"}};
  for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
    ASSERT_EXIT(1, "lexmill search %s b", FLAGS[i][0]);
    ck_assert_str_eq(shell.out, FLAGS[i][1]);
    ck_assert_str_eq(shell.err, "");
  }
  ASSERT_EXIT(2, "lexmill search --db absent.db a");
  ASSERT_EXIT(2, "lexmill search --count --sample 2 a");
  ASSERT_EXIT(2, "lexmill search a >/dev/full");
}
END_TEST

START_TEST(no_match_prints_hints) {
  ingest_source("p/src/a.c", "f(a, b);");
  ASSERT_EXIT(1, "lexmill search 'f(a, ...)'");
  ASSERT_CONTAINS(shell.err, "write $$$");
  ASSERT_EXIT(1, "lexmill search --path a.c f");
  ASSERT_CONTAINS(shell.err, "--path selected no file");
  ASSERT_EXIT(1, "lexmill search --package q f");
  ASSERT_CONTAINS(shell.err, "--package selected no file");
  ASSERT_EXIT(1, "lexmill search --path '*a.c' 'g($...)'");
  ck_assert_str_eq(shell.err, "");
}
END_TEST

START_TEST(inputs_are_searched_without_database) {
  write_text("p/a.c", "f(1);");
  ASSERT_PRINTS("p/a.c:1:1: f(1)\n", "mkdir t && TMPDIR=t lexmill search 'f($X)' p");
  ck_assert_str_eq(shell.err, "");
  ASSERT_EXIT(2, "TMPDIR=t lexmill search f absent");
  ASSERT_EXIT(2, "lexmill search --db a.db f p");
  ASSERT_PRINTS("", "find . -name '*.db*' -o -path './t/*'");
}
END_TEST

START_TEST(direct_search_skips_only_sources_without_match) {
  write_text("p/none.c", "g(0);");
  write_text("p/spliced.c", "fr\\ \r\n\\\nee(1);");
  write_text("p/invalid.c", "f(\"\xFF\");");
  write_file("p/wide.c",
             "\xFF\xFE"
             "f\0r\0e\0e\0(\0)\0",
             14);
  write_file("p/wide_none.c",
             "\xFF\xFE"
             "g\0",
             4);
  ASSERT_PRINTS("p/spliced.c:1:1: free(1)\np/wide.c:1:1: free()\n", "lexmill search 'free($$$)' p");
  ASSERT_PRINTS("1\n", "lexmill search --count '\"\xEF\xBF\xBD\"' p");
  ASSERT_EXIT(1, "lexmill search --path none.c free p");
  ck_assert_str_eq(shell.err, "");
  ASSERT_EXIT(1, "tar cf a.tar p/spliced.c && echo >p/spliced.c && tar rf a.tar p/spliced.c &&"
                 "lexmill search free a.tar");
  write_file("p/no_bom.c", "a\0b\0c\0d\0", 8);
  ASSERT_EXIT(3, "lexmill search free p");
  ASSERT_CONTAINS(shell.err, "no_bom.c: it appears to be UTF-16LE");
}
END_TEST

START_TEST(context_prints_source_lines) {
  ingest_source("p/a.c", "int g(void) {\r\n\tf(a, // \x1b\r\n\t  b);\r\n}\r\nf(c, d)");
  ASSERT_PRINTS("p/a.c:2:2: in g\n1-int g(void) {\n2:\tf(a, // \\x1b\n3:\t  b);\n4-}\n\n"
                "p/a.c:5:1: outside functions\n4-}\n5:f(c, d)\n",
                "lexmill search -C 1 'f($A, $B)'");
  ASSERT_PRINTS("p/a.c:3:4: in g\n3:\t  b);\n4-}\n5-f(c, d)\n", "lexmill search -A9 b");
  ASSERT_EXIT(0, "NO_COLOR= TERM=xterm script -qec 'lexmill search -B0 \"c, \\$X\"' /dev/null");
  ASSERT_CONTAINS(shell.out, "f(c, \x1b[1;31md\x1b[m)");
  ASSERT_EXIT(0, "lexmill cat p/a.c | cmp - p/a.c");
  ASSERT_EXIT(2, "lexmill cat p/b.c");
  ASSERT_CONTAINS(shell.err, "p has no file b.c");
}
END_TEST

START_TEST(sample_is_uniform_and_reproducible) {
  ingest_repeated("", "n%d\n", 1000, "");
  ASSERT_EXIT(
      0,
      "lexmill search '${X:token}' >all && lexmill search --sample 5000 '${X:token}' | cmp - all");
  ASSERT_EXIT(0,
              "lexmill search --sample 400 --seed 7 '${X:token}' >a && grep -Fxf a all | cmp - a &&"
              "lexmill search --sample 400 --seed 7 --jobs 1 '${X:token}' | cmp - a &&"
              "! lexmill search --sample 400 --seed 8 '${X:token}' | cmp -s - a &&"
              "! cmp -s <(lexmill search --sample 9 '${X:token}') <(lexmill search --sample 9 "
              "'${X:token}')");
  ASSERT_PRINTS("400 1\n", "awk -F: '$2 <= 500 { n++ } END { print NR, (n > 160 && n < 240) }' a");
}
END_TEST

START_TEST(terminal_output_is_coloured_and_escaped) {
  ingest_source("p/\x1b.c", "f(\"\xE2\x80\x8F\", 1)");
  ASSERT_PRINTS("\x1b[35mp/\\x1b.c\x1b[m:\x1b[32m1\x1b[m:\x1b[32m1\x1b[m: "
                "f(\x1b[1;31m\"\\u200f\"\x1b[m, 1)\r\n",
                "NO_COLOR= TERM=xterm script -qec 'lexmill search \"f(\\$S, 1)\"' /dev/null");
  ASSERT_PRINTS("p/\\x1b.c:1:1: f\r\n", "NO_COLOR=1 script -qec 'lexmill search f' /dev/null");
  ASSERT_EXIT(0, "lexmill search --format jsonl 'f($S'");
  ASSERT_CONTAINS(shell.out, "\"captures\":{\"S\":\"\\\"\\u200f\\\"\"}}\n");
}
END_TEST

START_TEST(sigpipe_and_sigint_exit_silently) {
  ingest_repeated("", "a ", 50000, "");
  ASSERT_EXIT(141, "trap '' PIPE; lexmill search a | head -1");
  ck_assert_str_eq(shell.out, "p/a.c:1:1: a\n");
  ck_assert_str_eq(shell.err, "");
  ASSERT_PRINTS("130\n", "set -m; mkfifo lines; lexmill search a >lines 2>errors & exec <lines;"
                         "read line; kill -INT $!; wait $!; echo $?; cat errors");
}
END_TEST

#define SQL(text) "lexmill query --format tsv --no-header <<'END'\n" text "\nEND"

START_TEST(matches_is_table_valued_function) {
  write_text("p/b.c", "g(2); f(\"s\");");
  ingest_source("p/a.c", "f(1); g(f(2));");
  ASSERT_PRINTS("f($X)\t3\ng($$$)\t2\n",
                SQL("WITH p(text) AS (VALUES ('f($X)'), ('g($$$)'), (NULL)) "
                    "SELECT p.text, count(*) FROM p, matches(p.text) GROUP BY 1"));
  ASSERT_PRINTS("g(f(2))\tf(2)\n",
                SQL("SELECT a.text, b.text FROM matches('g($$$)') a JOIN matches('f($$$)') b "
                    "ON b.file_id = a.file_id AND b.seq BETWEEN a.seq AND a.last_seq"));
  ASSERT_PRINTS("3\n", SQL("SELECT count(*) FROM matches('f') WHERE path = 'a.c' OR seq = 5"));
  ASSERT_PRINTS("[{\"X\":\"1\"}]\n", SQL("SELECT json_array(captures) FROM matches('f($X); g')"));
  ASSERT_EXIT(2, SQL("SELECT * FROM matches('f($x)')"));
  ASSERT_CONTAINS(shell.err, "at byte 4: expected an upper-case name");
  ASSERT_EXIT(2, SQL("SELECT * FROM matches"));
  ASSERT_CONTAINS(shell.err, "needs a pattern");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_loop_test(tests, pattern_produces_expected_matches, 0, COUNT_OF(CASES));
  tcase_add_test(tests, invalid_pattern_reports_position_and_cause);
  tcase_add_test(tests, pattern_exceeding_limit_is_rejected);
  tcase_add_loop_test(tests, search_time_is_linear, 0, COUNT_OF(WORST_CASES));
  tcase_add_test(tests, excessive_backtracking_reports_error);
  tcase_add_test(tests, counts_include_only_live_files);
  tcase_add_test(tests, no_match_exits_1);
  tcase_add_test(tests, no_match_prints_hints);
  tcase_add_test(tests, inputs_are_searched_without_database);
  tcase_add_test(tests, direct_search_skips_only_sources_without_match);
  tcase_add_test(tests, context_prints_source_lines);
  tcase_add_test(tests, sample_is_uniform_and_reproducible);
  tcase_add_test(tests, terminal_output_is_coloured_and_escaped);
  tcase_add_test(tests, sigpipe_and_sigint_exit_silently);
  tcase_add_test(tests, matches_is_table_valued_function);
}
