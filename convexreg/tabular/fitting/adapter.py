"""The way from a table's inputs to an estimator, and from its answers back to the target."""

from dataclasses import dataclass
from typing import Any

from convexreg.numerics.linalg import Array
from convexreg.tabular.fitting.monotone import Monotone
from convexreg.tabular.fitting.preparation import Preparation
from convexreg.tabular.forecasting.anchor import Anchor


@dataclass(frozen=True, eq=False)
class Adapter:
    """What stands between a table's inputs and the estimator. The fields are the file format."""

    anchor: Anchor | None = None
    preparation: Preparation | None = None
    monotone: Monotone | None = None

    def inputs(self, X: Array) -> Array:
        """What the estimator sees, before scaling."""
        X = self.anchor.inputs(X) if self.anchor else X
        return self.preparation(X) if self.preparation else X

    def predict(self, estimator: Any, shift: Array, scale: Array, X: Array) -> Array:
        def direct(X: Array) -> Array:
            values = estimator.predict((self.inputs(X) - shift) / scale)
            return self.anchor.targets(X, values) if self.anchor else values

        return self.monotone(direct, X) if self.monotone else direct(X)
