"""The study command. It imports the numerical stack only when it runs."""

import shutil
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from convexreg.cli.files import (
    PLOT_SUFFIXES,
    TABLE_WRITERS,
    check_outputs,
    write_figure,
    write_text,
)
from convexreg.cli.messages import say
from convexreg.cli.options import Columns, Effort, MaxRows, Reading, Seed, with_groups

if TYPE_CHECKING:
    from convexreg.evaluation.comparison.ranking import Ranking
    from convexreg.evaluation.comparison.study import Study


def _option(panel: str, *names: str, metavar: str | None = None, help: str, **limits: Any) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel=panel, **limits)


@dataclass(frozen=True)
class Spoiling:
    noise: Annotated[
        float, _option("Noise", metavar="SCALE", min=0, help="Add noise, in standard deviations.")
    ] = 0.0
    law: Annotated[
        Literal["normal", "uniform", "laplace", "t"],
        _option("Noise", help="The noise's distribution."),
    ] = "normal"
    outliers: Annotated[
        float,
        _option(
            "Noise",
            metavar="SHARE",
            min=0,
            max=1,
            help="Move this share of the rows by 5 standard deviations.",
        ),
    ] = 0.0
    corrupt: Annotated[
        Literal["y", "X"], _option("Noise", help="Where the noise and the outliers are added.")
    ] = "y"

    def corruptions(self) -> list[Any]:
        from convexreg.evaluation.corruption import Noise, Outliers

        if not self.noise and (self.law != "normal" or (self.corrupt != "y" and not self.outliers)):
            raise ValueError("--law needs --noise, and --corrupt needs --noise or --outliers.")
        noise = Noise(self.noise, relative=True, law=self.law, on=self.corrupt)
        outliers = Outliers(self.outliers, on=self.corrupt)
        return [noise] * bool(self.noise) + [outliers] * bool(self.outliers)


@dataclass(frozen=True)
class Results:
    metric: Annotated[
        str | None,
        _option(
            "Results",
            metavar="NAME",
            help="What to show and rank, such as MAE. By default RMSE, or the error that all the "
            "models estimate.",
        ),
    ] = None
    baselines: Annotated[
        bool, _option("Results", help="Whether to show and rank the linear fit and the mean.")
    ] = True
    show_time: Annotated[bool, _option("Results", "--show-time", help="Add the seconds.")] = False
    show_parameters: Annotated[
        bool, _option("Results", "--show-parameters", help="Add what tuning chose.")
    ] = False
    table: Annotated[
        Path | None,
        _option(
            "Results",
            metavar="FILE",
            help="Write the table as .md or .tex, or the summary as .csv.",
        ),
    ] = None
    plot: Annotated[
        Path | None,
        _option(
            "Results",
            metavar="FILE",
            help="Draw the ranks with Nemenyi's test, as .png, .pdf or .svg.",
        ),
    ] = None
    report: Annotated[
        Path | None,
        _option("Results", metavar="FILE", help="Write a .tex document: table, tests and ranks."),
    ] = None
    as_json: Annotated[bool, _option("Results", "--json", help="Print JSON instead.")] = False


@with_groups
def study(
    data: Annotated[
        list[str], Argument(metavar="DATA...", help="Data sets' names, files, or FILE:TARGET.")
    ],
    columns: Columns,
    reading: Reading,
    spoiling: Spoiling,
    results: Results,
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            metavar="[LABEL=]NAME",
            help="From 'convexreg models'; repeatable. Wins are counted for the first.",
        ),
    ] = None,
    folds: Annotated[
        int, Option(min=2, metavar="N", help="The folds that measure the errors.")
    ] = 5,
    inner_folds: Annotated[int, Option(min=2, metavar="N", help="The folds that tune.")] = 5,
    repeats: Annotated[int, Option(min=1, metavar="N", help="Runs, each with new folds.")] = 1,
    resume: Annotated[
        Path | None, Option(metavar="FILE", help="Keep finished folds here, and reuse them.")
    ] = None,
    seed: Seed = 0,
    jobs: Annotated[int, Option(metavar="N", help="Processes; -1 for one per core.")] = 1,
    max_rows: MaxRows = 2000,
) -> None:
    """Compare models on several data sets, and test the differences between their ranks."""
    sources = [_source(text) for text in data]
    _check_files([source for source, _ in sources], resume, results)
    if (results.plot or results.report) and len(sources) < 2:
        raise ValueError("--plot and --report rank the models, which takes two data sets or more.")
    effort = Effort(folds, seed, jobs, max_rows=max_rows)

    from convexreg.evaluation.comparison.study import compare_many

    labelled, corruptions = _labelled(models or []), spoiling.corruptions()
    datasets, forecasts, positive_y = _load(sources, columns, reading, effort)
    metric = _metric(results.metric, positive_y)
    if not labelled:
        from convexreg.registry import default_names

        labelled = {name: name for name in default_names(positive_y=positive_y and not corruptions)}
    done = compare_many(
        labelled | forecasts,
        datasets,
        cv=folds,
        inner_cv=inner_folds,
        repeats=repeats,
        corruption=corruptions or None,
        resume=resume,
        n_jobs=jobs,
        random_state=seed,
    )
    _report(done, metric, None if results.baselines else list(labelled), results)
    if done.failures:
        raise typer.Exit(1)


def _source(text: str) -> tuple[str, str | None]:
    """The file or the name, and its own target. A file's name may hold colons, and so may that."""
    if not Path(text).exists():
        for place in (place for place, character in enumerate(text) if character == ":"):
            if Path(text[:place]).is_file():
                return text[:place], text[place + 1 :]
    return text, None


