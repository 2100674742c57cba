"""Numbers as people write them: 1,234.5 and 1.234,5 and (12) and $5 and 7% and 14kg and 1.2M."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from convexreg.numerics.linalg import Array
from convexreg.tabular.reading.table import (
    LETTER_BYTES,
    Mask,
    Table,
    as_text,
    extracted,
    matches,
    may_hold,
    quoted,
    refuse,
    substituted,
    unmarked,
)

_GROUPING = {".": "[, '’]", ",": "[. '’]"}
_PATTERNS = {
    mark: rf"[-+]?((\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"
    for mark, group in _GROUPING.items()
}
_NUMBER = "|".join(_PATTERNS.values())
_MARK_NAMES = {".": "point", ",": "comma"}
_SIGNS = "$€£¥₹%"
_QUANTITY = (
    rf"(?P<open>[-+(]?)(?P<before>[A-Z]{{0,2}}\$|[{_SIGNS}]|USD |EUR |GBP |CHF |) ?"
    r"(?P<digits>[-+(]?[.,]?\d(?:[\d.,'’ ]*[\d.,])?(?:[eE][-+]?\d+)?-?\)?)"
    rf"(?P<after> ?[\pL°{_SIGNS}][\pL°/·{_SIGNS}]*[23]?(?: €)?|)(?P<close>\)?)"
)
_WORDS_OR_DIGITS = r"\D*|[-+]?[\d.,]+"  # such a cell has no unit to take off
_MULTIPLES = {"k": 1e3, "m": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
_SCALED = rf" ?(?P<by>(?i:{'|'.join(_MULTIPLES)}))(?P<unit> ?€|)"
_UNIT_BYTES = LETTER_BYTES.translate(None, b"eE") + b"$%"


def numbers(table: Table, name: str, advice: str = "") -> Array:
    """The column's values, with NaN for an empty cell. Anything else is refused."""
    column = table.column(name)
    if isinstance(column.dtype, pd.PeriodDtype):  # as models of format version 2 were fitted
        return np.where(column.isna(), np.nan, column.array.asi8)
    values = _plain(table, column)
    if values is None:
        values = _parsed(table, column, advice)
    else:
        _check_unit(table, column, "", values)
    refuse(column, np.isinf(values), "is not a finite number.")
    if codes := [float(one) for one in table.missing(column) if re.fullmatch(r"-?\d+\.?\d*", one)]:
        values = np.where(np.isin(values, codes), np.nan, values)
    return values


def rough_numbers(table: Table, column: pd.Series) -> Array:
    """The likelier reading of each cell, or NaN. It refuses nothing, and learns nothing."""
    if (values := _plain(table, column, learn=False)) is not None:
        return values
    bare, _, multiples = quantities(unmarked(column))
    point, comma = (_reading(bare, mark) for mark in _PATTERNS)
    first, second = (comma, point) if table.decimal == "," else (point, comma)
    return np.where(np.isnan(first), second, first) * multiples


def looks_numeric(text: pd.Series, *, any_unit: bool = False) -> Mask:
    """Which cells hold a number. By itself, 5 kg is one, but 12A and 3 bedrooms may be labels."""
    found = matches(quantities(text)[0], _NUMBER)
    if any_unit or not may_hold(text, _UNIT_BYTES):
        return found
    return found & matches(text, rf".*[\d.,){_SIGNS}-]( \pL{{1,3}}|)")


def quantities(text: pd.Series) -> tuple[pd.Series, pd.Series, Array | float]:
    """Each cell's number with a leading minus for (12) and 12.00-, its unit, and 1000 for a K."""
    units, multiples = text.str[:0], 1.0
    if may_hold(text, _UNIT_BYTES) and not matches(text, _WORDS_OR_DIGITS).all():
        parts = extracted(text, _QUANTITY)
        scaled = extracted(parts["after"], _SCALED)
        by = scaled["by"].str.lower()
        # By itself, 300 K is a temperature and 5m a length. Beside 2k, or as money, it is not.
        sure = (parts["after"].str[:1] != " ") & scaled["by"].isin(["k", "K", "M", "B", "bn"])
        sure |= (parts["before"] + scaled["unit"] != "") | (by[by != ""].nunique() > 1)
        multiples = by.where(sure, "").map(_MULTIPLES).to_numpy(float, na_value=1.0)
        after = parts["after"].where(multiples == 1, scaled["unit"])
        units = parts["before"].str.strip() + after.str.strip()
        text = text.where(parts["digits"] == "", parts["open"] + parts["digits"] + parts["close"])
    if may_hold(text, b"("):
        text = substituted(text, r"^\((.*)\)$", r"-\1")
    # Only after decimals: 5,- is a round price, and 65- may be an age group.
    if text.str.endswith("-").any():
        text = substituted(text, r"^(.*[.,]\d+)-$", r"-\1")
    return text, units, multiples


def decimal_mark(cells: pd.DataFrame, usual: str | None = ".") -> str | None:
    """The mark that a table's first rows show, or None if they leave it in doubt."""
    written = cells.head(2000).select_dtypes(exclude=["number", "datetime", "datetimetz"])
    every = pd.Series(written.to_numpy().ravel(), dtype=object)
    text = quantities(unmarked(as_text(every).drop_duplicates()))[0]
    point, comma = (matches(text, pattern) for pattern in _PATTERNS.values())
    shown = [
        mark for mark, only in {".": point & ~comma, ",": comma & ~point}.items() if only.any()
    ]
    if shown:
        return shown[0] if len(shown) == 1 else None
    return None if text[point].str.contains(",").any() else usual


