"""Tests of lexmill.ingest and lexmill.files."""

import contextlib
import sqlite3
import subprocess
from collections.abc import Iterator
from pathlib import Path

import lexmill
from test_support import SOURCE_DIR, ShellTestCase, import_or_skip, main

ROWS = {"path": ["a.c", "src/a_long_\u00e9_name.rs", "b.h"], "content": ["int a;\0", "fn f() { /* \u20ac */ }", ""]}


def fetch_rows(sql: str, database: str = "tokens.db") -> list[tuple[object, ...]]:
    with contextlib.closing(lexmill.connect(database)) as connection:
        return connection.execute(sql).fetchall()


class DatasetTest(ShellTestCase):
    def test_paths_take_command_options(self) -> None:
        lexmill.ingest("tokens.db", SOURCE_DIR / "corpora/sample", name="mine", exclude=["tally", "*.h"], force=True)
        self.assertEqual(fetch_rows("SELECT name, file_count FROM packages"), [("mine", 2)])
        self.assertRaisesRegex(lexmill.IngestError, "missing.c", lexmill.ingest, "tokens.db", ["missing.c"])

    def test_every_string_layout_is_read(self) -> None:
        pyarrow, polars, duckdb = import_or_skip("pyarrow"), import_or_skip("polars"), import_or_skip("duckdb")
        table = pyarrow.table(ROWS)
        types = pyarrow.large_string(), pyarrow.binary(), pyarrow.dictionary(pyarrow.int8(), pyarrow.string())
        sources = [table.cast(pyarrow.schema(dict.fromkeys(ROWS, layout))) for layout in types]
        sliced = pyarrow.table({name: ["x", *values] for name, values in ROWS.items()}).slice(1)
        for index, source in enumerate([*sources, sliced, polars.DataFrame(ROWS), duckdb.from_arrow(table)]):
            lexmill.ingest("tokens.db", source, name=str(index))
            rows = fetch_rows(f"SELECT path, file_content(id) FROM files WHERE package = '{index}'")
            self.assertCountEqual(rows, zip(*ROWS.values(), strict=True))

    def test_unnamed_stream_replaces_no_other(self) -> None:
        table = import_or_skip("pyarrow").table(ROWS)
        for source in table, table.slice(1), table:
            lexmill.ingest("tokens.db", source)
        self.assertCountEqual(fetch_rows("SELECT name, file_count FROM packages"), [("dataset", 3), ("dataset~2", 2)])

    def test_bad_columns_and_rows_are_reported(self) -> None:
        table = import_or_skip("pyarrow").table({**ROWS, "repo": [-1, None, 2]})
        self.assertRaisesRegex(ValueError, "no column 'x'", lexmill.ingest, "tokens.db", table, path_column="x")
        self.assertRaisesRegex(ValueError, "not a string", lexmill.ingest, "tokens.db", table, content_column="repo")
        self.assertRaisesRegex(TypeError, "Arrow stream, not dict", lexmill.ingest, "tokens.db", ROWS)
        self.assertFalse(Path("tokens.db").exists())
        with self.assertWarnsRegex(lexmill.IngestWarning, "row 2"):
            lexmill.ingest("tokens.db", table, package_column="repo")
        self.assertCountEqual(fetch_rows("SELECT package, path FROM files"), [("-1", "a.c"), ("2", "b.h")])

    def test_failing_stream_stores_nothing(self) -> None:
        pyarrow = import_or_skip("pyarrow")
        batch = pyarrow.record_batch({"path": ["a.c"], "content": ["int a;\n" * 400_000]})

        def generate_batches() -> Iterator[object]:
            yield batch
            raise OSError("download failed")

        reader = pyarrow.RecordBatchReader.from_batches(batch.schema, generate_batches())
        self.assertRaisesRegex(sqlite3.DatabaseError, "download failed", lexmill.ingest, "tokens.db", reader)
        lexmill.ingest("tokens.db", pyarrow.table(ROWS), name="other")
        self.assertEqual(fetch_rows("SELECT name FROM packages"), [("other",)])

    def test_files_round_trip_through_parquet_hint(self) -> None:
        pyarrow, parquet = import_or_skip("pyarrow"), import_or_skip("pyarrow.parquet")
        contents = [b"int a;", b"/* \xff */", b""]
        lexmill.ingest("first.db", pyarrow.table({"path": ROWS["path"], "content": contents}))
        table = pyarrow.table(lexmill.files("first.db"))
        table.validate(full=True)
        self.assertEqual([tuple(row.values())[:-2] for row in table.to_pylist()],
                         fetch_rows("SELECT * FROM files ORDER BY id", "first.db"))
        self.assertEqual(table.sort_by("size")["content"].to_pylist(), ["", "int a;", None])
        parquet.write_table(table, 'a"b.parquet')
        command = ["lexmill", "ingest", 'a"b.parquet']
        hint = subprocess.run(command, capture_output=True, encoding="utf-8", check=False).stderr
        subprocess.run(["python3", "-c", hint.splitlines()[0].partition("Python: ")[2]], check=True)
        self.assertCountEqual(fetch_rows("SELECT CAST(file_content(id) AS BLOB) FROM files"), zip(contents))

    def test_files_are_selected_by_condition(self) -> None:
        pyarrow = import_or_skip("pyarrow")
        lexmill.ingest("tokens.db", pyarrow.table(ROWS))
        selected = lexmill.files(where="id IN (SELECT file_id FROM tokens WHERE text = 'int')")
        self.assertEqual(pyarrow.table(selected)["path"].to_pylist(), ["a.c"])
        self.assertEqual(pyarrow.table(lexmill.files(where="0")).num_rows, 0)
        self.assertRaisesRegex(ValueError, "nope", lexmill.files, where="nope")


main()
