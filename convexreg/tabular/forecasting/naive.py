"""The baselines of a forecast: the target as it was some steps before."""

from typing import Self

from sklearn.base import BaseEstimator, RegressorMixin

from convexreg.numerics.linalg import Array
from convexreg.tabular.inputs.schema import Schema


class NaiveForecast(RegressorMixin, BaseEstimator):
    """Predicts one column of X, which holds a past target."""

    _needs_raw_X = True

    def __init__(self, column: int) -> None:
        self.column = column

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        self.n_features_in_ = X.shape[1]
        return self

    def predict(self, X: Array) -> Array:
        return X[:, self.column]


def naive_forecasts(schema: Schema) -> dict[str, NaiveForecast]:
    """One for each of a few lags; of many, for the first and the seasons. The lags end X."""
    lags, seasons = schema.lags, schema.timeline.cycles if schema.timeline else []
    return {
        f"naive-{lag}": NaiveForecast(k - len(lags))
        for k, lag in enumerate(lags)
        if len(lags) <= 4 or k == 0 or lag in seasons
    }
