"""The l1-SVR with any loss, by column generation over the interior point method.

Few coefficients are non-zero at the optimum. So solve with a few columns of K, let the multipliers
price all the others, and bring in those for which |Kβ| exceeds 1.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import scipy

from convexreg.kernels.gram import FactoredGram, Gram
from convexreg.losses import Absolute
from convexreg.losses.ramps import HARD, Ramps
from convexreg.models.svr.base import SVRPoint
from convexreg.models.svr.l1 import LPSVRModel
from convexreg.numerics import memory, thresholds
from convexreg.numerics.linalg import Array, Indices, product
from convexreg.solvers.curves.interior import any_interior_point
from convexreg.solvers.ramp_qp.condensing import condensed_points
from convexreg.solvers.ramp_qp.interior import State, interior_point
from convexreg.solvers.ramp_qp.iterate import Iterate
from convexreg.solvers.ramp_qp.problem import RampQP


def _with_ones(gram: Gram, rows: Indices, columns: Indices) -> Array:
    block = gram.block(rows, np.append(columns, 0))
    block[:, -1] = 1.0
    return block


@dataclass(frozen=True, eq=False)
class _OnColumns(RampQP):
    """Its factor is some columns of the Gram matrix and a column of ones, and is never stored."""

    columns: Indices = field(kw_only=True)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.gram), len(self.columns) + 1

    def factor_rows(self, rows: Indices) -> Array:
        return _with_ones(self.gram, rows, self.columns)

    def values(self, w: Array) -> Array:
        spread = np.bincount(self.columns, w[:-1], len(self.gram))
        return np.concatenate([self.gram.times(spread) + w[-1], w[:-1]])

    def forces(self, pull: Array) -> Array:
        on_rows, on_columns = np.split(pull, [len(self.gram)])
        return np.append(self.gram.times(on_rows)[self.columns] + on_columns, on_rows.sum())


class _Lasso(NamedTuple):
    """minimise ‖w‖₁ + ramps(target − Aw − bias·b).

    A is the problem's Gram matrix or, given a `mixing` L, its factor times Lᵀ.
    """

    qp: RampQP
    mixing: Array | None = None

    @property
    def width(self) -> int:
        return len(self.qp.target if self.mixing is None else self.mixing)

    def prices(self, alpha: Array) -> Array:
        """|Aᵀβ|."""
        qp = self.qp
        pull = qp.ramps.pull(alpha, len(qp.target))
        return np.abs(
            qp.gram.times(pull) if self.mixing is None else product(self.mixing, qp.forces(pull))
        )

    def solve_on(self, columns: Indices, tol: float) -> Iterate:
        """With the other coefficients at 0.

        Halfway, the interior point method shows most of the columns that will end at 0 too. So it
        goes on without them, and returns to that point if one of them was needed after all.
        """
        many = self.mixing is None and len(columns) >= thresholds.FEWEST_SCREENED_COLUMNS
        if not (many and self.qp.ramps.is_quadratic and tol < thresholds.SCREENING_GAP**2):
            return self._interior_point(columns, tol)
        halfway = self._interior_point(columns, thresholds.SCREENING_GAP)
        sizes, room = np.abs(halfway.w[columns]), 1 - self.prices(halfway.alpha)[columns]
        kept = sizes >= thresholds.SCREENING_MARGIN * room * sizes.mean()
        iterations = halfway.iterations
        for _ in range(thresholds.SCREENING_ATTEMPTS):
            if kept.mean() > thresholds.MOST_SCREENED_SHARE:
                break
            found = self._interior_point(columns[kept], tol, self._restricted(halfway.state, kept))
            iterations += found.iterations
            price = self.prices(found.alpha)[columns]
            if (price[~kept] <= 1).all():
                return found._replace(iterations=iterations)
            kept |= price > 0.95
        found = self._interior_point(columns, tol, halfway.state)
        return found._replace(iterations=iterations + found.iterations)

    def _restricted(self, state: State, kept: Array) -> State:
        """Without the weights of the other columns, and without their two ramps each."""
        capped = np.isfinite(self.qp.ramps.cap)
        bounds = np.concatenate([np.ones_like(capped), kept, kept, capped[capped], kept, kept])
        w = state.w[np.append(kept, True)]
        return State(state.room[bounds], state.price[bounds], w, state.shift)

    def _interior_point(self, columns: Indices, tol: float, start: State | None = None) -> Iterate:
        """|wⱼ| is the absolute loss on a further row."""
        qp, rows, count = self.qp, len(self.qp.target), len(columns)
        ramps = qp.ramps + Ramps.on_rows(Absolute().ramps(), np.ones(count)).moved_down(rows)
        problem = np.pad(qp.target, (0, count)), ramps, qp.constant
        lazy = (
            self.mixing is None
            and rows >= thresholds.FEWEST_LAZY_ROWS
            and count > thresholds.DENSE_VECTOR_SHARE * rows
        )
        memory.require(
            (count + rows * (not lazy)) * count, self.width, "With the l1 penalty, a fit"
        )
        whole: RampQP
        if lazy:
            whole = _OnColumns(qp.gram, *problem, identity_rows=count, columns=columns)
        else:
            whole = RampQP(FactoredGram(self._design(columns)), *problem, identity_rows=count)
        found = interior_point(whole, tol, start) if start else any_interior_point(whole, tol)
        w = np.zeros(self.width)
        w[columns] = found.w[:count]
        return found._replace(alpha=found.alpha[: len(qp.ramps)], w=w, shift=found.w[count])

    def _design(self, columns: Indices) -> Array:
        if self.mixing is None:
            return _with_ones(self.qp.gram, np.arange(self.width), columns)
        design = product(self.qp.factor, self.mixing[np.append(columns, 0)].T)
        design[:, -1] = self.qp.bias_column
        return design

    def needed(self, w: Array, columns: Indices) -> Indices:
        """Of far more columns than A's rank, a few that give the same Aw and the same ‖w‖₁."""
        if (
            self.mixing is None
            or len(columns) <= 1.5 * self.mixing.shape[1] + 2 * thresholds.FRESH_COLUMNS
        ):
            return columns
        signed = np.column_stack(
            [self.mixing[columns] * np.sign(w[columns])[:, None], np.ones(len(columns))]
        )
        signed /= np.abs(signed).max(axis=0) + HARD
        amounts, _ = scipy.optimize.nnls(
            signed.T, np.abs(w[columns]) @ signed, maxiter=50 * len(columns)
        )
        return columns[amounts > 0]


