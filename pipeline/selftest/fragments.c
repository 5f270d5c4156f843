#include "pipeline/selftest/fragments.h"

#define T(literal) {literal, sizeof(literal) - 1}

const char RESERVED_WORDS[] =
    // C89, C99, C11 and C23
    "char short int long float double signed unsigned void struct union enum const volatile auto "
    "register static extern typedef sizeof if else switch case default while do for goto continue "
    "break return inline restrict _Bool _Complex _Imaginary _Atomic _Alignof _Alignas _Generic "
    "_Thread_local _Noreturn _Static_assert bool true false nullptr constexpr typeof_unqual typeof "
    "alignof alignas thread_local static_assert _Decimal32 _Decimal64 _Decimal128 _BitInt "
    // Directives
    "ifdef ifndef elif elifdef elifndef endif include include_next import embed define undef "
    "pragma line warning error sccs ident "
    // Rust, excluding the keywords shared with C
    "fn let mut ref move as in loop match impl trait type dyn where pub use mod crate super self "
    "Self unsafe async await _ try yield box macro become priv final abstract virtual override "
    "unsized "
    // Reserved in neither
    "asm __attribute__ __typeof__ _Pragma _Float32 defined assert class gen raw safe macro_rules ";

// clang-format off

static const Snippet C_CONSTRUCTS[] = {
    // Names and numbers
    T("_Static_assert"), T("typeof_unqualx"), T("if"), T("do$"), T("x$1"), T("gr\xC3\xB6\xC3\237e"),
    T("0x1p-2f"), T("1e+5-1"), T("0xe+1"), T("1'000'a"), T("1'e+1"), T("1'+'a'"), T("1.e-.5"),
    T(".5e+3"), T("a.5"), T("..5"), T("...5"), T("1$a"), T("1.L'a'"), T("e+1"), T("x1e+1"),
    T("x1'a'"), T("1e+L'a'"),
    // Punctuators
    T("<<=>>="), T("->---"), T("+++="), T("&&&|||="), T("......."), T("===!="), T("%:%:%:%"),
    T("<::><%%>"), T(":::"), T("###"), T("/=*=^="), T("@`\\?~"),
    // Strings and characters
    T("\"a\\\"b\""), T("\"a\\\\\"b"), T("\"\\\\\\\"\"b"), T("\"/*\"a\"*/\""), T("\"//\"a"),
    T("'\"'a'\"'"), T("'\\''a"), T("'\\\\'a"), T("''a"), T("L''a"), T("u8\"a\"u8'b'"),
    T("L\"a\"U'b'u\"c\""), T("xu8\"a\""), T("u88\"a\""), T("\"\"a\"\""), T("\"open\na\""),
    T("L'open\ra'"), T("\"open\\\\ \\t\r\na"), T("\"a\000b\""),
    // Comments
    T("/**/a"), T("/*/a*/b"), T("/***/a"), T("/*a**//b"), T("/*\"*/a*/"), T("/*//*/a"),
    T("/**//**/"), T("a/*/*/*b"), T("/**/*/"), T("//a/*\nb"), T("///*\r*/"), T("//\"\r\na"),
    T("/*\n*\n/*/"),
    // Directives
    T("#\na"), T("#if a\nb"), T(" #  elifndef a"), T("%:define a#b"), T("##if"), T("a #if"),
    T("#1 \"a\""), T("# .5"), T("#\"a\""), T("#iff"), T("/*\n*/#if a"), T("a/*\n*/#if"),
    T("#/*\n*/if/*\n*/a"), T("#//a\nif"), T("a\r#else\rb"), T("\0\f#\v\000endif"),
    T("#error don't\na"),
    // Header names
    T("#include <a/*b>c*/"), T("#include_next<a'b>'"), T("#import \"a\\\"b\"c"),
    T("#embed <a\\>b><c>"), T("#include/**/<a//b>"), T("#include <<a\n>"), T("#include <a/*\n*/>"),
    T("#include L\"a\"<b>"), T("#include\n<a>"), T("#includes <a>"), T("a#include <b>"),
    T("#include <>\"\""),
    // Splices between tokens, and inside comments and strings
    T("#define a \\\n b\nc"), T("#if \\ \t\r\n a\r\nb"), T("a;\\\n#if"), T("\\\n#if"),
    T("# \\\rif"), T("#include \\\n<a>"), T("a\\\n b"), T("+\\\n;"), T("//a\\\nb\nc"),
    T("//a\\ \r\n\nb"), T("\"a\\\nb\""), T("\"a\\\\\n\"b\""), T("\"a\\\n\nb"), T("\\ a\\\\\n b"),
    // Splices inside tokens, UCNs and raw strings
    T("whi\\\nle"), T("1e\\\r\n+1"), T("<\\\n<\\\n="), T("/\\\n*a*\\\n/"), T("/*a*\\\0\n/b/**/"),
    T("/\\\n/a"), T("L\\\n\"a\""), T("#inc\\\nlude<a>"), T("a\\u00e9b"), T("\\U000003b1"),
    T("1\\u{e9}"), T("\\N{DASH}"), T("\\u12"), T("a\\b\\\\c"), T("\\\\\nu00e9"), T("\\a#if"), T("#\\if"),
    T("R\"(\")\""), T("u8R\"a()\")a\""), T("xR\"(\""),
    T("R\"a\\\""), T("\xEF\xBB\xBF#if"), T("\xFF\200a\x1A\x7F"),
    {0},
};

