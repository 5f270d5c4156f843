"""Clusters a tree's near-duplicates with MinHash, as data set pipelines do: 25 bands of 10 rows, unverified.

Usage: minhash_peer.py datasketch|rensa TREE SUFFIX...
"""

import importlib
import re
import sys
from multiprocessing import Pool
from os import sched_getaffinity
from pathlib import Path

BAND_COUNT, BAND_ROWS, NGRAM_LENGTH = 25, 10, 5
COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
TOKEN = re.compile(r"\w+|[^\w\s]")


def compute_bands(path: Path) -> list[int]:
    tokens = TOKEN.findall(COMMENT.sub(" ", path.read_text(errors="replace")))
    ngrams = set(map(" ".join, zip(*(tokens[start:] for start in range(NGRAM_LENGTH))))) or {" ".join(tokens)}
    library = importlib.import_module(sys.argv[1])
    if sys.argv[1] == "rensa":
        minhash = library.RMinHash(num_perm=BAND_COUNT * BAND_ROWS, seed=1)
        minhash.update(list(ngrams))
    else:
        minhash = library.MinHash(num_perm=BAND_COUNT * BAND_ROWS)
        encoded = [ngram.encode() for ngram in ngrams]
        for start in range(0, len(encoded), 4096):  # bounds the size of its intermediate matrix
            minhash.update_batch(encoded[start:start + 4096])
    digest = list(minhash.digest())
    return [hash((start, *digest[start:start + BAND_ROWS])) for start in range(0, len(digest), BAND_ROWS)]


def find_root(parents: list[int], index: int) -> int:
    while parents[index] != index:
        parents[index] = parents[parents[index]]
        index = parents[index]
    return index


def main() -> None:
    paths = [path for path in Path(sys.argv[2]).rglob("*") if path.suffix in sys.argv[3:] and path.is_file()]
    parents = list(range(len(paths)))
    first_files: dict[int, int] = {}
    with Pool(len(sched_getaffinity(0))) as pool:
        for index, bands in enumerate(pool.imap(compute_bands, paths, chunksize=16)):
            for band in bands:
                parents[find_root(parents, index)] = find_root(parents, first_files.setdefault(band, index))
    print(sum(parent != index for index, parent in enumerate(parents)), "duplicates")


if __name__ == "__main__":
    main()
