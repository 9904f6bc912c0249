import numpy as np
import pandas as pd
import pytest

from phmodels.anomaly.candidates import NAIVE, PAPER
from phmodels.anomaly.features import Context
from phmodels.anomaly.generate import inject
from phmodels.anomaly.series import as_series, first_parts
from phmodels.anomaly.settings import AnomalySettings
from phmodels.anomaly.trials import Trials, leaderboard
from tests.phmodels.anomaly.conftest import daily_cycle, stream

pytestmark = pytest.mark.xdist_group("anomaly-models")


def test_a_first_part_ends_before_either_benchmark_starts_to_count():
    rows = pd.concat([stream(np.arange(n), name=str(n)) for n in (3, 209, 1882, 20_000)])
    lengths = first_parts(rows[::-1], AnomalySettings()).groupby("stream")["value"].max() + 1
    assert lengths.to_dict() == {"3": 1, "209": 25, "1882": 225, "20000": 750}


def test_injection_changes_only_its_spans_and_keeps_counts_whole():
    random = np.random.default_rng(0)
    clean = as_series(stream(random.poisson(20, 5000)))
    changed, anomalies = inject(clean, 1000, 200, random)
    inside = np.zeros(5000, bool)
    for _, start, stop in anomalies:
        inside[start:stop] = True
    assert len(anomalies) == 20
    assert not inside[:1000].any()
    assert np.array_equal(changed.values[~inside], clean.values[~inside])
    assert (changed.values != clean.values)[inside].mean() > 0.8
    assert changed.values.min() >= 0
    assert not (changed.values % 1).any()


def test_seasons_are_found_by_the_clock_across_a_gap():
    rows = stream(np.arange(400) % 24).drop(range(380, 391))
    daily, weekly, yearly = Context(as_series(rows), 4).references[-1, -3:]
    assert daily == weekly == 399 % 24
    assert np.isnan(yearly)


def test_trials_count_no_reading_that_was_fitted_on_and_the_network_beats_ears(models):
    starts = [as_series(stream(daily_cycle(500, seed=seed))) for seed in range(3)]
    trials = Trials(starts, AnomalySettings(generated_streams=24))
    assert {len(series.values) for series in trials.fitted} == {300}
    assert {case.first for case in trials.cases if case.origin == "own"} == {300}
    board = leaderboard(pd.concat(trials.run(models[name]) for name in (NAIVE, PAPER)))
    assert list(board.index) == [PAPER, NAIVE]
