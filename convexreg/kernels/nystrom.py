"""What `rank=k` puts in place of the kernel matrix: K[:, S]·K[S, S]⁻¹·K[S, :] for k rows S.

That is LLᵀ for an n×k factor L, and any function L·w is a kernel expansion on the rows S alone.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from scipy.linalg import lapack

from convexreg.kernels.expansion import Expansion
from convexreg.kernels.functions import Kernel, Linear
from convexreg.kernels.gram import KernelGram, check_symmetric
from convexreg.kernels.low_rank import sampled_factor
from convexreg.numerics import memory, thresholds
from convexreg.numerics.linalg import Array, Indices, inner, multiply_by_triangle, product
from convexreg.numerics.rows import Rows

_ACCURACY = 1e-12


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The rows S, and the way from weights on the factor back to functions of x."""

    rows: Indices
    points: Any
    lift: Array
    """L = K[:, S]·lift."""
    error: float
    """The share of k(x, x) that LLᵀ leaves out, averaged over the rows."""


def expansion_of(
    rows: Rows, kernel: Kernel, w: Array, b: Array, landmarks: Landmarks | None, *, explicit: bool
) -> Expansion:
    """A function for each row of w, which weighs the `explicit_features` or else K's columns."""
    if not explicit:
        return Expansion(kernel, rows.points, w, b, rows.columns)
    if landmarks:
        return Expansion(kernel, landmarks.points, product(w, landmarks.lift.T), b, rows.columns)
    return Expansion(kernel, w, np.eye(len(w)), b, rows.columns)


def explicit_features(
    rows: Rows, kernel: Kernel, rank: int | None
) -> tuple[Array, Landmarks | None] | None:
    """A new factor of the kernel matrix, or None if the whole matrix must serve."""
    if isinstance(kernel, Linear) and (rank is None or rank >= rows.columns):
        return rows.X.copy(), None
    return None if rank is None else nystrom(rows, kernel, rank)


def nystrom(rows: Rows, kernel: Kernel, rank: int) -> tuple[Array, Landmarks]:
    """L and S. S is smaller than `rank` if the rest would add only rounding.

    Rows of weight 0, which come last, are a constraint's points. They join S as far as needed.
    """
    count, gram = len(rows.y), KernelGram(kernel, rows.X, rows.points)
    memory.require(memory.factor_entries(count, min(rank, count)), count, f"A rank-{rank} fit")
    # A kernel computed in single precision looks indefinite if it is factorised too finely.
    for accuracy in _ACCURACY, 1e-6:
        factor, pivots, lift, missing = _factorised(rows, gram, rank, accuracy)
        if kernel.is_semidefinite or missing.min() > -1e-3:
            break
    else:
        raise ValueError("rank needs a positive semidefinite kernel, and this one is not.")
    if not kernel.is_semidefinite:
        check_symmetric(gram.block(pivots))
    return factor, Landmarks(pivots, rows.points[pivots], lift, inner(rows.shares, np.abs(missing)))


def candidates(rows: Rows, rank: int) -> Indices:
    """A seeded sample to choose S from, so that all rows are visited only once."""
    required, count = np.flatnonzero(rows.weights == 0), int(np.count_nonzero(rows.weights))
    per_pivot = (
        thresholds.CANDIDATES_PER_LANDMARK
        if rank <= thresholds.MOST_GUIDED_RANK
        else thresholds.CANDIDATES_PER_UNGUIDED_LANDMARK
    )
    size = min(count, max(thresholds.FEWEST_CANDIDATES, per_pivot * rank))
    return np.union1d(np.random.default_rng(0).choice(count, size, replace=False), required)


def chosen_among(
    among: Indices, rows: Rows, gram: KernelGram, rank: int, accuracy: float = _ACCURACY
) -> tuple[Indices, Array]:
    """S and the lift.

    Each row is judged by its own k(x, x), or one far row would make all others look negligible.
    """
    negligible = accuracy * (np.abs(gram.diagonal[among]) + 1e-300)
    # By ranks, so that neither outliers nor the unit of y have a say.
    target = scipy.stats.rankdata(rows.y[among]) if rank <= thresholds.MOST_GUIDED_RANK else None
    required = int(np.count_nonzero(rows.weights == 0))
    found = sampled_factor(gram, rank, negligible, among, target, required)
    if not len(found.pivots):  # the kernel is zero
        return among[:1], np.zeros((1, 1))
    inverse = lapack.dtrtri(found.factor[found.pivots], lower=True)[0]
    return among[found.pivots], np.tril(inverse).T


def _factorised(
    rows: Rows, gram: KernelGram, rank: int, accuracy: float
) -> tuple[Array, Indices, Array, Array]:
    """L, S, the lift, and the share of each row's k(x, x) that is missing."""
    among, sizes = candidates(rows, rank), np.abs(gram.diagonal) + 1e-300
    size = np.count_nonzero(rows.weights[among])
    for _ in range(thresholds.LANDMARK_ATTEMPTS):
        pivots, lift = chosen_among(among, rows, gram, rank, accuracy)
        factor = lift  # frees the last attempt's
        factor = multiply_by_triangle(gram.kernel(rows.X, rows.points[pivots]), lift, lower=False)
        missing = (gram.diagonal - np.einsum("ij,ij->i", factor, factor)) / sizes
        missed = np.setdiff1d(np.flatnonzero(missing > 1000 * accuracy), among, assume_unique=True)
        if np.count_nonzero(rows.weights[pivots]) == rank or not len(missed):
            break
        # Rank is to spare, and the sample lacked some kind of row, such as a rare category.
        among = np.union1d(among, missed[np.argsort(-missing[missed])[:size]])
    return factor, pivots, lift, missing
