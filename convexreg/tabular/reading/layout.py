"""Find the table among the rows of a sheet: its header and its body."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from convexreg.numerics.linalg import Array
from convexreg.tabular.reading.clocks import looks_like_clock
from convexreg.tabular.reading.dates import looks_dated
from convexreg.tabular.reading.numbers import looks_numeric, rough_numbers
from convexreg.tabular.reading.table import (
    TEXT,
    Mask,
    Table,
    is_missing,
    name_key,
    numbered,
    quoted,
    unmarked,
)

type Row = tuple[int, list[str]]
"""A row's number, from 1, and its cells."""

HEAD_ROWS = 100
NO_HEADER = "The file has no header, so columns go by position, as in --target 3"
_MOST_COLUMNS = 2000
_MOST_HEADER_ROWS = 4
_CELLS_PER_CHUNK = 300_000


@dataclass(frozen=True)
class Header:
    row: int
    """The last row above the body."""
    names: dict[int, str]
    """By position, for the columns that have a name or a value."""
    rows_per_block: int
    present: bool = True
    notes: tuple[str, ...] = ()
    row_numbers: bool = False
    """Whether the first field only numbers the rows, as R's does, and is no column."""


@dataclass(frozen=True)
class _Grid:
    """The first rows as a rectangle, with what each cell looks like."""

    text: np.ndarray
    value: Mask
    """A number, a date or a time."""
    word: Mask
    numbers: Array

    @classmethod
    def of(cls, head: list[Row]) -> _Grid:
        shape = len(head), max(len(cells) for _, cells in head)
        padded = [cell for _, cells in head for cell in cells + [""] * (shape[1] - len(cells))]
        text = unmarked(pd.Series(padded))
        value = looks_numeric(text) | looks_dated(text) | looks_like_clock(text)
        numbers = rough_numbers(Table(pd.DataFrame()), text)
        parts = text.to_numpy(object), value, ~value & ~is_missing(text), numbers
        return cls(*(part.reshape(shape) for part in parts))

    def measured(self, row: int) -> Mask:
        """The columns that hold mostly values below this row."""
        return self.value[row + 1 :].sum(axis=0) > self.word[row + 2 :].sum(axis=0)

    def is_data(self, row: int) -> bool:
        """Whether the row is like those below it, and not names, be they years or wavelengths."""
        measured = self.measured(row) if row + 1 < len(self.text) else self.value[row]
        if self.word[row, measured].any() or not self.value[row, measured].any():
            return False
        columns = measured & ~np.isnan(self.numbers[row])
        own, below = self.numbers[row, columns], pd.DataFrame(self.numbers[row + 1 :, columns])
        if (measured & self.value[row] & ~columns).any():  # dates, above dates or above numbers
            dated = np.isnan(self.numbers[row + 1 :, measured & self.value[row] & ~columns])
            return bool(dated.all())
        steps, low, high = np.diff(own), below.min().to_numpy(), below.max().to_numpy()
        if not len(below) or not ((steps > 0).all() or (steps < 0).all()):
            return True
        apart = np.fmax(low - own, own - high) > (high - low) * (1 + 20 / len(below))
        years = len(own) > 1 and (own % 1 == 0).all() and 1900 <= own.min() <= own.max() <= 2100
        counts = own[0] in (0, 1) and (steps == 1).all() and len(own) > 1 + own[0]
        return not (years or (counts and len(below) > 2) or (len(below) > 2 and apart.mean() > 0.5))

    def continues_header(self, row: int) -> bool:
        """Whether the row has words above the values, such as units, and no category."""
        measured, text = self.measured(row), self.text
        if self.value[row, measured].any() or not self.word[row, measured].any():
            return False
        return not ((text[row + _MOST_HEADER_ROWS :] == text[row]) & self.word[row]).any()


def head_of(rows: Iterable[list[str]]) -> list[Row]:
    """The first rows that are not blank."""
    filled = (row for row in enumerate(rows, 1) if "".join(row[1]).strip())
    return list(islice(filled, HEAD_ROWS))


def without_prose(head: list[Row]) -> list[Row]:
    """Where spaces separate: the longest run of rows of one width, and a header one short."""
    runs = [list(run) for _, run in groupby(head, lambda row: len(row[1]))]
    if not runs:
        return head
    width = len(max(runs, key=len)[0][1])
    first = next(
        run
        for run in runs
        if len(run[0][1]) == width and len(run) >= min(3, len(max(runs, key=len)))
    )
    start = head.index(first[0])
    # A short row near the top must not hide the header above it.
    while start and len(head[start - 1][1]) in (width - 1, width):
        start -= 1
    return head[start:]


def names_found(cells: Sequence[str], wanted: Collection[str]) -> int:
    return len(set(map(name_key, cells)) & set(map(name_key, wanted)))


def check_width(width: int) -> None:
    if width > _MOST_COLUMNS:
        raise ValueError(
            f"The table has {width:,} columns, and at most {_MOST_COLUMNS:,} are read."
        )


