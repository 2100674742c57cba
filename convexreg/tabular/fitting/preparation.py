"""Empty cells, rare categories and far values, for a model that cannot take them as they come."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from convexreg.estimators.auto.filling import Filling
from convexreg.numerics.linalg import Array, Indices
from convexreg.tabular.fitting.sampling import sample

_RARE_ROWS, _RARE_SHARE = 5, 0.1  # under both; the share is of the commonest level's rows
_REACH = 0.25  # of an input's range, by which it counts beyond the fitted rows
_MOST_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Preparation:
    """The fields are the file format."""

    categories: list[list[int]]
    stand_ins: list[Indices]
    """For each category, the level that the model sees for each level, and then for a new one."""
    filling: Filling | None = None
    limits: Array | None = None
    """The least and the greatest value of each input that the model sees."""

    def __call__(self, X: Array) -> Array:
        """Without NaN, and with a further input for the emptiness of each column that had some."""
        X = X.copy() if self.limits is None else np.clip(X, *self.limits)
        for places, stand_ins in zip(self.categories, self.stand_ins, strict=True):
            indicators = np.eye(len(stand_ins) - 1)[:, -len(places) :]
            X[:, places] = indicators[stand_ins[_levels(X[:, places])]]
        return self.filling(X) if self.filling else X


def fit_preparation(
    X: Array, y: Array, weights: Array, categories: Sequence[list[int]], *, local: bool
) -> Preparation:
    """A `local` model learns from a row's neighbours, which far rows and rare levels lack."""
    from sklearn.linear_model import Ridge
    from sklearn.preprocessing import scale

    numeric = np.setdiff1d(np.arange(X.shape[1]), [k for places in categories for k in places])
    filling, rows = Filling.of(X, weights, numeric), sample(len(y), _MOST_ROWS, 0)
    residuals = y[rows] - y[rows].mean()
    if categories and len(numeric):
        numbers = scale(filling(X[rows])[:, numeric])
        residuals -= Ridge().fit(numbers, residuals).predict(numbers)
    stand_ins = []
    for places in categories:
        levels, count = _levels(X[:, places]), max(len(places), 2)
        sizes = np.bincount(levels + 1, minlength=count + 1)[1:]
        typical = _typical(levels[rows], residuals, count)
        rare = sizes < (min(_RARE_ROWS, _RARE_SHARE * sizes.max()) if local else 1)
        stand_ins.append(np.append(np.where(rare, typical, np.arange(count)), typical))
    preparation = Preparation(list(categories), stand_ins, filling)
    if not local:
        return preparation
    low, high = np.nan_to_num([np.fmin.reduce(X), np.fmax.reduce(X)])
    return replace(
        preparation, limits=np.array([low, high]) + np.outer([-1, 1], high - low) * _REACH
    )


def _levels(indicators: Array) -> Indices:
    """Each row's level, or −1 for a new one."""
    known = np.nan_to_num(indicators)
    levels = known.argmax(axis=1) if known.shape[1] > 1 else (known[:, 0] > 0.5).astype(np.intp)
    return np.where(np.isnan(indicators[:, 0]), -1, levels)


def _typical(levels: Indices, residuals: Array, count: int) -> int:
    """The level whose effect is most surely near the average."""
    sizes, sums = (np.bincount(levels + 1, w, count + 1)[1:] for w in (None, residuals))
    with np.errstate(divide="ignore", invalid="ignore"):
        doubts = (sums / sizes) ** 2 + 4 * residuals.var() / sizes
    return int(np.nan_to_num(doubts, nan=np.inf).argmin())
