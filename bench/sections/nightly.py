"""The commands of a regression run."""

from pathlib import Path

from .context import (
    BenchmarkContext,
    Command,
    capture_output,
    generate_corpus,
    get_token_digest,
    make_ingest_command,
    measure_command,
    require,
)
from .table import SECONDS, print_row

SHARDS = 4


def benchmark_regress(context: BenchmarkContext, directory: Path) -> None:
    archive, database = context.get_archive("c", "tar.zst"), directory / "tokens.db"
    regress_command: list[str | Path] = ["lexmill", "regress", "--engine", "cpu",
                                         "--baseline", directory / "baseline.db", archive]
    capture_output(*regress_command, "--accept")
    combined, *parts = context.time_interleaved(Command(regress_command), make_ingest_command(database, archive),
                                                Command(["lexmill", "audit", "--db", database]), seconds=30)
    print_row("regress / ingest and audit", SECONDS, combined.seconds, sum(part.seconds for part in parts), maximum=1.2)


def benchmark_diff(context: BenchmarkContext, directory: Path) -> None:
    changed = directory / "changed.c"
    for name in "old", "new":
        changed.write_text(f"int {name};\n")
        archives = generate_corpus(directory / name, [*context.list_sources("c"), changed], 1)
        measure_command(make_ingest_command(directory / f"{name}.db", archives))
    command = Command(["lexmill", "diff", directory / "old.db", directory / "new.db"], success_statuses=(1,))
    (ours,) = context.time_interleaved(command)
    print_row("diff, with one file changed", SECONDS, ours.seconds, maximum=2)


def benchmark_merge(context: BenchmarkContext, directory: Path) -> None:
    archives = generate_corpus(directory / "archives", context.list_sources("c"), 4 * SHARDS)
    shards = [directory / f"shard-{number}.db" for number in range(SHARDS)]
    for number, shard in enumerate(shards):
        measure_command(make_ingest_command(shard, "--shard", f"{number}/{SHARDS}", archives))
    merged, single = directory / "merged.db", directory / "single.db"
    ours, peer = context.time_interleaved(Command(["lexmill", "merge", "--db", merged, *shards], remove_before=merged),
                                          make_ingest_command(single, archives))
    require(get_token_digest(merged) == get_token_digest(single), "the merged shards differ from a single run")
    print_row(f"merging {SHARDS} shards / ingesting them", SECONDS, ours.seconds, peer.seconds, maximum=0.25)


def benchmark_nightly(context: BenchmarkContext) -> None:
    """regress, diff and merge on the C corpus"""
    for benchmark in benchmark_regress, benchmark_diff, benchmark_merge:
        with context.isolate_failures(), context.create_temporary_directory() as directory:
            benchmark(context, directory)
