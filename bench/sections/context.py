"""Shared by all sections: the corpora, scratch space, and functions that run and time programs."""

import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .table import print_note

REPOSITORY = Path(__file__).resolve().parents[2]
SUFFIXES = {"c": (".c", ".h"), "rust": (".rs",)}
MAX_ROUNDS = 11

Argument = str | int | float | Path


class MissingPrerequisite(Exception):
    """A program, input or device that a section requires is unavailable."""


class BenchmarkFailure(Exception):
    """A program failed, or produced an incorrect result."""


@dataclass
class Command:
    arguments: Sequence[Argument]
    remove_before: Path | None = None  # a file to remove before each run
    success_statuses: tuple[int, ...] = (0,)  # exit statuses


@dataclass
class ResourceUsage:
    seconds: float
    memory: int  # peak resident bytes; Linux reports at least this script's own, some tens of MB
    cpu_seconds: float  # user and system, including child processes


def require(condition: object, message: str) -> None:
    if not condition:
        raise BenchmarkFailure(message)


def resolve_command(arguments: Sequence[Argument]) -> list[str]:
    program = shutil.which(str(arguments[0]))
    if not program:
        raise MissingPrerequisite(f"{arguments[0]} is not on PATH")
    return [program, *map(str, arguments[1:])]


def format_failure(arguments: Sequence[Argument], status: int, errors: bytes) -> str:
    return f"{shlex.join(map(str, arguments))} exited with {status}: {errors.decode(errors='replace').strip()}"


def format_path_list(paths: Sequence[Path]) -> bytes:
    return b"".join(bytes(path) + b"\n" for path in paths)


def run_command(arguments: Sequence[Argument], paths: Sequence[Path] = ()) -> subprocess.CompletedProcess[bytes]:
    """Runs a command with `paths` on its standard input, one per line."""
    return subprocess.run(resolve_command(arguments), input=format_path_list(paths), capture_output=True, check=False)


def capture_output(*arguments: Argument, paths: Sequence[Path] = ()) -> str:
    result = run_command(arguments, paths)
    require(result.returncode == 0, format_failure(arguments, result.returncode, result.stderr))
    return result.stdout.decode(errors="replace")


def run_query(database: Path, sql: str) -> str:
    return capture_output("lexmill", "query", "--db", database, "--format", "tsv", "--no-header", sql).strip()


def stream_rates(*arguments: Argument, paths: Sequence[Path] = ()) -> Iterator[tuple[str, float]]:
    """Yields each (label, bytes per second) as lexmill-bench prints it."""
    arguments = ("lexmill-bench", *arguments)
    pipe = subprocess.PIPE
    with tempfile.TemporaryFile() as path_list:
        path_list.write(format_path_list(paths))
        path_list.seek(0)
        with subprocess.Popen(resolve_command(arguments), stdin=path_list, stdout=pipe, stderr=pipe) as process:
            assert process.stdout and process.stderr
            for line in process.stdout:
                label, rate = line.decode().split("\t")
                yield label, float(rate)
            require(process.wait() == 0, format_failure(arguments, process.returncode, process.stderr.read()))


def measure_command(command: Command) -> ResourceUsage:
    """Returns the wall time and peak memory of one process, discarding its output."""
    if command.remove_before:
        command.remove_before.unlink(missing_ok=True)
    arguments = resolve_command(command.arguments)
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors)
        _, wait_status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(wait_status)
        errors.seek(0)
        require(process.returncode in command.success_statuses,
                format_failure(command.arguments, process.returncode, errors.read()))
    return ResourceUsage(seconds, usage.ru_maxrss * 1024, usage.ru_utime + usage.ru_stime)


def make_ingest_command(database: Path, *arguments: Argument, engine: str = "cpu") -> Command:
    return Command(["lexmill", "ingest", "--db", database, "--engine", engine, *arguments], remove_before=database)


def get_total_size(paths: Sequence[Path]) -> int:
    return sum(path.stat().st_size for path in paths)


def sample_files(paths: list[Path], size: int) -> list[Path]:
    """Returns every nth path, for a total of about `size` bytes."""
    return paths[::max(1, round(get_total_size(paths) / size))]


def generate_corpus(directory: Path, paths: Sequence[Path], slices: int, copies: int = 1,
                    suffix: str = "tar.zst") -> Path:
    """Creates `directory` with archives of distinct files: see generate_archives in bench.h."""
    directory.mkdir()
    capture_output("lexmill-bench", "grow", directory, suffix, slices, copies, paths=paths)
    return directory


def check_generated_database(database: Path) -> None:
    require(run_query(database, "SELECT files_reused FROM runs") == "0", "some files were found in the cache")
    capture_output("lexmill", "audit", "--db", database, "--sample", 0.1)


def get_token_digest(database: Path) -> str:
    """Returns a digest of the stored tokens that is independent of the segment layout."""
    return run_query(database, "SELECT count(*), sum(token_digest % 1000003) FROM contents")


@dataclass
class BenchmarkContext:
    trees: dict[str, Path]  # by language
    programs: Path
    scratch: Path
    scale: float
    baseline: Path | None  # an earlier lexmill to compare with
    source_cache: dict[str, list[Path]] = field(default_factory=dict)
    failed: bool = False

    def list_sources(self, language: str) -> list[Path]:
        if language not in self.source_cache:
            paths = self.trees[language].rglob("*")
            self.source_cache[language] = sorted(path for path in paths if path.suffix in SUFFIXES[language]
                                                 and path.is_file() and not path.is_symlink())
        if not self.source_cache[language]:
            raise MissingPrerequisite(f"{self.trees[language]} contains no {language} sources; see --{language}")
        return self.source_cache[language]

    def get_baseline(self) -> Path:
        if not self.baseline:
            raise MissingPrerequisite("no --baseline was given")
        return self.baseline

    def get_archive(self, language: str, suffix: str) -> Path:
        path = Path(f"{self.trees[language]}.{suffix}")
        if not path.exists():
            raise MissingPrerequisite(f"{path} does not exist")
        return path

    def get_database(self, language: str) -> Path:
        """Returns an audited database of the tree for `language`, ingesting it on first use."""
        path = self.scratch / f"{language}.db"
        if not path.exists():
            self.list_sources(language)
            measure_command(make_ingest_command(path, self.trees[language]))
            capture_output("lexmill", "audit", "--db", path)
        return path

    def scale_count(self, count: float) -> int:
        return max(1, round(count * self.scale))

    @contextmanager
    def create_temporary_directory(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as directory:
            yield Path(directory)

    @contextmanager
    def isolate_failures(self) -> Iterator[None]:
        """Reports a skip or failure in the block, and continues after it."""
        try:
            yield
        except MissingPrerequisite as reason:
            print_note(f"  skipped: {reason}")
        except BenchmarkFailure as cause:
            print_note(f"  FAILED: {cause}")
            self.failed = True

    def time_interleaved(self, *commands: Command, seconds: float = 10) -> list[ResourceUsage]:
        """Runs `commands` round-robin until `seconds` have elapsed.

        Returns each command's median time and peak memory. Interleaving distributes noise evenly.
        """
        rounds: list[list[ResourceUsage]] = []
        deadline = time.perf_counter() + seconds * self.scale
        while not rounds or (len(rounds) < MAX_ROUNDS and time.perf_counter() < deadline):
            rounds.append([measure_command(command) for command in commands])
        return [ResourceUsage(statistics.median(run.seconds for run in runs), max(run.memory for run in runs),
                              statistics.median(run.cpu_seconds for run in runs))
                for runs in zip(*rounds)]