def generated_points(
    model: LPSVRModel, tol: float, columns: Indices
) -> Iterator[tuple[SVRPoint, int]]:
    """Ever more accurate points, starting from the given columns and a spread of others."""
    standard, restore = model.standardised()
    gram = model.space.gram
    if model.constant_objective() == 0:
        yield model.from_multipliers(np.zeros(len(model.ramps))), 0
    mixing = gram.factor if isinstance(gram, FactoredGram) else None
    lasso = _Lasso(RampQP(gram, standard.targets, standard.ramps), mixing)
    for found in _generate(lasso, tol / 100, tol / 100, columns):
        yield restore(standard.with_best_bias(found.w, found.alpha)), found.iterations


def condensed_lasso_points(
    model: LPSVRModel, factor: Array, tol: float, columns: Indices
) -> Iterator[tuple[SVRPoint, int]]:
    """The same for K = LLᵀ with a narrow L: each condensed problem is on the weights Lᵀw."""
    w, unit = np.zeros(len(factor)), model.spread

    def solve(qp: RampQP, gap: float) -> Iterate:
        nonlocal w, columns
        ramps = qp.ramps.in_units(unit, unit)
        standard = replace(qp, target=qp.target / unit, ramps=ramps, constant=qp.constant / unit)
        lasso, overprice = (
            _Lasso(standard, factor),
            1.0 if gap >= thresholds.SMOOTHED_STEP_GAP else gap,
        )
        found = next(_generate(lasso, gap, overprice, columns))
        w, used = unit * found.w, np.flatnonzero(found.w)
        columns, weights = lasso.needed(found.w, used), product(w[used], factor[used])
        return found._replace(w=weights, shift=unit * found.shift, penalty=np.abs(w).sum())

    for found in condensed_points(factor, model.targets, model.ramps, solve, tol / 10):
        yield SVRPoint(w, found.shift, found.alpha), found.iterations