static const Snippet C_FRAGMENTS[] = {
    T(" "), T(" "), T("\t"), T("\n"), T("\n"), T("\r\n"), T("\r"), T("\f"), T("\0"), T(" \\\n"),
    T(";\\ \r\n"), T("\n#"), T("\n%:"), T("\n#include "), T("\n# embed"), T("\n#define "),
    T("\n#if "), T("\xC3\xA9"), T("/*"), T("*/"), T("//"), T("/"), T("*"), T("\""), T("'"),
    T("\\n"), T("\\\""), T("\\'"), T("\\\\\""), T("\"a\""), T("'a'"), T("<"), T(">"), T("<a>"),
    T("0"), T("1"), T("0x"), T("1e"), T("e"), T("p"), T("+"), T("-"), T("."), T(".."), T("1'"),
    T("$"), T("_"), T("a"), T("L"), T("u8"), T("#"), T("%"), T(":"), T("="), T("&"), T("|"), T("^"),
    T("!"), T("~"), T("?"), T("("), T(")"), T("{"), T("}"), T("["), T("]"), T(","), T(";"), T("@"),
    T("int"), T("else"), T("include"), T("_Bool"),
    T("\\"), T("\\\n"), T("\\\r"), T("\\ \r\n"), T("\\\0\n"), T("\xEF\xBB\xBF"), T("\xFF"), T("R"),
    T("R\""), T("R\"("), T(")\""), T("R\"a("), T(")a\""), T("\\u"), T("\\u00e9"), T("\\U000003b1"),
    T("\\u{e9}"), T("\\N{A}"),
    {0},
};

static const char *const C_ALPHABETS[] = {
    "<>=-+&|.:%#!*/^", "\"'\\/*\na", "1e+.'$L", "#/*\n a", "\\\r\n /*", "uR8\"(')", nullptr,
};

static const RunPattern C_RUNS[] = {
    // About one token per byte
    {"", "(", "", ""}, {"", ";", "", ""}, {"", "a;", "", ""}, {"", "<", "", ""}, {"", ".", "", ""},
    {"", "%:", "", ""}, {"", "+", "", ""}, {"", "=", "", ""}, {"", "#", "", ""}, {"", "\"", "", ""},
    {"", "'", "", ""}, {"", "\\", "", ""}, {"", "/", "", ""}, {"", "/*", "", ""},
    {"", "*/", "", ""}, {"", "#\n", "", ""}, {"", "#include <\n", "", ""},
    {"", "#include <a>\n", "", ""}, {"", "\"\n", "", ""},
    // Long tokens and whitespace
    {"", "a", "\"b\"", ""}, {"1", "a", "e+1", ""}, {"a", "1", "e+1", ""}, {"1", "e+", "1", ""},
    {"1", "'1", "'+'", ""}, {"1", ".", "e+L\"a\"", ""}, {"", "\xC3\xA9", "", ""},
    {"a", " ", "#if", ""}, {"", "\r\n", "#if", ""}, {"/*", "a\n\"", "*/", ""}, {"/*", "*", "/", ""},
    {"/*", "/", "", ""}, {"//", "/*\"", "\n", ""}, {"\"", "/*'", "\"", ""},
    {"\"", "\\", "\"a\"", ""}, {"L'", "\\", "'a'", ""}, {"\"", "a", "\n", ""}, {"\"", "a", "", ""},
    // Long directives
    {"", " ", "#if a", ""}, {"#", " ", "include <a>", ""}, {"#include", " ", "<a>", ""},
    {"#include <", "a/*", ">", ""}, {"#include <", "a/", "\n", ""}, {"#include <", "\\", ">a>", ""},
    {"", "/*\n*/", "#if a", ""}, {"#", "/**/", "import \"a\"", ""}, {"#/*", "\n", "*/embed<a>", ""},
    {"#define ", "a ", "\n", ""}, {"#if", " \\\n a", "\n", ""}, {"#pragma/*", "\n", "*/a\n", ""},
    // Long splices and raw strings
    {"#if \\", " ", "\na", ""}, {"#if \\", " ", "a\n", ""}, {"//\\", " ", "\na\n", ""},
    {"\"\\", " ", "\na\"", ""}, {"//", "\\\n", "a\n", ""}, {"\"", "\\\r\n", "\"", ""},
    {"in", "\\\n", "t", ""}, {"/**", "\\\n", "/", ""}, {"R\"ab(", ")a\"", ")ab\"", ""},
    {0},
};

