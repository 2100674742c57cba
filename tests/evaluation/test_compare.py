import csv
import io
import json
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneGroupOut,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

from convexreg import Comparison, PathSearchCV, TwinSVR, compare
from convexreg.evaluation.comparison.result import Record
from convexreg.evaluation.metrics import METRICS
from convexreg.registry import CATALOGUE, Entry
from convexreg.variants import NuSVR

ROWS = 48
random = np.random.default_rng(0)
X = random.normal(size=(ROWS, 2)) * [1, 100]
y = 5 + np.sin(2 * X[:, 0]) + random.normal(0, 0.1, ROWS)
FOLDS = KFold(3, shuffle=True, random_state=0)
MSE = "neg_mean_squared_error"


def column(comparison, model, name="MSE"):
    return comparison.folds.loc[model, name].to_numpy()


def test_agrees_with_a_nested_loop_written_by_hand():
    grid = {"model__C": [0.5, 8], "model__gamma": [0.1, 1]}
    pipeline = Pipeline([("scale", StandardScaler()), ("model", TwinSVR())])
    result = compare({"ours": PathSearchCV(pipeline, grid, cv=3, scoring=MSE)}, X, y, cv=3)
    for record, (train, test) in zip(result.records, FOLDS.split(X), strict=False):
        search = GridSearchCV(pipeline, grid, cv=FOLDS, scoring=MSE).fit(X[train], y[train])
        pair = y[test], search.predict(X[test])
        expected = {
            "MAE": metrics.mean_absolute_error(*pair),
            "RMSE": metrics.root_mean_squared_error(*pair),
            "SSE/SST": 1 - metrics.r2_score(*pair),
            "r": np.corrcoef(*pair)[0, 1],
            "MAPE": 100 * metrics.mean_absolute_percentage_error(*pair),
        }
        assert {name: record.metrics[name] for name in expected} == pytest.approx(expected)
        assert {f"model__{name}": v for name, v in record.params.items()} == search.best_params_
        assert search.best_estimator_[-1].certificate_.gap <= record.worst_gap <= 1e-6
    linear = -cross_val_score(LinearRegression(), X, y, cv=FOLDS, scoring=MSE)
    assert result.summary.loc["linear", "MSE"] == pytest.approx(linear.mean())
    assert result.summary.loc["linear", "MSE std"] == pytest.approx(linear.std(ddof=1))
    means = [np.mean((y[test] - y[train].mean()) ** 2) for train, test in FOLDS.split(X)]
    assert_allclose(column(result, "mean"), means)


def test_test_rows_reach_neither_scaling_nor_tuning():
    split = [(np.arange(12, ROWS), np.arange(12))]
    wild_X, wild_y, weights = X.copy(), y.copy(), np.ones(ROWS)
    wild_X[0], wild_y[0] = 1e6, 1e6
    wild = compare("twin", wild_X, wild_y, cv=split, inner_cv=3).records[0]
    assert wild.params == compare("twin", X, y, cv=split, inner_cv=3).records[0].params
    weights[0] = 0
    ignored = compare("twin", wild_X, wild_y, cv=split, inner_cv=3, sample_weight=weights)
    by_hand = make_pipeline(StandardScaler(), TwinSVR(**wild.params)).fit(X[12:], y[12:])
    expected = metrics.mean_squared_error(y[1:12], by_hand.predict(X[1:12]))
    assert column(ignored, "twin") == pytest.approx([expected], rel=1e-4)


def test_tunes_only_what_the_user_left_at_its_default():
    models = [TwinSVR(C=[1, 2], gamma=0.5), make_pipeline(MinMaxScaler(), TwinSVR(C=1, ridge=1))]
    result = compare(models, pd.DataFrame(X), pd.Series(y), cv=3, inner_cv=2)
    assert set(column(result, "TwinSVR", "params")[0]) == {"ridge"}
    chosen = column(result, "TwinSVR-2", "params")[0]
    assert set(chosen) == {"twinsvr__gamma"}
    assert not hasattr(models[0], "certificate_")
    train, test = next(FOLDS.split(X))
    predicted = models[1].set_params(**chosen).fit(X[train], y[train]).predict(X[test])
    assert column(result, "TwinSVR-2")[0] == pytest.approx(np.mean((predicted - y[test]) ** 2))


