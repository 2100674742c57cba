import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn import svm
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

from convexreg import MAPESVR, RMSPESVR, SVR, CertificationError, solve
from convexreg.kernels import Mixed
from convexreg.models.svr.base import SVRPoint
from convexreg.numerics import thresholds
from convexreg.solvers import certify
from convexreg.solvers.lp_svr.simplex import nearest_basis, simplex
from convexreg.solvers.ramp_qp import active_set
from convexreg.solvers.ramp_qp.working_set import exchange_blocks
from convexreg.solvers.svr.dual_methods import as_ramp_qp
from tests.common import (
    KERNELS,
    LOSSES,
    assert_close,
    make_data,
    make_weights,
    optimal_value,
)

X, Y = make_data(rows=60)
NEW = make_data(seed=1)[0]
PSVR = json.loads(
    (Path(__file__).parents[1] / "fixtures" / "psvr.json").read_text(encoding="utf-8")
)


@pytest.mark.parametrize("fit", PSVR["fits"], ids=lambda fit: f"{fit['loss']}-{fit['symmetry']}")
def test_agreement_with_psvr(fit):
    model = MAPESVR(epsilon=fit["epsilon_percent"]) if fit["loss"] == "mape" else RMSPESVR()
    symmetry = None if fit["symmetry"] == "none" else fit["symmetry"]
    model.set_params(C=fit["C"], gamma=0.5 / fit["kernel"]["sigma"] ** 2, symmetry=symmetry)
    model.fit(PSVR["X"], PSVR["y"])
    np.testing.assert_allclose(model.predict(PSVR["X_new"]), fit["predictions"], atol=1e-3)
    assert model.intercept_[0] == pytest.approx(fit["intercept"], abs=1e-3)


@pytest.mark.parametrize("rows", [60, 900])
@pytest.mark.parametrize("C", [0.02, 5])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_agreement_with_libsvm(rows, C, kernel):
    X, y = make_data(rows)
    weights = np.random.default_rng(0).uniform(0.5, 2, rows)
    params = {"C": C, "epsilon": 0.15, "kernel": kernel, "gamma": 0.3, "degree": 2, "coef0": 1.0}
    ours = SVR(**params, tol=1e-10).fit(X, y, weights)
    theirs = svm.SVR(**params, tol=1e-9).fit(X, y, weights)
    # libsvm keeps its kernel in single precision, which limits the agreement.
    assert_close(ours.predict(NEW), theirs.predict(NEW), 1e-4)
    np.testing.assert_array_equal(ours.support_, theirs.support_)
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=5e-3 * C)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-4, strict=True)
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    if kernel == "linear":
        np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-4, strict=True)


def test_gamma_scale_is_scikit_learns():
    ours, theirs = SVR(C=1, epsilon=0.1), svm.SVR(tol=1e-9)
    assert_close(
        ours.fit(X + np.arange(3), Y).predict(NEW),
        theirs.fit(X + np.arange(3), Y).predict(NEW),
        1e-4,
    )


@pytest.mark.parametrize("solver", ["native", "clarabel"])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_a_fitted_model_keeps_only_its_support(solver, penalty):
    X, y = make_data(rows=150)
    model = SVR(epsilon=0.45, gamma=0.3, penalty=penalty, solver=solver).fit(X, y)
    assert len(model.support_) == len(model.predictor_.points) < 40
    by_hand = rbf_kernel(NEW, X[model.support_], 0.3) @ model.dual_coef_[0] + model.intercept_
    assert_close(model.predict(NEW), by_hand, 1e-10)
    assert len(pickle.dumps(model)) < X.nbytes


def test_pinball_with_a_weak_penalty_is_quantile_regression():
    ours = SVR("pinball", C=1e6, kernel="linear").set_params(loss__quantile=0.8).fit(X, Y)
    assert_close(
        ours.predict(NEW), QuantileRegressor(quantile=0.8, alpha=0).fit(X, Y).predict(NEW), 1e-4
    )


