"""Write a table as CSV that is safe to open in a spreadsheet."""

import io
from collections.abc import Iterable

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from convexreg.numerics.linalg import Array
from convexreg.tabular.reading.numbers import floats
from convexreg.tabular.reading.table import LETTER_BYTES, as_text, matches, may_hold

_FORMULA = r"(?s)\s*[=+\-@].*"
_SIGNED_NUMBER = r"\s*[-+][$€£]?[\d.,\s\xa0]*([eE][-+]?\d+)?\s*[%$€£]?"


def csv_header(names: Iterable[str]) -> bytes:
    return csv_rows(pd.DataFrame([list(names)]), [])


def csv_rows(cells: pd.DataFrame, added: Iterable[Array]) -> bytes:
    """The cells as they were, and then columns of numbers or of text."""
    columns = [cells[name] for name in cells] + [
        pd.Series(one) if one.dtype.kind in "OU" else one for one in added
    ]
    columns = [_defused(as_text(one)) if isinstance(one, pd.Series) else one for one in columns]
    texts = [one for one in columns if isinstance(one, pd.Series)]
    # Arrow quotes all text or none, and here the cells that hold numbers are text too.
    quoting = "needed" if any(may_hold(text, b',"\r\n') for text in texts) else "none"
    columns = [pa.array(one, from_pandas=True) for one in columns]
    options, sink = csv.WriteOptions(include_header=False, quoting_style=quoting), io.BytesIO()
    csv.write_csv(pa.table(columns, names=[""] * len(columns)), sink, options)
    return sink.getvalue()


def _defused(text: pd.Series) -> pd.Series:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    if not may_hold(text, b"=+-@") or _only_numbers(text):
        return text
    if (formula := matches(text, _FORMULA)).any():
        formula[formula] = ~matches(text[formula], _SIGNED_NUMBER)
    return text.mask(formula, "'" + text) if formula.any() else text


def _only_numbers(text: pd.Series) -> bool:
    """Several times as quick as the patterns. Arrow would also take -inf, which is a formula."""
    try:
        floats(text)
    except pa.ArrowInvalid:
        return False
    return not may_hold(text, LETTER_BYTES)
