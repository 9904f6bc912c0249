from benchmarks.inputs import WRITERS
from pipelines.domains import SOURCES


def test_every_source_is_benchmarked():
    assert WRITERS.keys() == SOURCES.keys()
