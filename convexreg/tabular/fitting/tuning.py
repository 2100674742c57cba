"""Keep a search within a time budget: tune on a sample, and refit on as many rows as it allows."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.stats import iqr

from convexreg.evaluation.splits import Folding
from convexreg.losses.estimands import Estimand
from convexreg.numerics import memory
from convexreg.numerics.linalg import Array
from convexreg.registry import Pace
from convexreg.search.folds import Part, configured
from convexreg.search.path import PathSearchCV
from convexreg.tabular.fitting.sampling import sample

_SHARE_FOR_TUNING = 0.6
# Time grows faster than the kernel's n² entries, and slower than its n³ factorisation.
_GROWTH = 2.5
_MISS_IN_A_SECOND = 0.03
_LEAST_ROWS = 200
_MOST_MULTIPLE = 4
# An exact fit on half of the rows is about as accurate as a fit of low rank on all of them.
_WORTH_A_RANK = 2
# A rank near the number of inputs cannot even follow a linear trend in each.
_RANK_PER_INPUT = 5
_SOLVERS_ENTRIES = 22_000_000
_LEAST_ENTRIES = 4_000_000


@dataclass(frozen=True)
class Budget:
    """Rows and not a clock, so that a command gives the same model on a busy machine."""

    tuning_rows: int
    fitting_rows: int
    rank: int | None = None
    """For the refit, if an exact one could afford too few of the rows."""

    @classmethod
    def of(cls, pace: Pace, seconds: float, rows: int, jobs: int = 1, inputs: int = 1) -> Budget:
        """What one search and its refit can afford in that time, while `jobs` share the memory."""

        def afforded(in_a_second: int, share: float) -> int:
            multiple = min((share * seconds) ** (1 / _GROWTH), _MOST_MULTIPLE)
            return max(_LEAST_ROWS, int(round(in_a_second * multiple, -2)))

        room = _room(jobs)
        in_time = afforded(pace.fitting_rows, 1 - _SHARE_FOR_TUNING)
        in_memory = max(_LEAST_ROWS, int((room / pace.grams) ** 0.5)) if pace.grams else in_time
        exact = min(in_time, in_memory)
        plain = cls(min(afforded(pace.tuning_rows, _SHARE_FOR_TUNING), exact), exact)
        if not pace.ranked_rows or rows <= exact:
            return plain
        # Time grows as rows × rank², and as rank³ however few the rows.
        fitting = (1 - _SHARE_FOR_TUNING) * seconds
        spare = min((fitting * pace.ranked_rows / rows) ** 0.5, fitting ** (1 / 3), _MOST_MULTIPLE)
        rank = memory.affordable_rank(rows, int(pace.rank * max(1, spare)), room)
        if rank < pace.rank / 2:  # fewer rows are the smaller loss
            rank = memory.affordable_rank(_WORTH_A_RANK * exact, pace.rank, room)
        ranked = cls.with_rank(pace, seconds, rank or 1, jobs)
        rank *= rank >= _RANK_PER_INPUT * inputs
        gain = min(rows, ranked.fitting_rows) / exact
        worthwhile = gain > (1 if in_memory < in_time else _WORTH_A_RANK)
        return cls(plain.tuning_rows, ranked.fitting_rows, rank) if rank and worthwhile else plain

    @classmethod
    def with_rank(cls, pace: Pace, seconds: float, rank: int, jobs: int = 1) -> Budget:
        """The same for a model that has this rank already."""
        per_second = pace.ranked_rows * (pace.rank / max(rank, pace.rank / 2)) ** 2
        in_time = (1 - _SHARE_FOR_TUNING) * seconds * per_second
        in_memory = memory.affordable_rows(rank, _room(jobs))
        tuning = cls.of(pace, seconds, 0, jobs).tuning_rows
        return cls(tuning, max(tuning, int(round(min(in_time, in_memory) + 499, -3))))


@dataclass(frozen=True)
class GoodEnough(Estimand):
    """An error that stops falling at misses of a small share of y's deviation.

    On a target without noise a larger C always gains a little, and each fit takes longer than the
    last. The search would go on for many times its budget.
    """

    original: Estimand | None
    """None is the mean."""
    seconds: float

    @property
    def name(self) -> str:
        return self.original.name if self.original else "MSE"

    def errors(self, y: Array, predicted: Array) -> Array:
        return self.original.errors(y, predicted) if self.original else (y - predicted) ** 2

    def error(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> float:
        error = self.original.error if self.original else super().error
        # The quartiles, which an outlier does not move; for a normal y they are 1.35σ apart.
        miss = _MISS_IN_A_SECOND / self.seconds * iqr(y_true) / 1.35
        least = min(error(y_true, np.add(y_true, one), sample_weight) for one in (miss, -miss))
        return max(error(y_true, y_pred, sample_weight), least)


def _room(jobs: int) -> float:
    """The memory for one job's matrices; the solvers are yet to be loaded."""
    return max(memory.spare_entries() / jobs - _SOLVERS_ENTRIES, _LEAST_ENTRIES)


class SampledSearch(PathSearchCV):
    """`PathSearchCV` on a sample of each of its folds, for a pipeline that ends in "model".

    A time series is sampled at random too: its lags are columns by now, and the latest rows alone
    would show one season.
    """

    def __init__(
        self,
        estimator: Any,
        budget: Budget,
        cv: Any,
        scoring: Any,
        fixed: Collection[str] = (),
        seed: int = 0,
    ) -> None:
        super().__init__(estimator, cv=cv, scoring=scoring, fixed=fixed)
        self.budget = budget
        self.seed = seed

    def fit(self, X: Any, y: Any = None, **fit_params: Any) -> Self:
        """Tune on a sample, and refit on as many rows as the budget allows."""
        groups = fit_params.pop("groups", None)
        data = Part(X, y, fit_params)
        kept = sample(len(y), self.budget.tuning_rows, self.seed)
        folds = [
            tuple(np.flatnonzero(np.isin(kept, rows)) for rows in split)
            for split in Folding(self.seed, groups).split_for_tuning(self.cv, data)
        ]
        # Every solver finds the same optimum, and only the native ones share work along a grid.
        quickest = configured(self.estimator, {"model__solver": "auto"})
        search = PathSearchCV(
            quickest, cv=folds, scoring=self.scoring, fixed=self.fixed, refit=False
        )
        part = data.subset(kept)
        search.fit(part.X, part.y, **part.fit_params)
        self.best_params_, self.cv_results_ = search.best_params_, search.cv_results_
        rank = {"model__rank": self.budget.rank} if self.budget.rank else {}
        best = configured(self.estimator, self.best_params_ | rank)
        part = data.subset(sample(len(y), self.budget.fitting_rows, self.seed))
        self.best_estimator_ = best.fit(part.X, part.y, **part.arguments_for(best))
        return self