static const Snippet RUST_CONSTRUCTS[] = {
    // Names
    T("continue"), T("continuex"), T("_"), T("Self"), T("gr\xC3\xB6\xC3\237e"), T("r#fn"),
    T("r#r\"a\""), T("r#1"), T("r##a"), T("br#a"), T("a#b"), T("xr\"\\\"\""),
    // Numbers
    T("1_u8"), T("1."), T("1..2"), T("1.a"), T("1.e3"), T("1._"), T("1.2.3"), T("1.5e-3f32"),
    T("1e+"), T("1e1e+1"), T("0xe+1"), T("0x1.5e+1"), T("0b1e+3"), T("0x.5"), T("0b_e+1"),
    T("1u8.0"), T("a1.0"), T("a.0.1"), T("1e+1.0"), T("1.\xC3\xA9"),
    // Punctuators
    T("<<=>>="), T("<-<<-"), T("->=>=="), T("..=...."), T("&&=||="), T("::::"), T("##!="),
    T("/=*=%=^=+="), T("$@~?\\`"),
    // Strings
    T("\"a\\\"b\""), T("\"a\\\\\"b"), T("\"/*\"a\"*/\""), T("\"//\"a"), T("\"'\"a'"),
    T("b\"\\\"\"c\"\\\"\""), T("\"a\"r#\"b\""), T("1r\"\\\"\""), T("\"\"a\"\""), T("\"a\\\n\r\n\""),
    T("\"a\0\"\0"),
    // Raw strings
    T("r\"\\\"a"), T("r#\"a\"b\"#c"), T("r##\"a\"#\"##a"), T("r#\"a\"##"), T("br#\"/*\"#"),
    T("cr##\"\"##"), T("r#\"r#\"\"#a"), T("r#\"#\"#"), T("r###\"'\"##\"###"),
    // Characters and lifetimes
    T("'a'b"), T("'a+'b"), T("'\"'a"), T("'\\''a"), T("'\\\\'a"), T("'\\\"'a"), T("'/'/'*'"),
    T("'\\u{1F980}'"), T("'\xC3\xA9'"), T("'\xE2\x82\xAC'a"), T("'\xF0\x9F\xA6\x80'"),
    T("'\xC3\xA9+"), T("'static"), T("'r#a"), T("'r\"\\\"\""), T("'ab'c'"), T("'a'b'c'"),
    T("b'\"'a"), T("b'\\''"), T("b'ab"), T("c'a'"), T("''+"), T("'1a"), T("' '' '"), T("'\\a\n'+"),
    T("'\n'+"),
    // Comments
    T("/**/a"), T("/***/a"), T("/**a*/"), T("/*!*/"), T("/*/*/*/*/"), T("/*/**/*/a"),
    T("/*\"*/a*/"), T("/*//*/a"), T("/**//**/"), T("/*a*/*b"), T("/*/ */a"), T("//a/*\nb"),
    T("///a\r\nb"), T("////a"), T("//!\r\r\n"), T("//\ra\""),
    // Preambles, and white space or bytes beyond ASCII
    T("#![a]"), T("#!a\"\r\nb"), T("#! /**/\n[a]"), T("#!/**a*/["), T("---\n\"\n---\na"),
    T("#!\n---\n---"), T("\xEF\xBB\277fn"), T("a\xC2\205b"), T("1.\xE2\x80\250a"),
    T("a\xE2\x80\x8E\xE2\x80\x8F\xE2\x80\251b"), T("a\xE2\x80\247b"), T("'\xE9'\xFF\x80"),
    {0},
};