@pytest.mark.parametrize("C", [0.3, 300])
@pytest.mark.parametrize("epsilon", [0, 0.1])
def test_the_l1_objective_is_that_of_the_textbook_lp(C, epsilon):
    y = Y.round(1)  # ties make the program degenerate
    K, eye, one = rbf_kernel(X, gamma=0.3), np.eye(60), np.ones((60, 1))
    A = np.block([[K, -K, one, -one, -eye], [-K, K, -one, one, -eye]])
    reference = linprog([1] * 120 + [0, 0] + [C] * 60, A, np.r_[y, -y] + epsilon)
    model = SVR(C=C, epsilon=epsilon, gamma=0.3, penalty="l1").model(X, y)
    assert solve(model, "native").certificate.primal == pytest.approx(reference.fun, rel=1e-6)


@pytest.mark.parametrize("C", [1, 300])
def test_simplex_and_column_generation_agree(C):
    model = SVR(C=C, penalty="l1").model(*make_data(rows=400, columns=5))
    generated = solve(model, method="column generation").certificate
    *_, (vertex, _) = simplex(model, 1e-8, None, largest_basis=400)
    assert certify(model, vertex).primal == pytest.approx(generated.primal, rel=1e-6)


def test_the_mixed_kernel():
    def by_hand(X, Z):
        return 0.2 * rbf_kernel(X, Z, 0.3) + 0.8 * polynomial_kernel(X, Z, 2, 0.1, 1)

    mixed = SVR(kernel="mixed", gamma=0.3, degree=2, coef0=1).set_params(
        kernel__mix=0.2, kernel__poly_gamma=0.1
    )
    assert mixed.kernel == Mixed(0.2, 0.1)
    assert_close(mixed.fit(X, Y).predict(NEW), SVR(kernel=by_hand).fit(X, Y).predict(NEW), 1e-4)


@pytest.mark.parametrize("rows", [60, 800])
@pytest.mark.parametrize(("symmetry", "sign"), [("even", 1), ("odd", -1)])
def test_symmetry(rows, symmetry, sign):
    model = SVR(symmetry=symmetry).fit(*make_data(rows))
    assert_close(
        model.predict(-NEW) - model.intercept_,
        sign * (model.predict(NEW) - model.intercept_),
        1e-10,
    )


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("kernel", ["rbf", "linear", "odd"])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_bounds_equal_the_declared_objectives(loss, kernel, penalty):
    model = SVR(loss, C=2, penalty=penalty, **KERNELS[kernel]).model(
        X[:20], Y[:20], make_weights(20)
    )
    rng, optimum = np.random.default_rng(0), solve(model, "native").point
    explicit = penalty == "l2" and kernel != "linear"
    # Halfway to zero keeps the multipliers feasible; the weights may be anything.
    declared = rng.normal(size=model.primal().var_dict["w"].size)
    anywhere = SVRPoint(
        model.space.from_features(declared) if explicit else declared, 0.3, optimum.alpha / 2
    )
    own = model.space.features.T @ optimum.w if explicit else optimum.w
    for point, w in ((optimum, own), (anywhere, declared)):
        bounds = model.bounds(point)
        assert bounds.primal == pytest.approx(
            optimal_value(model.primal(), w=w, b=point.b), rel=1e-6
        )
        assert bounds.dual == pytest.approx(
            optimal_value(model.dual(), alpha=point.alpha), rel=1e-6
        )
    assert not certify(model, anywhere).optimal


@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("field", ["w", "b", "alpha"])
def test_a_perturbed_solution_fails_certification(penalty, field):
    model = SVR(penalty=penalty).model(X, Y)
    point = solve(model).point
    value = getattr(point, field)
    moved = value + np.random.default_rng(0).normal(0.02, 0.02, size=np.shape(value))
    certificate = certify(model, point._replace(**{field: moved}))
    assert not certificate.optimal
    assert certificate.dual <= certify(model, point).primal


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("kernel", ["rbf", "linear", "mixed"])
def test_working_sets_certify_every_loss(loss, kernel):
    X, y = make_data(rows=1200)
    assert (
        SVR(loss, solver="native", **KERNELS[kernel])
        .fit(X, y, make_weights(1200))
        .certificate_.optimal
    )


