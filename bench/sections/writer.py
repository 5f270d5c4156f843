"""The database writer, fed with pre-encoded segments."""

from .context import BenchmarkContext, stream_rates
from .table import MB_PER_SECOND, print_row

SEGMENT_COUNT = 4000


def benchmark_writer(context: BenchmarkContext) -> None:
    """the writer alone, in source bytes per second: blobs, rows, and both"""
    with context.create_temporary_directory() as directory:
        for label, rate in stream_rates("writer", directory / "writer.db", str(context.scale_count(SEGMENT_COUNT))):
            print_row(label, MB_PER_SECOND, rate)
