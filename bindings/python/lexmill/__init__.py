"""Ingests sources, and reads lexmill's tables through SQL or as Arrow streams.

    lexmill.ingest("tokens.db", "linux.tar.xz")

    db = lexmill.connect("tokens.db")
    db.execute("SELECT path, line FROM tokens WHERE text = ?", ["goto"]).fetchall()

    pyarrow.table(lexmill.tokens("tokens.db", ["kind", "text"]))
"""

from __future__ import annotations

import ctypes
import os
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ._ingest import IngestError, IngestWarning, ingest
from ._native import EXTENSION, call_extension, encode_c_string, load_extension, wrap_stream

__all__ = [
    "DATASETTE_METADATA",
    "EXTENSION",
    "FileStream",
    "IngestError",
    "IngestWarning",
    "TokenStream",
    "connect",
    "files",
    "ingest",
    "tokens",
]

DATASETTE_METADATA = str(Path(__file__).with_name("datasette.json"))
"""The canned queries, for Datasette's `--metadata`."""


def connect(path: str | os.PathLike[str] = "tokens.db", **options: Any) -> sqlite3.Connection:
    """Opens a database read-only, with `tokens` and the other tables registered.

    `options` are passed to `sqlite3.connect`.
    """
    call_extension("lexmill_python_check", encode_c_string(path))
    options.setdefault("timeout", 120)  # the command's timeout for a writer's commit
    connection: sqlite3.Connection = sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True, **options)
    load_extension(connection)
    return connection


class TokenStream:
    """The rows of `tokens`, for any library that takes an Arrow stream. Each reader starts at the first row."""

    def __init__(self, path: str | os.PathLike[str], columns: Iterable[str] | None, jobs: int | None) -> None:
        if jobs is not None and jobs < 1:
            raise ValueError("jobs must be at least 1")
        if isinstance(columns, str):
            columns = [columns]
        self._path = encode_c_string(Path(path).absolute())
        self._columns = None if columns is None else [encode_c_string(name) for name in columns]
        self._jobs = jobs or 0
        self.__arrow_c_stream__()  # raises argument errors here rather than inside a consumer

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        count = len(self._columns or [])
        names = None if self._columns is None else (ctypes.c_char_p * count)(*self._columns)
        stream = ctypes.c_void_p()
        sizes = ctypes.c_size_t(count), ctypes.c_size_t(self._jobs)
        call_extension("lexmill_python_stream", self._path, names, *sizes, ctypes.byref(stream))
        return wrap_stream(stream)


def tokens(
    path: str | os.PathLike[str] = "tokens.db", columns: Iterable[str] | None = None, *, jobs: int | None = None
) -> TokenStream:
    """Streams the table `tokens` to pyarrow, Polars or DuckDB, in the order of file_id and seq.

    `columns` selects a subset of the columns. `jobs` is the thread count; the default is one per core.
    """
    return TokenStream(path, columns, jobs)


class FileStream:
    """Rows of `files` with their content, for any library that takes an Arrow stream. Each reader starts again."""

    def __init__(self, database: str | os.PathLike[str], where: str | None) -> None:
        self._path = encode_c_string(Path(database).absolute())
        self._condition = None if where is None else encode_c_string(where)
        self.__arrow_c_stream__()  # raises argument errors here rather than inside a consumer

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        stream = ctypes.c_void_p()
        call_extension("lexmill_python_files", self._path, self._condition, ctypes.byref(stream))
        return wrap_stream(stream)


def files(database: str | os.PathLike[str] = "tokens.db", where: str | None = None) -> FileStream:
    """Streams the rows of `files` that satisfy the SQL condition `where`, in the order of id.

    A file's exact bytes are in the column `content` if they are UTF-8, and otherwise in `content_bytes`.
    """
    return FileStream(database, where)
