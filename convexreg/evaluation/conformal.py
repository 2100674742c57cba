"""Prediction intervals from a quantile of held-out residuals."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin
from sklearn.utils import Tags, column_or_1d, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from convexreg.estimators.wrappers import routing_enabled
from convexreg.evaluation.calibrated import Calibrated, conformal_quantile
from convexreg.evaluation.nesting import fit_copy
from convexreg.evaluation.splits import Folding, time_gap
from convexreg.evaluation.spread import CONSTANT, fit_spread
from convexreg.losses.estimands import limits_in
from convexreg.numerics.linalg import Array, Indices
from convexreg.numerics.parameters import one_of
from convexreg.numerics.rows import check_weights
from convexreg.search.estimand import has_relative_errors
from convexreg.search.folds import Part, kernel_columns, take
from convexreg.search.splitting import for_routing
from convexreg.search.workers import spread


class ConformalRegressor(Calibrated, MetaEstimatorMixin, RegressorMixin, BaseEstimator):
    """A regressor that also keeps its cross-validated residuals, and gives intervals from them.

    Over new rows that are exchangeable with the training rows, an interval covers y about as often
    as its level says. The width follows the noise, as far as the held-out residuals show that it
    varies with the prediction or with a numeric column of X. If no y was negative, no limit is.

    Parameters
    ----------
    estimator
        Any regressor, pipeline or search. It is fitted on each fold, and then on all rows.
        A `FrozenEstimator` is not fitted, so the rows only calibrate it.
    cv : int or splitter
        A number means seeded, shuffled folds. Use `TimeSeriesSplit` for forecasts. A row that
        is held out several times, as by `RepeatedKFold`, counts as one.
    relative : bool or "auto"
        Whether residuals are fractions of the prediction; "auto" says yes for percentage models.
    adaptive : bool
        False gives every row the same width, or the same fraction.
    n_jobs : int, optional
        How many folds are fitted at once.

    Attributes
    ----------
    estimator_
        Fitted on all rows.
    residuals_, rows_, folds_, held_out_ : arrays
        For each held-out prediction: y less it, its row, its fold, and the prediction itself.
    relative_ : bool
        Whether `residuals_` are fractions of the prediction.
    scores_ : array
        Each residual over the size of error that was expected for its row.
    """

    _addresses_arguments = True

    def __init__(
        self,
        estimator: Any,
        cv: Any = 5,
        *,
        relative: bool | str = "auto",
        adaptive: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.relative = relative
        self.adaptive = adaptive
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """Fit on each fold for the residuals, and on all rows for the predictions.

        Parameters
        ----------
        X, y
            Whatever the estimator takes; y has one column.
        **params
            `groups` stay together, in these folds and in those of a search inside.
            `sample_weight` weights the fits; each row of positive weight gives a residual. Any
            other bare name goes to the model, split with the rows if it has an entry for each.
            With metadata routing, the requests of the estimator and the splitter decide instead.
        """
        one_of("relative", self.relative, ("auto", False, True))
        params = {name: value for name, value in params.items() if value is not None}
        weights, groups = params.get("sample_weight"), params.get("groups")
        if routing_enabled():
            routed = process_routing(self, "fit", **params)
            params, groups = dict(routed.estimator.fit), routed.splitter.split.get("groups", groups)
        else:
            params.pop("groups", None)
        groups = None if groups is None else np.asarray(groups)
        X, y, groups = indexable(X, column_or_1d(y, dtype=np.float64, warn=True), groups)
        data = Part(X, y, params)
        counted = check_weights(weights, len(y)) > 0
        if (limits := limits_in(params, y)) is not None:  # the other rows have no residual
            counted &= np.isfinite(limits).all(axis=1)
        splits = Folding(0, groups).split(self.cv, data)
        splits = [(train, test[counted[test]]) for train, test in splits]
        splits = [(train, test) for train, test in splits if len(test)]
        if not splits:
            raise ValueError("cv must hold out at least one row of positive weight.")
        gap = time_gap(splits) if all(len(train) for train, _ in splits) else None
        inner = None if groups is None and gap is None else Folding(0, groups, gap)
        whole = fit_copy(self.estimator, data, inner)
        folds = (partial(_held_out, self.estimator, data, inner, *split) for split in splits)
        held_out = list(spread(folds, self.n_jobs))
        self.estimator_ = whole
        tests = [test for _, test in splits]
        return self._calibrate(X, y, tests, np.concatenate(held_out), groups, gap is not None)

    def _calibrate(
        self,
        X: Any,
        y: Array,
        tests: list[Indices],
        held_out: Array,
        groups: Any,
        ordered: bool,
        scale: Array | float = 1.0,
    ) -> Self:
        """`scale` is what is known beforehand of the size of each held-out error."""
        self.held_out_, self.rows_ = held_out, (rows := np.concatenate(tests))
        self.folds_ = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
        self.non_negative_ = bool((y >= 0).all())
        self.relative_ = bool(self.relative)
        if self.relative == "auto":
            self.relative_ = has_relative_errors(self.estimator_, y[rows])
        self.residuals_ = (y[rows] - held_out) / self._unit(held_out)
        self.scores_ = self.residuals_ / (1.0 if self.relative_ else scale)
        self.spread_ = CONSTANT
        if self.adaptive:
            owners = rows if groups is None else np.unique(groups, return_inverse=True)[1][rows]
            independent = len(np.unique(owners)) / (_persistence(self.scores_) if ordered else 1)
            pairwise = get_tags(self.estimator).input_tags.pairwise
            features = self._features(None if pairwise else take(X, rows), held_out)
            once = np.unique(rows, return_index=True)[1]
            self.spread_, sizes = fit_spread(features, self.scores_, once, owners, independent)
            self.scores_ = self.scores_ / sizes
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """Where scikit-learn's metadata routing sends arguments: to the estimator and `cv`."""
        fit, split = (MethodMapping().add(caller="fit", callee=name) for name in ("fit", "split"))
        return (
            MetadataRouter(owner=self)
            .add_self_request(self)
            .add(estimator=self.estimator, method_mapping=fit)
            .add(splitter=for_routing(self.cv), method_mapping=split)
        )

    def _has_relative_errors(self, y: Array) -> bool:
        return has_relative_errors(self.estimator_, y)

    def predict(self, X: Any) -> Array:
        """The predictions of the fit on all rows."""
        check_is_fitted(self)
        return self.estimator_.predict(X)

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Array, Array]:
        """The lower and the upper limits. A level that needs more held-out rows is refused."""
        return self.interval_around(self.predict(X), level, X)

    def interval_around(
        self, predictions: Array, level: float = 0.9, X: Any = None
    ) -> tuple[Array, Array]:
        """The limits for predictions that were already made. Without X, all have one width."""
        check_is_fitted(self)
        if X is None:
            half = self._size(self.residuals_, level) * self._unit(predictions)
        else:
            half = self._size(self.scores_, level) * self._expected(X, predictions)
        return self._possible(predictions - half), self._possible(predictions + half)

    def coverage_by_fold(self, level: float = 0.9) -> Array:
        """The share of each fold within the interval that the earlier folds alone give.

        It is NaN where those are too few, as for the first. With forward-chaining folds, a share
        well below the level shows that errors grow over time.
        """
        check_is_fitted(self)
        shares = []
        for fold in range(self.folds_.max() + 1):
            tested = self.folds_ == fold
            earlier = (self.folds_ < fold) & ~np.isin(self.rows_, self.rows_[tested])
            size = conformal_quantile(self.scores_[earlier], level, self.rows_[earlier])
            within = np.abs(self.scores_[tested]) <= size
            shares.append(within.mean() if size < np.inf else np.nan)
        return np.array(shares)

    @property
    def feature_names_in_(self) -> Any:
        """Their names, if X was a table."""
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        inner = get_tags(self.estimator)
        return replace(
            super().__sklearn_tags__(), input_tags=inner.input_tags, target_tags=inner.target_tags
        )


def _persistence(scores: Array) -> float:
    """How many successive errors of a series say as much about their size as one new one."""
    ranks = rankdata(np.abs(scores)) - (len(scores) + 1) / 2
    alike = float(np.clip(ranks[1:] @ ranks[:-1] / (ranks @ ranks or 1), 0, 0.99))
    return (1 + alike) / (1 - alike)


def _held_out(
    estimator: Any, data: Part, inner: Folding | None, train: Indices, test: Indices
) -> Array:
    columns = kernel_columns(estimator, train)
    fitted = fit_copy(estimator, data.subset(train, columns), inner and inner.within(train))
    predicted = np.asarray(fitted.predict(data.subset(test, columns).X))
    if predicted.size != len(test):
        raise ValueError(f"An interval needs one prediction a row; got shape {predicted.shape}.")
    return predicted.ravel()
