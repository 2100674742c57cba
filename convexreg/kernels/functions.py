"""The kernels."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from convexreg.numerics import thresholds
from convexreg.numerics.deferred import numpy_suffices
from convexreg.numerics.linalg import Array, product, strips
from convexreg.numerics.parameters import Tunable, fraction, non_negative


class Kernel(ABC):
    """k(X, Z): the matrix of kernel values between the rows of X and the points Z."""

    @abstractmethod
    def __call__(self, X: Array, Z: Any) -> Array:
        """A new array, which the caller may overwrite."""

    @property
    def is_semidefinite(self) -> bool:
        """Whether every Gram matrix is known to be positive semidefinite, with no test."""
        return True

    @property
    def parity(self) -> int:
        """1 if k(x, −z) is known to equal k(x, z), −1 if −k(x, z), and 0 otherwise."""
        return 0

    def diagonal(self, X: Array, Z: Any) -> Array:
        """k(x, x) for each row; Z holds the same rows as points."""
        return np.concatenate(
            [self(X[part], Z[part]).diagonal().copy() for part in strips(len(X), 1, 63)]
        )

    def combine(self, X: Array, Z: Any, coefficients: Array) -> Array:
        """k(X, Z) @ coefficients, in blocks of rows."""
        out = np.zeros((len(X), *coefficients.shape[1:]))
        if len(Z):
            for block in strips(len(X), len(Z), thresholds.KERNEL_BLOCK_ENTRIES):
                out[block] = product(self(X[block], Z), coefficients)
        return out


@dataclass(frozen=True)
class Linear(Kernel):
    """x·z, which fits a linear function of the inputs and gives the estimator a `coef_`."""

    def __call__(self, X: Array, Z: Array) -> Array:
        return product(X, Z.T)

    def combine(self, X: Array, Z: Array, coefficients: Array) -> Array:
        return product(X, product(Z.T, coefficients))

    @property
    def parity(self) -> int:
        return -1


@dataclass(frozen=True)
class RBF(Kernel):
    """The Gaussian kernel exp(−gamma·‖x − z‖²). A larger gamma follows finer detail."""

    gamma: float

    def __call__(self, X: Array, Z: Array) -> Array:
        if numpy_suffices(len(X), *Z.shape):
            return self._in_numpy(X, Z)
        from convexreg.kernels.gaussian import gaussian_matrix

        return gaussian_matrix(X, Z, self.gamma)

    def diagonal(self, X: Array, Z: Any) -> Array:
        return np.ones(len(X))

    def combine(self, X: Array, Z: Array, coefficients: Array) -> Array:
        if numpy_suffices(len(X), *Z.shape):
            return product(self._in_numpy(X, Z), coefficients)
        from convexreg.kernels.gaussian import gaussian_sums

        if coefficients.ndim == 1 and len(Z):
            return gaussian_sums(X, Z, self.gamma, coefficients)
        return super().combine(X, Z, coefficients)

    @np.errstate(over="ignore")
    def _in_numpy(self, X: Array, Z: Array) -> Array:
        out = np.empty((len(X), len(Z)), X.dtype)
        for block in strips(len(X), Z.size, thresholds.NUMPY_BLOCK_ENTRIES):
            differences = X[block, None] - Z
            out[block] = np.exp(-self.gamma * np.einsum("ijk,ijk->ij", differences, differences))
        return out


@dataclass(frozen=True)
class Polynomial(Kernel):
    """(gamma·x·z + coef0)^degree. It has terms of lower degree only if coef0 is not 0."""

    gamma: float
    degree: int
    coef0: float

    def __call__(self, X: Array, Z: Array) -> Array:
        values = product(self.gamma * X, Z.T)
        # Multiplying is twenty times as fast as `**`, and small blocks stay in cache.
        for block in strips(len(X), len(Z), 1 << 14):
            base = values[block] + self.coef0
            values[block] = 1.0
            with np.errstate(over="ignore"):
                for _ in range(self.degree):
                    values[block] *= base
        return _finite(values, "The polynomial kernel overflows; scale X or lower the degree.")

    @property
    def is_semidefinite(self) -> bool:
        return self.coef0 >= 0

    @property
    def parity(self) -> int:
        return (-1) ** self.degree if self.coef0 == 0 else 0


@dataclass(frozen=True)
class Blend(Kernel):
    """mix·rbf + (1 − mix)·polynomial: what `Mixed` becomes once its widths are known."""

    mix: float
    rbf: RBF
    polynomial: Polynomial

    def __call__(self, X: Array, Z: Array) -> Array:
        return _weighted_sum(
            X, Z, self.mix, self.rbf, 1 - self.mix, lambda rows: self.polynomial(rows, Z)
        )

    @property
    def gamma(self) -> float:
        return self.rbf.gamma

    @property
    def is_semidefinite(self) -> bool:
        return self.polynomial.is_semidefinite


@dataclass(frozen=True)
class Mixed(Tunable):
    """MKSVR's kernel: mix·rbf + (1 − mix)·poly, with the estimator's gamma, degree and coef0.

    `poly_gamma` gives the polynomial a gamma of its own.
    """

    mix: float = 0.5
    poly_gamma: float | None = None

    def __post_init__(self) -> None:
        fraction("mix", self.mix, closed=True)
        non_negative("poly_gamma", 0 if self.poly_gamma is None else self.poly_gamma)

    def with_widths(self, gamma: float, degree: int, coef0: float) -> Blend:
        poly_gamma = gamma if self.poly_gamma is None else self.poly_gamma
        return Blend(self.mix, RBF(gamma), Polynomial(poly_gamma, degree, coef0))


@dataclass(frozen=True)
class Sigmoid(Kernel):
    """tanh(gamma·x·z + coef0), which is usually indefinite, and then suits only l1 and twin SVR."""

    gamma: float
    coef0: float

    def __call__(self, X: Array, Z: Array) -> Array:
        values = product(self.gamma * X, Z.T)
        values += self.coef0
        return np.tanh(values, out=values)

    @property
    def is_semidefinite(self) -> bool:
        return False


@dataclass(frozen=True)
class Precomputed(Kernel):
    """X already holds kernel values, a column per training row; points are column numbers."""

    def __call__(self, X: Array, Z: Any) -> Array:
        return X.take(Z, axis=1)

    @property
    def is_semidefinite(self) -> bool:
        return False


@dataclass(frozen=True)
class Custom(Kernel):
    """Your own `function(X, Z)`, which returns a row of kernel values for each row of X."""

    function: Callable[[Array, Array], ArrayLike]

    def __call__(self, X: Array, Z: Array) -> Array:
        # In strips, since the function's own temporaries are as large as its answer.
        values = np.empty((len(X), len(Z)))
        for block in strips(len(X), len(Z), thresholds.KERNEL_BLOCK_ENTRIES):
            strip = np.asarray(self.function(X[block], Z), dtype=float)
            if strip.shape != values[block].shape:
                raise ValueError(
                    f"kernel(X, Z) must return a matrix of shape {values[block].shape}, "
                    f"a row per row of X; got shape {strip.shape}."
                )
            values[block] = strip
        return _finite(values, "kernel(X, Z) returned NaN or infinity.")

    @property
    def is_semidefinite(self) -> bool:
        return False


@dataclass(frozen=True)
class Symmetrised(Kernel):
    """½[base(x, z) + sign·base(x, −z)], which makes f − b even (sign 1) or odd (−1)."""

    base: Kernel
    sign: int

    def __call__(self, X: Array, Z: Array) -> Array:
        return _weighted_sum(X, Z, 0.5, self.base, self.sign / 2, lambda rows: self.base(rows, -Z))

    @property
    def is_semidefinite(self) -> bool:
        return self.base.is_semidefinite

    def combine(self, X: Array, Z: Array, coefficients: Array) -> Array:
        mirrored = self.base.combine(X, -Z, coefficients)
        return 0.5 * (self.base.combine(X, Z, coefficients) + self.sign * mirrored)


def _weighted_sum(
    X: Array,
    Z: Array,
    weight: float,
    kernel: Kernel,
    other_weight: float,
    other: Callable[[Array], Array],
) -> Array:
    """weight·kernel(X, Z) + other_weight·other(X), without a second matrix of that size."""
    values = kernel(X, Z)
    for block in strips(len(X), len(Z), 1 << 16):
        values[block] *= weight
        values[block] += other_weight * other(X[block])
    return values


def _finite(values: Array, complaint: str) -> Array:
    if not (np.isfinite(values.min()) and np.isfinite(values.max())):
        raise ValueError(complaint)
    return values
