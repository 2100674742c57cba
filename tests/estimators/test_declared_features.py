"""What a paper's primal may use, each against something that convexreg did not compute."""

import cvxpy as cp
import numpy as np
import pytest
from sklearn import svm
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.metrics import mean_pinball_loss
from sklearn.metrics.pairwise import rbf_kernel

import convexreg as cr
from convexreg.datasets import make_sinc
from convexreg.numerics import thresholds
from convexreg.solvers import certify
from convexreg.variants import NonCrossingQuantiles, SVRPlus
from tests.common import assert_close, make_data, optimal_value

X, Y = make_data(rows=40)
SIGMA = np.random.default_rng(0).uniform(0.2, 3, len(Y))


def function(K, y):
    w, b = cp.Variable(len(y), name="w"), cp.Variable(name="b")
    return w, b, K @ w + b


class Textbook(cr.DeclaredRegressor):
    C: float = 1.0
    epsilon: float = 0.1

    def declare_primal(self, K, y, s):
        (w, b, f), (xi, xi_star) = function(K, y), (cp.Variable(len(y)) for _ in "12")
        tube = [y - f <= self.epsilon + xi, f - y <= self.epsilon + xi_star, xi >= 0, xi_star >= 0]
        cost = cp.quad_form(w, K) / 2 + self.C * s @ (xi + xi_star)
        return cp.Problem(cp.Minimize(cost), tube), w, b


class Nu(cr.DeclaredRegressor):
    C: float = 1.0
    nu: float = 0.5

    def declare_primal(self, K, y, s):
        (w, b, f), epsilon = function(K, y), cp.Variable(nonneg=True, name="epsilon")
        loss = self.nu * s.sum() * epsilon + s @ cp.pos(cp.abs(y - f) - epsilon)
        return cp.Problem(cp.Minimize(cp.quad_form(w, K) / 2 + self.C * loss)), w, b


class ErrorBars(cr.DeclaredRegressor):
    C: float = 1.0

    def declare_primal(self, K, y, s, sigma):
        w, r = cp.Variable(len(y)), cp.Variable(len(y), name="r")
        cost = cp.quad_form(w, K) + self.C * (s / sigma**2) @ cp.square(r)
        return cp.Problem(cp.Minimize(cost), [r == y - K @ w]), w, 0


@pytest.mark.parametrize("method", ["ramp qp", "conic interior point"])
@pytest.mark.parametrize(("ours", "theirs"), [(Textbook, svm.SVR), (Nu, svm.NuSVR)])
def test_the_textbook_s_models_equal_libsvm_on_a_singular_kernel(ours, theirs, method):
    sinc = make_sinc(rows=300)
    found = cr.solve(ours(C=10, gamma=1.0).model(sinc.X, sinc.y), method=method, tol=1e-8)
    assert found.certificate.optimal
    expected = theirs(C=10, gamma=1.0, tol=1e-8).fit(sinc.X, sinc.y).predict(sinc.X)
    assert_close(found.predict(sinc.X.to_numpy()), expected, 2e-3)


HUBERS = {
    "plain": lambda r, q, e: cp.huber(r, 0.2),
    "relative": lambda r, q, e: cp.huber(r / np.sort(Y), 0.05),
    "beyond a tube": lambda r, q, e: cp.huber(cp.pos(cp.abs(r) - 0.1), 0.1),
    "beyond a free tube": lambda r, q, e: cp.huber(cp.pos(cp.abs(r) - e), 0.1) + 0.05 * e,
    "each side": lambda r, q, e: cp.huber(cp.pos(r), 0.1) + 3 * cp.huber(cp.pos(-r), 0.3),
    "by hand": lambda r, q, e: cp.square(q) + cp.pos(r - q) + 0.3 * cp.pos(q - r),
    "q widens": lambda r, q, e: cp.square(q) + cp.pos(r - q) + cp.pos(-r - q),
}


