"""Debian source packages, compared with dpkg-source.

To obtain them, enable deb-src and run this in ~/.cache/lexmill-data/debian:

    apt-get source --download-only base-passwd busybox bzip2 cron debianutils dpkg hostname less libmad libxau \\
        libxpm lua5.4 make-dfsg mbr netselect suckless-tools unzip uthash xauth zlib
"""

import hashlib
import statistics
from pathlib import Path

from .context import (
    BenchmarkContext,
    Command,
    MissingPrerequisite,
    make_ingest_command,
    measure_command,
    require,
    run_query,
)
from .table import MILLISECONDS, print_note, print_row

PACKAGE_DIRECTORY = Path.home() / ".cache/lexmill-data/debian"
ROUND_COUNT = 5


def hash_sources(tree: Path) -> dict[str, str]:
    """Returns the SHA-256 of each source in `tree`, by relative path."""
    return {str(path.relative_to(tree)): hashlib.sha256(path.read_bytes()).hexdigest() for path in tree.rglob("*")
            if path.suffix.lower() in (".c", ".h", ".rs") and path.is_file() and not path.is_symlink()
            and ".pc" not in path.parts}


def check_stored_files(database: Path, tree: Path) -> int:
    """Returns the number of files compared. The files of nested archives have no counterpart in `tree`."""
    sql = "SELECT substr(path, instr(path, '/') + 1), sha256 FROM files WHERE path NOT LIKE '%!/%'"
    actual = {path: digest for path, digest in (row.split("\t") for row in run_query(database, sql).splitlines())}
    differences = sorted({path for path, _ in actual.items() ^ hash_sources(tree).items()})
    require(not differences, f"{tree.name}: {len(differences)} files differ from dpkg-source's: {differences[:5]}")
    return len(actual)


def compare_package(context: BenchmarkContext, dsc: Path) -> int:
    ingest_seconds, peer_seconds = [], []
    for _ in range(context.scale_count(ROUND_COUNT)):
        with context.create_temporary_directory() as directory:
            database, tree = directory / "package.db", directory / dsc.stem
            peer = Command(["dpkg-source", "--no-copy", "-x", dsc, tree])
            peer_seconds.append(measure_command(peer).seconds)
            ingest_seconds.append(measure_command(make_ingest_command(database, dsc)).seconds)
            file_count = check_stored_files(database, tree)
    print_row(dsc.stem, MILLISECONDS, statistics.median(ingest_seconds), statistics.median(peer_seconds), maximum=1)
    return file_count


def benchmark_debian(context: BenchmarkContext) -> None:
    """ingest of Debian source packages against dpkg-source -x: equal files, and time"""
    packages = sorted(PACKAGE_DIRECTORY.glob("*.dsc"))
    if not packages:
        raise MissingPrerequisite(f"{PACKAGE_DIRECTORY} contains no .dsc; see bench/sections/debian.py")
    file_counts = []
    for dsc in packages[:context.scale_count(len(packages))]:
        with context.isolate_failures():
            file_counts.append(compare_package(context, dsc))
    print_note(f"  {sum(file_counts)} files of {len(file_counts)} packages equal those of dpkg-source")
