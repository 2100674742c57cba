"""From a table and the roles of its columns to the arrays that a model is fitted on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from convexreg.losses.estimands import ABOUT_TARGETS, limits_in
from convexreg.numerics.linalg import Array, Indices
from convexreg.tabular.forecasting.series import Series, past
from convexreg.tabular.inputs.columns import Column, DateColumn
from convexreg.tabular.inputs.cycles import calendar_features
from convexreg.tabular.inputs.inference import (
    MOST_CATEGORIES,
    categories,
    default_group,
    describe,
    group_codes,
    infer,
)
from convexreg.tabular.inputs.missing_codes import mark_missing_codes
from convexreg.tabular.inputs.ordering import in_time_order
from convexreg.tabular.inputs.roles import Names, Roles, names_in
from convexreg.tabular.inputs.schema import Schema
from convexreg.tabular.inputs.timeline import Timeline, at
from convexreg.tabular.reading.moments import moments
from convexreg.tabular.reading.numbers import numbers
from convexreg.tabular.reading.summaries import without_summaries
from convexreg.tabular.reading.table import Mask, Notation, Table, counted, numbered, quoted, refuse

MOST_INPUTS = 500
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


@dataclass(frozen=True, eq=False)
class Design:
    """The rows to fit, in time order if there is a timeline. NaN in X is an empty cell."""

    schema: Schema
    table: Table
    X: Array
    y: Array
    weights: Array | None
    notes: list[str] = field(default_factory=list)
    """What was used, encoded and left out."""
    group: str | None = None
    groups: Indices | None = None
    """Rows with the same number stay on one side of every fold."""
    row_data: dict[str, Array] = field(default_factory=dict)
    series: Series | None = None
    """With a timeline, every row that has a time, by series and then by time."""
    places: Indices | None = None
    """Where each row is in `series`."""

    @property
    def ordered(self) -> bool:
        return self.schema.timeline is not None

    @property
    def scored(self) -> Mask:
        """The rows whose target says something, unlike the stand-in for an unlabelled one."""
        limits = limits_in(self.row_data, self.y)
        return np.ones(len(self.y), bool) if limits is None else np.isfinite(limits).any(axis=1)

    def take(self, rows: Indices | Mask) -> Design:
        arrays = {name: getattr(self, name) for name in ("X", "y", "weights", "groups", "places")}
        return replace(
            self,
            table=self.table.take(rows),
            row_data={name: values[rows] for name, values in self.row_data.items()},
            **{name: values[rows] for name, values in arrays.items() if values is not None},
        )

    def plain(self) -> Design:
        """For a bare estimator, which takes no empty cell and cannot carry a trend forward."""
        gaps, sources = np.isnan(self.X), np.array([source for source, _ in self.schema.inputs])
        design = self.without(
            {
                f"no {quoted(name)}": gaps[:, sources == name].any(axis=1)
                for name in dict.fromkeys(sources.tolist())
            }
        )
        trend = self.schema.timeline and self.schema.timeline.trend and self.X.shape[1] > 1
        return replace(design, X=design.X[:, :-1]) if trend else design

    def without(self, reasons: dict[str, Mask]) -> Design:
        notes = [
            note for reason, rows in reasons.items() for note in _left_out(self.table, rows, reason)
        ]
        kept = ~np.any([np.zeros(len(self.y), bool), *reasons.values()], axis=0)
        if not kept.any():
            raise ValueError(" ".join(["No row is left.", *notes]))
        return self if kept.all() else replace(self.take(kept), notes=self.notes + notes)


def build_design(table: Table, roles: Roles) -> Design:
    if (roles.lags or roles.periods or roles.horizon) and roles.time is None:
        raise ValueError(
            "--lags, --period and --horizon need --time, the column that orders the rows."
        )
    if roles.input_lags and not (roles.lags or roles.horizon):
        raise ValueError("--input-lags needs --lags, such as --lags 48,336 --input-lags 48.")
    target, notes = table.find(roles.target), list[str]()
    table = without_summaries(table, target)
    mark_missing_codes(table, _measured(table, roles))
    y = numbers(table, target)
    if np.isnan(y).all():
        raise ValueError(f"The target {quoted(target)} has no values.")
    if "labelled" in roles.row_data:  # such a model learns from rows without a target too
        labelled = _row_data(table, roles.row_data["labelled"]).reshape(len(y), -1).any(axis=1)
        y = np.where(np.isnan(y) & ~labelled, np.nanmedian(y), y)
    notes += _left_out(table, np.isnan(y), f"no {quoted(target)}")
    taken = _taken(table, roles)
    group, timeline = _group(table.take(~np.isnan(y)), roles, taken, notes), None
    if roles.time is not None:
        timeline, order = in_time_order(table, y, roles, group, notes)
        table, y = table.take(order), y[order]
    whole, targets, known = table, y, np.flatnonzero(~np.isnan(y))
    table, y = table.take(known), y[known]

    columns = _choose_columns(table, y, roles, taken, group, timeline, notes)
    schema = Schema(target, columns, timeline, {})
    if (width := len(schema.sources) + len(schema.lagged) * len(roles.input_lags)) > MOST_INPUTS:
        raise ValueError(
            f"The columns give {width:,} inputs, and the limit is {MOST_INPUTS}. "
            "Choose some with --features."
        )
    if roles.input_lags and not schema.lagged:
        raise ValueError("--input-lags needs an input other than a date.")
    if not schema.inputs:
        raise ValueError(
            " ".join(["No column is left as an input; --features names some.", *notes])
        )
    X = schema.encode(table)
    weights = None if roles.weight is None else sizes(table, roles.weight)
    row_data = {key: _row_data(table, names) for key, names in roles.row_data.items()}
    notations = {
        name: replace(table.shown.get(name, Notation()), missing=table.missing(table.column(name)))
        for name in [*schema.names, target]
    }
    positions = () if table.headed else tuple(table.cells)
    schema = replace(schema, notations=notations, positions=positions)
    notes = table.notes + describe(schema.columns) + notes + _empty_cells(schema, X)
    design = Design(schema, table, X, y, weights, notes, group, row_data=row_data)
    if timeline:
        design = _with_past(design, whole, targets)
    elif group:
        design = replace(design, groups=group_codes(table, table.column(group)))
    if design.weights is None:
        return design
    return design.without({"the weight 0": np.equal(design.weights, 0)})


def _with_past(design: Design, whole: Table, targets: Array) -> Design:
    """From rows by series to rows in time order, with their lags."""
    schema, known = design.schema, ~np.isnan(targets)
    inputs = np.full((len(targets), design.X.shape[1]), np.nan)
    inputs[known] = design.X
    series = Series.of(schema, whole, targets, inputs)
    inputs, sources = past(schema, series, known)
    lags = at(targets, sources[known])
    design = replace(
        design, X=np.hstack([inputs[known], lags]), series=series, places=np.flatnonzero(known)
    ).without({"no past value at some lag": np.isnan(lags).any(axis=1)})
    several = series.codes.any()
    return (
        design.take(np.argsort(series.times[design.places], kind="stable")) if several else design
    )


def limits_of(table: Table, row_data: Mapping[str, Names] | None, y: Any) -> Array | None:
    """What a new table says of its targets, in the columns that were censored and labelled."""
    named = {key: names_in(table, names) for key, names in (row_data or {}).items()}
    found = {
        key: _row_data(table, names)
        for key, names in named.items()
        if key in ABOUT_TARGETS and all(map(table.has, names))
    }
    return limits_in(found, y)


def _row_data(table: Table, names: Sequence[str]) -> Array:
    """One column as a vector, and several as a matrix."""
    columns = []
    for name in names:
        truth = table.values(table.column(name)).str.lower().map(_TRUTH)
        columns.append(truth.to_numpy(float) if truth.notna().all() else numbers(table, name))
        refuse(table.column(name), np.isnan(columns[-1]), "is no number, as --row-data needs.")
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


def sizes(table: Table, name: str) -> Array:
    """A column of weights or error bars."""
    values = numbers(table, name)
    refuse(table.column(name), ~(values >= 0), "is not a number ≥ 0.")
    return values


def _measured(table: Table, roles: Roles) -> list[str]:
    """The target and the inputs, but for categories and the columns with another role."""
    others = [*roles.ignore, *roles.categorical, *roles.time_parts, roles.time, roles.weight]
    excluded = {table.find(name) for name in others if name is not None}
    names = table.cells if roles.features is None else [roles.target, *roles.features]
    return [name for name in dict.fromkeys(map(table.find, names)) if name not in excluded]


def _taken(table: Table, roles: Roles) -> dict[str, str]:
    """The columns that have another role than that of an input."""
    named = [("the target", roles.target), ("the weight", roles.weight)]
    named += [("the time", name) for name in (roles.time, *roles.time_parts)]
    taken: dict[str, str] = {}
    for role, name in named:
        if name is not None and taken.setdefault(table.find(name), role) != role:
            raise ValueError(f"{quoted(name)} cannot be both {taken[table.find(name)]} and {role}.")
    further = {table.find(name): "row data" for names in roles.row_data.values() for name in names}
    return further | taken


def _group(table: Table, roles: Roles, taken: dict[str, str], notes: list[str]) -> str | None:
    if roles.group is False:
        return None
    if roles.group is not None:
        if (name := table.find(roles.group)) in taken:
            raise ValueError(f"{quoted(name)} cannot be both {taken[name]} and the group.")
        return name
    found = default_group(table, (name for name in table.cells if name not in taken))
    if found and roles.time is None:
        notes.append(
            f"The values of {quoted(found)} repeat, so it is the group: each stays within one "
            "fold, and the errors and intervals are for new ones. --group none changes that."
        )
    return found


def _choose_columns(
    table: Table,
    y: Array,
    roles: Roles,
    taken: dict[str, str],
    group: str | None,
    timeline: Timeline | None,
    notes: list[str],
) -> tuple[Column, ...]:
    categorical, ignored = (
        set(map(table.find, names)) for names in (roles.categorical, roles.ignore)
    )
    asked_for = roles.features is not None
    names = table.cells if roles.features is None else map(table.find, roles.features)
    columns: list[Column] = []
    for name in dict.fromkeys(name for name in names if name not in ignored):
        found: Column | str
        if timeline and name == timeline.column and timeline.dated:
            # Only its cycles: the timeline has the trend.
            if cycles := calendar_features(moments(table, name, timeline.parts, local=True)):
                columns.append(DateColumn(name, cycles, timeline.parts))
            continue
        if name in taken:
            if asked_for:
                raise ValueError(f"{quoted(name)} is {taken[name]}, and cannot be in --features.")
            continue
        if name in categorical or (name == group and not asked_for):
            found = categories(table, name, asked_for=name in categorical)
        else:
            found = infer(table, name, asked_for=asked_for)
        if not asked_for and _repeats_target(table, found, y):
            found = "a copy of the target"
        known_ahead = asked_for or not roles.horizon or roles.input_lags
        if not (known_ahead or isinstance(found, str) or _is_steady(table, name, group)):
            found = "not known ahead, unless --features names it"
        if isinstance(found, str):
            notes.append(f"Left out the column {quoted(name)}: it is {found}.")
        else:
            columns.append(found)
    for wide in sorted(columns, key=lambda one: -one.width):
        optional = wide.width > MOST_CATEGORIES and not (asked_for or wide.name in categorical)
        if optional and sum(one.width for one in columns) > MOST_INPUTS:
            columns.remove(wide)
            notes.append(
                f"Left out the column {quoted(wide.name)}: its {wide.width} categories would pass "
                f"the limit of {MOST_INPUTS} inputs."
            )
    return tuple(columns)


def _repeats_target(table: Table, found: Column | str, y: Array) -> bool:
    if isinstance(found, str) or found.width > 1:
        return False
    return np.array_equal(found.encode(table)[:, 0], y)


def _is_steady(table: Table, name: str, group: str | None) -> bool:
    """Whether each series has one value throughout."""
    series = group_codes(table, table.column(group)) if group else np.zeros(len(table))
    return bool(pd.Series(pd.factorize(table.column(name))[0]).groupby(series).nunique().max() == 1)


def _empty_cells(schema: Schema, X: Array) -> list[str]:
    counts = {
        column.name: count
        for column, places in zip(schema.columns, schema.blocks, strict=True)
        if (count := int(np.isnan(X[:, places[0]]).sum())) and places not in schema.categories
    }
    some = ", ".join(f"{count:,} in {quoted(name)}" for name, count in list(counts.items())[:5])
    others = f", and some in {counted(len(counts) - 5, 'more column')}" * (len(counts) > 5)
    return [f"Empty cells are kept, and count as information: {some}{others}."] * bool(counts)


def _left_out(table: Table, rows: Mask, reason: str) -> list[str]:
    if not rows.any():
        return []
    first, *others = table.cells.index[rows]
    then = f", then {numbered(others, 5)}" if others else ""
    return [f"Left out {counted(rows.sum(), 'row')} with {reason}, first row {first}{then}."]
