"""The functions that an SVR chooses from, and their coordinates w.

With explicit features f = Φw + b. Otherwise f = Kw + b, and w holds a coefficient for each row.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from convexreg.expansion import Expansion
from convexreg.gram import DenseGram, FactoredGram, Gram, KernelGram
from convexreg.kernels import Custom, Kernel, Linear, Precomputed, Symmetrised
from convexreg.linalg import Array, add_to_diagonal, cholesky, inner, mirror_lower, product
from convexreg.low_rank import LowRank, whole_factor
from convexreg.rows import Rows

# Up to here the whole matrix is at most a few megabytes, and quicker to keep than to recompute.
_MOST_STORED_ROWS = 700
# A kernel computed in single precision is off by about this share of its largest entry.
_ROUNDING = 2e-7


@dataclass(frozen=True, eq=False)
class Space(ABC):
    rows: Rows
    kernel: Kernel
    gram: Gram

    @property
    def is_narrow(self) -> bool:
        """Whether there are explicit features, and far fewer of them than rows."""
        return isinstance(self.gram, FactoredGram) and 2 * self.gram.factor.shape[1] < len(
            self.gram
        )

    @property
    @abstractmethod
    def features(self) -> Array:
        """Φ with ΦΦᵀ = K, in which the primal is declared."""

    @abstractmethod
    def from_features(self, weights: Array) -> Array:
        """The w of the function Φ·weights."""

    @abstractmethod
    def from_pull(self, pull: Array) -> Array:
        """The w of the function Kβ."""

    @abstractmethod
    def values(self, w: Array) -> Array:
        """f − b on the rows, for one w or for each column of several."""

    @abstractmethod
    def squared_norms(self, w: Array, values: Array, pull: Array) -> tuple[float, float]:
        """‖f‖² in the kernel's space, and βᵀKβ or a little more."""

    @abstractmethod
    def expansion(self, w: Array, b: float) -> Expansion:
        """The function, where b is measured from the mean of y."""


@dataclass(frozen=True, eq=False)
class FeatureSpace(Space):
    """The linear kernel. The features are centred, which the free bias makes harmless."""

    gram: FactoredGram
    means: Array

    @property
    def features(self) -> Array:
        return self.gram.factor

    def from_features(self, weights: Array) -> Array:
        return weights

    def from_pull(self, pull: Array) -> Array:
        return product(self.features.T, pull)

    def values(self, w: Array) -> Array:
        return product(self.features, w)

    def squared_norms(self, w: Array, values: Array, pull: Array) -> tuple[float, float]:
        implied = self.from_pull(pull)
        return inner(w, w), inner(implied, implied)

    def expansion(self, w: Array, b: float) -> Expansion:
        intercept = np.array([b + self.rows.mean_y - inner(w, self.means)])
        return Expansion(self.kernel, w[None], np.ones((1, 1)), intercept, self.rows.columns)


@dataclass(frozen=True, eq=False)
class CoefficientSpace(Space):
    @cached_property
    def _factor(self) -> LowRank:
        return whole_factor(self.gram)

    @property
    def features(self) -> Array:
        factor = self._factor.factor
        return factor if factor.size else np.zeros((len(factor), 1))

    def from_features(self, weights: Array) -> Array:
        return self._factor.coefficients(weights[: len(self._factor.pivots)])

    def from_pull(self, pull: Array) -> Array:
        return pull

    def values(self, w: Array) -> Array:
        return self.gram.times(w)

    def squared_norms(self, w: Array, values: Array, pull: Array) -> tuple[float, float]:
        norm, change = inner(w, values), pull - w
        # β is usually w but for rounding. Then Cauchy–Schwarz spares a second pass over K.
        rest = inner(np.abs(change), np.sqrt(np.abs(self.gram.diagonal))) ** 2
        if rest > 1e-13 * norm:
            return norm, inner(pull, self.gram.times(pull))
        return norm, norm + 2 * inner(change, values) + rest

    def expansion(self, w: Array, b: float) -> Expansion:
        intercept = np.array([b + self.rows.mean_y])
        return Expansion(self.kernel, self.rows.points, w[None], intercept, self.rows.columns)


def hilbert_space(rows: Rows, kernel: Kernel) -> Space:
    """The space for the l2 penalty, which is convex only for a semidefinite kernel."""
    if isinstance(kernel, Linear):
        features = rows.X.copy()
        means = rows.centre_in_place(features) + rows.centre_in_place(features)
        return FeatureSpace(rows, kernel, FactoredGram(features), means)
    space = coefficient_space(rows, kernel)
    if not kernel.is_semidefinite:
        # A stored matrix of our own is tested in place, and restored from its other triangle.
        own = isinstance(space.gram, DenseGram) and space.gram.matrix is not rows.X
        matrix = space.gram.dense if own else space.gram.block(np.arange(len(space.gram)))
        diagonal = matrix.diagonal().copy()
        add_to_diagonal(matrix, _ROUNDING * len(matrix) ** 0.5 * np.abs(diagonal).max() + 1e-300)
        try:
            cholesky(matrix)
        except np.linalg.LinAlgError:
            raise ValueError(
                "The kernel matrix is not positive semidefinite, so the l2 penalty is not convex. "
                "Use another kernel, or SVR(penalty='l1') or TwinSVR, which take this one."
            ) from None
        np.fill_diagonal(mirror_lower(matrix.T), diagonal)
    return space


def coefficient_space(rows: Rows, kernel: Kernel) -> CoefficientSpace:
    base = kernel.base if isinstance(kernel, Symmetrised) else kernel
    given = isinstance(base, Precomputed | Custom)
    if not given and len(rows.y) > _MOST_STORED_ROWS:
        return CoefficientSpace(rows, kernel, KernelGram(kernel, rows.X))
    whole = isinstance(kernel, Precomputed) and len(rows.y) == rows.columns
    matrix = rows.X if whole else kernel(rows.X, rows.points)
    if given:
        _check_symmetric(matrix)
    return CoefficientSpace(rows, kernel, DenseGram(matrix))


def _check_symmetric(matrix: Array) -> None:
    allowance = 10 * _ROUNDING * max(matrix.max(), -matrix.min())
    for first in range(0, len(matrix), 128):
        strip = slice(first, first + 128)
        if np.abs(matrix[strip] - matrix[:, strip].T).max() > allowance:
            raise ValueError(
                "The kernel matrix is not symmetric: k(x, z) must equal k(z, x), and with "
                "`symmetry` also k(−x, −z)."
            )
