"""Whole ingests and regression runs with a GPU, beside the baseline's CPU engine."""

import math
import os
from pathlib import Path

from .context import (
    BenchmarkContext,
    Command,
    check_generated_database,
    generate_corpus,
    get_token_digest,
    get_total_size,
    make_ingest_command,
    require,
    run_query,
)
from .gpu import require_gpu
from .table import GB_PER_SECOND, MB, SECONDS, print_row

CORPUS_BYTES = 16e9


def generate_archives(context: BenchmarkContext, directory: Path, archive_count: int, suffix: str) -> Path:
    paths = context.list_sources("c") + context.list_sources("rust")
    copies = math.ceil(context.scale_count(CORPUS_BYTES) / get_total_size(paths))
    slices = math.ceil(context.scale_count(archive_count) / copies)
    return generate_corpus(directory / "archives", paths, slices, copies, suffix)


def compare_ingests(context: BenchmarkContext, label: str, archives: Path, core_count: int, minimum: float) -> None:
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:core_count]))
    ours, theirs = archives.with_name("cuda.db"), archives.with_name("baseline.db")
    gpu = Command(["taskset", "-c", cores, *make_ingest_command(ours, archives, engine="cuda").arguments], ours)
    baseline = Command(["taskset", "-c", cores, context.get_baseline(),
                        *make_ingest_command(theirs, archives).arguments[1:]], theirs)
    (baseline_usage,) = context.time_interleaved(baseline, seconds=0)
    (usage,) = context.time_interleaved(gpu, seconds=8)
    require(get_token_digest(ours) == get_token_digest(theirs), "the engines stored different tokens")
    check_generated_database(ours)
    size = int(run_query(ours, "SELECT sum(bytes) FROM packages"))
    print_row(f"{label}, {core_count} cores", GB_PER_SECOND, size / usage.seconds, size / baseline_usage.seconds,
              minimum=minimum)
    print_row("  database size", MB, ours.stat().st_size, theirs.stat().st_size)
    print_row("  peak memory", MB, usage.memory, baseline_usage.memory)


def time_regression_run(context: BenchmarkContext, program: Path | str, engine: str, archives: Path) -> float:
    baseline = archives.with_name(f"regress-{engine}.db")
    command = Command([program, "regress", "--engine", engine, "--baseline", baseline, "--accept",
                       "--report", archives.with_name("report"), archives], baseline)
    seconds = context.time_interleaved(command, seconds=0)[0].seconds
    baseline.unlink()
    return seconds


def benchmark_gpu_ingest(context: BenchmarkContext) -> None:
    """16 GB of distinct files in many archives, against the baseline's CPU engine"""
    require_gpu(context.scratch)
    baseline = context.get_baseline()
    with context.isolate_failures(), context.create_temporary_directory() as directory:
        compare_ingests(context, "3,000 .tar.zst", generate_archives(context, directory, 3000, "tar.zst"), 16, 3)
    with context.create_temporary_directory() as directory:
        crates = generate_archives(context, directory, 40000, "crate")
        compare_ingests(context, "40,000 .crate", crates, 16, 3)
        compare_ingests(context, "40,000 .crate", crates, 4, 3.5)
        print_row("regress on the crates", SECONDS, time_regression_run(context, "lexmill", "cuda", crates),
                  time_regression_run(context, baseline, "cpu", crates), maximum=1 / 1.5)