class Hubers(cr.DeclaredRegressor):
    kind: str = "plain"

    def declare_primal(self, K, y, s):
        (w, b, f), q, e = function(K, y), cp.Variable(len(y)), cp.Variable(nonneg=True)
        cost = cp.quad_form(w, K) / 2 + 5 * s @ HUBERS[self.kind](y - f, q, e)
        return cp.Problem(cp.Minimize(cost)), w, b


@pytest.mark.parametrize("kind", HUBERS)
def test_a_huber_loss_in_any_form_gets_the_methods_of_svr(kind):
    order = np.argsort(Y)
    primal = Hubers(kind).declare_primal(rbf_kernel(X[order], gamma=0.5), Y[order], np.ones(len(Y)))
    found = Hubers(kind, gamma=0.5).fit(X, Y).certificate_
    assert found.primal == pytest.approx(optimal_value(primal[0]), rel=2e-6)
    assert found.optimal
    assert found.method == ("conic interior point" if kind == "q widens" else "ramp qp")


@pytest.mark.parametrize("model", [Textbook, Nu])
def test_an_absurd_target_does_what_a_large_one_does(model):
    large, absurd = (np.append(size, Y[1:]) for size in (1e3, 1e12))
    assert_close(model().fit(X, absurd).predict(X), model().fit(X, large).predict(X), 2e-3)


def test_data_for_each_row_stays_with_its_row():
    fitted = ErrorBars(gamma=0.3).fit(X, Y, sigma=SIGMA)
    expected = KernelRidge(kernel="rbf", gamma=0.3).fit(X, Y, sample_weight=SIGMA**-2).predict(X)
    assert_close(fitted.predict(X), expected, 1e-5)
    assert_close(fitted.variables_["r"], (Y - expected)[fitted.rows_], 1e-5)
    assert optimal_value(fitted.dual(X, Y, sigma=SIGMA)) == pytest.approx(
        fitted.certificate_.primal, rel=1e-5
    )


def test_a_search_splits_it_too():
    folds = [(np.arange(0, 40, 2), np.arange(1, 40, 2))]
    search = cr.PathSearchCV(ErrorBars(gamma=0.3), {"C": [2.0]}, cv=folds, scoring="r2")
    ((train, test),) = folds
    ridge = KernelRidge(alpha=0.5, kernel="rbf", gamma=0.3)
    expected = ridge.fit(X[train], Y[train], SIGMA[train] ** -2).score(X[test], Y[test])
    assert search.fit(X, Y, sigma=SIGMA).best_score_ == pytest.approx(expected, abs=1e-5)


def test_in_the_constructor_it_is_refused():
    class Misaligned(Textbook):
        sigma: object = None

    with pytest.raises(ValueError, match=r"fit\(X, y, sigma=\.\.\.\)"):
        Misaligned(sigma=SIGMA).fit(X, Y)


def test_several_outputs_and_several_kernels():
    class Summed(cr.DeclaredRegressor):
        def declare_primal(self, K, y, s):
            W = [cp.Variable(y.shape) for _ in K]
            norms = (cp.quad_form(w[:, j], k) for w, k in zip(W, K, strict=True) for j in (0, 1))
            cost = sum(norms) + cp.sum(s @ cp.square(y - K[0] @ W[0] - K[1] @ W[1]))
            return cp.Problem(cp.Minimize(cost)), W, 0

    def kernel(rows):
        return rbf_kernel(rows, X, gamma=0.3) + rows @ X.T

    targets = np.column_stack([Y, X[:, 0] * Y])
    ours = Summed(kernel=["rbf", "linear"], gamma=0.3).fit(X, targets)
    expected = KernelRidge(kernel="precomputed").fit(kernel(X), targets).predict(kernel(X + 1))
    assert_close(ours.predict(X + 1), expected, 1e-5)


