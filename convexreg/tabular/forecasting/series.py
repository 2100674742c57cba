"""The rows of one series or several, their past at each lag, and the times that come next."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from convexreg.numerics.linalg import Array, Indices
from convexreg.tabular.inputs.columns import DateColumn
from convexreg.tabular.inputs.cycles import CALENDAR
from convexreg.tabular.inputs.schema import Schema
from convexreg.tabular.inputs.timeline import WEEK, Timeline, at
from convexreg.tabular.reading.dates import seconds_of
from convexreg.tabular.reading.moments import moments
from convexreg.tabular.reading.table import Mask, Table, tidy

MOST_STEPS = 100_000


@dataclass(frozen=True, eq=False)
class Series:
    """The fields are the file format. Each has an entry for every row."""

    names: Any
    written: Any
    """The names in their own letter case."""
    times: Array
    local: Array
    """The times as the clock on the wall showed them."""
    y: Array
    inputs: Array
    """What `Schema.encode` gives."""
    rows: Array
    """The position in its table, or −1 for a row that came from none."""

    @classmethod
    def of(cls, schema: Schema, table: Table, y: Array, inputs: Array) -> Series:
        line: Any = schema.timeline
        times = line.times(table)
        local = moments(table, line.column, line.parts, local=True) if line.dated else times
        names = line.names(table)
        written = tidy(table.column(line.series)).to_numpy(object) if line.series else names
        return cls(names, written, times, local, y, inputs, np.arange(len(y)))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def codes(self) -> Indices:
        return pd.factorize(self.names, sort=True)[0]

    def take(self, rows: Indices | Mask) -> Series:
        return Series(*(getattr(self, one.name)[rows] for one in fields(self)))

    def joined(self, *others: Series) -> Series:
        parts = self, *others
        return Series(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(self)))

    def in_order(self, timeline: Timeline) -> Series:
        return self.take(timeline.order(self.times, self.codes))

    def positions(self, timeline: Timeline) -> Indices:
        return timeline.positions(timeline.strides(self.times, self.codes))

    def tail(self, timeline: Timeline) -> Series:
        """Of rows in order, those that the lags of later rows could reach."""
        known = ~np.isnan(self.y)
        positions = pd.Series(self.positions(timeline))
        end = positions.where(known).groupby(self.codes).transform("max")
        kept = self.take((positions <= end).to_numpy() & (positions >= end - timeline.memory))
        return replace(kept, rows=np.full(len(kept), -1))

    def after(self, history: Series) -> Series:
        """With the rows of the history that come before each series' own first row."""
        first = pd.Series(self.times).groupby(self.names).min().reindex(history.names)
        return history.take(history.times < first.to_numpy()).joined(self)


def past(schema: Schema, series: Series, usable: Mask) -> tuple[Array, Indices]:
    """For rows in order, all inputs but the past targets; and the rows that hold those."""
    timeline: Any = schema.timeline
    positions = series.positions(timeline)
    # Where lags count rows, a row without a target still counts.
    usable = usable | (not timeline.longest_gap)
    earlier = timeline.sources(positions, usable, timeline.input_lags)
    inputs = np.hstack([series.inputs, at(series.inputs[:, schema.lagged], earlier)])
    return inputs, timeline.sources(positions, usable, timeline.lags)


def roll(
    predict: Callable[[Array], Array], y: Array, inputs: Array, sources: Indices, asked: Indices
) -> Array:
    """y with forecasts in the asked rows, whose inputs and sources these are, in order."""
    y, depths = y.copy(), np.zeros(len(y) + 1, np.intp)
    for row, own in zip(asked, sources, strict=True):
        depths[row] = 1 + depths[own].max()
    order = np.argsort(depths[asked], kind="stable")
    # Forecasts of one depth cannot depend on each other.
    for batch in np.split(order, np.flatnonzero(np.diff(depths[asked][order])) + 1):
        y[asked[batch]] = predict(np.hstack([inputs[batch], at(y, sources[batch])]))
    return y


def steps_ahead(series: Series) -> Indices:
    """For rows in order, how many each lies beyond the last one with a target."""
    known = ~np.isnan(series.y) | np.append(True, np.diff(series.codes) != 0)
    rows = np.arange(len(series))
    return rows - np.maximum.accumulate(np.where(known, rows, 0))


def continued(schema: Schema, series: Series, horizon: int | None) -> Series:
    """Rows in order, with a row for every time from each series' last target on.

    They run to its last row, or for `horizon` steps if that is further.
    """
    timeline: Any = schema.timeline
    added = []
    ends = np.append(np.flatnonzero(np.diff(series.codes)) + 1, len(series))
    for start, end in zip(np.append(0, ends[:-1]), ends, strict=True):
        own = series.take(np.arange(start, end))
        if not len(known := np.flatnonzero(~np.isnan(own.y))):
            continue
        last = own.take(known[-1:])
        local = _next_times(timeline, last.local[0], own.local[-1], horizon or 0)
        present = np.round((own.local[known[-1] :] - last.local) / timeline.step)
        local = local[~np.isin(np.round((local - last.local) / timeline.step), present)]
        new = last.take(np.zeros(len(local), np.intp))
        times = local + last.times - last.local
        # An input that has never changed in this series is taken to stay. The others are unknown.
        inputs = np.where((own.inputs[known] == last.inputs).all(axis=0), new.inputs, np.nan)
        _set_calendar(schema, inputs, times, local)
        y, rows = np.full(len(local), np.nan), np.full(len(local), -1)
        added.append(replace(new, times=times, local=local, y=y, inputs=inputs, rows=rows))
    return series.joined(*added).in_order(timeline)


def _next_times(timeline: Timeline, last: float, until: float, least: int) -> Array:
    steps = round((until - last) / timeline.step)
    if max(steps, least) > MOST_STEPS:
        raise ValueError(
            f"A forecast would lie {max(steps, least):,} steps beyond the last known target, and "
            f"the limit is {MOST_STEPS:,}."
        )
    week = round(WEEK / timeline.step) if timeline.closed else 1
    counts = np.arange(1, max(steps, -(-least // (week - len(timeline.closed))) * week) + 1)
    local = last + counts * timeline.step
    if timeline.months and len(counts):
        start = pd.Timestamp(last, unit="s").as_unit("s")
        end = pd.offsets.MonthEnd(0) if start.is_month_end else pd.Timedelta(0)
        months = [start + pd.DateOffset(months=k * timeline.months) + end for k in counts.tolist()]
        local = seconds_of(pd.Series(months))
    open_ = ~np.isin(local % WEEK // timeline.step, timeline.closed)
    return local[open_ & ((counts <= steps) | (open_.cumsum() <= least))]


def _set_calendar(schema: Schema, inputs: Array, times: Array, local: Array) -> None:
    timeline: Any = schema.timeline
    inputs[:, len(schema.sources) :] = timeline.inputs(times)
    for column, places in zip(schema.columns, schema.blocks, strict=True):
        if isinstance(column, DateColumn) and column.name == timeline.column:
            inputs[:, places] = np.column_stack([CALENDAR[name](local) for name in column.features])
