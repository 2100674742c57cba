"""A predictor-corrector interior point method for any convex loss.

Each residual is split into its parts ξ on the segments over which the loss is smooth:

    minimise  penalty + Σⱼ lossⱼ(ξⱼ)   over 0 ≤ ξ ≤ width,  with rᵢ = Σ signⱼ·ξⱼ on each row.

Kinks, dead zones and the ends of a domain are then all bounds on ξ, and no loss is ever evaluated
outside its domain. The parts eliminate row by row, which leaves the linear system of the ramp QP.
"""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from convexreg.losses.branches import moderated
from convexreg.losses.curves import Curves, Segment
from convexreg.losses.ramps import HARD
from convexreg.numerics import thresholds
from convexreg.numerics.linalg import Array, Indices, inner
from convexreg.solvers.ramp_qp.interior import (
    Response,
    fitted_values,
    interior_point,
    longest_step,
    moved,
    per_variable,
    response,
)
from convexreg.solvers.ramp_qp.iterate import Iterate
from convexreg.solvers.ramp_qp.problem import RampQP

_PATIENCE = 8


class _State(NamedTuple):
    """An interior point, or a step between two."""

    room: Array
    """ξ, followed by width − ξ for the finite widths."""
    price: Array
    """The multipliers of room ≥ 0."""
    pull: Array
    w: Array
    shift: float


@dataclass(frozen=True)
class _Parts:
    """The segments of all rows in one vector. Each added row has a straight one for each sign."""

    segments: list[Segment]
    straight: Array
    row: Indices
    sign: Array
    width: Array
    bounded: Indices

    @classmethod
    def of(cls, loss: Curves, rows: int) -> _Parts:
        segments = [segment for half in loss.halves for segment in half.segments()]
        added, further = loss.added, np.arange(loss.count, rows)
        straight = [np.bincount(added.row, added.cap * (added.sign == s), rows) for s in (1, -1)]
        row = np.concatenate([np.tile(np.arange(loss.count), len(segments)), further, further])
        signs = [np.full(loss.count, segment.sign) for segment in segments]
        sign = np.concatenate([*signs, np.repeat([1.0, -1.0], len(further))])
        width = np.concatenate([*(s.width for s in segments), np.full(2 * len(further), np.inf)])
        slopes = np.array(straight)[:, further].ravel()
        return cls(segments, slopes, row, sign, width, np.flatnonzero(np.isfinite(width)))

    def derivatives(self, part: Array) -> Array:
        """Slopes and curvatures."""
        lines = part[: len(part) - len(self.straight)].reshape(len(self.segments), -1)
        own = (segment.jet(line)[1:] for segment, line in zip(self.segments, lines, strict=True))
        return np.concatenate([*own, [self.straight, 0 * self.straight]], axis=1)

    def on_rows(self, values: Array) -> Array:
        return np.bincount(self.row, values)


def any_interior_point(qp: RampQP, tol: float) -> Iterate:
    """The method that suits the problem's loss."""
    return (interior_point if qp.ramps.is_quadratic else curved_interior_point)(qp, tol)


@np.errstate(all="ignore")  # a step that overflows ends the loop, and the best state stands
def curved_interior_point(qp: RampQP, tol: float) -> Iterate:
    """The first iterate whose estimated gap is within tol; failing that, the best one."""
    loss = cast(Curves, qp.ramps)
    parts = _Parts.of(loss, len(qp.target))
    state = best = _starting_state(qp, parts)
    best_gap, best_iteration = np.inf, 0
    for iteration in range(thresholds.MOST_CURVED_INTERIOR_STEPS):
        conditions = _Conditions.at(qp, parts, state)
        if (gap := conditions.gap()) < best_gap:
            best, best_gap, best_iteration = state, gap, iteration
        stalled = best_gap < 1e-5 and iteration > best_iteration + _PATIENCE
        if gap <= tol or stalled or not np.isfinite(gap):
            break
        try:
            state = conditions.next_state()
        except np.linalg.LinAlgError:
            break
    return Iterate(
        loss.multipliers(best.pull), iteration, best_gap <= tol, w=best.w, shift=best.shift
    )