def _is_named(source: str) -> bool:
    from convexreg.datasets import dataset_names

    return source.lower() in dataset_names() and not Path(source).is_file()


def _check_files(inputs: list[str], resume: Path | None, results: Results) -> None:
    from convexreg.reports.document import figure_name

    report = results.report
    check_outputs(
        inputs,
        ("--resume", resume, [resume.suffix.lower()] if resume else None),
        ("--table", results.table, TABLE_WRITERS),
        ("--plot", results.plot, PLOT_SUFFIXES),
        ("--report", report, [".tex"]),
        ("--report's figure", report and report.with_name(figure_name(report, 1)), [".pdf"]),
    )


def _labelled(models: list[str]) -> dict[str, str]:
    labelled: dict[str, str] = {}
    for text in models:
        label, _, name = (part.strip() for part in text.rpartition("="))
        label = label or (name.rpartition(":")[2] if ":" in name else name.lower())
        if labelled.setdefault(label, name).lower() != name.lower():
            raise ValueError(f"Two models are called {label!r}; use --model LABEL=NAME.")
    return labelled


def _metric(given: str | None, positive_y: bool) -> str | None:
    """Checked before the run, which may be long."""
    from convexreg.evaluation.metrics import METRICS
    from convexreg.numerics.parameters import one_of

    if given is None:
        return None
    name = one_of(
        "--metric", {one.lower(): one for one in METRICS}.get(given.lower(), given), METRICS
    )
    if name in ("MAPE", "RMSPE") and not positive_y:
        raise ValueError(f"--metric {name} needs every y to be positive, in every data set.")
    return name


def _load(
    sources: list[tuple[str, str | None]], columns: Columns, reading: Reading, effort: Effort
) -> tuple[dict[str, Any], dict[str, Any], bool]:
    """The data sets by name, the naive forecasts if there are lags, and whether all y are > 0."""
    from convexreg.cli.data import load
    from convexreg.datasets import Dataset
    from convexreg.tabular.fitting.folds import at_most, outer_folds
    from convexreg.tabular.forecasting.naive import naive_forecasts

    series = Columns(lags=columns.lags, input_lags=columns.input_lags, period=columns.period)
    if columns != series and all(_is_named(source) for source, _ in sources):
        raise ValueError("The options that name columns apply to files, and no DATA is a file.")
    datasets, forecasts = {}, {}
    for name, (source, target) in zip(_names(sources), sources, strict=True):
        # The options name the files' columns; a named data set comes with its own roles.
        roles = series if _is_named(source) else replace(columns, target=target or columns.target)
        try:
            design = at_most(effort.max_rows, load(source, roles, reading).plain(), effort.seed)
            outer_folds(design, effort.folds, effort.seed)  # refuses too few rows
        except ValueError as error:
            raise ValueError(f"On {name!r}: {error}") from error
        for note in design.notes:
            say(f"{name}: {note}")
        dataset = Dataset(name, design.X, design.y, "", design.ordered)
        datasets[name] = dataset, {"sample_weight": design.weights, "groups": design.groups}
        datasets[name][1].update(design.row_data)
        forecasts = naive_forecasts(design.schema)
    return datasets, forecasts, all((one.y > 0).all() for one, _ in datasets.values())


def _names(sources: list[tuple[str, str | None]]) -> list[str]:
    """The files' stems, or as much more as it takes to tell them apart."""
    stems = [Path(source).stem for source, _ in sources]
    in_full = [f"{source}:{target}" if target else source for source, target in sources]
    if len(set(in_full)) < len(in_full):
        raise ValueError("A data set is given twice, and would count twice in the tests.")
    return [
        stem if stems.count(stem) == 1 else full for stem, full in zip(stems, in_full, strict=True)
    ]


def _report(done: Study, metric: str | None, models: list[str] | None, results: Results) -> None:
    from convexreg.reports import tables
    from convexreg.reports.document import write_latex

    metric = metric or done.ranked_by
    table = done.table(metric, models, time=results.show_time, parameters=results.show_parameters)
    ranking = _ranking(done, metric, models)
    # Printed first, so that a file that cannot be written does not lose the run.
    if results.as_json:
        typer.echo(done.to_json())
    else:
        width = shutil.get_terminal_size().columns
        typer.echo(tables.text(table.frame(), width, line_up=False))
        typer.echo(textwrap.fill(f"{table.note} {ranking.overall if ranking else ''}", width))
    if results.table:
        writers = {".md": table.markdown, ".tex": table.latex, ".csv": done.to_csv}
        write_text(results.table, writers[results.table.suffix.lower()]())
    if not (results.plot or results.report):
        return
    if ranking is None:
        raise ValueError(f"--plot and --report need two models with a {metric} on every data set.")
    if results.plot:
        write_figure(results.plot, ranking.plot(test="nemenyi"))
    if results.report:
        write_latex(
            results.report,
            table.latex(f"Test {metric} on each data set."),
            ranking.to_latex(caption=f"Average ranks by {metric}, and paired tests."),
            (ranking.plot(test="nemenyi"), f"Critical-difference diagram for {metric}."),
        )


def _ranking(done: Study, metric: str, models: list[str] | None) -> Ranking | None:
    """Of the models that have the metric everywhere, or that failed; None if too few have."""
    failed = done.summary["failed folds"].unstack("model") > 0
    scored = (done.scores(metric).notna() | failed).all()
    names = [name for name in models or done.scores(metric) if scored[name]]
    return done.ranking(metric, names) if min(len(names), len(done.comparisons)) > 1 else None
