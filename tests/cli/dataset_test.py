"""Tests of JSON Lines input and `export --files`."""

import base64
import json
import math
import random
import subprocess
import tarfile
from pathlib import Path

from test_support import ShellTestCase, main

SOURCES = {
    "a.c": b'int a = "\\n\t\0";\r\n',
    "src/\u00e9.rs": "// \U0001f600 \u2028\nfn f() {}".encode(),
    "empty.h": b"",
    "latin1.c": b"/* caf\xe9 */",
    "utf16.c": "int wide;".encode("utf-16"),
}


def make_row(path: str, content: str = "int x;", **columns: object) -> str:
    return json.dumps({"content": content, "path": path, **columns})


def write_lines(name: str, *lines: str) -> None:
    Path(name).write_text("".join(f"{line}\n" for line in lines))


class DatasetTestCase(ShellTestCase):
    def run_lexmill(self, expected_status: int, *arguments: str) -> str:
        result = subprocess.run(["lexmill", *arguments], capture_output=True, encoding="utf-8", check=False)
        self.assertEqual(result.returncode, expected_status, result.stderr)
        return result.stderr

    def query_rows(self, sql: str) -> list[str]:
        return self.run_shell(f'lexmill query --format tsv --no-header "{sql}"').splitlines()

    def list_files(self) -> list[str]:
        return self.query_rows("SELECT package || ':' || path FROM files ORDER BY 1")

    def write_sources(self) -> None:
        rows = []
        for path, content in SOURCES.items():
            try:
                rows.append(make_row(path, content.decode(), nested={"content": [1, "}"]}, id=10**30,
                                     scores=[math.nan, math.inf, -math.inf]))
            except UnicodeDecodeError:
                rows.append(json.dumps({"path": path, "content_base64": base64.b64encode(content).decode()}))
        Path("data.jsonl").write_text("\ufeff" + "\r\n\r\n".join([*rows, make_row("notes.txt")]), encoding="utf-8")