def _starting_state(qp: RampQP, parts: _Parts) -> _State:
    spread = float(np.abs(qp.target).mean()) or 1.0
    part = moderated(lambda x: parts.derivatives(x)[0], np.minimum(parts.width / 2, spread))
    room = np.concatenate([part, (parts.width - part)[parts.bounded]])
    price = inner(parts.derivatives(part)[0], part) / len(part) / room
    w = np.zeros(qp.shape[1] if qp.shape else len(qp.target))
    return _State(room, price, np.zeros(len(qp.target)), w, 0.0)


@dataclass(frozen=True)
class _Conditions:
    """How far a state is from optimal."""

    qp: RampQP
    parts: _Parts
    state: _State
    slope: Array
    curvature: Array
    unexplained: Array
    """Each residual, less its parts."""
    imbalance: Array
    """The pull on each part, less its slope and its bounds' prices."""
    penalty: float

    @classmethod
    def at(cls, qp: RampQP, parts: _Parts, state: _State) -> _Conditions:
        part, fitted = state.room[: len(parts.row)], fitted_values(qp, state.w)
        slope, curvature = parts.derivatives(part)
        residual = qp.target - fitted - qp.moved_by(state.shift)
        unexplained = residual - parts.on_rows(parts.sign * part)
        imbalance = parts.sign * state.pull[parts.row] - slope
        imbalance += per_variable(state.price, parts.bounded, -1)
        penalty = 0.0 if qp.identity_rows else inner(state.w, state.w if qp.shape else fitted) / 2
        return cls(qp, parts, state, slope, curvature, unexplained, imbalance, penalty)

    @property
    def part(self) -> Array:
        return self.state.room[: len(self.slope)]

    def infeasibility(self) -> float:
        """What the unmet equations may cost."""
        force = np.abs(self.state.pull) + np.abs(self.state.pull).mean()
        return inner(np.abs(self.unexplained), force) + inner(np.abs(self.imbalance), self.part)

    def gap(self) -> float:
        objective = self.penalty + inner(self.slope, self.part) / 2
        return (inner(self.state.room, self.state.price) + self.infeasibility()) / (
            objective + HARD
        )

    def next_state(self) -> _State:
        state, parts = self.state, self.parts
        stiffness = self.curvature + per_variable(state.price / state.room, parts.bounded, 1)
        weight = 1 / parts.on_rows(1 / stiffness)
        system = stiffness, weight, response(self.qp, weight, state.pull, state.w)
        products = state.room * state.price
        predictor = self._step(-products, *system)
        reach = min(1.0, longest_step(state, predictor))
        reached = moved(state, predictor, reach)
        centring = (inner(reached.room, reached.price) / products.sum()) ** 3
        # The slopes' errors fall more slowly than in a QP, and the bounds must wait for them.
        lag = min(0.5, 0.1 * inner(np.abs(self.imbalance), self.part) / products.sum())
        aim = max(centring, lag**2) * products.mean()
        step = self._step(aim - products - reach * predictor.room * predictor.price, *system)
        return self._limited(moved(state, step, min(1.0, 0.99 * longest_step(state, step))))

    def _step(self, products: Array, stiffness: Array, weight: Array, respond: Response) -> _State:
        """The Newton step that changes room·price by these products."""
        parts, state = self.parts, self.state
        drive = self.imbalance + per_variable(products / state.room, parts.bounded, -1)
        load = weight * (self.unexplained - parts.on_rows(parts.sign * drive / stiffness))
        w, shift, fitted = respond(load)
        pull = load - weight * fitted
        part = (drive + parts.sign * pull[parts.row]) / stiffness
        room = np.concatenate([part, -part[parts.bounded]])
        return _State(room, (products - state.price * room) / state.room, pull, w, shift)

    def _limited(self, after: _State) -> _State:
        """Hold back each part whose slope would far outgrow its tangent, as an exponential does."""
        change = after.room[: len(self.slope)] - self.part
        allowed = 3 * (self.slope + np.abs(self.curvature * change))
        allowed += np.abs(after.pull)[self.parts.row]
        share = np.ones(len(change))
        for _ in range(60):
            fine = self.parts.derivatives(self.part + share * change)[0] <= allowed
            if fine.all():
                break
            share[~fine] /= 2
        share = np.concatenate([share, share[self.parts.bounded]])
        return after._replace(room=share * after.room + (1 - share) * self.state.room)
