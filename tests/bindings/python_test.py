"""Tests of the Python package: connections, the Arrow stream, and the Datasette metadata."""

import asyncio
import json
import re
import sqlite3
import unittest.mock
from pathlib import Path

import lexmill
from test_support import SOURCE_DIR, ShellTestCase, import_or_skip, main

ALL_ROWS = "SELECT * FROM tokens"


class PackageTest(ShellTestCase):
    def setUp(self):
        super().setUp()
        # Duplicate files, an empty file, invalid UTF-8, a NUL, and distinct entries with equal text.
        Path("odd").mkdir()
        Path("odd/empty.c").touch()
        Path("odd/é.c").write_bytes(b'#include "a"\nint a\\\nb, ab = "a" "\xff" "\xfe" "\0"; /**/ ) (')
        Path("gone.c").write_text("int secret;")
        self.run_shell(
            'cp -r odd copy; lexmill ingest odd copy gone.c "$SOURCE_DIR"/corpora/sample; lexmill remove gone.c'
        )

    def fetch_rows(self, sql):
        connection = lexmill.connect()
        self.addCleanup(connection.close)
        return connection.execute(sql).fetchall()

    def test_connection_exposes_tables_read_only(self):
        self.run_shell("cp tokens.db 'file:a?b#c%41.db'")
        connection = lexmill.connect(Path("file:a?b#c%41.db"))
        self.assertEqual(connection.execute("SELECT count(*) FROM tokens WHERE text = ?", ["ab"]).fetchall(), [(4,)])
        self.assertRaisesRegex(sqlite3.OperationalError, "readonly", connection.execute, "DELETE FROM packages")
        self.assertRaisesRegex(sqlite3.OperationalError, "authorized", connection.execute, "SELECT load_extension('x')")
        connection.close()

    def test_invalid_arguments_raise_descriptive_errors(self):
        for opener in lexmill.connect, lexmill.tokens:
            self.assertRaisesRegex(FileNotFoundError, "missing.db: no such database", opener, "missing.db")
            self.assertRaisesRegex(sqlite3.DatabaseError, "not a lexmill database", opener, "gone.c")
            self.assertRaisesRegex(ValueError, "NUL", opener, "tokens.db\0")
        self.assertFalse(Path("missing.db").exists())
        for columns, cause in (["txt"], "no column 'txt'"), (["seq", "SEQ"], "twice"), ([], "no column is"):
            self.assertRaisesRegex(ValueError, cause, lexmill.tokens, columns=columns)

    def test_missing_extension_support_raises_descriptive_error(self):
        with unittest.mock.patch("sqlite3.connect", return_value=unittest.mock.Mock(spec=["close"])):
            self.assertRaisesRegex(sqlite3.NotSupportedError, "enable-loadable-sqlite-extensions", lexmill.connect)

    def test_pyarrow_rows_equal_sql_rows(self):
        pyarrow = import_or_skip("pyarrow")
        table = pyarrow.table(lexmill.tokens())
        table.validate(full=True)
        self.assertEqual(table.column_names, [row[1] for row in self.fetch_rows("PRAGMA table_info(tokens)")])
        self.assertEqual([tuple(row.values()) for row in table.to_pylist()], self.fetch_rows(ALL_ROWS))
        for name in table.column_names:
            self.assertEqual(pyarrow.table(lexmill.tokens(columns=name, jobs=1))[name], table[name])

    def test_dictionary_contains_each_used_value_once(self):
        for batch in import_or_skip("pyarrow").RecordBatchReader.from_stream(lexmill.tokens(columns=["text", "path"])):
            for column in batch.columns:
                self.assertEqual(sorted(column.dictionary.to_pylist()), sorted(set(column.to_pylist())))

    def test_large_file_spans_record_batches(self):
        pyarrow = import_or_skip("pyarrow")
        Path("long.c").write_text("(" + "a;" * 140_000 + ")")
        self.run_shell("cp long.c copy.c; lexmill ingest --db long.db long.c copy.c")
        table = pyarrow.table(lexmill.tokens("long.db", ["seq", "partner"]))
        self.assertEqual([len(batch) for batch in table.to_batches()], [1 << 18, 1 << 18, 2 * 280_002 - (2 << 18)])
        self.assertEqual(table["seq"].combine_chunks(), pyarrow.array(2 * [*range(280_002)], pyarrow.int32()))
        self.assertEqual(table["partner"].drop_null().to_pylist(), [280_001, 0, 280_001, 0])

    def test_released_or_exhausted_stream_unlocks_database(self):
        stream = import_or_skip("pyarrow").RecordBatchReader.from_stream
        dropped, finished, unread = (stream(lexmill.tokens()) for _ in range(3))
        batch = dropped.read_next_batch()
        del dropped
        finished.read_all()
        self.run_shell("timeout 20 lexmill remove sample copy odd")
        batch.validate(full=True)
        self.assertEqual(unread.read_all().num_rows, 0)

    def test_corrupt_segment_raises_error(self):
        pyarrow = import_or_skip("pyarrow")
        self.run_shell("sqlite3 tokens.db 'UPDATE frames SET data = zeroblob(length(data))'")
        self.assertRaisesRegex(OSError, "segment", pyarrow.table, lexmill.tokens())

    def test_parquet_round_trip_preserves_rows(self):
        parquet, polars, duckdb = import_or_skip("pyarrow.parquet"), import_or_skip("polars"), import_or_skip("duckdb")
        parquet.write_table(import_or_skip("pyarrow").table(lexmill.tokens()), "pyarrow.parquet")
        polars.DataFrame(lexmill.tokens()).write_parquet("polars.parquet")
        duckdb.from_arrow(lexmill.tokens()).write_parquet("duckdb.parquet")
        for name in "pyarrow", "polars", "duckdb":
            self.assertEqual(duckdb.read_parquet(f"{name}.parquet").fetchall(), self.fetch_rows(ALL_ROWS), name)

    def test_datasette_queries_match_manual(self):
        metadata = json.loads(Path(lexmill.DATASETTE_METADATA).read_text())
        queries = metadata["databases"]["tokens"]["queries"]
        manual_queries = re.findall(r"```sql\n(.*?);\n```", (SOURCE_DIR / "docs/questions.md").read_text(), re.DOTALL)
        self.assertEqual([query["sql"] for query in queries.values()][2:], manual_queries)

        server = import_or_skip("datasette.app").Datasette(
            ["tokens.db"], metadata=metadata, sqlite_extensions=[lexmill.EXTENSION]
        )
        for page in "", *(f"/{name}.json" for name in queries), "/search.json?pattern=ab":
            response = asyncio.run(server.client.get(f"/tokens{page}"))
            self.assertEqual(response.status_code, 200, f"{page}: {response.text}")
        self.assertEqual(len(response.json()["rows"]), 4)


main()
