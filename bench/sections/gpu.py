"""The sections that need a GPU."""

import functools
import math
import statistics
from pathlib import Path

from .context import (
    SUFFIXES,
    BenchmarkContext,
    MissingPrerequisite,
    check_generated_database,
    generate_corpus,
    get_token_digest,
    get_total_size,
    make_ingest_command,
    require,
    run_command,
    run_query,
    sample_files,
    stream_rates,
)
from .reading import make_measure_command
from .table import GB_PER_SECOND, MB, SECONDS, print_note, print_row

# GB/s of the best public GPU lexer on an H100, at each language's density of tokens.
KERNEL_THRESHOLDS = {"c": 480, "rust": 430}
SLICES = 32  # twice the workers of a 16-core host, since archives may finish out of order


@functools.cache
def require_gpu(scratch: Path) -> None:
    source = scratch / "probe.c"
    source.write_text("int probe;\n")
    result = run_command(make_ingest_command(scratch / "probe.db", source, engine="cuda").arguments)
    summary = result.stderr.decode(errors="replace").strip()
    if result.returncode:
        raise MissingPrerequisite(summary)
    print_note("  on " + summary.partition("cuda (")[2].partition(");")[0])


def benchmark_kernels(context: BenchmarkContext) -> None:
    """from source bytes to dense columns, both in device memory"""
    require_gpu(context.scratch)
    size = context.scale_count(2e9)
    for language, threshold in KERNEL_THRESHOLDS.items():
        with context.isolate_failures():
            for layout, rate in stream_rates("kernels", language, size, paths=context.list_sources(language)):
                fraction = 1 if "stream" in layout else 0.5
                print_row(f"{language}, {layout}", GB_PER_SECOND, rate, minimum=threshold * fraction)


def benchmark_round_trip(context: BenchmarkContext) -> None:
    """from pinned host memory to interned columns on the host, on 8 streams"""
    require_gpu(context.scratch)
    for language in SUFFIXES:
        with context.isolate_failures():
            paths = context.list_sources(language)
            for layout, rate in stream_rates("round-trip", language, context.scale_count(5e8), paths=paths):
                print_row(f"{language}, {layout}", GB_PER_SECOND, rate, minimum=30)


def generate_corpus_of_size(size: int, directory: Path, paths: list[Path]) -> Path:
    """Generates about `size` bytes or more, by copying or sampling `paths`."""
    copies = size / get_total_size(paths)
    if copies < 1:
        return generate_corpus(directory, sample_files(paths, size), min(SLICES, math.ceil(size / 4e6)))
    return generate_corpus(directory, paths, SLICES, math.ceil(copies))


def compare_engines(context: BenchmarkContext, size: int, seconds: float) -> None:
    with context.isolate_failures(), context.create_temporary_directory() as directory:
        paths = context.list_sources("c") + context.list_sources("rust")
        archives = generate_corpus_of_size(size, directory / "archives", paths)
        databases = {engine: directory / f"{engine}.db" for engine in ("cpu", "cuda", "auto")}
        # A run may be slowed by the one before it, so cpu and auto each follow cuda once.
        order = "cuda", "cpu", "auto", "cuda", "auto", "cpu"
        commands = [make_ingest_command(databases[engine], archives, engine=engine) for engine in order]
        usages = context.time_interleaved(*commands, seconds=seconds)
        cpu, cuda, auto = (statistics.mean(usage.seconds for name, usage in zip(order, usages) if name == engine)
                           for engine in databases)
        require(len(set(map(get_token_digest, databases.values()))) == 1, "the engines stored different tokens")
        check_generated_database(databases["cuda"])

        size = int(run_query(databases["cuda"], "SELECT sum(bytes) FROM packages"))
        name = MB.format_value(size)
        print_row(f"{name}, cuda / cpu", GB_PER_SECOND, size / cuda, size / cpu)
        chosen = run_query(databases["auto"], "SELECT engine FROM runs")
        print_row(f"{name}, auto (selected {chosen}) / the faster", SECONDS, auto, min(cpu, cuda), maximum=1.1)


def benchmark_engines(context: BenchmarkContext) -> None:
    """end-to-end ingests of distinct files in many .tar.zst, on each engine"""
    require_gpu(context.scratch)
    for size in 1e6, 3e7, 3e8, 1e9, 2e9, 4e9:
        compare_engines(context, context.scale_count(size), seconds=2)


def benchmark_metrics(context: BenchmarkContext) -> None:
    """the twenty starter metrics over the C corpus, on each engine"""
    require_gpu(context.scratch)
    database = context.get_database("c")
    results = set()
    for engine in "cpu", "cuda":
        (ours,) = context.time_interleaved(make_measure_command(database, engine), seconds=1)
        results.add(run_query(database, "SELECT * FROM metrics"))
        print_row(f"measure, {engine}", SECONDS, ours.seconds)
    require(len(results) == 1, "the engines gave different metrics")
