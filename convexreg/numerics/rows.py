"""Training rows in canonical form.

Rows of zero weight are dropped, identical rows merged and the rest sorted. An integer weight then
gives the very same arrays as repeating the row, and the order of the rows changes nothing.
"""

import math
import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from convexreg.numerics.bulk import Bulk, bulk_of, mean_and_spread
from convexreg.numerics.deferred import Deferred, scipy
from convexreg.numerics.linalg import Array, Indices, inner, product, subtract_from_rows

_sklearn = Deferred("sklearn.utils")


@dataclass(frozen=True, eq=False)
class Rows:
    X: Array
    y: Array
    weights: Array
    source: Indices
    """For each row here, the first of the caller's rows that it stands for."""
    position: Indices
    """For each of the caller's rows, its row here, or −1 if it was dropped."""
    precomputed: bool = False
    _latest: dict[str, tuple[Hashable, Any]] = field(default_factory=dict, repr=False)

    @property
    def columns(self) -> int:
        return self.X.shape[1]

    @property
    def points(self) -> Any:
        """The rows as a kernel's second argument."""
        return self.source if self.precomputed else self.X

    @cached_property
    def shares(self) -> Array:
        """The weights, scaled to sum to 1."""
        return self.weights / self.weights.sum()

    @cached_property
    def bulk(self) -> Bulk:
        return bulk_of(self.y, self.weights, self.X)

    @cached_property
    def outliers(self) -> Indices:
        """The rows whose targets lie beyond the bulk's fences."""
        far = (self.y < self.bulk.low) | (self.y > self.bulk.high)
        return np.flatnonzero(far & (self.weights > 0))

    @cached_property
    def centred_y(self) -> Array:
        """y less the bulk's mean. An outlier's share of the whole mean would cost digits."""
        return self.y - self.bulk.mean

    @cached_property
    def spread(self) -> float:
        """The standard deviation of y with its outliers; for a constant y its size, or 1."""
        return mean_and_spread(self.y, self.weights)[1] if len(self.outliers) else self.bulk.spread

    @cached_property
    def gamma_scale(self) -> float:
        """scikit-learn's gamma="scale", 1 / (columns · X.var()), with weights."""
        deviations = self.X - self.X[0, 0]
        deviations -= inner(self.shares, deviations.mean(axis=1))
        total = inner(self.shares, np.einsum("ij,ij->i", deviations, deviations))
        return 1 / total if total > 0 else 1.0

    def centre_in_place(self, features: Array, twice: bool) -> Array:
        """Subtract the weighted mean of each column, and return the means.

        Features far from zero need it twice, or they keep a mean of the size of their rounding.
        """
        means = product(features.T, self.shares)
        subtract_from_rows(features, means)
        return means + self.centre_in_place(features, twice=False) if twice else means

    def per_caller_row(self, values: Array) -> Array:
        """A value for each of the caller's rows, with zero for those that were dropped."""
        return np.append(values, np.zeros(1, values.dtype))[self.position]

    def shared[T](self, name: str, key: Hashable, build: Callable[[Rows], T]) -> T:
        """build(rows), or its last result under this name if the key is the same.

        A search declares many models on one Rows; this is how they share kernels and factors.
        """
        if name not in self._latest or self._latest[name][0] != key:
            self._latest.pop(name, None)  # free the old matrix before building the new one
            # A result that held these very rows would close a cycle, and outlive the fit.
            detached = object.__new__(Rows)
            detached.__dict__.update(self.__dict__, _latest={})
            self._latest[name] = key, build(detached)
        return self._latest[name][1]