@pytest.mark.parametrize("name", ["log", "logit"])
def test_a_link(name):
    class Likelihood(cr.DeclaredRegressor):
        link = name

        def declare_primal(self, K, y, s):
            w, b, f = function(K, y)
            loss = (cp.exp if name == "log" else cp.logistic)(f) - cp.multiply(y, f)
            return cp.Problem(cp.Minimize(cp.quad_form(w, K) / 2 + s @ loss)), w, b

    if name == "log":
        y = Y.round()
        expected = PoissonRegressor(alpha=1 / len(y), tol=1e-10).fit(X, y).predict(X)
    else:
        y = 1.0 * (Y > 4)
        expected = LogisticRegression(tol=1e-10).fit(X, y).predict_proba(X)[:, 1]
    assert_close(Likelihood(kernel="linear", tol=1e-9).fit(X, y).predict(X), expected, 1e-4)


def test_a_semidefinite_cone_goes_to_clarabel_and_is_certified_all_the_same():
    def primal(values, y):
        W = cp.Variable((len(y), 2))
        return cp.Problem(cp.Minimize(cp.normNuc(W) + cp.sum_squares(y - values @ W))), W

    class LowRank(cr.DeclaredRegressor):
        def declare_primal(self, K, y, s):
            return *primal(K, y), 0

    rows, targets = X[:12], np.column_stack([Y, -Y])[:12]
    fitted = LowRank(gamma=0.3).fit(rows, targets)
    found = fitted.certificate_
    assert (found.optimal, found.solver, found.bound) == (True, "clarabel", "recomputed")
    for problem in primal(rbf_kernel(rows, gamma=0.3), targets)[0], fitted.dual(rows, targets):
        assert optimal_value(problem) == pytest.approx(found.primal, rel=1e-5)


def test_a_search_with_no_grid_tunes_its_own_numbers():
    search = cr.PathSearchCV(Nu(), cv=2).fit(X, Y)
    assert search.best_params_.keys() == {"C", "nu", "gamma"}
    assert max(candidate["nu"] for candidate in search.cv_results_["params"]) < 1


def test_a_similar_model_s_point_saves_iterations():
    def solved(C, start=None):
        return cr.solve(Nu(C=C).model(X, Y), method="conic interior point", start=start)

    warm = solved(1.2, solved(1.0).point).certificate
    assert warm.optimal
    assert warm.iterations < solved(1.2).certificate.iterations


def test_a_saved_model_predicts_without_its_class(tmp_path):
    model = cr.ConformalRegressor(Nu(nu=0.3)).fit(X, Y)
    cr.save(model, path := tmp_path / "model")
    np.testing.assert_array_equal(cr.load(path).predict_interval(X), model.predict_interval(X))
    loaded = cr.load(path).estimator_
    assert not isinstance(loaded, cr.DeclaredRegressor)
    assert (loaded.nu, loaded.certificate_) == (0.3, model.estimator_.certificate_)
    assert loaded.variables_["epsilon"] == model.estimator_.variables_["epsilon"]
    with pytest.raises(TypeError, match="does not hold the class Nu"):
        loaded.fit(X, Y)


@pytest.mark.parametrize(
    ("term", "constraints", "message"),
    [
        (lambda f, t: cp.sqrt(t), lambda f, t: [], r"not convex.*t, 0\.5.*concave"),
        (lambda f, t: t, lambda f, t: [cp.square(t) == 1], "constraint.*convex and constant"),
        (lambda f, t: t, lambda f, t: [], "unbounded.* as t grows"),
        (lambda f, t: t, lambda f, t: [t >= 1, f[0] <= 9, t <= 0], "infeasible.*1.0 <= t.*t <= 0"),
        (lambda f, t: cp.Variable(integer=True, name="k"), lambda f, t: [], "k .* is an integer"),
        (lambda f, t: cp.sum(f - np.ones(7)), lambda f, t: [], r"wrong shape in `cost = "),
    ],
)
def test_an_error_names_the_cause_and_the_term(term, constraints, message):
    class Faulty(cr.DeclaredRegressor):
        def declare_primal(self, K, y, s):
            (w, b, f), t = function(K, y), cp.Variable(name="t")
            cost = cp.quad_form(w, K) + cp.norm1(y - f) + term(f, t)
            return cp.Problem(cp.Minimize(cost), constraints(f, t)), w, b

    with pytest.raises(ValueError, match=message):
        Faulty().fit(X, Y)


