"""Analytic SQL, compared with DuckDB on a Parquet export and with an earlier lexmill."""

import os
import shutil
import statistics
import sys
from pathlib import Path

from .context import (
    SUFFIXES,
    BenchmarkContext,
    Command,
    MissingPrerequisite,
    capture_output,
    generate_corpus,
    make_ingest_command,
    measure_command,
    require,
    run_command,
    run_query,
    sample_files,
)
from .reading import make_query_command
from .table import MB, SECONDS, Unit, print_note, print_row

TOP = " ORDER BY n DESC, text LIMIT 20"
QUERIES = {
    "by text": "SELECT text, count(*) FROM tokens GROUP BY text",
    "by package, path": "SELECT package, path, sum(len) FROM tokens GROUP BY package, path",
    "by text, next_text": "SELECT text, next_text, count(*) FROM tokens GROUP BY text, next_text",
    "by kind, directive": "SELECT kind, directive, count(*) FROM tokens GROUP BY kind, directive",
    "top calls": "SELECT text, count(*) AS n FROM tokens WHERE kind = 'identifier' AND next_text = '(' "
                 "GROUP BY text" + TOP,
    "distinct texts by file": "SELECT file_id, count(DISTINCT text) FROM tokens GROUP BY file_id",
    "self-join on seq + 2": "SELECT b.text, count(*) FROM tokens a JOIN tokens b ON b.file_id = a.file_id "
                            "AND b.seq = a.seq + 2 WHERE a.text = 'union' GROUP BY b.text",
    "rare name": "SELECT path, line FROM tokens WHERE text = 'strtok'",
    "top texts": "SELECT text, count(*) AS n FROM tokens GROUP BY text" + TOP,
    "top identifiers by files": "SELECT text, count(DISTINCT file_id) AS n FROM tokens WHERE kind = 'identifier' "
                                "GROUP BY text" + TOP,
    "lengths by kind": "SELECT kind, count(*), avg(len), min(len), max(len) FROM tokens GROUP BY kind",
    "by depth": "SELECT depth, count(*) FROM tokens GROUP BY depth",
    "distinct texts": "SELECT count(DISTINCT text) FROM tokens",
    "comment share by path": "SELECT path, avg(CASE WHEN kind = 'comment' THEN 1 ELSE 0 END) FROM tokens "
                             "GROUP BY path HAVING count(*) > 1000",
    "join to files": "SELECT f.is_test, t.kind, count(*) FROM tokens t JOIN files f ON f.id = t.file_id GROUP BY 1, 2",
    "join to packages": "SELECT p.name, count(DISTINCT t.text) FROM tokens t JOIN packages p ON p.name = t.package "
                        "GROUP BY p.name",
    "by lower(text)": "SELECT lower(text) AS word, count(*) AS n FROM tokens WHERE kind = 'identifier' "
                      "GROUP BY word ORDER BY n DESC LIMIT 20",
    "filtered counts by path": "SELECT path, count(*) FILTER (WHERE text = 'if') AS n, "
                               "count(*) FILTER (WHERE text IN ('for', 'while')) FROM tokens "
                               "GROUP BY path ORDER BY n DESC LIMIT 20",
    "frequent texts": "SELECT text, count(*) FROM tokens GROUP BY text HAVING count(*) > 1000",
    "histogram of counts": "WITH counts AS (SELECT text, count(*) AS n FROM tokens WHERE kind = 'identifier' "
                           "GROUP BY text) SELECT n, count(*) FROM counts GROUP BY n ORDER BY n LIMIT 10",
    "two distinct counts": "SELECT kind, count(*), count(DISTINCT text), count(DISTINCT file_id) FROM tokens "
                           "GROUP BY kind",
    "longest functions": "SELECT path, function, count(*) AS n, max(depth) FROM tokens WHERE function IS NOT NULL "
                         "GROUP BY path, function ORDER BY n DESC LIMIT 20",
    "after struct": "SELECT text, count(*) AS n FROM tokens WHERE prev_text = 'struct' GROUP BY text" + TOP,
    "totals": "SELECT count(*), sum(len), avg(len), max(line), max(col) FROM tokens",
}
SHELL_QUERY_COUNT = 4
# Exports the columns that the queries read, then prints each query's row count and best time.
RUN_DUCKDB = """
import sqlite3, sys, time, duckdb, lexmill
database, parquet, thread_count, *queries = sys.argv[1:]
connection = duckdb.connect(config={"threads": thread_count, "temp_directory": parquet + ".tmp"})
connection.execute("SET enable_progress_bar = false")
columns = "file_id seq kind text len line col directive package path depth prev_text next_text function".split()
stream = lexmill.tokens(database, columns)
connection.execute(f"COPY (FROM stream) TO '{parquet}' (FORMAT parquet, COMPRESSION zstd)")
connection.execute(f"CREATE VIEW tokens AS FROM '{parquet}'")
for table, column_types in ("files", "id BIGINT, is_test INTEGER"), ("packages", "name TEXT"):
    names = ", ".join(column.split()[0] for column in column_types.split(", "))
    rows = sqlite3.connect(database).execute(f"SELECT {names} FROM {table}").fetchall()
    connection.execute(f"CREATE TABLE {table} ({column_types})")
    lists = [list(column) for column in zip(*rows)]
    connection.execute(f"INSERT INTO {table} SELECT " + ", ".join(["unnest(?)"] * len(lists)), lists)
for sql in queries:
    times = []
    while len(times) < 3 and sum(times) < 2:
        start = time.perf_counter()
        (row_count,) = connection.execute(f"COPY ({sql}) TO '/dev/null' (FORMAT csv, USE_TMP_FILE false)").fetchone()
        times.append(time.perf_counter() - start)
    print(row_count, min(times))
"""


