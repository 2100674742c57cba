"""How a fitted estimator predicts. This takes no scikit-learn, which only checks the input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from convexreg.estimators.auto.filling import Filling
from convexreg.estimators.auto.power import Power
from convexreg.models.certificate import Certificate
from convexreg.numerics.linalg import Array
from convexreg.numerics.parameters import integer
from convexreg.numerics.rows import checked_columns, name_rows


class Solved:
    """The predictor that came from solving one model."""

    predictor_: Any
    certificate_: Certificate
    n_features_in_: int

    def predict(self, X: ArrayLike) -> Array:
        """The fitted function at each row of X."""
        checked = self._checked(X)
        return self.predictor_.predict(checked)

    def _checked(self, X: ArrayLike) -> Array:
        return checked_columns(X, self.n_features_in_)


class AutoFitted:
    """What `AutoRegressor` learns."""

    categories: Sequence[Sequence[int]] | None
    filling_: Filling
    power_: Power
    predictor_: Any

    def _predicted(self, cells: Array) -> Array:
        self._checked_categories(cells)
        return self.power_.inverse(self.predictor_.predict(self.filling_(cells)))

    def _checked_categories(self, cells: Array) -> list[list[int]]:
        given = [] if self.categories is None else self.categories
        if not np.iterable(given) or not all(map(np.iterable, given)):
            raise ValueError(f"categories must be a list of lists of columns; got {given!r}.")
        categories = [[integer("A column in categories", k, least=0) for k in c] for c in given]
        named = [column for columns in categories for column in columns]
        if len(set(named)) < len(named) or max(named, default=0) >= cells.shape[1]:
            raise ValueError(
                f"categories must name columns from 0 to {cells.shape[1] - 1}, each at most once."
            )
        for columns in categories:
            indicators = np.nan_to_num(cells[:, columns])
            wrong = ((indicators != 0) & (indicators != 1)).any(axis=1)
            if (wrong := wrong | (indicators.sum(axis=1) > 1)).any():
                raise ValueError(
                    f"The category that starts at column {columns[0]} must hold zeros and at most "
                    f"one 1 in each row, so do not scale it; see {name_rows(wrong)}."
                )
        return [columns for columns in categories if columns]
