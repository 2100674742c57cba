import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from convexreg import SVR, TableRegressor, load, save

RBF = {"model": "lssvr", "settings": {"C": 30, "gamma": 1.0}, "folds": 3}
LINEAR = {"model": "lssvr", "settings": {"C": 1e9, "kernel": "linear"}, "folds": 3}
BOTH = pytest.mark.parametrize("options", [{"budget": 1, "folds": 2}, RBF], ids=["auto", "rbf"])


def rmse(a, b):
    return np.sqrt(np.mean((np.asarray(a) - np.asarray(b)) ** 2))


def houses(rows, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"area": random.uniform(50, 200, rows), "town": random.choice(list("ABC"), rows)}
    )
    table["garage"] = np.where(random.random(rows) < 0.3, np.nan, random.uniform(1950, 2020, rows))
    price = 300 + 40 * np.sin(table["area"] / 25) - 80 * table["garage"].isna()
    return table, (price + random.normal(0, 2, rows)).rename("price")


@BOTH
def test_empty_cells_and_strange_values_are_predicted_and_marked(options, tmp_path):
    (X, y), (new, truth) = houses(200), houses(60, seed=1)
    X.loc[0, "town"] = "Rare"
    save(TableRegressor(**options).fit(X, y), tmp_path / "m")
    model = load(tmp_path / "m")
    for town in "A", "Rare", "New":
        found = model.predict_table(new.assign(town=town))
        assert rmse(found["prediction"], truth) < 9
        assert (found["outside"] == "town").all() == (town == "New")
    far = model.predict_table(new.assign(area=1e6))
    assert far["prediction"].between(y.min() - 60, y.max() + 60).all()
    assert set(far["outside"]) == {"area"}
    assert list(model.importances().index) == ["garage", "area", "town"]
    area = model.effect("area")
    assert np.corrcoef(area, np.sin(area.index / 25))[0, 1] > 0.98


@BOTH
def test_intervals_allow_for_what_lies_outside(options, tmp_path):
    random, levels = np.random.default_rng(0), dict(zip("ABCD", [-6, -2, 2, 6], strict=True))
    X = pd.DataFrame(random.random((120, 2)), columns=["x", "idle"]).assign(town=[*levels] * 30)
    y = 10 * X["x"] + X["town"].map(levels) + random.normal(0, 0.3, 120)
    save(TableRegressor(**options).fit(X, y), tmp_path / "m")
    new = pd.DataFrame(
        [(0.5, 0.5, "B"), (2, 0.5, "B"), (9, 0.5, "B"), (0.5, 0.5, "New"), (None, 0.5, "B")],
        columns=X.columns,
    )
    truth = [3, 18, 88, 10, 7]
    found = load(tmp_path / "m").predict_table(new, interval=0.9, quantiles=[0.05, 0.95])
    for lower, upper in ("lower", "upper"), ("quantile_0.05", "quantile_0.95"):
        assert ((found[lower] < truth) & (truth < found[upper])).all()
    widths = found["upper"] - found["lower"]
    assert widths[0] < widths[1:].min() / 3
    lower, upper = load(tmp_path / "m").predict_interval(new[:1].assign(idle=2))
    assert upper - lower < widths[1] / 3


def test_it_is_a_scikit_learn_estimator():
    X, y = houses(90)
    model = TableRegressor(SVR("squared", C=30, gamma=0.3, epsilon=0))
    assert cross_val_score(model, X, y, cv=2).min() > 0.8
    by_name = model.fit(X.assign(price=y), "price").predict(X)
    assert (model.estimator_.C, list(model.feature_names_in_)) == (30, list(X))
    np.testing.assert_allclose(model.fit(X.to_numpy(), y).predict(X.to_numpy()), by_name)


@pytest.mark.parametrize("name", ["patient_id", "Subject"])
def test_a_code_that_repeats_is_the_group(name):
    random = np.random.default_rng(0)
    people = pd.DataFrame(random.normal(size=(500, 3)), columns=list("abc"))
    people = people.assign(y=10 * people["a"] + random.normal(0, 20, 500), **{name: range(500)})
    visits = people.loc[np.repeat(range(80), 4)].assign(y=lambda t: t.y + random.normal(size=320))
    shares = []
    for group in None, False:
        model = TableRegressor(target="y", group=group, **RBF).fit(visits)
        # Under a known code, since a new one would widen the interval by itself.
        limits = model.predict_interval(people[80:].assign(**{name: np.arange(420) % 80}))
        shares.append(people["y"][80:].between(*limits).mean())
        assert ("is the group" in " ".join(model.notes_)) == (group is None)
    assert shares[0] > 0.8 > 0.5 > shares[1]


def test_quantiles_follow_the_noise_and_do_not_cross():
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, 4600)
    X, y = pd.DataFrame({"x": x}), (1 + x**2) * random.lognormal(0, 0.25, 4600)
    found = TableRegressor(**RBF).fit(X[:600], y[:600]).predict_quantiles(X[600:], [0.9, 0.1, 0.5])
    assert (np.diff(found, axis=1, prepend=0) >= 0).all()
    for rows in x[600:] < 4, x[600:] > 7:
        below = (y[600:, None] <= found)[rows].mean(axis=0)
        assert below == pytest.approx([0.1, 0.5, 0.9], abs=0.08)


