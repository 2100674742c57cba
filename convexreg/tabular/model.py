"""A fitted table model: from a table's named columns to predictions, limits and forecasts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from convexreg.evaluation.calibrated import Calibrated
from convexreg.models.certificate import Certificate
from convexreg.numerics.linalg import Array
from convexreg.tabular.fitting.adapter import Adapter
from convexreg.tabular.forecasting.series import Series, continued, past, roll, steps_ahead
from convexreg.tabular.inputs.schema import Schema
from convexreg.tabular.inputs.timeline import at
from convexreg.tabular.reading.files import as_table
from convexreg.tabular.reading.numbers import numbers
from convexreg.tabular.reading.table import Mask, Table, counted, quoted
from convexreg.tabular.record import Record


class NothingToForecastError(ValueError):
    """Every row of the table has a target."""


class Answers(NamedTuple):
    """For each row."""

    values: Array
    """A prediction, or one for each of the model's outputs; NaN where there is none."""
    inputs: Array
    ahead: Array
    """How many steps it lies beyond what was known."""

    def take(self, rows: Any) -> Answers:
        return Answers(*(part[rows] for part in self))

    def placed(self, rows: Any, count: int) -> Answers:
        """At these positions among so many rows."""
        whole = Answers(*(np.full((count, *part.shape[1:]), np.nan) for part in self))
        for target, part in zip(whole, self, strict=True):
            target[rows] = part
        return whole


