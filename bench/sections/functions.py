"""The `functions` table, compared with Universal Ctags."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .context import (
    BenchmarkContext,
    MissingPrerequisite,
    capture_output,
    get_total_size,
    make_ingest_command,
    measure_command,
    run_query,
    sample_files,
)
from .table import Unit, print_note, print_row

PERCENT = Unit("%", 0.01)
CTAGS = ("ctags-universal", "--options=NONE", "--languages=C,Rust", "--map-C=+.h", "--kinds-C=f", "--kinds-Rust=fP",
         "--sort=no", "-x", "--_xformat=%F\t%n\t%N\t%e", "-L", "-")
# A comment, a bracket or a semicolon.
SIGNATURE_DELIMITER = re.compile(r"//.*|/\*(?s:.*?)\*/|[][(){;]")


class Definition(NamedTuple):
    path: str
    line: str
    name: str
    end_line: str  # Ctags gives none for Rust


def has_rust_body(text: str, offset: int) -> bool:
    """Returns whether the signature at `offset` ends at a brace and not at a semicolon."""
    depth = 0
    for match in SIGNATURE_DELIMITER.finditer(text, offset):
        depth += (match[0] in "([") - (match[0] in ")]")
        if depth <= 0 and match[0] in "{;":
            return match[0] == "{"
    return False


def list_ctags_definitions(paths: list[Path]) -> Iterator[Definition]:
    """Omits the Rust declarations without a body, which Ctags lists under the same kinds."""
    path, text, line_offsets = "", "", [0]
    for row in capture_output(*CTAGS, paths=paths).splitlines():
        tag = Definition(*row.split("\t"))
        if tag.path.endswith(".rs"):
            if tag.path != path:
                path, text = tag.path, Path(tag.path).read_bytes().decode(errors="replace")
                line_offsets = [0, *(match.end() for match in re.finditer("\n", text))]
            if not has_rust_body(text, text.find(tag.name, line_offsets[int(tag.line) - 1])):
                continue
        yield tag


def list_lexmill_definitions(context: BenchmarkContext, tree: Path, paths: list[Path]) -> list[Definition]:
    with context.create_temporary_directory() as directory:
        database = directory / "functions.db"
        measure_command(make_ingest_command(database, tree))
        rows = run_query(database, "SELECT path, line, name, end_line FROM functions").splitlines()
    selected = set(map(str, paths))
    definitions = (Definition(*f"{tree}/{row}".split("\t")) for row in rows)
    return [definition for definition in definitions if definition.path in selected]


def get_overlap(definitions: list[Definition], others: list[Definition], match_bodies: bool) -> float:
    """Returns the fraction of `definitions` with the name and line, or optionally the body, of one of `others`."""
    names = {(other.path, other.line, other.name) for other in others}
    bodies = {(other.path, other.end_line) for other in others if match_bodies}
    return sum((path, line, name) in names or (path, end_line) in bodies
               for path, line, name, end_line in definitions) / len(definitions)


def compare_with_ctags(context: BenchmarkContext, tree: Path, paths: list[Path]) -> None:
    paths = sample_files(paths, context.scale_count(get_total_size(paths)))
    expected = list(list_ctags_definitions(paths))
    if not expected:
        raise MissingPrerequisite(f"Ctags finds no function in the files sampled from {tree}")
    actual = list_lexmill_definitions(context, tree, paths)
    print_note(f"  {tree.name}: {len(actual)} rows, and {len(expected)} definitions in Ctags")
    # Ctags names a C definition after a macro call that precedes it without a semicolon. The line of
    # the closing brace identifies the definition regardless of its name.
    for label, match_bodies in ("name and line", False), ("name and line, or end line", True):
        print_row(f"recall by {label}", PERCENT, get_overlap(expected, actual, match_bodies), minimum=99)
        print_row(f"precision by {label}", PERCENT, get_overlap(actual, expected, match_bodies) if actual else 0,
                  minimum=98)


def benchmark_functions(context: BenchmarkContext) -> None:
    """recall and precision of the functions table against Universal Ctags; use --c for other C trees"""
    for language, tree in context.trees.items():
        with context.isolate_failures():
            compare_with_ctags(context, tree, context.list_sources(language))
