"""The searches with scikit-learn's folds, containers, routing and failures."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from convexreg import SVR, ConformalRegressor, PathSearchCV, SwarmSearchCV, compare, compare_many
from convexreg.estimators.base import ConvexRegressor
from convexreg.evaluation.pipelines import with_scaling
from convexreg.losses import Pinball
from convexreg.losses.estimands import LeastLoss
from convexreg.search.scoring import Scoring
from convexreg.search.splitting import is_ordered
from tests.common import make_data, make_weights

X, Y = make_data(rows=40)
WEIGHTS, GROUPS, GRID = make_weights(40) + 1, np.arange(40) % 8, {"model__C": [1, 9]}


def scores(search, metric="score"):
    return search.cv_results_[f"mean_test_{metric}"]


@pytest.mark.parametrize("grid", [None, {"gamma": [0.01, 0.1, 3], "C": [0.01, 3]}])
def test_the_default_folds_do_not_mind_sorted_rows(grid):
    rng = np.random.default_rng(0)
    x = np.r_[np.sort(rng.uniform(0, 10, 100)), rng.uniform(0, 10, 300)]
    y = np.exp(-4 * (x - 3) ** 2) + np.exp(-4 * (x - 7) ** 2) + 0.05 * rng.standard_normal(400)
    search = PathSearchCV(SVR(), grid).fit(x[:100, None], y[:100])
    assert search.score(x[100:, None], y[100:]) > 0.85


def test_order_is_seen_in_the_target_and_in_any_kind_of_column():
    towns = pd.DataFrame({"x": X[:, 0], "town": np.repeat(list("cadb"), 10)})
    by_y, by_x = np.argsort(Y), np.argsort(-X[:, 2])
    assert is_ordered(towns, Y)
    assert is_ordered(X[by_y], Y[by_y])
    assert is_ordered(sparse.csr_array(X[by_x]), Y)
    assert is_ordered(np.arange(9.0)[:, None], Y[:9])
    assert not is_ordered(X, Y)
    assert not is_ordered(towns.sample(frac=1, random_state=0), Y)


@pytest.mark.parametrize("cv", [None, 4])
def test_groups_stay_together_without_a_splitter(cv):
    ours = PathSearchCV(with_scaling(SVR()), GRID, cv=cv).fit(X, Y, groups=GROUPS)
    theirs = GridSearchCV(with_scaling(SVR()), GRID, cv=GroupKFold(cv or 5))
    assert scores(ours) == pytest.approx(scores(theirs.fit(X, Y, groups=GROUPS)), rel=1e-3)


def containers(kind):
    columns = dict(zip("abc", X.T, strict=True))
    if kind == "polars":
        polars = pytest.importorskip("polars")
        return polars.DataFrame(columns), polars.Series(Y), polars.Series(WEIGHTS)
    if kind == "pyarrow":
        return pa.table(columns), pa.chunked_array([Y]), pa.array(WEIGHTS)
    return sparse.coo_matrix(X), list(Y), pd.Series(WEIGHTS, index=range(40, 0, -1))


@pytest.mark.parametrize("kind", ["polars", "pyarrow", "sparse"])
def test_any_container_gives_the_same_results(kind, tmp_path):
    def results(X, y, weights):
        search = PathSearchCV(with_scaling(SVR()), GRID, cv=2).fit(X, y, sample_weight=weights)
        bare = PathSearchCV(SVR(), fixed=["C", "epsilon"]).fit(X, y, sample_weight=weights)
        intervals = ConformalRegressor(search, 2).fit(X, y, sample_weight=weights)
        table = compare([search], X, y, cv=2, sample_weight=weights, resume=tmp_path / "file")
        limits = intervals.predict_interval(X)[0]
        return [*scores(search), bare.score(X, y), *limits, *table.summary["RMSE"]]

    assert results(*containers(kind)) == pytest.approx(results(X, Y, WEIGHTS), rel=1e-4)


class Offset(RegressorMixin, BaseEstimator):
    """Fits only if `copies`, with a line for each row, still belongs to y."""

    def __init__(self, C=1):
        self.C = C

    def fit(self, X, y, *, copies, note):
        assert np.array_equal(copies[:, 1, 0], y)
        assert note == "shared"
        self.mean_ = np.mean(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def test_bare_arguments_are_split_with_their_rows_and_reach_the_model():
    given = {"copies": np.tile(Y[:, None, None], (1, 2, 3)), "note": "shared"}
    model = with_scaling(Offset())
    search = PathSearchCV(model, GRID, error_score="raise")
    for wrapper in (
        search,
        SwarmSearchCV(model, GRID, n_particles=2, n_generations=1, error_score="raise"),
        PathSearchCV(TransformedTargetRegressor(make_pipeline(model)), {}, error_score="raise"),
        ConformalRegressor(search),
        ConformalRegressor(GridSearchCV(model, GRID, error_score="raise")),
    ):
        assert wrapper.fit(X, Y, **given).predict(X) == pytest.approx(Y.mean())
    models = [Offset(), search, Ridge()]
    assert not compare(models, X, Y, cv=2, **given).failures
    assert not compare_many(models, {"one": (X, Y, given | {"groups": GROUPS})}, cv=2).failures
    with pytest.raises(TypeError, match="copise"):
        compare(models, X, Y, copise=Y)


def test_a_target_of_several_columns():
    both = np.column_stack([Y, X[:, 0] ** 2])
    ours, theirs = (
        kind(with_scaling(Ridge()), {"model__alpha": [1, 9]}).fit(X, both)
        for kind in (PathSearchCV, GridSearchCV)
    )
    assert scores(ours) == pytest.approx(scores(theirs))
    assert ours.predict(X).shape == (40, 2)
    predictions = np.array([both + 1, both * 2])
    found = Scoring.parse(Ridge(), "neg_mean_absolute_error").of_predictions(
        both, predictions, None
    )
    assert [one["score"] for one in found] == pytest.approx([-1, -np.abs(both).mean()])


def test_a_model_of_several_quantiles_states_its_own_error():
    class Band(SVR):
        def predict(self, X):
            return ConvexRegressor.predict(self, X)[:, None] + [-self.coef0, self.coef0]

        def _estimand(self):
            return LeastLoss((Pinball(0.1), Pinball(0.9)))

    search = PathSearchCV(Band(), {"coef0": [0, 0.3, 9]}).fit(X, Y)
    assert search.best_params_ == {"coef0": 0.3}
    result = compare({"band": search}, X, Y, cv=2)
    assert result.summary["rank"].idxmin() == "band"
    assert result.ranked_by == "pinball 0.1, pinball 0.9"
    with pytest.raises(ValueError, match="one prediction a row"):
        ConformalRegressor(Band()).fit(X, Y)


def test_the_automatic_grid_sees_through_a_target_transform():
    logged = TransformedTargetRegressor(with_scaling(SVR()), func=np.log, inverse_func=np.exp)
    search = PathSearchCV(logged, cv=2, fixed=["gamma", "epsilon"])
    search.fit(X, np.exp(Y), sample_weight=WEIGHTS)
    plain = PathSearchCV(with_scaling(SVR()), cv=2, fixed=["gamma", "epsilon"])
    plain.fit(X, Y, sample_weight=WEIGHTS)
    first = plain.cv_results_["params"][0]["model__C"]
    assert search.cv_results_["params"][0] == {"regressor__model__C": pytest.approx(first)}
    assert search.certificate_.optimal
    assert search.cv_results_["worst_gap"].max() <= 1e-6


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize("wrap", [lambda m: m, with_scaling, TransformedTargetRegressor])
def test_routing_follows_the_requests_as_in_grid_search(routing, wrap):
    model = wrap(SVR().set_fit_request(sample_weight="fitting"))
    scorer = make_scorer(mean_absolute_error).set_score_request(sample_weight="scoring")
    options = {"scoring": {"mae": scorer, "r2": "r2"}, "refit": "mae", "cv": GroupKFold(2)}
    given = {"fitting": WEIGHTS, "scoring": WEIGHTS[::-1] ** 2, "groups": GROUPS}
    ours, theirs = (
        kind(model, {}, **options).fit(X, Y, **given) for kind in (PathSearchCV, GridSearchCV)
    )
    for metric in "mae", "r2":
        assert scores(ours, metric) == pytest.approx(scores(theirs, metric), rel=1e-4)
    expected = theirs.scorer_["mae"](theirs, X, Y, sample_weight=WEIGHTS)
    assert ours.score(X, Y, scoring=WEIGHTS) == pytest.approx(expected, rel=1e-4)
    automatic = PathSearchCV(model, cv=2, fixed=["gamma", "epsilon"])
    assert automatic.fit(X, Y, fitting=WEIGHTS).certificate_.optimal


def test_routing_refuses_what_nobody_asked_for(routing):
    for wrapper in PathSearchCV(SVR(), {}), ConformalRegressor(SVR()):
        with pytest.raises(UnsetMetadataPassedError):
            wrapper.fit(X, Y, sample_weight=WEIGHTS)
        with pytest.raises(TypeError, match="unknown"):
            wrapper.fit(X, Y, unknown=WEIGHTS)


def test_routing_gives_what_bare_names_give():
    def results(model):
        given, folds = {"sample_weight": WEIGHTS, "groups": GROUPS}, GroupKFold(2)
        search = PathSearchCV(with_scaling(model), GRID, cv=folds)
        intervals = ConformalRegressor(search, folds).fit(X, Y, **given)
        table = compare([search, Ridge()], X, Y, cv=2, **given)
        return search, [*intervals.residuals_, *table.summary["RMSE"]]

    _, expected = results(SVR())
    with config_context(enable_metadata_routing=True):
        model = SVR().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        search, found = results(model)
        given = {"sample_weight": WEIGHTS, "groups": GROUPS}
        outer = cross_validate(search, X, Y, cv=KFold(2), params=given, error_score="raise")
    assert found == pytest.approx(expected, abs=1e-4)
    assert np.isfinite(outer["test_score"]).all()


def undefined(model, X, y):
    raise ValueError("undefined here")


@pytest.mark.parametrize("error_score", [np.nan, -7])
def test_one_failing_scorer_leaves_the_others(error_score):
    options = {"scoring": {"bad": undefined, "r2": "r2"}, "refit": "r2", "error_score": error_score}
    with pytest.warns(UserWarning, match="Scoring failed.*undefined here"):
        ours = PathSearchCV(with_scaling(SVR()), GRID, **options).fit(X, Y)
    theirs = GridSearchCV(with_scaling(SVR()), GRID).fit(X, Y)
    assert scores(ours, "r2") == pytest.approx(scores(theirs), rel=1e-3)
    assert ours.score(X, Y) == pytest.approx(theirs.score(X, Y), rel=1e-3)
    np.testing.assert_equal(scores(ours, "bad"), error_score)
    with pytest.raises(ValueError, match="undefined here"):
        ours.set_params(error_score="raise").fit(X, Y)


@pytest.mark.parametrize(
    "model", [SVR(), make_pipeline(OneHotEncoder(), SVR())], ids=["nan", "new"]
)
def test_a_failing_predict_costs_only_its_fold(model):
    towns = (np.arange(40.0) % 4)[:, None]
    towns[39] = np.nan
    folds = [(np.arange(20), np.arange(20, 30)), (np.arange(20), np.arange(30, 40))]
    options = {"cv": folds, "error_score": -7, "refit": False, "return_train_score": True}
    with pytest.warns(UserWarning, match="Scoring failed"):
        ours, theirs = (
            kind(model, {}, **options).fit(towns, Y).cv_results_
            for kind in (PathSearchCV, GridSearchCV)
        )
    for key in "split0_test_score", "split1_test_score", "split1_train_score":
        assert ours[key] == pytest.approx(theirs[key], abs=1e-3)
    assert ours["split1_test_score"] == -7
