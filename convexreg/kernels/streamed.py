"""The factor L of a `rank`, for least squares on many rows, without storing it.

Least squares needs LᵀSL once and a few products with L. Computing the Gaussian kernel again takes
little longer than reading it from memory, and L = K[:, S]·lift can be lifted after squaring.
"""

from functools import cached_property

import numpy as np

from convexreg.kernels.functions import RBF
from convexreg.kernels.gram import FactoredGram, KernelGram
from convexreg.kernels.nystrom import Landmarks, candidates, chosen_among
from convexreg.numerics import memory, thresholds
from convexreg.numerics.linalg import (
    Array,
    Indices,
    inner,
    mirror_lower,
    multiply_by_triangle,
    product,
    subtract_from_rows,
    weighted_square,
)
from convexreg.numerics.rows import Rows


class StreamedGram(FactoredGram):
    """L is centred. It is formed only if a method other than the normal equations asks for it."""

    def __init__(self, rows: Rows, kernel: RBF, points: Array, lift: Array) -> None:
        self.X, self.shares = rows.X, rows.shares
        self.kernel, self.points, self.lift = kernel, points, lift
        self.y = rows.centred_y - np.average(rows.centred_y, weights=rows.shares)
        self.means, self.covariance, self.with_y = self._first_pass()
        self._last: tuple[Array, Array] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.X), len(self.points)

    @cached_property
    def factor(self) -> Array:
        memory.require(memory.factor_entries(*self.shape), len(self), f"A rank-{self.shape[1]} fit")
        factor = multiply_by_triangle(self.kernel(self.X, self.points), self.lift, lower=False)
        subtract_from_rows(factor, self.means)
        return factor

    def values(self, w: Array) -> Array:
        """The solver and then the certificate ask for the same, so the last is kept."""
        last = self._last
        if last is None or not np.array_equal(last[0], w):
            sums = self.kernel.combine(self.X, self.points, product(self.lift, w))
            self._last = last = w.copy(), sums - self.means @ w
        return last[1].copy()

    def forces(self, pull: Array) -> Array:
        sums = self.kernel.combine(self.points, self.X, pull)
        return product(sums, self.lift) - pull.sum() * self.means

    def moments(self, weights: Array, centred: Array) -> tuple[Array, Array, Array]:
        total = weights.sum()
        if _agree(weights / total, self.shares) and _agree(centred, self.y):
            return np.zeros(len(self.means)), total * self.covariance, total * self.with_y
        return super().moments(weights, centred)

    def _first_pass(self) -> tuple[Array, Array, Array]:
        """The means of the columns of K[:, S]·lift, their covariance, and that with y."""
        lift, size = self.lift, len(self.points)
        # Lifting after squaring magnifies rounding by this much.
        lift_first = inner(lift.ravel(), lift.ravel()) > thresholds.LARGEST_LATE_LIFT

        def columns(rows: Indices) -> Array:
            strip = self.kernel(self.X[rows], self.points)
            return multiply_by_triangle(strip, lift, lower=False) if lift_first else strip

        def summed(rows: Indices) -> Array:
            sums[:] += product(loads[:, rows], strip := columns(rows))
            return strip

        loads, sums = np.array([self.shares, self.shares * self.y]), np.zeros((2, size))
        # Squares are taken about a guess at the means, or they would cancel.
        guess = columns(np.arange(0, len(self), len(self) // size)).mean(axis=0)
        square = weighted_square(summed, self.shares, guess)
        covariance = mirror_lower(square) - np.outer(sums[0] - guess, sums[0] - guess)
        if not lift_first:
            sums, covariance = product(sums, lift), product(lift.T, product(covariance, lift))
        return sums[0], covariance, sums[1]


def _agree(left: Array, right: Array) -> bool:
    return bool(np.abs(left - right).max() <= 1e-13 * np.abs(right).max())


def streamed(rows: Rows, kernel: RBF, rank: int) -> tuple[StreamedGram, Landmarks] | None:
    """None if the sample leaves rank to spare, since only a stored L shows which rows it missed."""
    gram = KernelGram(kernel, rows.X, rows.points)
    pivots, lift = chosen_among(candidates(rows, rank), rows, gram, rank)
    if len(pivots) < rank:
        return None
    found = StreamedGram(rows, kernel, rows.points[pivots], lift)
    error = abs(1 - found.covariance.trace() - inner(found.means, found.means))
    return found, Landmarks(pivots, found.points, lift, float(error))
