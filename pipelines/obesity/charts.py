"""The obesity report's charts. `history` and `forecasts` hold the obesity question alone."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from data_contracts.brfss import STRATA
from pipelines.reports.charts import ACCENT, MUTED, PALETTE, WIDTH, chart
from pipelines.reports.forecast_charts import draw_series
from pipelines.reports.state_map import TILES


def _series(axes: Axes, past: pd.DataFrame, ahead: pd.DataFrame, colour: str, label: str) -> None:
    if past.empty:
        return
    values = past.set_index("year")["value"]
    values = values.reindex(range(values.index.min(), values.index.max() + 1))
    draw_series(axes, values, ahead.set_index("year"), colour, label)


@chart
def by_group(history: pd.DataFrame, forecasts: pd.DataFrame) -> Figure:
    """One location: a panel for each way of dividing its adults."""
    figure = Figure((WIDTH, 7.4), layout="constrained")
    for axes, (category, strata) in zip(figure.subplots(2, 3).flat, STRATA.items(), strict=True):
        for colour, (stratum, label) in zip(PALETTE, strata.items(), strict=False):
            past, ahead = (rows[rows["stratum_id"] == stratum] for rows in (history, forecasts))
            _series(axes, past, ahead, colour, label)
        axes.set_title("All adults" if category == "Total" else category)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.yaxis.set_major_formatter("{x:.0f}%")
        if len(axes.lines) > 2:
            columns = 2 if max(map(len, strata.values())) < 12 else 1
            place = {"loc": "upper left", "bbox_to_anchor": (0, -0.09), "borderaxespad": 0}
            axes.legend(ncols=columns, fontsize=8, labelspacing=0.2, **place)
    return figure


@chart
def by_state(history: pd.DataFrame, forecasts: pd.DataFrame) -> Figure:
    """All adults: a small chart for each state, in its place on the map, all on the same scales."""
    figure = Figure((WIDTH, 6.8))
    values = pd.concat([history["value"], forecasts["low"], forecasts["high"]])
    limits = {
        "xlim": (history["year"].min() - 0.5, forecasts["year"].max() + 0.5),
        "ylim": (values.min() - 1, values.max() + 1),
    }
    for code, (x, y) in TILES.items():
        box = ((x + 0.03) / 11, (7.03 - y) / 8, 0.94 / 11, 0.94 / 8)
        axes = figure.add_axes(box, xticks=[], yticks=[], facecolor="#f5f7f9")
        axes.set(**limits)
        axes.spines[:].set_visible(False)
        axes.text(0.06, 0.8, code, transform=axes.transAxes, weight="bold", size=8.5)
        past, ahead = (rows[rows["location"] == code] for rows in (history, forecasts))
        _series(axes, past, ahead, ACCENT, code)
    (first, last), (low, high) = limits.values()
    scales = f"Each tile: {first + 0.5:.0f} to {last - 0.5:.0f}, {low:.0f}% to {high:.0f}%"
    figure.text(0.5, 0.94, scales, ha="center", color=MUTED)
    return figure


@chart
def predicted_against_actual(test: pd.DataFrame) -> Figure:
    """One year ahead, in three panels by how precise the survey is for the series."""
    figure = Figure((WIDTH, 3.6), layout="constrained")
    limits = (0, max(test["actual"].max(), test["forecast"].max()) + 3)
    third = test["spread"].rank(method="first", pct=True).mul(3).clip(upper=2.999).astype(int)
    titles = ("Steadiest third", "Middle third", "Noisiest third")
    for index, axes in enumerate(figure.subplots(1, 3, sharey=True)):
        rows = test[third == index]
        error = (rows["forecast"] - rows["actual"]).abs().mean()
        axes.axline((0, 0), slope=1, color=MUTED, linewidth=0.8)
        axes.scatter(rows["forecast"], rows["actual"], 7, alpha=0.35, lw=0, rasterized=True)
        axes.set(xlim=limits, ylim=limits, xlabel="Forecast (%)")
        axes.set_title(f"{titles[index]}: off by {error:.1f}")
    figure.axes[0].set_ylabel("Published (%)")
    return figure
