"""Every route is reached by some fit, and is right when it runs alone."""

import warnings

import cvxpy as cp
import numpy as np
import pytest
from sklearn import svm
from sympy.abc import r

from convexreg import SVR, CertificationError, PathSearchCV, TwinSVR, solve
from convexreg import RobustQuadraticRegressor as Robust
from convexreg.losses import Loss
from convexreg.models.svr.l2 import SVRModel
from convexreg.numerics import thresholds
from convexreg.solvers import harness
from convexreg.solvers.native import NATIVE, native_for
from convexreg.solvers.ramp_qp import smo
from convexreg.solvers.routes import attempts
from tests.common import make_data, optimal_value

FEW, SMOOTH = make_data(40), make_data(320, columns=1)
SOME, MANY = make_data(520, columns=2), make_data(2400)
CONSTANT, PARABOLA = (FEW[0], np.ones(40)), (FEW[0], FEW[0][:, 0] ** 2)

# For each route, a fit that it answers.
FIRST_CHOICES = [
    ("constant", SVR(), CONSTANT),
    ("normal equations", SVR("squared", epsilon=0, kernel="linear"), FEW),
    ("cholesky", SVR("squared", epsilon=0), FEW),
    ("method of multipliers", SVR(kernel="linear"), SOME),
    ("condensed newton", SVR(kernel="linear"), make_data(10_001, columns=1)),
    ("smo", SVR(), FEW),
    ("interior point", SVR(kernel="linear"), make_data(140, columns=65)),
    ("newton", SVR("logcosh"), FEW),
    ("curved interior point", SVR(Loss.from_expression(abs(r) + r**4)), FEW),
    ("constant", SVR(penalty="l1"), CONSTANT),
    ("condensed newton", SVR(penalty="l1", kernel="linear"), MANY),
    ("simplex", SVR(penalty="l1"), FEW),
    ("column generation", SVR("huber", penalty="l1"), FEW),
    ("exact penalty", SVR(constraints=lambda f: [cp.diff(f(FEW[0][:4])) >= 0]), FEW),
    ("conjugate gradients", TwinSVR(), SOME),
    ("condensed newton", TwinSVR(kernel="linear"), MANY),
    ("single-precision ascent", TwinSVR("absolute"), SOME),
    ("coordinate ascent", TwinSVR(), FEW),
    ("svr on each side", TwinSVR(fit_loss="huber"), FEW),
    ("exact fit", Robust(), PARABOLA),
    ("least squares", Robust(), FEW),
    ("row generation", Robust("inf", x_error=0.1), make_data(900, columns=1)),
    ("barrier newton", Robust(x_error=0.1), FEW),
]
# These wait for the routes before them to fail.
RESERVES = [
    ("low-rank interior point", SVR(C=100), SMOOTH),
    ("long smo", SVR(), SMOOTH),
    ("ascent after svd", TwinSVR("absolute"), FEW),
    ("conic interior point", SVR("huber", penalty="l1", kernel="linear"), FEW),
    ("conic interior point", SVR(constraints=lambda f: [cp.diff(f(FEW[0][:4])) >= 0]), FEW),
]
# These serve only the convex steps of a bounded loss.
STEPS = [("reused factor", SVR("correntropy", epsilon=0), FEW)]


def cases(table):
    names = [f"{name} {type(estimator).__name__}" for name, estimator, _ in table]
    return pytest.mark.parametrize(("method", "estimator", "data"), table, ids=names)


def test_every_route_has_a_case():
    tested = {(type(e.model(*data)), name) for name, e, data in FIRST_CHOICES + RESERVES}
    routes = {(kind, route.name) for kind, native in NATIVE.items() for route in native.routes}
    assert routes == tested | {(SVRModel, name) for name, _, _ in STEPS}


