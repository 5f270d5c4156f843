"""`dedup` and `clones`, compared with brute force, MinHash libraries and PMD CPD.

The peers are `minhash-python`, a Python with datasketch and rensa, and `pmd` (conda-forge).
"""

import io
import json
import os
import random
import shutil
import tarfile
import tempfile
from collections import Counter, defaultdict
from itertools import groupby
from pathlib import Path

from . import minhash_peer
from .context import (
    SUFFIXES,
    Argument,
    BenchmarkContext,
    Command,
    ResourceUsage,
    capture_output,
    make_ingest_command,
    measure_command,
    require,
    run_query,
    sample_files,
)
from .minhash_peer import NGRAM_LENGTH, find_root
from .table import MB, SECONDS, print_note, print_row

THRESHOLD = 0.7
MINHASH_SPEEDUPS = {"datasketch": 10, "rensa": 5}
MAX_SAMPLE_FILE_BYTES = 10_000
CODE_TOKENS = "SELECT file_id, text FROM tokens WHERE kind NOT IN ('comment', 'doc_comment')"


def make_command(name: str, database: Path) -> Command:
    return Command(["lexmill", name, "--db", database])


def print_comparison(label: str, steps: list[ResourceUsage], peer: ResourceUsage, min_speedup: int) -> None:
    print_row(label, SECONDS, sum(step.seconds for step in steps), peer.seconds, maximum=1 / min_speedup)
    print_row(f"{label}, CPU time", SECONDS, sum(step.cpu_seconds for step in steps), peer.cpu_seconds)


def read_ngram_sets(database: Path) -> dict[int, set[tuple[str, ...]]]:
    sets: dict[int, set[tuple[str, ...]]] = {
        int(file_id): {()} for file_id in run_query(database, "SELECT id FROM files").split()}
    rows = json.loads(capture_output("lexmill", "query", "--db", database, "--format", "json", CODE_TOKENS))
    for file_id, file_rows in groupby(rows, lambda row: row["file_id"]):
        tokens = [row["text"] for row in file_rows]
        sets[file_id] = set(zip(*(tokens[start:] for start in range(min(NGRAM_LENGTH, len(tokens))))))
    return sets


def cluster_by_brute_force(sets: dict[int, set[tuple[str, ...]]]) -> set[frozenset[int]]:
    """Counts the overlap of every pair that shares an n-gram, with no hashing and no filter."""
    postings: dict[tuple[str, ...], list[int]] = defaultdict(list)
    sizes, parents = [len(ngrams) for ngrams in sets.values()], list(range(len(sets)))
    for index, ngrams in enumerate(sets.values()):
        overlaps: Counter[int] = Counter()
        for ngram in ngrams:
            overlaps.update(postings[ngram])
            postings[ngram].append(index)
        for other, overlap in overlaps.items():
            if overlap / (sizes[index] + sizes[other] - overlap) >= THRESHOLD:
                parents[find_root(parents, index)] = find_root(parents, other)
    clusters: dict[int, set[int]] = defaultdict(set)
    for index, file_id in enumerate(sets):
        clusters[find_root(parents, index)].add(file_id)
    return {frozenset(cluster) for cluster in clusters.values() if len(cluster) > 1}


def check_clusters(context: BenchmarkContext, language: str, directory: Path) -> None:
    paths = [path for path in context.list_sources(language) if path.stat().st_size < MAX_SAMPLE_FILE_BYTES]
    paths = paths[-context.scale_count(4000):]  # adjacent files are more often similar
    tree, database = directory / "sample", directory / "sample.db"
    tree.mkdir()
    for index, path in enumerate(paths):
        (tree / f"{index}{path.suffix}").write_bytes(path.read_bytes())
    measure_command(make_ingest_command(database, tree))
    measure_command(make_command("dedup", database))
    rows = run_query(database, "SELECT group_concat(file_id) FROM duplicates GROUP BY cluster_id").split()
    clusters = {frozenset(map(int, row.split(","))) for row in rows}
    require(clusters == cluster_by_brute_force(read_ngram_sets(database)), "the clusters differ from brute force")
    print_note(f"  {language}: the {len(clusters)} clusters of {len(paths)} files equal those of brute force")