def check_data(
    X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[Array, Array, Array]:
    """X, y and the weights as finite float arrays of matching lengths."""
    if is_clean(X, 2) and is_clean(y, 1) and len(X) == len(y):
        return X, y, check_weights(sample_weight, len(y))
    features, targets = _sklearn.check_X_y(dense(X), y, dtype=np.float64, y_numeric=True)
    if targets.dtype.kind not in "fiub":
        raise ValueError(f"y must hold numbers; got values such as {targets[0]!r}.")
    if not np.isfinite(targets).all():  # None in a list of objects becomes NaN unnoticed
        raise ValueError("Input y contains NaN or infinity.")
    return features, targets.astype(float), check_weights(sample_weight, len(targets))


def dense(X: Any) -> Any:
    """A sparse matrix as an array, if memory allows; anything else as it is."""
    if "scipy.sparse" not in sys.modules or not scipy.sparse.issparse(X):
        return X
    from convexreg.numerics import memory

    # The array, its sorted rows, and the deviations that gamma="scale" takes.
    if not memory.has_room(entries := 3 * math.prod(X.shape)):
        advice = "Reduce its columns first, for example with TruncatedSVD."
        raise memory.too_large(entries, f"The sparse X of shape {X.shape}, made dense,", advice)
    return X.astype(np.float64, copy=False).toarray(order="C")


def is_clean(values: Any, dimensions: int) -> TypeGuard[Array]:
    """Whether scikit-learn's checks, which take as long as a small fit, would change nothing."""
    plain = type(values) is np.ndarray and values.dtype == np.float64
    return plain and values.ndim == dimensions and values.size > 0 and np.isfinite(values).all()


def checked_columns(X: ArrayLike, columns: int) -> Array:
    """X as a finite float matrix with this many columns."""
    checked = (
        X if is_clean(X, 2) else _sklearn.check_array(dense(X), dtype=np.float64, input_name="X")
    )
    if checked.shape[1] != columns:
        raise ValueError(f"X has {checked.shape[1]} columns; the model has {columns}.")
    return checked


def check_weights(sample_weight: Any, count: int) -> Array:
    if sample_weight is None:
        return np.ones(count)
    if np.isscalar(sample_weight):
        sample_weight = np.full(count, sample_weight)
    weights = per_row_numbers("sample_weight", sample_weight, count)
    if (weights < 0).any():
        raise ValueError(f"sample_weight is negative in {name_rows(weights < 0)}.")
    if not weights.any():
        raise ValueError("sample_weight is zero for all rows; at least one must be non-zero.")
    return weights


def per_row_numbers(name: str, values: Any, count: int) -> Array:
    numbers = _sklearn.check_array(values, dtype=np.float64, ensure_2d=False, input_name=name)
    if numbers.shape != (count,):
        raise ValueError(f"{name} must have shape {(count,)}; got {numbers.shape}.")
    return numbers


def name_rows(offending: Any) -> str:
    """The positions of the true entries, for an error message."""
    rows = np.flatnonzero(offending)
    more = f" and {len(rows) - 10} more" if len(rows) > 10 else ""
    listed = ", ".join(map(str, rows[:10]))
    return f"row{'s' * (len(rows) > 1)} {listed}{more} (counting from 0)"


def canonical_rows(
    X: Array, y: Array, weights: Array, *, precomputed: bool = False, details: Array | None = None
) -> Rows:
    """Rows from checked data. A precomputed kernel's rows are neither sorted nor merged.

    Rows that differ in their details are not identical.
    """
    from convexreg.numerics.sorting import break_ties  # it loads numba

    order = np.flatnonzero(weights)
    is_first = np.ones(len(order), dtype=bool)
    if precomputed and X.shape[0] != X.shape[1]:
        raise ValueError(f"X must be square for a precomputed kernel; got shape {X.shape}.")
    if not precomputed:
        order = order[np.argsort(y[order], kind="stable")]
        table = np.ascontiguousarray(X if details is None else np.column_stack([details, X]))
        is_first = break_ties(order, y.copy(), table)
    position = np.full(len(y), -1)
    position[order] = np.cumsum(is_first) - 1
    source = order[is_first]
    merged = np.bincount(position[order], weights[order]).astype(float, copy=False)
    # A precomputed matrix is as large as the Gram matrix, so it is copied only if it must be.
    features = X if precomputed and len(source) == len(y) else np.ascontiguousarray(X[source])
    return Rows(features, y[source], merged, source, position, precomputed)
