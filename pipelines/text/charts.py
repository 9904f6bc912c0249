"""The text report's charts."""

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pipelines.reports.charts import ACCENT, INK, MUTED, WIDTH, chart

_LONGEST_NAME, _TEXTS_A_POINT = 16, 15


@chart
def confusions(counts: pd.DataFrame) -> Figure:
    """Shaded by each cell's share of its row."""
    figure = Figure((WIDTH, 1.2 + 0.42 * len(counts)), layout="constrained")
    axes, shares = figure.subplots(), counts.div(counts.sum(axis=1), axis=0).fillna(0).to_numpy()
    shades = LinearSegmentedColormap.from_list("share", ["#f6f9fb", ACCENT])
    axes.pcolormesh(shares, cmap=shades, vmin=0, vmax=1, edgecolors="white", linewidth=2)
    for (row, column), count in np.ndenumerate(counts.to_numpy()):
        colour = "white" if shares[row, column] > 0.55 else INK
        axes.text(column + 0.5, row + 0.5, f"{count:,}", ha="center", va="center", color=colour)
    names = [n if len(n) <= _LONGEST_NAME else f"{n[:_LONGEST_NAME]}…" for n in counts.index]
    middles = np.arange(len(counts)) + 0.5
    axes.set_xticks(middles, names, rotation=30 if len(counts) > 6 else 0)
    axes.set_yticks(middles, names)
    axes.set(xlabel="The model's label", ylabel="The text's own label", ylim=(len(counts), 0))
    axes.grid(False)
    axes.spines[:].set_visible(False)
    return figure


@chart
def calibration(probability: pd.Series, right: pd.Series) -> Figure:
    groups = int(np.clip(len(right) // _TEXTS_A_POINT, 1, 10))
    group = (probability.rank(method="first") - 1) * groups // len(right)
    said, found = probability.groupby(group).mean(), right.groupby(group).mean()
    figure = Figure((WIDTH, 3.2), layout="constrained")
    axes, least = figure.subplots(), min(said.min(), found.min(), 0.5) - 0.03
    axes.plot([least, 1], [least, 1], color=MUTED, linestyle=":", label="Perfect calibration")
    axes.plot(said, found, marker="o", label=f"Groups of about {len(right) // groups:,} test texts")
    axes.set(xlabel="The probability that the model gave", ylabel="Labels that were right")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(loc="upper left")
    return figure
