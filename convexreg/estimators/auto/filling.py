"""Empty cells: each gets the value that the rest of its row suggests, and a mark of its own.

The value is the conditional mean under probabilistic principal components of the numeric columns.
"""

from dataclasses import dataclass, replace

import numpy as np

from convexreg.numerics.bulk import mean_and_spread, quantiles
from convexreg.numerics.linalg import Array, Indices, product

_MOST_COMPONENTS = 20
_MOST_ROWS = 5000
_ROUNDS = 3
_LEAST_VARIANCE = 0.05  # of a column given the components; it shrinks the guesses


@dataclass(frozen=True, eq=False)
class Filling:
    numeric: Indices
    """The columns that are not a category's indicators. An empty indicator is 0."""
    scales: Array
    """Four lines: each numeric column's mean, deviation, and lowest and highest usual value."""
    loadings: Array
    variances: Array
    """What the components leave of each standardised column."""
    marked: Indices
    """The columns whose emptiness becomes a further input, after the others."""

    @classmethod
    def of(cls, X: Array, weights: Array, numeric: Indices) -> Filling:
        from sklearn.utils.extmath import randomized_svd

        empty = np.isnan(X)
        partly = numeric[(empty.any(axis=0) & ~empty.all(axis=0))[numeric]]
        # Columns that are empty together share one mark.
        marked = np.array(list({empty[:, k].tobytes(): k for k in partly}.values()), np.intp)
        scales = np.reshape([_scales(X[:, k], weights) for k in numeric], (-1, 4)).T
        filling = cls(numeric, scales, np.zeros((len(numeric), 0)), np.ones(len(numeric)), marked)
        rows = np.random.default_rng(0).permutation(len(X))[:_MOST_ROWS]
        components = min(len(numeric) - 1, len(rows) // 4, _MOST_COMPONENTS)
        if components < 1:
            return filling
        roots = np.sqrt(weights[rows] / weights[rows].sum())[:, None]
        for _ in range(_ROUNDS if len(marked) else 1):
            scores = roots * filling._standardised(filling(X[rows]))
            _, sizes, axes = randomized_svd(scores, components, random_state=0)
            left = max(((scores**2).sum() - sizes @ sizes) / (len(numeric) - components), 0)
            loadings = axes.T * np.sqrt(np.maximum(sizes**2 - left, 0))
            variances = np.maximum(1 - (loadings**2).sum(axis=1), _LEAST_VARIANCE)
            filling = replace(filling, loadings=loadings, variances=variances)
        return filling

    def __call__(self, X: Array) -> Array:
        """X without empty cells, and with the marks as further columns."""
        empty = np.isnan(X)
        if not len(self.marked) and not empty.any():
            return X
        filled = np.hstack([X, empty[:, self.marked]])
        filled[:, : X.shape[1]][empty] = 0
        unknown, (means, deviations, low, high) = empty[:, self.numeric], self.scales
        patterns: dict[bytes, list[int]] = {}
        for row in np.flatnonzero(unknown.any(axis=1)):
            patterns.setdefault(unknown[row].tobytes(), []).append(int(row))
        for rows in patterns.values():
            gaps = unknown[rows[0]]
            scores = product(self._standardised(X[rows])[:, ~gaps], self._regression(gaps))
            guesses = np.clip(means[gaps] + deviations[gaps] * scores, low[gaps], high[gaps])
            filled[np.ix_(rows, self.numeric[gaps])] = guesses
        return filled

    def _standardised(self, X: Array) -> Array:
        means, deviations, low, high = self.scales
        return (np.clip(X[:, self.numeric], low, high) - means) / deviations

    def _regression(self, gaps: Array) -> Array:
        """The coefficients of the empty columns on the others."""
        known = self.loadings[~gaps]
        weighted = known / self.variances[~gaps, None]
        precision = np.eye(known.shape[1]) + product(known.T, weighted)
        return product(weighted, np.linalg.solve(precision, self.loadings[gaps].T))


def _scales(column: Array, weights: Array) -> tuple[float, ...]:
    known = ~np.isnan(column)
    if not known.any():
        return 0.0, 1.0, 0.0, 0.0
    low, high = quantiles(column[known], weights[known], 0.005, 0.995)
    return *mean_and_spread(np.clip(column[known], low, high), weights[known]), low, high
