"""The l2-SVR subject to A·f(Z) ≤ bound.

Each inequality is a further row, with the residual bound − A·f(Z) and one ramp of infinite cap. The
points Z join the kernel expansion. With B = diag(I, A) acting on f's values at X and Z:

    primal:  minimise  ½‖w‖² + ramps(r),   r = (y, bound) − B·(Φw + b)
    dual:    maximise  βᵀ(y, bound) − ½ (Bᵀβ)ᵀK(Bᵀβ) − conjugate(α)   with Σ (Bᵀβ)ᵢ = 0
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.linalg

from convexreg.kernels import Kernel, Precomputed
from convexreg.losses.ramps import Ramp, Ramps
from convexreg.models.base import Bounds, labelled
from convexreg.models.svr.base import SVRPoint
from convexreg.models.svr.constraints import LinearConstraints
from convexreg.models.svr.l2 import SVRModel
from convexreg.models.svr.spaces import CoefficientSpace, Space, hilbert_space
from convexreg.numerics.linalg import Array, product
from convexreg.numerics.rows import Rows

if TYPE_CHECKING:
    import cvxpy as cp


def constrained_space(
    rows: Rows, kernel: Kernel, rank: int | None, stated: LinearConstraints
) -> tuple[Space, LinearConstraints]:
    """The space on the rows and the points, and the constraints with lines of unit 1-norm."""
    if isinstance(kernel, Precomputed):
        raise ValueError(
            "constraints need the kernel at new points, which a precomputed one lacks."
        )
    if stated.points.shape[1] != rows.columns:
        raise ValueError(
            f"Points in constraints have {stated.points.shape[1]} columns; X has {rows.columns}."
        )
    nothing = np.zeros(len(stated.points))
    joined = Rows(
        np.vstack([rows.X, stated.points]),
        np.concatenate([rows.y, nothing]),
        np.concatenate([rows.weights, nothing]),
        rows.source,
        rows.position,
    )
    space, sizes = hilbert_space(joined, kernel, rank), np.abs(stated.matrix).sum(axis=1)
    sizes[sizes == 0] = 1.0
    scaled = replace(stated, matrix=stated.matrix / sizes[:, None], bound=stated.bound / sizes)
    _check_feasible(space.features[len(rows.y) :], scaled, rows)
    return space, scaled


def _check_feasible(features: Array, limits: LinearConstraints, rows: Rows) -> None:
    # Some constant meets most sets of constraints, and then no linear program is needed.
    sums = limits.matrix.sum(axis=1)
    levels = np.divide(limits.bound, sums, out=np.zeros(len(sums)), where=sums != 0)
    level = min(levels[sums > 0].min(initial=np.inf), levels.max(initial=0.0))
    if (level * sums <= limits.bound).all():
        return
    size = np.abs(features).max() or 1.0
    reachable = scipy.linalg.orth(np.column_stack([features / size, np.ones(len(features))]))
    bound = (limits.bound - rows.bulk.mean * sums) / rows.bulk.spread
    lines = limits.matrix @ reachable
    if (
        scipy.optimize.linprog(np.zeros(lines.shape[1]), lines, bound, bounds=(None, None)).status
        == 2
    ):
        raise ValueError(
            "The constraints are infeasible: no function of this kernel meets them all."
        )


@dataclass(frozen=True, eq=False)
class ConstrainedSVRModel(SVRModel):
    limits: LinearConstraints = field(kw_only=True)

    compliance = None

    @cached_property
    def targets(self) -> Array:
        room = self.limits.bound - self.space.rows.bulk.mean * self.bias[len(self.y) :]
        return np.concatenate([self.y, room / self.unit])

    @cached_property
    def bias(self) -> Array:
        """B·1: how much of b each row sees."""
        return self._on_rows(np.ones(len(self.space.gram)))

    @property
    def design(self) -> Array:
        """BΦ."""
        return self._on_rows(self.space.features)

    def _on_rows(self, values: Array) -> Array:
        count = len(self.weights)
        return np.concatenate([values[:count], product(self.limits.matrix, values[count:])])

    def _on_points(self, pull: Array) -> Array:
        count = len(self.weights)
        return np.concatenate([pull[:count], product(pull[count:], self.limits.matrix)])

    @cached_property
    def ramps_with_walls(self) -> Ramps:
        """The loss's ramps, and then one for each constraint."""
        return self.ramps + self.walls(np.inf).moved_down(len(self.weights))

    def walls(self, cap: float) -> Ramps:
        """A finite cap is an exact penalty."""
        return Ramps.on_rows([Ramp(-1, 0.0, cap, 0.0)], np.ones(len(self.limits.bound)))

    def primal(self) -> cp.Problem:
        import cvxpy as cp

        Phi, y, loss = self.design, self.targets, self.terms
        w, b = cp.Variable(Phi.shape[1], name="w"), cp.Variable(name="b")
        r, xi = cp.Variable(len(y), name="r"), cp.Variable(len(loss), name="slack", nonneg=True)
        inequalities = labelled(alpha=loss.excess(r) <= xi, mu=r[len(self.y) :] >= 0)
        return cp.Problem(
            cp.Minimize(cp.sum_squares(w) / 2 + loss.cost(xi)),
            [r == y - Phi @ w - self.bias * b, *inequalities],
        )

    def dual(self) -> cp.Problem:
        import cvxpy as cp

        Phi, y = self.design, self.targets
        loss = replace(self.terms, ramps=self.ramps_with_walls)
        alpha = cp.Variable(len(loss), name="alpha")
        beta = loss.signed_sum(alpha, len(y))
        return cp.Problem(
            cp.Maximize(y @ beta - cp.sum_squares(Phi.T @ beta) / 2 - loss.conjugate(alpha)),
            [*loss.box(alpha), *labelled(b=self.bias @ beta == 0)],
        )

    def point_from(self, values: Mapping[str, Any]) -> SVRPoint:
        if "w" not in values:
            return self._implied(values["alpha"], float(values["b"]))
        alpha = np.append(values["alpha"], values["mu"])
        return SVRPoint(self.space.from_features(values["w"]), float(values["b"]), alpha)

    def _implied(self, alpha: Array, b: float) -> SVRPoint:
        return SVRPoint(self.space.from_pull(self.pull(alpha)), b, alpha)

    def pull(self, alpha: Array) -> Array:
        """Bᵀβ."""
        return self._on_points(self.ramps_with_walls.pull(alpha, len(self.targets)))

    def _residuals(self, point: SVRPoint, values: Array) -> Array:
        return self.targets - self._on_rows(values + point.b)

    def sparser(self, point: SVRPoint) -> SVRPoint:
        residual = self._residuals(point, self.space.values(point.w))
        idle = (
            self.ramps_with_walls.excess(residual) * point.alpha.max()
            < -point.alpha * np.abs(residual).mean()
        )
        alpha = np.where(idle, 0.0, point.alpha)
        return (
            self._implied(alpha, point.b)
            if isinstance(self.space, CoefficientSpace)
            else point._replace(alpha=alpha)
        )

    def bounds(self, point: SVRPoint, values: Any = None) -> Bounds:
        values, ramps = self.space.values(point.w), self.ramps_with_walls
        residual, alpha = self._residuals(point, values), ramps.feasible(point.alpha, self.bias)
        norm, dual_norm = self.space.squared_norms(point.w, values, self.pull(alpha))
        linear = ramps.pull(alpha, len(residual)) @ self.targets - ramps.conjugate(alpha)
        violation = (
            max(0.0, -residual[len(self.weights) :].min(initial=0.0))
            * self.unit
            / self.space.rows.bulk.spread
        )
        return Bounds(norm / 2 + self.ramps.value(residual), linear - dual_norm / 2, violation)
