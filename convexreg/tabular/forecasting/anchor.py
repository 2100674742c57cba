"""A series' level, so that a model need only learn how the target departs from it.

A kernel model's predictions level off beyond its data, where every forecast of a growing series
lies. Departures from the level, in a unit that grows with it, stay within what was fitted.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from convexreg.numerics.linalg import Array
from convexreg.tabular.fitting.sampling import sample
from convexreg.tabular.inputs.schema import Schema

_MOST_ROWS = 10_000
_POWERS = (0.0, 0.5, 1.0)
_LEAST_GAIN = 0.01  # in log-likelihood for each row, by which a power must beat the one before
_TRIED_ON = 0.3  # the latest share of the time, on which a trend must have proved itself
_BETTER = 0.9  # a more daring trend must bring the error down to this share
_KINKS = (-0.7, 0.0, 0.7)  # in standard deviations
_FEWEST_VALUES, _ROWS_PER_KINK = 12, 30
_SOON = 20  # a twentieth of the rows
_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Anchor:
    """The model fits (y − level)/unit, where unit = (level/typical)^power.

    The fields are the file format.
    """

    lags: int = 0
    """The level is the mean of so many last inputs. If none, the last input is the time."""
    series: tuple[int, ...] = ()
    """The indicators of a panel's series."""
    trend: Array | None = None
    """The coefficients of 1, the indicators, the time, and the time in each series."""
    exponential: bool = False
    power: float = 0.0
    typical: float = 1.0
    floor: float = -np.inf
    """The least level that the unit follows."""
    ratio: bool = False
    """Whether the model fits y/unit, which stays positive."""
    non_negative: bool = False
    reverts: bool = False
    """Whether the level is an input, so that forecasts can return to the usual one."""

    def level(self, X: Array) -> Array:
        if self.lags:
            past = X[:, -self.lags :]
            return np.nansum(past, axis=1) / np.maximum((~np.isnan(past)).sum(axis=1), 1)
        if self.trend is None:
            return np.zeros(len(X))
        line = _terms(X, self.series) @ self.trend
        return np.exp(np.minimum(line, 700)) if self.exponential else line

    def unit(self, X: Array) -> Array:
        return (np.maximum(self.level(X), self.floor) / self.typical) ** self.power

    def inputs(self, X: Array) -> Array:
        """With past targets as departures and perhaps the level; or else without the time."""
        if not self.lags:
            return X[:, :-1] if X.shape[1] > 1 else np.zeros_like(X)
        level = self.level(X)[:, None]
        departures = (X[:, -self.lags :] - level) / self.unit(X)[:, None]
        return np.hstack([X[:, : -self.lags], departures, level[:, : self.reverts]])

    def departures(self, X: Array, y: Array) -> Array:
        return (y - self.level(X) * (not self.ratio)) / self.unit(X)

    def targets(self, X: Array, departures: Array) -> Array:
        """The inverse of `departures`, for one column of them or several."""
        y = (departures.T * self.unit(X) + self.level(X) * (not self.ratio)).T
        return np.maximum(y, 0) if self.non_negative else y


def fit_anchor(schema: Schema, X: Array, y: Array, ratio: bool) -> Anchor:
    """`ratio` is for a model that needs its target to stay positive."""
    non_negative = bool((y >= 0).all())
    rows = sample(len(y), _MOST_ROWS, 0)
    X, y = X[rows], y[rows]
    anchor = Anchor(len(schema.lags)) if schema.lags else _trend(schema, X, y)
    level, panel = anchor.level(X), bool(schema.timeline and schema.timeline.series)
    anchor = replace(anchor, non_negative=non_negative, reverts=not panel and _reverts(level))
    if not (non_negative and (level > 0).any()):
        return anchor
    typical = float(np.exp(np.log(level[level > 0]).mean()))
    floor = float(np.quantile(level[level > 0], 0.01) / 2)
    anchor = replace(anchor, typical=typical, floor=floor)
    if ratio:
        return replace(anchor, power=1.0, ratio=True)
    choices = [replace(anchor, power=power) for power in _POWERS]
    likelihoods = [_likelihood(one, X, y) - k * _LEAST_GAIN for k, one in enumerate(choices)]
    return choices[np.argmax(likelihoods)]


