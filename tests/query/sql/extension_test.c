// Tests of the loadable extension in the standard sqlite3 shell and in Python.
#include "tests/support/shell.h"

#define LOAD_EXTENSION "'.load " BINARY_DIR "/lexmill'"

static void set_up() {
  enter_temporary_directory();
  write_text("src/a.c", "#include <a.h>\n#define N 020u\nchar *s = \"\xFF\";\n");
  ASSERT_EXIT(0, "lexmill ingest src");
}

START_TEST(extension_tables_equal_query_command_tables) {
  ASSERT_EXIT(0,
              "for table in tokens spellings directives includes macros \"matches('char *s')\"; do"
              "  sql=\"SELECT * FROM $table\"; lexmill query --format tsv \"$sql\" >ours &&"
              "  sqlite3 -tabs -header tokens.db " LOAD_EXTENSION
              " \"$sql\" | cmp - ours || exit; done");
  // The shell defines its own REGEXP, which does not support lookahead.
  ASSERT_PRINTS("\n16\n", "sqlite3 tokens.db \"SELECT load_extension('" BINARY_DIR "/lexmill')\" "
                          "\"SELECT number_value(text) FROM tokens WHERE +text REGEXP '^0' "
                          "AND (text REGEXP '^(?=0)' OR length(text) < 0)\"");
}
END_TEST

START_TEST(view_works_with_untrusted_schema) {
  ASSERT_PRINTS("020u\n", "sqlite3 tokens.db " LOAD_EXTENSION " 'PRAGMA trusted_schema = OFF' "
                          "'CREATE VIEW v AS SELECT text FROM tokens WHERE number_value(text)' "
                          "'SELECT * FROM v'");
}
END_TEST

START_TEST(non_lexmill_database_is_reported) {
  ck_assert_int_ne(shell_run("sqlite3 other.db " LOAD_EXTENSION " 'SELECT * FROM tokens'"), 0);
  ASSERT_CONTAINS(shell.err, "not a lexmill database");
}
END_TEST

START_TEST(python_reads_invalid_utf8_and_subsequent_writes) {
  ASSERT_EXIT(0, "cp -r src copy");
  write_text("read.py", "import sqlite3, subprocess, sys\n"
                        "db = sqlite3.connect('tokens.db')\n"
                        "db.enable_load_extension(True)\n"
                        "db.load_extension(sys.argv[1])\n"
                        "for command in ['ingest copy', 'remove src', 'compact']:\n"
                        "    subprocess.check_call(['lexmill', *command.split()])\n"
                        "    sql = 'SELECT package, text FROM tokens WHERE kind = ? ORDER BY 1'\n"
                        "    print(ascii(db.execute(sql, ['string']).fetchall()))\n"
                        "db.close()\n");
  ASSERT_PRINTS("[('copy', '\"\\ufffd\"'), ('src', '\"\\ufffd\"')]\n"
                "[('copy', '\"\\ufffd\"')]\n[('copy', '\"\\ufffd\"')]\n",
                "/usr/bin/python3 read.py " BINARY_DIR "/lexmill.so");
}
END_TEST

START_TEST(attached_database_has_no_virtual_tables) {
  ck_assert_int_ne(
      shell_run("sqlite3 tokens.db " LOAD_EXTENSION " \"ATTACH 'tokens.db' AS other\" "
                "'CREATE TEMP VIEW v AS SELECT * FROM other.tokens' 'SELECT * FROM v'"),
      0);
  ASSERT_CONTAINS(shell.err, "no such table: other.tokens");
}
END_TEST

START_TEST(second_sqlite_copy_is_refused) {
  write_text("load.py",
             "import ctypes, shutil, sqlite3, sys\n"
             "db = sqlite3.connect('tokens.db')\n"
             "db.enable_load_extension(True)\n"
             "db.load_extension(sys.argv[1])\n"
             "maps = open('/proc/self/maps').read().split()\n"
             "shutil.copy(next(p for p in maps if 'libsqlite3' in p), 'copy.so')\n"
             "copy, other = ctypes.CDLL('./copy.so', mode=8), ctypes.c_void_p()\n"
             "copy.sqlite3_open(b':memory:', ctypes.byref(other))\n"
             "copy.sqlite3_enable_load_extension(other, 1)\n"
             "print(copy.sqlite3_load_extension(other, sys.argv[1].encode(), None, None),\n"
             "      db.execute('SELECT text FROM tokens LIMIT 1').fetchone())\n");
  ASSERT_PRINTS("1 ('#',)\n", "/usr/bin/python3 load.py " BINARY_DIR "/lexmill.so");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, leave_temporary_directory);
  tcase_add_test(tests, extension_tables_equal_query_command_tables);
  tcase_add_test(tests, view_works_with_untrusted_schema);
  tcase_add_test(tests, attached_database_has_no_virtual_tables);
  tcase_add_test(tests, second_sqlite_copy_is_refused);
  tcase_add_test(tests, non_lexmill_database_is_reported);
  tcase_add_test(tests, python_reads_invalid_utf8_and_subsequent_writes);
}
