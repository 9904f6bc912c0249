from benchmarks.bench_readers import SOURCES
from benchmarks.inputs import WRITERS


def test_every_source_is_benchmarked():
    assert WRITERS.keys() == SOURCES.keys()
