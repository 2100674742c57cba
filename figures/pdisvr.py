"""The PDISVR paper's Figures 3–7, and its tables as pictures."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from figures import label_plainly, save
from papers.common import results_of
from papers.pdisvr.models import MODELS
from papers.pdisvr.synthetic import OUTLIER_ROWS

_COLOURS = dict(zip(MODELS, ("C3", "C0", "C2", "C7", "C1"), strict=True))
_MARKERS = dict(zip(MODELS, "osD^x", strict=True))


def draw(folder: Path, suffixes: Sequence[str], results: Path | None = None) -> None:
    results = results or results_of("pdisvr")

    def table(name: str) -> pd.DataFrame:
        return pd.read_csv(results / f"{name}.csv")

    for kernel, part in table("noise").groupby("kernel"):
        save(_noise_sweep(part, kernel), folder, f"noise-{kernel}", suffixes)
    save(_weights(table("weights-first-repeat")), folder, "weights", suffixes)
    outliers = _errors(table("outliers-folds"), "outliers", "noise draw", "Outliers in training")
    save(outliers, folder, "outliers", suffixes)
    save(_errors(table("real-folds"), "data set", "fold", "Real data"), folder, "real", suffixes)


def _noise_sweep(means: pd.DataFrame, kernel: str) -> Figure:
    figure = Figure(figsize=(9, 6.5), layout="constrained")
    # r crowds against 1, where a log scale of its shortfall keeps the lines apart.
    means = means.assign(shortfall=1 - means["r"])
    panels = {
        "shortfall": "1 − mean r",
        "r sd": "standard deviation of r",
        "MSE": "mean MSE",
        "MSE sd": "standard deviation of MSE",
    }
    levels = means["k"].unique()
    for ax, (column, label) in zip(figure.subplots(2, 2).flat, panels.items(), strict=True):
        for model, line in means.groupby("model", sort=False):
            # With a linear kernel r does not vary, and its spread is only rounding.
            values = line[column].where(line[column] > 1e-12)
            style = {"color": _COLOURS[model], "marker": _MARKERS[model], "fillstyle": "none"}
            ax.loglog(line["k"], values, label=model, **style)
        ax.set(xlabel="noise k", ylabel=label)
        ax.set_xticks(levels, [f"{k:g}" for k in levels])
        ax.minorticks_off()
    figure.legend(handles=figure.axes[0].lines, loc="outside lower center", ncols=len(MODELS))
    title = f"Test error by training noise: {kernel} kernel (MKSVR keeps its own)"
    if kernel == "linear":
        title += "\nStraight fits share one r, so four models coincide in r and have no spread"
    figure.suptitle(title)
    return figure


def _weights(weights: pd.DataFrame) -> Figure:
    models, kinds = weights.columns.intersection(MODELS), weights.groupby("outliers", sort=False)
    figure = Figure(figsize=(13, 6), layout="constrained")
    grid = figure.subplots(len(kinds), 1 + len(models), squeeze=False)
    for (data, *axes), (kind, rows) in zip(grid, kinds, strict=True):
        colours = ["C3" if row in OUTLIER_ROWS else "0.6" for row in rows["row"]]
        data.scatter(rows["x"], rows["y"], c=colours, s=14)
        data.set(xlabel="x", ylabel="y", title=f"Outliers: {kind}")
        for ax, model in zip(axes, models, strict=True):
            ax.vlines(rows["row"], 0, rows[model], colors=colours, linewidth=0.7)
            ax.scatter(rows["row"], rows[model], c=colours, s=14)
            ax.set(xlabel="training row", ylabel="weight", title=model, ylim=(-0.05, 1.05))
    figure.suptitle(
        "Weights with the Gaussian kernel, on the first noise draw; the outliers are red"
    )
    return figure


def _errors(folds: pd.DataFrame, setting: str, dot: str, title: str) -> Figure:
    shape = folds["kernel"].nunique(), folds[setting].nunique()
    figure = Figure(figsize=(2.5 + 2.8 * shape[1], 1.1 + 2 * shape[0]), layout="constrained")
    grid = figure.subplots(*shape, sharey=True, squeeze=False)
    panels = folds.groupby([setting, "kernel"], sort=False)
    for ax, ((name, kernel), part) in zip(grid.T.flat, panels, strict=True):
        for model, errors in part.groupby("model", sort=False)["MSE"]:
            ax.plot(errors, [model] * len(errors), "o", color=_COLOURS[model], alpha=0.45)
            ax.plot(errors.mean(), model, "|", color="0.1", markersize=14)
        ax.set(title=f"{name}, {kernel}", xscale="log", ylim=(len(MODELS) - 0.5, -0.5))
        label_plainly(ax.xaxis)
        ax.tick_params(axis="x", labelsize="small")
    figure.suptitle(f"{title}, by kernel (MKSVR keeps its mixed kernel in every row)")
    figure.supxlabel(
        f"test MSE, each panel on its own log scale: a dot per {dot}, a bar at the mean"
    )
    return figure
