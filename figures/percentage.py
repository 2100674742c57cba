"""The percentage-error SVRs against their rivals, and with symmetric kernels."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from figures import label_plainly, save
from papers.common import results_of


def draw(folder: Path, suffixes: Sequence[str], results: Path | None = None) -> None:
    results = results or results_of("percentage")
    folds = pd.read_csv(results / "accuracy-folds.csv")
    accuracy = _paired(folds.rename(columns={"fold": "split"}), "data set", "split", "linear")
    accuracy.suptitle("Percentage losses against plain ones, each tuned on the error shown")
    save(accuracy, folder, "accuracy", suffixes)
    draws = pd.read_csv(results / "symmetry-draws.csv").melt(
        ["function", "metric", "draw"], var_name="model", value_name="error"
    )
    symmetry = _paired(draws, "function", "draw", "log")
    symmetry.suptitle("Each symmetry of the kernel, on an even and an odd function (log scales)")
    save(symmetry, folder, "symmetry", suffixes)


def _paired(errors: pd.DataFrame, setting: str, repeat: str, scale: str) -> Figure:
    """A line for each repeat across the models: repeats differ more than models do."""
    shape = errors["metric"].nunique(), errors[setting].nunique()
    figure = Figure(figsize=(0.5 + 4.2 * shape[1], 0.3 + 3.2 * shape[0]), layout="constrained")
    grid = figure.subplots(*shape, squeeze=False)
    panels = errors.groupby([setting, "metric"], sort=False)
    for ax, ((name, metric), part) in zip(grid.T.flat, panels, strict=True):
        models = part["model"].unique()
        table = part.pivot(index="model", columns=repeat, values="error").loc[models]
        ax.plot(models, table.to_numpy(), ".-", color="0.7", linewidth=0.6)
        ax.plot(models, table.mean(axis="columns"), "o-", color="C3", linewidth=2)
        ax.set(title=f"{setting}: {name}", ylabel=f"test {metric}, %", yscale=scale, xmargin=0.2)
        if scale == "log":
            label_plainly(ax.yaxis)
        ax.tick_params(axis="x", labelsize="small")
    figure.supxlabel(f"A grey line for each {repeat}; the mean is red.")
    return figure
