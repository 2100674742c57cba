"""The regressor that needs no tuning."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from convexreg.estimators.auto.filling import Filling
from convexreg.estimators.auto.fitting import fit_rows
from convexreg.estimators.auto.sizes import sizes_for
from convexreg.estimators.fitted import AutoFitted
from convexreg.kernels.learned.kernel import Learned
from convexreg.numerics.linalg import Array
from convexreg.numerics.parameters import integer, positive
from convexreg.numerics.rows import canonical_rows, check_data, dense

_FOLDS = 5
# With more rows, no single one sways the kernel, so leaving it out of the last fit is enough.
_MOST_REFITTED_ROWS = 8000
_WITH_EMPTY_CELLS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class AutoRegressor(AutoFitted, RegressorMixin, BaseEstimator):
    """Least-squares SVR that learns its kernel, its C and a power of the target from the rows.

    It fits y, √y or log y, whichever makes each y likeliest given the other rows, and leaves out
    the targets that lie grossly far from what the other rows predict. It needs no search, and X
    needs no scaling. Predictions level off beyond the data, and stay near the range of y.

    Give it numbers as they are, and NaN for an empty cell. That cell gets the value which the
    other numbers in its row suggest, and its emptiness becomes a further input. Give a category
    as one 0/1 column for each level, however rare, with "empty" as a level and all zeros for a new
    one. Give a date as numbers for its time in days, its day of the year and any hour, and as a
    category for its weekday.

    Parameters
    ----------
    categories : list of lists of int, optional
        For each category, the numbers of its 0/1 columns, as in [[3, 4, 5]]. These share their
        widths, and levels with 15 rows or more count as near each other if their effects are alike.
    budget : float, optional
        About how many seconds `fit` may take on two cores. It sets sizes and reads no clock, so
        the same data still give the same model.
    rank : int, optional
        As in `SVR`. By default the fit is exact up to 8,000 rows, if memory and budget allow.
    solver, tol
        As in `SVR`.

    Attributes
    ----------
    certificate_ : Certificate
        That of the least-squares fit, given the kernel, the power and the outliers.
    feature_importances_ : array
        About the share of the fitted variation that each column causes, with its emptiness.
    exponent_ : float
        The power of y that was fitted; 0 is the logarithm.
    outliers_ : array of bool
        For each training row, whether it was left out.
    held_out_ : array
        For each training row, its prediction by a model that has not seen it; NaN where the
        weight was 0. Up to 8,000 rows that takes five more fits, which wait until it is first
        read or saved. Beyond, it is an estimate from the one fit.
    kernel_, rank_
        The kernel, on the filled columns and then their marks; and the rank, None if exact.
    """

    _needs_raw_X = True

    def __init__(
        self,
        *,
        categories: Sequence[Sequence[int]] | None = None,
        budget: float | None = None,
        rank: int | None = None,
        solver: str = "auto",
        tol: float = 1e-6,
    ) -> None:
        self.categories = categories
        self.budget = budget
        self.rank = rank
        self.solver = solver
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn and fit; an integer weight equals repeating the row."""
        budget = None if self.budget is None else positive("budget", self.budget)
        rank = None if self.rank is None else integer("rank", self.rank, least=1)
        cells = check_array(dense(X), input_name="X", **_WITH_EMPTY_CELLS)
        _, targets, weights = check_data(np.zeros((len(cells), 1)), y, sample_weight)
        categories = self._checked_categories(cells)
        # Infinity stands for empty while identical rows are merged, since NaN differs from itself.
        rows = canonical_rows(np.where(np.isnan(cells), np.inf, cells), targets, weights)
        rows.X[np.isinf(rows.X)] = np.nan
        numeric = np.setdiff1d(np.arange(rows.columns), [k for own in categories for k in own])
        filling = Filling.of(rows.X, rows.weights, numeric)
        features = len(numeric) + len(filling.marked) + 2 * len(categories)
        sizes = sizes_for(len(rows.y), features, budget, rank)
        filled = replace(rows, X=filling(rows.X))
        fit = fit_rows(filled, categories, sizes, self.solver, self.tol)
        # Only now, so that a failed fit leaves an earlier one whole.
        validate_data(self, X, skip_check_array=True)
        self.filling_, self.power_, self.rank_ = filling, fit.power, sizes.rank
        self.predictor_ = fit.solution.predictor
        self.certificate_ = fit.solution.certificate
        self.outliers_ = rows.per_caller_row(fit.gross)
        for name in "held_out_", "_unvalidated":  # of an earlier fit
            self.__dict__.pop(name, None)
        if len(rows.y) > _MOST_REFITTED_ROWS:
            self.held_out_ = np.where(rows.position < 0, np.nan, fit.left_out[rows.position])
        else:
            self._unvalidated = clone(self), rows.X, rows.y, rows.weights, rows.position
        return self

    @cached_property
    def held_out_(self) -> Array:
        if not hasattr(self, "_unvalidated"):
            raise AttributeError("held_out_ needs a fit. A saved wrapper has only its own.")
        model, X, y, weights, position = self._unvalidated
        found = np.full(len(y), np.nan)
        folds = np.random.default_rng(0).permutation(len(y)) % _FOLDS
        for fold in np.unique(folds) if len(y) > 1 else ():
            train = folds != fold
            found[~train] = model.fit(X[train], y[train], weights[train]).predict(X[~train])
        del self._unvalidated
        return np.where(position < 0, np.nan, found[position])

    def predict(self, X: ArrayLike) -> Array:
        """The estimated mean of y for each row."""
        check_is_fitted(self)
        return self._predicted(validate_data(self, dense(X), reset=False, **_WITH_EMPTY_CELLS))

    @property
    def kernel_(self) -> Learned:
        return self.predictor_.kernel

    @property
    def exponent_(self) -> float:
        return self.power_.exponent

    @property
    def feature_importances_(self) -> Array:
        marked, shares = self.filling_.marked, self.kernel_.relevance
        return np.bincount(np.append(np.arange(len(shares) - len(marked)), marked), shares)

    def _estimand(self) -> None:
        """It estimates the mean."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
