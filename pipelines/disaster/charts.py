"""The disaster report's charts."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import precision_recall_curve

from phmodels.disaster.candidates import PAPER, RISK_NAIVE
from pipelines.reports.charts import ACCENT, INK, MUTED, PALETTE, WIDTH, chart

_SEVERE, _LAND = PALETTE[3], "#d5dbe1"
_CURVES = (
    PAPER,
    "gradient-boosting",
    "logistic",
    "isolation-forest",
    "one-class-svm",
    "autoencoder",
)
_UNITED_STATES, _WORLD = (-162, -62, 15, 66), (-180, 180, -62, 75)


@chart
def event_map(
    events: pd.DataFrame, towns: pd.DataFrame, damage: pd.DataFrame, listed: int
) -> Figure:
    """`events` come highest priority first. The world's towns draw the land."""
    domestic = (events["source"] == "fema").all()
    west, east, south, north = _UNITED_STATES if domestic else _WORLD
    figure = Figure((WIDTH, 5.6 if domestic else 4.1), layout="constrained")
    axes = figure.add_subplot(
        xlim=(west, east), ylim=(south, north), aspect=1.25 if domestic else 1.1
    )
    axes.axis("off")
    dots = {"lw": 0, "rasterized": True}
    axes.scatter(towns["longitude"], towns["latitude"], 9 if domestic else 3, _LAND, **dots)
    events = events.assign(rank=np.arange(len(events)) + 1).dropna(subset="latitude")
    under = events.iloc[::-1]
    drawn = axes.scatter(
        under["longitude"],
        under["latitude"],
        8 + 260 * under["priority"] / max(under["priority"].max(), 1e-9),
        100 * under["probability"],
        cmap="plasma_r",
        vmin=0,
        alpha=0.8,
        **dots,
    )
    sites = damage[["longitude", "latitude"]].round().drop_duplicates()
    sites = sites[sites["longitude"].between(west, east) & sites["latitude"].between(south, north)]
    if len(sites):
        axes.scatter(
            *sites.to_numpy().T, 30, INK, marker="x", lw=1, label="Damage mapped by UNOSAT"
        )
        axes.legend(loc="lower left")
    top = events[events["rank"] <= listed]
    spot = (top[["longitude", "latitude"]] / (east - west) * 25).round()
    for _, own in top.groupby([spot["longitude"], spot["latitude"]]):
        label, at = ", ".join(map(str, own["rank"])), own[["longitude", "latitude"]].iloc[0]
        axes.annotate(label, tuple(at), (9, 7), textcoords="offset points", weight="bold")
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
    kinds = (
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
