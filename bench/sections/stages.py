"""The host stages, timed individually."""

from .context import BenchmarkContext, capture_output, generate_corpus, stream_rates
from .table import MB_PER_SECOND, print_row

PEER_LEXERS = {"c": "clang-tokens", "rust": "rustc-tokens"}


def benchmark_language_stages(context: BenchmarkContext, language: str, peer: str) -> None:
    paths = context.list_sources(language)
    peer_rate = None
    with context.isolate_failures():
        peer_rate = float(capture_output(peer, "--time", paths=paths).split()[-2]) * 1e6
    for rank, (stage, rate) in enumerate(stream_rates("cpu", language, paths=paths)):
        if peer_rate and stage.startswith("lex"):  # the engine uses rank 0
            print_row(f"{language}, {stage} / {peer}", MB_PER_SECOND, rate, peer_rate, minimum=None if rank else 4)
        else:
            print_row(f"{language}, {stage}", MB_PER_SECOND, rate)
    with context.create_temporary_directory() as directory:
        (archive,) = generate_corpus(directory / "archives", paths, 1).iterdir()
        for stage, rate in stream_rates("unpack", archive):
            print_row(f"{language}, {stage} .tar.zst", MB_PER_SECOND, rate)


def benchmark_cpu(context: BenchmarkContext) -> None:
    """each stage alone on one thread; the lexers compared with clang's and rustc's"""
    for language, peer in PEER_LEXERS.items():
        with context.isolate_failures():
            benchmark_language_stages(context, language, peer)
