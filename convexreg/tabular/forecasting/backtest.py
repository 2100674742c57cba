"""Forecast several steps from times in the past, to see how errors grow with the horizon."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.isotonic import isotonic_regression

from convexreg.numerics.linalg import Array, Indices
from convexreg.tabular.fitting.sampling import sample
from convexreg.tabular.forecasting.combination import Combination
from convexreg.tabular.forecasting.naive import naive_forecasts
from convexreg.tabular.forecasting.series import past, roll
from convexreg.tabular.inputs.design import Design
from convexreg.tabular.inputs.timeline import at

_FORECASTS = 5000  # for each fold
_FEWEST_ORIGINS = 30
_USUAL_CHAIN, _MOST_USUAL_STEPS = 25, 400


class Backtest(NamedTuple):
    """An entry for each forecast."""

    ahead: Indices
    y: Array
    forecasts: Array
    inputs: Array
    naive: Array
    """A column for each of `naive_forecasts`."""
    plain: Array
    """What `Combination.plain` gives, or no column."""


def usual_horizon(design: Design) -> int:
    """How far to look if no horizon was given."""
    return min(_USUAL_CHAIN * min(design.schema.lags), _MOST_USUAL_STEPS)


def backtest(
    predict: Callable[[Array], Array],
    design: Design,
    test: Indices,
    horizon: int,
    combination: Combination | None,
) -> Backtest:
    """Runs of forecasts that begin at a fold's test rows, and know only what came before them."""
    series, places = design.series, design.places
    assert series is not None and places is not None
    count, known, codes = len(series), ~np.isnan(series.y), series.codes
    inputs, sources = past(design.schema, series, known)
    starts = places[test[sample(len(test), max(_FORECASTS // horizon, _FEWEST_ORIGINS), 0)]]
    rows = starts[:, None] + np.arange(horizon)
    within = rows < count
    rows = np.minimum(rows, count - 1)
    run, step = np.nonzero(within & known[rows] & (codes[rows] == codes[starts, None]))
    rows = rows[run, step]
    # Each run has a copy of its rows after the real ones, and takes its own forecasts from there.
    copies = (count + run * horizon - starts[run])[:, None] + sources[rows]
    sources = np.where(sources[rows] >= starts[run, None], copies, sources[rows])
    y = np.append(series.y, np.full(len(starts) * horizon, np.nan))
    asked, own = count + run * horizon + step, inputs[rows]
    made = roll(predict, y, own, sources, asked)
    naive = np.column_stack(
        [
            roll(one.predict, y, own, sources, asked)[asked]
            for one in naive_forecasts(design.schema).values()
        ]
    )
    plain = combination.plain(y, own, sources, asked) if combination else naive[:, :0]
    seen = np.hstack([own, at(made, sources)])
    found = Backtest(step + 1, series.y[rows], made[asked], seen, naive, plain)
    whole = ~np.isnan(naive).any(axis=1) & ~np.isnan(found.forecasts)
    return Backtest(*(part[whole] for part in found))


def joined(parts: Sequence[Backtest]) -> Backtest:
    return Backtest(*map(np.concatenate, zip(*parts, strict=True)))


def combined(combination: Combination, folds: list[Backtest]) -> tuple[Combination, list[Backtest]]:
    """With the shares that suit all folds; and each fold's forecasts at the others' shares."""

    def tuned(parts: Sequence[Backtest]) -> Combination:
        tried = joined(parts)
        return combination.tuned(tried.y, tried.forecasts, tried.plain, tried.ahead)

    honest = []
    for k, own in enumerate(folds):
        blend = tuned(folds[:k] + folds[k + 1 :] or folds)
        honest.append(own._replace(forecasts=blend(own.forecasts, own.plain, own.ahead)))
    return tuned(folds), honest


def growth(ahead: Indices, scores: Array, level: float, unchained: int) -> Array:
    """For 1, 2, … steps ahead, the size of the scores over that of the first. It never falls.

    The first `unchained` steps use no forecast as an input, and so are alike.
    """
    by_step = pd.Series(np.abs(scores)).groupby(np.maximum(ahead, unchained))
    sizes, counts = by_step.quantile(level), by_step.size()
    rising = isotonic_regression(sizes.to_numpy(), sample_weight=counts.to_numpy(float))
    factors = rising / rising[0] if rising[0] > 0 else np.ones(len(rising))
    return np.interp(np.arange(1, sizes.index[-1] + 1), sizes.index, factors)
