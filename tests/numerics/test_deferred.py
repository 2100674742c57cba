import sys

import numpy as np
import pytest

from convexreg import kernels
from convexreg.kernels import gaussian
from convexreg.kernels.learned import loops
from convexreg.kernels.learned.embedding import fit_embedding
from convexreg.numerics import deferred, thresholds

RANDOM = np.random.default_rng(0)
X = np.hstack([RANDOM.normal(size=(300, 2)) + 1e6, np.eye(3)[RANDOM.integers(3, size=300)]])
LEARNED = kernels.Learned(
    fit_embedding(X, np.ones(300), [[2, 3, 4]]),
    RANDOM.uniform(0.1, 2, (4, 3)),
    np.array([1, 0.5, 0.3]),
    0.2,
)


def forget_numba(monkeypatch):
    monkeypatch.delitem(sys.modules, "numba")
    monkeypatch.setattr(deferred, "_work_without_numba", 0)


@pytest.mark.parametrize("kernel", [kernels.RBF(0.3), LEARNED])
@pytest.mark.parametrize("shape", [(0,), (100,), (100, 2)])
def test_numpy_gives_what_the_compiled_kernel_gives(kernel, shape, monkeypatch):
    arguments = X, X[: shape[0]], RANDOM.normal(size=shape)
    expected = kernel.combine(*arguments)
    forget_numba(monkeypatch)
    monkeypatch.delattr(gaussian, "_evaluate")
    monkeypatch.delattr(loops, "kernel_matrix")
    np.testing.assert_allclose(kernel.combine(*arguments), expected, atol=1e-12)


def test_small_calls_add_up_until_numba_is_worth_loading(monkeypatch):
    assert not deferred.numpy_suffices(1, 1, 1)
    forget_numba(monkeypatch)
    monkeypatch.setattr(thresholds, "MOST_WORK_WITHOUT_NUMBA", 25_000)
    monkeypatch.setattr(thresholds, "COLUMNS_PER_EXPONENTIAL", 5)
    assert [deferred.numpy_suffices(10, 100, 5) for _ in range(3)] == [True, True, False]
