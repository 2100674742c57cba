"""The performance profile of the solver comparison, from its committed runs."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from convexreg.plots.performance_profile import plot_performance_profile
from figures import save
from problems import RESULTS


def draw(folder: Path, suffixes: Iterable[str]) -> None:
    save(plot_performance_profile(pd.read_csv(RESULTS / "runs.csv")), folder, "profile", suffixes)
