"""How the commands' time grows with the number of packages and files, and with a stalled reader."""

import gzip
import io
import subprocess
import tarfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .context import (
    Argument,
    BenchmarkContext,
    BenchmarkFailure,
    Command,
    measure_command,
    require,
    resolve_command,
    run_query,
)
from .table import MILLISECONDS, SECONDS, print_row

PACKAGE_COUNT, FILE_COUNT = 10_000, 120_000
SIZE_RATIO = 10
STALL_SECONDS = 60
SOURCE_BYTES = 32
PATH_DIGITS = 8
CHECKSUM_FIELD = slice(148, 156)
ADD_LABEL = "adding one archive"


def write_archive(path: Path, numbers: range) -> None:
    """Writes a .tar.gz with a distinct source for each number. `tarfile` would take minutes for a million."""
    member = tarfile.TarInfo("0" * PATH_DIGITS + ".rs")
    member.size = SOURCE_BYTES
    header = bytearray(member.tobuf(tarfile.USTAR_FORMAT))
    checksum_without_digits = int(header[CHECKSUM_FIELD][:6], 8) - sum(header[:PATH_DIGITS])
    with gzip.open(path, "wb", compresslevel=1) as compressed, io.BufferedWriter(compressed, 1 << 16) as archive:
        for number in numbers:
            digits = b"%0*d" % (PATH_DIGITS, number)
            header[:PATH_DIGITS] = digits
            header[CHECKSUM_FIELD] = b"%06o\0 " % (checksum_without_digits + sum(digits))
            source = (b"fn name_%d() {}" % number).ljust(SOURCE_BYTES, b"\n")
            archive.write(header + source.ljust(tarfile.BLOCKSIZE, b"\0"))
        archive.write(bytes(2 * tarfile.BLOCKSIZE))


def create_mirror(directory: Path, package_count: int, files_per_package: int) -> None:
    for index in range(package_count):
        path = directory / str(index % 200) / f"crate-{index}.crate"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_archive(path, range(index * files_per_package, (index + 1) * files_per_package))


@contextmanager
def start_process(*arguments: Argument) -> Iterator[subprocess.Popen[bytes]]:
    pipe = subprocess.PIPE
    with subprocess.Popen(resolve_command(arguments), stdout=pipe, stderr=pipe) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def start_watch(database: Path, directory: Path) -> Iterator[subprocess.Popen[bytes]]:
    with start_process("lexmill", "watch", "--engine", "cpu", "--settle", 0, "--wait", 5, "--db", database,
                       directory) as watch:
        read_log_lines(watch, b"watching ", 1)
        yield watch


def read_log_lines(watch: subprocess.Popen[bytes], prefix: bytes, count: int) -> None:
    assert watch.stderr
    for _ in range(count):
        line = watch.stderr.readline()
        if not line.startswith(prefix):
            raise BenchmarkFailure(f"watch logged {line!r}; expected the prefix {prefix!r}")


def time_commands(directory: Path, package_count: int, files_per_package: int) -> dict[str, float]:
    mirror, database, merged = directory / "mirror", directory / "tokens.db", directory / "merged.db"
    create_mirror(mirror, package_count, files_per_package)
    ingest: list[Argument] = ["lexmill", "ingest", "--engine", "cpu", "--db", database]
    regress: list[Argument] = ["lexmill", "regress", "--engine", "cpu", "--baseline", directory / "baseline.db", mirror]
    measure_command(Command([*regress, "--accept"]))
    commands: dict[str, list[Argument]] = {
        "ingest": [*ingest, mirror], "merge": ["lexmill", "merge", "--db", merged, database],
        "ingest --force": [*ingest, "--force", mirror], "regress": regress}
    seconds = {label: measure_command(Command(arguments)).seconds for label, arguments in commands.items()}
    file_count = package_count * files_per_package
    require(run_query(merged, "SELECT count(*) FROM files") == str(file_count), "the merged database lacks files")

    start = time.perf_counter()
    with start_watch(database, mirror) as watch:
        read_log_lines(watch, b"unchanged ", package_count)
        seconds["watch restart"] = time.perf_counter() - start

    additions = []
    for number in range(file_count, file_count + 5):
        archive = directory / f"added-{number}.crate"
        write_archive(archive, range(number, number + 1))
        additions.append(measure_command(Command([*ingest, archive])).seconds)
    return seconds | {ADD_LABEL: min(additions)}


def compare_sizes(context: BenchmarkContext, noun: str, *sizes: tuple[int, int]) -> None:
    """Each of the two `sizes` is a package count and a file count per package."""
    results = []
    for size in sizes:
        with context.create_temporary_directory() as directory:
            results.append(time_commands(directory, *size))
    small, large = results
    for label, seconds in large.items():
        print_row(f"{label}, {SIZE_RATIO}x the {noun}", SECONDS, seconds, small[label],
                  maximum=2 if label == ADD_LABEL else 12)
    print_row(f"merge / ingest, {SIZE_RATIO}x the {noun}", SECONDS, large["merge"], large["ingest"], maximum=1)


def benchmark_scaling(context: BenchmarkContext) -> None:
    """100,000 packages against 10,000, and 1.2 M files in one package against 120,000"""
    package_count, file_count = context.scale_count(PACKAGE_COUNT), context.scale_count(FILE_COUNT)
    compare_sizes(context, "packages", (package_count, 1), (SIZE_RATIO * package_count, 1))
    compare_sizes(context, "files", (1, file_count), (1, SIZE_RATIO * file_count))


def benchmark_stalled_reader(context: BenchmarkContext) -> None:
    """watch and other queries, while a reader is stalled for a minute"""
    with context.create_temporary_directory() as directory:
        incoming, database, archive = directory / "incoming", directory / "tokens.db", directory / "next.crate"
        initial_file_count = 2000  # their tokens exceed a pipe's capacity
        create_mirror(incoming, 1, initial_file_count)
        store_seconds: list[float] = []
        query_seconds: list[float] = []
        with start_watch(database, incoming) as watch:
            read_log_lines(watch, b"stored ", 1)
            with start_process("lexmill", "query", "--db", database, "--format", "tsv",
                               "SELECT * FROM tokens") as reader:
                assert reader.stdout
                reader.stdout.readline()
                deadline = time.perf_counter() + STALL_SECONDS * context.scale
                while not store_seconds or time.perf_counter() < deadline:
                    number = initial_file_count + len(store_seconds)
                    write_archive(archive, range(number, number + 1))
                    start = time.perf_counter()
                    archive.rename(incoming / f"crate-{number}.crate")
                    read_log_lines(watch, b"stored ", 1)
                    stored_at = time.perf_counter()
                    require(run_query(database, "SELECT count(*) FROM files") == str(number + 1), "a file is missing")
                    store_seconds.append(stored_at - start)
                    query_seconds.append(time.perf_counter() - stored_at)
                require(reader.poll() is None, "the reader did not stall")
        print_row(f"slowest of {len(store_seconds)} archives, from its arrival", MILLISECONDS, max(store_seconds))
        print_row("slowest other query", MILLISECONDS, max(query_seconds), maximum=1000)
