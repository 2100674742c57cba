"""The same comparison on many data sets."""

import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import TimeSeriesSplit

from convexreg.datasets import Dataset, load_dataset
from convexreg.evaluation.comparison.nested import arrange, as_seed
from convexreg.evaluation.comparison.ranking import Ranking, rank_models
from convexreg.evaluation.comparison.result import RANKED_BY, SUPPORT_VECTORS, Comparison
from convexreg.evaluation.comparison.running import run_all
from convexreg.evaluation.comparison.study_table import study_table
from convexreg.evaluation.metrics import METRICS
from convexreg.numerics.parameters import integer, one_of
from convexreg.reports import tables
from convexreg.reports.paper_table import PaperTable


@dataclass(frozen=True, repr=False)
class Study:
    """The result of `compare_many`: `comparisons` holds a `Comparison` for each data set, by name.

    Where a method takes a metric, that is a column of `summary`, and by default `ranked_by`.
    """

    comparisons: Mapping[str, Comparison]
    shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """The rows and the inputs of each data set."""

    _row_name = "data set"

    @cached_property
    def folds(self) -> pd.DataFrame:
        """Every record, indexed by data set, model and fold."""
        return self._stacked("folds")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per data set and model."""
        return self._stacked("summary")

    @property
    def ranked_by(self) -> str:
        """The metric that ranks all the comparisons, or RMSE if they differ."""
        first, *others = {one.ranked_by for one in self.comparisons.values()}
        return RANKED_BY if others else first

    @property
    def failures(self) -> list[str]:
        """A sentence for each model that failed on a data set, with its first error."""
        return [
            f"On {tables.one_line(name)}, {failure}"
            for name, comparison in self.comparisons.items()
            for failure in comparison.failures
        ]

    def scores(self, metric: str | None = None) -> pd.DataFrame:
        """The mean over the folds, with a row per data set and a column per model."""
        known = dict.fromkeys(name for one in self.comparisons.values() for name in one.metrics)
        name = one_of("A metric", metric or self.ranked_by, [*known, SUPPORT_VECTORS])
        return self._wide(self.summary[name])

    def ranking(
        self, metric: str | None = None, models: Sequence[str] | None = None, *, alpha: float = 0.05
    ) -> Ranking:
        """Rank these models, or all that ran on every data set. Failing on any fold ranks last.

        The metrics r and SSR/SST are ranked by their distance from 1.
        """
        everywhere = list(self._wide(self.summary["failed folds"]).dropna(axis="columns"))
        names = [one_of("A model", name, everywhere) for name in models or everywhere]
        return rank_models(self._errors(metric or self.ranked_by)[names], alpha=alpha)

    def _errors(self, metric: str) -> pd.DataFrame:
        """The distance of each score from the ideal one; infinite after a failure."""
        best = METRICS[metric].best if metric in METRICS else 0
        failed = self._wide(self.summary["failed folds"]) > 0
        return (self.scores(metric) - best).abs().mask(failed, np.inf)

    def cells(self, metric: str | None = None) -> pd.DataFrame:
        """`scores` as text, each with its standard deviation."""
        metric = metric or self.ranked_by
        columns = {name: one.cells([metric])[metric] for name, one in self.comparisons.items()}
        table = self._wide(pd.concat(columns, names=["data set"])).fillna(tables.UNDEFINED)
        return table.rename(tables.one_line).rename_axis(self._row_name)

    def table(
        self,
        metric: str | None = None,
        models: Sequence[str] | None = None,
        *,
        reference: str | None = None,
        time: bool = False,
        parameters: bool = False,
    ) -> PaperTable:
        """Data sets by models, the best in bold, with average ranks and win/tie/loss at the foot.

        Each row has one number of decimals. Very small or large scores share a power of ten, which
        stands beside the data set's name. Bold, ranks and wins compare the means to six digits, so
        cells that print alike may not tie.

        † marks a model that failed on some fold. It ranks last there, and its mean covers the other
        folds. A dash is an undefined score, and a model that has one is left out of the foot.

        Parameters
        ----------
        models
            The columns, in order; by default all, the baselines too. Only these are ranked.
        reference
            The model whose wins, ties and losses are counted; by default the first.
        time, parameters
            Whether each cell also gives the median seconds of a fold, and what tuning chose: each
            parameter's median over the folds, or else its most frequent value.
        """
        metric = metric or self.ranked_by
        errors = self._errors(metric)
        names = dict.fromkeys(one_of("A model", name, list(errors)) for name in models or errors)
        sizes = {name: " × ".join(map(str, shape)) for name, shape in self.shapes.items()}
        shown = errors[list(names)].rename_axis(self._row_name)
        options: dict[str, Any] = {"reference": reference, "time": time, "parameters": parameters}
        return study_table(self.summary, self.folds, shown, metric, sizes, **options)

    def to_markdown(
        self, metric: str | None = None, models: Sequence[str] | None = None, **options: Any
    ) -> str:
        """`table`, which takes the same arguments, as Markdown."""
        return self.table(metric, models, **options).markdown()

    def to_latex(
        self,
        metric: str | None = None,
        models: Sequence[str] | None = None,
        *,
        caption: str | None = None,
        label: str | None = None,
        **options: Any,
    ) -> str:
        """`table`, which takes the other arguments, to fit a page; a float if it has a caption.

        If the columns are too wide, each deviation goes below its mean, and TeX then shrinks the
        table to the line. A float that is still too wide is turned sideways, which needs the
        package rotating. Only a table with too many rows to stay legible continues on another page.
        """
        return self.table(metric, models, **options).latex(caption, label)

    def to_csv(self) -> str:
        """The summary, unrounded."""
        return tables.csv(self.summary)

    def to_json(self) -> str:
        """Each comparison's JSON, under the name of its data set."""
        content = {name: json.loads(one.to_json()) for name, one in self.comparisons.items()}
        return json.dumps(content, indent=2)

    def _stacked(self, table: str) -> pd.DataFrame:
        parts = {name: getattr(one, table) for name, one in self.comparisons.items()}
        return pd.concat(parts, names=["data set"])

    @staticmethod
    def _wide(column: pd.Series) -> pd.DataFrame:
        datasets, models = (column.index.unique(level) for level in ("data set", "model"))
        return column.unstack("model").reindex(index=datasets, columns=models)

    def __repr__(self) -> str:
        legend = f"{self.ranked_by}: mean ± standard deviation over the folds."
        return "\n".join([tables.text(self.cells()), legend, *self.failures])


