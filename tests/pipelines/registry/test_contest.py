"""Registering and promoting, with a model that does nothing but echo."""

import pandas as pd
import pytest

from data_contracts.contract import Column, Contract
from pipelines.domain import ModelSpec
from pipelines.registry.contest import Contest, crown
from pipelines.settings import Settings
from pipelines.step import Step

SPEC = ModelSpec("echo", "echo_model", "paper", lambda read: None)


class Echo:
    request = reply = Contract("echo", "A word.", (Column("word", "text", "A word"),), ("word",))
    params, requirements = {}, ()

    def predict(self, rows, params):
        return rows

    def example(self):
        return pd.DataFrame({"word": ["hello"]})

    def save(self, folder):
        pass

    @classmethod
    def load(cls, folder):
        return cls()


@pytest.fixture
def hold(home):
    def hold(losses, settings, champions_loss_today=None):
        step = Step(home, "default", Settings(), fingerprint=str(sorted(losses.values())))
        contest = Contest(
            SPEC,
            # The test scores favour the naive baseline, and must not count.
            pd.DataFrame({"mae": [0.1, 5, 5]}, ["naive", "paper", "other"]),
            losses,
            "naive",
            settings,
            fit=lambda candidates: {name: Echo() for name in candidates},
            rerun=champions_loss_today,
            about=lambda candidate: "Echoes.",
        )
        return crown(step, contest).checks["promotion_gate"], step.registry.aliases("echo")

    return hold


def test_worse_settings_are_registered_but_not_promoted(hold):
    _, aliases = hold({"naive": 3, "paper": 2, "other": 1}, {"width": 1})
    assert aliases == {"paper": "1", "other": "2", "champion": "2"}

    verdict, aliases = hold(
        {"naive": 3, "paper": 1.5, "other": 2},
        {"width": 2},
        lambda c, theirs: {("other", 1): 1.4}[c, theirs["width"]],
    )
    assert aliases == {"paper": "3", "other": "2", "champion": "2"}
    assert "phflow promote echo 3" in verdict.description

    # Harder data with the champion's own settings: its old loss is not what must be beaten.
    _, aliases = hold({"naive": 9, "paper": 7, "other": 8}, {"width": 1})
    assert aliases["champion"] == "4"


def test_a_champion_is_rerun_on_this_machines_device_and_yields_if_it_cannot_be(hold):
    def rerun(candidate, theirs):
        asked.append(theirs)
        return Settings.model_validate({"a_setting_of_another_release": 1})

    asked = []
    hold({"naive": 3, "paper": 1, "other": 2}, {"training": {"device": "cuda", "epochs": 9}})
    ours = {"training": {"device": "cpu", "epochs": 2}}
    _, aliases = hold({"naive": 3, "paper": 2, "other": 2.5}, ours, rerun)
    assert asked == [{"training": {"device": "cpu", "epochs": 9}}]
    assert aliases["champion"] == "2"
