"""Quadratic functions in well-scaled coordinates, and their worst residuals.

f(x) = xᵀQx + 2αᵀx + β is kept as one symmetric matrix M acting on the *lifted* point (1, u), where
u is x whitened. Columns such as years or dollars then cost no digits.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from convexreg.models.robust.ellipsoids import Ellipsoids, times_each
from convexreg.numerics.linalg import Array, product
from convexreg.numerics.rows import checked_columns

if TYPE_CHECKING:
    from convexreg.models.robust.trust_region import Maxima

SIGNS = np.array([1.0, -1.0])


def quadratic_values(points: Array, matrix: Array) -> Array:
    return np.einsum("ij,ij->i", product(points, matrix), points)


class Peak(NamedTuple):
    x: float
    y: float
    extrapolated: bool
    """Whether x lies outside the rows that were fitted."""


class Worst(NamedTuple):
    """The largest y − f(x) in each row's ellipsoid, and then the largest f(x) − y."""

    value: Array
    maxima: Maxima
    axes: Array
    """The eigenvectors in which the maxima are given."""
    rotated: Ellipsoids


@dataclass(frozen=True, eq=False)
class LiftedRows:
    """Rows and their ellipsoids in the coordinates of a `Frame`."""

    points: Array
    targets: Array
    ellipsoids: Ellipsoids

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: Any) -> LiftedRows:
        return LiftedRows(self.points[rows], self.targets[rows], self.ellipsoids[rows])

    def residuals(self, matrix: Array) -> Array:
        return self.targets - quadratic_values(self.points, matrix)

    def worst(self, matrix: Array, smoothing: float = 0.0) -> Worst:
        """At z the residual is r + 2gᵀz − zᵀAz, with A = LᵀML and g = l_y/2 − LᵀM·point."""
        from convexreg.models.robust.trust_region import maximise  # predicting needs no compiler

        sets = self.ellipsoids
        curvature, axes = np.linalg.eigh(sets.along_x.swapaxes(1, 2) @ matrix @ sets.along_x)
        rotated, image = sets.rotated(axes), product(self.points, matrix)
        residual = self.targets - np.einsum("ij,ij->i", image, self.points)
        slope = rotated.along_y / 2 - rotated.x_slopes(image)
        maxima = maximise(slope, curvature, sets.radius, smoothing)
        return Worst(SIGNS[:, None] * residual + maxima.value, maxima, axes, rotated)


@dataclass(frozen=True, eq=False)
class Frame:
    """The lifted point is (1, 0, …, 0) + x_map·(x − x_shift), and y is (y − y_shift)/y_unit."""

    x_shift: Array
    x_map: Array
    y_shift: float
    y_unit: float

    def lift(self, X: Array) -> Array:
        points = product(X - self.x_shift, self.x_map.T)
        points[:, 0] = 1.0
        return points

    def lift_rows(self, X: Array, y: Array, ellipsoids: Ellipsoids) -> LiftedRows:
        targets = (y - self.y_shift) / self.y_unit
        return LiftedRows(self.lift(X), targets, ellipsoids.transformed(self.x_map, self.y_unit))


@dataclass(frozen=True, eq=False)
class Quadratic:
    frame: Frame
    matrix: Array

    def predict(self, X: ArrayLike) -> Array:
        points = self.frame.lift(checked_columns(X, len(self.frame.x_shift)))
        return self.frame.y_shift + self.frame.y_unit * quadratic_values(points, self.matrix)

    def coefficients(self) -> tuple[Array, Array, float]:
        """Q, α and β in the data's units."""
        frame = self.frame
        whole_map = np.column_stack([frame.lift(np.zeros((1, len(frame.x_shift))))[0], frame.x_map])
        whole = frame.y_unit * whole_map.T @ self.matrix @ whole_map
        return (
            (whole[1:, 1:] + whole[1:, 1:].T) / 2,
            whole[0, 1:],
            float(whole[0, 0] + frame.y_shift),
        )

    def worst_cases(self, X: Array, y: Array, ellipsoids: Ellipsoids) -> tuple[Array, Array, Array]:
        """Each row's largest absolute residual, and the X and y that attain it."""
        worst = self.frame.lift_rows(X, y, ellipsoids).worst(self.matrix)
        side, rows = worst.value.argmax(axis=0), np.arange(len(y))
        z = times_each(worst.maxima.z[side, rows], worst.axes.swapaxes(1, 2))
        residuals = self.frame.y_unit * np.maximum(worst.value[side, rows], 0)
        return residuals, X + ellipsoids.x_moves(z), y + ellipsoids.y_moves(z)