class IngestTest(DatasetTestCase):
    def test_rows_are_stored_exactly(self) -> None:
        self.write_sources()
        self.assertIn("5 lexed, 0 reused, 1 ignored", self.run_lexmill(0, "ingest", "data.jsonl"))
        for path, content in SOURCES.items():
            self.assertEqual(subprocess.check_output(["lexmill", "cat", "data", path]), content)
        self.assertIn("1 unchanged", self.run_lexmill(0, "ingest", "data.jsonl"))

    def test_compressed_shards_and_pipe_span_buffers(self) -> None:
        write_lines("rows", *(make_row(f"{i}.c", f"int a{i};\n" * 100) for i in range(2000)))
        self.run_shell("mkdir shards; gzip <rows >shards/a.JSONL.gz; zstd -q rows -o shards/b.jsonl.zst")
        self.run_shell("cat rows | lexmill ingest shards c=-")
        rows = self.query_rows("SELECT name, file_count, token_count FROM packages ORDER BY 1")
        self.assertEqual(rows, [f"{name}\t2000\t600000" for name in "abc"])
        self.run_shell("truncate -s -5 shards/a.JSONL.gz")
        self.assertIn("last valid version is retained", self.run_lexmill(3, "ingest", "shards"))

    def test_bad_rows_are_problems_with_their_numbers(self) -> None:
        bad_rows = ["{", "[1]", '{"path": "b.c"}', '{"path": "b.c", "content": 1}', make_row("b.c") + "{}",
                    make_row("b.c", "\ud800"), make_row("b\0.c"), make_row(""), make_row("b.c")[:-9],
                    '{"path": "b.c", "content_base64": "?"}']
        write_lines("data.jsonl", make_row("a.c"), "", *bad_rows, make_row("a.c", "int y;"))
        self.run_lexmill(3, "ingest", "data.jsonl")
        self.assertEqual(set(self.query_rows("SELECT path FROM problems")), {f"row {n}" for n in range(3, 13)})
        self.assertEqual(self.list_files(), ["data:a.c", "data:row-13/a.c"])

    def test_strings_decode_as_in_python(self) -> None:
        generator = random.Random(1)
        pieces = ["a", "x" * 30, "y" * 61, "\n", "\t", '"', "\\", "/", "\b\f\r", "\x01", "\u00e9", "\u20ac", "\U0010ffff"]
        contents = {f"{i}.c": "int x; " * 20 + "".join(generator.choices(pieces, k=i)) for i in range(200)}
        write_lines("data.jsonl", *(
            json.dumps({"path": path, "unused": "\udc00", "content": content}, ensure_ascii=index % 2 == 0)
            .replace("\udc00", "\\uDC00").replace("/", "\\/") for index, (path, content) in enumerate(contents.items())))
        self.run_lexmill(0, "ingest", "data.jsonl")
        self.assertCountEqual(self.query_rows("SELECT path, hex(file_content(id)) FROM files"),
                              [f"{path}\t{content.encode().hex().upper()}" for path, content in contents.items()])

    def test_only_strict_json_is_accepted(self) -> None:
        padding = "x" * 200
        bad_values = [f'"{before}{text}{after}"' for text in ("\t", "\\x", "\\u12g4", "\\u12", "\0")
                      for before, after in (("", ""), (padding, padding))]
        bad_values += ["'a'", "0x1", "01", "1,", "/**/1", "1}\0{", '"a" "b"', "[" * 3000 + "]" * 3000]
        write_lines("data.jsonl", make_row("a.c"), *(f'{make_row("b.c")[:-1]}, "z": {value}}}' for value in bad_values))
        self.run_lexmill(3, "ingest", "data.jsonl")
        self.assertCountEqual(self.query_rows("SELECT message FROM problems"),
                              [f"row {index + 2} is not valid JSON" for index in range(len(bad_values))])

    def test_numeric_package_keeps_every_digit(self) -> None:
        write_lines("data.jsonl", *(json.dumps({"repo": 10**30 + i, "path": "a.c", "content": "int x;" * 20})
                                    for i in range(2)))
        self.run_lexmill(0, "ingest", "data.jsonl", "--package-column", "repo")
        self.assertEqual(self.list_files(), [f"{10**30 + i}:a.c" for i in range(2)])

    def test_truncated_input_keeps_stored_files(self) -> None:
        write_lines("data.jsonl", make_row("a.c"), make_row("b.c"))
        self.run_shell("lexmill ingest data.jsonl; truncate -s -5 data.jsonl")
        self.assertIn("--force", self.run_lexmill(3, "ingest", "data.jsonl"))
        self.assertEqual(self.list_files(), ["data:a.c", "data:b.c"])

    def test_limits_apply(self) -> None:
        write_lines("data.jsonl", make_row("a.c"), make_row("b.c", "x" * 101), make_row("c.c", "x" * (2 << 20)))
        self.run_lexmill(3, "ingest", "data.jsonl", "--max-file-size", "100")
        self.assertEqual(self.query_rows("SELECT path, code FROM problems"), ["b.c\tlimit", "row 3\tlimit"])
        self.assertIn("--max-unpacked", self.run_lexmill(2, "ingest", "data.jsonl", "--max-unpacked", "1M"))

    def test_cargo_manifest_applies_to_its_package(self) -> None:
        write_lines("data.jsonl", make_row("src/a.rs", repo="old"), make_row("src/a.rs", repo="new"),
                    make_row("Cargo.toml", '[package]\nedition = "2021"', repo="new"))
        self.run_lexmill(0, "ingest", "data.jsonl", "--package-column", "repo")
        self.assertEqual(self.query_rows("SELECT package, dialect FROM files WHERE dialect"), ["new\t2021"])

    def test_package_column_keeps_shards_apart(self) -> None:
        def write_shard(name: str, *rows: tuple[object, str]) -> None:
            write_lines(name, *(json.dumps({"text": "int x;", "file": path, "repo": repo}) for repo, path in rows))

        write_shard("one.jsonl", ("o/r", "a.c"), (7, "a.c"), ("o/r", "b.c"), ("one", "a.c"), ("python", "a.py"))
        write_shard("two.jsonl", ("o/r", "c.c"))
        self.assertIn("--path-column", self.run_lexmill(2, "ingest", "one.jsonl"))
        ingest = "ingest", "--content-column", "text", "--path-column", "file", "--package-column", "repo"
        self.run_lexmill(0, *ingest, "one.jsonl")
        self.assertIn("stored as 'o/r~2'", self.run_lexmill(0, *ingest, "two.jsonl"))
        self.assertIn("0 stored, 4 unchanged", self.run_lexmill(0, *ingest, "one.jsonl", "two.jsonl"))
        write_shard("two.jsonl", ("o/r", "d.c"))
        self.run_lexmill(0, *ingest, "two.jsonl")
        self.assertEqual(self.list_files(), ["7:a.c", "o/r:a.c", "o/r:b.c", "o/r~2:d.c", "one:a.c"])
        self.assertEqual(self.query_rows("SELECT * FROM problems"), [])


