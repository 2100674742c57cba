"""The performance profiles of the solver comparison, from its committed runs."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from convexreg.plots.performance_profile import plot_performance_profile
from figures import save
from problems import RESULTS
from problems.catalogue import FAMILIES

_FIGURES = {
    "built-in": ("profile", "the built-in models", ""),
    "variants": ("profile-variants", "convexreg.variants", "; a dual's time includes its primal's"),
}


def draw(folder: Path, suffixes: Sequence[str]) -> None:
    runs = pd.read_csv(RESULTS / "runs.csv")
    for family, (name, subject, remark) in _FIGURES.items():
        own = runs[runs["problem"].isin(FAMILIES[family])]
        figure = plot_performance_profile(own)
        figure.suptitle(f"{own['problem'].nunique()} instances of {subject}{remark}")
        figure.supxlabel(
            "Higher is better. A problem that a solver does not take counts as unsolved.",
            size="medium",
        )
        save(figure, folder, name, suffixes)
