"""What the reproductions share: their options, their progress and their result tables."""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import parallel_config

from convexreg.reports import tables
from figures import FIGURES, add_pdf_option

PAPERS = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Run:
    """One run of a reproduction. Both folders exist."""

    quick: bool
    results: Path
    figures: Path
    suffixes: tuple[str, ...]
    jobs: int = 1
    resume: Path | None = None

    def write_table(self, name: str, table: pd.DataFrame, *, markdown: bool = True) -> None:
        """NAME.csv and, to four digits, NAME.md. The named levels of the index become columns."""
        flat = table.reset_index() if any(table.index.names) else table
        path = self.results / f"{name}.csv"
        flat.to_csv(path, index=False, float_format="%.8g", lineterminator="\n")
        if markdown:
            cells = flat.map(_cell).rename(columns=str)
            text = tables.markdown(cells.set_index(cells.columns[0]))
            (self.results / f"{name}.md").write_text(text, encoding="utf-8")


@contextmanager
def start(
    paper: str, description: str | None, arguments: Sequence[str] | None = None
) -> Iterator[Run]:
    """Read the command line of `python -m papers.PAPER`."""
    parser = argparse.ArgumentParser(f"python -m papers.{paper}", description=description)
    parser.add_argument(
        "--quick", action="store_true", help="a small trial, written to a temporary folder"
    )
    add_pdf_option(parser)
    parser.add_argument("--output", type=Path, metavar="FOLDER", help="write everything here")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="processes to use")
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler, in place of --jobs")
    parser.add_argument(
        "--resume", type=Path, metavar="FILE", help="keep finished folds here, and reuse them"
    )
    options = parser.parse_args(arguments)
    output = options.output
    if options.quick:
        output = output or Path(tempfile.mkdtemp(prefix=f"convexreg-{paper}-"))
        if any(map(output.resolve().is_relative_to, (PAPERS, FIGURES))):
            parser.error("--quick does not write under papers/ or figures/, which hold full runs")
    results, figures = output or results_of(paper), output or FIGURES / paper
    for folder in (results, figures):
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            parser.error(f"cannot write to {folder}: {error.strerror}")
    print(f"Tables go to {results}, figures to {figures}", file=sys.stderr)
    run = Run(options.quick, results, figures, options.suffixes, options.jobs, options.resume)
    if options.cluster is None:
        yield run
        return
    from distributed import Client

    with Client(options.cluster), parallel_config("dask"):
        yield run


def results_of(paper: str) -> Path:
    """The folder of a paper's committed tables."""
    return PAPERS / paper / "results"


def in_words(params: Mapping[str, float]) -> str:
    """The parameters that tuning chose, for one cell of a table."""
    return " ".join(f"{name.rpartition('__')[2]}={value:.4g}" for name, value in params.items())


def progress[Item](items: Iterable[Item], description: str) -> Iterator[Item]:
    """The items, each announced by a line: lines suit a log, and leave room for `compare`'s bar."""
    steps, began = list(items), time.perf_counter()
    for number, item in enumerate(steps, 1):
        name = f": {item}" if isinstance(item, str | int | float) else ""
        elapsed = time.perf_counter() - began
        print(f"[{elapsed:4.0f} s] {description} {number}/{len(steps)}{name}", file=sys.stderr)
        yield item


def _cell(value: Any) -> str:
    if pd.isna(value):
        return tables.UNDEFINED
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:.4g}"
    return tables.one_line(str(value))