def find_duckdb_python(context: BenchmarkContext) -> list[str]:
    for program in str(context.programs / "readers/bin/python"), "duckdb-python", sys.executable:
        python = ["env", f"PYTHONPATH={context.programs / 'python'}", program]
        if shutil.which(program) and not run_command([*python, "-c", "import duckdb, lexmill"]).returncode:
            return python
    raise MissingPrerequisite("Python lacks lexmill or duckdb; see scripts/install-readers")


def ingest_copies(context: BenchmarkContext, language: str, directory: Path, copy_count: int) -> Path:
    """Returns a database of `copy_count` distinct copies of the corpus, or of a sample of it under --scale."""
    paths = context.list_sources(language)
    if context.scale < 1:
        paths = sample_files(paths, context.scale_count(1e9))
    database, archives = directory / f"{copy_count}.db", directory / "archives"
    measure_command(make_ingest_command(database, generate_corpus(archives, paths, 4, copy_count)))
    shutil.rmtree(archives)
    return database


def get_scaled_database(context: BenchmarkContext, language: str, directory: Path) -> Path:
    return context.get_database(language) if context.scale >= 1 else ingest_copies(context, language, directory, 1)


def benchmark_aggregates(context: BenchmarkContext) -> None:
    """analytic queries on both corpora, compared with DuckDB on a zstd Parquet export"""
    python = find_duckdb_python(context)
    for language in SUFFIXES:
        print_note(f"  {language}")
        with context.create_temporary_directory() as directory:
            database = get_scaled_database(context, language, directory)
            peer_rows = capture_output(*python, "-c", RUN_DUCKDB, database, directory / "tokens.parquet",
                                       len(os.sched_getaffinity(0)), *QUERIES.values()).splitlines()
            ratios = []
            for (label, sql), peer_row in zip(QUERIES.items(), peer_rows, strict=True):
                row_count, peer_seconds = peer_row.split()
                require(run_query(database, f"SELECT count(*) FROM ({sql})") == row_count, f"{label}: rows differ")
                (ours,) = context.time_interleaved(make_query_command(database, sql), seconds=1)
                print_row(f"  {label}", SECONDS, ours.seconds, float(peer_seconds), maximum=1.5)
                ratios.append(ours.seconds / float(peer_seconds))
            print_row("  geometric mean of the ratios", Unit("x", 1), statistics.geometric_mean(ratios), maximum=0.5)


def make_shell_command(database: Path, program: Path, sql: str) -> Command:
    extension = program.with_name("lexmill.so")
    if not extension.exists():
        raise MissingPrerequisite(f"{extension} does not exist")
    return Command(["sqlite3", database, f".load {extension}", sql])


def benchmark_shell_aggregates(context: BenchmarkContext) -> None:
    """the first four analytic queries on Rust in the sqlite3 shell: with row_weight, and against the baseline"""
    program = context.programs / "lexmill"
    queries = list(QUERIES.items())[:SHELL_QUERY_COUNT]
    with context.create_temporary_directory() as directory:
        database = get_scaled_database(context, "rust", directory)
        for label, sql in queries:
            weighted_sql = sql.replace("count(*)", "sum(row_weight)").replace("sum(len)", "sum(len * row_weight)")
            shell, command = context.time_interleaved(make_shell_command(database, program, weighted_sql),
                                                      make_query_command(database, sql), seconds=2)
            print_row(f"{label}: row_weight / query", SECONDS, shell.seconds, command.seconds)
        baseline, baseline_database = context.get_baseline(), directory / "baseline.db"
        source = context.trees["rust"] if context.scale >= 1 else context.list_sources("rust")[0]
        capture_output(baseline, "ingest", "--db", baseline_database, "--engine", "cpu", source)
        for label, sql in queries:
            ours, earlier = (measure_command(make_shell_command(baseline_database, path, sql))
                             for path in (program, baseline))
            print_row(f"{label}: as written / baseline", SECONDS, ours.seconds, earlier.seconds, maximum=0.2)


def benchmark_aggregate_growth(context: BenchmarkContext) -> None:
    """grouping ten distinct copies of the C corpus, compared with one"""
    with context.create_temporary_directory() as directory:
        small, large = (ingest_copies(context, "c", directory, copy_count) for copy_count in (1, 10))
        for label in "by text", "by text, next_text":
            ours, peer = (measure_command(make_query_command(path, QUERIES[label])) for path in (large, small))
            print_row(label, SECONDS, ours.seconds, peer.seconds, maximum=12)
            print_row("  peak memory", MB, ours.memory, maximum=2000)
