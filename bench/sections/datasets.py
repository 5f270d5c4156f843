"""Ingests of JSON Lines and of an Arrow stream, compared with a tar of the same files."""

import os
import shutil
from pathlib import Path

from .context import (
    BenchmarkContext,
    Command,
    MissingPrerequisite,
    capture_output,
    get_token_digest,
    make_ingest_command,
    require,
    run_command,
    run_query,
)
from .table import SECONDS, print_row

MAX_RATIO = 1.5

WRITE_ARROW = """
import lexmill, pyarrow, sys
batches = pyarrow.RecordBatchReader.from_stream(lexmill.files(sys.argv[1]))
with pyarrow.ipc.new_stream(sys.argv[2], batches.schema) as writer:
    for batch in batches:
        writer.write_batch(batch)
"""
INGEST_ARROW = """
import lexmill, pyarrow, sys
lexmill.ingest(sys.argv[1], pyarrow.ipc.open_stream(pyarrow.memory_map(sys.argv[2])), engine="cpu")
"""


def make_python_command(script: str, *arguments: Path) -> list[str | Path]:
    """Returns a command that runs `script` with the package and pyarrow of lexmill's build directory."""
    build_directory = Path(shutil.which("lexmill") or "").parent
    python = build_directory / "readers/bin/python"
    if not os.access(python, os.X_OK) or run_command([python, "-c", "import pyarrow"]).returncode:
        raise MissingPrerequisite("no pyarrow; run scripts/install-readers")
    return ["env", f"PYTHONPATH={build_directory / 'python'}", python, "-c", script, *arguments]


def compare_formats(context: BenchmarkContext, language: str, directory: Path) -> None:
    source = context.get_database(language)
    file_count = context.scale_count(int(run_query(source, "SELECT count(*) FROM files")))
    condition = f"id IN (SELECT id FROM files LIMIT {file_count})"
    tar, rows, arrow = directory / "files.tar", directory / "files.jsonl", directory / "files.arrows"
    for path in tar, rows:
        capture_output("lexmill", "export", "--db", source, "--files", "--where", condition, "--out", path)
    expected, actual = directory / "tar.db", directory / "rows.db"
    tar_command = make_ingest_command(expected, tar)

    def compare_with_tar(label: str, command: Command) -> None:
        ours, baseline = context.time_interleaved(command, tar_command, seconds=20)
        require(get_token_digest(actual) == get_token_digest(expected), f"{label} and the tar have different tokens")
        print_row(f"{language}: {label} / tar", SECONDS, ours.seconds, baseline.seconds, maximum=MAX_RATIO)

    compare_with_tar("JSON Lines", make_ingest_command(actual, rows))
    rows.unlink()
    capture_output(*make_python_command(WRITE_ARROW, expected, arrow))
    compare_with_tar("Arrow", Command(make_python_command(INGEST_ARROW, actual, arrow), remove_before=actual))


def benchmark_datasets(context: BenchmarkContext) -> None:
    """JSON Lines and an Arrow stream, compared with a tar of the same files"""
    for language in "c", "rust":
        with context.isolate_failures(), context.create_temporary_directory() as directory:
            compare_formats(context, language, directory)
