"""AutoRegressor, on data whose true function is known."""

import numpy as np
import pytest
from sklearn.base import clone

import convexreg
from convexreg import AutoRegressor
from convexreg.estimators.auto.sizes import sizes_for
from convexreg.numerics import memory


def signal(X):
    return np.sin(2 * X[:, 0]) + X[:, 1]


def data(count, seed=0, noise=0.1):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (count, 4))
    return X, signal(X) + noise * random.normal(size=count)


def rmse(found, wanted):
    return np.sqrt(np.mean((found - wanted) ** 2))


NEW, NEW_Y = data(400, seed=1)


@pytest.fixture(scope="module")
def plain():
    return AutoRegressor().fit(*data(200))


def test_it_finds_the_function_and_the_inputs_that_matter(plain):
    assert plain.certificate_.optimal
    assert (plain.exponent_, plain.rank_, plain.outliers_.sum()) == (1, None, 0)
    assert rmse(plain.predict(NEW), signal(NEW)) < 0.06  # the noise is 0.1
    assert plain.feature_importances_[:2].sum() > 0.95
    on_new_rows = rmse(plain.predict(NEW), NEW_Y)
    assert rmse(plain.held_out_, data(200)[1]) == pytest.approx(on_new_rows, rel=0.15)


def test_held_out_errors_do_not_flatter_on_a_wide_table_of_noise():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(40, 30)), random.normal(size=40)
    model = AutoRegressor().fit(X, y)
    assert rmse(model.held_out_, y) > y.std()  # nothing can be known of these targets
    assert len(model.fit(X[:6], y[:6]).held_out_) == 6


def test_far_rows_get_sane_predictions(plain):
    far = plain.predict([[0, 1e12, 0, 0], [0, -1e300, 0, 0], [0, 1, 1e9, -1e9]])
    assert 2 < far[0] < 4 and -4 < far[1] < -2
    assert far[2] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("rank", [None, 60])
def test_gross_outliers_are_left_out(plain, rank):
    X, y = data(200)
    y[:10] += [1e12, -1e5, 50, 20, -20, 8, -8, 6, -6, 6]
    model = AutoRegressor(rank=rank).fit(X, y)
    assert model.certificate_.optimal
    assert np.flatnonzero(model.outliers_).tolist() == list(range(10))
    assert rmse(model.predict(NEW), NEW_Y) < 1.1 * rmse(plain.predict(NEW), NEW_Y)
    assert model.held_out_[:10] == pytest.approx(signal(X[:10]), abs=0.2)


@pytest.mark.parametrize("shift", [8, 500])
def test_a_small_group_with_a_large_effect_is_signal(shift):
    X, y = data(200)
    X[:, 2] = np.arange(200) < 8
    model = AutoRegressor().fit(X, y + shift * X[:, 2])
    assert not model.outliers_.any()
    assert np.diff(model.predict([[0, 0, 0, 0], [0, 0, 1, 0]])) == pytest.approx(shift, rel=0.05)


@pytest.mark.parametrize("rank", [None, 60])
def test_a_skewed_target_gets_its_logarithm_and_predictions_of_its_mean(rank):
    X, y = data(300, noise=0.5)
    model = AutoRegressor(rank=rank).fit(X, np.exp(y))
    assert model.exponent_ == 0 and not model.outliers_.any()
    means = np.exp(signal(NEW) + 0.5**2 / 2)
    assert model.predict(NEW).mean() == pytest.approx(means.mean(), rel=0.08)
    assert model.predict(100 * NEW).min() > 0


def test_the_logarithm_does_not_hide_an_outlier_among_large_targets():
    X, y = data(200)
    y = np.exp(y)
    row = np.argsort(y)[-12]
    y[row] *= 3.5
    model = AutoRegressor().fit(X, y)
    assert model.exponent_ == 0 and np.flatnonzero(model.outliers_).tolist() == [row]


def test_a_target_that_is_mostly_zero_keeps_its_mean():
    X, _ = data(300)
    random = np.random.default_rng(2)
    y = random.exponential(size=300) * (random.random(300) < 0.15)
    assert AutoRegressor().fit(X, y).predict(NEW).mean() == pytest.approx(y.mean(), rel=0.1)


