"""A model that a user declared in cvxpy: a primal, and perhaps a dual.

Nothing is known of its structure, so its bounds are the two objectives at the solver's values and
its violation is the worst of both problems' constraints.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from convexreg.expansion import Expansion
from convexreg.kernels import Kernel
from convexreg.linalg import Array
from convexreg.models.base import Bounds, Model
from convexreg.nystrom import Landmarks
from convexreg.rows import Rows

if TYPE_CHECKING:
    import cvxpy as cp


class Primal(NamedTuple):
    """A minimisation, and f = K·coefficients + intercept in terms of its variables."""

    problem: cp.Problem
    coefficients: cp.Expression
    intercept: cp.Expression | float = 0.0


class DeclaredPoint(NamedTuple):
    primal: list[Array]
    dual: list[Array]
    claimed: float
    """The solver's own optimal value, which stands in for a missing dual."""


@dataclass(frozen=True, eq=False)
class DeclaredModel(Model[DeclaredPoint]):
    rows: Rows
    kernel: Kernel
    build_primal: Callable[[], Any]
    build_dual: Callable[[], cp.Problem | None]
    approximation: tuple[Array, Landmarks] | None = None
    """The factor and the landmarks of K, if that stands in for the kernel matrix."""

    @property
    def landmarks(self) -> Landmarks | None:
        return self.approximation[1] if self.approximation else None

    def _declared(self) -> Primal:
        import cvxpy as cp

        declared = self.build_primal()
        if not isinstance(declared, tuple) or not _is_convex(declared[0], cp.Minimize):
            raise ValueError(
                "declare_primal must return (problem, coefficients, intercept), where the "
                "problem is a cvxpy minimisation that follows the DCP rules."
            )
        primal = Primal(*declared)
        if primal.coefficients.shape != self.rows.y.shape:
            raise ValueError(
                f"declare_primal's coefficients must have shape {self.rows.y.shape}, as y has."
            )
        return primal

    def _declared_dual(self) -> cp.Problem | None:
        import cvxpy as cp

        dual = self.build_dual()
        if dual is not None and not _is_convex(dual, cp.Maximize):
            raise ValueError(
                "declare_dual must return a cvxpy maximisation that follows the DCP rules."
            )
        return dual

    @cached_property
    def _judges(self) -> tuple[Primal, cp.Problem | None]:
        """Copies that no solver sees, for evaluating points."""
        return self._declared(), self._declared_dual()

    @property
    def bound(self) -> str:
        return "solver" if self._judges[1] is None else "recomputed"

    def primal(self) -> cp.Problem:
        return self._declared().problem

    def dual(self) -> cp.Problem:
        if (dual := self._declared_dual()) is None:
            raise ValueError("This model declares no dual.")
        return dual

    def problems(self, form: str) -> list[cp.Problem]:
        """Both, since neither's variables can be worked out from the other's."""
        return (
            [self.primal()]
            if self.bound == "solver" and form == "primal"
            else [self.primal(), self.dual()]
        )

    def read(self, solved: cp.Problem, *dual: cp.Problem) -> DeclaredPoint:
        primal, *others = ([v.value for v in problem.variables()] for problem in (solved, *dual))
        claimed = solved.solution.opt_val if solved.status == "optimal" else -math.inf
        return DeclaredPoint(primal, others[0] if others else [], claimed)

    def bounds(self, point: DeclaredPoint) -> Bounds:
        declared, dual = self._judges
        value, violation = _evaluate(declared.problem, point.primal)
        bound, dual_violation = (
            (point.claimed, 0.0) if dual is None else _evaluate(dual, point.dual)
        )
        return Bounds(value, bound, max(violation, dual_violation))

    def predictor(self, point: DeclaredPoint) -> Expansion:
        problem, coefficients, intercept = self._judges[0]
        _evaluate(problem, point.primal)
        b = np.array(getattr(intercept, "value", intercept), dtype=float).reshape(1)
        w = np.array([coefficients.value])
        if self.approximation:
            factor, landmarks = self.approximation
            return landmarks.expansion(self.kernel, w @ factor, b, self.rows.columns)
        return Expansion(self.kernel, self.rows.points, w, b, self.rows.columns)

    def constant_objective(self) -> float:
        """Unknown. This errs on the small side, whatever the objective's units."""
        return float(self.rows.weights.sum()) * min(1.0, self.rows.spread**2)

    @property
    def size(self) -> int:
        return len(self.rows.y) ** 2


def _is_convex(problem: Any, sense: type) -> bool:
    return isinstance(getattr(problem, "objective", None), sense) and problem.is_dcp()


def _evaluate(problem: cp.Problem, values: list[Array]) -> tuple[float, float]:
    """The objective, and the largest violation relative to the size of the terms."""
    for variable, value in zip(problem.variables(), values, strict=True):
        variable.project_and_assign(value)
    # A bound of zero has no size of its own, so the variables lend theirs.
    violations = [
        np.max(c.violation())
        / (max(np.abs(term.value).max() for term in (*c.args, *problem.variables())) or 1.0)
        for c in problem.constraints
    ]
    return float(problem.objective.value), float(max(violations, default=0.0))
