"""`rank=k` against the exact models on a Nyström matrix that NumPy builds."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import solve_triangular
from sklearn.base import clone
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, LeaveOneOut

from convexreg import MAPESVR, PDISVR, RMSPESVR, SVR, PathSearchCV, ReweightedLSSVR, TwinSVR, solve
from convexreg.variants import EpsilonTSVR
from tests.common import KERNELS, assert_close, label, make_data, make_weights, optimal_value

X, Y = make_data(rows=70)
NEW = make_data(seed=1)[0]
WEIGHTS = make_weights(70)
MODELS = [
    SVR(),
    SVR("huber"),
    SVR("squared", epsilon=0),
    SVR(penalty="l1"),
    SVR("expectile", penalty="l1"),
    PDISVR(),
    MAPESVR(),
    RMSPESVR(),
    ReweightedLSSVR(),
    TwinSVR(),
    TwinSVR("absolute", C=(1, 3), ridge=1e-3),
    TwinSVR(fit_loss="huber"),
    EpsilonTSVR(),
]


def nystrom(points, A, B):
    left, middle, right = (rbf_kernel(rows, points, gamma=0.3) for rows in (A, points, B))
    return left @ np.linalg.solve(middle, right.T)


@pytest.mark.parametrize("model", MODELS, ids=label)
def test_the_problem_is_the_exact_one_on_the_nystrom_matrix(model):
    ours = clone(model).set_params(rank=12, gamma=0.3).fit(X, Y, WEIGHTS)
    points = ours.predictor_.points
    assert len(points) == 12
    assert (points[:, None] == X[WEIGHTS > 0]).all(axis=2).any(axis=1).all()
    K = nystrom(points, X, X)
    exact = clone(model).set_params(kernel="precomputed").fit(K, Y, WEIGHTS)
    assert ours.certificate_.optimal
    assert ours.certificate_.primal == pytest.approx(exact.certificate_.primal, rel=3e-6)
    assert_close(ours.predict(NEW), exact.predict(nystrom(points, NEW, X)), 3e-3)
    assert ours.approximation_error_ == pytest.approx(1 - np.average(K.diagonal(), weights=WEIGHTS))
    assert exact.approximation_error_ == 0


@pytest.mark.parametrize(
    "model", [SVR(), PDISVR(), TwinSVR(), TwinSVR(fit_loss="huber")], ids=label
)
@pytest.mark.parametrize("form", ["primal", "dual"])
def test_the_cvxpy_problems_are_those_of_the_approximation(model, form):
    fitted = clone(model).set_params(rank=8).fit(X, Y)
    declared = fitted.model(X, Y)
    assert optimal_value(getattr(declared, form)()) == pytest.approx(
        fitted.certificate_.primal, rel=3e-6
    )
    assert_close(solve(declared, "clarabel", form).predict(NEW), fitted.predict(NEW), 3e-3)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("model", [SVR(), PDISVR(), TwinSVR()], ids=label)
def test_a_full_rank_is_exact(model, kernel):
    exact = clone(model).set_params(**KERNELS[kernel]).fit(X[:30], Y[:30])
    ours = clone(exact).set_params(rank=1000).fit(X[:30], Y[:30])
    assert ours.approximation_error_ < 1e-9
    assert ours.certificate_.primal == pytest.approx(exact.certificate_.primal, rel=3e-6)


def test_the_support_is_the_landmarks_also_of_a_precomputed_kernel():
    model = SVR(rank=12, gamma=0.3).fit(X, Y, WEIGHTS)
    by_hand = rbf_kernel(NEW, X[model.support_], gamma=0.3) @ model.dual_coef_[0] + model.intercept_
    np.testing.assert_allclose(model.predict(NEW), by_hand)
    given = SVR(rank=12, kernel="precomputed").fit(rbf_kernel(X, gamma=0.3), Y, WEIGHTS)
    K = nystrom(X[given.support_], X, X)
    exact = SVR(kernel="precomputed").fit(K, Y, WEIGHTS)
    assert len(given.support_) == 12
    assert_close(given.predict(rbf_kernel(X, gamma=0.3)), exact.predict(K), 3e-3)


def test_the_fit_is_seeded_small_and_nearer_the_kernel_than_uniform_sampling():
    X, y = make_data(rows=5000, columns=5)
    model, order = SVR(rank=60, gamma=0.2).fit(X, y), np.random.default_rng(0).permutation(5000)
    np.testing.assert_array_equal(clone(model).fit(X[order], y[order]).predict(X), model.predict(X))
    assert len(pickle.dumps(model)) < 8000
    uniform = Nystroem(gamma=0.2, n_components=60, random_state=0).fit_transform(X)
    assert model.approximation_error_ < 1 - (uniform**2).sum(axis=1).mean()


def test_spare_rank_goes_to_rows_that_the_sample_missed():
    X, y = make_data(rows=20_000, columns=1)
    rare = np.zeros((len(X), 4))
    rare[range(4), range(4)] = 1
    model = SVR("squared", epsilon=0, kernel="poly", degree=1, coef0=1, rank=20)
    model.fit(np.hstack([X, rare]), y)
    assert (len(model.support_), model.approximation_error_ < 1e-12) == (6, True)


@pytest.mark.parametrize(("columns", "rank"), [(6, 30), (2, 55)], ids=["late lift", "early lift"])
def test_least_squares_on_many_rows_is_ridge_regression_on_a_factor_never_stored(columns, rank):
    (X, y), weights = make_data(rows=4500, columns=columns), make_weights(4500)
    model = SVR("squared", C=3, epsilon=0, gamma=0.1, rank=rank)
    declared = model.model(X, y, weights)
    solution = solve(declared)
    assert solution.certificate.optimal
    assert "factor" not in vars(declared.space.gram)

    points = solution.predictor.points
    root = np.linalg.cholesky(rbf_kernel(points, gamma=0.1))
    factor = solve_triangular(root, rbf_kernel(points, X, gamma=0.1), lower=True).T
    ridge = Ridge(alpha=1 / 3).fit(factor, y, weights)
    np.testing.assert_allclose(solution.predict(X), ridge.predict(factor), atol=1e-6)
    left_out = 1 - np.average((factor**2).sum(axis=1), weights=weights)
    assert solution.certificate.approximation_error == pytest.approx(left_out, rel=1e-4)
    stored = solve(replace(declared, weights=2 * declared.weights, scale=y[: len(declared.y)]))
    assert stored.certificate.optimal
    assert "factor" in vars(declared.space.gram)


def test_constraints_hold():
    grid = np.linspace(-2, 2, 9)[:, None] * [1, 0, 0]
    model = SVR(rank=10, constraints=lambda f: [f(grid) >= 3.9]).fit(X, Y)
    assert SVR(rank=10).fit(X, Y).predict(grid).min() < 3.5
    assert model.predict(grid).min() == pytest.approx(3.9, abs=1e-5)


@pytest.mark.parametrize(
    ("model", "cv"),
    [(RMSPESVR(gamma=0.3), 3), (TwinSVR(), 3), (RMSPESVR(gamma=0.3), LeaveOneOut())],
    ids=label,
)
def test_a_search_scores_as_scikit_learns(model, cv):
    grid, options = (
        {"rank": [3, 9], "C": [0.5, 50]},
        {"cv": cv, "scoring": "neg_mean_squared_error"},
    )
    ours, theirs = (
        search(model, grid, **options).fit(X[:36], Y[:36]).cv_results_["mean_test_score"]
        for search in (PathSearchCV, GridSearchCV)
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-3)


@pytest.mark.parametrize("model", [SVR(), PDISVR(), TwinSVR()], ids=label)
def test_degenerate_and_bad_input(model):
    model = clone(model).set_params(rank=5)
    np.testing.assert_allclose(model.fit(X, np.full(70, 3.0)).predict(NEW), 3)
    assert np.ptp(model.fit(np.zeros_like(X), Y).predict(NEW)) < 1e-9
    assert np.ptp(model.set_params(kernel="poly").fit(np.zeros_like(X), Y).predict(NEW)) == 0
    with pytest.raises(ValueError, match="rank needs a positive semidefinite"):
        model.set_params(kernel="sigmoid", gamma=2.0).fit(X, Y)
    for rank in 0, 2.5, "auto", True:
        with pytest.raises(ValueError, match="rank must be an integer"):
            model.set_params(rank=rank).fit(X, Y)


@pytest.mark.parametrize("kernel", ["poly", "mixed", lambda A, B: A @ B.T], ids=label)
def test_a_far_row_or_a_large_column_does_not_cut_the_rank(kernel):
    odd = X * [1, 1e4, 1] if callable(kernel) else np.vstack([X[:-1], [9999, 0, 0]])
    model = SVR(
        "squared", epsilon=0, kernel=kernel, degree=2, coef0=1, gamma=0.25, rank=40, tol=1e-3
    )
    assert model.fit(odd, Y).score(odd, Y) > 0.7


def test_a_kernel_in_single_precision():
    line = X[:, :1]
    model = SVR(kernel="precomputed", rank=40).fit(rbf_kernel(line.astype(np.float32)), Y)
    assert_close(model.predict(rbf_kernel(line)), SVR(gamma=1.0).fit(line, Y).predict(line), 0.01)


def test_far_constraints_do_not_bend_the_fit():
    X, y = make_data(rows=400)
    exact = SVR(constraints=lambda f: [f([[6, 6, 6]]) >= 7, f([[-6, -6, -6]]) <= 1]).fit(X, y)
    ours = clone(exact).set_params(rank=40).fit(X, y)
    assert (len(ours.support_), len(ours.predictor_.points)) == (40, 42)
    assert ours.score(X, y) > exact.score(X, y) - 0.03
