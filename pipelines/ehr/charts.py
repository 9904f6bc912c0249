"""The EHR report's charts. They show smoothed curves and bins, never a patient."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from phmodels.ehr.scores import auroc, calibration_bins, is_reportable
from pipelines.reports.charts import MUTED, PALETTE, WIDTH, chart

_RESAMPLES = 200


def _roc(axes: Axes, rows: pd.DataFrame, name: str, colour: str) -> None:
    """With a band that holds 95% of resampled curves."""
    label, score = rows["label"].to_numpy(), rows["probability"].to_numpy()
    grid, rng = np.linspace(0, 1, 51), np.random.default_rng(0)
    classes = np.flatnonzero(label), np.flatnonzero(~label)
    draws = [np.concatenate([rng.choice(c, len(c)) for c in classes]) for _ in range(_RESAMPLES)]
    curves = [
        np.interp(grid, *roc_curve(label[at], score[at])[:2])
        for at in [np.arange(len(label)), *draws]
    ]
    area, margin = auroc(label, score)
    axes.plot(grid, curves[0], color=colour, label=f"{name}: {area:.3f} ± {margin:.3f}")
    axes.fill_between(
        grid, *np.quantile(curves[1:], [0.025, 0.975], 0), color=colour, alpha=0.13, lw=0
    )


@chart
def discrimination_and_calibration(rows: pd.DataFrame, division: str | None) -> Figure:
    figure = Figure((WIDTH, 4.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    groups = list(rows.groupby(division, observed=True)) if division else [("everyone", rows)]
    shown = [(str(name), own) for name, own in groups if is_reportable(own)]
    for colour, (name, own) in zip(PALETTE, shown, strict=False):
        _roc(left, own, name, colour)
        bins = calibration_bins(own)
        right.plot(bins["probability"], bins["label"], "o-", color=colour, markersize=4, label=name)
    for axes in (left, right):
        axes.axline((0, 0), slope=1, color=MUTED, linewidth=0.8, linestyle=":")
        axes.xaxis.set_major_formatter("{x:.0%}")
        axes.yaxis.set_major_formatter("{x:.0%}")
    left.set(xlim=(0, 1), ylim=(0, 1), xlabel="Negatives flagged", ylabel="Positives caught")
    left.set_title("ROC curves, with 95% bands")
    left.legend(title="AUROC", loc="lower right", alignment="left")
    right.set(xlabel="Predicted risk", ylabel="Share who were positive")
    right.set_title("Calibration, in bins of equal size")
    return figure
