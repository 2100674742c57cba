"""Nested cross-validation: each model is scaled and tuned anew on every training fold."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import check_array, check_random_state, column_or_1d, indexable

from convexreg.estimators.wrappers import takes_argument
from convexreg.evaluation.comparison.candidates import estimands, line_up, takes_kernel
from convexreg.evaluation.comparison.fold_run import FoldRun, OuterFold
from convexreg.evaluation.comparison.result import RANKED_BY, Comparison
from convexreg.evaluation.comparison.running import run_all
from convexreg.evaluation.corruption import corrupt
from convexreg.evaluation.metrics import METRICS
from convexreg.evaluation.splits import Folding, time_gap
from convexreg.losses.estimands import limits_in
from convexreg.numerics.linalg import Array
from convexreg.numerics.parameters import integer
from convexreg.numerics.rows import check_weights
from convexreg.search.folds import Part, take
from convexreg.search.scoring import as_scorer

_PERCENTAGE_METRICS = ("MAPE", "RMSPE")


def compare(
    models: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    inner_cv: Any = 5,
    repeats: int = 1,
    corruption: Any = None,
    scoring: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    resume: str | Path | None = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    progress: bool = True,
    **fit_params: Any,
) -> Comparison:
    """Score models, a linear fit and the mean on the same folds, tuning inside each.

    Parameters
    ----------
    models : dict, list or None
        Estimators or catalogue names, in a list or under names of your own; None for the default
        set. A convexreg estimator, alone or inside pipelines and target transforms, is tuned by
        `PathSearchCV`, except for the parameters that you gave it. A search keeps its
        own grid. X is standardised for everything but a pipeline or a frozen model.
    X, y
        An array, a sparse matrix or a table, and one target for each row.
    cv : int or splitter
        The outer folds. A number means shuffled folds, which keep `groups` together.
    inner_cv : int or splitter
        The folds that tune. A number means folds of the outer ones' nature: forward-chaining if
        those test only on later rows, and keeping `groups` together.
    repeats : int
        How often to run the folds, each time with a new shuffle and a new corruption.
    corruption : Noise, Outliers, Mixture, a function as for `corrupt`, or a list of them
        Spoils the training rows of each outer fold, alike for every model.
    scoring : str or scorer, optional
        What tuning maximises. By default each model is tuned on what it estimates: its own loss
        where that is asymmetric, its percentage error, or else squared error.
    sample_weight
        Weights the scaling, the fits, the tuning and the metrics.
    groups
        A label for each row. Rows of one group stay on one side of every fold.
    resume : path, optional
        A file that keeps each finished fold. One is reused only for the same model, data and folds.
    n_jobs : int, optional
        How many pairs of model and outer fold run at once.
    random_state
        Seeds the shuffling and the corruption.
    progress : bool
        Whether to show a bar on standard error, when that is a terminal.
    **fit_params
        Further arguments for each model whose `fit` takes them. An array with an entry for each
        row is split with the rows.

    A model that fails on a fold gives a `FitFailedWarning`, and a record that holds the error.
    """
    plan = arrange(
        models,
        X,
        y,
        cv=cv,
        inner_cv=inner_cv,
        repeats=repeats,
        corruption=corruption,
        scoring=scoring,
        seed=as_seed(random_state),
        sample_weight=sample_weight,
        groups=groups,
        **fit_params,
    )
    records = run_all(plan.runs, resume=resume, n_jobs=n_jobs, progress=progress)
    comparison = Comparison(tuple(records), plan.ranked_by)
    for failure in comparison.failures:
        warnings.warn(failure, FitFailedWarning, stacklevel=2)
    return comparison


class Plan(NamedTuple):
    """The work of one comparison, and the metric that will rank its models."""

    runs: list[FoldRun]
    ranked_by: str


def arrange(
    models: Any,
    X: Any,
    y: Any,
    *,
    cv: Any,
    inner_cv: Any,
    repeats: int,
    corruption: Any,
    scoring: Any,
    seed: int,
    sample_weight: Any = None,
    groups: Any = None,
    **fit_params: Any,
) -> Plan:
    """Check the arguments of `compare`, and pair each model with each outer fold."""
    if (limits := limits_in(fit_params, y)) is not None:
        known = np.isfinite(limits).any(axis=1)  # any other y is a placeholder, and may be NaN
        y = np.where(known, y := np.ravel(y).astype(float), np.median(y[known]))
    data, groups = _checked(X, y, sample_weight, groups)
    data = replace(data, limits=limits)
    if isinstance(inner_cv, Real):
        integer("inner_cv", inner_cv, least=2)
    if scoring is not None:
        check_scoring(scoring=as_scorer(scoring))
    seeds = _seeds(seed, integer("repeats", repeats, least=1))
    folds = list(_outer_folds(data, groups, cv, seeds, corruption))
    positive_y = _positive(data.y, data.weights)
    stays_positive = positive_y and all(
        _positive(fold.targets, take(data.weights, fold.split[0])) for fold in folds
    )
    named = line_up(models, data.y, scoring=scoring, inner_cv=inner_cv, positive_y=stays_positive)
    if any(map(takes_kernel, named.values())) and np.shape(X) != (len(data.y),) * 2:
        raise ValueError(f"A precomputed kernel must be square; X has shape {np.shape(X)}.")
    if any(map(takes_kernel, named.values())) and any(fold.inputs is not None for fold in folds):
        raise ValueError("A precomputed kernel has no inputs to corrupt.")
    metrics = [name for name in METRICS if positive_y or name not in _PERCENTAGE_METRICS]
    if data.is_censored:
        # These two need the predictions themselves to be comparable with y.
        metrics = [name for name in metrics if name not in ("r", "SSR/SST")]
    own, shared = estimands(named, data.y)
    further = {name: estimand for name, estimand in own.items() if name not in METRICS}
    parts = _with_arguments(named, data, fit_params)
    runs = [
        FoldRun(name, model, parts[name], fold.for_model(parts[name]), metrics, further)
        for name, model in named.items()
        for fold in folds
    ]
    return Plan(runs, shared if shared and shared in (*metrics, *further) else RANKED_BY)


def _with_arguments(
    models: dict[str, Any], data: Part, fit_params: dict[str, Any]
) -> dict[str, Part]:
    """For each model, the data with those of the arguments that it takes."""
    taken = {
        name: {key: value for key, value in fit_params.items() if takes_argument(model, key)}
        for name, model in models.items()
    }
    if unused := [key for key in fit_params if not any(key in own for own in taken.values())]:
        raise TypeError(f"Neither compare nor any model's fit takes {', '.join(unused)}.")
    return {name: replace(data, fit_params=data.fit_params | own) for name, own in taken.items()}


def as_seed(random_state: Any) -> int:
    """One number, so that every model gets the same inner folds."""
    generator = check_random_state(random_state)
    return int(random_state if isinstance(random_state, Integral) else generator.randint(2**31))


def _seeds(seed: int, repeats: int) -> list[int]:
    # Not seed + repeat, with which the runs of two neighbouring seeds would overlap.
    return [seed, *map(int, np.random.SeedSequence(seed).generate_state(repeats - 1))]


def _outer_folds(
    data: Part, groups: Any, cv: Any, seeds: list[int], corruption: Any
) -> Iterator[OuterFold]:
    cv = cv if isinstance(cv, Real) else check_cv(cv)  # a generator must serve every repeat
    for repeat, seed in enumerate(seeds):
        splits = Folding(seed, groups).split(cv, data)
        if not splits or not all(len(train) and len(test) for train, test in splits):
            raise ValueError("cv must give at least one fold, each with training and test rows.")
        gap, splits = time_gap(splits), data.scorable(splits)
        for number, (train, test) in enumerate(splits, repeat * len(splits)):
            clean = None if corruption is None else take(data.X, train)
            inputs, targets = corrupt(clean, data.y[train], corruption, [seed, number, 1])
            inner = Folding(seed, take(groups, train), gap)
            changed = None if inputs is clean else inputs
            yield OuterFold(number, repeat, (train, test), targets, inner, changed)


def _positive(y: Array, weights: Array | None) -> bool:
    return bool(((y if weights is None else y[weights > 0]) > 0).all())


def _checked(X: Any, y: Any, sample_weight: Any, groups: Any) -> tuple[Part, Any]:
    # X is left to the models: a pipeline may well take text or missing values.
    y = column_or_1d(check_array(y, dtype=np.float64, ensure_2d=False, input_name="y"))
    X, y, groups = indexable(X, y, None if groups is None else np.asarray(groups))
    if sample_weight is None:
        return Part(X, y, {}), groups
    return Part(X, y, {"sample_weight": check_weights(sample_weight, len(y))}), groups
