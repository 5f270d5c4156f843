"""Whole ingests on the CPU engine, compared with an earlier build."""

from pathlib import Path

from .context import (
    BenchmarkContext,
    Command,
    capture_output,
    generate_corpus,
    get_token_digest,
    make_ingest_command,
    require,
    run_query,
)
from .ingesting import MEMORY_MB
from .table import MB, SECONDS, print_row

MIN_SPEEDUP = 1.25


def compare_with_baseline(context: BenchmarkContext, label: str, source: Path, directory: Path) -> Path:
    """Returns the database that this build wrote."""
    database, baseline_database = directory / "tokens.db", directory / "baseline.db"
    baseline_arguments = [context.get_baseline(), *make_ingest_command(baseline_database, source).arguments[1:]]
    ours, baseline = context.time_interleaved(make_ingest_command(database, source),
                                              Command(baseline_arguments, remove_before=baseline_database), seconds=45)
    capture_output("lexmill", "audit", "--db", database, "--sample", 0.1)
    require(get_token_digest(database) == get_token_digest(baseline_database), "the baseline stored other tokens")
    print_row(f"{label} / baseline", SECONDS, ours.seconds, baseline.seconds, maximum=1 / MIN_SPEEDUP)
    print_row("  peak memory", MB, ours.memory, maximum=MEMORY_MB)
    return database


def benchmark_cpu_ingest(context: BenchmarkContext) -> None:
    """one large archive and many small crates on the CPU engine, compared with --baseline"""
    context.get_baseline()
    with context.isolate_failures(), context.create_temporary_directory() as directory:
        archive = context.get_archive("c", "tar.zst")
        database = compare_with_baseline(context, archive.name, archive, directory)
        source_size = int(run_query(database, "SELECT sum(bytes) FROM packages"))
        print_row("  database / source", MB, database.stat().st_size, source_size, maximum=0.22)
    with context.create_temporary_directory() as directory:
        paths = context.list_sources("rust")
        count = min(context.scale_count(3000), len(paths))
        crates = generate_corpus(directory / "crates", paths, count, suffix="crate")
        compare_with_baseline(context, f"{count} crates", crates, directory)
