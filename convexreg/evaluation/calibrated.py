"""From held-out residuals to the limits of a prediction, which takes no scikit-learn."""

import math
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from convexreg.evaluation.spread import CONSTANT, Spread
from convexreg.numerics.linalg import Array, Indices
from convexreg.numerics.parameters import fraction
from convexreg.numerics.rows import dense

_MOST_COLUMNS = 1000


class Calibrated(ABC):
    """A fitted estimator with its held-out residuals. `ConformalRegressor` describes each."""

    estimator_: Any
    held_out_: Array
    rows_: Indices
    folds_: Indices
    residuals_: Array
    scores_: Array
    spread_: Spread
    relative_: bool
    non_negative_: bool
    widens_outside_ = False  # a table model's limits do, unless its file is from before 0.5

    @abstractmethod
    def predict(self, X: Any) -> Array:
        """The predictions of the fit on all rows."""

    @abstractmethod
    def _has_relative_errors(self, y: Array) -> bool:
        """Whether the estimator is one of percentage errors, on these targets."""

    @property
    def certificate_(self) -> Any:
        """That of the fit on all rows."""
        from convexreg.estimators.wrappers import innermost

        return innermost(self.estimator_).certificate_

    @property
    def n_features_in_(self) -> int:
        """How many columns X had."""
        return self.estimator_.n_features_in_

    def _keep_one_width(self) -> None:
        """For a file from before format version 3, whose limits stay as they were."""
        self.scores_, self.spread_, self.non_negative_ = self.residuals_, CONSTANT, False

    def _unit(self, predictions: Array) -> Array | float:
        # A fraction of y itself would make the upper limit infinite once errors reach 100%.
        return np.maximum(np.abs(predictions), 1e-100) if self.relative_ else 1.0

    def _size(self, scores: Array, level: float) -> float:
        if (size := conformal_quantile(scores, level, self.rows_)) == np.inf:
            raise ValueError(
                f"A {100 * level:g}% interval needs {math.ceil(level / (1 - level) - 1e-9)} "
                f"held-out rows, and this model has {len(np.unique(self.rows_))}. "
                "Ask for a lower level."
            )
        return size

    def _expected(self, X: Any, predictions: Array, scale: Array | float = 1.0) -> Array:
        """The size of error that a score of 1 stands for, in each row."""
        unit = np.ones(len(predictions)) * (self._unit(predictions) if self.relative_ else scale)
        return (
            unit * self.spread_(self._features(X, predictions)) if self.spread_.features else unit
        )

    def _possible(self, limits: Array) -> Array:
        y = self.held_out_ + self.residuals_ * self._unit(self.held_out_)
        floored = self.non_negative_ or self._has_relative_errors(y)
        return np.maximum(limits, 0) if floored else limits

    def _features(self, X: Any, predictions: Array) -> Array:
        """The prediction, and the columns of X that are numbers."""
        if hasattr(X, "select_dtypes"):
            X = X.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
        with suppress(ValueError, TypeError):  # a pipeline may take documents
            if len(shape := np.shape(X)) == 2 and shape[1] <= _MOST_COLUMNS:
                return np.column_stack([predictions, np.asarray(dense(X), float)])
        return predictions[:, None]


def conformal_quantile(residuals: Array, level: float, rows: Indices | None = None) -> float:
    """The ⌈(n + 1)·level⌉-th smallest size of the residuals of n rows; infinite if n is less.

    `rows` tells whose each residual is. Those of one row share its single count.
    """
    owners = np.arange(len(residuals)) if rows is None else rows
    _, owner, counts = np.unique(owners, return_inverse=True, return_counts=True)
    rank = max(1, math.ceil((len(counts) + 1) * fraction("level", level) - 1e-9))
    if rank > len(counts):
        return np.inf
    order = np.argsort(np.abs(residuals))
    reached = np.cumsum(1 / counts[owner[order]])
    return float(abs(residuals[order[np.searchsorted(reached, rank * (1 - 1e-10))]]))
