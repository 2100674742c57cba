"""What `convexreg predict` does once its options are read: a chunk in, a chunk out."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import IO, Any

import numpy as np

from convexreg.cli.data import dataset_table, named_dataset
from convexreg.cli.messages import for_terminal, say
from convexreg.cli.options import Reading
from convexreg.cli.tables.overlapping import read_ahead, written_behind
from convexreg.storage.archive import load_to_predict
from convexreg.storage.atomic import atomic_write
from convexreg.tabular import TableModel
from convexreg.tabular.forecasting.writing import time_cells
from convexreg.tabular.inputs.columns import NumberColumn
from convexreg.tabular.inputs.missing_codes import mark_missing_codes
from convexreg.tabular.inputs.roles import quantile_levels
from convexreg.tabular.model import Answers, NothingToForecastError, centre
from convexreg.tabular.reading.files import opened, read_chunks
from convexreg.tabular.reading.table import (
    Dialect,
    Mask,
    Table,
    counted,
    name_key,
    numbered,
    quoted,
)
from convexreg.tabular.writing import csv_header, csv_rows

type Chunks = Callable[[], Iterable[Table]]


def run(
    path: Path,
    data: str | None,
    reading: Reading,
    *,
    output: Path | None,
    level: float | None,
    quantiles: list[str] | None,
    horizon: int | None,
) -> None:
    levels, model = quantile_levels(quantiles), load_to_predict(path)
    with ExitStack() as stack:
        helper = ThreadPoolExecutor(1)
        chunks = (
            stack.enter_context(chunks_of(model, data, reading, helper=helper)) if data else None
        )
        stack.enter_context(helper)  # so that it has stopped reading when the file is closed
        predicted = _predicted(model, chunks, horizon)
        sink = stack.enter_context(atomic_write(output)) if output else sys.stdout.buffer
        write = stack.enter_context(written_behind(helper, _text, partial(_write, sink)))
        empty, cause, far, asides, notes = 0, "", 0, list[int](), list[str]()
        for position, (table, is_data, answers) in enumerate(predicted):
            added = model.columns(answers, level, levels)
            write(table, added, with_header=position == 0)
            asides, notes = [*asides, *table.cells.index[~is_data]], table.notes
            unanswered = np.flatnonzero(~np.isnan(answers.ahead) & np.isnan(centre(answers.values)))
            empty, far = (
                empty + len(unanswered),
                far + int(np.count_nonzero(added.get("outside", ()))),
            )
            if len(unanswered) and not cause:
                cause = _cause(model, table.cells.index[unanswered[0]], answers.take(unanswered))
    for note in notes:
        say(note)
    if asides:
        say(f"Warning: no prediction for {numbered(asides)}: totals, or text that is not data.")
    if empty:
        say(f"Warning: no prediction for {counted(empty, 'row')}. {cause}")
    if far:
        say(
            f"Warning: {counted(far, 'row')} with a value unlike any that was fitted; the last "
            "column names it. Trust the predictions there less."
        )


def _text(table: Table, added: dict[str, Any], *, with_header: bool) -> bytes:
    header = csv_header(_names(list(table.cells), added)) if with_header else b""
    return header + csv_rows(table.cells, added.values())


def _write(sink: IO[bytes], text: bytes) -> None:
    sink.write(for_terminal(text.decode()).encode() if sink.isatty() else text)
    sink.flush()


def _predicted(
    model: TableModel, chunks: Chunks | None, horizon: int | None
) -> Iterable[tuple[Table, Mask, Answers]]:
    """The table's own rows; or future times, if asked for or if no row is left to predict."""
    fitted = model.record.horizon if model.record else None
    if chunks and not horizon:
        try:
            parts = model.predict_parts(chunks)
            return chain([next(parts)], parts)
        except NothingToForecastError:
            if not fitted:
                raise
    if not (steps := horizon or fitted):
        raise ValueError("Give DATA, the table to predict; or --horizon, for a model with --time.")
    rows, answers = model.forecast(chunks() if chunks else [], steps)
    cells = time_cells(model.schema.timeline, rows).astype(str)  # type: ignore[arg-type]
    return [(Table(cells), np.ones(len(cells), bool), answers)]


@contextmanager
def chunks_of(
    model: TableModel,
    data: str,
    reading: Reading,
    with_target: bool = False,
    helper: Executor | None = None,
) -> Iterator[Chunks]:
    """A function that reads DATA from its start, in parts. A helper reads one part ahead."""
    if dataset := named_dataset(data):
        yield lambda: [dataset_table(dataset)]
        return
    with opened(data) as source:
        yield lambda: _chunks(model, source, Dialect(**reading.dialect), with_target, helper)


def _chunks(
    model: TableModel,
    source: IO[bytes],
    dialect: Dialect,
    with_target: bool,
    helper: Executor | None,
) -> Iterator[Table]:
    """A new file may have codes for missing values that the fitted one had not."""
    schema = model.schema
    names = [one.name for one in schema.columns if isinstance(one, NumberColumn)]
    if dialect.header is None and any(name[:1].isdigit() for name in schema.names):
        dialect = replace(dialect, header=True)  # such names, as of wavelengths, look like data
    parts = read_chunks(source, schema.names + [schema.target] * with_target, dialect)
    for table in read_ahead(helper, parts) if helper else parts:
        if schema.notations is not None:
            fitted = schema.as_fitted(table)
            targets = (
                [schema.target] * (with_target or bool(schema.lags)) * fitted.has(schema.target)
            )
            mark_missing_codes(fitted, names + targets)
        yield table


def _cause(model: TableModel, row: int, answers: Answers) -> str:
    gaps = np.isnan(answers.inputs[0, : len(model.schema.sources)])
    # Only a model of an earlier format needs every input.
    lacking = "past target at some lag"
    if gaps.any() and not model.record:
        lacking = quoted(model.schema.sources[gaps.argmax()])
    return f"The first, row {row}, has no {lacking}."


def _names(own: list[str], added: Collection[str]) -> list[str]:
    taken = set(map(name_key, own))
    # The input may be an earlier output, whose columns are not ours to replace.
    suffixes = (f"_{number}" if number > 1 else "" for number in count(1))
    choices = ([name + suffix for name in added] for suffix in suffixes)
    return own + next(names for names in choices if taken.isdisjoint(map(name_key, names)))