def centre(values: Array) -> Array:
    """The prediction itself, or the middle one of several outputs."""
    return values if values.ndim == 1 else values[:, values.shape[1] // 2]


@dataclass(frozen=True, eq=False)
class TableModel:
    """A model fitted to a table, with the rules that turn its columns into inputs.

    The fields are the file format. One from before version 3 has only the first four.
    """

    schema: Schema
    shift: Array
    scale: Array
    """The regressor takes (inputs − shift) / scale, after the adapter."""
    regressor: Calibrated
    adapter: Adapter = field(default_factory=Adapter)
    record: Record | None = None

    @property
    def certificate_(self) -> Certificate:
        return self.regressor.certificate_

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.record.outputs if self.record else ("prediction",)

    def predict(self, table: pd.DataFrame | Table) -> Array:
        """A prediction for each row, or NaN for a row of totals.

        With lags, the rows that have a target are history and get NaN, and the others are forecast.
        """
        return self.answer(table).values

    def predict_interval(
        self, table: pd.DataFrame | Table, level: float = 0.9
    ) -> tuple[Array, Array]:
        """The lower and the upper conformal limits."""
        return self.limits(self.answer(table), level)

    def answer(self, table: pd.DataFrame | Table) -> Answers:
        whole = as_table(table)
        return next(self.predict_parts(lambda: [whole]))[2]

    def predict_parts(
        self, chunks: Callable[[], Iterable[Table]]
    ) -> Iterator[tuple[Table, Mask, Answers]]:
        """Each part of a table, which of its rows are data, and its answers."""
        schema, done = self.schema, 0
        if schema.lags:
            # The history may lie anywhere in the file, so it is read once beforehand.
            every = self._forecast_rows(chunks())
        for table in chunks():
            data = ~schema.asides(table)
            if schema.lags:
                found = every.take(slice(done, done := done + int(data.sum())))
            else:
                found = self._answers(schema.encode(table if data.all() else table.take(data)))
            yield table, data, found if data.all() else found.placed(data, len(table))

    def predict_inputs(self, inputs: Array) -> Array:
        """Predictions from encoded inputs. A forecast needs at least one of its past targets."""
        gaps, lags = np.isnan(inputs), len(self.schema.lags)
        if self.record is None:
            usable = ~gaps.any(axis=1)
        else:
            usable = ~gaps[:, -lags:].all(axis=1) if lags else np.ones(len(inputs), bool)
        values = np.full((len(inputs), len(self.outputs)), np.nan)
        if usable.any():
            rows = slice(None) if usable.all() else usable  # a mask would copy them
            found = self.adapter.predict(self.regressor, self.shift, self.scale, inputs[rows])
            values[rows] = found.reshape(len(found), -1)
        return values if len(self.outputs) > 1 else values[:, 0]

    def columns(
        self, answers: Answers, level: float | None = None, quantiles: Sequence[float] = ()
    ) -> dict[str, Any]:
        """What `convexreg predict` adds to the rows."""
        values = answers.values.reshape(len(answers.values), len(self.outputs))
        added: dict[str, Any] = dict(zip(self.outputs, values.T, strict=True))
        if level is not None:
            added["lower"], added["upper"] = self.limits(answers, level)
        if levels := quantiles or (self.record.quantiles if self.record else ()):
            added |= dict(zip(map(quantile_name, levels), self.quantiles(answers, levels).T))  # noqa: B905
        if self.record:
            outside = self.record.outside(self.schema, answers.inputs)
            added["outside"] = np.where(np.isnan(values[:, 0]), "", outside)
        return added

    def limits(self, answers: Answers, level: float) -> tuple[Array, Array]:
        regressor = self.regressor
        half = regressor._size(regressor.scores_, level) * self.expected_errors(answers)
        half += NormalDist().inv_cdf((1 + level) / 2) * self._doubts(answers)
        return regressor._possible(answers.values - half), regressor._possible(
            answers.values + half
        )

    def quantiles(self, answers: Answers, levels: Sequence[float]) -> Array:
        """A column for each level. They cannot cross, as each row's scale is positive."""
        regressor = self.regressor
        regressor._size(regressor.scores_, max(*levels, 1 - min(levels)))  # enough rows?
        scores = np.quantile(regressor.scores_, levels, method="weibull")
        spread = np.outer(self.expected_errors(answers), scores)
        spread += np.outer(self._doubts(answers), list(map(NormalDist().inv_cdf, levels)))
        return regressor._possible(answers.values[:, None] + spread)

    def _doubts(self, answers: Answers) -> Array:
        doubts, made = np.zeros(len(answers.values)), ~np.isnan(answers.values)
        if self.record and self.regressor.widens_outside_:
            doubts[made] = self.record.doubts(
                self.schema, answers.inputs[made], self.predict_inputs
            )
        return doubts

    def expected_errors(self, answers: Answers) -> Array:
        """The size of error that a held-out score of 1 stands for, in each row."""
        if len(self.outputs) > 1:
            raise ValueError(
                f"This model predicts {', '.join(self.outputs)}, and has no further limits."
            )
        anchor = self.adapter.anchor
        unit = anchor.unit(answers.inputs) if anchor else 1.0
        widening = self.record.widening(answers.ahead) if self.record else 1.0
        return self.regressor._expected(answers.inputs, answers.values, unit) * widening

    def forecast(self, tables: Iterable[Table], horizon: int) -> tuple[Series, Answers]:
        """The next times of each series, after the tables or else after the fitted rows."""
        if not (self.record and self.record.history and (line := self.schema.timeline)):
            raise ValueError("--horizon needs a model that this release fitted with --time.")
        if not line.longest_gap:
            raise ValueError(f"--horizon needs regular times, which {quoted(line.column)} had not.")
        series = continued(self.schema, self._series(tables)[0], horizon)
        known = pd.Series(~np.isnan(series.y)).groupby(series.codes)
        later = (known.cumsum() == known.transform("sum")) & known.transform("any")
        ahead = steps_ahead(series)
        rows = np.flatnonzero(later.to_numpy() & np.isnan(series.y) & (ahead <= horizon))
        found = self._rolled(series).take(rows) if line.lags else self._answers(series.inputs[rows])
        return series.take(rows), found

    def hindcast(self, table: Table) -> tuple[Table, Array, Answers]:
        """The rows that have a target, the targets, and predictions that know all earlier ones.

        Of a series that goes on beyond the fitted rows, only the new rows count.
        """
        schema = self.schema
        table = table.take(~schema.asides(table))
        y = numbers(schema.as_fitted(table), schema.target)
        if not schema.lags:
            rows = np.flatnonzero(~np.isnan(y))
            found = self._answers(schema.encode(table.take(rows)))
        else:
            series = self._series([table], everything=True)[0]
            inputs, sources = past(schema, series, known := ~np.isnan(series.y))
            own = known & (series.rows >= 0)
            history = self.record.history if self.record else None
            new = own & (series.times > (history.times.max() if history else -np.inf))
            own = new if new.any() else own
            rows, X = series.rows[own], np.hstack([inputs[own], at(series.y, sources[own])])
            values = self.predict_inputs(X)
            if self.record and (combination := self.record.combination):
                values = combination.with_linear(values, combination.linear(X))
            found = Answers(values, X, np.ones(len(X)))
        made = ~np.isnan(centre(found.values))
        return table.take(rows[made]), y[rows[made]], found.take(made)

    def _answers(self, inputs: Array) -> Answers:
        ahead = np.ones(len(inputs))
        if self.record and self.schema.timeline:  # its last input counts the steps
            ahead = inputs[:, -1] - self.record.high[-1]
        return Answers(self.predict_inputs(inputs), inputs, ahead)

    def _series(self, tables: Iterable[Table], everything: bool = False) -> tuple[Series, Any]:
        """The tables' rows in order, after the fitted ones; and their numbers in the file."""
        schema, history = self.schema, self.record.history if self.record else None
        timeline: Any = schema.timeline
        parts, row_names = [], []
        for whole in tables:
            table = schema.as_fitted(whole.take(~schema.asides(whole)))
            y = np.full(len(table), np.nan)
            if not history or table.has(schema.target):
                y = numbers(table, schema.target)
            # An earlier format reads no inputs in the history, which may then hold anything.
            needed = np.isnan(y) | bool(everything or history or schema.lagged)
            encoded = schema.encode(table.take(needed))
            inputs = np.full((len(y), encoded.shape[1]), np.nan)
            inputs[needed] = encoded
            parts.append(Series.of(schema, table, y, inputs))
            row_names.append(table.cells.index.to_numpy())
        if not parts:
            assert history is not None
            return history, []
        series, names = Series.joined(*parts), np.concatenate(row_names)
        series = replace(series, rows=np.arange(len(series))).in_order(timeline)
        if schema.lags:
            timeline.check_unique(timeline.strides(series.times, series.codes), names[series.rows])
        return series.after(history).in_order(timeline) if history else series, names

    def _forecast_rows(self, tables: Iterable[Table]) -> Answers:
        schema = self.schema
        timeline: Any = schema.timeline
        series, row_names = self._series(tables)
        if not (np.isnan(series.y) & (series.rows >= 0)).any():
            raise NothingToForecastError(
                f"There is nothing to forecast. Add rows whose {quoted(schema.target)} is empty"
                + ", or give --horizon" * bool(timeline.longest_gap)
                + "."
            )
        series = continued(schema, series, None) if timeline.longest_gap else series
        own = np.flatnonzero(np.isnan(series.y) & (series.rows >= 0))
        found = self._rolled(series).take(own)
        if np.isnan(found.values).all() and (self.record or not np.isnan(series.inputs[own]).any()):
            raise ValueError(
                f"Row {row_names[series.rows[own[0]]]} cannot be forecast: it needs "
                f"{quoted(schema.target)} "
                + "and the inputs " * bool(schema.lagged)
                + f"for the {counted(timeline.reach, 'row')} before it, in the same table."
            )
        return found.placed(series.rows[own], len(row_names))

    def _rolled(self, series: Series) -> Answers:
        """Forecasts for the rows that have no target, each built on those before it."""
        asked = np.flatnonzero(np.isnan(series.y))
        inputs, sources = (
            part[asked] for part in past(self.schema, series, np.ones(len(series), bool))
        )
        y = roll(lambda X: centre(self.predict_inputs(X)), series.y, inputs, sources, asked)
        X = np.hstack([inputs, at(y, sources)])
        values = y[asked] if len(self.outputs) == 1 else self.predict_inputs(X)
        ahead = steps_ahead(series)[asked]
        if self.record and (combination := self.record.combination):
            values = combination(values, combination.plain(series.y, inputs, sources, asked), ahead)
        return Answers(values, X, ahead).placed(asked, len(series))


def quantile_name(level: float) -> str:
    return f"quantile_{level:g}"
