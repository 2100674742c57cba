"""The kernel that `kernel="learned"` stands for."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from convexreg.kernels.functions import Kernel
from convexreg.kernels.learned.embedding import Embedding
from convexreg.numerics import thresholds
from convexreg.numerics.deferred import numpy_suffices
from convexreg.numerics.linalg import Array, mirror_lower, product, strips

_BLOCK_ENTRIES = 1 << 19


@dataclass(frozen=True, eq=False)
class Learned(Kernel):
    """A sum of four parts, each with its own rate for every input:

        h₀·M(Σ a·Δv²) + h₁·M(Σ b·Δr²) + h₂·exp(−Σ c·|Δr|) + Σ d·(1 − |Δr|)

    Δv is the difference of an input in standard deviations and Δr that of its rank, between 0
    and 1. For a category both are 1 where the levels differ. M(s) = (1 + √s)·exp(−√s) is the
    Matérn kernel of order 3/2. So two parts are smooth, the third makes steps as trees do, and
    the last is additive. The kernel is the covariance of f, in units of the variance of y.

    Pass a fitted model's `kernel_` as `kernel` to use it again without learning.
    """

    embedding: Embedding
    rates: Array
    """The lines a, b, c and d, with an entry for each feature of the embedding."""
    heights: Array
    """h."""
    noise: float
    """The variance of y − f(x), in the kernel's unit."""

    def __post_init__(self) -> None:
        # The compiled kernel checks no bounds, and these arrays may come from a file.
        if self.rates.shape != (4, self.embedding.features) or self.heights.shape != (3,):
            raise ValueError("The learned kernel's rates do not match its columns.")

    @property
    def variance(self) -> float:
        """k(x, x), which is the same for every x."""
        return float(self.heights.sum() + self.rates[3].sum())

    @property
    def relevance(self) -> Array:
        """For each column of X, about the share of the variation of f that it causes.

        The shares sum to 1. The indicators of a category split its share.
        """
        sources = self.embedding.sources
        shares = (self._squared_changes / sources.sum(axis=1)) @ sources
        return shares / (shares.sum() or 1.0)

    @property
    def widths(self) -> Array:
        """For each column of X, about the step in it that moves f by the deviation of y.

        It is in the column's own units, and infinite for a constant. The indicators of a category
        share one width, in which a change of level counts as 1.
        """
        embedding = self.embedding
        own, steps = np.flatnonzero(embedding.category < 0), np.ones(len(embedding.category))
        heights = np.ptp(embedding.values[: len(own)], axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            spans = np.ptp(embedding.knots[: len(own)], axis=1)
            steps[own] = np.where(heights > 0, spans / heights, np.inf)
            return steps / np.sqrt(self._squared_changes @ embedding.sources)

    @property
    def _squared_changes(self) -> Array:
        """The expected (Δf)² when one feature moves by a standard deviation, or changes level."""
        embedding, (a, b, c, d) = self.embedding, self.rates
        value, rank = np.ones((2, len(a)))
        value[: embedding.numeric] = np.ptp(embedding.values, axis=1) > 0
        rank[: embedding.numeric] = np.minimum(np.ptp(embedding.ranks, axis=1), 12**-0.5)
        distances = np.array([a**0.5 * value, b**0.5 * rank, c * rank])
        kept = np.exp(-distances) * (1 + distances * [[1], [1], [0]])
        return 2 * (self.heights @ (1 - kept) + d * rank)

    def check(self, columns: int, symmetric: bool) -> None:
        """Raise unless it suits X with so many columns and, if asked, a `symmetry`."""
        if columns != (own := len(self.embedding.category)):
            raise ValueError(f"X has {columns} columns; the kernel was learned on {own}.")
        if symmetric and not self.embedding.is_odd:
            raise ValueError("symmetry needs a kernel that was learned with a symmetry.")

    def __call__(self, X: Array, Z: Array) -> Array:
        from convexreg.kernels.gaussian import tiled

        rows, same = self.embedding(X), X is Z
        tiles = tiled(rows if same else self.embedding(Z), rows.dtype)
        values = self.on_points(rows, tiles, len(Z), lower=same)
        return mirror_lower(values) if same else values

    def diagonal(self, X: Array, Z: Any) -> Array:
        return np.full(len(X), self.variance)

    def combine(self, X: Array, Z: Array, coefficients: Array) -> Array:
        if numpy_suffices(len(X), len(Z), self.rates.size):
            return product(self._in_numpy(X, Z), coefficients)
        from convexreg.kernels.gaussian import tiled

        rows, out = self.embedding(X), np.zeros((len(X), *coefficients.shape[1:]))
        tiles = tiled(rows if X is Z else self.embedding(Z), rows.dtype)
        for block in strips(len(X), len(Z), _BLOCK_ENTRIES):
            out[block] = product(self.on_points(rows[block], tiles, len(Z)), coefficients)
        return out

    def on_points(self, rows: Array, tiles: Array, count: int, lower: bool = False) -> Array:
        """The values between embedded rows and `count` embedded points, which are tiled."""
        from convexreg.kernels.learned.loops import kernel_matrix

        numeric = self.embedding.numeric
        return kernel_matrix(rows, tiles, count, numeric, self.rates, self.heights, lower)

    def _in_numpy(self, X: Array, Z: Array) -> Array:
        rows, points = (np.ascontiguousarray(self.embedding(one).T) for one in (X, Z))
        out, numeric = np.empty((len(X), len(Z))), self.embedding.numeric
        for block in strips(len(X), points.size, thresholds.NUMPY_BLOCK_ENTRIES):
            steps = np.abs(rows[:, block, None] - points[:, None]).reshape(len(points), -1)
            steps[2 * numeric :] = np.minimum(steps[2 * numeric :], 1)
            c, d = self.rates[2:] @ steps[1::2]
            steps[: 2 * numeric] **= 2
            a, b = np.sqrt(self.rates[0] @ steps[::2]), np.sqrt(self.rates[1] @ steps[1::2])
            parts = [(1 + a) * np.exp(-a), (1 + b) * np.exp(-b), np.exp(-c)]
            out[block] = (self.heights @ parts + self.rates[3].sum() - d).reshape(out[block].shape)
        return out