@pytest.mark.parametrize(
    ("model", "tuned"),
    [
        (TwinSVR(C=1, ridge=0.1), {"gamma"}),
        (TwinSVR(C=None, gamma="scale").set_params(ridge=0.1), {"C"}),
        (NuSVR(1.0, 0.5), {"gamma"}),
        (TwinSVR(**TwinSVR(C=1, gamma=1.0).get_params()), {"ridge"}),
    ],
)
def test_a_value_that_was_given_is_kept_even_if_it_is_the_default(model, tuned):
    result = compare({"m": model}, X, y, cv=[next(FOLDS.split(X))], inner_cv=2)
    assert set(column(result, "m", "params")[0]) == tuned


def test_other_estimators_are_scaled_and_weighted_inside_the_folds():
    weights = np.arange(ROWS) % 3 + 1.0
    scaled_ridge = make_pipeline(StandardScaler(), Ridge())
    models = {
        "plain": Ridge(30),
        "search": GridSearchCV(Ridge(), {"alpha": [30]}),
        "piped search": PathSearchCV(scaled_ridge, {"ridge__alpha": [30]}),
    }
    result = compare(models, X, y, cv=3, sample_weight=weights)
    expected = []
    for train, test in FOLDS.split(X):
        scaled = StandardScaler().fit(X[train], sample_weight=weights[train]).transform(X)
        predicted = Ridge(30).fit(scaled[train], y[train], weights[train]).predict(scaled[test])
        expected.append(np.average((predicted - y[test]) ** 2, weights=weights[test]))
    for name in models:
        assert_allclose(column(result, name), expected)


def rows_seen(**options):
    """The training and test rows of every fit, inner or outer."""
    seen = []

    class Spy(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            self.rows_ = X[:, 0]
            return self

        def predict(self, X):
            seen.append((self.rows_, X[:, 0]))
            return np.zeros(len(X))

    search = GridSearchCV(make_pipeline(FunctionTransformer(), Spy()), {}, cv=3)
    compare([search], np.arange(ROWS)[:, None], y, **options)
    return seen


@pytest.mark.parametrize(("cv", "fits"), [(2, 2 * 3), (LeaveOneGroupOut(), 4 * 4)])
def test_groups_stay_together_in_inner_folds_too(cv, fits):
    groups = np.array(list("abcd") * (ROWS // 4))
    seen = rows_seen(cv=cv, groups=groups)
    assert len(seen) == fits
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in seen)


def test_time_ordered_folds_get_forward_chaining_inner_folds_with_the_same_gap():
    seen = rows_seen(cv=TimeSeriesSplit(2, gap=2))
    assert [test.min() - train.max() for train, test in seen] == [3] * 8


def test_a_precomputed_kernel_is_sliced_both_ways():
    kernel, fixed = rbf_kernel(X[:, :1], gamma=1), {"C": 1, "ridge": 0.01}
    result = compare({"K": TwinSVR(kernel="precomputed", **fixed)}, kernel, y, cv=3)
    direct = cross_val_score(TwinSVR(gamma=1, **fixed), X[:, :1], y, cv=FOLDS, scoring=MSE)
    assert_allclose(column(result, "K"), -direct, rtol=1e-3)
    assert list(result.summary.index) == ["K", "mean"]


def test_a_failure_on_one_fold_is_said_and_loses_nothing_else():
    class Fussy(LinearRegression):
        def fit(self, X, targets):
            if y[0] not in targets:
                raise RuntimeError("needs row 0")
            return super().fit(X, targets)

    with pytest.warns(FitFailedWarning, match="Fussy failed on 1 of 3 folds.*needs row 0"):
        result = compare([Fussy()], X, y, cv=3)
    completed = pd.isna(column(result, "Fussy", "error"))
    assert list(result.summary["failed folds"]) == [1, 0, 0]
    expected = column(result, "linear")[completed].mean()
    assert result.summary.loc["Fussy", "MSE"] == pytest.approx(expected)
    assert "needs row 0" in repr(result)


def test_the_seed_decides_the_folds():
    first, again, other = (compare([Ridge()], X, y, cv=2, random_state=s) for s in (1, 1, 2))
    assert list(column(first, "Ridge")) == list(column(again, "Ridge"))
    assert list(column(first, "Ridge")) != list(column(other, "Ridge"))


def test_catalogue_entries_choose_their_data_and_follow_the_scoring(monkeypatch):
    def prefer_large_ridge(model, X, y):
        return model[-1].ridge

    for name in list(CATALOGUE):
        monkeypatch.delitem(CATALOGUE, name)
    odd = Entry(lambda: TwinSVR(C=1, gamma=1), "", needs_positive_y=True)
    for name, entry in {
        "odd": odd,
        "a": Entry(Ridge, ""),
        "b": Entry(Ridge, "", default=False),
    }.items():
        monkeypatch.setitem(CATALOGUE, name, entry)
    options = {"cv": 2, "inner_cv": 2, "scoring": prefer_large_ridge}
    positive, signed = (compare(None, X, targets, **options) for targets in (y, y - 5))
    assert list(positive.summary.index) == ["odd", "a", "linear", "mean"]
    assert positive.records[0].params["ridge"] > 1e6
    assert list(signed.summary.index) == ["a", "linear", "mean"]
    assert signed.summary[["MAPE", "RMSPE"]].isna().all(axis=None)
    assert "MAPE" not in repr(signed)
    with pytest.raises(ValueError, match="positive"):
        compare(["odd"], X, y - 5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"models": ["twins"]}, "twin-absolute"),
        ({"models": []}, "empty"),
        ({"models": [TwinSVR]}, "instance"),
        ({"models": [TwinSVR(kernel="precomputed")]}, "square"),
        ({"models": [TwinSVR(kernel="precomputed"), "twin"]}, "separately"),
        ({"y": np.append(y[1:], np.nan)}, "y contains NaN"),
        ({"y": y[1:]}, "inconsistent"),
        ({"cv": 1}, "folds"),
        ({"cv": []}, "cv"),
        ({"inner_cv": 1}, "inner_cv"),
        ({"scoring": "best"}, "scoring"),
        ({"sample_weight": -y}, "negative"),
    ],
)
def test_bad_input_is_refused_before_any_fit(changes, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"models": ["twin"], "X": X, "y": y} | changes)


