"""End-to-end ingests on the CPU engine."""

import statistics
import tempfile
from pathlib import Path

from .context import (
    BenchmarkContext,
    Command,
    capture_output,
    check_generated_database,
    generate_corpus,
    make_ingest_command,
    measure_command,
    require,
    run_query,
)
from .table import MB, MILLISECONDS, SECONDS, print_row

MEMORY_MB = 600
WORST_CASES = {  # file name: (prefix, repeated unit)
    "quotes.c": (b"", b'"'),
    "splices.c": (b"", b"\\\n"),
    "spaced-splices.c": (b"", b"\\ \n"),
    "comments.c": (b"", b"/*"),
    "comments.rs": (b"", b"/*"),
    "brackets.c": (b"", b"("),
    "semicolons.c": (b"", b";"),
    "includes.c": (b"", b"#include <"),
    "raw-ends.c": (b'R"delimiter(', b')delimite"'),
    "raw-ends.rs": (b"r" + b"#" * 255 + b'"', b'"' + b"#" * 254),
}


def compare_with_unpacking(context: BenchmarkContext, archive: Path, database: Path, maximum: float) -> float:
    ours, peer = context.time_interleaved(make_ingest_command(database, archive),
                                          Command(["bsdtar", "-xOf", archive]), seconds=20)
    audit = measure_command(Command(["lexmill", "audit", "--db", database]))
    print_row(f"{archive.name} / bsdtar -xOf", SECONDS, ours.seconds, peer.seconds, maximum=maximum)
    print_row("  peak memory", MB, ours.memory, maximum=MEMORY_MB)
    print_row("  audit", SECONDS, audit.seconds, maximum=8)
    return ours.seconds


def benchmark_archives(context: BenchmarkContext) -> None:
    """end-to-end ingests of the C corpus, compared with unpacking it"""
    with context.isolate_failures(), context.create_temporary_directory() as directory:
        archive, database = context.get_archive("c", "tar.zst"), directory / "tokens.db"
        first = compare_with_unpacking(context, archive, database, maximum=4)
        source_size = int(run_query(database, "SELECT sum(bytes) FROM packages"))
        print_row("  database / source", MB, database.stat().st_size, source_size, maximum=0.22)
        (repeated,) = context.time_interleaved(Command(make_ingest_command(database, archive).arguments))
        print_row("  again, unchanged / the first time", SECONDS, repeated.seconds, first, maximum=0.1)
    with context.create_temporary_directory() as directory:
        archive, database = context.get_archive("c", "tar.xz"), directory / "tokens.db"
        compare_with_unpacking(context, archive, database, maximum=1.1)
        other = context.get_archive("rust", "tar.gz")
        usage = measure_command(make_ingest_command(database, archive, other))
        print_row(f"  peak memory with {other.name}", MB, usage.memory, maximum=MEMORY_MB)


def benchmark_small(context: BenchmarkContext) -> None:
    """one small file, and many small crates"""
    with context.create_temporary_directory() as directory, tempfile.TemporaryDirectory() as system_directory:
        source = min(context.list_sources("c"), key=lambda path: abs(path.stat().st_size - 10_000))
        for location, name in (directory, "scratch"), (Path(system_directory), tempfile.gettempdir()):
            (one,) = context.time_interleaved(make_ingest_command(location / "one.db", source, engine="auto"))
            print_row(f"one 10 KB file, database in {name}", MILLISECONDS, one.seconds, maximum=20)

        paths = context.list_sources("rust")
        count = min(context.scale_count(3000), len(paths))
        database = directory / "many.db"
        many, one = context.time_interleaved(
            make_ingest_command(database, generate_corpus(directory / "many", paths, count, suffix="crate")),
            make_ingest_command(directory / "one.db", generate_corpus(directory / "one", paths, 1, suffix="crate")))
        capture_output("lexmill", "audit", "--db", database)
        print_row(f"{count} crates / the same files in one", SECONDS, many.seconds, one.seconds, maximum=1.5)


def benchmark_growth(context: BenchmarkContext) -> None:
    """ten times the C corpus, in distinct files"""
    with context.create_temporary_directory() as directory:
        paths = context.list_sources("c")
        small_corpus, large_corpus = (generate_corpus(directory / str(copies), paths, 10, copies) for copies in (1, 10))
        database = directory / "tokens.db"
        # The machine's speed drifts, so the short runs are measured both before and after the long one.
        short_runs = [make_ingest_command(directory / "once.db", small_corpus)] * 4
        usages = context.time_interleaved(*short_runs, make_ingest_command(database, large_corpus), *short_runs,
                                          seconds=60)
        large_run = usages.pop(len(short_runs))
        check_generated_database(database)
        print_row("ten times / once", SECONDS, large_run.seconds, statistics.mean(run.seconds for run in usages),
                  maximum=11)
        print_row("  peak memory", MB, large_run.memory, maximum=MEMORY_MB)


def ingest_repeated(context: BenchmarkContext, name: str, size: int) -> float:
    start, unit = WORST_CASES[name]
    block = unit * (min(size, 100_000) // len(unit) + 1)
    with context.create_temporary_directory() as directory:
        with (directory / name).open("wb") as file:
            file.writelines([start] + [block] * max(1, size // len(block)))
        return measure_command(make_ingest_command(directory / "tokens.db", directory / name)).seconds


def benchmark_worst_cases(context: BenchmarkContext) -> None:
    """pathological files, and an archive with an oversized member"""
    size = context.scale_count(2e7)
    for name in WORST_CASES:
        seconds = ingest_repeated(context, name, size)
        print_row(f"{MB.format_value(size)} of {name}", SECONDS, seconds, maximum=5)
        print_row("  ten times that / once", SECONDS, ingest_repeated(context, name, 10 * size), seconds)

    with context.create_temporary_directory() as directory:
        member_size = context.scale_count(4 << 30)
        with (directory / "huge.c").open("wb") as file:
            file.truncate(member_size)
        capture_output("tar", "-c", "--zstd", "-f", directory / "huge.tar.zst", "-C", directory, "huge.c")
        database = directory / "tokens.db"
        command = make_ingest_command(database, "--max-file-size", member_size // 8, directory / "huge.tar.zst")
        command.success_statuses = (2, 3)
        rejection = measure_command(command)
        require(run_query(database, "SELECT code FROM problems") == "limit", "no limit was reported")
        print_row(f"rejecting a member of {MB.format_value(member_size)}", SECONDS, rejection.seconds, maximum=30)
        print_row("  peak memory", MB, rejection.memory, maximum=MEMORY_MB)
