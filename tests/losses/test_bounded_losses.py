"""Losses that are not convex: a fit is stationary, and says no more than that."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.metrics.pairwise import rbf_kernel

from convexreg import SVR, PathSearchCV, TwinSVR, load, save, solve
from convexreg.cli import main
from convexreg.losses import Correntropy, Huber, Linex, Pinball, Truncated
from convexreg.solvers.certificate import certify
from tests.common import assert_close, make_data

X, CLEAN = make_data(60, noise=0.1)
Y = CLEAN + 3 * (np.arange(60) % 5 == 0)
MODELS = {
    "l2": SVR,
    "l1": lambda loss: SVR(loss, penalty="l1"),
    "rank": lambda loss: SVR(loss, rank=10, epsilon=0),
    "constrained": lambda loss: SVR(loss, constraints=lambda f: [cp.diff(f(X[:3])) >= 0]),
    "twin": TwinSVR,
    "twin fit": lambda loss: TwinSVR(fit_loss=loss),
}


def test_values_follow_the_formulas():
    r = np.array([-1e200, -2, 0, 0.3, 1e4])
    assert Truncated(Linex(), 1.0)(r) == pytest.approx([1, 1, 0, np.exp(0.3) - 1.3, 1])
    bend = 4 * (1 - np.exp(-(np.array([np.inf, 1.9, 0, 0.2, np.inf]) ** 2) / 8))
    assert Correntropy(2.0, dead_zone=0.1)(r) == pytest.approx(bend)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("loss", ["correntropy", "truncated", Truncated("logcosh")], ids=str)
def test_the_objective_never_rises_and_no_optimum_is_claimed(name, loss):
    found = solve(MODELS[name](loss).model(X, Y))
    certificate = found.certificate
    assert certificate.stationary and certificate.stationarity <= 1e-6
    assert (certificate.optimal, certificate.bound) == (False, "none")
    assert (certificate.dual, certificate.gap) == (-np.inf, np.inf)
    assert (np.diff(certificate.objectives) <= 0).all()
    assert certificate.objectives[0] > certificate.objectives[-1] == certificate.primal
    assert certify(found.model, found.point).stationary


@pytest.mark.parametrize("solver", ["native", "clarabel"])
@pytest.mark.parametrize(
    ("loss", "formula"),
    [
        (Correntropy(0.4), lambda r: 0.16 * (1 - np.exp(-(r**2) / 0.32))),
        (Truncated("squared", 0.3), lambda r: np.minimum(r**2 / 2, 0.3)),
    ],
)
def test_a_local_search_of_the_formula_finds_nothing_lower(loss, formula, solver):
    factor = np.linalg.cholesky(rbf_kernel(X, gamma=0.5))
    fitted = SVR(loss, C=4, epsilon=0, gamma=0.5, solver=solver).fit(X, Y)
    b = fitted.intercept_[0]
    start = np.append(b, np.linalg.solve(factor, fitted.predict(X) - b))

    def objective(v):
        return v[1:] @ v[1:] / 2 + 4 * formula(Y - factor @ v[1:] - v[0]).sum()

    assert fitted.certificate_.solver == solver
    assert fitted.certificate_.primal == pytest.approx(objective(start), rel=1e-9)
    assert fitted.certificate_.primal == pytest.approx(minimize(objective, start).fun, rel=1e-5)


def test_a_perturbed_point_is_not_stationary():
    found = solve(SVR("correntropy").model(X, Y))
    assert not certify(found.model, found.point._replace(w=1.02 * found.point.w)).stationary
    with pytest.raises(ValueError, match="not convex"):
        found.model.primal()


def test_shifted_targets_are_ignored_where_the_absolute_loss_leans_towards_them():
    rng = np.random.default_rng(0)
    x, grid = rng.uniform(-4, 4, (400, 1)), np.linspace(-4, 4, 200)[:, None]
    y = np.sinc(x[:, 0]) + 0.1 * rng.normal(size=400) + (rng.random(400) < 0.3)

    def error(loss):
        return np.abs(SVR(loss, gamma=1.0).fit(x, y).predict(grid) - np.sinc(grid[:, 0])).mean()

    assert max(error("correntropy"), error("truncated")) < 0.5 * error("absolute")


@pytest.mark.parametrize("name", ["l2", "l1", "twin fit"])
@pytest.mark.parametrize("loss", ["correntropy", "truncated"])
def test_an_absurd_target_changes_nothing(name, loss):
    mild, absurd = (np.where(np.arange(60) == 7, size, CLEAN) for size in (1e3, 1e15))
    fits = [MODELS[name](loss).fit(X, y) for y in (mild, absurd)]
    assert fits[1].certificate_.stationary
    assert_close(fits[1].predict(X), fits[0].predict(X), 1e-9)


def test_resolved_defaults_reproduce_the_fit_and_are_saved(tmp_path):
    fitted = SVR(Truncated("huber")).fit(X, Y)
    again = SVR(fitted.loss_, C=fitted.C_, epsilon=fitted.epsilon_).fit(X, Y)
    np.testing.assert_array_equal(again.predict(X), fitted.predict(X))
    save(fitted, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert (loaded.loss, loaded.loss_) == (fitted.loss, fitted.loss_)
    assert loaded.certificate_ == fitted.certificate_


def test_a_search_tunes_the_limit_and_the_inner_loss():
    grid = {"loss__limit": [0.2, 99.0], "loss__loss__threshold": [0.5, 1.0]}
    search = PathSearchCV(SVR(Truncated(Huber())), grid, cv=3, scoring="neg_median_absolute_error")
    best = search.fit(X, Y).best_params_
    assert search.best_estimator_.loss == Truncated(Huber(best["loss__loss__threshold"]), 0.2)
    assert not Truncated(Pinball(0.9)).aims_at_centre


def test_a_loss_that_leaves_out_most_rows_warns():
    with pytest.warns(UserWarning, match="leaves out"):
        SVR(Correntropy(1e-3), epsilon=0).fit(X, Y)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Correntropy(0), "width"),
        (lambda: Truncated(limit=-1), "limit"),
        (lambda: Truncated("correntropy"), "convex loss"),
        (lambda: Truncated("hubber"), "one of"),
    ],
)
def test_bad_parameters_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_the_command_line_claims_no_optimum(tmp_path, capsys):
    pd.DataFrame({"x": X[:, 0], "y": Y}).to_csv(table := tmp_path / "table.csv", index=False)
    settings = ["loss=correntropy", "loss__width=0.8", "C=2", "gamma=0.5", "epsilon=0"]
    options = [part for setting in settings for part in ("--set", setting)]
    main(["fit", str(table), "--target", "y", "--model", "svr", *options])
    printed = capsys.readouterr().out
    assert "stationary: within" in printed and "a better fit may exist" in printed
    assert "optimal" not in printed and "dual" not in printed


def test_least_squares_steps_share_one_factor_and_end_where_fresh_ones_do():
    x, y = make_data(720, columns=2, noise=0.1)
    model = SVR("correntropy", epsilon=0).model(x, y + (np.arange(720) % 5 == 0))
    shared, fresh = solve(model), solve(model, method="cholesky")
    assert (shared.certificate.method, fresh.certificate.method) == ("reused factor", "cholesky")
    assert shared.certificate.primal == pytest.approx(fresh.certificate.primal, rel=1e-5)


@pytest.mark.parametrize("loss", ["correntropy", "truncated"])
def test_a_narrow_peak_is_kept_and_lone_outliers_are_not(loss):
    rng = np.random.default_rng(1)
    x = rng.uniform(-3, 3, (200, 1))
    truth = np.sin(x[:, 0]) + 3 * np.exp(-(((x[:, 0] - 1) / 0.2) ** 2))
    y = truth + 0.1 * rng.normal(size=200) + 3 * (np.arange(200) % 20 == 0)
    assert np.abs(SVR(loss, gamma=20).fit(x, y).predict(x) - truth).max() < 0.4
