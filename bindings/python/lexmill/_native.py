"""Calls the C functions of the SQLite extension through ctypes."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import functools
import os
import sqlite3
import sys
from pathlib import Path

EXTENSION = str(Path(__file__).with_name("lexmill.so"))
"""The SQLite extension, for `load_extension` or Datasette's `--load-extension`."""

_EXCEPTIONS = {errno.EINVAL: ValueError, errno.ENOENT: FileNotFoundError, errno.ENOMEM: MemoryError}
_MESSAGE_BYTES = 1024  # sizeof(Message) in C
_CAPSULE_NAME = b"arrow_array_stream"  # must outlive the capsules, which point to it
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


def load_extension(connection: sqlite3.Connection) -> None:
    if not hasattr(connection, "enable_load_extension"):
        raise sqlite3.NotSupportedError(
            f"{sys.executable} was built without support for SQLite extensions, which lexmill needs. "
            "Use your distribution's Python, as in `/usr/bin/python3 -m venv`, or one from uv or conda-forge. "
            "With pyenv, install Python again with PYTHON_CONFIGURE_OPTS=--enable-loadable-sqlite-extensions. "
            "The `lexmill` command works with any Python."
        )
    connection.enable_load_extension(True)
    connection.load_extension(EXTENSION)
    connection.enable_load_extension(False)


@functools.cache
def load_library() -> ctypes.CDLL:
    """Returns the extension as a ctypes library. SQLite must load it first, to initialize its API table."""
    library = ctypes.CDLL(EXTENSION)
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        load_extension(connection)
    return library


def encode_c_string(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} has a NUL in it")
    return encoded


def call_extension(function: str, *arguments: object) -> None:
    message = ctypes.create_string_buffer(_MESSAGE_BYTES)
    error_code = load_library()[function](*arguments, message)
    if error_code:
        raise _EXCEPTIONS.get(error_code, sqlite3.DatabaseError)(message.value.decode(errors="replace"))


def wrap_stream(stream: ctypes.c_void_p) -> object:
    """Returns a capsule that owns the ArrowArrayStream `stream`."""
    return _new_capsule(stream, _CAPSULE_NAME, ctypes.cast(load_library().lexmill_python_destroy, ctypes.c_void_p))


def unwrap_stream(capsule: object) -> ctypes.c_void_p:
    """Returns the ArrowArrayStream that `capsule` owns."""
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return ctypes.c_void_p(prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, _CAPSULE_NAME))
