"""The anomaly report's charts."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import precision_recall_curve

from phmodels.anomaly.candidates import CANDIDATES
from phmodels.anomaly.trials import NORMAL, average_precision
from pipelines.reports.charts import ACCENT, INK, PALETTE, WIDTH, chart

_ALERT, _COLUMNS = "#c8362f", 700
_ORIGINS = {"own": "In your streams' first parts", "generated": "In made-up streams"}


@chart
def timeline(rows: pd.DataFrame) -> Figure:
    """One stream's readings in their normal range, with its alerts."""
    figure = Figure((WIDTH, 1.75), layout="constrained")
    axes = figure.subplots()
    # Each group of neighbours is drawn by its extremes, which keeps every spike and a small file.
    groups = rows.groupby(np.arange(len(rows)) * _COLUMNS // max(len(rows), _COLUMNS))
    extremes = rows.loc[np.union1d(groups["value"].idxmin(), groups["value"].idxmax())]
    band = groups.agg({"time": "first", "low": "min", "high": "max"})
    axes.fill_between(band["time"], band["low"], band["high"], color=ACCENT, alpha=0.22, lw=0)
    axes.plot(extremes["time"], extremes["value"], color=INK, linewidth=0.6)
    alerts = rows[rows["alert"]]
    axes.scatter(alerts["time"], alerts["value"], 30, _ALERT, edgecolors="white", zorder=3)
    axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=4))
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.margins(x=0.01, y=0.08)
    return figure


@chart
def precision_recall(trials: pd.DataFrame, champion: str) -> Figure:
    figure = Figure((WIDTH, 4.6), layout="constrained")
    origins = [origin for origin in _ORIGINS if (trials["origin"] == origin).any()]
    for axes, origin in zip(figure.subplots(1, 2, sharey=True), [*origins, ""], strict=False):
        if origin:
            _curves(axes, trials[trials["origin"] == origin], champion)
            axes.set_title(_ORIGINS[origin])
        else:
            axes.set_visible(False)
    figure.axes[0].set_ylabel("Precision: alerts that are real")
    return figure


def _curves(axes: Axes, trials: pd.DataFrame, champion: str) -> None:
    for colour, name in zip(PALETTE, CANDIDATES, strict=False):
        rows = trials[trials["candidate"] == name]
        precision, recall, _ = precision_recall_curve(
            rows["kind"] != NORMAL, rows["score"], sample_weight=rows["cases"]
        )
        label, width = (
            f"{name} (AP {average_precision(rows):.2f})",
            2.4 if name == champion else 1.1,
        )
        axes.step(recall, precision, where="post", color=colour, linewidth=width, label=label)
    axes.set(xlim=(0, 1), ylim=(0, 1.03), xlabel="Recall: anomalies found")
    axes.legend(loc="upper left", bbox_to_anchor=(0, -0.16), ncols=2, fontsize=8.5, borderpad=0)