static const Snippet RUST_FRAGMENTS[] = {
    T(" "), T(" "), T("\t"), T("\n"), T("\n"), T("\r\n"), T("\r"), T("\f"), T("\0"), T("\xC3\xA9"),
    T("'\xE2\x82\xAC'"), T("/*"), T("*/"), T("*/"), T("/**/"), T("//"), T("///"), T("//!"),
    T("/**"), T("/"), T("*"), T("\""), T("\"a\""), T("\\"), T("\\\""), T("\\\\"), T("'"), T("'a"),
    T("'a'"), T("'\\n'"), T("'\\''"), T("'\"'"), T("b'"), T("b"), T("c"), T("r"), T("br"), T("r#"),
    T("r\""), T("r#\""), T("\"#"), T("r##\""), T("\"##"), T("#"), T("0"), T("1"), T("0x"), T("0b"),
    T("1."), T("."), T(".."), T("e"), T("f"), T("+"), T("-"), T("_"), T("a"), T("u8"), T("="),
    T("<"), T(">"), T("&"), T("|"), T("!"), T(":"), T("$"), T("("), T(")"), T("{"), T("}"), T("["),
    T("]"), T(","), T(";"), T("fn"), T("self"),
    T("#!"), T("---"), T("\n---"), T("\n----\n"), T("\xC2\x85"), T("\xE2\x80\x8E"),
    T("\xE2\x80\x8F"), T("\xE2\x80\xA8"), T("\xE2\x80\xA9"), T("\xEF\xBB\xBF"), T("\xFF"),
    T("\xE2"), T("\x80"),
    {0},
};

static const char *const RUST_ALPHABETS[] = {
    "<>=-+&|.:%#!*/^", "\"'\\/*\na", "01.e+x_", "rb#\"'\\", "/*!", "r#\"", nullptr,
};

static const RunPattern RUST_RUNS[] = {
    // About one token per byte
    {"", "(", "", ""}, {"", ";", "", ""}, {"", "a;", "", ""}, {"", "<", "", ""}, {"", ".", "", ""},
    {"a", "-", "", ""}, {"", "=", "", ""}, {"", "&", "", ""}, {"", "#", "", ""}, {"", "\"", "", ""},
    {"", "'", "", ""}, {"", "'a", "", ""}, {"", "'a'", "", ""}, {"", "'\\a", "", ""},
    {"", "1.", "", ""}, {"", "\\", "", ""}, {"", "r#", "", ""}, {"", "r#\"\"#", "", ""},
    // Long tokens and whitespace
    {"", "a", "r\"\\\"\"", ""}, {"1", "0", ".0e+1", ""}, {"0x", "_", "e+1", ""},
    {"a", "1", ".0", ""}, {"1", "a", "e+1", ""}, {"\"\"", "a", "r\"\\\"\"", ""},
    {"'", "a", "'", ""}, {"'\\", "a", "'", ""}, {"r#", "\xC3\xA9", "", ""}, {"a", " ", "", ""},
    {"", "\r\n", "", ""}, {"//", "/*\"", "\r\n", ""}, {"//", "/", "\n", ""},
    {"\"", "/*'\n", "\"", ""}, {"b\"", "\\", "\"a\"", ""}, {"\"", "a", "", ""},
    // Nested comments
    {"", "/*", "a", "*/"}, {"/**", "/* ", "", "*/ "}, {"/*", "/**/", "*/", ""},
    {"/*", "*", "/", ""}, {"", "/*", "", ""}, {"/*", "*/*", "*/", ""}, {"/*", "a\n\"", "*/", ""},
    {"", "/*/", "", "*/"},
    // Raw strings
    {"r", "#", "\"a\"", "#"}, {"br#", "#", "\"/*\"", "#"}, {"r", "#", "", ""},
    {"r#\"", "\"", "#", ""}, {"r##\"", "\"#", "\"##", ""}, {"r\"", "\\", "\"", ""},
    {"r#\"", "#", "\"#", ""}, {"r#\"", "r#\"/*", "", ""},
    // Preambles
    {"#!", " ", "[", ""}, {"#!", "a", "\n", ""}, {"", "\n", "---\n---", ""},
    {"---", "-", "\n---", "-"},
    {0},
};

// clang-format on

const TestFragments TEST_FRAGMENTS[LANGUAGE_COUNT] = {
    [LANGUAGE_C] = {C_CONSTRUCTS, C_FRAGMENTS, C_ALPHABETS, C_RUNS},
    [LANGUAGE_RUST] = {RUST_CONSTRUCTS, RUST_FRAGMENTS, RUST_ALPHABETS, RUST_RUNS},
};