@pytest.mark.parametrize("model", [MAPESVR, RMSPESVR])
@pytest.mark.parametrize("level", [1e-3, 1e6])
@pytest.mark.parametrize("variation", [0.01, 0.7])
def test_percentage_defaults_fit_at_any_level(model, level, variation):
    X, signal = make_data(rows=400, noise=0.05)
    y = level * np.exp(variation * (signal - 4))
    error = np.abs(model().fit(X[:300], y[:300]).predict(X[300:]) / y[300:] - 1).mean()
    assert error < 0.3 * np.abs(np.median(y) / y[300:] - 1).mean()


@pytest.mark.parametrize("model", [MAPESVR, RMSPESVR])
@pytest.mark.parametrize("rows", [100, 900])
@pytest.mark.parametrize("columns", [1, 4])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_percentage_models_span_six_orders_of_magnitude(model, rows, columns, kernel):
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, (rows, columns))
    y = 10 ** (X[:, 0] + 0.1 * rng.normal(size=rows))
    assert model(kernel=kernel, solver="native").fit(X, y).certificate_.optimal


@pytest.mark.parametrize("model", [MAPESVR, RMSPESVR])
def test_percentage_models_name_the_rows_that_are_not_positive(model):
    y = Y.copy()
    y[[7, 41]] = 0, -2
    with pytest.raises(ValueError, match="rows 7, 41"):
        model().fit(X, y)
    assert model().fit(X, y, sample_weight=y > 0).certificate_.optimal


@pytest.mark.parametrize("rows", [150, 900])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_unscaled_columns(rows, penalty, kernel):
    X, y = make_data(rows)
    model = SVR(kernel=kernel, penalty=penalty, solver="native")
    assert model.fit(X * [1, 30, 1000] + [0, 2000, 3000], y).certificate_.optimal


def test_a_hopeless_scale_is_a_clear_error():
    with pytest.raises(CertificationError, match="Scale the columns"):
        SVR(kernel="poly", degree=5, gamma=1.0).fit(X * [1, 30, 1e4] + 2000, Y)
    with pytest.raises(ValueError, match="overflows"):
        SVR(kernel="poly", degree=50, gamma=1.0).fit(X * 1e6, Y)


@pytest.mark.parametrize(("rows", "columns"), [(100, 1), (100, 6), (800, 1), (800, 8)])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("loss", ["absolute", "squared"])
def test_an_enormous_C(rows, columns, kernel, loss):
    model = SVR(loss, C=1e8, kernel=kernel, solver="native")
    assert model.fit(*make_data(rows, columns)).certificate_.optimal


@pytest.mark.parametrize("solver", ["native", "clarabel", "scs"])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_every_target_inside_the_tube_gives_the_midrange(solver, penalty):
    with pytest.warns(UserWarning, match="within the tube of epsilon=50"):
        model = SVR(epsilon=50, penalty=penalty, solver=solver).fit(X, Y)
    assert model.certificate_.primal == len(model.support_) == 0
    np.testing.assert_allclose(model.predict(NEW), (Y.min() + Y.max()) / 2)


def test_an_indefinite_kernel_is_refused_only_where_it_matters():
    K = np.tanh(X @ X.T - 1)
    with pytest.raises(ValueError, match="not positive semidefinite"):
        SVR(kernel="precomputed").fit(K, Y)
    assert SVR(kernel="precomputed", penalty="l1").fit(K, Y).certificate_.optimal
    with pytest.raises(ValueError, match="not symmetric"):
        SVR(kernel="precomputed").fit(np.triu(rbf_kernel(X)), Y)
    with pytest.raises(ValueError, match=r"k\(−x, −z\)"):
        SVR(
            kernel=lambda X, Z: rbf_kernel(X, Z) * np.outer(X[:, 0] + 9, Z[:, 0] + 9),
            symmetry="even",
        ).fit(X, Y)


def test_a_symmetry_that_makes_the_kernel_zero():
    for params in (
        {"kernel": "linear", "symmetry": "even"},
        {"kernel": "poly", "degree": 2, "symmetry": "odd"},
    ):
        with pytest.raises(ValueError, match="makes this kernel zero"):
            SVR(**params).fit(X, Y)
    hidden = SVR(kernel=lambda X, Z: X @ Z.T, symmetry="even", epsilon=0).fit(X, Y)
    np.testing.assert_allclose(hidden.predict(NEW), np.median(Y))


