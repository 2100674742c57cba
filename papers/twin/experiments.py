"""Section 5's experiments, and two of ours: outliers, and forecasting the index forwards."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from convexreg import Noise, Outliers, Study, compare_many, corrupt
from convexreg.datasets import Dataset, load_dataset, make_sinc
from papers.common import Run, progress
from papers.twin.models import PAPERS_THREE, QUICK, PreviousClose, Protocol, on_raw_inputs

SINC: dict[str, list[Noise | Outliers]] = {
    "sinc 0.15": [Noise(0.15)],
    "sinc 1": [Noise(1.0)],
    "sinc outliers": [Noise(0.15), Outliers(fraction=0.1, size=2.0, relative=False)],
}
BENCHMARKS = "chwirut slump bodyfat c-peptide auto ozone pyrim triazines wisconsin".split()  # noqa: SIM905
YEARS = [f"sseci-{year}" for year in range(2010, 2016)]
AXIS = np.linspace(-6, 6, 161)
"""Where fits to sinc are drawn, and held against the true curve."""

# The paper does not say so, but the size of its errors shows that these had y scaled to [0, 1].
_UNIT_TARGETS = ("chwirut", "slump", "bodyfat")


@dataclass(frozen=True)
class Experiment:
    models: dict[str, Any]
    datasets: list[Any]
    cv: Any
    corruption: Any = None

    def study(self, run: Run) -> Study:
        return compare_many(
            self.models,
            self.datasets,
            cv=self.cv,
            corruption=self.corruption,
            resume=run.resume,
            n_jobs=run.jobs,
        )


def experiments(quick: bool) -> dict[str, Experiment]:
    return sinc_experiments(quick) | real_experiments(quick)


def sinc_experiments(quick: bool) -> dict[str, Experiment]:
    """Independent groups of noisy training rows and clean test rows."""
    protocol, groups, rows = (QUICK, 2, 40) if quick else (Protocol(), 10, 150)
    clean = make_sinc(2 * groups * rows, noise=0)
    # Test rows come first, or `compare` would take the rows for a time series.
    splits = [(train, test) for test, train in np.arange(len(clean.y)).reshape(groups, 2, rows)]
    found = {}
    for name, corruption in SINC.items():
        matched = protocol.gaussian("GN-TSVR σ", sigma=0.15) if name == "sinc 0.15" else {}
        robust = protocol.robust_fit() if name == "sinc outliers" else {}
        models = on_raw_inputs(protocol.models() | matched | robust)
        found[name] = Experiment(models, [replace(clean, name=name)], splits, corruption)
    return found


def real_experiments(quick: bool) -> dict[str, Experiment]:
    # Three inner folds where the paper has five, which halves the time.
    protocol, folds = (QUICK, 2) if quick else (Protocol(inner_folds=3), 5)
    benchmarks = [_benchmark(name) for name in (["slump", "c-peptide"] if quick else BENCHMARKS)]
    years = [load_dataset(name) for name in (YEARS[:2] if quick else YEARS)]
    if quick:
        years = [replace(year, X=year.X[:60], y=year.y[:60]) for year in years]
    models = protocol.models()
    forecasters = models | on_raw_inputs({"previous close": PreviousClose()})
    return {
        "clean": Experiment(models, benchmarks, folds),
        "noisy": Experiment(models, benchmarks, folds, Noise(1.0)),
        "index shuffled": Experiment(
            forecasters, years, KFold(folds, shuffle=True, random_state=0)
        ),
        "index forward": Experiment(forecasters, years, folds),
    }


def _benchmark(name: str) -> Dataset:
    data = load_dataset(name)
    if name not in _UNIT_TARGETS:
        return data
    return replace(data, y=(data.y - data.y.min()) / np.ptp(data.y))


def sinc_sample(name: str, number: int = 0) -> tuple[Any, Any]:
    """Training rows; by default those of Figure 2."""
    clean = make_sinc(noise=0, seed=2 * number)
    return corrupt(clean.X.to_numpy(), clean.y, SINC[name], random_state=2 * number + 1)


def sinc_curves(quick: bool, jobs: int) -> pd.DataFrame:
    """Each model of Figure 2, tuned on one sample and evaluated along the axis."""
    models, x = (QUICK if quick else Protocol()).models(), AXIS
    curves, shown = {}, [*PAPERS_THREE, "SVR"]
    for name in progress(SINC, "Curves"):
        X, y = sinc_sample(name)  # in random order already, so folds need no shuffle
        searches = {model: models[model].set_params(n_jobs=jobs) for model in shown}
        fits = {model: search.fit(X, y).predict(x[:, None]) for model, search in searches.items()}
        curves[name] = pd.DataFrame(fits, index=pd.Index(x, name="x")).round(4)
    return pd.concat(curves, names=["experiment"])
