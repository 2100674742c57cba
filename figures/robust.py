"""The robust regression paper's Figures 1–8, the peaks, and the effect of recency weights."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from convexreg.datasets import Dataset
from figures import save
from papers.common import results_of
from papers.robust.experiments import COMPARED_RADII, COUNTRIES, load_series

_GDP, _ENERGY = "GDP per head, 1990 dollars", "energy per head, toe"
_HISTORY_NUMBERS = {"Germany": 1, "USA": 2}
_FIT_NUMBERS = {"Germany": "3-4", "USA": "6", "Switzerland": "7", "Belgium": "8"}
# Fits often coincide, and a solid line would hide those beneath it.
_STYLES = ("-", "--", "-.", ":")


def draw(folder: Path, suffixes: Sequence[str], results: Path | None = None) -> None:
    results = results or results_of("robust")
    for name, figure in _figures(results):
        save(figure, folder, name, suffixes)


def _figures(results: Path) -> Iterator[tuple[str, Figure]]:
    radius, norm, worst, recency, peaks = (
        pd.read_csv(results / f"{name}.csv", index_col="series")
        for name in ("radius", "norm", "worst-case", "recency", "peaks")
    )
    radius = radius[(radius["units"] == "mean") & radius["ε"].isin(COMPARED_RADII)]
    series = {name: load_series(name) for name in COUNTRIES if name in radius.index}
    for name, data in series.items():
        if name in _HISTORY_NUMBERS:
            yield f"figure-{_HISTORY_NUMBERS[name]}-{name.lower()}", _history(name, data)
        figure, (left, right) = _panels(
            2, f"{name}: robust fits by radius ε, and their worst cases"
        )
        _curves(left, data, radius.loc[name], "ε")
        _worst_cases(right, worst.loc[name])
        yield f"figure-{_FIT_NUMBERS[name]}-{name.lower()}", figure
    yield "figure-5-norms", _by_country(series, norm, "norm", "Robust fits by norm")
    yield "recency", _by_country(series, recency, "recency", "Robust fits by recency weight")
    yield "peaks", _peaks(peaks)


def _panels(count: int, title: str) -> tuple[Figure, Any]:
    columns = min(count, 2)
    rows = -(-count // columns)
    figure = Figure(figsize=(5.3 * columns, 0.4 + 3.8 * rows), layout="constrained")
    figure.suptitle(title)
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def _history(name: str, data: Dataset) -> Figure:
    figure, (by_year, by_gdp) = _panels(2, f"{name}: energy and GDP")
    figure.get_layout_engine().set(wspace=0.08)  # two labels of y meet between the panels
    for ax, values, label, colour in [
        (by_year, data.X, _GDP, "C0"),
        (by_year.twinx(), data.y, _ENERGY, "C3"),
    ]:
        ax.plot(values, color=colour)
        ax.set_ylabel(label, color=colour)
    by_year.set_xlabel("year")
    _scatter(by_gdp, data)
    return figure


def _scatter(ax: Axes, data: Dataset) -> None:
    ax.plot(data.X, data.y, ".", color="0.35", markersize=4)
    ax.set(xlabel=_GDP, ylabel=_ENERGY)


def _curves(ax: Axes, data: Dataset, fits: pd.DataFrame, varied: str) -> None:
    _scatter(ax, data)
    x = np.linspace(data.X.to_numpy().min(), data.X.to_numpy().max(), 200)
    curves = fits[[varied, "Q", "α", "β"]].itertuples(index=False)
    for (value, Q, alpha, beta), style in zip(curves, _STYLES, strict=False):
        ax.plot(x, Q * x**2 + 2 * alpha * x + beta, style, label=_label(varied, value))
    ax.legend(frameon=False, loc="lower right")


def _label(varied: str, value: str | float) -> str:
    if isinstance(value, str):
        return f"{value.replace('inf', '∞')} {varied}"
    return f"{varied} = {value:g}"


def _worst_cases(ax: Axes, errors: pd.DataFrame) -> None:
    for (fitted, line), style in zip(errors.groupby("fitted ε"), _STYLES, strict=True):
        (exact,) = ax.plot(
            line["true ε"], line["exact"], style, label=f"fitted with ε = {fitted:g}"
        )
        ax.plot(line["true ε"], line["sampled"], ".", color=exact.get_color())
    ax.set(xlabel="true ε", ylabel="mean square of the worst residuals, toe²")
    ax.legend(frameon=False, title="lines: exact; dots: sampled")


def _by_country(series: dict[str, Dataset], fits: pd.DataFrame, varied: str, title: str) -> Figure:
    figure, axes = _panels(len(series), title)
    for ax, (name, data) in zip(axes, series.items(), strict=False):
        _curves(ax, data, fits.loc[name], varied)
        ax.set_title(name)
    return figure


def _peaks(peaks: pd.DataFrame) -> Figure:
    figure, (place, height) = _panels(2, "Peaks with 90% intervals; the paper's values are grey")
    labels = [f"{name}, ε = {radius:g}" for name, radius in peaks["ε"].items()]
    colours = np.where(peaks["ε"] > 0, "C2", "C0")
    # The paper's values are for the other three countries.
    claimed = np.flatnonzero(~peaks.index.str.startswith("Germany"))
    rows = claimed[0] - 0.5, claimed[-1] + 0.5
    place.vlines(23_000, *rows, color="0.8", linewidth=3, zorder=0)
    height.fill_betweenx(rows, 5.7, 8.5, color="0.9", zorder=0)
    for ax, column, label in [(place, "GDP", _GDP), (height, "toe", _ENERGY)]:
        ax.scatter(peaks[f"peak {column}"], labels, c=colours)
        ax.hlines(labels, peaks[f"{column} low"], peaks[f"{column} high"], colors=colours)
        ax.set_xlabel(label)
        ax.set_ylim(len(labels) - 0.5, -0.5)
    height.tick_params(labelleft=False)
    return figure
