"""How the size of the errors varies from row to row.

The logarithm of the expected |residual| is a sum of broken lines, one for each feature that a test
finds to matter. So noise that is the same everywhere gets no feature at all, and one width.
"""

from dataclasses import dataclass, replace

import numpy as np

from convexreg.numerics.deferred import scipy
from convexreg.numerics.linalg import Array, Indices

_MOST_ROWS = 20_000
_FEWEST_ROWS = 40
_MOST_FEATURES = 8
_FALSE_ALARMS = 0.01
_LARGEST_RATIO = 4.0  # of a residual to its expected size; an outlier counts as no more
_LEAST_SIZE = 1e-3  # of the mean size, since some rows may be predicted exactly
_ROUNDS = 25
_PARTS = 5


@dataclass(frozen=True, eq=False)
class Spread:
    """The fields are the file format."""

    features: tuple[int, ...]
    knots: tuple[Array, ...]
    heights: tuple[Array, ...]
    """For each feature, the logarithm at each knot and then for an empty cell."""

    def __call__(self, features: Array) -> Array:
        """Each row's size of error, up to a common factor. It is flat beyond the knots."""
        total = np.zeros(len(features))
        for column, knots, heights in zip(self.features, self.knots, self.heights, strict=True):
            values = features[:, column]
            total += np.where(np.isnan(values), heights[-1], np.interp(values, knots, heights[:-1]))
        return np.exp(total)


CONSTANT = Spread((), (), ())


def fit_spread(
    features: Array, residuals: Array, counted: Indices, owners: Indices, independent: float
) -> tuple[Spread, Array]:
    """The spread, and each row's size by a fit that saw none of its owner's residuals.

    Only the `counted` residuals are fitted, which are worth so many `independent` ones.
    """
    spread, sizes = CONSTANT, np.ones(len(residuals))
    rows = np.random.default_rng(0).permutation(counted)[:_MOST_ROWS]
    errors, seen = np.abs(residuals[rows]), features[rows]
    independent = min(independent, len(rows))
    if independent < _FEWEST_ROWS or not (usual := np.quantile(errors, 0.9)):
        return spread, sizes
    errors = np.maximum(errors / np.minimum(errors, _LARGEST_RATIO * usual).mean(), _LEAST_SIZE)
    pieces = int(np.clip(independent ** (1 / 3) / 1.4, 2, 10))
    ranks = scipy.stats.rankdata(seen, axis=0, nan_policy="omit")
    ranks = np.nan_to_num(ranks / (len(rows) + 1), nan=1.0)
    for _ in range(_MOST_FEATURES):
        ratios = np.minimum(errors / spread(seen), _LARGEST_RATIO)
        surprises = np.array([_surprise(one, ratios, pieces, independent) for one in ranks.T])
        surprises[list(spread.features)] = 0
        if surprises.max() < np.log(len(surprises) / _FALSE_ALARMS):
            break
        column = seen[:, (best := int(surprises.argmax()))]
        known = column[~np.isnan(column)]
        knots = np.unique(np.quantile(known, np.linspace(0, 1, pieces + 1), method="nearest"))
        spread = Spread((*spread.features, best), (*spread.knots, knots), ())
        spread = _fitted(spread, seen, errors)
    parts = np.unique(owners, return_inverse=True)[1] % _PARTS
    for part in np.unique(parts) if spread.features else ():
        others = parts[rows] != part
        sizes[parts == part] = _fitted(spread, seen[others], errors[others])(
            features[parts == part]
        )
    return spread, sizes


def _surprise(ranks: Array, ratios: Array, pieces: int, independent: float) -> float:
    """Minus the log of the chance that the ratios follow these ranks so closely by luck."""
    if not np.ptp(ranks) or np.ptp(ratios) < 1e-9:
        return 0.0
    scores = (ratios - ratios.mean()) / ratios.std()
    slope = np.mean(scores * (ranks - ranks.mean())) / ranks.std()
    bins = (ranks * pieces).astype(np.intp)
    counts = np.bincount(bins)
    steps = np.sum(np.bincount(bins, scores) ** 2 / np.maximum(counts, 1)) / len(ranks)
    freedom = [1, max(np.count_nonzero(counts) - 1, 1)]
    statistics = independent * np.array([slope**2, steps])
    # The chance underflows where the evidence is overwhelming, and the statistic then decides.
    chance = scipy.stats.chi2.sf(statistics, freedom).min()
    return float(-np.log(chance) if chance > 1e-300 else statistics.max())


def _fitted(spread: Spread, features: Array, errors: Array) -> Spread:
    """With the heights of a gamma regression, by Fisher's scoring."""
    blocks = []
    for column, knots in zip(spread.features, spread.knots, strict=True):
        values = features[:, column]
        hats = [np.interp(values, knots, line) for line in np.eye(len(knots))]
        blocks.append(np.column_stack([*hats, np.isnan(values)]))
        blocks[-1][np.isnan(values), :-1] = 0
    basis = np.hstack(blocks)
    square, heights = basis.T @ basis + np.eye(basis.shape[1]), np.zeros(basis.shape[1])
    for _ in range(_ROUNDS):
        ratios = np.minimum(errors * np.exp(-basis @ heights), _LARGEST_RATIO)
        heights += 0.7 * scipy.linalg.solve(
            square, basis.T @ (ratios - 1) - heights, assume_a="pos"
        )
    ends = np.cumsum([block.shape[1] for block in blocks])[:-1]
    return replace(spread, heights=tuple(np.split(heights, ends)))
