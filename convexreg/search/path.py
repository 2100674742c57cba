"""Grid search that shares kernels and factorisations, and warm-starts along the grid."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

from convexreg.search.auto_grid import grow_grid, ladders_for, near_best
from convexreg.search.base import SearchCV
from convexreg.search.plan import Params
from convexreg.search.results import Outcomes
from convexreg.search.trials import Trial


class PathSearchCV(SearchCV):
    """`GridSearchCV` with the same scores, to solver tolerance, in far less time.

    A pipeline's transformers are fitted once in each fold. If the last step is one of convexreg's
    estimators, the candidates also share kernels and factorisations, and each solution starts the
    next fit.

    There are three further savings when `scoring` is None or names R², explained variance, or a
    squared, absolute or percentage error. All candidates are scored in one call. A twin SVR's
    single `epsilon` is fitted only once, since it cancels from the prediction. And leave-one-out
    takes a single fit for least-squares SVR or `RMSPESVR`, outside a pipeline and with numbers for
    `C` and `gamma`.

    Parameters
    ----------
    estimator
        Any estimator, pipeline or `TransformedTargetRegressor`. The savings come when it is one
        of convexreg's, or a pipeline that ends in one.
    param_grid : dict or list of dicts, optional
        Without one, the search builds a grid from the data, and extends it for as long as the
        best point lies on an edge.
    fixed : collection of str
        Parameters that the automatic grid must leave as the estimator has them.
    cv : int, splitter or list of splits, optional
        As in `GridSearchCV`, but by default rows that are sorted, or in any other order, are
        shuffled with a fixed seed. The default and a number both keep `groups` together.
    scoring : optional
        As in `GridSearchCV`. By default it follows what the model estimates: minus its own loss
        where that is asymmetric, minus the absolute error where it is bounded, minus the
        percentage error of a percentage model, and otherwise the estimator's `score`.
    n_jobs, refit, error_score, return_train_score, verbose, pre_dispatch
        As in `GridSearchCV`.

    Attributes
    ----------
    cv_results_, best_params_, best_score_, best_index_, best_estimator_, scorer_, n_splits_
        As in `GridSearchCV`. `cv_results_["worst_gap"]` is each candidate's largest duality gap.
    certificate_ : Certificate
        That of the best estimator.
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Any = None,
        cv: Any = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        *,
        fixed: Collection[str] = (),
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.fixed = fixed
        self.refit = refit
        self.error_score = error_score
        self.return_train_score = return_train_score
        self.verbose = verbose
        self.pre_dispatch = pre_dispatch

    def _search(self, trial: Trial, metric: str) -> tuple[list[Params], Outcomes]:
        if self.param_grid is not None:
            candidates = list(ParameterGrid(self.param_grid))
            return candidates, trial.evaluate(candidates)
        return grow_grid(trial, ladders_for(trial, self.fixed), metric)

    def _break_ties(self, results: dict[str, Any], metric: str) -> None:
        if self.param_grid is None:
            folds = [
                key
                for key in results
                if key.startswith("split") and key.endswith(f"_test_{metric}")
            ]
            results[f"rank_test_{metric}"][near_best(np.array([results[k] for k in folds]).T)] = 1
