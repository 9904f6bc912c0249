from functools import partial

import pandas as pd
import pytest
from scipy import stats

from pipelines.storage.tables import Tables
from pipelines.studies import runner
from pipelines.studies.runner import SEEDS, Study, Trial, hash_imports
from pipelines.studies.statistics import over_seeds, paired


def test_an_interrupted_study_goes_on_and_a_changed_one_starts_again(home):
    calls = []

    def work(seed):
        calls.append(seed)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return pd.DataFrame({"place": ["NA", "007"], "error": [seed / 4, None]})

    def run(inputs="a", width=8):
        trials = [Trial({"seed": seed}, partial(work, seed), {"width": width}) for seed in SEEDS]
        return Study(Tables(home), "test", inputs, "phmodels.metrics").run(trials)

    with pytest.raises(KeyboardInterrupt):
        run()
    rows = run()
    assert calls == [0, 1, 2, 2]
    assert rows.dropna().to_numpy().tolist() == [["NA", 0, 0], ["NA", 0.25, 1], ["NA", 0.5, 2]]
    assert rows["place"][1] == "007"
    pd.testing.assert_frame_equal(run(), rows)
    assert len(calls) == 4
    run(inputs="b"), run(width=16)
    assert len(calls) == 10


def test_the_codes_hash_follows_imports_and_nothing_else(monkeypatch):
    read = []
    monkeypatch.setattr(runner, "hash_file", lambda path: read.append(path.name))
    hash_imports("phmodels.training")
    assert set(read) == {"__init__.py", "training.py", "settings.py", "errors.py"}


def test_intervals_and_tests_agree_with_scipy():
    scores = {"ours": [2.0, 2.2, 2.1], "far": [2.5, 2.8, 2.5], "near": [2.1, 2.1, 2.3]}
    rows = pd.DataFrame(scores | {"same": scores["ours"], "seed": SEEDS})
    rows = rows.melt("seed", var_name="method", value_name="mae")
    assert over_seeds(rows, ["method"], ["mae"]).loc["ours"].tolist() == pytest.approx(
        [2.1, 4.303 * 0.1 / 3**0.5], abs=1e-4
    )
    tests = paired(rows, "mae", "ours")
    theirs = stats.ttest_rel(scores["far"], scores["ours"])
    assert tests.loc["far"].tolist() == pytest.approx(
        [0.5, theirs.confidence_interval().high - 0.5, theirs.pvalue, 3 * theirs.pvalue]
    )
    assert tests["p"]["same"] == 1
