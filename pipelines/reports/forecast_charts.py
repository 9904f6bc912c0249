"""Charts that any forecasting report can show."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from phmodels.forecasting.explanation import Explanation
from pipelines.reports.charts import ACCENT, MUTED, RULE, WIDTH, chart

_MOST_POINTS = 2000


def draw_series(
    axes: Axes, past: pd.Series, ahead: pd.DataFrame, colour: str = ACCENT, label: str = ""
) -> None:
    """Values as a line that breaks at NaN; forecasts dashed, in their interval. Both by period."""
    axes.plot(past.index, past, ".-", color=colour, markersize=3, linewidth=1.3, label=label)
    axes.plot(ahead.index, ahead["forecast"], "--", color=colour, linewidth=1.3)
    axes.fill_between(ahead.index, ahead["low"], ahead["high"], color=colour, alpha=0.16, lw=0)


@chart
def error_by_horizon(errors: pd.DataFrame, champion: str, label: str) -> Figure:
    """`errors` has a row per horizon and a column per candidate."""
    figure = Figure((WIDTH, 3.2), layout="constrained")
    axes = figure.add_subplot(xlabel="Steps ahead", ylabel=label)
    for name, own in errors.items():
        axes.plot(own.index, own, ".-", linewidth=2.6 if name == champion else 1.1, label=name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside right upper")
    return figure


@chart
def importance(explanation: Explanation, unit: str) -> Figure:
    """Each input's mean absolute SHAP value, and beside it every forecast's own."""
    sizes = explanation.importance()[::-1]
    figure = Figure((WIDTH, 0.8 + 0.34 * len(sizes)), layout="constrained")
    bars, swarm = figure.subplots(1, 2, sharey=True, width_ratios=(2, 3))
    bars.bar_label(bars.barh(sizes.index, sizes, 0.6), fmt="{:,.2f}", padding=4, color=MUTED)
    bars.set(xlabel=f"Mean absolute SHAP value ({unit})", xmargin=0.18)
    values, inputs = _sample(explanation)
    jitter = np.random.default_rng(0).uniform(-0.27, 0.27, len(values))
    for row, name in enumerate(sizes.index):
        rank = inputs[name].rank(pct=True).fillna(0.5)
        style = {"cmap": "coolwarm", "vmin": 0, "vmax": 1, "lw": 0, "rasterized": True}
        swarm.scatter(values[name], row + jitter, 6, rank, **style)
    swarm.axvline(0, color=RULE, zorder=0)
    swarm.set_xlabel(f"SHAP value ({unit}); the input is low where blue, high where red")
    for axes in (bars, swarm):
        axes.grid(False)
    return figure


@chart
def dependence(explanation: Explanation, unit: str) -> Figure:
    """Each input's SHAP value against the input, for the twelve that matter most."""
    values, inputs = _sample(explanation)
    varied = (inputs.nunique() > 1) & values.any()
    names = [name for name in explanation.importance().index if varied[name]][:12]
    rows = max(1, math.ceil(len(names) / 4))
    figure = Figure((WIDTH, 2.2 * rows), layout="constrained")
    for index, name in enumerate(names):
        axes = figure.add_subplot(rows, 4, index + 1, xlabel=name)
        axes.axhline(0, color=RULE, zorder=0)
        axes.scatter(inputs[name], values[name], 7, alpha=0.4, lw=0, rasterized=True)
        axes.set_ylabel("" if index % 4 else f"SHAP value ({unit})")
    return figure


def _sample(explanation: Explanation) -> tuple[pd.DataFrame, pd.DataFrame]:
    values = explanation.values.sample(min(_MOST_POINTS, len(explanation.values)), random_state=0)
    return values, explanation.inputs.loc[values.index]