def made_up(scores):
    """Every metric but r has the given value on each fold; None stands for a failure."""
    return Comparison(
        tuple(
            Record(
                name,
                fold,
                dict.fromkeys(METRICS, value or np.nan) | {"r": np.nan},
                {"C": np.float32(2), "kernel": rbf_kernel},
                seconds=1.0,
                worst_gap=np.nan,
                error=None if value else "broke",
            )
            for name, values in scores.items()
            for fold, value in enumerate(values)
        )
    )


def test_ranks_share_ties_follow_each_metrics_ideal_and_put_failures_last():
    result = made_up({"b": [0.1, 0.5], "a": [0.9, 0.5], "c": [0.2, None]})
    assert result.summary["rank"].to_dict() == {"b": 1.25, "a": 2.25, "c": 2.5}
    assert result.ranks["SSR/SST"].to_dict() == {"b": 2.25, "a": 1.25, "c": 2.5}
    assert result.ranks["r"].isna().all()
    with pytest.raises(FrozenInstanceError):
        result.records = ()


@pytest.mark.parametrize("scale", [1e-9, 1e-2, 1, 1e5, 1e12])
def test_text_fits_80_columns_and_keeps_the_numbers(scale):
    result = made_up({"model": [scale, 3 * scale]})
    mean, spread = map(float, result.cells().loc["model", "MAE"].split("±"))
    assert (mean, spread) == pytest.approx((2 * scale, 2**0.5 * scale), rel=0.02, abs=0)
    assert max(map(len, repr(result).splitlines())) <= 80
    assert result.cells(["r"]).loc["model", "r"] == "–"


def test_json_is_strict():
    content = json.loads(made_up({"a": [1.0, None]}).to_json(), parse_constant=pytest.fail)
    assert content["summary"][0]["MAE"] == 1
    assert content["summary"][0]["r"] is None
    assert content["records"][0]["params"]["C"] == 2
    assert content["records"][1]["error"] == "broke"


def test_names_stay_text_in_every_format(tmp_path):
    name = r"=a|*b* <i> $\bad$ 5%_&"
    result = made_up({name: [1.0, 2.0], "[x]\ny": [2.0, 3.0]})
    assert [row[0] for row in csv.reader(io.StringIO(result.to_csv()))][1:] == [f"'{name}", "[x] y"]
    as_html = r"=a|*b* &lt;i&gt; $\bad$ 5%_&amp;</t"
    assert as_html in MarkdownIt().enable("table").render(result.to_markdown())
    assert as_html in result._repr_html_()
    latex = result.to_latex()
    assert (
        r"=a\textbar{}{*}b{*} \textless{}i\textgreater{} \$\textbackslash{}bad\$ 5\%\_\&" in latex
    )
    assert "\n{[}x] y" in latex
    figure = result.plot(tmp_path / "plot.svg", ["MAE"], title=name)  # mathtext would refuse \bad
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == [name, "[x] y"]
    assert list(figure.axes[0].lines[0].get_xdata()) == [1, 2, 2, 3]
