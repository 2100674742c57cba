"""A simplex method for the l1-SVR with a piecewise linear loss.

At a vertex, k coefficients are non-zero (the bias is one of them, as column n) and k rows have
their residual on a kink of the loss. Only that k×k basis is inverted. A step crosses as many kinks
as pay, as in Barrodale and Roberts, "An improved algorithm for discrete l1 linear approximation".
Any basis is feasible for any C and ε, so a search can always go on from the last one.
"""

from typing import Any, NamedTuple

import numpy as np

from convexreg.kernels.gram import DenseGram
from convexreg.losses.ramps import HARD, Ramps
from convexreg.models.svr.base import SVRPoint
from convexreg.models.svr.l1 import LPSVRModel
from convexreg.numerics import thresholds
from convexreg.numerics.linalg import Array, Indices, lu_inverse, product
from convexreg.solvers.lp_svr.pivoting import pivot
from convexreg.solvers.routes import Points


class Basis(NamedTuple):
    rows: Indices
    kink: Indices
    """For each of those rows, the piece of its loss at whose right end it sits."""
    columns: Indices


class Pieces(NamedTuple):
    """Piece k of row i's loss runs from kinks[i, k] to kinks[i, k + 1], with slopes[i, k]."""

    kinks: Array
    slopes: Array
    slots: Indices

    @classmethod
    def of(cls, ramps: Ramps, rows: int) -> Pieces:
        slots = ramps.slots(rows)
        where = np.append(ramps.sign * ramps.start, np.inf)[slots]
        order = np.lexsort((np.append(ramps.sign, 1)[slots], where))
        slots, where = np.take_along_axis(slots, order, 1), np.take_along_axis(where, order, 1)
        jumps, edge = np.append(ramps.cap, 0)[slots], np.full((rows, 1), np.inf)
        leftmost = -np.bincount(ramps.row, ramps.cap * (ramps.sign < 0), rows)[:, None]
        return cls(
            np.hstack([-edge, where, edge]), np.hstack([leftmost, jumps]).cumsum(axis=1), slots
        )

    def multipliers(self, ramps: Ramps, pull: Array) -> Array:
        """The α that add up to β."""
        rising = np.append(ramps.sign, 1)[self.slots] > 0
        amounts = np.where(
            rising, pull[:, None] - self.slopes[:, :-1], self.slopes[:, 1:] - pull[:, None]
        )
        alpha = np.zeros(len(ramps) + 1)
        alpha[self.slots] = amounts
        return ramps.clip(alpha[:-1])


class Vertex(NamedTuple):
    """A point of the model, with the basis from which the method can go on."""

    w: Array
    b: float
    alpha: Array
    basis: Basis


