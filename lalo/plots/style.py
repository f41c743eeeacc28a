"""One look for all figures, and one colour for each class."""

import html
import math
from collections.abc import Iterable, Sequence

import plotly.graph_objects as go

# Okabe and Ito's colours, then Paul Tol's: distinct for colour-blind readers, on light and dark.
# Grey comes last, since it also stands for all other classes.
PALETTE = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00",
    "#999933", "#7a68c9", "#ddcc77", "#aa4499", "#44aa99", "#8c8c8c",
)  # fmt: skip
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "star")
ACCENT, MUTED = "#2f86c5", "#8c8c8c"
MOST_TICKS = 30  # more names along an axis overlap
# Steep at the start, so that a few mistakes show beside a large diagonal.
HEAT = [[0, "rgba(47,134,197,0.04)"], [0.02, "rgba(47,134,197,0.22)"], [1, "rgba(47,134,197,1)"]]


def inks_for(classes: Sequence[int], n_classes: int) -> dict[int, str]:
    """Colours for up to a dozen classes. Where all have room, each keeps its own in every chart."""
    if n_classes <= len(PALETTE):
        return {c: PALETTE[c] for c in classes}
    return dict(zip(classes, PALETTE, strict=False))


def plain(name: object, longest: int = 28) -> str:
    """A user's text for Plotly, which renders HTML tags, ``$`` formulas and ``%{}`` templates."""
    text = " ".join(str(name).split())
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%", "&#37;")


def class_axis(names: Iterable[object]) -> dict:
    """An axis with names at the positions 0, 1, 2, …, so that ``007`` is never read as a number."""
    labels = [plain(name, 16) for name in names]
    every = math.ceil(len(labels) / MOST_TICKS) or 1
    return {
        "tickmode": "array",
        "tickvals": list(range(0, len(labels), every)),
        "ticktext": labels[::every],
        "showgrid": False,
        "zeroline": False,
    }


def styled(figure: go.Figure, height: int = 300, x: str = "", y: str = "") -> go.Figure:
    legend = {"orientation": "h", "yanchor": "bottom", "y": 1.08, "x": 0, "title": None}
    figure.update_layout(height=height, margin={"l": 0, "r": 8, "t": 24, "b": 0}, legend=legend)
    axis = {"automargin": True, "exponentformat": "none"}  # or 0.0005 would be written as 500μ
    return figure.update_xaxes(axis, title=x or None).update_yaxes(axis, title=y or None)
