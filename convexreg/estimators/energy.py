"""The energy-growth model: robust quadratic regression, weighted by year, after trimming."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from convexreg.estimators.quadratic_base import QuadraticRegressor, UncertainRows
from convexreg.models.robust.ellipsoids import Ellipsoids
from convexreg.models.robust.model import RobustModel
from convexreg.models.robust.quadratic import Peak
from convexreg.numerics.linalg import Array, product
from convexreg.numerics.parameters import fraction, non_negative, non_negative_array, one_of
from convexreg.numerics.rows import Rows, canonical_rows, per_row_numbers
from convexreg.solvers import Solution

# A curve that bends less than this share of y's spread over the data is straight to the solver.
_LEAST_BEND = 1e-5


class EnergyGrowthRegressor(QuadraticRegressor):
    """Energy use per head as a robust quadratic in GDP per head, or any y in any X.

    The three steps of "Robust quadratic regression and its application to energy-growth
    consumption problem": fit by least squares, drop the rows with the largest residuals, and
    minimise the weighted worst residuals over a ball around each remaining row.

    Parameters
    ----------
    radius : float
        The paper's ε: each ball's radius as a fraction of the row's distance from the origin.
    trim : float
        The fraction of the rows to drop. Their number is rounded to the nearest integer.
    recency : float
        The weight rises linearly from 1 − recency in the first year to 1 in the last.
    norm : {1, 2, "inf"}
    units : "mean" or (unit of x, unit of y)
        The units in which a ball is round. "mean" is each column's mean absolute value, without
        the rows whose y is a gross outlier. The paper's (1, 1) adds dollars to tonnes, which makes
        a ball hundreds of tonnes high.
    solver, tol
        As in `RobustQuadraticRegressor`.

    Attributes
    ----------
    peak_ : Peak or None
        The turning point, if X has one column and the curve is concave.
    trimmed_ : array
        The positions of the dropped rows, the largest residual first.
    weights_ : array
        Each row's weight, and 0 if it was dropped.
    units_ : array
        The units of the columns, and last that of y.
    Q_, alpha_, beta_, certificate_
    """

    units_: Array

    def __init__(
        self,
        radius: float = 0.03,
        *,
        trim: float = 0.03,
        recency: float = 0.0,
        norm: float | str = 2,
        units: str | ArrayLike = "mean",
        solver: str = "auto",
        tol: float = 1e-6,
    ) -> None:
        self.radius = radius
        self.trim = trim
        self.recency = recency
        self.norm = norm
        self.units = units
        self.solver = solver
        self.tol = tol

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        years: ArrayLike | None = None,
        year_weight: ArrayLike | None = None,
    ) -> Self:
        """Solve the model.

        Parameters
        ----------
        years : array, optional
            Each row's time, for `recency`; by default the rows are taken to be in order.
        year_weight : array, optional
            Each row's weight, given whole in place of `recency`.
        """
        return self._fit(X, y, sample_weight, years=years, year_weight=year_weight)

    def _rows(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **timing: Any
    ) -> UncertainRows:
        features, targets, weights = self._checked_data(X, y, sample_weight)
        scale = self._year_weights(len(targets), **timing)
        weights = weights * (scale > 0)
        if not weights.any():
            raise ValueError("No row has both a positive year_weight and a positive sample_weight.")
        everything = canonical_rows(features, targets, weights)
        units = self._units(everything)
        kept, trimmed = _trim(everything, weights, fraction("trim", self.trim, closed=True))
        rows = canonical_rows(features, targets, kept, details=scale[:, None])
        notes = {"units_": units, "trimmed_": trimmed, "weights_": scale * (kept > 0)}
        return UncertainRows.of(
            rows, self._balls(rows.X, rows.y, units), scale[rows.source], **notes
        )

    def _year_weights(self, count: int, years: Any = None, year_weight: Any = None) -> Array:
        recency = fraction("recency", self.recency, closed=True)
        if year_weight is not None:
            if recency:
                raise ValueError("Give either recency or year_weight, not both.")
            return non_negative_array(
                "year_weight", per_row_numbers("year_weight", year_weight, count)
            )
        times = np.arange(count) if years is None else per_row_numbers("years", years, count)
        return 1 - recency * (times.max() - times) / (np.ptp(times) or 1)

    def _units(self, rows: Rows) -> Array:
        if isinstance(self.units, str):
            one_of("units, if not a pair,", self.units, ["mean"])
            weights = rows.weights.copy()
            weights[rows.outliers] = 0  # or a row that is then trimmed would shape every ball
            means = product(weights / weights.sum(), np.abs(np.column_stack([rows.X, rows.y])))
            return np.where(means > 0, means, 1.0)
        units = non_negative_array("units", self.units)
        if units.shape not in ((2,), (rows.columns + 1,)) or not units.all():
            raise ValueError(
                f"units must be 'mean' or positive (unit of x, unit of y); got {self.units!r}."
            )
        return np.append(np.broadcast_to(units[:-1], rows.columns), units[-1])

    def _balls(self, X: Array, y: Array, units: Array) -> Ellipsoids:
        distances = np.linalg.norm(np.column_stack([X, y]) / units, axis=1)
        radii = non_negative("radius", self.radius) * distances
        return Ellipsoids.from_axes(radii * units[-1], radii[:, None] * units[:-1])

    def uncertainty_sets(self, X: ArrayLike, y: ArrayLike) -> Ellipsoids:  # type: ignore[override]
        return self._balls(*self._checked_rows(X, y), self.units_)

    def _classical(self) -> Self:
        return clone(self).set_params(radius=0.0)

    def _adopt(self, solution: Solution) -> Self:
        super()._adopt(solution)
        rows: Rows = solution.model.rows  # type: ignore[attr-defined]
        self.peak_ = None
        if rows.columns == 1 and self.Q_.item() * np.ptp(rows.X) ** 2 < -_LEAST_BEND * rows.spread:
            x = -self.alpha_.item() / self.Q_.item()
            height = self.predictor_.predict([[x]]).item()
            self.peak_ = Peak(x, height, not rows.X.min() <= x <= rows.X.max())
        return self


def _trim(rows: Rows, weights: Array, share: float) -> tuple[Array, Array]:
    """The caller's weights less those of the largest classical residuals, and whose they were."""
    # Weights that sum to less than the number of rows are shares, and not counts.
    one_row = min(1.0, weights.sum() / len(rows.y))
    count = one_row * np.floor(share * weights.sum() / one_row + 0.5)
    if count >= weights.sum():
        raise ValueError(f"trim={share:g} would drop every row.")
    if count == 0:
        return weights, np.zeros(0, np.intp)
    exact = Ellipsoids.from_axes(np.zeros(len(rows.y)), np.zeros(rows.X.shape))
    classical = RobustModel.build(rows, exact, 2, np.ones(len(rows.y)))
    residuals = classical.lifted.residuals(classical.basis.matrix(classical.least_squares))
    order = np.lexsort((rows.position, -rows.per_caller_row(np.abs(residuals))))
    # A weight of 3 is three rows, of which only some may go.
    kept = np.empty(len(weights))
    kept[order] = np.clip(np.cumsum(weights[order]) - count, 0, weights[order])
    kept[kept < 1e-9 * weights] = 0  # what rounding left of a dropped row
    return kept, order[kept[order] < (1 - 1e-9) * weights[order]]
