"""Runs `lexmill ingest` on paths, or on the rows of an Arrow stream."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Protocol, runtime_checkable

from ._native import EXTENSION, call_extension, encode_c_string, unwrap_stream

_EXIT_PARTIAL = 3
_PIPE_BYTES = 1 << 20
_DEFAULT_PACKAGE = b"dataset"
_UNNAMED_STREAM = "<stream>"  # UNNAMED_STREAM in ingest/dataset/row.h

StrPath = str | os.PathLike[str]


@runtime_checkable
class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


class IngestError(RuntimeError):
    """The ingest failed, or found no source."""


class IngestWarning(UserWarning):
    """Some input could not be read, and the rest was stored. The table `problems` has the causes."""


def _find_command() -> Path:
    """Returns the command that was built with the extension."""
    sibling = Path(EXTENSION).resolve().with_name("lexmill")  # in a build directory or a bundled wheel
    if sibling.is_file():
        return sibling
    import importlib.metadata  # only here, since it doubles the time of `import lexmill`

    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files("lexmill") or []:
            if file.name == "lexmill" and Path(file.locate()).is_file():
                return Path(file.locate())
    raise FileNotFoundError("the lexmill command is missing from this installation; install the package again")


def _format_flags(options: dict[str, object]) -> Iterator[str]:
    for name, option in options.items():
        flag = "--" + name.replace("_", "-")
        for value in option if isinstance(option, list | tuple) else [option]:
            if value is not None and value is not False:
                yield flag if value is True else f"{flag}={value}"


def _list_paths(source: object) -> list[str]:
    items = [source] if isinstance(source, str | bytes | os.PathLike) else source
    if isinstance(items, Iterable) and not isinstance(items, Mapping):
        paths = list(items)
        if all(isinstance(path, str | bytes | os.PathLike) for path in paths):
            return [os.fsdecode(path) for path in paths]
    raise TypeError(
        f"source must be a path, several paths or an Arrow stream, not {type(source).__name__}; pass a pyarrow "
        "Table or dataset.scanner().to_reader(), a Polars DataFrame, or a DuckDB relation"
    )


def _run_ingest(arguments: list[str], write_input: Callable[[int], None] | None = None) -> str:
    program = _find_command()
    environment = {**os.environ, "LD_ORIGIN_PATH": str(program.parent)}  # $ORIGIN where /proc is not mounted
    with tempfile.TemporaryFile() as errors:
        stdin = subprocess.PIPE if write_input else subprocess.DEVNULL
        with subprocess.Popen([program, "ingest", *arguments], stdin=stdin, stderr=errors, env=environment) as process:
            try:
                if write_input and process.stdin:
                    write_input(process.stdin.fileno())
                process.communicate()
            except BaseException:
                process.terminate()
                raise
        errors.seek(0)
        summary = errors.read().decode(errors="replace").rstrip()
    if process.returncode == _EXIT_PARTIAL:
        warnings.warn(summary, IngestWarning, stacklevel=3)
    elif process.returncode:
        raise IngestError(summary or f"lexmill exited with status {process.returncode}")
    return summary


@contextlib.contextmanager
def _open_rows(
    source: ArrowStream, columns: list[str | None], default_package: bytes | None
) -> Iterator[Callable[[int], None]]:
    """Yields a function that writes the rows of `source` to a pipe. `columns` are the package, path and content."""
    capsule = source.__arrow_c_stream__()
    names = (ctypes.c_char_p * len(columns))(*(None if name is None else encode_c_string(name) for name in columns))
    rows = ctypes.c_void_p()

    def write_rows(descriptor: int) -> None:
        with contextlib.suppress(PermissionError):  # the system may limit the size of a pipe
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        has_more = ctypes.c_bool(True)
        while has_more:
            call_extension("lexmill_python_write_rows", rows, descriptor, ctypes.byref(has_more))

    call_extension("lexmill_python_open_rows", unwrap_stream(capsule), names, default_package, ctypes.byref(rows))
    try:
        yield write_rows
    finally:
        call_extension("lexmill_python_close_rows", rows)


def ingest(
    database: StrPath,
    source: StrPath | Iterable[StrPath] | ArrowStream,
    *,
    name: str | None = None,
    content_column: str | None = None,
    path_column: str | None = None,
    package_column: str | None = None,
    **options: object,
) -> str:
    """Tokenizes `source` into `database`, and returns the summary that the command prints.

    `source` is a path, several paths, or an Arrow stream with a file in each row. `name` names the package of one
    source, and replaces a package with that name. `options` are flags of `lexmill ingest`, such as `jobs=4`,
    `force=True` or `exclude=["tests"]`.
    """
    if name is not None and (not name or "=" in name):
        raise ValueError(f"name {name!r} must not be empty or contain '='")
    options.update(db=os.fspath(database), content_column=content_column, path_column=path_column)
    if isinstance(source, ArrowStream):
        # As the value of a package column, the default name never replaces the package of another stream.
        default_package = _DEFAULT_PACKAGE if name is None and package_column is None else None
        options["package_column"] = "package" if default_package else package_column
        columns = [package_column, path_column or "path", content_column or "content"]
        with _open_rows(source, columns, default_package) as write_rows:
            return _run_ingest([*_format_flags(options), "--", f"{name or _UNNAMED_STREAM}=-"], write_rows)

    paths = _list_paths(source)
    if name is not None and len(paths) != 1:
        raise ValueError(f"name requires one source, not {len(paths)}")
    prefix = "" if name is None else f"{name}="
    options["package_column"] = package_column
    return _run_ingest([*_format_flags(options), "--", *(prefix + path for path in paths)])
