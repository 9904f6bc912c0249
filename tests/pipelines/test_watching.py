import numpy as np
import pandas as pd
import pytest

from pipelines.obesity.domain import OBESITY
from pipelines.settings import Settings
from pipelines.step import Step
from pipelines.watching import findings
from pipelines.watching.since import Error, Watched


@pytest.mark.parametrize(("shift", "error", "passed"), [(0, 2.5, True), (2, 2.7, False)])
def test_drift_and_error_past_their_limits_fail_their_checks(
    home, monkeypatch, shift, error, passed
):
    """The error's limit is 1.25 times the backtest's 2, plus the margin of 0.1."""
    before, after = map(pd.DataFrame, np.random.default_rng(0).normal(size=(2, 500, 1)))
    errors = [Error(measure="MAE", outcomes=500, value=error, expected=2, margin=0.1)]
    watched = Watched(before.add_prefix("age"), after.add_prefix("age") + shift, errors)
    found = [row | {"model": "m", "model_version": 1} for row in findings._findings(watched)]
    monkeypatch.setattr(findings, "_judge", lambda *_: found)
    checks = findings.watch(Step(home, "default", Settings()), OBESITY).checks
    assert (checks["input_drift"].passed, checks["real_error"].passed) == (passed, passed)
    assert len(Step(home, "default", Settings()).tables.read(OBESITY.watch)) == 2
