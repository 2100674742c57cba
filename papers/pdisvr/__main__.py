"""Reproduce the PDISVR paper: the noise sweep, the outliers and the real data."""

from collections.abc import Sequence

from figures.pdisvr import draw
from papers.common import in_words, start
from papers.pdisvr import experiments, summaries


def main(arguments: Sequence[str] | None = None) -> None:
    with start("pdisvr", __doc__, arguments) as run:
        plan = experiments.QUICK if run.quick else experiments.FULL
        # First, so that a data file that cannot be had stops the run before its longest part.
        real = experiments.real_data(plan, run)
        noise, outliers = experiments.noise_sweep(plan, run), experiments.outlier_example(plan, run)
        for name, folds in {"real": real, "noise": noise, "outliers": outliers}.items():
            worded = folds.assign(params=folds["params"].map(in_words))
            run.write_table(f"{name}-folds", worded, markdown=False)
            run.write_table(name, summaries.means(folds))
        run.write_table("noise-tests", summaries.paired_tests(noise), markdown=False)
        run.write_table("outliers-tests", summaries.paired_tests(outliers), markdown=False)
        run.write_table("real-ranks", summaries.average_ranks(real))
        weights = experiments.outlier_weights(outliers, plan)
        run.write_table("weights-first-repeat", weights.xs(0, level="repeat"), markdown=False)
        run.write_table("weights", summaries.detection(weights))
        draw(run.figures, run.suffixes, run.results)


if __name__ == "__main__":
    main()
