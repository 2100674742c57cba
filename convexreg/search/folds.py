"""Cut data into folds, and fit a pipeline's transformers once on each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import process_routing

from convexreg.estimators.wrappers import addressed, has_layer, requested, routing_enabled
from convexreg.losses.estimands import within_limits
from convexreg.numerics.linalg import Array, Indices
from convexreg.numerics.rows import dense


def kernel_columns(estimator: Any, train: Indices) -> Indices | None:
    """The columns of X that a fold keeps, if X is a kernel to the rows that it trains on."""
    is_kernel = get_tags(estimator).input_tags.pairwise
    return train if is_kernel and not has_layer(estimator, FrozenEstimator) else None


def row_count(data: Any) -> int | None:
    """The length of the first axis of an array, a table or a list; None for anything else."""
    if hasattr(data, "shape"):
        return data.shape[0] if len(data.shape) else None
    is_array = isinstance(data, list | tuple | range) or hasattr(data, "__array__")
    return len(data) if is_array and hasattr(data, "__len__") else None


def positions_of(splits: Iterable[Any], X: Any) -> list[tuple[Indices, Indices]]:
    """Each fold's training and test rows by position, as a splitter may answer with masks."""
    positions = np.arange(row_count(X) or len(X))
    return [(positions[train], positions[test]) for train, test in splits]


def take(data: Any, rows: Indices) -> Any:
    """Rows of an array, a table or a list, in the same kind of container."""
    if data is None:
        return None
    if issparse(data):
        return data.tocsr()[rows]
    if isinstance(data, list | tuple | range):
        return [data[row] for row in rows]
    # pandas and pyarrow take rows by position; NumPy's `take` would flatten, and polars has none.
    return (
        data[rows] if isinstance(data, np.ndarray) or not hasattr(data, "take") else data.take(rows)
    )


@dataclass(frozen=True)
class Part:
    """Some rows of the data, with the keyword arguments that belong to them."""

    X: Any
    y: Any
    fit_params: dict[str, Any]
    score_params: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By the name of a search's scorer."""
    limits: Array | None = None
    """Two columns that the true targets lie between, if some are censored or unlabelled."""

    @property
    def weights(self) -> Any:
        """The `sample_weight` that was given by its bare name, or None."""
        return self.fit_params.get("sample_weight")

    def subset(self, rows: Indices, columns: Indices | None = None) -> Part:
        """The given rows; for a precomputed kernel, also the training rows' columns."""
        count = row_count(self.X)

        def cut(arguments: Mapping[str, Any]) -> dict[str, Any]:
            return {
                name: take(value, rows) if row_count(value) == count else value
                for name, value in arguments.items()
            }

        if columns is None:
            X = take(self.X, rows)
        else:
            X = np.asarray(dense(self.X))[np.ix_(rows, columns)]
        for_scorers = {name: cut(arguments) for name, arguments in self.score_params.items()}
        return Part(
            X, take(self.y, rows), cut(self.fit_params), for_scorers, take(self.limits, rows)
        )

    def has_target(self, rows: Indices) -> Any:
        """For each of these rows, whether anything is known of its target."""
        if self.limits is None:
            return np.ones(len(rows), bool)
        return np.isfinite(self.limits[rows]).any(axis=1)

    def scorable(self, splits: list[tuple[Indices, Indices]]) -> list[tuple[Indices, Indices]]:
        """The folds without their unlabelled test rows, and without those that have no others."""
        if self.limits is None:
            return splits
        tested = ((train, test[self.has_target(test)]) for train, test in splits)
        return [(train, test) for train, test in tested if len(test)]

    @property
    def is_censored(self) -> bool:
        """Whether some row's target is known only to lie between limits."""
        if (limits := self.limits) is None:
            return False
        return bool(((limits[:, 0] < limits[:, 1]) & np.isfinite(limits).any(axis=1)).any())

    def as_scored(self, predicted: Array) -> Array:
        """Predictions moved so that each misses y by as much as it lies outside its limits."""
        if self.limits is None or not self.is_censored:
            return predicted
        return within_limits(self.limits, self.y, predicted)

    def arguments_for(self, estimator: Any) -> dict[str, Any]:
        """The arguments of `estimator.fit`, with bare names sent down to the model."""
        given = {name: value for name, value in self.fit_params.items() if value is not None}
        return addressed(estimator, given)


@dataclass(frozen=True)
class Prepared:
    """A training part as the final step sees it, and the fitted steps that made it so."""

    model: Any
    train: Part
    whole: Pipeline | None = None

    def transform(self, X: Any) -> Any:
        """X as the final step sees it."""
        return X if self.whole is None or len(self.whole) == 1 else self.whole[:-1].transform(X)

    def around(self, fitted: Any) -> Any:
        """The whole estimator, with a fitted model as its final step."""
        if self.whole is None:
            return fitted
        return Pipeline([*self.whole.steps[:-1], (self.whole.steps[-1][0], fitted)])


def configured(estimator: Any, params: dict[str, Any]) -> Any:
    """A fresh copy of the estimator with these parameters, which may be estimators themselves."""
    return clone(estimator).set_params(**clone(params, safe=False))


def prepare(estimator: Any, train: Part) -> Prepared:
    """Fit all but the final step, in place."""
    arguments = train.arguments_for(estimator)
    if not isinstance(estimator, Pipeline):
        return Prepared(estimator, replace(train, fit_params=arguments))
    name, model = estimator.steps[-1]
    X, head = train.X, estimator[:-1]
    if routing_enabled():
        own = dict(process_routing(estimator, "fit", **arguments)[name]["fit"])
        arguments = requested(head, arguments, "fit_transform") if len(head) else {}
    else:
        last = [key for key in arguments if key.startswith(f"{name}__")]
        own = {key.removeprefix(f"{name}__"): arguments.pop(key) for key in last}
    if len(head):
        X = head.fit_transform(X, train.y, **arguments)
        estimator = Pipeline([*head.steps, (name, model)])
    return Prepared(model, Part(X, train.y, own), estimator)
