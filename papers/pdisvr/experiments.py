"""The three examples. Each comparison gives a row per model and repeat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.base import clone

from convexreg import compare
from convexreg.datasets import Dataset, load_dataset
from convexreg.evaluation.comparison.nested import arrange
from convexreg.numerics.linalg import Array
from papers.common import Run, progress
from papers.pdisvr.models import KERNELS, MIXED, MODELS, Swarm, tuned_models
from papers.pdisvr.synthetic import BEYOND, MANY_WITHIN, SPLIT, WITHIN, Spoil, clean_data

_SEED = 0


@dataclass(frozen=True)
class Plan:
    swarm: Swarm
    repeats: int
    kernels: tuple[str, ...]
    noise_levels: tuple[float, ...]
    outliers: tuple[str, ...]
    datasets: tuple[str, ...]
    outer_folds: int


FULL = Plan(
    Swarm(particles=20, generations=20, folds=3),
    repeats=10,
    kernels=KERNELS,
    noise_levels=(0.1, 0.5, 1, 3, 6, 10),
    outliers=(BEYOND, WITHIN, MANY_WITHIN),
    datasets=("auto", "cpus", "slump", "yacht"),
    outer_folds=5,
)
QUICK = Plan(Swarm(3, 1, 2), 2, ("rbf",), (0.1, 10), (BEYOND, WITHIN), ("sinc", "diabetes"), 2)


def noise_sweep(plan: Plan, run: Run) -> pd.DataFrame:
    parts = {k: _synthetic(Spoil(k), plan, run) for k in progress(plan.noise_levels, "Noise")}
    return pd.concat(parts, names=["k"])


def outlier_example(plan: Plan, run: Run) -> pd.DataFrame:
    kinds = progress(plan.outliers, "Outliers")
    parts = {kind: _synthetic(Spoil(1, kind), plan, run) for kind in kinds}
    return pd.concat(parts, names=["outliers"])


def real_data(plan: Plan, run: Run) -> pd.DataFrame:
    parts = {
        name: _compared(load_dataset(name), plan.kernels, plan.swarm, run, cv=plan.outer_folds)
        for name in progress(plan.datasets, "Real data")
    }
    return pd.concat(parts, names=["data set"])


def outlier_weights(outliers: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    """Each training row's weight in the Gaussian models, as `outlier_example` tuned them."""
    data, parts = clean_data(), {}
    X = data.X.iloc[SPLIT[0]]
    searches = tuned_models("rbf", data, plan.swarm)
    del searches["SVR"]
    chosen = outliers["params"].to_dict()
    for kind in BEYOND, WITHIN:
        for repeat, y in enumerate(_training_targets(Spoil(1, kind), plan)):
            table = X.assign(y=y).set_axis(range(1, len(y) + 1))
            for name, search in searches.items():
                pipeline = clone(search.estimator)
                pipeline[-1].set_params(**chosen[kind, "rbf", name, repeat])
                table[name] = pipeline.fit(X, y)[-1].weights_
            parts[kind, repeat] = table
    return pd.concat(parts, names=["outliers", "repeat", "row"])


def _training_targets(spoil: Spoil, plan: Plan) -> list[Array]:
    """Those that `compare` draws for each repeat."""
    data = clean_data()
    runs, _ = arrange(
        ["svr"], data.X, data.y, inner_cv=2, scoring=None, seed=_SEED, **_draws(spoil, plan)
    )
    return list({run.fold.number: run.fold.targets for run in runs}.values())


def _draws(spoil: Spoil, plan: Plan) -> dict[str, Any]:
    return {"cv": [SPLIT], "repeats": plan.repeats, "corruption": spoil}


def _synthetic(spoil: Spoil, plan: Plan, run: Run) -> pd.DataFrame:
    return _compared(clean_data(), plan.kernels, plan.swarm, run, **_draws(spoil, plan))


def _compared(
    data: Dataset, kernels: Sequence[str], swarm: Swarm, run: Run, **options: Any
) -> pd.DataFrame:
    parts = {}
    options |= {"random_state": _SEED, "resume": run.resume, "n_jobs": run.jobs}
    for kernel in (*kernels, MIXED):
        models = tuned_models(kernel, data, swarm)
        result = compare(models, data.X, data.y, **options)
        parts[kernel] = result.folds[["MSE", "r", "support_vectors", "worst_gap", "params"]]
    mksvr = parts.pop(MIXED)
    tables = {kernel: pd.concat([part, mksvr]).loc[list(MODELS)] for kernel, part in parts.items()}
    return pd.concat(tables, names=["kernel"])
