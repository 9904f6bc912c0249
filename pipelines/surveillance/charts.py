"""The surveillance report's charts."""

import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from pipelines.reports.charts import PALETTE, WIDTH, chart
from pipelines.reports.forecast_charts import draw_series


@chart
def by_location(past: pd.DataFrame, forecasts: pd.DataFrame, names: dict[str, str]) -> Figure:
    """`past` has a column for each location; `names` picks and titles those to draw."""
    columns = min(len(names), 3)
    rows = -(-len(names) // columns)
    figure = Figure((WIDTH, 3.2 if rows == 1 else 1.9 * rows), layout="constrained")
    for index, (location, name) in enumerate(names.items()):
        ahead = forecasts[forecasts["location"] == location].set_index("date")
        stopped = ahead["stopped"].any()
        title = name[:30] + " (stopped)" * bool(stopped)
        axes = figure.add_subplot(rows, columns, index + 1, title=title)
        draw_series(axes, past[location], ahead, PALETTE[int(stopped)])
        locator = AutoDateLocator(minticks=2, maxticks=5)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))
        axes.locator_params("y", nbins=4)
    return figure