def _generate(
    lasso: _Lasso, finest: float, overprice: float, columns: Indices
) -> Iterator[Iterate]:
    """Points with that gap on their own columns, and no other price more than that above 1."""
    count = lasso.width
    # Rounds save nothing if they will end with a good part of all columns.
    if lasso.mixing is None:
        whole = count <= np.clip(
            10 * len(columns), 5 * thresholds.FRESH_COLUMNS, thresholds.MOST_COLUMNS_AT_FIRST
        )
    else:
        whole = count <= 5 * thresholds.FRESH_COLUMNS and not FactoredGram(lasso.mixing).is_narrow
    # The linear term of a condensed problem is trustworthy only once that is solved accurately.
    accuracy = finest if whole or lasso.qp.balanced else thresholds.FIRST_PRICING_GAP
    columns = np.union1d(
        columns,
        np.linspace(0, count - 1, count if whole else thresholds.FRESH_COLUMNS).astype(np.intp),
    )
    iterations, refinements, stalls = 0, 1, 0
    dropped = np.zeros(count, bool)
    for _ in range(thresholds.MOST_PRICING_ROUNDS):
        found = lasso.solve_on(columns, accuracy)
        found = found._replace(iterations=(iterations := iterations + found.iterations))
        price = lasso.prices(found.alpha)
        # A column may leave once. Were it free to come and go, the rounds could cycle.
        sizes = np.abs(found.w[columns])
        idle = columns[(sizes < 0.1 * (1 - price[columns]) * sizes.mean()) & ~dropped[columns]]
        dropped[idle], price[columns] = True, 0
        excess = price.max() - 1
        if excess <= overprice and accuracy <= finest:
            yield found
            if not refinements:
                return
            finest, overprice, refinements = finest / 1000, overprice / 1000, 0
        if (stalls := stalls + (not found.converged)) > thresholds.MOST_PRICING_STALLS:
            break
        # An accurate answer is wasted while better columns are still outside.
        wanted = 0.01 * excess**2 if excess > overprice else 0.0
        accuracy = max(finest, min(accuracy / 1.5, wanted))
        columns = lasso.needed(found.w, np.setdiff1d(columns, idle))
        columns = np.union1d(
            columns, _entering(price, thresholds.FRESH_COLUMNS + len(columns) // 2)
        )
        if not len(columns):
            break
        far_off = len(sizes) > 2 * thresholds.FRESH_COLUMNS and excess > thresholds.OUTGROWN_PRICE
        outgrown = len(columns) > count / 2 or (
            far_off and count <= thresholds.MOST_COLUMNS_AT_FIRST
        )
        if lasso.mixing is None and outgrown and not whole:
            whole, columns, accuracy = True, np.arange(count), finest
    yield found


def _entering(price: Array, count: int) -> Indices:
    """Overpriced columns. The dearest are much alike, so the ranks taken thin out gradually."""
    dear = np.flatnonzero(price > 1)
    if len(dear) <= count:
        dear = np.flatnonzero(price > 0.95)
        return dear[
            np.argsort(-price[dear])[
                : min(count, thresholds.FRESH_COLUMNS // 2 + 2 * (price > 1).sum())
            ]
        ]
    ranks = np.arange(count) + (len(dear) - count) * np.linspace(0, 1, count) ** 3
    return dear[np.argsort(-price[dear])[ranks.astype(np.intp)]]
