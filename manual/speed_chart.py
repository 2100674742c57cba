"""The chart that opens docs/speed.md, from that page's tables: `python -m manual.speed_chart`."""

import re
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from manual import ROOT


def ratios(page: str) -> dict[str, list[float]]:
    """Under each heading, the ratio of every row that has a peer.

    Rows of means are left out, as are those timed against other code of ours.
    """
    found = {}
    for title, section in re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", page, re.M):
        rows = [line.split(" | ") for line in section.splitlines()]
        rows = [row for row in rows if len(row) > 5 and "geometric mean" not in row[0]]
        cells = [row[4] for row in rows if not row[3].startswith("our ")]
        numbers = [re.fullmatch(r"\**([\d.,]+)\**", cell) for cell in cells]
        if values := [float(number[1].replace(",", "")) for number in numbers if number]:
            found[title] = values
    return found


def write(docs: Path) -> None:
    groups = ratios((docs / "speed.md").read_text(encoding="utf-8"))
    figure = Figure(figsize=(8, 1 + 0.36 * len(groups)), layout="constrained")
    axes = figure.subplots()
    for place, values in enumerate(groups.values()):
        heights = place + np.linspace(-0.2, 0.2, len(values))
        colours = ["#0072B2" if value >= 1 else "#D55E00" for value in values]
        axes.scatter(values, heights, s=14, color=colours, alpha=0.7, linewidth=0)
        axes.vlines(np.median(values), place - 0.35, place + 0.35, color="black")
    axes.axvline(1, color="0.4", linestyle=":")
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_yticks(range(len(groups)), list(groups))
    axes.set(ylim=(len(groups) - 0.4, -0.6), xlabel="Times as fast as the best peer")
    medians = axes.secondary_yaxis("right")
    medians.set_ticks(range(len(groups)), [f"{np.median(v):.3g}×" for v in groups.values()])
    medians.set_ylabel("Median")
    figure.savefig(docs / "images" / "speed.png", dpi=120)


if __name__ == "__main__":
    write(ROOT / "docs")
