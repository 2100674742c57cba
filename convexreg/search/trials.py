"""The one evaluation that every search runs: a task per fold and kernel."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import validate_data

from convexreg.estimators.wrappers import innermost, routing_enabled
from convexreg.kernels.expansion import predict_together
from convexreg.numerics.linalg import Indices
from convexreg.numerics.threads import blas_threads_for
from convexreg.search.fitting import fit_along_path, fit_one_by_one
from convexreg.search.folds import Part, Prepared, configured, kernel_columns, prepare
from convexreg.search.leave_one_out import closed_form, left_out_rows
from convexreg.search.plan import Params, Path, Step, follows_paths, plan
from convexreg.search.scoring import Scores, Scoring, describe
from convexreg.search.workers import spread
from convexreg.solvers import Solution

_MOST_FOLDS_KEPT = 20


@dataclass
class Outcome:
    """One candidate on one fold."""

    fit_time: float = 0.0
    score_time: float = 0.0
    gap: float = math.nan
    scores: dict[str, Scores] = field(default_factory=dict)
    """By part, "test" or "train", and then by metric."""
    error: str | None = None
    """Why the fit failed."""


@dataclass(frozen=True)
class Trial:
    """Everything about a search but its candidates."""

    estimator: Any
    data: Part
    splits: Sequence[tuple[Indices, Indices]]
    scoring: Scoring
    workers: Mapping[str, Any]
    """The options of `spread`."""
    score_training_rows: bool = False
    raise_errors: bool = False
    _kept: dict[int, _Task] = field(default_factory=dict, repr=False)

    def evaluate(self, candidates: Sequence[Params]) -> list[list[Outcome]]:
        """The outcome of each candidate on each fold."""
        outcomes: list[Any] = [self._in_closed_form(candidate) for candidate in candidates]
        to_fit = [position for position, known in enumerate(outcomes) if known is None]
        for position in to_fit:
            outcomes[position] = [None] * len(self.splits)
        for fold, answers in spread(self._tasks([candidates[k] for k in to_fit]), **self.workers):
            for step, outcome in answers:
                for k in step.candidates:
                    outcomes[to_fit[k]][fold] = outcome
        return outcomes

    @cached_property
    def _needs_only_predictions(self) -> bool:
        """Routed arguments mean what each scorer makes of them, so then it has to be called."""
        if routing_enabled() and (self.data.fit_params or any(self.data.score_params.values())):
            return False
        return self.scoring.needs_only_predictions

    @cached_property
    def _left_out(self) -> Indices | None:
        if self.score_training_rows or not self._needs_only_predictions:
            return None
        return (
            left_out_rows(self.splits, len(self.data.y)) if follows_paths(self.estimator) else None
        )

    def _in_closed_form(self, candidate: Params) -> list[Outcome] | None:
        if (rows := self._left_out) is None:
            return None
        began = time.perf_counter()
        if (found := closed_form(configured(self.estimator, candidate), self.data)) is None:
            return None
        predictions, gap = found
        truth = np.asarray(self.data.y, dtype=float).ravel()
        scores = self.scoring.of_columns(truth[None, rows], predictions[None, rows])
        seconds = (time.perf_counter() - began) / len(rows)
        return [Outcome(seconds, gap=gap, scores={"test": score}) for score in scores]

    def _tasks(self, candidates: Sequence[Params]) -> Iterator[Callable[[], Any]]:
        for group in plan(self.estimator, candidates, skip_inert=self._needs_only_predictions):
            for fold in range(len(self.splits)):
                try:
                    task = self._task(group.params, fold)
                except Exception as error:
                    failure = _failure(error, self.raise_errors)
                    steps = [step for path in group.paths for step in path.steps]
                    yield partial(tuple, (fold, [(step, failure) for step in steps]))
                else:
                    yield from (partial(task.run, fold, path) for path in group.paths)

    def _task(self, params: Params, fold: int) -> _Task:
        if not params and fold in self._kept:
            return self._kept[fold]
        train_rows, test_rows = self.splits[fold]
        estimator = configured(self.estimator, params)
        columns = kernel_columns(estimator, train_rows)
        train = self.data.subset(train_rows, columns)
        parts = {"test": self.data.subset(test_rows, columns)}
        if self.score_training_rows:
            parts["train"] = train
            if not (known := self.data.has_target(train_rows)).all():
                parts["train"] = self.data.subset(train_rows[known], columns)
        prepared, transformed = prepare(estimator, train), None
        if self._needs_only_predictions and follows_paths(prepared.model):
            with suppress(Exception):  # each scorer then meets it, as a failure to predict
                transformed = {name: prepared.transform(part.X) for name, part in parts.items()}
        task = _Task(prepared, len(train_rows), parts, transformed, self.scoring, self.raise_errors)
        # A growing grid or a swarm comes back to each fold many times. Copies of a precomputed
        # kernel, or of the data for every row left out, would be too many to keep.
        if not params and columns is None and len(self.splits) <= _MOST_FOLDS_KEPT:
            self._kept[fold] = task
        return task


def _failure(error: Exception, raise_errors: bool) -> Outcome:
    if raise_errors:
        raise error
    return Outcome(error=describe(error))


class _WithinLimits(RegressorMixin, BaseEstimator):
    """A fitted model as a scorer should see it on censored rows."""

    def __init__(self, model: Any, part: Part) -> None:
        self.model, self.part = model, part

    def predict(self, X: Any) -> Any:
        return self.part.as_scored(np.asarray(self.model.predict(X)))

    def score(self, X: Any, y: Any, sample_weight: Any = None, **routed: Any) -> float:
        """Whatever else was routed to the model's own `score` is in the part's limits."""
        return super().score(X, y, sample_weight)


def scores_on(part: Part, model: Any, scoring: Scoring, raise_errors: bool = True) -> Scores:
    """A fitted model's scores on rows whose targets may be censored."""
    scored = _WithinLimits(model, part) if part.is_censored else model
    return scoring.of_estimator(scored, part.X, part.y, part.score_params, raise_errors)


