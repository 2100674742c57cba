import pickle

import cvxpy as cp
import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

from convexreg import SVR, DeclaredRegressor, PathSearchCV, check_duality, compare, solve
from convexreg.solvers import certify
from tests.common import assert_close, make_data, make_weights

X, Y = make_data(rows=24)


class Lad(DeclaredRegressor):
    """Least absolute deviations with the l1 penalty."""

    C: float = 1.0

    def declare_primal(self, K, y, s):
        w, b, u = cp.Variable(len(y)), cp.Variable(), cp.Variable(len(y))
        objective = cp.Minimize(cp.norm1(w) + self.C * s @ u)
        return cp.Problem(objective, [cp.abs(y - K @ w - b) <= u]), w, b


class LadWithDual(Lad):
    reach: float = 1.0

    def declare_dual(self, K, y, s):
        beta = cp.Variable(len(y))
        limits = [cp.abs(beta) <= self.C * s, cp.sum(beta) == 0, cp.abs(K @ beta) <= self.reach]
        return cp.Problem(cp.Maximize(y @ beta), limits)


@pytest.mark.parametrize(("model", "bound"), [(Lad, "solver"), (LadWithDual, "recomputed")])
def test_a_declared_model_equals_the_built_in_one(model, bound):
    fitted = pickle.loads(pickle.dumps(model(3.0, gamma=0.2).fit(X, Y, make_weights(24))))
    built_in = SVR(C=3, epsilon=0, penalty="l1", gamma=0.2).fit(X, Y, make_weights(24))
    certificate = fitted.certificate_
    assert (certificate.optimal, certificate.solver, certificate.bound) == (True, "clarabel", bound)
    assert certificate.primal == pytest.approx(built_in.certificate_.primal, rel=1e-6)
    assert_close(fitted.predict(X), built_in.predict(X), 1e-4)
    assert solve(fitted.model(X, Y), "scs").certificate.solver == "scs"


def test_check_duality_passes_a_right_dual_and_fails_a_wrong_one():
    assert check_duality(LadWithDual()) < 1e-6
    assert check_duality(SVR(), trials=2) < 1e-6
    for reach in (0.999, 2):
        with pytest.raises(AssertionError, match="disagree"):
            check_duality(LadWithDual(reach=reach))
    with pytest.raises(ValueError, match="declares no dual"):
        check_duality(Lad())


def test_an_infeasible_point_is_not_certified():
    model = LadWithDual().model(X, Y)
    point = solve(model).point
    w, b, u = point.primal
    assert certify(model, point._replace(primal=[w, b + 0.01, u])).violation > 1e-3


def test_searches_and_compare_take_it():
    ours, theirs = (
        search(Lad(), {"C": [0.3, 3]}, cv=2).fit(X, Y) for search in (PathSearchCV, GridSearchCV)
    )
    np.testing.assert_allclose(*(s.cv_results_["mean_test_score"] for s in (ours, theirs)))
    result = compare([Lad(gamma=0.2)], X, Y, cv=2, inner_cv=2)
    assert set(result.records[0].params) == {"C"}


def test_a_bad_declaration_is_named():
    class Concave(DeclaredRegressor):
        def declare_primal(self, K, y, s):
            w = cp.Variable(len(y))
            return cp.Problem(cp.Minimize(-cp.sum_squares(w))), w, 0

    with pytest.raises(ValueError, match="DCP"):
        Concave().fit(X, Y)
    with pytest.raises(ValueError, match="no native solver"):
        Lad(solver="native").fit(X, Y)
