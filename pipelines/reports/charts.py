"""The look of every chart, and its way into a page as inline SVG."""

import io
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib as mpl
from cycler import cycler
from markupsafe import Markup
from matplotlib.figure import Figure

INK, MUTED, RULE, ACCENT = "#1d2733", "#66727f", "#dde2e7", "#0f6b8a"
PALETTE = (ACCENT, "#d9772b", "#4a9b5b", "#b8405e", "#7a62b3", "#8c6d3f", "#3aa7b5", "#66727f")
WIDTH = 10.0
"""Inches that fill the page's column."""

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "phflow",
    "text.parse_math": False,  # a dollar sign is a dollar sign
    "font.size": 9.5,
    "text.color": INK,
    "axes.edgecolor": RULE,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=PALETTE),
    "grid.color": "#eef1f4",
    "xtick.color": RULE,
    "ytick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "legend.frameon": False,
}

P = ParamSpec("P")


def chart(draw: Callable[P, Figure]) -> Callable[P, Markup]:
    """Make a function that draws a figure return it as SVG. Matplotlib escapes the text."""

    @wraps(draw)
    def as_svg(*args: P.args, **kwargs: P.kwargs) -> Markup:
        buffer = io.StringIO()
        with mpl.rc_context(_STYLE):
            no_credits = dict.fromkeys(("Date", "Creator", "Format", "Type"))
            draw(*args, **kwargs).savefig(buffer, format="svg", dpi=160, metadata=no_credits)
        svg = buffer.getvalue()
        return Markup(svg[svg.index("<svg") :])

    return as_svg
