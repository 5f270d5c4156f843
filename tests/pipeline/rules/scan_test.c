// End-to-end tests of rules: `lexmill scan`, and `regress` with rule files.
#include "base/memory.h"
#include "tests/support/shell.h"

#define C_RULE "id: r\nlanguage: c\n"
#define RUST_RULE "id: r\nlanguage: rust\n"
#define SAFETY_RULE                                                                                \
  RUST_RULE "pattern: unsafe { $$$ }\nnot-preceded-by: ${_:comment~(?s).*SAFETY.*}"

// `expected` has the line and the message of each finding.
static const struct {
  const char *rule, *path, *source, *expected;
} CASES[] = {
    {C_RULE "message: $P ${P}x $Q $\npattern: $P = m(); $... $P->$_\nnot-containing: ['!$P']",
     "p/a.c", "{ a.p = m(); a.p->x; }\n{ p = m(); !p; p->x; }\n{ p = m(); !q; !p->y; }",
     "1 a.p a.px $Q $\n3 p px $Q $\n"},
    {C_RULE "pattern: [f($X), 'f($$$)', g]", "p/a.c", "f(1);\nf();\ng;", "1 r\n2 r\n3 r\n"},
    {C_RULE "message: $N\npattern: f($B)\ninside: char $B[$N]; $...", "p/a.c",
     "{ char a[1]; { char a[2];\nf(a); }\nf(a);\nf(b); }\nf(a);", "2 2\n3 1\n"},
    {C_RULE "pattern: f($P)\nnot-inside: ['if ($P) { $$$ }', 'g($$$)']", "p/a.c",
     "if (a) { f(a);\nf(b); }\ng(f(c));", "2 r\n"},
    {C_RULE "message: $X in $F\npattern: f($X)\ninside: $F() { $$$ }\nwhere: {F: 'a|b', $X: ^1}",
     "p/a.c", "a() { f(10); f(21); }\nab() { f(1); }", "1 10 in a\n"},
    {C_RULE "pattern: f($$$)\nnot-containing: ${N:number}\nwhere: {N: '0'}", "p/a.c",
     "f(0);\nf(1);", "2 r\n"},
    {SAFETY_RULE, "p/a.rs",
     "fn f() {\n// SAFETY: a\n// b\nlet a = g(S { x }, unsafe { *p });\nunsafe { *p };\n"
     "/* SAFETY\n*/ unsafe { a() }\nunsafe { b() }\n"
     "match a {\n// SAFETY\nA => unsafe { c() },\nB => unsafe { d() } } }",
     "5 r\n8 r\n12 r\n"},
    {C_RULE "pattern: f()", "p/a.c",
     "f(); // lexmill-ignore: r\nf();\n/* lexmill-ignore: s, r because */\nx = 1 +\nf();\n"
     "f(); // lexmill-ignore: rr\nf(\"lexmill-ignore: r\"); f();",
     "2 r\n6 r\n7 r\n"},
    {C_RULE "pattern: f\npaths: ['**/s/*']\nexclude: '*.h'", "p/s/a.c", "f", "1 r\n"},
    {C_RULE "pattern: f\npaths: ['s/*']\nexclude: '*.h'", "p/s/a.h", "f", ""},
    {C_RULE "pattern: f\npaths: ['s/*']", "p/a.c", "f", ""},
    {"\xEF\xBB\xBF---\r\nid: a\r\nlanguage: rust\r\npattern: f\r\n---\r\n" C_RULE "pattern: f\n---",
     "p/a.c", "f", "1 r\n"},
};

START_TEST(rule_produces_expected_findings) {
  write_text("rule.yml", CASES[_i].rule);
  write_text(CASES[_i].path, CASES[_i].source);
  ASSERT_EXIT(
      *CASES[_i].expected ? 1 : 0,
      "lexmill scan --rules rule.yml --format tsv --no-header p | cut -f4,11 | tr '\\t' ' '");
  ck_assert_str_eq(shell.out, CASES[_i].expected);
}
END_TEST

START_TEST(invalid_rule_reports_line_and_cause) {
  static const char *const INVALID_RULES[][2] = {
      {C_RULE "pattern: f\nnot_inside: g", "rule.yml: line 4: unknown key 'not_inside'"},
      {C_RULE "pattern: f\ntests: {matches: [f]}", "line 4: unknown key 'matches'"},
      {C_RULE "pattern: f\npattern: g", "line 4: the key pattern is repeated"},
      {C_RULE "pattern: f\nseverity: high", "line 4: unknown severity 'high'"},
      {C_RULE "pattern:\n- f\n- f($x)", "line 5: pattern, at byte 4: expected an upper-case"},
      {C_RULE "pattern: !$P", "line 3: pattern needs a non-empty string"},
      {C_RULE "pattern: []", "line 3: pattern is an empty list"},
      {C_RULE "pattern: &a [*a]", "line 3: pattern needs a non-empty string"},
      {C_RULE "pattern: f\nwhere: {X: a}", "line 4: where: no pattern has the capture $X"},
      {C_RULE "pattern: f($X)\nwhere: {X: (}", "line 4: bad regular expression"},
      {C_RULE "pattern: f\n---\n" C_RULE "pattern: g", "line 5: the id r is also used"},
      {C_RULE "pattern: a: b", "line 3: invalid YAML"},
      {C_RULE "pattern: [[[[[[[[[a]]]]]]]]]", "levels of nesting"},
      {C_RULE, "line 1: the rule lacks the key pattern"},
      {"# nothing", "the file has no rule"},
  };
  for (size_t i = 0; i < COUNT_OF(INVALID_RULES); i++) {
    write_text("rule.yml", INVALID_RULES[i][0]);
    ASSERT_EXIT(2, "lexmill scan --rules rule.yml --test");
    ASSERT_CONTAINS(shell.err, INVALID_RULES[i][1]);
  }
  write_text("rule.yml", C_RULE);
  ASSERT_EXIT(2, "echo \"pattern: &a [$(seq -s, 200)]\ninside: *a\nnot-inside: *a\" >>rule.yml;"
                 "lexmill scan --rules rule.yml --test");
  ASSERT_CONTAINS(shell.err, "the compiled rules exceed 64 MB");
  ASSERT_EXIT(2, "mkdir empty && lexmill scan --rules empty");
  ASSERT_CONTAINS(shell.err, "no .yml or .yaml file");
}
END_TEST

