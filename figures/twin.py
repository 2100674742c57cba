"""The twin SVR paper's two figures, and ours on its ranks and on the ridge."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from convexreg import PathSearchCV, TwinSVR, rank_models
from convexreg.losses import Absolute, Huber, Squared
from convexreg.plots import plot_losses, plot_sensitivity
from figures import save
from papers.common import results_of
from papers.twin.experiments import sinc_sample
from papers.twin.models import SCORING

_SINC_TITLES = {
    "sinc 0.15": "Noise N(0, 0.15²)",
    "sinc 1": "Noise N(0, 1)",
    "sinc outliers": "Noise N(0, 0.15²) and 10% outliers",
}
_RANK_TITLES = {
    "clean": "MAE on the benchmarks",
    "noisy": "MAE on the benchmarks, trained with noise N(0, 1)",
    "index shuffled": "MAE on the index, shuffled folds",
    "index forward": "MAE on the index, forward-chaining folds",
}


def draw(folder: Path, suffixes: Sequence[str], results: Path | None = None) -> None:
    results = results or results_of("twin")
    save(_losses(), folder, "figure1-losses", suffixes)
    tuned = pd.read_csv(results / "curves.csv", index_col=["experiment", "x"])
    best = pd.read_csv(results / "best-curves.csv", index_col="x")
    save(_curves(tuned, best), folder, "figure2-sinc", suffixes)
    save(_sensitivity(), folder, "sensitivity", suffixes)
    folds = pd.read_csv(results / "folds.csv", index_col="experiment")
    for name, title in _RANK_TITLES.items():
        ranking = rank_models(folds.loc[name].pivot_table("MAE", "data set", "model"))
        # With so many pairs and so few data sets, Wilcoxon–Holm could never reject.
        figure = ranking.plot(test="nemenyi", title=title)
        save(figure, folder, f"ranks-{name.replace(' ', '-')}", suffixes)


def _losses() -> Figure:
    losses = {
        "ε-insensitive (8), ε = 0.5": Absolute(dead_zone=0.5),
        "Gaussian (12)": Squared(),
        "Huber (14), ε = 0.7": Huber(threshold=0.7),
    }
    return plot_losses(losses)


def _curves(tuned: pd.DataFrame, best: pd.DataFrame) -> Figure:
    shown = [(name, title, tuned.loc[name]) for name, title in _SINC_TITLES.items()]
    shown.append(("sinc outliers", "The same outliers, at the grid points nearest to sinc", best))
    figure = Figure(figsize=(12, 7), layout="constrained")
    panels = figure.subplots(2, 2).ravel()
    for ax, (name, title, fits) in zip(panels, shown, strict=True):
        ax.plot(*sinc_sample(name), ".", color="0.7", markersize=4, label="training rows")
        ax.plot(fits.index, np.sinc(fits.index), color="black", linewidth=1, label="sinc")
        for model, style in zip(fits, ["-", "--", ":", "-."], strict=False):
            ax.plot(fits[model], style, linewidth=1.8, label=model)
        ax.set(title=title, xlabel="x", ylabel="y")
        ax.spines[["top", "right"]].set_visible(False)
    figure.suptitle("Fits to one sample each, tuned by cross-validation except in the last panel")
    handles = panels[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=6, frameon=False)
    return figure


def _sensitivity() -> Figure:
    grid = {
        "ridge": np.logspace(-4, 2, 7),
        "gamma": np.logspace(-3, 3, 7, base=2),
        "C": [0.125, 1.0, 8.0],
        "loss__threshold": [0.1, 0.5, 0.9],
    }
    search = PathSearchCV(TwinSVR(Huber()), grid, scoring=SCORING).fit(*sinc_sample("sinc 0.15"))
    figure = plot_sensitivity(search, list(grid), title="HN-TSVR on sinc with noise N(0, 0.15²)")
    for ax, label in zip(figure.axes, ["ridge", "γ", "C", "Huber threshold"], strict=True):
        ax.set_xlabel(label)
    figure.axes[0].set_ylabel("cross-validated −MAE")
    return figure
