"""What a table model remembers of the rows that it was fitted on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from convexreg.numerics.linalg import Array
from convexreg.tabular.fitting.sampling import sample
from convexreg.tabular.forecasting.combination import Combination
from convexreg.tabular.forecasting.series import Series
from convexreg.tabular.inputs.design import Design
from convexreg.tabular.inputs.schema import Schema

_SAMPLE_ROWS = 200
_MARGIN = 0.1  # of an input's range
_LEAST_DEVIATION = 0.01  # of that range; the sample may miss all of a column's rare values
_FARTHEST = 1e50  # deviations, whose square must not overflow


@dataclass(frozen=True, eq=False)
class Record:
    """The fields are the file format."""

    low: Array
    high: Array
    gaps: Array
    """Whether each input was ever empty."""
    sample: Array
    """The inputs of a few rows, on which the model is explained."""
    history: Series | None = None
    """The end of each series."""
    horizon: int | None = None
    quantiles: tuple[float, ...] = ()
    outputs: tuple[str, ...] = ("prediction",)
    growth: Array = field(default_factory=lambda: np.ones(1))
    """How many times as wide an interval is 1, 2, … steps ahead."""
    exponent: float = 0.0
    """Beyond those steps, the width grows as this power of them."""
    combination: Combination | None = None

    @classmethod
    def of(cls, design: Design, **others: Any) -> Record:
        X, timeline = design.X, design.schema.timeline
        low, high = np.nan_to_num([np.fmin.reduce(X), np.fmax.reduce(X)])
        history = design.series.tail(timeline) if design.series and timeline else None
        some = X[sample(len(X), _SAMPLE_ROWS, 0)]
        return cls(low, high, np.isnan(X).any(axis=0), some, history, **others)

    def widening(self, ahead: Array) -> Array:
        steps = len(self.growth)
        within = np.interp(ahead, np.arange(1, steps + 1), self.growth)
        return within * np.maximum(ahead / steps, 1) ** self.exponent

    def outside(self, schema: Schema, X: Array) -> Any:
        """For each row, the names of the columns whose value is unlike any that was fitted."""
        strange, names = self._beyond(X) > 0, np.full(len(X), "", object)
        for name, places in _judged(schema).items():
            rows = strange[:, places].any(axis=1)
            names[rows] += np.where(names[rows] == "", name, f"; {name}")
        return names

    def doubts(self, schema: Schema, X: Array, predict: Callable[[Array], Array]) -> Array:
        """The deviation of the further error in each row that lies outside, and 0 in the others.

        An input that moves the prediction by so much among the fitted rows may go on at that rate
        beyond them, and a new level may differ as the known ones do.
        """
        beyond, variances = self._beyond(X), np.zeros(len(X))
        order = np.random.default_rng(0).permutation(len(self.sample))
        usual = cache(lambda: predict(self.sample))
        for block in _judged(schema).values():
            # A date's trend may go on, but its seasons only repeat.
            for places in [block] if block in schema.categories else ([k] for k in block):
                if (distances := beyond[:, places].max(axis=1)).any():
                    shuffled = self.sample.copy()
                    shuffled[:, places] = self.sample[np.ix_(order, places)]
                    variances += distances**2 * np.nanmean((predict(shuffled) - usual()) ** 2) / 2
        return np.sqrt(variances)

    def _beyond(self, X: Array) -> Array:
        """How far outside each value is, in its input's deviations. A first empty cell counts 1."""
        span = self.high - self.low
        distances = np.maximum(self.low - X, X - self.high) - _MARGIN * span
        seen = np.ma.masked_invalid(self.sample).std(axis=0).filled(0)
        deviations = np.where(span > 0, np.maximum(seen, _LEAST_DEVIATION * span), 1)
        return np.where(np.isnan(X), ~self.gaps, np.clip(distances / deviations, 0, _FARTHEST))


def _judged(schema: Schema) -> dict[str, list[int]]:
    """The inputs of each column that can lie outside. A forecast's time always would."""
    time = schema.timeline and schema.timeline.column
    named = zip(schema.columns, schema.blocks, strict=True)
    return {column.name: places for column, places in named if column.name != time}
