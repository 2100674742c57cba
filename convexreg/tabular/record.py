"""What a table model remembers of the rows that it was fitted on."""

from dataclasses import dataclass, field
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
        margin = _MARGIN * (self.high - self.low)
        strange = (self.low - margin > X) | (self.high + margin < X) | (np.isnan(X) & ~self.gaps)
        names = np.full(len(X), "", object)
        for column, places in zip(schema.columns, schema.blocks, strict=True):
            if not (schema.timeline and column.name == schema.timeline.column):
                rows = strange[:, places].any(axis=1)
                names[rows] += np.where(names[rows] == "", column.name, f"; {column.name}")
        return names