@cases(STEPS)
def test_a_step_of_a_bounded_loss_reaches_the_declared_optimum(method, estimator, data):
    model = estimator.model(*data)
    step = model.tangent(model.start).model
    found = solve(step, start=model.start).certificate
    assert found.method == method
    assert found.primal == pytest.approx(optimal_value(step.primal()), rel=2e-6)


@cases(FIRST_CHOICES)
def test_the_certificate_names_the_route_that_answered(method, estimator, data):
    assert estimator.fit(*data).certificate_.method == method


@cases(RESERVES)
def test_a_reserve_answers_once_those_before_it_fail(method, estimator, data, monkeypatch):
    model = estimator.model(*data)
    names = [route.name for route in native_for(model).routes]

    def failing_before_it(*arguments):
        found = attempts(*arguments)
        return (one for one in found if names.index(one.method) >= names.index(method))

    monkeypatch.setattr(harness, "attempts", failing_before_it)
    assert solve(model, "native").certificate.method == method


@cases(FIRST_CHOICES + RESERVES)
def test_a_route_alone_reaches_the_declared_optimum(method, estimator, data):
    model = estimator.model(*data)
    found = solve(model, method=method).certificate
    assert (found.optimal, found.solver, found.method) == (True, "native", method)
    # Clarabel takes seconds on hundreds of dense rows. There another route is the reference.
    if isinstance(estimator, TwinSVR) and data is SOME:
        expected = solve(model, method="ascent after svd").certificate.primal
    else:
        with warnings.catch_warnings(action="ignore"):
            expected = optimal_value(model.primal())
    assert found.primal == pytest.approx(expected, rel=2e-6, abs=1e-6)


def test_a_route_alone_has_no_fallback(monkeypatch):
    monkeypatch.setattr(thresholds, "MOST_CONDENSING_ROUNDS", 0)
    with pytest.raises(CertificationError):
        solve(SVR(kernel="linear").model(*MANY), method="condensed newton")


def test_a_cvxpy_solver_is_named_with_its_problem():
    assert solve(SVR().model(*FEW), "clarabel", "dual").certificate.method == "dual"


@pytest.mark.parametrize(
    ("method", "estimator"),
    [("least-squares path", SVR("squared", epsilon=0)), ("stacked ascent", TwinSVR())],
)
def test_a_search_stacks_its_candidates(method, estimator):
    def stacked(model, X, y):
        return float(model.certificate_.method == method and model.certificate_.optimal)

    search = PathSearchCV(estimator, {"C": [1, 2, 4]}, cv=2, scoring=stacked).fit(*FEW)
    assert search.cv_results_["mean_test_score"].min() == 1


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_least_squares_are_refined_in_any_unit_of_y(unit):
    (X, y), estimator = FEW, SVR("squared", C=1, epsilon=0, solver="native")
    expected = estimator.fit(X, y).predict(X)
    assert estimator.fit(X, unit * y).certificate_.method == "cholesky"
    assert estimator.predict(X) / unit == pytest.approx(expected)


def test_smo_goes_on_where_rounding_cancels_the_curvature_of_a_pair():
    X, y = make_data(rows=50)
    ramps, gram = SVR(C=1, epsilon=0.1).model(X, y).ramps, np.eye(50, dtype=np.float32)
    gram *= np.float32(2.000001) / 2  # the kernel's rounding, which just equals SMO's jitter
    alpha, offers, residual = np.zeros(100), smo.Offers.blank(50), y - y.mean()
    state = *offers, ramps.slots(50), *ramps.arrays[1:], alpha
    smo.quote(*offers, 0, 50, *state[2:])
    assert smo.run(gram, (np.ones(50), residual.copy(), *state), 1e-4, 5000)[1]
    expected = svm.SVR(kernel="precomputed", epsilon=0.1, tol=1e-6).fit(np.eye(50), y)
    pull = np.bincount(expected.support_, expected.dual_coef_[0], 50)
    np.testing.assert_allclose(ramps.pull(alpha, 50), pull, atol=1e-3)
