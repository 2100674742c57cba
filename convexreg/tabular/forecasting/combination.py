"""Lean on two plain forecasts, as much as that would have helped in the past.

A flexible model's errors compound when it builds on its own forecasts. Those of a linear one
compound less, and those of last season's value not at all.
"""

import re
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from convexreg.numerics.linalg import Array, Indices
from convexreg.tabular.forecasting.anchor import Anchor
from convexreg.tabular.forecasting.series import roll
from convexreg.tabular.inputs.schema import Schema

_HARMONICS = 6  # enough for a level in each month
_SHARES = np.linspace(0, 1, 11).tolist()
_ROWS_PER_TERM = 4


@dataclass(frozen=True, eq=False)
class Combination:
    """The fields are the file format."""

    anchor: Anchor
    waves: list[list[int]]
    """The inputs that are the sine and the cosine of each season."""
    harmonics: int
    season: int
    """The input that holds the target of a season earlier, or else the furthest one."""
    coefficients: Array
    shares: tuple[float, ...] = (0.0, 0.0)
    """That of the linear forecast; and that of the naive one in what results, far ahead."""

    @classmethod
    def of(cls, schema: Schema, anchor: Anchor, X: Array, y: Array) -> Combination:
        from sklearn.linear_model import Ridge

        names, lags = [name for _, name in schema.inputs], schema.lags
        twins = ((k, re.sub(r"\bsine\b", "cosine", name)) for k, name in enumerate(names))
        waves = [[k, names.index(twin)] for k, twin in twins if twin != names[k] and twin in names]
        cycles = [lag for lag in lags if schema.timeline and lag in schema.timeline.cycles]
        season = lags.index(max(cycles or lags)) - len(lags)
        harmonics = min(_HARMONICS, len(y) // (2 * _ROWS_PER_TERM * max(len(waves), 1)))
        blank = cls(anchor, waves, harmonics, season, np.zeros(0))
        terms, weights = blank._terms(X), anchor.unit(X)
        scale = np.ones(terms.shape[1])
        past = anchor.lags + anchor.reverts
        scale[:past] = np.where(np.ptp(terms, axis=0) > 0, terms.std(axis=0), 1)[:past]
        line = Ridge().fit(terms / scale, anchor.departures(X, y), weights / weights.mean())
        return replace(blank, coefficients=np.append(line.intercept_, line.coef_ / scale))

    def plain(self, y: Array, inputs: Array, sources: Indices, asked: Indices) -> Array:
        """A column for each plain forecast; the arguments are those of `roll`."""
        predictors = self.linear, lambda X: X[:, self.season]
        return np.column_stack([roll(one, y, inputs, sources, asked)[asked] for one in predictors])

    def __call__(self, forecasts: Array, plain: Array, ahead: Indices) -> Array:
        steadier = self.with_linear(forecasts, plain[:, 0])
        # The first step has nothing to compound.
        share = self.shares[1] * (1 - 1 / np.maximum(ahead, 1))
        return steadier + share * np.nan_to_num(plain[:, 1] - steadier)

    def with_linear(self, forecasts: Array, linear: Array) -> Array:
        return forecasts + self.shares[0] * (linear - forecasts)

    def tuned(self, y: Array, forecasts: Array, plain: Array, ahead: Indices) -> Combination:
        choices = (replace(self, shares=shares) for shares in product(_SHARES, repeat=2))

        def cost(one: Combination) -> float:
            # In logarithms, or the large errors far ahead would spoil the first steps.
            squares = np.bincount(ahead, (y - one(forecasts, plain, ahead)) ** 2)
            return float(np.log(squares[squares > 0]).sum())

        return min(choices, key=cost)

    def linear(self, X: Array) -> Array:
        return self.anchor.targets(X, self.coefficients[0] + self._terms(X) @ self.coefficients[1:])

    def _terms(self, X: Array) -> Array:
        past = self.anchor.inputs(X)[:, X.shape[1] - self.anchor.lags :]
        multiples = np.arange(1, self.harmonics + 1)
        angles = [np.outer(np.arctan2(*X[:, pair].T), multiples) for pair in self.waves]
        return np.nan_to_num(np.hstack([past, *map(np.sin, angles), *map(np.cos, angles)]))
