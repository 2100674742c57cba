"""A symmetric matrix of kernel values: stored whole, as an n×k factor, or not at all."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from convexreg.kernels.functions import RBF, Kernel
from convexreg.numerics import memory, thresholds
from convexreg.numerics.linalg import (
    Array,
    Indices,
    add_to_diagonal,
    cholesky,
    inner,
    mirror_lower,
    outer_square,
    pivoted_cholesky,
    product,
    range_unit,
    strips,
    weighted_square,
)

if TYPE_CHECKING:
    import cvxpy as cp

# A kernel computed in single precision is off by about this share of its largest entry.
SINGLE_ROUNDING = 2e-7
_CVXPY_SMALLEST_PIVOT = 3e-10
# In a cvxpy solver, an entry of a factor costs as much as this many of a dense matrix.
USES_OF_FACTOR = 10


class Gram(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _entries(self, rows: Indices, columns: Indices) -> Array: ...

    def block(self, rows: Indices, columns: Indices | None = None) -> Array:
        """A new array of some entries; without columns, the square block of the rows."""
        columns = rows if columns is None else columns
        memory.require(len(rows) * len(columns), len(self))
        return self._entries(rows, columns)

    @abstractmethod
    def times(self, vector: Array) -> Array: ...

    @cached_property
    def diagonal(self) -> Array:
        return self.dense.diagonal().copy()

    @cached_property
    def dense(self) -> Array:
        """The whole matrix, which the caller must not change."""
        return self.block(np.arange(len(self)))

    @property
    def is_narrow(self) -> bool:
        """Whether there is a factor with far fewer columns than rows. None is multiplied out."""
        return False

    @property
    def size(self) -> int:
        """Roughly the coefficients that it puts in cvxpy problems."""
        return len(self) ** 2

    @property
    def factor_or_matrix(self) -> Array:
        """A narrow factor, or else the whole matrix."""
        return self.dense

    @property
    def rough(self) -> Gram:
        """The matrix to about six digits, if that is faster."""
        return self

    @property
    def for_many_passes(self) -> Gram:
        """The matrix, stored if fetching entries is faster than computing them."""
        return self

    @contextmanager
    def scratch(self) -> Iterator[Array]:
        """The whole matrix, whose lower triangle may be overwritten until the `with` ends."""
        yield self.block(np.arange(len(self)))

    def is_semidefinite(self) -> bool:
        """By a test, which allows for a kernel that was computed in single precision."""
        with self.scratch() as matrix:
            rounding = SINGLE_ROUNDING * len(matrix) ** 0.5 * np.abs(matrix.diagonal()).max()
            return _is_definite(matrix, rounding + 1e-300)

    def squared_norm(self, vector: Array, near: Array, values: Array) -> float:
        """vᵀKv or a little more, given a vector that may be near v, and K times that."""
        norm, change = inner(near, values), vector - near
        # If the two agree but for rounding, Cauchy–Schwarz spares a second pass over K.
        rest = inner(np.abs(change), np.sqrt(np.abs(self.diagonal))) ** 2
        if rest > 1e-13 * norm:
            return inner(vector, self.times(vector))
        return norm + 2 * inner(change, values) + rest

    def quadratic_form(self, vector: cp.Expression) -> cp.Expression:
        import cvxpy as cp

        # psd_wrap repairs nothing, and a solver without quadratic objectives factorises the matrix.
        order, matrix = self._factorisable
        return cp.quad_form(vector[order], cp.psd_wrap(matrix))

    @cached_property
    def _factorisable(self) -> tuple[Any, Array]:
        """An order of the rows, and the matrix in it as cvxpy can factorise it.

        cvxpy refuses a negative pivot, and drops a small one with its whole column, which is
        harmless only in the order of falling pivots.
        """
        largest = self.diagonal.max()
        if _is_definite(self.dense.copy(), -_CVXPY_SMALLEST_PIVOT * largest):
            return slice(None), self.dense
        pivots = pivoted_cholesky(self.dense, 0.0)[1]
        order = np.append(pivots, np.setdiff1d(np.arange(len(self)), pivots))
        matrix = self.block(order)
        lifts = largest * np.geomspace(1e-15, 1e-5, 18)  # just enough to outweigh rounding
        add_to_diagonal(matrix, 2 * next((x for x in lifts if _is_definite(matrix.copy(), x)), 0.0))
        return order, matrix

    def declare_times(self, vector: cp.Expression) -> tuple[cp.Expression, list[cp.Constraint]]:
        """The product in cvxpy, and the constraints that define any variable in it."""
        return self.dense @ vector, []


@dataclass(frozen=True, eq=False)
class DenseGram(Gram):
    matrix: Array
    owned: bool = False
    """Whether to use the matrix as its own scratch space; nothing may read it meanwhile."""

    def __len__(self) -> int:
        return len(self.matrix)

    @cached_property
    def dense(self) -> Array:
        return self.matrix

    @contextmanager
    def scratch(self) -> Iterator[Array]:
        if not self.owned:
            yield self.block(np.arange(len(self)))
            return
        diagonal = self.diagonal
        try:
            yield self.matrix
        finally:
            mirror_lower(self.matrix.T)
            np.fill_diagonal(self.matrix, diagonal)

    def _entries(self, rows: Indices, columns: Indices) -> Array:
        if columns is rows and np.array_equal(rows, np.arange(len(self))):
            return self.matrix.copy()
        out = np.empty((len(rows), len(columns)), self.matrix.dtype)
        # Two takes are several times as fast as np.ix_, and in strips they need no second matrix.
        for strip in strips(len(rows), 1, 127):
            self.matrix.take(rows[strip], axis=0).take(columns, axis=1, out=out[strip], mode="clip")
        return out

    def times(self, vector: Array) -> Array:
        if self.matrix.dtype == np.float64:
            return product(self.matrix, vector)
        unit = range_unit(vector)
        return unit * product(self.matrix, (vector / unit).astype(np.float32)).astype(float)


@dataclass(frozen=True, eq=False)
class FactoredGram(Gram):
    """factor @ factor.T."""

    factor: Array

    @property
    def shape(self) -> tuple[int, ...]:
        """The factor's."""
        return self.factor.shape

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def is_narrow(self) -> bool:
        return self.shape[1] < thresholds.NARROW_SHARE * len(self)

    @property
    def size(self) -> int:
        return USES_OF_FACTOR * len(self) * self.shape[1]

    @property
    def factor_or_matrix(self) -> Array:
        return np.ascontiguousarray(self.factor) if self.is_narrow else self.dense

    @cached_property
    def diagonal(self) -> Array:
        return np.einsum("ij,ij->i", self.factor, self.factor)

    def _entries(self, rows: Indices, columns: Indices) -> Array:
        if columns is rows:
            return mirror_lower(outer_square(self.factor[rows]))
        return product(self.factor[rows], self.factor[columns].T)

    def times(self, vector: Array) -> Array:
        return self.values(self.forces(vector))

    def values(self, w: Array) -> Array:
        return product(self.factor, w)

    def forces(self, pull: Array) -> Array:
        return product(self.factor.T, pull)

    def moments(self, weights: Array, centred: Array) -> tuple[Array, Array, Array]:
        """The columns' weighted means, and about them their squares and products with a vector."""
        means, load = self.forces(weights / weights.sum()), weights * centred
        square = weighted_square(self.factor, weights, means)
        return means, square, self.forces(load) - load.sum() * means

    def quadratic_form(self, vector: cp.Expression) -> cp.Expression:
        import cvxpy as cp

        return cp.sum_squares(self.factor.T @ vector)

    def declare_times(self, vector: cp.Expression) -> tuple[cp.Expression, list[cp.Constraint]]:
        import cvxpy as cp

        # Without a variable in between, cvxpy would multiply the factor out.
        half = cp.Variable((self.factor.shape[1], *vector.shape[1:]))
        return self.factor @ half, [half == self.factor.T @ vector]