def _plain(table: Table, column: pd.Series, *, learn: bool = True) -> Array | None:
    """The values of a clean column, which needs none of the work of `_parsed`."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    text, mark = as_text(column), table.decimal
    if mark is None or {one.decimal for one in table.notations(column)} - {None, mark}:
        return None
    with suppress(pa.ArrowInvalid):
        if mark == "." or not may_hold(text, b"."):
            values = floats(text if mark == "." else text.str.replace(",", "."))
            if learn and not table.from_workbook and may_hold(text, mark.encode()):
                table.learn(column, decimal=mark)
            return values
    return None


def _parsed(table: Table, column: pd.Series, advice: str) -> Array:
    text = table.values(column)
    present = (text != "").to_numpy(bool)
    bare, units, multiples = quantities(text)
    point, comma = (_reading(bare, mark) for mark in _PATTERNS)
    refuse(column, present & np.isnan(point) & np.isnan(comma), f"is not a number.{advice}")
    mark = _mark(table, column, point, comma)
    if mark and may_hold(bare, b"," if table.from_workbook else b".,"):
        table.learn(column, decimal=mark)
        if may_hold(bare, b"." if mark == "," else b","):
            table.learn(column, grouped=True)
    values = (comma if mark == "," else point) * multiples
    unit = _shared_unit(table, column[present], units[present], advice)
    _check_unit(table, column, unit, values)
    if np.any(multiples != 1):
        table.note(f"In {quoted(column.name)}, K is a thousand, M a million and B a billion.")
    return values / 100 if unit == "%" else values


def _mark(table: Table, column: pd.Series, point: Array, comma: Array) -> str | None:
    """The column's decimal mark, given what each cell is worth with either."""
    shown, fitted = table.notations(column)
    only = {".": np.isnan(comma) > np.isnan(point), ",": np.isnan(point) > np.isnan(comma)}
    own = shown.decimal or max(only, key=lambda mark: (only[mark].sum(), mark == ","))
    other = "," if own == "." else "."
    refuse(column, only[other], "has another decimal mark than the rest of the column.")
    settled = own if shown.decimal or only[own].any() else None
    doubtful, ask = np.abs(point - comma) > 0, "Give --decimal point or comma."
    real_numbers = table.from_workbook and not may_hold(as_text(column), b",")
    if fitted.decimal and doubtful.any() and not (table.dialect.decimal or real_numbers):
        # The model's other columns may show that the file has other marks. Unused ones cannot.
        alike = [name for name, one in table.fitted.items() if one.decimal == fitted.decimal]
        mark = settled or decimal_mark(table.cells[alike], None) or fitted.decimal
        as_thousands = np.abs(comma if mark == "," else point) > np.fmin(abs(point), abs(comma))
        unheard_of = as_thousands & (not (settled or fitted.grouped or table.decimal == mark))
        problem = (
            f"is in doubt: the model was fitted on a decimal {_MARK_NAMES[fitted.decimal]}, "
            f"and this file seems to have another mark. {ask}"
        )
        refuse(column, doubtful if mark != fitted.decimal else unheard_of, problem)
        return mark
    if not (settled or table.decimal):
        refuse(column, doubtful, f"may have a decimal mark or a thousands mark. {ask}")
    return settled or table.decimal


def _shared_unit(table: Table, column: pd.Series, units: pd.Series, advice: str) -> str:
    given = (units != "").to_numpy(bool)
    if not given.any():
        return ""
    usual = units[given].mode().iloc[0]
    expected = usual in (one.unit for one in table.notations(column))
    if 2 * given.sum() < len(given) and not (expected or set(usual) & set(_SIGNS)):
        refuse(column, given, f"is not a number.{advice}")
    # A bare 5 among dollars is dollars, but among percentages it may be 5% or 500%.
    if (units == "%").any():
        usual, given = units.mode().iloc[0], np.ones_like(given)
    problem = f"has another unit than the rest of the column, which has {usual or 'none'}.{advice}"
    refuse(column, given & (units != usual).to_numpy(bool), problem)
    return usual


def _check_unit(table: Table, column: pd.Series, unit: str, values: Array) -> None:
    """Hold the column to the unit that it had when fitted, or in an earlier part of the file."""
    present = ~np.isnan(values)
    typed = table.from_workbook or pd.api.types.is_numeric_dtype(column)
    may_be_percent = typed and not unit and not (np.abs(values) > 1).any()
    if may_be_percent or not present.any():
        return
    shown, fitted = table.notations(column)
    for was, where in (fitted.unit, "when the model was fitted"), (shown.unit, "further up"):
        # A cell may leave out the unit, or add a currency. Anything else may change the scale.
        if was not in (None, unit) and (was == "%" or (unit and (was or unit not in "$€£¥₹"))):
            held = {"%": "percentages, such as 7%,", "": "plain numbers"}.get(str(was), was)
            refuse(column, present, f"has another unit: the column held {held} {where}.")
    table.learn(column, unit=unit or shown.unit or "")
    if unit and not (fitted.unit or unit in _SIGNS):
        table.note(f"The numbers in {quoted(column.name)} have the unit {quoted(unit)}.")


def _reading(bare: pd.Series, mark: str) -> Array:
    valid = bare.where(matches(bare, _PATTERNS[mark]), "")
    return floats(valid.str.replace(_GROUPING[mark], "", regex=True).str.replace(",", "."))


def floats(text: pd.Series) -> Array:
    """Of plain numbers and empty cells; anything else raises `ArrowInvalid`."""
    cells = pa.array(text)
    return np.array(pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.float64()))