def test_empty_cells_are_filled_from_their_row_and_count_as_information():
    X, y = data(300)
    X[:, 2] = X[:, 1] + 0.05 * X[:, 2]
    X[::5, 1] = X[::7, 3] = np.nan
    y[::7] += 2
    model = AutoRegressor().fit(X, y)
    rows = [[0, np.nan, 1.5, 0], [0, 1.5, 1.5, np.nan], [0, 1.5, np.nan, 0]]
    assert model.predict(rows) == pytest.approx([1.5, 3.5, 1.5], abs=0.2)
    assert model.feature_importances_.shape == (4,) and model.feature_importances_[3] > 0.1


def test_a_rare_or_new_level_falls_back_on_the_other_inputs(tmp_path):
    X, y = data(240)
    level, effects = np.append(np.arange(239) % 6, 6), np.array([-1, 1, -0.5, 0.5, 0, 0, 0])
    model = AutoRegressor(categories=[range(4, 11)])
    model.fit(np.hstack([X, np.eye(7)[level]]), y + effects[level])
    for indicators, effect in (np.eye(7)[1], 1), (np.eye(7)[6], 0), (np.zeros(7), 0):
        new = np.hstack([NEW, np.tile(indicators, (len(NEW), 1))])
        assert rmse(model.predict(new), signal(NEW) + effect) < 0.2
    new[::3, [1, 5]] = np.nan
    convexreg.save(model, tmp_path / "model")
    assert np.array_equal(convexreg.load(tmp_path / "model").predict(new), model.predict(new))


def test_a_weight_equals_repeating_the_row_in_any_order():
    X, y = data(60)
    X[::4, 0], weights = np.nan, np.arange(60) % 3
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(60), weights))
    weighted = AutoRegressor().fit(X, y, weights)
    assert np.array_equal(weighted.predict(X), clone(weighted).fit(X[rows], y[rows]).predict(X))
    assert np.array_equal(np.isnan(weighted.held_out_), weights == 0)


@pytest.mark.parametrize(
    ("X", "y", "wanted"),
    [
        ([[1.0]], [3.0], 3),
        (NEW[:30], np.full(30, 7.0), 7),
        (NEW[:30], np.zeros(30), 0),
        (np.ones((30, 2)), np.arange(30.0), 14.5),
        (np.full((30, 2), np.nan), np.arange(30.0) - 20, -5.5),
    ],
)
def test_with_nothing_to_learn_it_predicts_the_mean(X, y, wanted):
    assert AutoRegressor().fit(X, y).predict(X) == pytest.approx(wanted, abs=1e-6)


def test_it_finds_two_inputs_among_more_columns_than_rows():
    X = np.random.default_rng(0).normal(size=(260, 100))
    y = 2 * X[:, 3] - X[:, 70]
    assert AutoRegressor().fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.9


def test_sizes_follow_the_rows_the_budget_and_the_memory(monkeypatch):
    monkeypatch.setattr(memory, "available_entries", lambda: 2e9)
    assert sizes_for(5000, 10, None, None).rank is None
    free, hurried = sizes_for(50_000, 10, None, None), sizes_for(50_000, 10, 1, None)
    assert np.all(np.less(hurried, free))
    monkeypatch.setattr(memory, "available_entries", lambda: 3e7)
    for rows in 5000, 50_000:
        assert memory.factor_entries(rows, sizes_for(rows, 10, None, None).rank) < 3e7


@pytest.mark.parametrize(
    ("params", "complaint"),
    [
        ({"categories": [0, 1]}, "list of lists"),
        ({"categories": [[3, 4]]}, "from 0 to 3"),
        ({"categories": [[0, 1]]}, "zeros and at most one 1"),
        ({"budget": 0}, "budget must be a positive"),
    ],
)
def test_bad_parameters_are_named(params, complaint):
    with pytest.raises(ValueError, match=complaint):
        AutoRegressor(**params).fit(NEW, NEW_Y)
