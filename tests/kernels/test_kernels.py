import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise
from threadpoolctl import threadpool_limits

from convexreg import kernels
from convexreg.kernels.gram import KernelGram
from convexreg.numerics import linalg

RNG = np.random.default_rng(0)
X, Z = RNG.normal(size=(40, 4)), RNG.normal(size=(600, 4))


def odd_rbf(X, Z):
    return (pairwise.rbf_kernel(X, Z, 0.3) - pairwise.rbf_kernel(X, -Z, 0.3)) / 2


@pytest.mark.parametrize(
    ("kernel", "reference"),
    [
        (kernels.Linear(), pairwise.linear_kernel),
        (kernels.RBF(0.3), lambda X, Z: pairwise.rbf_kernel(X, Z, 0.3)),
        (
            kernels.Polynomial(0.3, 4, 1.5),
            lambda X, Z: pairwise.polynomial_kernel(X, Z, 4, 0.3, 1.5),
        ),
        (kernels.Sigmoid(0.3, -1), lambda X, Z: pairwise.sigmoid_kernel(X, Z, 0.3, -1)),
        (kernels.Symmetrised(kernels.RBF(0.3), -1), odd_rbf),
    ],
)
def test_kernels_match_scikit_learn(kernel, reference):
    expected, coefficients = reference(X, Z), RNG.normal(size=(len(Z), 2))
    np.testing.assert_allclose(kernel(X, Z), expected, rtol=1e-11, atol=1e-13)
    for c in (coefficients, coefficients[:, 0]):
        np.testing.assert_allclose(kernel.combine(X, Z, c), expected @ c, atol=1e-9)


def test_gaussian_is_exact_to_rounding_over_its_whole_range():
    x = np.linspace(0, 40, 20_001)[:, None]
    exponent = x[:, 0] ** 2
    error = np.abs(kernels.RBF(1.0)(x, np.zeros((1, 1)))[:, 0] - np.exp(-exponent))
    assert (error <= 5e-16 * (1 + exponent) * np.exp(-exponent) + 1e-99).all()


@threadpool_limits.wrap(limits=2)
def test_gaussian_in_threads_and_far_from_the_origin():
    far = RNG.normal(size=(1700, 7)) + 1e8
    expected = np.exp(-0.2 * cdist(far, far, "sqeuclidean"))
    np.testing.assert_allclose(kernels.RBF(0.2)(far, far), expected, rtol=1e-13)
    np.testing.assert_allclose(
        kernels.RBF(0.2).combine(far, far, np.ones(1700)), expected.sum(axis=1)
    )


@pytest.mark.parametrize("rank", [10, 100, 800])
def test_compact_svd_rebuilds_the_matrix(rank):
    matrix = RNG.normal(size=(800, rank)) @ RNG.normal(size=(rank, 800))
    left, values, right = linalg.compact_svd(matrix)
    assert len(values) == rank
    np.testing.assert_allclose(left * values @ right, matrix, atol=1e-9)


@pytest.mark.parametrize("columns", [4, 9, 60])
@pytest.mark.parametrize("spread", [1, 1e6])
@pytest.mark.parametrize("rows", [1, 5, 701])
def test_gaussian_sums_and_blocks_of_any_shape(rows, columns, spread):
    """Two clusters a million widths apart would ruin distances that are expanded into products."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)) + spread * random.integers(2, size=(rows, 1))
    expected, weights = np.exp(-cdist(X, X, "sqeuclidean") / columns), random.normal(size=rows)
    exact = KernelGram(kernels.RBF(1 / columns), X, X)
    for gram, error in (exact, 1e-13), (exact.rough, 3e-6):
        np.testing.assert_allclose(gram.block(np.arange(rows)), expected, rtol=0, atol=error)
        np.testing.assert_allclose(gram.times(weights), expected @ weights, rtol=0, atol=30 * error)
        some = np.arange(rows)[::3]
        np.testing.assert_allclose(gram.block(np.arange(rows), some), expected[:, some], atol=error)
        few = weights * (np.arange(rows) % 3 == 0)
        np.testing.assert_allclose(gram.times(few), expected @ few, rtol=0, atol=30 * error)


@pytest.mark.parametrize("columns", [9, 120])
@pytest.mark.parametrize("distance", [4, 60, 1e200])
def test_a_few_far_rows_cost_no_digits(columns, distance):
    random = np.random.default_rng(1)
    X, weights = random.normal(size=(650, columns)), random.normal(size=650)
    X[[1, 2, 301, 649], 0] += distance * columns**0.5
    expected = np.exp(-cdist(X, X, "sqeuclidean") / columns)
    exact = KernelGram(kernels.RBF(1 / columns), X, X)
    for gram, error in (exact, 1e-13), (exact.rough, 3e-6):
        np.testing.assert_allclose(gram.block(np.arange(650)), expected, rtol=0, atol=error)
        np.testing.assert_allclose(gram.times(weights), expected @ weights, rtol=0, atol=30 * error)