class ExportTest(DatasetTestCase):
    def setUp(self) -> None:
        super().setUp()
        self.write_sources()
        self.run_lexmill(0, "ingest", "data.jsonl")

    def test_json_lines_equal_originals(self) -> None:
        self.assertRegex(self.run_lexmill(0, "export", "--files", "--out", "out.jsonl"), "Not UTF-8.* 2 files")
        rows = map(json.loads, Path("out.jsonl").read_bytes().splitlines())
        contents = {row["path"]: base64.b64decode(row["content_base64"]) if row["content"] is None
                    else row["content"].encode() for row in rows}
        self.assertEqual(contents, SOURCES)
        self.run_shell("lexmill export --files --out copy.jsonl.zst; zstd -dc copy.jsonl.zst | cmp - out.jsonl")

    def test_tar_equals_selected_originals(self) -> None:
        self.run_lexmill(0, "export", "--files", "--out", "out.tar.gz", "--where", "path != 'a.c' -- comment")
        self.run_shell("tar -xzf out.tar.gz")
        self.run_shell("lexmill export --files --out all.TGZ; gzip -t all.TGZ; tar -tf all.TGZ data/a.c")
        contents = {str(path.relative_to("data")): path.read_bytes() for path in Path("data").rglob("*.*")}
        self.assertEqual(contents, {path: content for path, content in SOURCES.items() if path != "a.c"})

    def test_tar_names_are_unique_and_relative(self) -> None:
        write_lines("odd.jsonl", make_row("../a.c", repo="/p"), make_row("q/b.c", repo="p"), make_row("b.c", repo="p/q"))
        self.run_lexmill(0, "ingest", "odd.jsonl", "--package-column", "repo")
        self.assertIn("Renamed", self.run_lexmill(0, "export", "--files", "--out=o.tar", "--where=package != 'data'"))
        with tarfile.open("o.tar") as archive:
            self.assertEqual(archive.getnames(), ["p/_../a.c", "p/q/b.c", "p/q~2/b.c"])

    def test_invalid_requests_write_nothing(self) -> None:
        for arguments in ["--out=a.csv"], ["--out=a.tar", "--where=nope"], ["--out=tokens.db", "--format=tar"]:
            self.run_lexmill(2, "export", "--files", *arguments)
        self.assertEqual((len(self.list_files()), list(Path().glob("a.*"))), (len(SOURCES), []))

    def test_file_content_is_exact(self) -> None:
        rows = self.query_rows("SELECT path, hex(file_content(id)), typeof(file_content(id)) FROM files")
        self.assertCountEqual(rows, [
            f"{path}\t{content.hex().upper()}\t{'blob' if path in ('latin1.c', 'utf16.c') else 'text'}"
            for path, content in SOURCES.items()])
        self.assertEqual(self.query_rows("SELECT typeof(file_content(max(id) + 1)) FROM files"), ["null"])


main()
