"""Pivoted Cholesky factors: K ≈ LLᵀ, built from a few of K's columns."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from convexreg.kernels.gram import Gram, KernelGram
from convexreg.numerics import memory, thresholds
from convexreg.numerics.jit import compiled
from convexreg.numerics.linalg import (
    Array,
    Indices,
    add_to_diagonal,
    cholesky,
    cholesky_solve,
    inner,
    outer_square,
    pivoted_cholesky,
    product,
)

# More than this costs accuracy in the kernel, and hardly lowers the test error further.
_TARGET_WEIGHT = 0.5


class LowRank(NamedTuple):
    factor: Array
    pivots: Indices

    def coefficients(self, w: Array) -> Array:
        """The c for which K·c = L·w, with zeros off the pivots."""
        return _back_substitution(self.factor, self.pivots, w.copy())


@compiled(nogil=True)
def _back_substitution(factor: Array, pivots: Indices, left: Array) -> Array:
    """The pivots' rows form a triangle, and LAPACK would need a copy of it."""
    spread = np.zeros(len(factor))
    for j in range(len(left) - 1, -1, -1):
        amount = left[j] / factor[pivots[j], j]
        spread[pivots[j]] = amount
        for k in range(j):
            left[k] -= amount * factor[pivots[j], k]
    return spread


def whole_factor(gram: Gram) -> LowRank:
    """A factor that is exact to rounding."""
    # With one or two inputs a few columns suffice, and spare the whole matrix.
    most = min(thresholds.TYPICAL_LOW_RANK, len(gram) // 8)
    if isinstance(gram, KernelGram) and memory.has_room(10 * most * len(gram)):
        few = sampled_factor(gram, most, 1e-14 * gram.diagonal.max())
        if len(few.pivots) < most:
            return few
    memory.require(3 * len(gram) ** 2, len(gram))
    factor, pivots = pivoted_cholesky(gram.dense, 1e-15 * gram.diagonal.max())
    return LowRank(factor, pivots)


def scaled_root(matrix: Array) -> Array:
    """R with RᵀR = matrix, from its lower triangle, accurate however the columns are scaled."""
    sizes = np.sqrt(matrix.diagonal())
    sizes[sizes == 0] = 1.0
    return pivoted_cholesky(matrix / sizes / sizes[:, None], 1e-14)[0].T * sizes


def sampled_factor(
    gram: Gram,
    rank: int,
    negligible: Array | float,
    among: Indices | None = None,
    target: Array | None = None,
    required: int = 0,
) -> LowRank:
    """At most `rank` columns; fewer if what they leave of the diagonal is `negligible`.

    Pivots are drawn, with a fixed seed, in proportion to what is left of the diagonal (Chen,
    Epperly, Tropp and Webber, "Randomly pivoted Cholesky"). `among` picks a principal submatrix.

    Given a `target` on those rows, each pivot is the best of several draws: the one whose column
    explains the largest shares of what is left of the matrix and of the target. The last
    `required` rows get as many pivots as they need, beyond `rank`.
    """
    rows = np.arange(len(gram)) if among is None else among
    remainder, generator = gram.diagonal[rows], np.random.default_rng(0)
    optional, floor = len(rows) - required, np.broadcast_to(negligible, len(rows))
    # Once the other rows are left behind, a tiny pivot would magnify rounding in them.
    last_floor = np.where(np.arange(len(rows)) < optional, np.inf, 1e-8 * remainder)
    columns, pivots = np.empty((min(rank + required, len(rows)), len(rows))), rows[:0]
    while True:
        spare = rank - int(np.count_nonzero(pivots < optional))
        chances = np.where(remainder > (floor if spare else last_floor), remainder, 0)
        if not chances.any():
            break
        done = columns[: len(pivots)]
        at_once, draws = (
            (thresholds.LANDMARKS_AT_ONCE, 1)
            if target is None
            else (2 + len(done) // 8, thresholds.DRAWS_PER_LANDMARK)
        )
        count = min(at_once, spare or at_once)
        drawn = np.unique(generator.choice(len(rows), draws * count, p=chances / chances.sum()))
        strip = gram.block(rows[drawn], rows)
        strip -= product(done[:, drawn].T, done)
        if target is not None and len(drawn) > count:
            best = np.argsort(-_merits(strip, remainder[drawn] * remainder.sum(), done, target))[
                :count
            ]
            drawn, strip = drawn[best], strip[best]
        # A pivot far below the largest one left would magnify rounding in every later column.
        smallest = max(floor[drawn].min(), 1e-4 * chances.max())
        corner, kept = pivoted_cholesky(strip[:, drawn], smallest)
        remainder[drawn] = strip[:, drawn].diagonal()
        if len(kept):
            new = columns[len(done) : len(done) + len(kept)]
            new[:] = product(lapack.dtrtri(corner[kept], lower=True)[0], strip[kept])
            remainder -= np.einsum("ij,ij->j", new, new)
            pivots = np.concatenate([pivots, drawn[kept]])
            remainder[pivots] = 0
    return LowRank(columns[: len(pivots)].T, pivots)


def _merits(strip: Array, trace_unit: Array, done: Array, target: Array) -> Array:
    """For each row of the strip, about the shares that it would explain."""
    basis = np.vstack([np.ones(len(target)), done])
    square = outer_square(basis)
    add_to_diagonal(square, 1e-10 * square.diagonal())
    left = target - product(cholesky_solve(cholesky(square), product(basis, target)), basis)
    energy = np.einsum("ij,ij->i", strip, strip)
    of_target = product(strip, left) ** 2 / (energy * inner(left, left) + 1e-300)
    return energy / trace_unit + _TARGET_WEIGHT * of_target
