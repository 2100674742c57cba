"""Which rows of a design are used, and how they are divided."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from convexreg.evaluation.splits import Folding, Split
from convexreg.search.folds import Part
from convexreg.tabular.fitting.candidate import INNER_FOLDS
from convexreg.tabular.fitting.sampling import sample
from convexreg.tabular.inputs.design import Design
from convexreg.tabular.reading.table import quoted


def at_most(rows: int, design: Design, seed: int) -> Design:
    """A random sample, or the latest rows of a time series, with a note that says so."""
    total = len(design.y)
    if total <= rows:
        return design
    which = "the latest" if design.ordered else "a random"
    note = f"Using {which} {rows:,} of {total:,} rows; --max-rows changes that."
    kept = design.take(sample(total, rows, seed, latest=design.ordered))
    return replace(kept, notes=[*design.notes, note])


def outer_folds(design: Design, folds: int, seed: int) -> list[Split]:
    """Forward in time, or else shuffled with each group on one side."""
    # The first of forward-chaining folds trains on one part in folds + 1, and must still be split.
    needed = (folds + 1) * (INNER_FOLDS + 1) if design.ordered else max(folds, 2 * INNER_FOLDS)
    if len(design.y) < needed:
        raise ValueError(
            f"{folds} folds need at least {needed} rows, but there are {len(design.y)}. "
            "Lower --folds, or raise --max-rows."
        )
    if design.ordered:
        splits = _forward(design, folds)
    else:
        if design.groups is not None:
            if (count := len(np.unique(design.groups))) < 4:
                raise ValueError(
                    f"--group needs at least 4 groups, and {quoted(design.group)} has {count}."
                )
            folds = min(folds, count)
        splits = Folding(seed, design.groups).split(folds, Part(design.X, design.y, {}))
    scored = [(train, test[design.scored[test]]) for train, test in splits]
    return [(train, test) for train, test in scored if len(test)]


def about_folds(folds: int, design: Design) -> str:
    if design.groups is not None:
        return f"{min(folds, len(np.unique(design.groups)))} folds by {design.group}"
    return f"{folds} {'forward-chaining' if design.ordered else 'shuffled'} folds"


def _forward(design: Design, folds: int) -> list[Split]:
    """Rows of one time stay together, as those of a panel's series must."""
    assert design.series is not None
    times, rows = design.series.times[design.places], np.arange(len(design.y))
    starts = np.append(0, np.flatnonzero(np.diff(times)) + 1)
    cuts = [test[0] for _, test in TimeSeriesSplit(folds).split(rows)]
    # Each cut moves on to the start of the next time.
    ends = np.unique(np.append(starts, len(rows))[np.searchsorted(starts, [*cuts, len(rows)])])
    if len(ends) < 2:
        raise ValueError("--time needs more distinct times, to test on later rows than are fitted.")
    return [(rows[:start], rows[start:end]) for start, end in pairwise(ends)]
