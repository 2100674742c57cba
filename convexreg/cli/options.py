"""The options that several commands share, each declared once."""

import codecs
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from typing import Annotated, Any, Literal

from typer import Argument, Option


def _column_option(*names: str, metavar: str = "COLUMN", help: str) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel="Columns")


def _file_option(*names: str, metavar: str | None = None, help: str) -> Any:
    panel = "Reading a file, where it leaves doubt"
    return Option(*names, metavar=metavar, help=help, rich_help_panel=panel)


Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A table's file, - for standard input, or a data set's name.",
    ),
]
Seed = Annotated[
    int, Option(min=0, max=2**32 - 1, metavar="N", help="Seeds the folds and the samples.")
]
MaxRows = Annotated[
    int,
    Option(
        min=1, metavar="N", help="The most rows to use: a seeded sample, or the latest of a series."
    ),
]
Horizon = Annotated[
    int | None, Option(min=1, metavar="N", help="Forecast the next N times of each series.")
]
Quantiles = Annotated[
    list[str] | None, Option(metavar="P,Q", help="Add quantiles, such as 0.1,0.5,0.9.")
]


@dataclass(frozen=True)
class Reading:
    decimal: Annotated[
        Literal["point", "comma"] | None, _file_option(help="The decimal mark in 1,234 and 1.234.")
    ] = None
    day_first: Annotated[
        bool | None, _file_option("--day-first/--month-first", help="How to read 01/02/2024.")
    ] = None
    year_first: Annotated[
        bool, _file_option("--year-first", help="Read 24-01-05 as 5 January 2024.")
    ] = False
    header: Annotated[
        bool | None, _file_option("--header/--no-header", help="Whether the columns have names.")
    ] = None
    missing: Annotated[
        list[str] | None,
        _file_option(metavar="A,B", help="Codes for an empty cell, such as -999; or none."),
    ] = None
    encoding: Annotated[str | None, _file_option(metavar="NAME", help="Such as cp1251.")] = None
    sheet: Annotated[str | None, _file_option(metavar="NAME", help="A workbook's sheet.")] = None

    @property
    def dialect(self) -> dict[str, Any]:
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"--encoding {self.encoding!r} is unknown. Try utf-8 or cp1252."
            ) from None
        if self.year_first and self.day_first is not None:
            raise ValueError("Give only one of --day-first, --month-first and --year-first.")
        codes = [code.strip() for given in self.missing or () for code in given.split(",")]
        decimal = {"point": ".", "comma": ",", None: None}[self.decimal]
        return vars(self) | {"decimal": decimal, "missing": codes or None}


@dataclass(frozen=True)
class Columns:
    target: Annotated[
        str | None, _column_option(help="What to predict: a name, or a position.")
    ] = None
    features: Annotated[
        list[str] | None,
        _column_option(metavar="A,B", help="The inputs; by default every usable column."),
    ] = None
    ignore: Annotated[
        list[str] | None, _column_option(metavar="A,B", help="Columns to leave out.")
    ] = None
    categorical: Annotated[
        list[str] | None,
        _column_option(metavar="A,B", help="Columns of categories, even if they hold numbers."),
    ] = None
    weight: Annotated[str | None, _column_option(help="How many times each row counts.")] = None
    group: Annotated[
        str | None,
        _column_option(
            help="Rows with the same value here stay in one fold; with --time, they form one "
            "series. By default a column of repeating codes; 'none' turns that off."
        ),
    ] = None
    row_data: Annotated[
        list[str] | None,
        _column_option(
            metavar="NAME=A,B", help="Pass columns as this argument of the model's fit; repeatable."
        ),
    ] = None
    time: Annotated[
        str | None,
        _column_option(help="Orders the rows in time; may be several, as in date,hour."),
    ] = None
    lags: Annotated[
        list[str] | None, _column_option(metavar="N,M", help="Add the target this many steps back.")
    ] = None
    input_lags: Annotated[
        list[str] | None, _column_option(metavar="N,M", help="Add the inputs this many steps back.")
    ] = None
    period: Annotated[
        list[str] | None,
        _column_option(metavar="N,M", help="Add a sine and a cosine of this many time steps."),
    ] = None


@dataclass(frozen=True)
class Choice:
    model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A name from 'convexreg models', or FILE.py:CLASS. The default is svr, or auto "
            "for fit without --set.",
        ),
    ] = None
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME=VALUE",
            help="Fix a parameter, as in C=10 or loss__quantile=0.9; repeatable. C=1,5 is a pair, "
            "which twin SVR takes, and not 1.5.",
        ),
    ] = None
    x_error: Annotated[
        list[str] | None,
        Option(
            metavar="[INPUT=]SIZE",
            help="For --model robust, which allows for known errors of measurement and not for "
            "outliers: the error bar of one input, or of all numeric ones; repeatable.",
        ),
    ] = None
    y_error: Annotated[
        str | None, Option(metavar="SIZE", help="The target's error bar: 0.5, 2% or a column.")
    ] = None


@dataclass(frozen=True)
class Aims:
    horizon: Horizon = None
    quantiles: Quantiles = None
    increasing: Annotated[
        list[str] | None,
        _column_option(metavar="A,B", help="The prediction never falls as these rise."),
    ] = None
    decreasing: Annotated[
        list[str] | None,
        _column_option(metavar="A,B", help="The prediction never rises as these rise."),
    ] = None


@dataclass(frozen=True)
class Effort:
    folds: Annotated[
        int,
        Option(
            min=2,
            metavar="N",
            help="The folds that measure the errors: shuffled, or in time order.",
        ),
    ] = 5
    seed: Seed = 0
    jobs: Annotated[int, Option(metavar="N", help="Processes; -1 for one per core.")] = 1
    budget: Annotated[
        int,
        Option(
            min=1, metavar="SECONDS", help="Sample or approximate so as to take about this long."
        ),
    ] = 60
    max_rows: MaxRows = 1_000_000

    def __post_init__(self) -> None:
        if self.jobs == 0:
            raise ValueError("--jobs must not be 0; use 1, or -1 for one process per core.")


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as options of the command itself."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: one.annotation for name, one in own.items() if is_dataclass(one.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def gather(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in members[name]})
        command(**given)

    flat = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name in own
        for parameter in members.get(name, {name: own[name]}).values()
    ]
    gather.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    gather.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return gather
