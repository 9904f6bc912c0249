import pandas as pd
import pytest

from phmodels.surveillance.forecaster import PanelForecaster, suited_to
from phmodels.surveillance.panel import Panel
from phmodels.surveillance.settings import SurveillanceSettings
from pipelines.surveillance.sample import sample_panel

EDGES = pd.DataFrame(
    {"location": ["district 1", "district 2"], "neighbour": ["district 2", "district 3"]}
).assign(weight=1.0)


def forecaster_of(rows, *candidates, **settings):
    quick = {"window": 20, "horizon": 4, "trees": 5, "training": {"epochs": 1}}
    panel = Panel.of(rows, list(rows["indicator"].unique()))
    suited = suited_to(panel, SurveillanceSettings(**quick | settings))
    return PanelForecaster(panel, panel.adjacency(EDGES), suited, *filter(None, [candidates]))


@pytest.fixture(scope="session")
def rows():
    """Admissions, and a temperature that goes below zero."""
    wide = sample_panel(5, 130)
    wide["temperature"] = 10 - wide["admissions"] ** 0.5
    return wide.melt(["location", "date"], var_name="indicator")
