"""The time of the starter rules, and of patterns compared with an earlier build."""

from pathlib import Path

from .context import REPOSITORY, BenchmarkContext, Command, measure_command
from .table import MILLISECONDS, print_row

FULL_SCAN_PATTERN = "${N~0[0-7]+}"  # no segment can be skipped for it
PATTERNS = {
    "c": [FULL_SCAN_PATTERN, "kfree($X)", "memcpy($$$, sizeof($$$))", "$P = kzalloc(sizeof(*$P), $$$)",
          "if (!$P) return -ENOMEM;", "$X = $X;", "#define $N ${V:number}"],
    "rust": ["$X.unwrap()", "unsafe { $$$ }", "Vec<$T>"],
}


def make_search_command(program: str | Path, database: Path, pattern: str) -> Command:
    return Command([program, "search", "--db", database, "--count", pattern], success_statuses=(0, 1))


def compare_with_baseline(context: BenchmarkContext, language: str, directory: Path) -> None:
    baseline, baseline_database = context.get_baseline(), directory / "baseline.db"
    measure_command(Command([baseline, "ingest", "--db", baseline_database, context.trees[language]]))
    for pattern in PATTERNS[language]:
        ours, earlier = context.time_interleaved(
            make_search_command("lexmill", context.get_database(language), pattern),
            make_search_command(baseline, baseline_database, pattern))
        print_row(pattern, MILLISECONDS, ours.seconds, earlier.seconds, maximum=1.2)


def benchmark_searching(context: BenchmarkContext) -> None:
    """the starter rules compared with one full-scan search, and patterns compared with --baseline"""
    for language in PATTERNS:
        with context.isolate_failures():
            database = context.get_database(language)
            rules, search = context.time_interleaved(
                Command(["lexmill", "scan", "--db", database, "--rules", REPOSITORY / "rules"],
                        success_statuses=(0, 1)),
                make_search_command("lexmill", database, FULL_SCAN_PATTERN))
            print_row(f"starter rules on {language}", MILLISECONDS, rules.seconds, search.seconds, maximum=3)
        with context.isolate_failures(), context.create_temporary_directory() as directory:
            compare_with_baseline(context, language, directory)
