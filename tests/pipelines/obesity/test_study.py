import re

import pytest

from data_contracts.errors import InputError
from data_contracts.studies import TRIALS
from phmodels.obesity.paper import TEN
from pipelines.obesity import study
from pipelines.obesity.domain import OBESITY
from pipelines.obesity.sample import sample_export
from pipelines.orchestration.refresh import refresh
from pipelines.settings import load_settings
from pipelines.step import Step

pytestmark = pytest.mark.xdist_group("obesity-models")
QUICK = {"obesity": {"training": {"epochs": 1}, "study": {"seeds": 1, "epochs": 1}}}


def test_a_study_needs_features(home):
    with pytest.raises(InputError, match="phflow refresh obesity"):
        study.run(Step(home, "default", load_settings(home)), {})


def test_every_experiment_reaches_the_report_and_none_runs_twice(home, tmp_path, monkeypatch):
    export = sample_export([*TEN, "ID"], range(2017, 2022))
    export = export.query("StratificationID1 in ('OVERALL', 'MALE', 'FEMALE')")
    export.to_csv(tmp_path / "export.csv", index=False)
    sources = {"brfss": str(tmp_path / "export.csv")}
    refresh(home, [OBESITY], sources=sources, offline=True, train=False)
    for variants in ("BASELINES", "SIZES"):
        monkeypatch.setattr(study, variants, getattr(study, variants)[:1])
    step = Step(home, "default", load_settings(home, run=QUICK))
    result, trials = study.run(step, {}), step.tables.contents(TRIALS)

    methods = {row["method"] for row in result.scores}
    assert methods >= {"mlp", "transformer", "+jth", "+sta", "jth-sta", "healthnet", "last-value"}
    page = home.report("obesity_study", "default").read_text()
    leaking = re.findall(r"Leaking: a linear fit</td>\s*<td[^>]*>([\d.]+)", page)
    assert float(leaking[0]) < 0.1 < min(row["mae"] for row in result.scores)
    assert page.count("trained on the ten</td>") == 8
    assert "the paper&#39;s size" in page
    assert study.run(step, {}) == result
    assert step.tables.contents(TRIALS) == trials