@pytest.mark.parametrize("loss", ["absolute", "squared"])
def test_many_columns(loss):
    X, y = make_data(rows=1600 if loss == "squared" else 900, columns=50)
    model = SVR(loss, C=3, epsilon=0, gamma=0.02, solver="native", tol=1e-8)
    ours, K = model.fit(X, y).predict(X), rbf_kernel(X, gamma=0.02)
    assert_close(ours, model.set_params(kernel="precomputed").fit(K, y).predict(K), 1e-3)


def test_a_newton_step_that_loses_the_equality_is_discarded(monkeypatch):
    """On a block that is singular to rounding it can, and SMO would never restore it."""
    calls = []

    def unbalanced(inverse, place, direction, x, low, high, *rest):
        calls.append(len(x))
        x[:] = (x + high) / 2
        return True

    monkeypatch.setattr(active_set, "_follow", unbalanced)
    X, y = make_data(rows=200)
    qp = as_ramp_qp(SVR(C=30).model(X, y))
    found = exchange_blocks(qp, 1e-6, np.zeros(len(qp.ramps)), 1e9, rough=False)
    assert calls
    assert found.converged
    assert abs(qp.ramps.pull(found.alpha, 200).sum()) < 1e-9


def test_the_l1_fit_is_the_same_whether_its_columns_are_stored_or_not(monkeypatch):
    (X, y), model = make_data(rows=150), SVR("huber", C=30, penalty="l1")
    stored = model.fit(X, y).certificate_.primal
    monkeypatch.setattr(thresholds, "FEWEST_LAZY_ROWS", 0)
    assert model.set_params(solver="native").fit(X, y).certificate_.primal == pytest.approx(stored)


@pytest.mark.parametrize("C", [1, 3000, 1e6])
def test_least_squares_in_single_precision_is_refined_to_the_exact_answer(C):
    X, y = make_data(rows=1500)
    system = np.pad(rbf_kernel(X, gamma=0.3) + np.diag(y**2 / C), (0, 1), constant_values=1)
    system[-1, -1] = 0
    pull = np.linalg.solve(system, np.append(y, 0))[:-1]
    assert_close(RMSPESVR(C=C, gamma=0.3).fit(X, y).predict(X), y - y**2 / C * pull, 1e-6)


def test_the_basis_nearest_to_an_interior_point_takes_identical_columns_once():
    X, y = make_data(rows=30)
    model = SVR(penalty="l1").model(np.repeat(X[:15], 2, axis=0), y)
    basis = nearest_basis(model, solve(model).point, np.arange(30))
    assert len(basis.rows) == len(basis.columns) == 16
    assert len(np.unique(model.space.rows.X[basis.columns[:-1]], axis=0)) == 15


@pytest.mark.parametrize("loss", ["absolute", "huber", "logcosh"])
def test_the_l1_penalty_beside_a_column_in_millions(loss):
    """From a few hundred on, the size of a column no longer matters: it is as good as free."""
    X, y = make_data(80, columns=4)
    large, huge = X * [300, 1, 1, 1], X * [1e9, 1, 1, 1]
    expected = SVR(loss, penalty="l1", kernel="linear", solver="clarabel", tol=1e-4).fit(large, y)
    model = SVR(loss, penalty="l1", kernel="linear").fit(huge, y)
    assert model.certificate_.optimal
    assert model.certificate_.primal == pytest.approx(expected.certificate_.primal, rel=2e-4)
    assert len(model.support_) <= 4
    np.testing.assert_allclose(model.predict(huge), expected.predict(large), atol=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_repeated_inputs_and_a_large_C_do_not_make_the_simplex_method_cycle(seed):
    X, y = make_data(60, seed=seed)
    X, y = np.vstack([X, X[:30]]), np.append(y, y[:30] + 0.3 * np.cos(np.arange(30)))
    model = SVR(C=1e4, gamma=0.1, penalty="l1", solver="native").fit(X, y)
    assert model.certificate_.optimal and model.certificate_.iterations < 1000
    by_highs = model.primal(X, y).solve("HIGHS")
    assert model.certificate_.primal == pytest.approx(by_highs, rel=1e-5)
