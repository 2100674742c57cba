"""The native solver of twin SVR."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from convexreg.models import Bounds
from convexreg.models.smoother import SvdSmoother
from convexreg.models.twin import TwinModel, TwinPoint, stacked_sides, total_bounds
from convexreg.models.twin_fit_loss import FitLossTwinModel, Pair
from convexreg.models.twin_side import Side, SidePoint
from convexreg.solvers.certificate import certify
from convexreg.solvers.ramp_qp import corrected, solve_ramp_qp, solve_stack
from convexreg.solvers.svr import svr_points
from convexreg.solvers.tall import is_tall, ridge_solver, tall_points
from convexreg.solvers.twin_gradient import gradient_points

_ATTEMPTS = 3
# Predictions converge as the root of the gap, and once G is there a further digit is cheap.
_TIGHTER = 0.1


def twin_points(model: TwinModel, tol: float, start: Any) -> Iterator[tuple[TwinPoint, int]]:
    if is_tall(model.smoother.design.features):
        lower, upper = (_tall_side(side, tol) for side in model.sides)
        if lower and upper:
            yield TwinPoint(lower[0], upper[0]), lower[1] + upper[1]
    elif start is None:
        yield from gradient_points(model, tol / 2)
    alphas, iterations = _multipliers(start), 0
    qps = [side.box_qp() for side in model.sides]
    for _ in range(_ATTEMPTS):
        found = [solve_ramp_qp(qp, _TIGHTER * tol, a) for qp, a in zip(qps, alphas, strict=True)]
        alphas = [iterate.alpha for iterate in found]
        iterations += sum(iterate.iterations for iterate in found)
        point = TwinPoint(*map(Side.recover, model.sides, alphas))
        yield point, iterations
        qps = [
            corrected(side.box_qp(), part.alpha, side.residual(part), tol)
            for side, part in zip(model.sides, point, strict=True)
        ]
    if not isinstance(model.smoother, SvdSmoother):
        exact = SvdSmoother(model.smoother.design, model.smoother.ridge)
        yield from twin_points(replace(model, smoother=exact), tol, point)


def _tall_side(side: Side, tol: float) -> tuple[SidePoint, int] | None:
    """A point within tol from the primal, which needs neither G nor a copy of the features."""
    features, ramps = side.smoother.design.features, side.whole_loss()
    solver = ridge_solver(side.smoother.ridge)
    for found in tall_points(features, side.targets, ramps, solver, tol / 1000):
        alpha, force = found.alpha[: len(side.ramps)].copy(), ramps.pull(found.alpha, len(features))
        point = SidePoint(found.w, side.shift + found.shift, alpha, force)
        primal, dual = side.objectives(point)
        if abs(primal - dual) <= tol * primal:
            return point, found.iterations
    return None


def twin_stack(
    first: TwinModel, models: Sequence[TwinModel], tol: float, start: Any
) -> list[tuple[TwinPoint, Bounds, int]]:
    sides = stacked_sides(models)
    (lower, lower_sweeps), (upper, upper_sweeps) = (
        solve_stack(side.box_qp(), _TIGHTER * tol, alpha)
        for side, alpha in zip(sides, _multipliers(start), strict=True)
    )
    stack = TwinPoint(sides[0].recover(lower), sides[1].recover(upper))
    primal, dual, _ = total_bounds(sides, stack)
    points = map(TwinPoint, map(SidePoint, *stack.lower), map(SidePoint, *stack.upper))
    bounds = map(Bounds, primal, dual)  # type: ignore[call-overload]
    return list(zip(points, bounds, (lower_sweeps + upper_sweeps).tolist(), strict=True))


def fit_loss_points(model: FitLossTwinModel, tol: float, start: Any) -> Iterator[tuple[Pair, int]]:
    """Each side is an SVR of its own; take its first point within tol, or else its best."""
    point: Pair = []
    iterations = 0
    for side, near in zip(
        model.sides, start if isinstance(start, list) else [None, None], strict=True
    ):
        tried = []
        for candidate, steps in svr_points(side, tol, near):
            tried.append((certify(side, candidate, tol).error, steps, candidate))
            if tried[-1][0] <= tol:
                break
        _, steps, best = min(tried, key=lambda attempt: attempt[0])
        point, iterations = [*point, best], iterations + steps
    yield point, iterations


def _multipliers(start: Any) -> list[Any]:
    return [side.alpha for side in start] if isinstance(start, TwinPoint) else [None, None]
