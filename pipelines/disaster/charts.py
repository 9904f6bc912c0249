"""The disaster report's charts."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.spatial.distance import cdist
from sklearn.metrics import precision_recall_curve

from phmodels.disaster.candidates import PAPER, RISK_NAIVE
from pipelines.reports.charts import ACCENT, INK, MUTED, PALETTE, WIDTH, chart

_SEVERE, _LAND = PALETTE[3], "#e1e6ea"
_CHANCE = LinearSegmentedColormap.from_list("chance", ["#e9b44c", PALETTE[1], _SEVERE, "#4b1a45"])
_CURVES = (
    PAPER,
    "gradient-boosting",
    "logistic",
    "isolation-forest",
    "one-class-svm",
    "autoencoder",
)
UNITED_STATES, WORLD = (-126, -64, 17, 50), (-184, 184, -75, 88)
"""West, east, south and north."""
Extent = tuple[int, int, int, int]


def within(places: pd.DataFrame, extent: Extent) -> pd.Series:
    return places["longitude"].between(*extent[:2]) & places["latitude"].between(*extent[2:])


@chart
def event_map(
    events: pd.DataFrame,
    top: pd.DataFrame,
    land: pd.DataFrame,
    damage: pd.DataFrame,
    extent: Extent,
) -> Figure:
    """`events` come highest priority first; `top` are numbered. Inhabited places draw the land."""
    figure = Figure((WIDTH, 4.5 if extent == WORLD else 5.9), layout="constrained")
    axes = figure.add_subplot(
        xlim=extent[:2], ylim=extent[2:], aspect=1.1 if extent == WORLD else 1.25
    )
    axes.axis("off")
    dots: dict[str, Any] = {"lw": 0, "rasterized": True}
    axes.scatter(land["longitude"], land["latitude"], 3 if extent == WORLD else 14, _LAND, **dots)
    events = events[within(events, extent)].iloc[::-1]
    size = 14 + 280 * events["priority"] / max(events["priority"].max(), 1e-9)
    dots |= {"c": 100 * events["probability"], "cmap": _CHANCE, "vmin": 0}
    drawn = axes.scatter(events["longitude"], events["latitude"], size, **dots)
    sites = damage.loc[within(damage, extent), ["longitude", "latitude"]].round().drop_duplicates()
    if len(sites):
        axes.plot(
            sites["longitude"], sites["latitude"], "x", c=INK, label="Damage mapped by UNOSAT"
        )
        figure.legend(loc="outside lower left")
    top = top.assign(rank=np.arange(len(top)) + 1)[within(top, extent)]
    points = top[["longitude", "latitude"]].to_numpy(float)
    crowded = cdist(points, points) < (extent[1] - extent[0]) / 30
    badge = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none", "alpha": 0.85}
    for _, own in top.groupby(crowded.argmax(1)) if len(top) else ():
        label, at = ", ".join(map(str, own["rank"])), own[["longitude", "latitude"]].iloc[0]
        axes.annotate(
            label, tuple(at), (10, -3), textcoords="offset points", weight="bold", bbox=badge
        )
    legend = figure.colorbar(
        drawn, ax=axes, label="Chance of being severe (%)", shrink=0.6, pad=0.01
    )
    legend.outline.set_visible(False)
    return figure


@chart
def alert_timeline(test: pd.DataFrame, threshold: float) -> Figure:
    figure = Figure((WIDTH, 3.2), layout="constrained")
    axes = figure.add_subplot(
        ylim=(-0.03 * test["probability"].max(), 1.05 * test["probability"].max())
    )
    alert, severe = test["probability"] >= threshold, test["severe"]
    kinds: tuple[tuple[str, pd.Series, dict[str, Any]], ...] = (
        ("No alert, not severe", ~alert & ~severe, {"c": "#c3cbd3"}),
        ("False alarm", alert & ~severe, {"c": ACCENT}),
        ("Missed", ~alert & severe, {"c": _SEVERE, "marker": "x"}),
        ("Severe, alerted", alert & severe, {"c": _SEVERE}),
    )
    size = 22 if len(test) < 1000 else 9
    for label, chosen, style in kinds:
        rows, label = test[chosen], f"{label} ({chosen.sum():,})"
        axes.scatter(rows["time"], rows["probability"], size, label=label, rasterized=True, **style)
    axes.axhline(threshold, color=INK, linewidth=0.8, linestyle="--", label="Alert level")
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    figure.legend(loc="outside lower center", ncols=5)
    return figure


@chart
def precision_recall(test: pd.DataFrame, champion: str) -> Figure:
    """Beside the curves, whether the champion's probabilities came true."""
    figure = Figure((WIDTH, 3.7), layout="constrained")
    curves, calibration = figure.subplots(1, 2, width_ratios=(3, 2))
    for name in dict.fromkeys((champion, *_CURVES)) if test["severe"].any() else ():
        rows = test[test["candidate"] == name]
        precision, recall, _ = precision_recall_curve(
            rows["severe"], rows["score"], drop_intermediate=True
        )
        style = {"linewidth": 2.2, "zorder": 3} if name == champion else {"linewidth": 1}
        curves.plot(recall, precision, drawstyle="steps-post", label=name, **style)
    curves.axhline(test["severe"].mean(), color=MUTED, linestyle=":", linewidth=1, label=RISK_NAIVE)
    curves.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="Recall", ylabel="Precision")
    curves.set_title("Precision and recall")
    figure.legend(loc="outside lower center", ncols=8, fontsize=8.5, columnspacing=1.2)

    own = test[test["candidate"] == champion]
    fifth = own["probability"].rank(method="first", pct=True).mul(5).clip(upper=4.999).astype(int)
    means = own.groupby(fifth)[["probability", "severe"]].mean()
    calibration.axline((0, 0), slope=1, color=MUTED, linewidth=0.8)
    calibration.plot(means["probability"], means["severe"], "o-")
    limits = (0, 1.1 * max(means.max().max(), 0.01))
    calibration.set(xlim=limits, ylim=limits, xlabel="Predicted chance", ylabel="Share severe")
    calibration.set_title("Calibration, by fifths")
    return figure


@chart
def monthly_totals(test: pd.DataFrame, ahead: pd.Series) -> Figure:
    figure = Figure((WIDTH, 2.7), layout="constrained")
    axes, months = figure.add_subplot(ylabel="Events a month"), pd.to_datetime(test["period"])
    axes.bar(months, test["actual"], 22, color="#c3cbd3", label="Recorded")
    axes.plot(months, test["expected"], color=ACCENT, label="Expected the month before")
    axes.plot(pd.to_datetime(ahead.index), ahead, "o--", color=PALETTE[1], ms=4, label="Forecast")
    figure.legend(loc="outside lower center", ncols=3)
    return figure
