"""What `convexreg compare` does once its options are read."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from convexreg.cli.data import load, title
from convexreg.cli.files import TABLE_WRITERS, write_figure, write_text
from convexreg.cli.messages import say
from convexreg.cli.options import Columns, Effort, Reading
from convexreg.evaluation.comparison.nested import compare
from convexreg.evaluation.comparison.result import Comparison
from convexreg.registry import default_names
from convexreg.reports import tables
from convexreg.tabular.fitting.candidate import Candidate, budget_notes
from convexreg.tabular.fitting.folds import about_folds, at_most, outer_folds
from convexreg.tabular.fitting.planning import check_row_data
from convexreg.tabular.forecasting.naive import naive_forecasts


@dataclass(frozen=True)
class Result:
    comparison: Comparison
    title: str
    about: dict[str, Any]
    """What JSON says before the results."""


def run(
    data: str, columns: Columns, reading: Reading, models: list[str] | None, effort: Effort
) -> Result:
    # Each once, whatever its letter case, but as typed: the case matters in file.py:Class.
    distinct = {name.lower(): name for name in models or ()}
    asked_for = [Candidate.of(name) for name in distinct.values()]
    if len({one.name for one in asked_for}) < len(asked_for):  # classes of one name, from two files
        asked_for = [
            replace(one, name=name) for one, name in zip(asked_for, distinct.values(), strict=True)
        ]
    whole = load(data, columns, reading)
    design = at_most(effort.max_rows, whole, effort.seed)
    folds = outer_folds(design, effort.folds, effort.seed)
    usual = default_names(positive_y=bool((design.y > 0).all()))
    candidates = asked_for or [Candidate.of(name) for name in usual]
    check_row_data(candidates, design.row_data)
    rows = max(len(train) for train, _ in folds)
    seconds, recipes = effort.budget / (len(candidates) * effort.folds), {}
    for one in candidates:
        one.check(design)
        recipes[one.name] = one.recipe(design, rows, seconds, seed=effort.seed, jobs=effort.jobs)
    for note in design.notes + budget_notes(recipes, rows):
        say(note)

    row_data: dict[str, Any] = design.row_data
    comparison = compare(
        recipes | naive_forecasts(design.schema),
        design.X,
        design.y,
        cv=folds,
        sample_weight=design.weights,
        groups=design.groups,
        n_jobs=effort.jobs,
        **row_data,
    )
    searches = {name: one.estimator for name, one in recipes.items()}
    about = {
        "data": data,
        "rows": len(design.y),
        "total_rows": len(whole.y),
        "ordered": design.ordered,
        "folds": effort.folds,
        "seed": effort.seed,
        "budgets": {
            name: vars(search.budget)
            for name, search in searches.items()
            if hasattr(search, "budget")
        },
    }
    heading = f"{title(data, design)}, {about_folds(effort.folds, design)}"
    return Result(comparison, tables.one_line(heading), about)


def report(result: Result, *, plot: Path | None, table: Path | None, as_json: bool) -> None:
    # Printed first, so that a file that cannot be written does not lose the run.
    if as_json:
        typer.echo(result.comparison.to_json(**result.about))
    else:
        show(result.comparison, result.title, Console(markup=False, emoji=False, highlight=False))
    if table:
        write_text(table, TABLE_WRITERS[table.suffix.lower()](result.comparison))
    if plot:
        write_figure(plot, result.comparison.plot(title=result.title))


def show(comparison: Comparison, title: str, console: Console) -> None:
    """Print as many tables as it takes to keep every number whole, the best model in bold."""
    ranks = comparison.summary["rank"]
    console.print(Text(title, style="bold"), end="\n\n")
    for block in tables.blocks(tables.lined_up(comparison.cells()), console.width):
        console.print(_rich_table(block, ranks == ranks.min()), "", sep="")
    console.print(Text(comparison.legend, style="dim"))


def _rich_table(block: pd.DataFrame, is_best: pd.Series) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
    table.add_column("model", max_width=tables.NAME_WIDTH - 1, overflow="fold")
    for column in block:
        width = max(map(len, [column, *block[column]]))
        # Padded here, since Rich's own right alignment drops the spaces that line up the ±.
        block = block.assign(**{column: block[column].str.rjust(width)})
        table.add_column(column.rjust(width), no_wrap=True)
    for row, best in zip(block.itertuples(name=None), is_best, strict=True):
        table.add_row(*map(Text, row), style="bold" if best else None)
    return table
