"""A tile map of US states: every state is the same size, so small ones can be read."""

from collections.abc import Mapping

import matplotlib as mpl
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from pipelines.reports.charts import INK, MUTED, WIDTH, chart

_GRID = """
AK .. .. .. .. .. .. .. .. .. ME
.. .. .. .. .. WI .. .. .. VT NH
WA ID MT ND MN IL MI .. NY MA ..
OR NV WY SD IA IN OH PA NJ CT RI
CA UT CO NE MO KY WV VA MD DE ..
.. AZ NM KS AR TN NC SC DC .. ..
.. .. .. OK LA MS AL GA .. .. ..
HI GU .. TX .. .. .. .. FL PR VI
"""
TILES = {
    code: (column, row)
    for row, line in enumerate(_GRID.strip().splitlines())
    for column, code in enumerate(line.split())
    if code != ".."
}


@chart
def state_map(values: Mapping[str, float], label: str) -> Figure:
    figure = Figure((WIDTH, 6.1), layout="constrained")
    axes = figure.add_subplot(xlim=(0, 11), ylim=(8, 0), aspect=0.85)
    axes.axis("off")
    shown = {code: value for code, value in values.items() if code in TILES}
    scale = Normalize(min(shown.values(), default=0), max(shown.values(), default=1))
    size = max(map(abs, shown.values()), default=0)
    digits = 0 if size >= 100 else 1 if size >= 10 else 2
    colours = mpl.colormaps["YlGnBu"]
    for code, (x, y) in TILES.items():
        depth = float(scale(shown[code])) if code in shown else None
        fill = "#f3f5f7" if depth is None else colours(depth)
        ink = MUTED if depth is None else "white" if depth > 0.55 else INK
        axes.add_patch(Rectangle((x + 0.04, y + 0.04), 0.92, 0.92, facecolor=fill))
        number = "no data" if depth is None else f"{shown[code]:,.{digits}f}"
        axes.text(x + 0.5, y + 0.44, code, ha="center", color=ink, weight="bold", size=11)
        axes.text(x + 0.5, y + 0.74, number, ha="center", color=ink)
    legend = figure.colorbar(ScalarMappable(scale, colours), ax=axes, label=label, shrink=0.55)
    legend.outline.set_visible(False)
    return figure