@dataclass(frozen=True)
class _Task:
    """One fold, ready for the final step."""

    prepared: Prepared
    rows: int
    parts: dict[str, Part]
    transformed: dict[str, Any] | None
    """X of each part as the model sees it, if its predictions can be scored together."""
    scoring: Scoring
    raise_errors: bool

    def run(self, fold: int, path: Path) -> tuple[int, list[tuple[Step, Outcome]]]:
        with blas_threads_for(self.rows):
            return fold, self._answers(path)

    def _answers(self, path: Path) -> list[tuple[Step, Outcome]]:
        model = configured(self.prepared.model, path.params)
        fit_all = fit_along_path if follows_paths(model) else fit_one_by_one
        answers, unscored = [], []
        for step, variant, result, seconds in fit_all(model, path.steps, self.prepared.train):
            try:
                if isinstance(result, Exception):
                    raise result
                certificate = (
                    result.certificate
                    if result
                    else getattr(innermost(variant), "certificate_", None)
                )
                outcome = Outcome(seconds, gap=certificate.gap if certificate else math.nan)
                if result and self.transformed:
                    unscored.append((result.predictor, outcome))
                else:
                    self._score_estimator(variant, result, outcome)
            except Exception as error:
                outcome = _failure(error, self.raise_errors)
            answers.append((step, outcome))
        if unscored:
            self._score_predictors(*zip(*unscored, strict=True))
        return answers

    def _score_estimator(self, model: Any, solution: Solution | None, outcome: Outcome) -> None:
        began = time.perf_counter()
        if solution:
            validate_data(model, self.prepared.train.X, skip_check_array=True)
            model._adopt(solution)
        whole = self.prepared.around(model)
        for name, part in self.parts.items():
            outcome.scores[name] = scores_on(part, whole, self.scoring, self.raise_errors)
        outcome.score_time = time.perf_counter() - began

    def _score_predictors(self, predictors: Sequence[Any], outcomes: Sequence[Outcome]) -> None:
        began = time.perf_counter()
        for name, X in (self.transformed or {}).items():
            scores = self._scores(predictors, X, self.parts[name])
            for outcome, score in zip(outcomes, scores, strict=True):
                outcome.scores[name] = score
        for outcome in outcomes:
            outcome.score_time = (time.perf_counter() - began) / len(outcomes)

    def _scores(self, predictors: Sequence[Any], X: Any, part: Part) -> list[Scores]:
        try:
            predictions = predict_together(predictors, X)
            if part.is_censored:
                predictions = np.stack([part.as_scored(one) for one in predictions])
            return self.scoring.of_predictions(part.y, predictions, part.weights)
        except Exception as error:
            if self.raise_errors:
                raise
            if len(predictors) == 1:
                return [dict.fromkeys(self.scoring.scorers, describe(error))]
        # One of them may have spoilt it for all.
        return [self._scores([predictor], X, part)[0] for predictor in predictors]
