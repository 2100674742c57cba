"""All that is fitted to a design's arrays, as one estimator that each fold fits anew."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.preprocessing import StandardScaler

from convexreg.estimators.auto.regressor import AutoRegressor
from convexreg.estimators.quadratic_base import QuadraticRegressor
from convexreg.estimators.wrappers import addressed, innermost, is_search
from convexreg.numerics.linalg import Array
from convexreg.search.estimand import estimand_of
from convexreg.tabular.fitting.adapter import Adapter
from convexreg.tabular.fitting.monotone import Monotone
from convexreg.tabular.fitting.preparation import fit_preparation
from convexreg.tabular.forecasting.anchor import fit_anchor
from convexreg.tabular.inputs.schema import Schema


class Recipe(RegressorMixin, BaseEstimator):
    """Anchors a series, prepares and scales the inputs, and fits a pipeline or a search of one."""

    _addresses_arguments = True
    cv = None  # a search inside has folds of its own

    def __init__(self, estimator: Any, schema: Schema, signs: dict[int, int]) -> None:
        self.estimator = estimator
        self.schema = schema
        self.signs = signs

    def fit(self, X: Array, y: Array, **arguments: Any) -> Self:
        model, groups = innermost(self.estimator), arguments.pop("groups", None)
        weights = arguments.get("sample_weight")
        weights = np.ones(len(y)) if weights is None else weights
        adapter = Adapter(monotone=Monotone.of(X, self.signs) if self.signs else None)
        # Data for each row may be in the units of y, as limits and error bars are.
        in_own_units = any(name != "sample_weight" for name in arguments)
        if self.schema.timeline and not (has_coefficients(model) or in_own_units):
            estimand = estimand_of(model)
            positive = bool(estimand and estimand.relative) or bool(getattr(model, "link", None))
            anchor = fit_anchor(self.schema, X, y, ratio=positive)
            adapter, y = replace(adapter, anchor=anchor), anchor.departures(X, y)
            if anchor.power and not positive:
                # Halfway between the likeliest fit and the least squared error in y's own unit.
                weights = arguments["sample_weight"] = (
                    weights * anchor.unit(X) / anchor.unit(X).mean()
                )
        Z, categories = adapter.inputs(X), self.schema.categories
        if not isinstance(model, AutoRegressor):
            found = fit_preparation(Z, y, weights, categories, local=not has_coefficients(model))
            adapter, Z = replace(adapter, preparation=found), found(Z)
        marks = Z.shape[1] - (adapter.anchor.inputs(X[:1]) if adapter.anchor else X).shape[1]
        if "x_error" in arguments:
            arguments["x_error"] = np.pad(arguments["x_error"], ((0, 0), (0, marks)))
        flags = [*(k for own in categories for k in own), *range(Z.shape[1] - marks, Z.shape[1])]
        self.adapter_, (self.shift_, self.scale_) = adapter, _scaling(model, Z, weights, flags)
        estimator = clone(self.estimator)
        arguments = addressed(estimator, arguments) | (
            {"groups": groups} if is_search(estimator) else {}
        )
        self.estimator_ = estimator.fit((Z - self.shift_) / self.scale_, y, **arguments)
        return self

    def predict(self, X: Array) -> Array:
        return self.adapter_.predict(self.estimator_, self.shift_, self.scale_, X)


def has_coefficients(model: Any) -> bool:
    """Whether it is a formula in the inputs, which goes on beyond the data as its user means."""
    return isinstance(model, QuadraticRegressor) or getattr(model, "kernel", None) == "linear"


def _scaling(model: Any, Z: Array, weights: Array, flags: list[int]) -> tuple[Array, Array]:
    """Numbers are standardised. A standardised rare indicator would be far from every row."""
    shift, scale = np.zeros(Z.shape[1]), np.ones(Z.shape[1])
    if not getattr(model, "_needs_raw_X", False):
        scaler = StandardScaler().fit(Z, sample_weight=weights)
        shift, scale = scaler.mean_ * (getattr(model, "symmetry", None) is None), scaler.scale_
        scale[flags] = 1
    return shift, scale
