"""File classes and versions: agreement with Cargo's manifests and with a labelled sample, and a changing mirror."""

import csv
import json
import subprocess
import tarfile
import time
import tomllib
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from .context import (
    BenchmarkContext,
    Command,
    MissingPrerequisite,
    capture_output,
    make_ingest_command,
    measure_command,
    require,
    run_query,
)
from .debian import PACKAGE_DIRECTORY
from .table import Unit, print_note, print_row

CHECK = "SELECT package, path, line, text FROM tokens WHERE text = 'strcpy'"
MAX_UPGRADED_FILES = 2000
LABELS_PATH = Path(__file__).with_name("class_labels.tsv")
CLASS_CONDITIONS = {"cxx": "dialect IS 'c++'", "generated": "is_generated", "vendored": "is_vendored"}
# Each archive in a tree is a further, smaller package.
IS_IN_TREE = "package = (SELECT name FROM packages ORDER BY file_count DESC LIMIT 1)"
PERCENT = Unit("%", 0.01)
ONE_CALL = "strcpy(a, b);\n"
TWO_CALLS = "strcpy(c, d);\n" + ONE_CALL
WATCH_TIMEOUT_SECONDS = 60


@cache
def read_manifest(directory: Path) -> dict[str, Any] | None:
    path = directory / "Cargo.toml"
    return tomllib.loads(path.read_text()) if path.is_file() else None


def find_edition(tree: Path, relative_path: Path) -> str:
    """Returns the edition of a file according to tomllib, or "" if it has none."""
    manifests = [(tree / parent, manifest) for parent in relative_path.parents
                 if (manifest := read_manifest(tree / parent)) is not None]
    if not manifests:
        return ""
    directory, nearest = manifests[0]
    package = nearest.get("package") or nearest.get("workspace", {}).get("package", {})
    edition = package.get("edition", "2015")
    if isinstance(edition, str):
        return edition
    if "workspace" in package:
        manifests = [(directory, read_manifest(directory / package["workspace"]) or {})]
    workspaces = [manifest["workspace"] for _, manifest in manifests if "workspace" in manifest]
    return str(workspaces[0].get("package", {}).get("edition", "")) if workspaces else ""


def has_edition(tree: Path, relative_path: Path, edition: str) -> bool:
    """Accepts any edition under a manifest that is not TOML, as some of Cargo's tests are."""
    try:
        return find_edition(tree, relative_path) == edition
    except tomllib.TOMLDecodeError:
        return True


def check_editions(tree: Path, database: Path) -> None:
    sql = f"SELECT relative_path, coalesce(dialect, '') FROM files WHERE lang = 'rust' AND {IS_IN_TREE}"
    rows = [row.partition("\t") for row in run_query(database, sql).splitlines()]
    differences = [path for path, _, edition in rows if not has_edition(tree, Path(path), edition)]
    require(not differences, f"the editions of {len(differences)} files differ from tomllib's: {differences[:5]}")
    print_note(f"  the editions of {len(rows):,} Rust files agree with tomllib's reading of their manifests")


def read_predictions(database: Path, package: str | None) -> dict[tuple[str, str], list[str]]:
    """Returns the values of CLASS_CONDITIONS by (package, relative path). `package` names a database's tree."""
    sql = f"SELECT package, relative_path, {', '.join(CLASS_CONDITIONS.values())} FROM files"
    sql += f" WHERE {IS_IN_TREE}" if package else ""
    rows = [line.split("\t") for line in run_query(database, sql).splitlines()]
    return {(package or row[0], row[1]): row[2:] for row in rows}


