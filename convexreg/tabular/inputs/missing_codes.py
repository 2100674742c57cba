"""Numbers such as -999 that stand for a missing value."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from convexreg.numerics.linalg import Array
from convexreg.tabular.inputs.inference import is_code
from convexreg.tabular.reading.numbers import looks_numeric, rough_numbers
from convexreg.tabular.reading.table import Table, counted, quoted

_NINES = (99, 999, 9999, 99999, 999999, 9999999, 99999999, 99.9, 99.99, 999.9, 999.99, 9999.9)
_CUSTOMARY = np.array([*_NINES, *(-one for one in _NINES), -9, -9.99, -200, -999.25, -32768])
# A code lies this many times the range of the other values away from them.
_FAR = 3


def mark_missing_codes(table: Table, names: Iterable[str]) -> None:
    """Have the table read as empty each customary code that repeats far from its column."""
    if table.dialect.missing is not None:
        return
    found: dict[str, Counter[float]] = {}
    for name in names:
        column = table.column(name)
        span = table.notations(column)[1].span
        if table.missing(column) or not (span or _holds_measures(name, table.sample(column))):
            continue
        values = rough_numbers(table, column)
        values = values[np.isfinite(values)]
        within = (values.min(initial=0) <= _CUSTOMARY) & (values.max(initial=0) >= _CUSTOMARY)
        suspect = np.isin(values, _CUSTOMARY[within])
        counts, rest = Counter(values[suspect].tolist()), values[~suspect]
        rest = np.append(rest, span or [])
        far = found[name] = Counter({one: n for one, n in counts.items() if _is_far(one, rest)})
        if len(rest := np.append(rest, list(counts.keys() - far.keys()))):
            table.learn(column, span=(float(rest.min()), float(rest.max())))
    total = sum(found.values(), Counter[float]())
    for name, far in found.items():
        if codes := {f"{one:.9g}": n for one, n in far.items() if total[one] > 1}:
            table.learn(table.column(name), missing=tuple(codes))
            table.note(
                f"Read {' and '.join(codes)} as empty in {counted(sum(codes.values()), 'row')} of "
                f"{quoted(name)}, far from its other values; --missing none keeps such codes."
            )


def _holds_measures(name: str, text: pd.Series) -> bool:
    return bool(2 * looks_numeric(text, any_unit=True).sum() > len(text)) and not is_code(
        name, text
    )


def _is_far(code: float, rest: Array) -> bool:
    if not len(rest) or (low := rest.min()) == (high := rest.max()):
        return False
    if code > 0 and np.isin((rest % 10).round(2), (9, 9.9, 9.99)).mean() > 0.6:
        return False  # a price, among others such as 199
    gap = max(low - code, code - high)
    if code < -9 and len(np.unique(rest)) >= 10:
        # Tails are seldom long downwards, and the only negative value need not clear the upper one.
        return bool(gap > (np.quantile(rest, 0.25) if low >= 0 else high) - low)
    return bool(gap > _FAR * (high - low))
