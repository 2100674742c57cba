"""What the searches share: scikit-learn's interface around one evaluation function."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from convexreg.estimators.wrappers import innermost, routing_enabled
from convexreg.losses.estimands import ABOUT_TARGETS, limits_in
from convexreg.numerics.parameters import one_of
from convexreg.search.estimand import estimand_of_candidates
from convexreg.search.folds import Part, configured, positions_of
from convexreg.search.plan import Params
from convexreg.search.results import Outcomes, report_failures, tabulate
from convexreg.search.scoring import Scoring
from convexreg.search.splitting import for_routing, splitter_for
from convexreg.search.trials import Trial, scores_on
from convexreg.solvers import Certificate


def _delegated(method: str) -> Any:
    """A method that calls the best estimator's, and exists if that does."""

    def call(self: SearchCV, X: Any) -> Any:
        return getattr(self._best(), method)(X)

    call.__name__, call.__doc__ = method, f"Call `{method}` on the best estimator."
    return available_if(
        lambda self: getattr(getattr(self, "best_estimator_", self.estimator), method)
    )(call)


class SearchCV(MetaEstimatorMixin, BaseEstimator, ABC):
    """A search by cross-validation. A subclass chooses the candidates."""

    _addresses_arguments = True

    estimator: Any
    cv: Any
    scoring: Any
    n_jobs: int | None
    refit: bool | str | Callable[[dict[str, Any]], int] = True
    error_score: float | str = np.nan
    return_train_score: bool = False
    verbose: int = 0
    pre_dispatch: int | str = "2*n_jobs"

    @abstractmethod
    def _search(self, trial: Trial, metric: str) -> tuple[list[Params], Outcomes]:
        """Every candidate that was tried, and its outcomes."""

    def _break_ties(self, results: dict[str, Any], metric: str) -> None:
        """Adjust the ranks before the first candidate of rank 1 is chosen."""

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score the candidates by cross-validation, and refit the best on all the data.

        Parameters
        ----------
        X, y
            Whatever the estimator takes; y may have several columns.
        **params
            `groups` go to the folds. `sample_weight` weights the scores and the fits, a pipeline's
            steps included. Any other bare name goes to the model inside, and `step__name` to that
            step. An array with an entry for each row is split with the rows. With metadata
            routing, the requests of the estimator, the scorers and the splitter decide instead.
        """
        if y is None and get_tags(self.estimator).target_tags.required:
            raise ValueError("This search requires y to be passed, but the target y is None.")
        X, y = indexable(X, y)
        if isinstance(self.error_score, str):
            one_of("error_score, if not a number,", self.error_score, ["raise"])
        scoring = self._parsed_scoring(y)
        metric = self.refit if isinstance(self.refit, str) else "score"
        if isinstance(self.scoring, dict | list | tuple | set):
            self._check_refit(list(scoring.scorers))
        data, for_splitter = self._distributed(X, y, params, scoring)
        splitter = splitter_for(self.cv, self.estimator, X, y, for_splitter.get("groups"))
        data = replace(data, limits=limits_in(params, y))
        splits = data.scorable(positions_of(splitter.split(X, y, **for_splitter), X))
        if not splits:
            raise ValueError("cv gave no folds.")
        few_labels = data.limits is not None and min(len(test) for _, test in splits) < 2
        if few_labels and scoring.requested == {"score": None}:  # R² needs two rows
            scoring = Scoring.parse(self.estimator, "neg_mean_squared_error")
        raises = self.error_score == "raise"
        workers = {name: getattr(self, name) for name in ("n_jobs", "verbose", "pre_dispatch")}
        trial = Trial(
            self.estimator, data, splits, scoring, workers, self.return_train_score, raises
        )
        candidates, outcomes = self._search(trial, metric)
        report_failures(outcomes)
        results = tabulate(candidates, outcomes, np.nan if raises else float(self.error_score))
        metrics = [
            key.removeprefix("rank_test_") for key in results if key.startswith("rank_test_")
        ]
        self.multimetric_ = metrics != ["score"]
        if self.multimetric_:
            self._check_refit(metrics)
        if self.refit or not self.multimetric_:
            self._choose(results, metric if self.multimetric_ else "score")
        if self.refit:
            began = time.perf_counter()
            best = configured(self.estimator, self.best_params_)
            self.best_estimator_ = best.fit(X, y, **data.arguments_for(best))
            self.refit_time_ = time.perf_counter() - began
        self.cv_results_, self.n_splits_, self._scoring = results, len(splits), scoring
        self.scorer_ = scoring.scorers.get("score", scoring.scorers)
        return self

    def _parsed_scoring(self, y: Any = None) -> Scoring:
        scoring = estimand_of_candidates(self, y) if self.scoring is None else self.scoring
        return Scoring.parse(self.estimator, scoring)

    def _distributed(
        self, X: Any, y: Any, params: dict[str, Any], scoring: Scoring
    ) -> tuple[Part, dict[str, Any]]:
        """The data with the arguments of the fits and the scorers, and those of the splitter."""
        params = {name: value for name, value in params.items() if value is not None}
        if not routing_enabled():
            for_splitter = {"groups": params.pop("groups")} if "groups" in params else {}
            weights = {key: params[key] for key in params.keys() & {"sample_weight"}}
            return Part(X, y, params, dict.fromkeys(scoring.scorers, weights)), for_splitter
        routed = process_routing(self._router(scoring), "fit", **params)
        for_scorers = {name: routed[f"scorer {name}"]["score"] for name in scoring.scorers}
        return Part(X, y, dict(routed.estimator.fit), for_scorers), routed.splitter.split

    def get_metadata_routing(self) -> MetadataRouter:
        """Where scikit-learn's metadata routing sends arguments: as in `GridSearchCV`."""
        return self._router(self._parsed_scoring())

    def _router(self, scoring: Scoring) -> MetadataRouter:
        def calls(**callees: str) -> MethodMapping:
            mapping = MethodMapping()
            for caller, callee in callees.items():
                mapping.add(caller=caller, callee=callee)
            return mapping

        scorers = {f"scorer {name}": scorer for name, scorer in scoring.scorers.items()}
        return (
            MetadataRouter(owner=self)
            .add(estimator=self.estimator, method_mapping=calls(fit="fit"))
            .add(splitter=for_routing(self.cv), method_mapping=calls(fit="split"))
            .add(**scorers, method_mapping=calls(fit="score", score="score"))
        )

    def _check_refit(self, metrics: list[str]) -> None:
        if self.refit is not False and not callable(self.refit):
            one_of("With several metrics, refit", self.refit, [*metrics, False])

    def _choose(self, results: dict[str, Any], metric: str) -> None:
        if callable(self.refit):
            self.best_index_ = self.refit(results)
        else:
            if np.isnan(results[f"mean_test_{metric}"]).all():
                raise ValueError(
                    "No candidate has a score on every fold. Either fits or scorers failed, as a "
                    "warning then says, or the metric is undefined, as R² is on a single row: try "
                    "scoring='neg_mean_squared_error'."
                )
            self._break_ties(results, metric)
            self.best_index_ = int(results[f"rank_test_{metric}"].argmin())
            self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]
        self.best_params_ = results["params"][self.best_index_]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> float:
        """The best estimator's score by the metric that chose it.

        `censored` and `labelled` are read as in `fit`. Any other `params` need metadata routing.
        """
        best, scoring, limits = self._best(), self._scoring, limits_in(params, y)
        params = {name: value for name, value in params.items() if name not in ABOUT_TARGETS}
        if params and not routing_enabled():
            raise ValueError(f"score takes {', '.join(params)} only with metadata routing enabled.")
        params |= {} if sample_weight is None else {"sample_weight": sample_weight}
        arguments = dict.fromkeys(scoring.scorers, params)
        if routing_enabled():
            routed = process_routing(self._router(scoring), "score", **params)
            arguments = {name: routed[f"scorer {name}"]["score"] for name in scoring.scorers}
        metric = str(self.refit) if self.multimetric_ else "score"
        if metric in scoring.scorers:  # the others may fail
            scoring = replace(scoring, scorers={metric: scoring.scorers[metric]})
        part = Part(X, y, {}, arguments, limits)
        if limits is not None:
            part = part.subset(np.flatnonzero(part.has_target(np.arange(len(limits)))))
        return float(scores_on(part, best, scoring)[metric])

    def _best(self) -> Any:
        check_is_fitted(self)
        if not self.refit:
            raise AttributeError("This search has no best estimator, because refit=False.")
        return self.best_estimator_

    predict = _delegated("predict")
    predict_proba = _delegated("predict_proba")
    decision_function = _delegated("decision_function")
    transform = _delegated("transform")

    @property
    def certificate_(self) -> Certificate:
        """The certificate of the best estimator's fit."""
        return innermost(self._best()).certificate_

    @property
    def n_features_in_(self) -> int:
        """How many columns X had."""
        return self._best().n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        """Their names, if X was a table."""
        return self._best().feature_names_in_

    @property
    def classes_(self) -> Any:
        """The labels, if the estimator is a classifier."""
        return self._best().classes_

    def __sklearn_tags__(self) -> Tags:
        own, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        return replace(
            own,
            estimator_type=inner.estimator_type,
            regressor_tags=inner.regressor_tags,
            classifier_tags=inner.classifier_tags,
            input_tags=inner.input_tags,
            target_tags=inner.target_tags,
        )