def test_a_direction_holds_everywhere():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.uniform(0, 3, (80, 3)), columns=list("abc"))
    y = X["a"] - X["b"] + np.sin(3 * X["c"]) + random.normal(0, 0.5, 80)
    free, bound = (
        TableRegressor(**RBF, **given).fit(X, y)
        for given in ({}, {"increasing": "a", "decreasing": "b"})
    )
    new = pd.DataFrame(random.uniform(-1, 4, (100, 3)), columns=list("abc"))
    better = new + random.uniform(0, 0.3, (100, 3)) * [1, -1, 0]
    assert (free.predict(better) - free.predict(new)).min() < -0.01
    assert (bound.predict(better) - bound.predict(new)).min() > -1e-12
    truth = new["a"] - new["b"] + np.sin(3 * new["c"])
    assert rmse(bound.predict(new), truth) < rmse(free.predict(new), truth)


@pytest.mark.parametrize("options", [LINEAR, {"model": "robust"}], ids=["linear", "quadratic"])
def test_coefficients_are_in_the_units_of_the_data(options):
    X = pd.DataFrame(np.random.default_rng(0).uniform(100, 900, (30, 2)), columns=["a", "b"])
    curved = options["model"] == "robust"
    y = 5 + 2 * X["a"] - 3 * X["b"] + curved * 0.01 * X["a"] * (X["a"] + 2 * X["b"])
    expected = {"intercept": 5, "a": 2, "b": -3} | (
        {"a²": 0.01, "a × b": 0.02, "b²": 0} if curved else {}
    )
    assert dict(TableRegressor(**options).fit(X, y).coefficients()) == pytest.approx(
        expected, abs=1e-3
    )


def test_a_search_on_a_target_without_noise_stops_sooner_on_a_smaller_budget():
    X = pd.DataFrame({"x": np.linspace(0, 1, 60)})
    short, long = (TableRegressor("lssvr", budget=b).fit(X, X["x"] ** 2).tuned_ for b in (3, 3000))
    assert 100 * short["C"] < long["C"]


def test_row_data_reach_a_declared_model_and_are_no_inputs():
    x = np.linspace(0, 10, 40)
    table = pd.DataFrame({"x": x, "y": np.minimum(x, 6), "capped": np.where(x > 6, "yes", "no")})
    options = {"settings": {"kernel": "linear", "C": 100}, "row_data": {"censored": "capped"}}
    model = TableRegressor("censored-svr", **options).fit(table, "y")
    assert model.predict(pd.DataFrame({"x": [9.0]})) == pytest.approx([9], abs=1e-3)


@BOTH
@pytest.mark.parametrize(
    "growth", [lambda t: 100 + 4 * t, lambda t: 100 * 1.025**t], ids=["line", "exp"]
)
@pytest.mark.parametrize("lags", [None, [1, 12]])
def test_a_forecast_keeps_the_trend(growth, lags, options):
    step = np.arange(108)
    y = growth(step) + 20 * np.sin(step * np.pi / 6) + np.random.default_rng(0).normal(0, 3, 108)
    X = pd.DataFrame({"month": pd.date_range("2010-01-31", periods=108, freq="ME")})
    found = TableRegressor(time="month", lags=lags, **options).fit(X[:96], y[:96]).forecast(12)
    assert list(found["month"]) == list(X["month"][96:])
    assert rmse(found["prediction"], y[96:]) < 0.5 * rmse(y[84:96], y[96:])


def test_a_curved_effect_of_a_drifting_input_is_no_trend():
    day, random = np.arange(400), np.random.default_rng(0)
    heat = 10 * np.cos(day * np.pi / 250) + random.normal(0, 3, 400)
    y = 50 + np.maximum(heat - 8, 2 * (8 - heat)) + random.normal(0, 0.3, 400)
    X = pd.DataFrame({"day": day, "heat": heat})
    model = TableRegressor(time="day").fit(X[:270], y[:270])
    assert rmse(model.predict(X[270:]), y[270:]) < 0.6


def test_intervals_widen_as_a_random_walk_does_even_across_missing_rows():
    table = pd.DataFrame(
        {"day": range(600), "y": np.random.default_rng(0).normal(size=600).cumsum()}
    )
    model = TableRegressor(time="day", lags=1, **LINEAR).fit(table, "y")
    lower, upper = model.predict_interval(pd.DataFrame({"day": [600, 615]}))
    assert upper - lower == pytest.approx(2 * 1.645 * np.sqrt([1, 16]), rel=0.25)


def test_a_panel_is_forecast_series_by_series_on_working_days(tmp_path):
    random, days = np.random.default_rng(0), pd.bdate_range("2024-01-01", periods=65)
    week = np.tile([1.0, 1.3, 0.8, 1.1, 0.7], 13)
    table = pd.concat(
        pd.DataFrame({"day": days, "shop": name, "sold": size * week * random.normal(1, 0.02, 65)})
        for name, size in {"North": 50, "South": 400, "West": 3000}.items()
    ).assign(takings=lambda t: 3 * t["sold"])
    past = table[table["day"] < days[60]].sample(frac=0.95, random_state=0)
    options = {"time": "day", "group": "shop", "horizon": 5, "budget": 1, "folds": 2}
    save(TableRegressor(**options).fit(past, "sold"), tmp_path / "m")
    model = load(tmp_path / "m")
    found = model.forecast().merge(table[table["day"] >= days[60]], on=["shop", "day"])
    assert len(found) >= 14
    np.testing.assert_allclose(found["prediction"], found["sold"], rtol=0.1)
    assert "'takings': it is not known ahead" in " ".join(model.notes_)
    steps = model.errors_by_step()
    assert list(steps.index) == [1, 2, 3, 4, 5]
    assert (steps["model"] < steps["naive-1"])[:4].all()
