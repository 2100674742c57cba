"""Whether a flat fit to sinc with outliers is the model's doing or the tuning's.

Every point of the paper's grid gets two errors: the cross-validated one by which tuning chooses,
and the one against the true curve, which no tuning can see.
"""

import numpy as np
import pandas as pd
from sklearn.base import clone

from convexreg import PathSearchCV
from convexreg.numerics.linalg import Array
from papers.common import Run, progress
from papers.twin.experiments import AXIS, sinc_sample
from papers.twin.models import PAPERS_THREE, QUICK, Protocol

# A kernel wider than this cannot follow sinc's peak, which is 2 wide at its foot.
_WIDEST_CURVED = 4


def choices(run: Run) -> pd.DataFrame:
    """A row per sample and model. Sample 0 is that of Figure 2."""
    models = (QUICK if run.quick else Protocol()).models()
    rows = {}
    for sample in progress(range(1 if run.quick else 20), "Tuning against the truth"):
        X, y = sinc_sample("sinc outliers", sample)
        for name in PAPERS_THREE:
            search = clone(models[name]).set_params(refit=False, n_jobs=run.jobs)
            rows[sample, name] = _chosen_and_best(search, X, y)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["sample", "model"])


def summary(by_sample: pd.DataFrame) -> pd.DataFrame:
    """How often each model is tuned flat, and how much perfect tuning would gain."""
    flat = by_sample[["chosen width", "best width"]] > _WIDEST_CURVED
    by_model = by_sample.join(flat.add_suffix(" flat")).groupby(level="model", sort=False)
    return by_model.agg(
        **{
            "samples": ("chosen MAE", "size"),
            "tuned flat": ("chosen width flat", "sum"),
            "best is flat": ("best width flat", "sum"),
            "chosen MAE": ("chosen MAE", "mean"),
            "best MAE": ("best MAE", "mean"),
        }
    )


def best_curves(run: Run) -> pd.DataFrame:
    """On the sample of Figure 2, each model at the grid point that is nearest to the truth."""
    models, (X, y) = (QUICK if run.quick else Protocol()).models(), sinc_sample("sinc outliers")
    fits = {}
    for name in PAPERS_THREE:
        best = _against_the_truth(models[name], X, y).best_params_
        fits[name] = (
            clone(models[name].estimator).set_params(**best).fit(X, y).predict(AXIS[:, None])
        )
    return pd.DataFrame(fits, index=pd.Index(AXIS, name="x")).round(4)


def _against_the_truth(search: PathSearchCV, X: Array, y: Array) -> PathSearchCV:
    """The search with one fold, which trains on the whole sample and tests on the true curve."""
    rows = np.arange(len(y) + len(AXIS))
    judge = clone(search).set_params(cv=[(rows[: len(y)], rows[len(y) :])], refit=False)
    return judge.fit(np.r_[X, AXIS[:, None]], np.r_[y, np.sinc(AXIS)])


def _chosen_and_best(search: PathSearchCV, X: Array, y: Array) -> dict[str, float]:
    tuned = pd.DataFrame(search.fit(X, y).cv_results_)
    by_fold = -tuned.filter(regex=r"^split\d+_test_score").to_numpy()
    judge = _against_the_truth(search, X, y)
    true_errors = -judge.cv_results_["mean_test_score"]
    found = {}
    for label, point in ("chosen", search.best_index_), ("best", judge.best_index_):
        found[f"{label} width"] = tuned["param_gamma"][point] ** -0.5
        found[f"{label} MAE"] = true_errors[point]
        found[f"{label} CV MAE"] = by_fold[point].mean()
    differences = pd.Series(by_fold[judge.best_index_] - by_fold[search.best_index_])
    return found | {"standard error of the CV difference": differences.sem()}
