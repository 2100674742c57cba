"""The parts that the reports of `fit`, `show` and `score` share."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import typer

from convexreg.reports.tables import one_line
from convexreg.storage.archive import load, table_model_in
from convexreg.tabular import TableModel
from convexreg.tabular.fitting.validation import Errors


def load_table_model(path: Path) -> tuple[Any, TableModel]:
    """What the file holds, and the table model in that."""
    loaded = load(path)
    return loaded, table_model_in(loaded, path)


def report(heading: str, sections: Mapping[str, Sequence[str]]) -> None:
    typer.echo(one_line(heading))
    for name, lines in sections.items():
        if any(lines):
            typer.echo("\n  ".join([f"\n{name}", *map(one_line, lines)]))


def number(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    if np.isnan(value):
        return "–"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def aligned(rows: Iterable[Iterable[Any]]) -> list[str]:
    """The first column to the left, and the others to the right."""
    cells = [[one_line(number(cell)) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = (
        [name.ljust(first), *map(str.rjust, rest, widths, strict=True)] for name, *rest in cells
    )
    return ["  ".join(line).rstrip() for line in lines]


def error_lines(errors: Errors) -> list[str]:
    def cell(metric: str, score: float) -> str:
        return number(score) + "%" * (metric.endswith("PE") and not np.isnan(score))

    rows = (
        [name, *map(cell, found, found.values(), strict=True)] for name, found in errors.items()
    )
    return aligned([["", *errors["model"]], *rows])


def assignments(parameters: dict[str, Any]) -> str:
    """In the form that `--set` takes."""

    def typed(value: Any) -> str:
        if isinstance(value, tuple):
            return f"({','.join(map(typed, value))})"
        return f"{value:.6g}" if isinstance(value, float) else str(value)

    return "  ".join(f"{name}={typed(value)}" for name, value in parameters.items())


def certificate(model: TableModel) -> list[str]:
    found, inner = model.certificate_, model.regressor.estimator_
    if found.stationarity is None:
        verdict = "optimal" if found.optimal else "NOT optimal"
        claims = [
            f"{verdict}: gap {found.gap:.1e}, violation {found.violation:.1e}",
            f"primal {found.primal:.9g}, dual {found.dual:.9g}",
        ]
    else:
        verdict = "stationary" if found.stationary else "NOT stationary"
        claims = [
            f"{verdict}: within {found.stationarity:.1e}, violation {found.violation:.1e}",
            f"objective {found.primal:.9g}; the loss is not convex, so a better fit may exist",
        ]
    rank, left_out = (
        getattr(inner, "rank_", getattr(inner, "rank", None)),
        found.approximation_error,
    )
    return [
        *[f"for rank={rank}, which leaves out {left_out:.2g} of the kernel"] * bool(rank),
        *claims,
        f"{found.solver} solver, {found.iterations:,} iterations, {found.seconds:.2f} s",
    ]


def peak(model: TableModel) -> list[str]:
    if not (top := getattr(model.regressor.estimator_, "peak_", None)):
        return []
    return [f"{number(top.y)} at {number(top.x)}" + ", outside the data" * top.extrapolated]
