"""Compare the solvers on the catalogue, and write the tables."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from convexreg import compare_solvers
from convexreg.evaluation.solver_comparison import SolverComparison
from problems import PROBLEMS, RESULTS
from problems.catalogue import FAMILIES

TIME_LIMIT = 1.0


def summary_by_family(comparison: SolverComparison) -> pd.DataFrame:
    """The built-in models have solvers of their own and the variants share one, so each apart."""
    parts = {
        family: replace(comparison, runs=runs).summary
        for family, names in FAMILIES.items()
        if (runs := tuple(run for run in comparison.runs if run.problem in names))
    }
    return pd.concat(parts, names=["family"])


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m problems", description=__doc__)
    parser.add_argument(
        "names", nargs="*", choices=PROBLEMS, metavar="NAME", help="only these instances"
    )
    parser.add_argument("--output", type=Path, metavar="FOLDER", help="write the tables here")
    options = parser.parse_args(arguments)
    if options.names and not options.output:
        parser.error("give --output too, since problems/results holds the whole catalogue")
    output = options.output or RESULTS
    output.mkdir(parents=True, exist_ok=True)
    models = {name: PROBLEMS[name].model() for name in options.names or PROBLEMS}
    comparison = compare_solvers(models, time_limit=TIME_LIMIT)
    comparison.table.to_csv(output / "runs.csv", index=False, float_format="%.3g")
    summary = summary_by_family(comparison)
    summary.to_csv(output / "summary.csv", float_format="%.3g")
    print(summary.to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