@dataclass(frozen=True, eq=False)
class KernelGram(Gram):
    """kernel(X, X). With few columns, computing an entry takes no longer than fetching it."""

    kernel: Kernel
    X: Any
    points: Any
    """The same rows as the kernel's second argument."""

    def __len__(self) -> int:
        return len(self.X)

    @cached_property
    def diagonal(self) -> Array:
        return self.kernel.diagonal(self.X, self.points)

    @property
    def factor_or_matrix(self) -> Array:
        return self.block(np.arange(len(self)))  # not kept, unlike `dense`

    @property
    def rough(self) -> Gram:
        return self if self._single is None else self._single

    @cached_property
    def _single(self) -> Gram | None:
        if not isinstance(self.kernel, RBF):
            return None
        points = (self.X - self.X.mean(axis=0)) * self.kernel.gamma**0.5
        # Rounding a point that lies many widths out would move it by a noticeable part of one.
        if np.abs(points).max() >= 100:
            return None
        points = points.astype(np.float32)
        return KernelGram(RBF(1.0), points, points)

    @property
    def for_many_passes(self) -> Gram:
        return self if self._stored is None else self._stored

    @cached_property
    def _stored(self) -> Gram | None:
        rows, columns = self.X.shape
        most = min(thresholds.STORED_ROWS_PER_COLUMN * columns, thresholds.MOST_STORED_SMO_ROWS)
        worthwhile = columns >= thresholds.FEWEST_STORED_COLUMNS and rows <= most
        return DenseGram(self.dense) if worthwhile and memory.has_room(2 * rows**2) else None

    def _entries(self, rows: Indices, columns: Indices) -> Array:
        # A kernel that gets one array twice may use its symmetry.
        X, same = self.X[rows], columns is rows and self.points is self.X
        return self.kernel(X, X if same else self.points[columns])

    def times(self, vector: Array) -> Array:
        used = np.flatnonzero(vector if vector.ndim == 1 else vector.any(axis=1))
        if len(used) > thresholds.DENSE_VECTOR_SHARE * len(vector):
            return self.kernel.combine(self.X, self.points, vector)
        return self.kernel.combine(self.X, self.points[used], vector[used])


def _is_definite(matrix: Array, lift: float) -> bool:
    """This overwrites the lower triangle."""
    add_to_diagonal(matrix, lift)
    try:
        cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


def check_symmetric(matrix: Array) -> None:
    allowance = 10 * SINGLE_ROUNDING * max(matrix.max(), -matrix.min())
    for strip in strips(len(matrix), 1, 127):
        if np.abs(matrix[strip] - matrix[:, strip].T).max() > allowance:
            raise ValueError(
                "The kernel matrix is not symmetric: k(x, z) must equal k(z, x), and with "
                "`symmetry` also k(−x, −z)."
            )
