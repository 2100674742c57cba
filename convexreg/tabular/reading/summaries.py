"""Rows that are about the table and not of it: totals, averages, footers and repeated headers."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from convexreg.tabular.reading.dates import looks_dated
from convexreg.tabular.reading.numbers import looks_numeric, rough_numbers
from convexreg.tabular.reading.table import (
    LETTER_BYTES,
    Mask,
    Table,
    as_text,
    extracted,
    matches,
    may_hold,
    numbered,
    tidy,
)

_STATISTICS = {
    "sum": r"(?:sub|grand|sous)?[- ]?total(?:s|e|es)?|(?:zwischen|gesamt)?summe|sum|somme|suma"
    r"|(?:ins)?gesamt(?:ergebnis)?|ergebnis|totaal|overall|all|合计|总计|小计|合計|итого|всего",
    "mean": r"average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|media|平均",
    "median": "median",
    "min": "min(?:imum)?",
    "max": "max(?:imum)?",
    "std": r"sd|std|st(?:d|andard)?\.? ?dev(?:iation)?",
    "count": "count",
}
_WORD = "|".join(_STATISTICS.values())
_LABEL = rf"(?i)(?:.{{0,40}}?[ (])??(?P<word>{_WORD})(?:[ :.)*].{{0,40}})?"
_FOOTER = r"(?s).*\pL.*[ :].*|[#*`].*"
# Of a sum, for the rounding of its parts.
_SUM_TOLERANCE = 0.005


def without_summaries(table: Table, target: str) -> Table:
    """The rows that are data, with a note on the others."""
    remarks = remark_rows(table)
    summaries = summary_rows(table) & ~remarks
    kept = ~(remarks | summaries)
    if not summaries.any():
        summaries[kept] = _closing_total(table.take(kept), target)
    for rows, what in (summaries, "totals or other summaries"), (remarks, "text that is not data"):
        if rows.any():
            table.note(f"Left out {numbered(list(table.cells.index[rows]))}: {what}.")
    return table.take(kept & ~summaries) if (remarks | summaries).any() else table


def _closing_total(table: Table, target: str) -> Mask:
    """A last row that is the target's exact sum, or that alone says Total and has gaps."""
    y = rough_numbers(table, table.column(target))
    known, found = np.flatnonzero(~np.isnan(y)), np.zeros(len(y), bool)
    if len(known) >= 4:
        last, others = y[known[-1]], y[known[:-1]]
        cells = tidy(table.cells.iloc[known[-1]])
        named = cells.index[matches(cells, r"(?i:(grand )?totals?|sum|summe|gesamt):?")]
        alone = any((tidy(table.cells[name]) == cells[name]).sum() == 1 for name in named)
        # Centred targets sum to 0, which makes the last one minus the sum, and not the sum.
        exact = np.count_nonzero(others) > 2 and last and np.isclose(last, others.sum(), 1e-9, 0)
        found[known[-1]] = exact or (alone and (cells == "").any())
    return found


def is_summary_label(text: pd.Series) -> Mask:
    return matches(text, _LABEL)


def labelled_rows(table: Table, names: Iterable[str]) -> Mask:
    """The rows with a label such as Total in one of these columns."""
    return _label_words(table.cells[list(names)]) != ""


def summary_rows(table: Table) -> Mask:
    """The rows with a label such as Total that their numbers bear out, as a region's would not."""
    words = _label_words(table.cells)
    groups = {word: words == word for word in np.unique(words[words != ""]).tolist()}
    first = table.cells.iloc[:, 0]
    if groups or may_hold(as_text(first.head(100)), LETTER_BYTES):
        unlabelled = (as_text(first) == "").to_numpy(bool) & (words == "")
        groups |= {"": unlabelled} if unlabelled.any() else {}
    if not groups:
        return np.zeros(len(table), bool)
    values = pd.DataFrame({name: rough_numbers(table, table.cells[name]) for name in table.cells})
    values = values.dropna(axis=1, how="all")
    while groups:
        summaries = np.any(list(groups.values()), axis=0)
        failed = [word for word in groups if not _borne_out(values, summaries, groups[word], word)]
        if not failed:
            return summaries
        # Its rows are data, and so count towards the other summaries.
        del groups[max(failed, key=lambda word: groups[word].sum())]
    return np.zeros(len(table), bool)


def remark_rows(table: Table) -> Mask:
    """The header where it comes again, and lines of prose below the table."""
    names, first = list(table.cells), as_text(table.cells.iloc[:, 0])
    found = (first == names[0]).to_numpy(bool, copy=True)
    if len(names) == 1:
        return found & False
    found[found] = (as_text(table.cells.iloc[found, -1]).str.strip() == names[-1]).to_numpy(bool)
    if not matches(tidy(first.tail(1)), _FOOTER).any():
        return found
    last = table.cells.tail(20).apply(tidy)
    text = last.iloc[:, 0]
    prose = matches(text, _FOOTER) & ~looks_dated(text) & ~looks_numeric(text, any_unit=True)
    prose &= (last.iloc[:, 1:] == "").all(axis=1).to_numpy(bool)
    found[len(table) - len(last) :] |= np.logical_and.accumulate(prose[::-1])[::-1]
    return found


def _label_words(cells: pd.DataFrame) -> np.ndarray:
    """For each row, the word in it that names a statistic, or ""."""
    words = np.full(len(cells), "")
    for name in cells.select_dtypes(exclude=["number", "datetime", "datetimetz"]):
        text = as_text(cells[name])
        if may_hold(text, LETTER_BYTES.translate(None, b"eETZ")):
            codes, distinct = pd.factorize(text)
            labels = tidy(pd.Series(distinct))
            if (named := is_summary_label(labels)).any():
                own = np.full(len(labels), "", "U20")
                own[named] = extracted(labels[named], _LABEL)["word"].str.lower().str.strip()
                words = np.where(words == "", own[codes], words)
    return words


def _borne_out(values: pd.DataFrame, summaries: Mask, group: Mask, word: str) -> bool:
    """Whether most rows of a group sum up the rows above them, those below, or the whole table."""
    label = pd.Series([word or "total"], dtype="string")
    statistic = next(name for name, said in _STATISTICS.items() if matches(label, said)[0])
    own, body, passed = values[group].to_numpy(), values[~summaries], np.cumsum(group)[~summaries]
    decimals = sum(np.abs(own - own.round(places)) > 1e-9 for places in range(9))
    rounding, ranks = 0.51 * 10.0**-decimals, np.arange(len(own))
    agree = np.zeros(len(own), bool)
    for parts, covered in (passed, ranks), (passed, ranks + 1), (0 * passed, 0 * ranks):
        blocks = body.groupby(parts)
        exact, mean, spread = (
            blocks.agg(one).reindex(covered).to_numpy(float) for one in (statistic, "mean", "std")
        )
        # A column that is the same throughout, such as the year, shows nothing.
        telling = ~np.isnan(own) & ((spread > 0) | (np.abs(own - mean) > rounding))
        if statistic == "sum":
            equal = telling & (np.abs(own - exact) <= _SUM_TOLERANCE * np.abs(exact)) & (own != 0)
            # A row of totals may give the mean of a price.
            fitting = equal | (telling & (np.abs(own - mean) <= rounding))
            agree |= equal.any(axis=1) & (
                2 * fitting.sum(axis=1) >= telling.sum(axis=1) + (not word)
            )
        else:
            equal = telling & (np.abs(own - exact) <= rounding)
            agree |= 2 * equal.sum(axis=1) > telling.sum(axis=1)
    return bool(2 * agree.sum() > len(own))
