"""Queries and other reads of a database."""

import re
import sys
import textwrap
from pathlib import Path

from .context import (
    REPOSITORY,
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
from .table import MB, MILLISECONDS, SECONDS, Unit, print_row

MOST_FREQUENT_QUERY = "SELECT text, count FROM spellings WHERE kind = 'identifier' ORDER BY count DESC LIMIT 20"
STARTER_METRICS = REPOSITORY / "pipeline/measure/starter.metrics"
STARTER_QUERY = REPOSITORY / "tests/pipeline/measure/starter.sql"
READ_ALL_TOKENS = """
import sys, lexmill, pyarrow
rows = sum(batch.num_rows for batch in pyarrow.RecordBatchReader.from_stream(lexmill.tokens(sys.argv[1])))
sys.exit(None if rows == int(sys.argv[2]) else f"{rows} rows were read")
"""


def make_query_command(database: Path, sql: str) -> Command:
    return Command(["lexmill", "query", "--db", database, "--format", "tsv", "--", sql])


def pick_identifier(database: Path, preference: str) -> tuple[str, str]:
    """Returns the first identifier in `preference` order, and its occurrence count."""
    name, count = run_query(database, "SELECT text, count FROM spellings WHERE kind = 'identifier' "
                                      f"AND text GLOB '[a-z]*' ORDER BY {preference}, text LIMIT 1").split()
    return name, count


def benchmark_queries(context: BenchmarkContext) -> None:
    """whole processes on the C corpus, compared with rg -wn -t c NAME on its tree"""
    database = context.get_database("c")

    def compare_with_ripgrep(label: str, command: Command, name: str, maximum: float) -> None:
        ours, peer = context.time_interleaved(command, Command(["rg", "-wn", "-t", "c", name, context.trees["c"]]))
        print_row(label, MILLISECONDS, ours.seconds, peer.seconds, maximum=maximum)

    common, common_count = pick_identifier(database, "text = 'kzalloc' DESC, count DESC")
    rare, rare_count = pick_identifier(database, "abs(count - 20) + abs(file_count - 5)")
    with context.isolate_failures():
        for name, count, fraction in (rare, rare_count, 0.05), (common, common_count, 0.5):
            sql = f"SELECT path, line FROM tokens WHERE text = '{name}'"
            require(len(run_query(database, sql).splitlines()) >= int(count), f"uses of {name} are missing")
            compare_with_ripgrep(f"{name}, {count} uses", make_query_command(database, sql), name, fraction)
        pattern = f"$P = {common}(sizeof(*$P), $$$)"
        search = Command(["lexmill", "search", "--db", database, pattern], success_statuses=(0, 1))
        compare_with_ripgrep(pattern, search, common, 1)
        compare_with_ripgrep("the twenty most frequent identifiers",
                             make_query_command(database, MOST_FREQUENT_QUERY), common, 5)

    count_all, stats = context.time_interleaved(make_query_command(database, "SELECT count(*) FROM tokens"),
                                                Command(["lexmill", "stats", "--db", database]))
    print_row("count(*) of tokens", MILLISECONDS, count_all.seconds, maximum=200)
    print_row("stats", MILLISECONDS, stats.seconds, maximum=200)
    benchmark_full_scan(context)


def benchmark_full_scan(context: BenchmarkContext) -> None:
    """Uses a sample of the corpus, since a plain table of all of Linux would take about 15 GB."""
    sql = "SELECT count(*) FROM tokens WHERE lower(text) = 'null'"
    with context.create_temporary_directory() as directory:
        database, plain = directory / "tokens.db", directory / "plain.db"
        paths = sample_files(context.list_sources("c"), context.scale_count(4e7))
        measure_command(make_ingest_command(database, generate_corpus(directory / "part", paths, 1)))
        capture_output("lexmill", "export", "--db", database, "--format", "sqlite", "--out", plain)
        require(run_query(database, sql) == capture_output("sqlite3", plain, sql).strip(), "the two tables disagree")
        ours, peer = context.time_interleaved(make_query_command(database, sql), Command(["sqlite3", plain, sql]))
        print_row("a filter run by SQLite / on a plain table", SECONDS, ours.seconds, peer.seconds, maximum=1)


def benchmark_questions(context: BenchmarkContext) -> None:
    """each query of docs/questions.md, on whichever corpus it is slower"""
    page = (REPOSITORY / "docs/questions.md").read_text()
    found = re.findall(r"^### ([^\n]*).*?^```sql\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    require(len(found) == page.count("```sql"), "a query has no heading of its own")
    for question, sql in found:
        commands = [make_query_command(context.get_database(language), sql) for language in SUFFIXES]
        usages = context.time_interleaved(*commands, seconds=1)
        print_row(textwrap.shorten(question, 49, placeholder="..."), SECONDS, max(run.seconds for run in usages),
                  maximum=10)


def make_measure_command(database: Path, engine: str) -> Command:
    return Command(["lexmill", "measure", "--db", database, "--engine", engine, STARTER_METRICS])


def benchmark_metrics(context: BenchmarkContext) -> None:
    """the twenty starter metrics over the C corpus, compared with one SQL query for them all"""
    database = context.get_database("c")
    (ours,) = context.time_interleaved(make_measure_command(database, "cpu"))
    peer = measure_command(make_query_command(database, STARTER_QUERY.read_text()))
    print_row("measure / query", SECONDS, ours.seconds, peer.seconds, maximum=0.1)


def benchmark_arrow(context: BenchmarkContext) -> None:
    """every column of the C corpus's tokens into pyarrow, Python's start included"""
    readers = context.programs / "readers/bin/python"
    python = ["env", f"PYTHONPATH={context.programs / 'python'}", str(readers) if readers.exists() else sys.executable]
    if run_command([*python, "-c", "import lexmill, pyarrow"]).returncode:
        raise MissingPrerequisite("Python lacks lexmill or pyarrow; see scripts/install-readers")
    database = context.get_database("c")
    rows = int(run_query(database, "SELECT count(*) FROM tokens"))
    (ours,) = context.time_interleaved(Command([*python, "-c", READ_ALL_TOKENS, database, rows]))
    print_row("rows", Unit("M/s", 1e6), rows / ours.seconds, minimum=30)
    print_row("  peak memory", MB, ours.memory)
