"""Tables 1 to 8 and Figures 1 and 2 of the twin SVR paper, and tests of its claims."""

from collections.abc import Sequence

from figures.twin import draw
from papers.common import progress, start
from papers.twin import report, tuning
from papers.twin.experiments import experiments, sinc_curves


def main(arguments: Sequence[str] | None = None) -> None:
    with start("twin", __doc__, arguments) as run:
        planned = experiments(run.quick)
        studies = {name: planned[name].study(run) for name in progress(planned, "Experiment")}
        run.write_table("folds", report.folds(studies), markdown=False)
        for name, table in report.result_tables(studies):
            run.write_table(name, table)
        run.write_table("curves", sinc_curves(run.quick, run.jobs), markdown=False)
        choices = tuning.choices(run)
        run.write_table("tuning-samples", choices, markdown=False)
        run.write_table("tuning", tuning.summary(choices))
        run.write_table("best-curves", tuning.best_curves(run), markdown=False)
        draw(run.figures, run.suffixes, run.results)


if __name__ == "__main__":
    main()