def create_near_copies(context: BenchmarkContext, directory: Path, count: int) -> Path:
    """Returns a tree of copies of a 30 KB file, each with a random insertion per 100 lines."""
    original = min(context.list_sources("c"), key=lambda path: abs(path.stat().st_size - 30_000))
    lines, generator = original.read_bytes().splitlines(keepends=True), random.Random(1)
    tree = directory / f"copies-{count}"
    tree.mkdir()
    for index in range(count):
        copy = list(lines)
        for edit in range(len(lines) // 100 + 1):
            copy.insert(generator.randrange(len(copy)), b"int edit_%d_%d;\n" % (index, edit))
        (tree / f"{index}.c").write_bytes(b"".join(copy))
    return tree


def time_near_copies(context: BenchmarkContext, directory: Path) -> None:
    database, count = directory / "copies.db", context.scale_count(5000) + 1
    seconds = measure_command(make_ingest_command(database, create_near_copies(context, directory, count))).seconds
    seconds += measure_command(make_command("dedup", database)).seconds
    require(run_query(database, "SELECT count(*), sum(keep) FROM duplicates") == f"{count}\t1",
            "the copies are not one cluster")
    print_row(f"{count} near-copies, with the ingest", SECONDS, seconds, maximum=10)


def ingest_edited_copies(paths: list[Path], directory: Path) -> tuple[Path, Path]:
    """Returns a database of one copy of the files, and one of ten.

    Each copy of a file ends with a token of its own, since dedup stores equal token sequences only once.
    """
    tar, one, ten, digit_offsets = directory / "copy.tar", directory / "1.db", directory / "10.db", []
    with tarfile.open(tar, "w", format=tarfile.GNU_FORMAT) as archive:
        for index, path in enumerate(paths):
            content = path.read_bytes() + b"\ncopy_0"
            member = tarfile.TarInfo(f"{index}{path.suffix}")
            member.size = len(content)
            digit_offsets.append(archive.offset + tarfile.BLOCKSIZE + member.size - 1)
            archive.addfile(member, io.BytesIO(content))
    for copy in range(10):
        with tar.open("r+b") as file:
            for offset in digit_offsets:
                os.pwrite(file.fileno(), b"%d" % copy, offset)
        capture_output("lexmill", "ingest", "--db", ten, f"copy{copy}={tar}")
        if copy == 0:
            shutil.copy(ten, one)
    tar.unlink()
    return one, ten


def benchmark_dedup(context: BenchmarkContext) -> None:
    """dedup compared with brute force on 4,000 files, on near-copies, and on ten times the C corpus"""
    for language in SUFFIXES:
        with context.isolate_failures(), context.create_temporary_directory() as directory:
            check_clusters(context, language, directory)
    with context.create_temporary_directory() as directory:
        time_near_copies(context, directory)
    paths = context.list_sources("c")
    if context.scale < 1:
        paths = sample_files(paths, context.scale_count(1e9))
    # The default scratch directory is in memory, and too small for the hashes that dedup spills.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        databases = ingest_edited_copies(paths, Path(name))
        one, ten = (measure_command(make_command("dedup", database)) for database in databases)
    print_row("ten times the corpus / once", SECONDS, ten.seconds, one.seconds, maximum=13)
    print_row("ten times the corpus, memory", MB, ten.memory, maximum=4000)


def benchmark_minhash(context: BenchmarkContext) -> None:
    """ingest and dedup of each corpus, compared with datasketch and rensa on all cores"""
    capture_output("minhash-python", "-c", "import datasketch, rensa")
    peers = {(language, library): measure_command(
        Command(["minhash-python", minhash_peer.__file__, library, tree, *SUFFIXES[language]]))
        for language, tree in context.trees.items() for library in MINHASH_SPEEDUPS}
    for language, tree in context.trees.items():
        with context.isolate_failures(), context.create_temporary_directory() as directory:
            database = directory / "tokens.db"
            usages = context.time_interleaved(make_ingest_command(database, tree), make_command("dedup", database))
            for library, speedup in MINHASH_SPEEDUPS.items():
                print_comparison(f"{language} / {library}", usages, peers[language, library], speedup)


def measure_clones_of_copies(context: BenchmarkContext, count: int) -> ResourceUsage:
    with context.create_temporary_directory() as directory:
        database = directory / "copies.db"
        measure_command(make_ingest_command(database, create_near_copies(context, directory, count)))
        return measure_command(make_command("clones", database))


def benchmark_clones(context: BenchmarkContext) -> None:
    """clones of near-copies, of the C corpus, and of its fs/ directory compared with PMD CPD"""
    few, many = (measure_clones_of_copies(context, context.scale_count(count) + 1) for count in (500, 5000))
    print_row("ten times the near-copies / once", SECONDS, many.seconds, few.seconds, maximum=13)
    print_row("ten times the near-copies, memory", MB, many.memory)
    usage = measure_command(make_command("clones", context.get_database("c")))
    print_row("whole corpus", SECONDS, usage.seconds)
    print_row("whole corpus, memory", MB, usage.memory, maximum=4000)
    tree = context.trees["c"] / "fs" if (context.trees["c"] / "fs").is_dir() else context.trees["c"]
    with context.create_temporary_directory() as directory:
        database = directory / "tokens.db"
        usages = context.time_interleaved(make_ingest_command(database, tree), make_command("clones", database))
    print_row(f"{tree.name}, memory", MB, max(usage.memory for usage in usages), maximum=500)
    peer: list[Argument] = ["pmd", "cpd", "--minimum-tokens", 100, "--language", "cpp", "--ignore-literal-sequences",
                            "--no-fail-on-error", "--no-fail-on-violation", "--dir", tree]
    print_comparison(f"{tree.name}, with the ingest / PMD CPD", usages, measure_command(Command(peer)), 10)