def compare_many(
    models: Any,
    datasets: Any,
    *,
    cv: Any = 5,
    inner_cv: Any = 5,
    repeats: int = 1,
    corruption: Any = None,
    scoring: Any = None,
    resume: str | Path | None = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    progress: bool = True,
) -> Study:
    """`compare` on each data set, all checked before the first fit.

    Parameters
    ----------
    datasets
        A list of names and `Dataset`s, or a dict of those and of pairs (X, y). The forms
        (X, y, arguments) and (Dataset, arguments) add a dict of what `compare` takes for that
        data set alone: `sample_weight`, `groups` and further arguments of `fit`.
    cv : int or splitter
        A number gives forward-chaining folds on a data set that is in time order.

    The other parameters are those of `compare`.
    """
    seed = as_seed(random_state)
    planned, loaded = {}, _by_name(datasets)
    for name, (data, arguments) in loaded.items():
        chained = data.ordered and isinstance(cv, Real)
        try:
            planned[name] = arrange(
                models,
                data.X,
                data.y,
                cv=TimeSeriesSplit(integer("A number of folds", cv, least=2)) if chained else cv,
                inner_cv=inner_cv,
                repeats=repeats,
                corruption=corruption,
                scoring=scoring,
                seed=seed,
                **arguments,
            )
        except ValueError as error:
            raise ValueError(f"On {name!r}: {error}") from error
    everything = [run for plan in planned.values() for run in plan.runs]
    records = iter(run_all(everything, resume=resume, n_jobs=n_jobs, progress=progress))
    study = Study(
        {
            name: Comparison(tuple(islice(records, len(plan.runs))), plan.ranked_by)
            for name, plan in planned.items()
        },
        {name: np.shape(data.X) for name, (data, _) in loaded.items()},
    )
    for failure in study.failures:
        warnings.warn(failure, FitFailedWarning, stacklevel=2)
    return study


def _by_name(datasets: Any) -> dict[str, tuple[Dataset, Mapping[str, Any]]]:
    if isinstance(datasets, Mapping):
        pairs = [(str(name), _loaded(data, str(name))) for name, data in datasets.items()]
    else:
        listed = [datasets] if isinstance(datasets, str | Dataset) else datasets
        pairs = [(loaded[0].name, loaded) for loaded in map(_loaded, listed)]
    if not pairs or len(dict(pairs)) < len(pairs):
        raise ValueError("datasets must hold at least one, and no name twice; a dict renames them.")
    return dict(pairs)


def _loaded(data: Any, name: str | None = None) -> tuple[Dataset, Mapping[str, Any]]:
    match data:
        case str():
            return load_dataset(data), {}
        case Dataset():
            return data, {}
        case [Dataset() as dataset, Mapping() as arguments]:
            return dataset, arguments
        case [X, y] if name is not None:
            return Dataset(name, X, y, credit=""), {}
        case [X, y, Mapping() as arguments] if name is not None:
            return Dataset(name, X, y, credit=""), arguments
    raise ValueError(
        "A data set must be a name, a Dataset or, in a dict, a pair (X, y) or a triple "
        "(X, y, dict of arguments)."
    )
