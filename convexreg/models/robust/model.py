"""Robust quadratic regression: the fit whose worst residuals are smallest.

Source: Wang, Zhang, Zhang and Yi, "Robust quadratic regression and its application to energy-growth
consumption problem", Propositions 2 and 3 and equation (21).

    minimise (Σ sᵢ (ρᵢuᵢ)ᵖ)^(1/p),   uᵢ = max |yᵢ + Δy − f(xᵢ + Δx)| over (Δy, Δx) = Lᵢz, ‖z‖ ≤ 1

The residual at z is the quadratic form Eᵢ = Yᵢ − NᵢᵀMNᵢ in (1, z). By the S-lemma:

    primal:  diag(uᵢ − t, t·I) ∓ Eᵢ ⪰ 0 for some t ≥ 0, on each side of each row
    dual:    maximise Σ ±tr(YᵢZ) over Z ⪰ 0 with tr(Z) ≤ 2·Z₀₀ and Σ ±NᵢZNᵢᵀ = 0, where the rows'
             masses Z₀₀ have dual norm at most 1

Departures: the set is Lz and not ‖PΔ‖ ≤ δ, which allows exact columns and needs no separate case
for exact rows, where the paper's (12) and (15) misprint u − r ≥ 0. The norm is a second-order cone
and not its Schur complement (19). M = basis.matrix(θ) acts on whitened data.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import scipy

from convexreg.models.base import Bounds, Model, labelled, values_in
from convexreg.models.robust.basis import QuadraticBasis, chunks, whitening_frame
from convexreg.models.robust.ellipsoids import Ellipsoids, require_room
from convexreg.models.robust.multipliers import Measure
from convexreg.models.robust.packing import Packing
from convexreg.models.robust.quadratic import SIGNS, Frame, LiftedRows, Quadratic
from convexreg.numerics.bulk import mean_and_spread
from convexreg.numerics.linalg import Array, inner, product
from convexreg.numerics.rows import Rows
from convexreg.numerics.threads import blas_threads_for

if TYPE_CHECKING:
    import cvxpy as cp


# In units of an outlier's reach. Beyond it, a wider error in y changes a row's term by a constant
# and by less than the default tolerance.
_WIDEST_ERROR = 30.0


class RobustPoint(NamedTuple):
    theta: Array
    measures: Sequence[Measure]
    """For the side y − f(x), and then for f(x) − y."""


@dataclass(frozen=True, eq=False)
class RobustModel(Model[RobustPoint]):
    rows: Rows
    frame: Frame
    lifted: LiftedRows
    basis: QuadraticBasis
    norm: float
    factors: Array
    """s^(1/p)·ρ, so that the objective is unit·‖factors·u‖ with u in the frame's units."""
    unit: float

    # The objective is a norm, and so of first order in the rounding of an exact fit.
    negligible = 1e-6

    @classmethod
    def build(cls, rows: Rows, ellipsoids: Ellipsoids, norm: float, scale: Array) -> RobustModel:
        require_room(len(rows.y), rows.columns, len(ellipsoids.along_x))
        # Any positive shares will do for the coordinates, and tiny ones would hide their rows.
        shares = rows.weights * scale**2
        shares = np.maximum(shares, 1e-8 * shares.max())
        shares /= shares.sum()
        with blas_threads_for(rows.columns**2):
            # Only with the norm 1 does the fit stay among the bulk of the targets.
            of_y = rows.bulk[:2] if norm == 1 else mean_and_spread(rows.y, shares)
            frame = whitening_frame(replace(rows, weights=shares), ellipsoids, *of_y)
            lifted = frame.lift_rows(rows.X, rows.y, ellipsoids)
            basis = QuadraticBasis.build(lifted, shares)
        return cls(
            rows, frame, lifted, basis, norm, rows.weights ** (1 / norm) * scale, frame.y_unit
        )

    @property
    def dual_norm(self) -> float:
        return {1: np.inf, 2: 2, np.inf: 1}[self.norm]

    def residual_forms(self) -> tuple[Array, Array]:
        """Y and F with Eᵢ = Yᵢ − Fᵢ·θ, of shapes (n, k, k) and (n, k, k, len(θ))."""
        lifted, sets = self.lifted, self.lifted.ellipsoids
        N = np.concatenate(
            [lifted.points[:, :, None], sets.radius[:, None, None] * sets.along_x], axis=2
        )
        Y = np.zeros((len(N), N.shape[2], N.shape[2]))
        Y[:, 0, 0] = lifted.targets
        Y[:, 0, 1:] = Y[:, 1:, 0] = sets.along_y / 2
        matrices = self.basis.packing.unpack(self.basis.transform.T)
        return Y, np.einsum("iaj,tab,ibk->ijkt", N, matrices, N, optimize=True)

    def primal(self) -> cp.Problem:
        import cvxpy as cp

        Y, F = self.residual_forms()
        n, k, _ = Y.shape
        theta, u = cp.Variable(len(self.basis), name="theta"), cp.Variable(n, name="u")
        corner = np.diag(np.eye(k)[0])
        fitted = cp.reshape(F.reshape(n * k * k, -1) @ theta, (n, k * k), order="C")
        constraints = []
        for sign, name, multiplier in zip(SIGNS, ("t", "tau"), ("Z", "W"), strict=True):
            t = cp.Variable(n, name=name, nonneg=True)
            entries = cp.outer(u, corner.ravel()) + cp.outer(t, (np.eye(k) - 2 * corner).ravel())
            entries -= sign * (Y.reshape(n, -1) - fitted)
            constraints.append(
                cp.PSD(cp.reshape(entries, (n, k, k), order="C")).set_label(multiplier)
            )
        objective = self.unit * cp.norm(cp.multiply(self.factors, u), self.norm)
        return cp.Problem(cp.Minimize(objective), constraints)

    def dual(self) -> cp.Problem:
        import cvxpy as cp

        Y, F = self.residual_forms()
        n, k, _ = Y.shape
        packing = Packing(k)
        # Packed variables are symmetric by construction; `>> 0` would not see to that.
        above, below = (cp.Variable((n, len(packing.scale)), name=name) for name in ("Z", "W"))
        net = cp.vec(above - below, order="C")
        balance = packing.pack(np.moveaxis(F, 3, 0)).reshape(len(self.basis), -1) @ net == 0
        unpack = packing.unpack(np.eye(len(packing.scale))).reshape(-1, k * k)
        inside = packing.pack(np.diag(2 * np.eye(k)[0] - 1))
        mass = (above[:, 0] + below[:, 0]) / self.factors
        constraints = [*labelled(theta=balance), cp.norm(mass, self.dual_norm) <= 1]
        for Z in (above, below):
            constraints += [cp.PSD(cp.reshape(Z @ unpack, (n, k, k), order="C")), Z @ inside >= 0]
        return cp.Problem(cp.Maximize(self.unit * packing.pack(Y).ravel() @ net), constraints)

    def read(self, solved: cp.Problem) -> RobustPoint:
        values = values_in(solved)
        theta, matrices = values["theta"], [values["Z"], values["W"]]
        if "theta" in solved.var_dict:
            matrices = [Z / self.unit for Z in matrices]
        else:
            packing = Packing(self.lifted.ellipsoids.directions + 1)
            theta, matrices = theta / self.unit, [packing.unpack(Z) for Z in matrices]
        point = RobustPoint(theta, [Measure.from_matrices(Z) for Z in matrices])
        # If the data can be fitted exactly, no relative gap forgives a solver's rounding.
        exact = self.objective(self.least_squares) <= 1e-12 * self.constant_objective()
        return self.without_dual(self.least_squares) if exact else point

    def without_dual(self, theta: Array) -> RobustPoint:
        """θ beside the dual point 0, whose value is 0."""
        nothing: Array = np.zeros_like(self.lifted.ellipsoids.along_y)
        return RobustPoint(
            theta, [Measure(nothing[:, 0], nothing, nothing, np.eye(nothing.shape[1])[None])] * 2
        )

    @cached_property
    def least_squares(self) -> Array:
        """The θ of the classical fit if the data are exact, and of a damped one otherwise."""
        lifted, theta = self.lifted, np.zeros(len(self.basis))
        for _ in range(2):  # the second pass mends rounding
            residuals = lifted.residuals(self.basis.matrix(theta))
            weighted = lifted.points * (self.basis.shares * residuals)[:, None]
            theta = theta + self.basis.gradient(product(weighted.T, lifted.points))
        return theta

    @cached_property
    def least_squares_worst(self) -> Array:
        return self.weighted_worst(self.least_squares)

    def weighted_worst(self, theta: Array) -> Array:
        """factors·u."""
        return self.factors * self.lifted.worst(self.basis.matrix(theta)).value.max(axis=0)

    def objective(self, theta: Array) -> float:
        return self.unit * p_norm(self.weighted_worst(theta), self.norm)

    def bounds(self, point: RobustPoint) -> Bounds:
        measures = [measure.feasible() for measure in point.measures]
        (y_above, above), (y_below, below) = (measure.moments(self.lifted) for measure in measures)
        repair_value, repair_mass = self._repair(
            self.basis.matrix(self.basis.gradient(above - below))
        )
        mass = (measures[0].mass + measures[1].mass + repair_mass) / self.factors
        dual = (y_above - y_below - repair_value) / max(1.0, p_norm(mass, self.dual_norm))
        return Bounds(self.objective(point.theta), self.unit * dual)

    def _repair(self, imbalance: Array) -> tuple[float, Array]:
        """The value and each row's mass of the Z that cancel the imbalance.

        By the choice of basis they are Δᵢ = cᵢ·NᵢᵀHNᵢ for H = imbalance. A form bounded by u on the
        ball has |E₀₀| ≤ u, ‖g‖ ≤ u/2 and ‖A‖ ≤ 2u, so a mass of |Δ₀₀| + ‖Δ₀‖ + 2‖Δ₁‖* carries Δ.
        """
        value, mass = 0.0, np.empty(len(self.lifted))
        for part in chunks(len(mass), len(imbalance)):
            rows, shares = self.lifted[part], self.basis.shares[part]
            sets, image = rows.ellipsoids, product(rows.points, imbalance)
            corner, edge = np.einsum("ij,ij->i", image, rows.points), sets.x_slopes(image)
            body = sets.along_x.swapaxes(1, 2) @ imbalance @ sets.along_x
            nuclear = (
                np.sqrt(sets.directions * np.einsum("ijk,ijk->i", body, body)) * sets.radius**2
            )
            value += inner(shares, corner * rows.targets + sets.y_moves(edge))
            mass[part] = shares * (
                np.abs(corner) + np.sqrt(np.einsum("ij,ij->i", edge, edge)) + 2 * nuclear
            )
        return value, mass

    def predictor(self, point: RobustPoint) -> Quadratic:
        return Quadratic(self.frame, self.basis.matrix(point.theta))

    def constant_objective(self) -> float:
        targets, errors = (
            self.lifted.targets,
            np.linalg.norm(self.lifted.ellipsoids.along_y, axis=1),
        )

        def objective(level: Any) -> float:
            return p_norm(self.factors * (np.abs(targets - level) + errors), self.norm)

        return (
            self.unit
            * scipy.optimize.minimize_scalar(objective, bounds=(targets.min(), targets.max())).fun
        )

    @property
    def size(self) -> int:
        return 2 * len(self.lifted) * (self.lifted.ellipsoids.directions + 1) ** 2 * len(self.basis)

    def standardised(self) -> tuple[RobustModel, Callable[[RobustPoint], RobustPoint]]:
        return replace(self, unit=1.0), lambda point: point

    def winsorised(self, around: RobustPoint | None = None, widening: float = 1.0) -> Self:
        if self.norm != 1:
            return self
        lifted, reach = self.lifted, widening * self.rows.bulk.reach / self.frame.y_unit
        # A relative error grows with its outlier, and adds a constant of its own.
        errors = np.linalg.norm(lifted.ellipsoids.along_y, axis=1, keepdims=True)
        shrink = _WIDEST_ERROR * reach / np.maximum(errors, _WIDEST_ERROR * reach)
        sets = replace(lifted.ellipsoids, along_y=shrink * lifted.ellipsoids.along_y)
        targets, far = lifted.targets.copy(), self.rows.outliers
        if len(far):
            # From `level` on, a row's worst residual is on one side, and linear in its target.
            matrix = self.basis.matrix(around.theta if around else np.zeros(len(self.basis)))
            above, below = LiftedRows(lifted.points, 0 * targets, sets)[far].worst(matrix).value
            level = (below - above) / 2
            targets[far] = np.clip(targets[far], level - reach, level + reach)
        if shrink.min() == 1 and np.array_equal(targets, lifted.targets):
            return self
        return replace(self, lifted=LiftedRows(lifted.points, targets, sets))


def p_norm(values: Array, order: float) -> float:
    if order == 2:
        return inner(values, values) ** 0.5
    return float(np.abs(values).sum() if order == 1 else np.abs(values).max())