def test_several_quantiles_are_scored_by_their_pinball_loss():
    model = NonCrossingQuantiles(quantiles=(0.2, 0.9)).fit(X, Y)
    low, high = model.predict(X).T
    losses = mean_pinball_loss(Y, low, alpha=0.2), mean_pinball_loss(Y, high, alpha=0.9)
    assert model.score(X, Y) == pytest.approx(-np.mean(losses))


def test_a_second_kernel_beside_a_precomputed_one():
    K, privileged = rbf_kernel(X, gamma=0.3), X[:, :2] ** 2
    ours = SVRPlus(kernel="precomputed").fit(K, Y, privileged=privileged)
    assert_close(
        ours.predict(K), SVRPlus(gamma=0.3).fit(X, Y, privileged=privileged).predict(X), 2e-3
    )


def test_steps_in_single_precision_reach_the_same_optimum(monkeypatch):
    model = NonCrossingQuantiles().model(*make_data(110))
    single = cr.solve(model, "native").certificate
    monkeypatch.setattr(thresholds, "MOST_SINGLE_STIFFNESS", 0)
    double = cr.solve(model, "native").certificate
    assert single.primal != double.primal
    assert single.primal == pytest.approx(double.primal, rel=1e-6)


def by_row(K, y, w, b):
    return sum(cp.abs(y[i] - K[i] @ w - b) for i in range(len(y))), []


def by_mask(K, y, w, b):
    return cp.norm1(y[y > 4] - K[y > 4] @ w - b) + cp.sum_squares(
        y[y <= 4] - w @ K[:, y <= 4] - b
    ), []


def centred(K, y, w, b):
    return cp.sum_squares(y - K @ w - b) + 9 * cp.var(K @ w), []


def named_mean(K, y, w, b):
    mean = cp.Variable()
    return cp.norm1(y - K @ w - b) + cp.norm1(K @ w - mean), [mean == cp.mean(K @ w)]


def shared_margin(K, y, w, b):
    return cp.sum(cp.pos(cp.abs(y - K @ w - b) + cp.norm1(w) / 100 - 0.2)), []


@pytest.mark.parametrize("terms", [by_row, by_mask, centred, named_mean, shared_margin])
def test_a_spelling_that_looks_dense_is_read_as_sparse(terms):
    def primal(K, y):
        w, b = cp.Variable(len(y)), cp.Variable()
        cost, constraints = terms(K, y, w, b)
        return cp.Problem(cp.Minimize(cp.quad_form(w, cp.psd_wrap(K)) + cost), constraints), w, b

    class Spelled(cr.DeclaredRegressor):
        def declare_primal(self, K, y, s):
            return primal(K, y)

    model = Spelled(gamma=0.3).model(X, Y)
    assert len(model.form.rows.entries) < 20 * len(Y)
    expected = optimal_value(primal(rbf_kernel(model.rows.X, gamma=0.3), model.rows.y)[0])
    assert cr.solve(model, "native").certificate.primal == pytest.approx(expected, rel=2e-6)
    assert optimal_value(model.dual()) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("size", [1e-9, 1e9])
def test_a_primal_may_standardise_y_itself(size):
    class Standardised(cr.DeclaredRegressor):
        def declare_primal(self, K, y, s):
            w, b, f = function(K, y)
            cost = cp.quad_form(w, K) + cp.norm(y / y.std() - f)
            return cp.Problem(cp.Minimize(cost)), y.std() * w, y.std() * b

    plain, scaled = Standardised().fit(X, Y), Standardised(solver="native").fit(X, size * Y)
    assert_close(scaled.predict(X) / size, plain.predict(X), 1e-4)
    model = scaled.model(X, size * Y)
    point = cr.solve(model).point
    assert not certify(model, point._replace(x=1.01 * point.x)).optimal
