from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel

from convexreg import (
    MAPESVR,
    PDISVR,
    RMSPESVR,
    SVR,
    PathSearchCV,
    ReweightedLSSVR,
    load,
    save,
    solve,
)
from convexreg.evaluation.pipelines import with_scaling
from convexreg.solvers import certify
from tests.common import assert_close, label, make_data, make_weights, optimal_value

X, Y = make_data(rows=40, columns=1)
GRID = np.linspace(-3, 3, 25)[:, None]


def rising_and_pinned(f):
    return [cp.diff(f(GRID)) >= 0, f(GRID[-1:]) <= 5, f([0.0]) == 4.2]


FAMILY = [
    SVR(),
    SVR("huber", kernel="linear"),
    SVR("pinball", kernel="poly", coef0=1),
    SVR("squared", epsilon=0, C=1e4, gamma=3.0),
    MAPESVR(),
    RMSPESVR(),
    PDISVR(penalty="l2", density="residual"),
    ReweightedLSSVR(),
]


@pytest.mark.parametrize("estimator", FAMILY, ids=label)
def test_constraints_hold_and_every_solver_agrees(estimator):
    estimator = clone(estimator).set_params(constraints=rising_and_pinned, solver="native")
    fitted = estimator.fit(X, Y, make_weights(40))
    curve, slack = fitted.predict(GRID), 2e-6
    assert np.diff(curve).min() > -slack
    assert curve[-1] < 5 + slack
    assert curve[12] == pytest.approx(4.2, abs=slack)
    model = estimator.model(X, Y, make_weights(40))
    values = [optimal_value(model.primal()), optimal_value(model.dual())]
    assert values == pytest.approx([fitted.certificate_.primal] * 2, rel=2e-6)
    for form in ("primal", "dual"):
        assert_close(solve(model, "clarabel", form).predict(GRID), curve, 2e-3)


def test_the_objective_is_that_of_the_problem_by_hand():
    w, b = cp.Variable(), cp.Variable()
    loss = cp.sum(cp.pos(cp.abs(Y - w * X[:, 0] - b) - 0.1))
    expected = cp.Problem(cp.Minimize(w**2 / 2 + 2 * loss), [w * 3 + b <= 5, 2 * b - w >= 8]).solve(
        cp.CLARABEL
    )
    model = SVR(
        C=2, epsilon=0.1, kernel="linear", constraints=lambda f: [f([3]) <= 5, 2 * f([-0.5]) >= 8]
    )
    assert model.fit(X, Y).certificate_.primal == pytest.approx(expected, rel=1e-6)


def test_a_curve_on_many_rows_needs_no_square_matrix():
    X, y = make_data(rows=900, columns=1)
    model = SVR(gamma=0.5, constraints=rising_and_pinned).model(X, y)
    assert "dense" not in vars(model.space.gram)
    stored = SVR(kernel=partial(rbf_kernel, gamma=0.5), constraints=rising_and_pinned)
    expected = optimal_value(stored.primal(X, y))
    assert solve(model).certificate.primal == pytest.approx(expected, rel=3e-6)


def test_idle_constraints_change_nothing():
    assert_close(
        SVR(constraints=lambda f: f(GRID) >= -100).fit(X, Y).predict(X),
        SVR().fit(X, Y).predict(X),
        1e-4,
    )


@pytest.mark.parametrize("factor", [1e-6, 1e6])
@pytest.mark.parametrize("constant", [False, True])
def test_any_scale_of_y(factor, constant):
    model = SVR(constraints=lambda f: [cp.diff(f(GRID)) >= 0.01 * factor], solver="native")
    y = factor * (np.ones(40) if constant else -Y)
    assert np.diff(model.fit(X, y).predict(GRID)).min() > 0.00999 * factor


def test_a_violation_fails_certification():
    model = SVR(constraints=lambda f: [f(GRID) <= 4.5]).model(X, Y)
    point = solve(model).point
    certificate = certify(model, point._replace(b=point.b + 0.01))
    assert not certificate.optimal
    assert certificate.violation == pytest.approx(0.01 / Y.std(), rel=1e-3)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"constraints": lambda f: [f([1]) >= 2, f([0, 1]) <= 1]}, "infeasible"),
        (
            {"constraints": lambda f: [f([0, 2]) >= 1, f([1]) <= 0], "kernel": "linear"},
            "infeasible",
        ),
        ({"constraints": lambda f: [cp.abs(f(GRID)) <= 1]}, "affine"),
        ({"constraints": lambda f: [f(GRID) <= cp.Variable()]}, "no other cvxpy variable"),
        ({"constraints": lambda f: [f(np.eye(2)) <= 1]}, "have 2 columns; X has 1"),
        ({"constraints": lambda f: []}, "at least one"),
        ({"constraints": rising_and_pinned, "penalty": "l1"}, "penalty='l2'"),
    ],
)
def test_bad_constraints_are_named(params, message):
    with pytest.raises(ValueError, match=message):
        SVR(**params).fit(X, Y)


def test_a_constrained_model_is_tuned_on_raw_X_and_saved(tmp_path):
    pipeline = with_scaling(SVR(constraints=rising_and_pinned))
    search = PathSearchCV(pipeline, {"model__C": [0.1, 10]}, cv=3).fit(X + 0.5, Y)
    assert search.predict([[0.0]]) == pytest.approx(4.2)
    save(search, tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict(GRID), search.predict(GRID))
    np.testing.assert_allclose(loaded.fit(X + 0.5, Y).predict(GRID), search.predict(GRID))
