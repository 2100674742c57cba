"""From the error sizes that a user gives to each row's ellipsoid."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from convexreg.models.robust.ellipsoids import Ellipsoids
from convexreg.numerics.linalg import Array, Indices
from convexreg.numerics.parameters import non_negative_array


@dataclass(frozen=True, eq=False)
class ErrorBars:
    sizes: Array
    """Semi-axes (rows, 1 + columns) or matrices (rows, 1 + columns, k); y first; one row or all."""
    relative: bool

    @property
    def per_row(self) -> bool:
        return len(self.sizes) > 1

    @property
    def details(self) -> Array | None:
        """What tells rows with the same X and y apart."""
        return self.sizes.reshape(len(self.sizes), -1) if self.per_row else None

    def of_rows(self, rows: Indices) -> ErrorBars:
        return ErrorBars(self.sizes[rows], self.relative) if self.per_row else self

    def around(self, X: Array, y: Array) -> Ellipsoids:
        sizes = self.sizes
        if self.relative:
            values = np.abs(np.column_stack([y, X]))
            sizes = sizes * (values if sizes.ndim == 2 else values[:, :, None])
        if sizes.ndim == 2:
            sets = Ellipsoids.from_axes(sizes[:, 0], sizes[:, 1:])
        else:
            sets = Ellipsoids.from_matrices(sizes)
        return sets if len(sizes) == len(y) else sets[np.zeros(len(y), np.intp)]


def x_axes(x_error: Any, columns: int, rows: int | None = None) -> Array:
    """Semi-axes of shape (1 or rows, columns). Without rows, they may not vary by row."""
    sizes = non_negative_array("x_error", x_error)
    if sizes.shape in ((rows,), (rows, 1), (rows, columns)):
        return np.broadcast_to(sizes.reshape(len(sizes), -1), (len(sizes), columns))
    if sizes.shape in ((), (columns,)):
        return np.broadcast_to(sizes, (1, columns))
    per_row = "; give errors by row to fit" if rows is None else f", {(rows,)} or {(rows, columns)}"
    raise ValueError(
        f"x_error has shape {sizes.shape}, but must be a number or of shape {(columns,)}{per_row}."
    )


def y_axes(y_error: Any, rows: int | None = None) -> Array:
    """Semi-axes of shape (1 or rows, 1)."""
    sizes = non_negative_array("y_error", y_error)
    if sizes.shape not in ((), (rows,), (rows, 1)):
        per_row = "; give errors by row to fit" if rows is None else f" or have shape {(rows,)}"
        raise ValueError(f"y_error has shape {sizes.shape}, but must be a number{per_row}.")
    return sizes.reshape(-1, 1)


def joined_axes(of_y: Array, of_x: Array) -> Array:
    rows = max(len(of_y), len(of_x))
    return np.hstack([np.broadcast_to(part, (rows, part.shape[1])) for part in (of_y, of_x)])


def matrices(ellipsoids: Any, columns: int, rows: int) -> Array:
    """L of shape (1 or rows, 1 + columns, k)."""
    from sklearn.utils import check_array

    given = check_array(
        ellipsoids, dtype=np.float64, allow_nd=True, ensure_2d=False, input_name="ellipsoids"
    )
    if given.shape[:-1] not in ((columns + 1,), (rows, columns + 1)):
        raise ValueError(
            f"ellipsoids has shape {given.shape}, but must have shape ({columns + 1}, k) or "
            f"({rows}, {columns + 1}, k): a line for y, and then one for each column of X."
        )
    return given.reshape(-1, *given.shape[-2:])