def find_header(
    head: list[Row], wanted: Collection[str], present: bool | None = None, row_names: bool = False
) -> Header:
    """`present` says whether there is a header, and `row_names` whether R may have written it."""
    if not head:
        raise ValueError("The table is empty.")
    check_width(width := max(len(cells) for _, cells in head))
    grid, rows_per_block = _Grid.of(head), max(_CELLS_PER_CHUNK // width, 1)
    # A number may be a position, or a cell of a file without a header.
    words = [name for name in wanted if not looks_numeric(pd.Series([name], dtype=TEXT))[0]]
    top = _header_position(head, wanted if present else words)
    if present is None and not names_found(head[top][1], words) and grid.is_data(top):
        if top and grid.word[top - 1].sum() > 1:
            top -= 1
        else:
            present = False
    if present is False:
        names = _names([[""] * width], 0, head[top:])
        note = f"{NO_HEADER}. --header takes row {head[top][0]} for names."
        return Header(head[top][0] - 1, names, rows_per_block, False, (note,))

    end = top + 1
    while end < min(len(head) - 1, top + _MOST_HEADER_ROWS) and grid.continues_header(end):
        end += 1
    below, notes = head[end:], []
    if not below:
        raise ValueError(f"There are no rows below the column names in row {head[top][0]}.")
    levels = [[cell.strip() for cell in cells] for _, cells in head[top:end]]
    if end > top + 1:
        extra = numbered([number for number, _ in head[top + 1 : end]])
        notes.append(f"Read {extra} as part of the header, such as units, and not as data.")
        if not any(levels[-1][1:]):  # pandas gives the name of its index a row of its own
            levels = [[levels[-1][0], *level[1:]] for level in levels[:-1]]
    if row_names := row_names and _has_row_names(levels[0], below):
        levels = [["row name", *level] for level in levels]
        notes.append("The header is one field short, so each row begins with its name, as in R.")
    above = [[cell.strip() for cell in head[top - 1][1]]] if top else []
    above = [level for level in above if len(level) > 1 and any(level[1:])]
    names = _names(above + levels, len(above), below)
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise ValueError(
            f"Row {head[top][0]} has two columns named {quoted(repeated[0])}. Rename one."
        )
    row_numbers = row_names and all(cells[0].isdigit() for _, cells in below)
    return Header(head[end - 1][0], names, rows_per_block, True, tuple(notes), row_numbers)


def as_block(rows: Iterable[list[str]]) -> pa.ListArray:
    # The garbage collector soon stops visiting a tuple of strings, but never a list.
    return pa.array(list(map(tuple, rows)), pa.list_(pa.large_string()))


def frames(header: Header, blocks: Iterable[pa.ListArray]) -> Iterator[pd.DataFrame]:
    """The rows below the header that are not blank, as text under the header's names."""
    first_row = header.row + 1
    for block in blocks:
        if len(frame := _frame(block, header.names, first_row)):
            yield frame.iloc[:, 1:] if header.row_numbers else frame
        first_row += len(block)


def _header_position(head: list[Row], wanted: Collection[str]) -> int:
    """The first row with the most wanted names; a title differs from it by its empty cells."""
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in head]
    usual = max(Counter(filled).items(), key=lambda item: item[::-1])[0]
    # One name may be missing, as it is above the index that pandas or R writes.
    least = max(usual - 1, min(usual, 2))
    return max(
        range(len(head)), key=lambda k: (names_found(head[k][1], wanted), filled[k] >= least)
    )


def _has_row_names(header: list[str], below: list[Row]) -> bool:
    one_more = all(len(cells) == len(header) + 1 for _, cells in below)
    firsts = {cells[0] for _, cells in below}
    return one_more and len(firsts) == len(below) and any(cells[-1].strip() for _, cells in below)


def _names(levels: list[list[str]], main: int, below: list[Row]) -> dict[int, str]:
    """The main row's name where that tells the column from the others, or else every row's."""
    width = len(levels[main]) if len(levels) == 1 else max(map(len, levels))
    levels = [level + [""] * (width - len(level)) for level in levels]
    for level, lower in pairwise(levels):
        for k in range(1, width):  # a name above a group of columns is written only once
            level[k] = level[k] or (level[k - 1] if lower[k] and lower[k - 1] else "")
    uses, names = Counter(levels[main]), {}
    for k, own in enumerate(levels[main]):
        joined = " ".join(dict.fromkeys(filter(None, (level[k] for level in levels))))
        if own or any(k < len(cells) and cells[k].strip() for _, cells in below):
            names[k] = (own if own and uses[own] == 1 else joined) or f"column {k + 1}"
    return names


def _frame(block: pa.ListArray, names: dict[int, str], first_row: int) -> pd.DataFrame:
    cells, starts = block.values, block.offsets.to_numpy()
    widths = np.diff(starts)
    filled = np.flatnonzero(pc.binary_length(cells).to_numpy() * ~np.array(pc.utf8_is_space(cells)))
    rows = np.repeat(np.arange(len(block)), widths)[filled]
    positions = filled - starts[rows]
    unnamed = [k for k in range(widths.max(initial=0)) if k not in names]
    if unnamed and (stray := np.isin(positions, unnamed, kind="table")).any():
        first = stray.argmax()
        raise ValueError(
            f"Row {first_row + rows[first]} has {quoted(cells[filled[first]].as_py())} in column "
            f"{positions[first] + 1}, which has no name. A cell that holds the separator needs "
            "quotes."
        )
    kept = np.flatnonzero(np.bincount(rows))
    starts, widths = starts[kept], widths[kept]
    columns = {
        name: pd.array(cells.take(pa.array(starts + k, mask=widths <= k)).fill_null(""), dtype=TEXT)
        for k, name in names.items()
    }
    return pd.DataFrame(columns, index=first_row + kept)
