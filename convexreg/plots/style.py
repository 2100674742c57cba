"""What the figures for a paper share: a page's width, and lines that differ in black and white."""

import textwrap
from math import ceil
from typing import TYPE_CHECKING, Any

from convexreg.reports.tables import one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WIDTH = 6.4  # inches, so that the lettering keeps its size between margins of an inch
_TITLE_LETTERS = 66  # across that width
# Okabe and Ito's colours, which colour-blind readers tell apart; their yellow is too faint.
_COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"
_DASHES = "-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1))
_MARKERS = "os^Dv<>PX"


def line_style(number: int, *, marked: bool = False) -> dict[str, Any]:
    """The keywords of `plot` for the line of that number."""
    style = {"color": _COLOURS[number % len(_COLOURS)], "linestyle": _DASHES[number % len(_DASHES)]}
    marks = {"marker": _MARKERS[number % len(_MARKERS)], "markersize": 5, "fillstyle": "none"}
    return style | marks if marked else style


def panels(count: int = 1, across: int = 2, **shared: Any) -> tuple[Figure, list[Axes]]:
    """A figure with that many panels, at most `across` in a row."""
    from matplotlib.figure import Figure

    rows = ceil(count / across)
    columns = ceil(count / rows)
    size = (_WIDTH, 3.6) if count == 1 else (_WIDTH, 0.6 + rows * (2.2 if columns < 3 else 1.8))
    figure = Figure(figsize=size, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for place in range(count, len(axes)):
        axes[place].remove()
        axes[place - columns].tick_params(labelbottom=True)
    for place, ax in enumerate(axes[:count]):
        ax.spines[["top", "right"]].set_visible(False)
        ax.xaxis.label.set_visible(place + columns >= count)
        ax.yaxis.label.set_visible(place % columns == 0)
    return figure, axes[:count]


def label(ax: Axes, x: str, y: str, title: str = "") -> None:
    """Names stay text, where matplotlib would read $…$ as mathematics."""
    ax.set_xlabel(one_line(x), parse_math=False)
    ax.set_ylabel(one_line(y), parse_math=False)
    across = grid.ncols if (grid := ax.get_gridspec()) else 1
    ax.set_title(
        textwrap.fill(one_line(title), _TITLE_LETTERS // across), parse_math=False, size="medium"
    )


def legend(figure: Figure, entries: dict[str, Any], *, below: bool = False) -> None:
    """A legend outside the panels, where it hides nothing."""
    names = list(map(one_line, entries))
    across = max(1, int(_WIDTH // (0.6 + 0.07 * max(map(len, names)))))
    drawn = figure.legend(
        list(entries.values()),
        names,
        loc="outside lower center" if below else "outside right center",
        ncols=ceil(len(names) / ceil(len(names) / across)) if below else 1,
        frameon=False,
        fontsize="small",
        handlelength=2.6,
    )
    for text in drawn.get_texts():
        text.set_parse_math(False)
