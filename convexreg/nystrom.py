"""What `rank=k` puts in place of the kernel matrix: K[:, S]·K[S, S]⁻¹·K[S, :] for k rows S.

That is LLᵀ for an n×k factor L, and any function L·w is a kernel expansion on the rows S alone.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.stats import rankdata

from convexreg import memory
from convexreg.expansion import Expansion
from convexreg.gram import KernelGram, check_symmetric
from convexreg.kernels import Kernel, Linear
from convexreg.linalg import Array, Indices, inner, multiply_by_triangle, product
from convexreg.low_rank import sampled_factor
from convexreg.rows import Rows

_CANDIDATES_PER_PIVOT = 10
_FEWEST_CANDIDATES = 2000
_ATTEMPTS = 3


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The rows S, and the way from weights on the factor back to functions of x."""

    rows: Indices
    points: Any
    lift: Array
    """L = K[:, S]·lift."""
    error: float
    """The share of K's trace that LLᵀ leaves out."""

    def expansion(self, kernel: Kernel, w: Array, intercepts: Array, columns: int) -> Expansion:
        """For a row of w per function."""
        return Expansion(kernel, self.points, product(w, self.lift.T), intercepts, columns)


def explicit_features(
    rows: Rows, kernel: Kernel, rank: int | None
) -> tuple[Array, Landmarks | None] | None:
    """A new factor of the kernel matrix, or None if the whole matrix must serve."""
    if isinstance(kernel, Linear) and (rank is None or rank >= rows.columns):
        return rows.X.copy(), None
    return None if rank is None else nystrom(rows, kernel, rank)


def nystrom(rows: Rows, kernel: Kernel, rank: int) -> tuple[Array, Landmarks]:
    """L and S. S is smaller than `rank` if the rest would add only rounding.

    The pivots come from a seeded sample of the rows, so that all rows are visited only once.
    """
    count, gram = len(rows.y), KernelGram(kernel, rows.X, rows.points)
    memory.require(memory.factor_entries(count, min(rank, count)), count, f"A rank-{rank} fit")
    largest = gram.diagonal.max()
    # Smaller pivots would magnify rounding, and a user's kernel may be in single precision.
    accuracy = 1e-11 if kernel.is_semidefinite else 1e-6
    size = min(count, max(_FEWEST_CANDIDATES, _CANDIDATES_PER_PIVOT * rank))
    candidates = np.sort(np.random.default_rng(0).choice(count, size, replace=False))
    for _ in range(_ATTEMPTS):
        pivots, lift = _pivots(gram, candidates, rows.y[candidates], rank, accuracy)
        factor = lift  # frees the last attempt's
        factor = multiply_by_triangle(kernel(rows.X, rows.points[pivots]), lift, lower=False)
        remainder = gram.diagonal - np.einsum("ij,ij->i", factor, factor)
        missed = np.flatnonzero(remainder > 1000 * accuracy * largest)
        if len(pivots) == rank or not len(missed):
            break
        # Rank is to spare, and the sample lacked some kind of row, such as a rare category.
        candidates = np.union1d(candidates, missed[np.argsort(-remainder[missed])[:size]])
    if not kernel.is_semidefinite:
        check_symmetric(gram.block(pivots))
        if remainder.min() < -1e-3 * largest:
            raise ValueError("rank needs a positive semidefinite kernel, and this one is not.")
    error = inner(rows.weights, np.abs(remainder)) / (inner(rows.weights, gram.diagonal) or 1.0)
    return factor, Landmarks(pivots, rows.points[pivots], lift, error)


def _pivots(
    gram: KernelGram, candidates: Indices, y: Array, rank: int, accuracy: float
) -> tuple[Indices, Array]:
    target = rankdata(y)  # so that neither outliers nor the unit of y have a say
    found = sampled_factor(gram, rank, accuracy, among=candidates, target=target)
    if not len(found.pivots):  # the kernel is zero
        return candidates[:1], np.zeros((1, 1))
    inverse = lapack.dtrtri(found.factor[found.pivots], lower=True)[0]
    return candidates[found.pivots], np.tril(inverse).T
