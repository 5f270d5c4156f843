// Tests of the `functions` table and the `function` column.
#include "tests/support/shell.h"

#define QUERY "lexmill query --format tsv --no-header "

// A file name, its text, and the expected NAME:LINE-END_LINE of each definition.
static const char *const CASES[][3] = {
    {"a.c", "int f(void);\nstatic char *\ng(int a) /* b */\n{\n}\nh() <% %>", "g:3-5 h:6-6"},
    {"a.c", "int f(a, b)\nint a; char *b;\n{}\ng(c) int (*c)(t); {}", "f:1-3 g:4-4"},
    {"a.c", "int (*f(int a))(void) {} t (*g(void))[3] {} t (h)(t a) {} static t (i)(void) {}",
     "f:1-1 g:1-1 h:1-1 i:1-1"},
    {"a.c", "static void PRINTF(1, 2) f(t *a, ...) ACQUIRES(a) __attribute__((cold)) {}", "f:1-1"},
    {"a.c", "EXPORT(e)\nextern API(int) f() {}\nDEFINE(struct s)\nt g(t a) [[b]] {}",
     "f:2-2 g:4-4"},
    {"a.c", "int NOTHROW (f (const char *a)) {} TEST(a, b) { each(a) {} }", "f:1-1 TEST:1-1"},
    {"a.c", "struct ALIGN(8) s { int a; }; D(x) enum e { A }; t v = (t){ M(a) {} };", ""},
    {"a.c", "struct s f(void) { if (a) b(c) {} else d(e) {}\nint g(int a) {}\n}", "f:1-3 g:2-2"},
    {"a.c", "#ifdef __cplusplus\nextern \"C\" {\n#endif\nf(a) int a; {}\n#define G int g() {}",
     "f:4-4"},
    {"a.c", "#if A\nint f(int a) {\n#else\nint f(void) {\n#endif\n}\nint g(void) {}",
     "f:2-6 g:7-7"},
    {"a.c", "#if 0\nint e(void)\n#elif A\nint f(int a)\n#else\nint f(a) int a;\n#endif\n{}",
     "f:4-8"},
    {"a.c", "#if A\nint f(void) {}\n#else\nint f(void) {}\n#endif\nint g(void) {\na",
     "f:2-2 f:4-4 g:6-7"},
    {"a.c", "PARSER(, if (a) { if (b) c; else D() })\nint f(void) {}\nt *g OF((void)) {}",
     "f:2-2 g:3-3"},
    {"a.rs", "trait T { fn a(); fn b(&self) {\nfn r#c() {} } } type F = fn(u8); fn $d() {}",
     "b:1-2 r#c:2-2"},
    {"a.rs", "fn f<T: A<B<{ 1 }>>>() -> [u8; 2]\nwhere T: Fn() -> C<{ 2 }>,\n{\n}", "f:1-4"},
    {"a.rs", "macro_rules! m { () => { fn a() {} } } macro n() { fn b() {} } m! { fn c() {} }",
     "c:1-1"},
};

START_TEST(finds_definitions) {
  write_text(CASES[_i][0], CASES[_i][1]);
  ASSERT_EXIT(0, "lexmill ingest %s", CASES[_i][0]);
  ASSERT_PRINTS(CASES[_i][2], QUERY "\"SELECT group_concat(name || ':' || line || '-' || end_line, "
                                    "' ') FROM functions\" | tr -d '\\n'");
}
END_TEST

START_TEST(function_column_is_innermost_definition) {
  write_text("a.rs", "a; fn outer() { b; fn inner() { c } d } e");
  ASSERT_EXIT(0, "lexmill ingest a.rs");
  ASSERT_PRINTS("a\t\nb\touter\nc\tinner\nd\touter\ne\t\n",
                QUERY "\"SELECT text, function FROM tokens WHERE text GLOB '[a-e]'\"");
  ASSERT_PRINTS("a\t\nb\touter\n",
                QUERY "\"SELECT substr(text, 1, 1), function FROM matches('a;') "
                      "UNION ALL SELECT substr(text, 1, 1), function FROM matches('b;')\"");
  ASSERT_PRINTS("10\t15\n", QUERY "\"SELECT seq, last_seq FROM functions WHERE name = 'inner'\"");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_loop_test(tests, finds_definitions, 0, sizeof CASES / sizeof *CASES);
  tcase_add_test(tests, function_column_is_innermost_definition);
}