def _reverts(level: Array) -> bool:
    """Whether the level soon forgets where it was. One that wanders only seems to return."""
    apart = max(len(level) // _SOON, 1)
    changes = [np.mean((level[k:] - level[:-k]) ** 2) for k in np.linspace(1, apart, 20, dtype=int)]
    return bool(max(changes) > level.var())


def _likelihood(anchor: Anchor, X: Array, y: Array) -> float:
    """Of a row, under a linear model of the departures with Laplace errors."""
    from sklearn.linear_model import Ridge

    inputs, departures = _standardised(anchor.inputs(X)), anchor.departures(X, y)
    errors = np.abs(departures - Ridge().fit(inputs, departures).predict(inputs))
    return float(-np.log(errors.mean() + 1e-300) - np.log(anchor.unit(X)).mean())


def _trend(schema: Schema, X: Array, y: Array) -> Anchor:
    """None, a straight one or an exponential one: whichever would have forecast the last rows."""
    named = zip(schema.columns, schema.blocks, strict=True)
    panel = schema.timeline and schema.timeline.series
    series = tuple(next((places for column, places in named if column.name == panel), ()))
    others = _standardised(np.delete(X, [*series, -1], axis=1))
    # With kinks, or a trend would stand in for a curved effect, such as temperature's on demand.
    varied = others[:, [len(np.unique(column)) > _FEWEST_VALUES for column in others.T]]
    kinks = _KINKS if len(y) > _ROWS_PER_KINK * varied.shape[1] * len(_KINKS) else ()
    others = np.hstack([others, *(np.abs(varied - kink) for kink in kinks)])
    terms, width = _terms(X, series), len(series) + 1
    span = float(np.ptp(X[:, -1])) or 1.0
    early = X[:, -1] <= X[:, -1].max() - _TRIED_ON * span

    def fitted(rows: Array, used: int, exponential: bool) -> tuple[Anchor, float]:
        # About the middle time and per span, so that one small penalty suits all coefficients.
        middle = X[rows, -1].mean()
        timed = (terms[:, width:] - middle * terms[:, :width]) / span
        design = np.hstack([np.hstack([terms[:, :width], timed])[:, :used], others])
        target = np.log(y) if exponential else y
        line = _robust_ridge(design[rows], target[rows])
        found = np.append(line.coef_[:used], np.zeros(2 * width - used))
        found[width:] /= span
        found[:width] -= middle * found[width:]
        found[0] += line.intercept_
        predicted = line.predict(design)
        errors = np.abs(y - (np.exp(np.minimum(predicted, 700)) if exponential else predicted))
        anchor = Anchor(0, series, found, exponential)
        return anchor, float(errors[~rows].mean()) if (~rows).any() else 0.0

    sizes = dict.fromkeys([width, width + 1, 2 * width])
    choices = [(used, log) for used in sizes for log in (False, True)[: 1 + bool((y > 0).all())]]
    best, least = choices[0], np.inf
    for choice in choices if 2 < early.sum() < len(y) else ():
        if (error := fitted(early, *choice)[1]) < _BETTER * least:
            best, least = choice, error
    return Anchor() if best[0] == 1 else fitted(np.ones(len(y), bool), *best)[0]


def _robust_ridge(design: Array, target: Array) -> Any:
    from sklearn.linear_model import Ridge

    weights = np.ones(len(target))
    for _ in range(_ROUNDS):
        line = Ridge(1e-2).fit(design, target, weights)
        errors = np.abs(target - line.predict(design))
        weights = 1 / np.maximum(errors / (2 * np.quantile(errors, 0.8) or np.inf), 1) ** 2
    return line


def _terms(X: Array, series: tuple[int, ...]) -> Array:
    levels = np.column_stack([np.ones(len(X)), np.nan_to_num(X[:, list(series)])])
    return np.hstack([levels, levels * X[:, -1:]])


def _standardised(X: Array) -> Array:
    columns = np.ma.masked_invalid(X)
    return np.ma.filled((columns - columns.mean(axis=0)) / columns.std(axis=0), 0.0)