def score_labels(context: BenchmarkContext, directory: Path) -> None:
    """Weights each labelled file by the number of files that it represents in its stratum."""
    with LABELS_PATH.open() as file:
        labels = list(csv.DictReader(file, delimiter="\t"))
    predictions = (read_predictions(context.get_database("c"), "linux")
                   | read_predictions(context.get_database("rust"), "rust"))
    if context.scale >= 1 and any(PACKAGE_DIRECTORY.glob("*.dsc")):
        measure_command(make_ingest_command(directory / "debian.db", PACKAGE_DIRECTORY))
        predictions |= read_predictions(directory / "debian.db", None)
    labels = [row for row in labels if (row["package"], row["relative_path"]) in predictions]
    sample_sizes = Counter(row["stratum"] for row in labels)
    for index, name in enumerate(CLASS_CONDITIONS):
        weights: dict[str, float] = {"11": 0, "10": 0, "01": 0, "00": 0}  # by label and prediction
        for row in labels:
            outcome = row[name] + predictions[row["package"], row["relative_path"]][index]
            weights[outcome] += int(row["stratum_size"]) / sample_sizes[row["stratum"]]
        if not weights["11"]:
            raise MissingPrerequisite(f"the corpora lack the {name} files of {LABELS_PATH.name}")
        print_row(f"{name}, precision", PERCENT, weights["11"] / (weights["11"] + weights["01"]), minimum=95)
        print_row(f"{name}, recall", PERCENT, weights["11"] / (weights["11"] + weights["10"]), minimum=90)
    print_note(f"  estimated from {len(labels)} model-labelled files")


def write_version(context: BenchmarkContext, mirror: Path, name: str, source: str) -> None:
    """Writes an archive of some C sources, and of calls.c, whose content is `source`."""
    archive, calls = mirror.parent / "next.tar", mirror.parent / "calls.c"
    calls.write_text(source)
    with tarfile.open(archive, "w") as tar:
        if name.startswith("project"):
            for path in context.list_sources("c")[:context.scale_count(MAX_UPGRADED_FILES)]:
                tar.add(path, f"{name}/{path.relative_to(context.trees['c'])}")
        tar.add(calls, f"{name}/calls.c")
    archive.rename(mirror / f"{name}.tar")


def wait_until(condition: Callable[[], bool], description: str) -> None:
    deadline = time.monotonic() + WATCH_TIMEOUT_SECONDS
    while not condition():
        require(time.monotonic() < deadline, f"timed out waiting for {description}")
        time.sleep(0.05)


def check_mirror(context: BenchmarkContext, directory: Path) -> None:
    """Changes a mirror under `watch`, and runs `regress` against the baseline build's database after each step."""
    checks, report, mirror = directory / "checks", directory / "report", directory / "mirror"
    checks.mkdir()
    mirror.mkdir()
    (checks / "strcpy.sql").write_text(CHECK)
    arguments: list[str | Path] = ["regress", "--baseline", directory / "baseline.db", "--checks", checks]
    write_version(context, mirror, "project-1.9", ONE_CALL)
    write_version(context, mirror, "other-1.0", ONE_CALL)
    capture_output(context.get_baseline(), *arguments, "--accept", mirror)
    database, log_path = directory / "watched.db", directory / "log"

    def replace_package(old: str, new: str, source: str, expected_findings: list[tuple[str, int | None]]) -> None:
        (mirror / f"{old}.tar").unlink()
        write_version(context, mirror, new, source)
        measure_command(Command(["lexmill", *arguments, "--report", report, mirror], success_statuses=(0, 1)))
        findings = [(row["package"], row["line"]) for row in json.loads((report / "report.json").read_text())["findings"]]
        require(findings == expected_findings, f"{new}: expected {expected_findings}, but found {findings[:5]}")
        wait_until(lambda: f"{new}.tar" in log_path.read_text(), f"watch to read {new}")

    with log_path.open("w") as log, subprocess.Popen(
            ["lexmill", "watch", "--db", database, "--settle", "0", "--keep", "latest", mirror], stderr=log) as watcher:
        try:
            wait_until(lambda: log_path.read_text().count("stored ") == 2, "watch to store the mirror")
            replace_package("project-1.9", "project-1.10", TWO_CALLS, [("project-1.10", 1)])
            replace_package("project-1.10", "project-1.8", ONE_CALL, [])
            replace_package("other-1.0", "added-1.0", "\nstrcpy(e, f);\n", [("other-1.0", None), ("added-1.0", 2)])
        finally:
            watcher.terminate()
    names = run_query(database, "SELECT name FROM packages ORDER BY 1").split()
    require(names == ["added-1.0", "other-1.0", "project-1.10"], f"watch --keep latest left {names}")
    print_note("  each change of a mirror reports only its new findings against the baseline build's database")


def benchmark_classes(context: BenchmarkContext) -> None:
    """file classes and versions"""
    with context.isolate_failures():
        check_editions(context.trees["rust"], context.get_database("rust"))
    for check in score_labels, check_mirror:
        with context.isolate_failures(), context.create_temporary_directory() as directory:
            check(context, directory)