def simplex(
    model: LPSVRModel, tol: float, start: Any, largest_basis: int, budget: float = np.inf
) -> Points:
    """The optimal vertex with two choices of α, or the last one if the method gives up.

    Each pivot takes the size of the basis from the budget.
    """
    gram, n = model.space.gram, len(model.targets)
    K = np.ascontiguousarray(gram.factor_or_matrix)
    stored = gram if gram.is_narrow else DenseGram(K)
    pieces = Pieces.of(model.ramps, n)
    # Ties among residuals would let the method cycle.
    targets = model.targets + 1e-11 * model.spread * np.sin(np.arange(n) ** 2.0)
    basis = start if _fits(start, pieces) else Basis(*np.zeros((3, 0), np.intp))
    pivots, objective, spread = 0, np.inf, np.zeros(n + 1)
    least, idle_rounds = np.inf, 0
    while pivots < thresholds.most_pivots(n) and len(basis.rows) <= largest_basis and budget > 0:
        is_bias = basis.columns == n
        corner = stored.block(basis.rows, basis.columns % n)
        corner[:, is_bias] = 1.0
        system = _Inverted.of(corner)
        if system is None:
            break
        on_kinks = pieces.kinks[basis.rows, basis.kink + 1]
        w = system.solve(targets[basis.rows] - on_kinks)
        spread = np.bincount(basis.columns, w, n + 1).astype(float)
        residual = targets - stored.times(spread[:n]) - spread[n]
        last, objective = objective, model.ramps.value(residual) + np.abs(spread[:n]).sum()
        idle_rounds = 0 if objective < (1 - 1e-12) * least else idle_rounds + 1
        least = min(least, objective)
        piece = (residual[:, None] > pieces.kinks[:, 1:]).sum(axis=1)
        pull = pieces.slopes[np.arange(n), piece]
        piece[basis.rows], pull[basis.rows] = basis.kink, 0
        loose = np.append(product(pull, K), pull.sum())
        scores = np.append(stored.times(pull), pull.sum()) if gram.is_narrow else loose.copy()
        cost = np.sign(w) * ~is_bias
        if pivots and budget < np.inf:
            pull[basis.rows] = system.transposed.solve(cost - scores[basis.columns])
            if _hopeless(len(w) / largest_basis, last / (objective + HARD), stored.times(pull)):
                break

        rows, columns, *rest = map(_with_room, (basis.rows, basis.columns, w, system.inverse))
        state = piece, residual, loose, rows, columns, *rest, len(w)
        # Rounding in the prices can swap two equal columns for ever. The certificate then decides.
        limit = thresholds.PIVOTS_PER_INVERSION * (
            idle_rounds < thresholds.MOST_IDLE_SIMPLEX_ROUNDS
        )
        size, made = pivot(K, pieces.kinks, pieces.slopes, *state, tol, limit)
        if size < 0:
            break
        if made == 0:
            exact = np.zeros(n + 1)
            exact[basis.columns] = system.solve(model.targets[basis.rows] - on_kinks)
            vertex = Vertex(*model.with_best_bias(exact[:n], pull), basis)
            # Large kernel values put rounding in Kβ. Aiming below |Kβ| = 1 leaves room for it, and
            # costs little, since the coefficients are then small.
            room = min(
                0.5, 10 * tol * model.ramps.value(residual) / (np.abs(vertex.w).sum() + HARD)
            )
            for aim in (1, 1 - room):
                pull[basis.rows] = system.transposed.solve(aim * cost - scores[basis.columns])
                yield vertex._replace(alpha=pieces.multipliers(model.ramps, pull)), pivots
            return
        basis, pivots = Basis(rows[:size], piece[rows[:size]], columns[:size]), pivots + made
        budget -= made * size
        spread = np.bincount(basis.columns, rest[0][:size], n + 1).astype(float)
        del corner, system, rest, state
    yield SVRPoint(spread[:n], spread[n], np.zeros(len(model.ramps))), pivots


def _hopeless(fullness: float, gain: float, prices: Array) -> bool:
    """Whether a basis of this share of the largest size is still so far off as to outgrow it."""
    overpriced = np.sqrt(np.mean(prices**2)) > thresholds.HOPELESS_PRICE
    slow = gain > thresholds.SLOW_SIMPLEX_GAIN
    return (fullness > 0.38 and overpriced) or (fullness > 2 / 3 and slow)


def nearest_basis(model: LPSVRModel, point: SVRPoint, columns: Indices) -> Basis:
    """The vertex on these columns whose rows are those nearest to a kink at the point."""
    n = len(model.targets)
    # An interior point shares a coefficient among identical columns, and a basis takes only one.
    columns = columns[np.unique(model.space.rows.X[columns], axis=0, return_index=True)[1]]
    residual = model.residuals(point)
    distances = np.abs(Pieces.of(model.ramps, n).kinks[:, 1:] - residual[:, None])
    rows = np.argsort(distances.min(axis=1))[: len(columns) + 1]
    return Basis(rows, distances[rows].argmin(axis=1), np.append(columns[: n - 1], n))


def _fits(basis: Any, pieces: Pieces) -> bool:
    """Whether a basis, perhaps of quite another model, names a vertex of this one."""
    rows, most_kinks = pieces.slots.shape
    if basis is None or basis.columns.max() != rows or basis.kink.max() >= most_kinks:
        return False
    return bool(np.isfinite(pieces.kinks[basis.rows, basis.kink + 1]).all())


class _Inverted(NamedTuple):
    matrix: Array
    inverse: Array

    @classmethod
    def of(cls, matrix: Array) -> _Inverted | None:
        if not matrix.size:
            return cls(matrix, matrix)
        inverse = lu_inverse(matrix)
        return None if inverse is None else cls(matrix, inverse)

    @property
    def transposed(self) -> _Inverted:
        return _Inverted(self.matrix.T, self.inverse.T)

    def solve(self, right: Array) -> Array:
        first = product(self.inverse, right)
        return first + product(self.inverse, right - product(self.matrix, first))


def _with_room(values: Array) -> Array:
    larger = np.zeros(
        [length + thresholds.PIVOTS_PER_INVERSION + 1 for length in values.shape], values.dtype
    )
    larger[tuple(map(slice, values.shape))] = values
    return larger
