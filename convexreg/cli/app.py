"""The commands and their options, and the one place where errors become messages."""

import warnings
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from convexreg.cli.deriving import derive
from convexreg.cli.files import PLOT_SUFFIXES, TABLE_WRITERS, check_outputs
from convexreg.cli.messages import explained, say, write_unicode
from convexreg.cli.options import (
    Aims,
    Choice,
    Columns,
    Data,
    Effort,
    Horizon,
    MaxRows,
    Quantiles,
    Reading,
    Seed,
    with_groups,
)
from convexreg.cli.studying import study
from convexreg.numerics.limits import load_libraries_within_limits
from convexreg.numerics.signals import exit_on_termination

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})

Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw the result as .png, .pdf or .svg.")]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file from 'convexreg fit'.")]


@app.callback(invoke_without_command=True)
def convexreg(
    context: typer.Context,
    show_version: Annotated[bool, Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Convex regression with certified solutions. Try: convexreg compare diabetes"""
    if show_version:
        typer.echo(f"convexreg {version('convexreg')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
    else:
        load_libraries_within_limits()


@app.command()
@with_groups
def compare(
    data: Data,
    columns: Columns,
    reading: Reading,
    *,
    models: Annotated[
        list[str] | None,
        Option("--model", metavar="NAME", help="A name from 'convexreg models'; repeatable."),
    ] = None,
    effort: Effort,
    plot: Plot = None,
    table: Annotated[
        Path | None, Option(metavar="FILE", help="Write the table as .md, .tex or .csv.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of the table.")] = False,
) -> None:
    """Tune and score models by nested cross-validation, beside simple baselines."""
    check_outputs([data], ("--plot", plot, PLOT_SUFFIXES), ("--table", table, TABLE_WRITERS))

    from convexreg.cli.comparing import report, run

    result = run(data, columns, reading, models, effort)
    report(result, plot=plot, table=table, as_json=as_json)
    if result.comparison.failures:
        raise typer.Exit(1)


app.command()(study)


@app.command()
@with_groups
def fit(
    data: Data,
    columns: Columns,
    reading: Reading,
    choice: Choice,
    aims: Aims,
    *,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Save the model.")
    ] = None,
    solver: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="auto, native, or a cvxpy solver such as clarabel. Tuning always uses auto.",
        ),
    ] = None,
    effort: Effort,
    plot: Plot = None,
) -> None:
    """Fit one model, report its errors and its certificate, and save it."""
    check_outputs([data], ("-o", output, None), ("--plot", plot, PLOT_SUFFIXES))

    from convexreg.cli.tables.fitting import run

    run(data, columns, reading, choice, aims, effort, solver=solver, output=output, plot=plot)


@app.command()
@with_groups
def predict(
    model: Model,
    *,
    data: Annotated[
        str | None, Argument(metavar="DATA", help="A table, as for fit. A forecast needs none.")
    ] = None,
    reading: Reading,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write to a .csv file.")
    ] = None,
    interval: Annotated[
        float | None, Option(metavar="LEVEL", help="Add limits that cover this share, such as 0.9.")
    ] = None,
    quantiles: Quantiles = None,
    horizon: Horizon = None,
) -> None:
    """Write a table as CSV, with a prediction added to each row."""
    check_outputs([*filter(None, [data]), str(model)], ("-o", output, [".csv"]))
    _check_level(interval)

    from convexreg.cli.tables.predicting import run

    run(model, data, reading, output=output, level=interval, quantiles=quantiles, horizon=horizon)


@app.command()
def show(model: Model, plot: Plot = None) -> None:
    """Say what a model was fitted on and which inputs matter; --plot draws their effects."""
    check_outputs([str(model)], ("--plot", plot, PLOT_SUFFIXES))

    from convexreg.cli.tables.showing import run

    run(model, plot=plot)


@app.command()
@with_groups
def score(
    model: Model,
    data: Data,
    reading: Reading,
    interval: Annotated[float, Option(metavar="LEVEL", help="The intervals to check.")] = 0.9,
    worst: Annotated[
        int, Option(min=0, metavar="N", help="How many of the worst rows to list.")
    ] = 5,
) -> None:
    """Report a model's errors and coverage on rows with a target, and those that fit worst."""
    _check_level(interval)

    from convexreg.cli.tables.scoring import run

    run(model, data, reading, level=interval, worst=worst)


def _check_level(interval: float | None) -> None:
    if interval is not None and not 0 < interval < 1:
        raise ValueError(f"--interval must lie between 0 and 1, as 0.9 does; got {interval:g}.")


@app.command()
@with_groups
def solvers(
    data: Data,
    columns: Columns,
    reading: Reading,
    choice: Choice,
    time_limit: Annotated[
        float, Option(metavar="SECONDS", help="The time allowed for each run.")
    ] = 10.0,
    max_rows: MaxRows = 300,
    seed: Seed = 0,
    table: Annotated[Path | None, Option(metavar="FILE", help="Write the runs as .csv.")] = None,
    plot: Plot = None,
) -> None:
    """Run every solver on one model's primal and dual, and recompute each gap."""
    check_outputs([data], ("--plot", plot, PLOT_SUFFIXES), ("--table", table, [".csv"]))
    if not time_limit > 0:
        raise ValueError(f"--time-limit must be positive; got {time_limit:g}.")

    from convexreg.cli.solving import report, run

    result = run(
        data, columns, reading, choice, time_limit=time_limit, max_rows=max_rows, seed=seed
    )
    report(result, plot=plot, table=table)


@app.command()
def datasets() -> None:
    """List the data sets that DATA can name."""
    from convexreg.datasets import dataset_names

    typer.echo("\n".join(dataset_names()))


@app.command()
def models() -> None:
    """List the models that --model can name."""
    from convexreg.registry import CATALOGUE

    width = max(map(len, CATALOGUE))
    for name, entry in CATALOGUE.items():
        remarks = "; needs y > 0" * entry.needs_positive_y + "; on request" * (not entry.default)
        typer.echo(f"{name:{width}}  {entry.description}{remarks}")


app.command()(derive)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    write_unicode()
    # Killed outright, it would leave joblib's workers running, and their folder behind.
    with warnings.catch_warnings(), exit_on_termination():
        warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
        try:
            # Left to itself, Typer reports a usage error in a box of several lines.
            return app(arguments, prog_name="convexreg", standalone_mode=False) or 0
        except typer.TyperException as error:
            say(f"Error: {error.format_message()}")
            return error.exit_code
        except Exception as error:
            say(f"Error: {explained(error)}")
        return 1
