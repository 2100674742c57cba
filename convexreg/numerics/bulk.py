"""The bulk of the targets: all but the gross outliers, which must not set the defaults."""

from typing import NamedTuple

import numpy as np

from convexreg.numerics.deferred import scipy
from convexreg.numerics.linalg import Array, inner

# In interquartile ranges. Skewed but honest targets stay well within it.
_GROSS = 20.0
# A quartile this many median deviations out is itself an outlier.
_SPOILT_QUARTILE = 100.0
# Fewer far rows than this could be each other's neighbours by chance.
_FEWEST_IN_A_PATTERN = 5
_FAR_ROWS_EXAMINED = 32
# With fewer rows, one that differs from all the others may well be the signal.
_FEWEST_FOR_A_LONE_OUTLIER = 20


class Bulk(NamedTuple):
    mean: float
    spread: float
    """The standard deviation; for a constant its size, or 1."""
    low: float
    high: float
    """The fences, beyond which a target is a gross outlier."""

    @property
    def reach(self) -> float:
        """A distance that no ordinary residual comes near."""
        return _GROSS * self.spread


def quantiles(values: Array, weights: Array, *levels: float) -> Array:
    """With a weight counting as that many values."""
    order = np.argsort(values, kind="stable")
    totals = np.cumsum(weights[order])
    return values[order[np.searchsorted(totals, np.multiply(levels, totals[-1]))]]


def mean_and_spread(values: Array, weights: Array) -> tuple[float, float]:
    shares = weights / weights.sum()
    # Measuring from one of the values makes the mean of a constant exact.
    first = float(values[len(values) // 2])
    mean = first + inner(shares, values - first)
    return mean, inner(shares, (values - mean) ** 2) ** 0.5 or abs(mean) or 1.0


def bulk_of(y: Array, weights: Array, X: Array | None = None) -> Bulk:
    """Given X, targets that are far out together with their neighbours' count as signal."""
    lower, median, upper = quantiles(y, weights, 0.25, 0.5, 0.75)
    distances = np.abs(y - median)

    def typical(among: Array) -> float:
        return quantiles(distances[among], weights[among], 0.5)[0] if among.any() else 0.0

    # Leaving out the ties keeps this from vanishing where most targets are equal.
    differ = (distances > 0) & (weights > 0)
    lone = np.count_nonzero(differ) == 1 and len(y) >= _FEWEST_FOR_A_LONE_OUTLIER
    deviation = 0.0 if lone else typical(differ)
    if upper - lower > _SPOILT_QUARTILE * deviation:
        lower = upper = median
    width = max(upper - lower, deviation)
    while True:
        low, high = lower - _GROSS * width, upper + _GROSS * width
        far = ((y < low) | (y > high)) & (weights > 0)
        if X is None or not _follow_a_pattern(X, y - median, far):
            return Bulk(*mean_and_spread(y[~far], weights[~far]), float(low), float(high))
        width = typical(far)


def _follow_a_pattern(X: Array, offsets: Array, far: Array) -> bool:
    """Whether most far rows have a nearest neighbour that is about as far, as on a sharp peak.

    Far rows that all hold one value are a code for something else.
    """
    rows = np.flatnonzero(far)
    if len(rows) < _FEWEST_IN_A_PATTERN or np.ptp(offsets[rows]) == 0:
        return False
    rows = rows[:: -(-len(rows) // _FAR_ROWS_EXAMINED)]
    agreeing = 0
    for row in rows:
        distances = scipy.spatial.distance.cdist(X[row, None], X, "sqeuclidean")[0]
        distances[row] = np.inf
        agreeing += 0.2 < np.median(offsets[distances == distances.min()]) / offsets[row] < 5
    return agreeing > len(rows) / 2