START_TEST(starter_rules_pass_their_examples) {
  ASSERT_EXIT(0, "lexmill scan --rules " SOURCE_DIR "/rules --test");
  ck_assert_ptr_null(strstr(shell.err, "has no tests"));
}
END_TEST

START_TEST(failed_example_is_reported) {
  write_text("rule.yml",
             C_RULE "pattern: f\npaths: x\ntests:\n  match: [f, g]\n  no-match: [h, f;]");
  ASSERT_EXIT(1, "mkdir t && TMPDIR=t lexmill scan --rules rule.yml --test");
  ck_assert_str_eq(shell.out, "rule.yml:6: r misses a match example: g\n"
                              "rule.yml:7: r matches a no-match example: f;\n");
  ASSERT_EXIT(0, "rmdir t");
}
END_TEST

START_TEST(database_is_scanned_without_inputs) {
  write_text("rule.yml", C_RULE "message: calls $X\npattern: f($X)");
  write_text("p/a.c", "void g() { f(\"\x1b\"); }");
  write_text("p/copy.c", "void g() { f(\"\x1b\"); }");
  ASSERT_EXIT(1, "lexmill ingest p && lexmill scan --rules rule.yml");
  ck_assert_str_eq(shell.out, "p/a.c:1:12: warning: calls \"\\x1b\", in g [r]\n"
                              "p/copy.c:1:12: warning: calls \"\\x1b\", in g [r]\n");
  ASSERT_EXIT(0, "lexmill scan --rules rule.yml --path b.c");
  ASSERT_CONTAINS(shell.err, "--path selected no file");
}
END_TEST

START_TEST(limit_in_one_file_does_not_end_scan) {
  write_text("rule.yml", _i ? C_RULE "pattern: ${_:identifier}(${_~(a|aa)+(?=c)\\w|b})"
                            : C_RULE "pattern: f($X)\nwhere: {X: '(a|aa)+(?=c)\\w|b'}");
  write_text("p/a.c", "f(aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab)");
  write_text("p/b.c", "f(b)");
  ASSERT_EXIT(3, "lexmill scan --rules rule.yml p");
  ASSERT_CONTAINS(shell.err, "p/a.c: rule r: ");
  ASSERT_CONTAINS(shell.out, "p/b.c:1:1");
}
END_TEST

// The step limit is linear in the file size, so a quadratic search would report an error.
START_TEST(enclosing_search_is_linear) {
  write_text("rule.yml", C_RULE "pattern: f($B)\ninside: char $B[$_]; $...\n"
                                "not-inside: ['if ($B) { $$$ }', 'while ($_) { $$$ }']");
  ASSERT_EXIT(0, "yes '{ char b[1]; f(b); if (b) { f(b); } while (1) { f(b); } }' |"
                 "head -20000 >a.c; true");
  ASSERT_EXIT(1, "lexmill scan --rules rule.yml a.c | wc -l");
  ck_assert_str_eq(shell.out, "20000\n");
}
END_TEST

#define REGRESS "lexmill regress --baseline base.db --checks checks p"

START_TEST(regress_reports_only_new_findings) {
  write_text("checks/rule.yaml", C_RULE "message: $P\npattern: free($P); $... $P->$_");
  write_text("p/a.c", "void f() { free(p); p->x; }");
  ASSERT_EXIT(0, REGRESS " --accept");
  write_text("p/a.c", "int a;\nvoid f() {\n  free(p);\n  g();\n  p->x;\n}");
  ASSERT_EXIT(0, REGRESS);
  write_text("p/a.c", "void g() { free(q); q->x; }\nvoid f() { free(p); p->x; }");
  ASSERT_EXIT(1, REGRESS);
  ASSERT_CONTAINS(shell.out, "a.c:1:12");
  ck_assert_ptr_null(strstr(shell.out, "a.c:2"));
  write_text("checks/rule.yaml", C_RULE "patern: f");
  ASSERT_EXIT(1, REGRESS);
  ASSERT_CONTAINS(shell.out, "line 3: unknown key");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_loop_test(tests, rule_produces_expected_findings, 0, COUNT_OF(CASES));
  tcase_add_test(tests, invalid_rule_reports_line_and_cause);
  tcase_add_test(tests, starter_rules_pass_their_examples);
  tcase_add_test(tests, failed_example_is_reported);
  tcase_add_test(tests, database_is_scanned_without_inputs);
  tcase_add_loop_test(tests, limit_in_one_file_does_not_end_scan, 0, 2);
  tcase_add_test(tests, enclosing_search_is_linear);
  tcase_add_test(tests, regress_reports_only_new_findings);
}
