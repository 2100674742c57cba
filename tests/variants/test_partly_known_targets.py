"""Searches, comparisons and intervals never take a placeholder or a limit for a target."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from convexreg import SVR, ConformalRegressor, PathSearchCV, TableRegressor, compare
from convexreg.variants import CensoredSVR, LaplacianSVR, NuSVR
from tests.common import make_data

X, Y = make_data(40)
MARKED = np.arange(40) % 3 == 0
FOLDS = list(KFold(2).split(X))
GRID = {"C": [1.0]}


def by_hand(model, y, **row_data):
    """Each fold's test rows and their predictions."""
    for train, test in FOLDS:
        cut = {name: values[train] for name, values in row_data.items()}
        yield test, model.fit(X[train], y[train], **cut).predict(X[test])


@pytest.mark.parametrize("placeholder", [np.nan, -999])
def test_a_search_and_an_interval_use_only_the_labelled_rows(placeholder):
    y = np.where(MARKED, Y, placeholder)
    search = PathSearchCV(LaplacianSVR(), GRID, cv=FOLDS, return_train_score=True)
    folds = list(by_hand(LaplacianSVR(C=1.0), y, labelled=MARKED))
    scores = [r2_score(Y[test][MARKED[test]], found[MARKED[test]]) for test, found in folds]
    assert search.fit(X, y, labelled=MARKED).best_score_ == pytest.approx(np.mean(scores), 1e-4)
    assert search.cv_results_["mean_train_score"] > 0.5
    intervals = ConformalRegressor(LaplacianSVR(C=1.0), FOLDS).fit(X, y, labelled=MARKED)
    residuals = Y - np.concatenate([found for _, found in folds])
    np.testing.assert_allclose(intervals.residuals_, residuals[MARKED], atol=1e-4)


def test_a_search_on_very_few_labels():
    labelled = np.isin(np.arange(40), [0, 9, 10, 30])
    model = make_pipeline(StandardScaler(), LaplacianSVR())
    search = PathSearchCV(model, {"laplaciansvr__C": [1.0]}, cv=5)
    search.fit(X, np.where(labelled, Y, np.nan), labelled=labelled)
    assert search.n_splits_ == 3 and -2 < search.best_score_ < 0


def mean_error(model, X, y):
    return -np.abs(model.predict(X) - y).mean()


@pytest.mark.parametrize("scoring", ["neg_mean_absolute_error", mean_error])
def test_a_prediction_beyond_a_censored_row_s_limit_is_no_error(scoring):
    y = Y - 0.3 * MARKED
    errors = [
        np.where(MARKED[test], np.maximum(y[test] - found, 0), np.abs(y[test] - found))
        for test, found in by_hand(CensoredSVR(C=1.0), y, censored=MARKED)
    ]
    search = PathSearchCV(CensoredSVR(), GRID, cv=FOLDS, scoring=scoring)
    assert search.fit(X, y, censored=MARKED).best_score_ == pytest.approx(-np.mean(errors), 1e-4)


def test_a_comparison_judges_every_model_by_the_limits():
    y = Y - 3 * MARKED
    models = {
        name: PathSearchCV(kind(), GRID, cv=2)
        for name, kind in [("ours", CensoredSVR), ("nu", NuSVR)]
    }
    result = compare(models, X, y, cv=FOLDS, censored=MARKED)
    errors = result.folds["MAE"]
    assert "SSR/SST" not in str(result)
    for (train, test), error in zip(FOLDS, errors["mean"], strict=True):
        assert error == pytest.approx(np.mean(np.abs(y[test] - y[train].mean()) * ~MARKED[test]))
    assert errors["ours"].mean() < 0.7 * errors["nu"].mean()


def test_other_models_in_a_comparison_get_only_the_labelled_rows():
    models = {kind.__name__: PathSearchCV(kind(), GRID, cv=2) for kind in (LaplacianSVR, SVR)}
    errors = compare(models, X, np.where(MARKED, Y, np.nan), cv=FOLDS, labelled=MARKED).folds["MAE"]
    for (train, test), error in zip(FOLDS, errors["mean"], strict=True):
        expected = np.abs(Y[test][MARKED[test]] - Y[train][MARKED[train]].mean()).mean()
        assert error == pytest.approx(expected)
    assert (errors < 1).all()


def test_every_score_reads_which_targets_are_censored():
    y = Y - 3 * MARKED
    search = PathSearchCV(CensoredSVR(), GRID, cv=2).fit(X, y, censored=MARKED)
    table = pd.DataFrame(X).add_prefix("x").assign(capped=MARKED * 1)
    options = {"settings": {"C": 1.0, "gamma": 0.3}, "row_data": {"censored": "capped"}}
    tabular = TableRegressor("censored-svr", **options).fit(table, y)
    for model, inputs, given in [
        (search, X, {"censored": MARKED}),
        (search.best_estimator_, X, {"censored": MARKED}),
        (tabular, table, {}),
    ]:
        found = model.predict(inputs)
        expected = r2_score(y, np.where(MARKED, np.minimum(found, y), found))
        assert model.score(inputs, y, **given) == pytest.approx(expected)
        assert expected > 0.9


def test_a_score_leaves_out_the_unlabelled_rows():
    y, weights = np.where(MARKED, Y, -999), np.arange(40.0)
    search = PathSearchCV(LaplacianSVR(), GRID, cv=FOLDS).fit(X, y, labelled=MARKED)
    expected = r2_score(Y, search.predict(X), sample_weight=weights * MARKED)
    for model in search, search.best_estimator_:
        assert model.score(X, y, weights, labelled=MARKED) == pytest.approx(expected)
        assert model.score(X, np.where(MARKED, Y, np.nan), weights) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("kind", "name", "y"),
    [
        (CensoredSVR, "censored", Y - 3 * MARKED),
        (LaplacianSVR, "labelled", np.where(MARKED, Y, -999)),
    ],
)
def test_with_routing_scikit_learn_s_search_scores_as_ours(kind, name, y):
    expected = PathSearchCV(kind(), GRID, cv=FOLDS).fit(X, y, **{name: MARKED}).best_score_
    with config_context(enable_metadata_routing=True):
        for search in GridSearchCV, PathSearchCV:
            model = search(kind().set_fit_request(**{name: True}), GRID, cv=FOLDS)
            assert model.fit(X, y, **{name: MARKED}).best_score_ == pytest.approx(expected, 1e-4)
