"""Scalp maps, and the other charts of the EEG report."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from scipy.interpolate import RBFInterpolator

from phmodels.eeg.electrodes import SITES
from pipelines.reports.charts import ACCENT, INK, WIDTH, chart

_EDGE = 85
"""Degrees from the top of the head to the rim of a map."""
_PIXELS = 96


def _scalp(axes: Axes, values: pd.Series, limit: float, named: bool = False) -> Any:
    """Seen from above, the nose up. The colour between sites is interpolated."""
    down, around = np.array([SITES[site][:2] for site in values.index]).T
    places = (down / _EDGE * np.array([np.sin(np.radians(around)), np.cos(np.radians(around))])).T
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, _PIXELS)] * 2), -1)
    field = RBFInterpolator(places, values, kernel="linear")(grid.reshape(-1, 2))
    field = field.reshape(_PIXELS, _PIXELS)
    style: dict[str, Any] = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit, "origin": "lower"}
    image = axes.imshow(field, extent=(-1, 1, -1, 1), interpolation="none", **style)
    image.set_clip_path(axes.add_patch(Circle((0, 0), 1, fill=False, color=INK, linewidth=0.8)))
    axes.plot([-0.12, 0, 0.12], [0.99, 1.12, 0.99], color=INK, linewidth=0.8)
    axes.scatter(places[:, 0], places[:, 1], s=3, color=INK)
    for site, (x, y) in zip(values.index if named else (), places, strict=False):
        axes.text(x, y + 0.04, site, ha="center", size=8)
    axes.set(xlim=(-1.05, 1.05), ylim=(-1.05, 1.15))
    axes.axis("off")
    return image


@chart
def power_maps(contrasts: Mapping[str, pd.DataFrame]) -> Figure:
    """A row of maps for each contrast, which is sites by bands in decibels."""
    figure = Figure((WIDTH, 1.65 * len(contrasts)), layout="constrained")
    limit = max(0.1, *(own.abs().to_numpy().max() for own in contrasts.values()))
    for row, (title, own) in zip(
        figure.subfigures(len(contrasts), squeeze=False)[:, 0], contrasts.items(), strict=True
    ):
        row.suptitle(title, x=0, ha="left", size=10.5, weight="bold")
        every = row.subplots(1, own.shape[1])
        for axes, band in zip(every, own, strict=True):
            image = _scalp(axes, own[band], limit)
            axes.set_title(str(band), loc="center", size=9, weight="normal")
        row.colorbar(image, ax=every, label="dB", pad=0.01, aspect=10)
    return figure


@chart
def counted(sites: pd.Series, others: Sequence[pd.Series]) -> Figure:
    figure = Figure((WIDTH, 3.1), layout="constrained")
    head, *rest = figure.subplots(
        1, 1 + len(others), width_ratios=[1.4] + [1] * len(others), gridspec_kw={"wspace": 0.1}
    )
    figure.colorbar(_scalp(head, sites, 1.5 * sites.abs().max() + 1e-3, named=True), shrink=0.7)
    head.set_title("Channels")
    for axes, own in zip(rest, others, strict=True):
        axes.barh(own.index, own, color=ACCENT, height=0.6)
        axes.set(title=own.name, xlabel="log-odds", ylim=(len(others[0]) - 0.5, -0.5))
        axes.grid(False)
    return figure
