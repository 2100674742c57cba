"""Uncertainty sets: row i may move by (Δy, Δx) = Lᵢz for any ‖z‖ ≤ 1."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from convexreg.numerics import memory
from convexreg.numerics.linalg import Array, product
from convexreg.numerics.parameters import non_negative_array

# A fit's peak, in numbers for each entry of a lifted point, of a shape and of the Hessian.
_FOR_A_POINT, _FOR_A_SHAPE, _FOR_THE_HESSIAN = 45, 9, 35


def require_room(rows: int, columns: int, shapes: int) -> None:
    """Raise `TooLargeError` unless a fit with so many shapes of ellipsoid fits in memory."""
    order = columns + 1
    entries = _FOR_A_POINT * rows * order + _FOR_A_SHAPE * shapes * order**2
    entries += _FOR_THE_HESSIAN * (order * (order + 1) // 2) ** 2
    if not memory.has_room(entries):
        advice = "Use fewer rows or columns" + ", or the same errors of X in all rows" * (
            shapes > 1
        )
        task = f"A quadratic fit of {rows:,} rows and {columns} columns"
        raise memory.too_large(entries, task, f"{advice}.")


@dataclass(frozen=True, eq=False)
class Ellipsoids:
    """Δy = along_y[i]·z and Δx = radius[i]·along_x[i]·z.

    along_x has one matrix if all rows share a shape, which then needs one eigendecomposition.
    """

    along_y: Array
    along_x: Array
    radius: Array

    @classmethod
    def from_axes(cls, y_error: Array, x_error: Array) -> Ellipsoids:
        """From each row's semi-axes, of shapes (n,) and (n, columns)."""
        radius, shapes = _factor_out_radius(x_error)
        if len(shapes) > 1:  # even these may not fit
            require_room(len(x_error), x_error.shape[1], len(shapes))
        along_y = np.zeros((len(y_error), x_error.shape[1] + 1))
        along_y[:, 0] = y_error
        along_x = shapes[:, :, None] * np.eye(x_error.shape[1], along_y.shape[1], 1)
        return cls(along_y, along_x, radius)._without_idle_directions()

    @classmethod
    def from_matrices(cls, matrices: Array) -> Ellipsoids:
        """From each row's L, whose first row belongs to y."""
        radius, along_x = _factor_out_radius(matrices[:, 1:])
        return cls(matrices[:, 0], along_x, radius)._without_idle_directions()

    def _without_idle_directions(self) -> Ellipsoids:
        used: Any = self.along_y.any(axis=0) | self.along_x.any(axis=(0, 1))
        used[0] |= not used.any()
        return Ellipsoids(
            self.along_y.compress(used, -1), self.along_x.compress(used, -1), self.radius
        )

    @property
    def is_shared(self) -> bool:
        return len(self.along_x) == 1

    @property
    def directions(self) -> int:
        """The length of z."""
        return self.along_y.shape[1]

    def __getitem__(self, rows: Any) -> Ellipsoids:
        along_x = self.along_x if self.is_shared else self.along_x[rows]
        return Ellipsoids(self.along_y[rows], along_x, self.radius[rows])

    def transformed(self, x_map: Array, y_unit: float) -> Ellipsoids:
        """The same sets after x ↦ x_map·x and y ↦ y / y_unit."""
        return Ellipsoids(self.along_y / y_unit, x_map @ self.along_x, self.radius)

    def rotated(self, axes: Array) -> Ellipsoids:
        """The same sets in terms of z′ with z = axes·z′; axes is one matrix or one per row."""
        return replace(self, along_y=times_each(self.along_y, axes), along_x=self.along_x @ axes)

    def x_moves(self, z: Array) -> Array:
        return times_each(z * self.radius[:, None], self.along_x.swapaxes(1, 2))

    def x_slopes(self, gradients: Array) -> Array:
        """The derivative in z of gradients[i]·Δx."""
        return self.radius[:, None] * times_each(gradients, self.along_x)

    def y_moves(self, z: Array) -> Array:
        return np.einsum("ij,ij->i", self.along_y, z)

    def x_scatter(self, variances: Array) -> Array:
        """Σᵢ Δx·Δxᵀ for independent zᵢₖ with the given variances."""
        variances = variances * self.radius[:, None] ** 2
        if self.is_shared:
            variances = np.einsum("ik->k", variances)[None]
        axes = self.along_x.swapaxes(1, 2).reshape(variances.size, self.along_x.shape[1])
        return product((axes * variances.reshape(-1, 1)).T, axes)


def times_each(vectors: Array, matrices: Array) -> Array:
    """vectors[i] @ matrices[i], where a single matrix serves every row."""
    if len(matrices) == 1:
        return product(vectors, matrices[0])
    return np.einsum("ij,ijk->ik", vectors, matrices)


def _factor_out_radius(shapes: Array) -> tuple[Array, Array]:
    """Each row's size and shape, with a single shape if all are multiples of it."""
    flat = shapes.reshape(len(shapes), -1)
    largest = np.abs(flat).argmax()
    model, place = divmod(largest, flat.shape[1])
    radius = np.abs(flat[:, place] / (flat[model, place] or 1.0))
    if np.allclose(flat, radius[:, None] * flat[model], rtol=1e-14, atol=0):
        return radius, shapes[model][None]
    return np.ones(len(shapes)), shapes


def ellipsoid_from_constraint(P: ArrayLike, delta: ArrayLike = 1.0) -> Array:
    """The L of the set ‖P·(Δy, Δx)‖ ≤ delta; for a square P that is delta·P⁻¹.

    P and delta may each be given once or per row. Pass the result as `fit`'s `ellipsoids`. A P
    that leaves the set unbounded is refused.
    """
    matrix, size = np.asarray(P, dtype=float), non_negative_array("delta", delta)
    if matrix.ndim not in (2, 3) or not np.isfinite(matrix).all():
        raise ValueError("P must be a finite matrix, or one for each row.")
    # The columns' units must not decide the rank.
    norms = np.linalg.norm(matrix, axis=-2, keepdims=True)
    balanced = matrix / np.where(norms > 0, norms, 1)
    if (np.linalg.matrix_rank(balanced) < matrix.shape[-1]).any():
        raise ValueError(
            "P leaves the set unbounded: some error in y or x, however large, has P·Δ = 0. "
            "P needs full column rank."
        )
    square = balanced if matrix.shape[-2] == matrix.shape[-1] else np.linalg.qr(balanced, mode="r")
    return size[..., None, None] * np.linalg.inv(square) / norms.swapaxes(-1, -2)
