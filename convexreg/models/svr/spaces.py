"""The functions that an SVR chooses from, and their coordinates w.

With explicit features f = Φw + b. Otherwise f = Kw + b, and w holds a coefficient for each row.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np

from convexreg.kernels import RBF, Custom, Kernel, Precomputed, Symmetrised
from convexreg.kernels.expansion import Expansion
from convexreg.kernels.gram import (
    DenseGram,
    FactoredGram,
    Gram,
    KernelGram,
    check_symmetric,
)
from convexreg.kernels.low_rank import LowRank, whole_factor
from convexreg.kernels.nystrom import Landmarks, expansion_of, explicit_features
from convexreg.kernels.streamed import streamed
from convexreg.numerics import memory, thresholds
from convexreg.numerics.linalg import Array, inner, product
from convexreg.numerics.rows import Rows


@dataclass(frozen=True, eq=False)
class Space(ABC):
    rows: Rows
    kernel: Kernel
    gram: Gram
    landmarks: Landmarks | None = field(default=None, kw_only=True)
    """If given, the Gram matrix is their approximation of the kernel's."""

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
        """The function, where b is measured from the bulk's mean."""


@dataclass(frozen=True, eq=False)
class FeatureSpace(Space):
    """The linear kernel, or a `rank`. The free bias lets the features be centred."""

    gram: FactoredGram
    means: Array

    @property
    def features(self) -> Array:
        return self.gram.factor

    def from_features(self, weights: Array) -> Array:
        return weights

    def from_pull(self, pull: Array) -> Array:
        return self.gram.forces(pull)

    def values(self, w: Array) -> Array:
        return self.gram.values(w)

    def squared_norms(self, w: Array, values: Array, pull: Array) -> tuple[float, float]:
        implied = self.from_pull(pull)
        return inner(w, w), inner(implied, implied)

    def expansion(self, w: Array, b: float) -> Expansion:
        intercept = np.array([b + self.rows.bulk.mean - inner(w, self.means)])
        return expansion_of(
            self.rows, self.kernel, w[None], intercept, self.landmarks, explicit=True
        )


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
        return inner(w, values), self.gram.squared_norm(pull, w, values)

    def expansion(self, w: Array, b: float) -> Expansion:
        intercept = np.array([b + self.rows.bulk.mean])
        if explicit := bool(self.landmarks):
            w = product(w, cast(FactoredGram, self.gram).factor)
        return expansion_of(
            self.rows, self.kernel, w[None], intercept, self.landmarks, explicit=explicit
        )


def hilbert_space(rows: Rows, kernel: Kernel, rank: int | None) -> Space:
    """The space for the l2 penalty, which is convex only for a semidefinite kernel."""
    if explicit := explicit_features(rows, kernel, rank):
        features, landmarks = explicit
        means = rows.centre_in_place(features, twice=not isinstance(kernel, RBF))
        return FeatureSpace(rows, kernel, FactoredGram(features), means, landmarks=landmarks)
    space = coefficient_space(rows, kernel, None)
    if not (kernel.is_semidefinite or space.gram.is_semidefinite()):
        raise ValueError(
            "The kernel matrix is not positive semidefinite, so the l2 penalty is not "
            "convex. Use another kernel, or SVR(penalty='l1') or TwinSVR, which take it."
        )
    return space


def least_squares_space(rows: Rows, kernel: Kernel, rank: int | None) -> Space:
    """The same space, for a squared loss with the rows' own weights."""
    many = rank and len(rows.y) >= thresholds.FEWEST_STREAMED_ROWS_PER_LANDMARK * rank
    if many and isinstance(kernel, RBF) and (found := streamed(rows, kernel, cast(int, rank))):
        return FeatureSpace(rows, kernel, found[0], found[0].means, landmarks=found[1])
    return hilbert_space(rows, kernel, rank)


def coefficient_space(rows: Rows, kernel: Kernel, rank: int | None) -> CoefficientSpace:
    if explicit := explicit_features(rows, kernel, rank):
        return CoefficientSpace(rows, kernel, FactoredGram(explicit[0]), landmarks=explicit[1])
    return CoefficientSpace(rows, kernel, exact_gram(rows, kernel))


def exact_gram(rows: Rows, kernel: Kernel) -> Gram:
    count = len(rows.y)
    base = kernel.base if isinstance(kernel, Symmetrised) else kernel
    given = isinstance(base, Precomputed | Custom)
    if not given and count > thresholds.MOST_STORED_ROWS:
        return KernelGram(kernel, rows.X, rows.points)
    if isinstance(kernel, Precomputed) and count == rows.columns:
        matrix = rows.X
    else:
        memory.require(count**2, count)
        matrix = kernel(rows.X, rows.points)
    if given:
        check_symmetric(matrix)
    owned = count > thresholds.MOST_STORED_ROWS and matrix is not rows.X
    return DenseGram(matrix, owned)
