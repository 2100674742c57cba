"""Mehrotra's predictor-corrector method for the ramp QP.

It needs a few dozen factorisations however badly the problem is conditioned, and with a factored
Gram matrix each is linear in the rows. Coordinate methods are faster when they work; this is what
runs when they do not.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from convexreg.losses.ramps import HARD
from convexreg.numerics import thresholds
from convexreg.numerics.linalg import (
    Array,
    Indices,
    add_to_diagonal,
    cholesky,
    cholesky_solve,
    inner,
    weighted_square,
)
from convexreg.solvers.ramp_qp.iterate import Iterate
from convexreg.solvers.ramp_qp.problem import RampQP

_LARGEST_STALL = 1e-5


class State(NamedTuple):
    """An interior point, or a step between two."""

    room: Array
    """α, followed by cap − α for the finite caps."""
    price: Array
    """The multipliers of room ≥ 0."""
    w: Array
    """Weights on the factor; β itself for a dense Gram matrix."""
    shift: float


def moved[S: tuple[Any, ...]](state: S, step: S, length: float) -> S:
    """For the state of any interior point method."""
    return type(state)(*(here + length * change for here, change in zip(state, step, strict=True)))


# Given c, returns the changes in w, in b and in f for which Δβ = c − W·Δf is a Newton step.
type Response = Callable[[Array], tuple[Array, float, Array]]


@np.errstate(all="ignore")  # a step that overflows ends the loop, and the best state stands
def interior_point(qp: RampQP, tol: float, start: State | None = None) -> Iterate:
    """The first iterate with a gap within tol; failing that, the best one."""
    state = start or _starting_state(qp)
    best_gap, best = np.inf, state
    for iteration in range(thresholds.MOST_INTERIOR_STEPS):
        alpha = qp.ramps.clip(state.room[: len(qp.ramps)])
        fitted = fitted_values(qp, state.w)
        primal, dual = _objectives(qp, alpha, state.w, fitted, state.shift)
        gap, slack = abs(primal - dual) / (primal or HARD), inner(state.room, state.price)
        # Once the gap is mostly rounding, further steps gain nothing.
        stalled = slack < 0.01 * best_gap * primal and best_gap < min(2 * gap, _LARGEST_STALL)
        if gap < best_gap or iteration == 0:
            best_gap, best = gap, state
        if best_gap <= tol or stalled or not slack > 1e-15 * primal > 0:
            break
        try:
            state = _predict_and_correct(_Newton.at(qp, state, fitted), state)
        except np.linalg.LinAlgError:
            break
    return Iterate(
        qp.ramps.clip(best.room[: len(qp.ramps)]),
        iteration,
        best_gap <= tol,
        w=best.w,
        shift=best.shift,
        state=best,
    )


def _objectives(
    qp: RampQP, alpha: Array, w: Array, fitted: Array, shift: float
) -> tuple[float, float]:
    pull = qp.ramps.pull(alpha, len(fitted))
    if qp.shape:
        implied = qp.forces(pull)
        penalty, curvature = inner(w, w), inner(implied, implied)
        if qp.identity_rows:
            # Fᵀβ = 0 is met only in the limit. This is what missing it might cost the dual.
            penalty, curvature = 0.0, 2 * np.abs(implied).max() * np.abs(w).sum()
    else:
        penalty = curvature = inner(w, fitted)
    primal = penalty / 2 + qp.ramps.value(qp.target - fitted - qp.moved_by(shift))
    dual = inner(pull, qp.target) - curvature / 2 - qp.ramps.conjugate(alpha)
    return qp.constant + primal, qp.constant + dual


def fitted_values(qp: RampQP, w: Array) -> Array:
    return qp.values(w) if qp.shape else qp.gram.times(w)


def _starting_state(qp: RampQP) -> State:
    ramps = qp.ramps
    spread = float(np.abs(qp.target).mean()) or 1.0
    alpha = np.minimum(ramps.cap / 2, spread / np.maximum(ramps.softness, HARD))
    room = np.concatenate([alpha, (ramps.cap - alpha)[np.isfinite(ramps.cap)]])
    w = np.zeros(qp.shape[1]) if qp.shape else ramps.pull(alpha, len(qp.target))
    # Equal products room·price start on the central path whatever the rows' weights.
    pressure = np.abs(ramps.excess(qp.target - fitted_values(qp, w))) + spread
    return State(room, inner(alpha, pressure) / len(alpha) / room, w, 0.0)


def _predict_and_correct(newton: _Newton, state: State) -> State:
    products = state.room * state.price
    predictor = newton.step(-products)
    reached = moved(state, predictor, min(1.0, longest_step(state, predictor)))
    centring = (inner(reached.room, reached.price) / products.sum()) ** 3
    aim = centring * products.mean()
    change = aim - products - predictor.room * predictor.price
    step = newton.step(change)
    length = longest_step(state, step)
    # Where a factorisation costs many solves, use it for more (Gondzio, "Multiple centrality
    # corrections in a primal-dual method for linear programming").
    for _ in range(
        min(
            thresholds.MOST_CENTRALITY_CORRECTIONS,
            len(state.w) // thresholds.UNKNOWNS_PER_CORRECTION,
        )
    ):
        if length > 0.9:
            break
        further = moved(state, step, min(1.0, 1.3 * length + 0.2))
        ahead = further.room * further.price
        change += np.maximum(np.clip(ahead, aim / 10, 10 * aim) - ahead, -10 * aim)
        better = newton.step(change)
        if (longer := longest_step(state, better)) < 1.01 * length:
            break
        step, length = better, longer
    return moved(state, step, min(1.0, 0.995 * length))


def longest_step(state: Any, step: Any) -> float:
    fastest = -min((step.room / state.room).min(), (step.price / state.price).min())
    return 1 / fastest if fastest > 0 else np.inf


@dataclass(frozen=True)
class _Newton:
    """The optimality conditions, linearised at a state and reduced to one unknown per row."""

    qp: RampQP
    state: State
    capped: Indices
    imbalance: Array
    curvature: Array
    respond: Response

    @classmethod
    def at(cls, qp: RampQP, state: State, fitted: Array) -> _Newton:
        ramps, rows = qp.ramps, len(qp.target)
        capped = np.flatnonzero(np.isfinite(ramps.cap))
        alpha = state.room[: len(ramps)]
        imbalance = (
            ramps.excess(qp.target - fitted - qp.moved_by(state.shift)) - ramps.softness * alpha
        )
        imbalance += per_variable(state.price, capped, -1)
        curvature = ramps.softness + per_variable(state.price / state.room, capped, 1)
        compliance = np.bincount(ramps.row, 1 / curvature, rows) + HARD  # some rows have no ramps
        respond = response(qp, compliance, ramps.pull(alpha, rows), state.w)
        return cls(qp, state, capped, imbalance, curvature, respond)

    def step(self, change_in_products: Array) -> State:
        ramps, state = self.qp.ramps, self.state
        drive = self.imbalance + per_variable(change_in_products / state.room, self.capped, -1)
        w, shift, fitted = self.respond(ramps.pull(drive / self.curvature, len(self.qp.target)))
        alpha = (drive - ramps.sign * fitted[ramps.row]) / self.curvature
        room = np.concatenate([alpha, -alpha[self.capped]])
        return State(room, (change_in_products - state.price * room) / state.room, w, shift)


def per_variable(per_bound: Array, capped: Indices, sign: int) -> Array:
    """Each variable's value at its lower bound, plus sign times that at its cap."""
    count = len(per_bound) - len(capped)
    total = per_bound[:count].copy()
    total[capped] += sign * per_bound[count:]
    return total


def response(qp: RampQP, compliance: Array, pull: Array, w: Array) -> Response:
    """Factorise the Newton system at w and β, where W is the compliance."""
    if qp.shape:
        return _factored_response(qp, compliance, pull, w)
    return _dense_response(qp, compliance, pull, w)


def _dense_response(qp: RampQP, compliance: Array, pull: Array, w: Array) -> Response:
    # (G + W⁻¹)·Δw + Δb = W⁻¹(c + β − w), where β − w is only rounding that must not build up.
    gram, bias = qp.gram, qp.bias_column
    matrix = gram.block(np.arange(len(gram)))
    add_to_diagonal(matrix, 1 / compliance + 1e-14 * gram.diagonal)
    factor = cholesky(matrix)
    per_shift = cholesky_solve(factor, bias)

    def respond(c: Array) -> tuple[Array, float, Array]:
        load = c + pull - w
        change = cholesky_solve(factor, load / compliance)
        shift = inner(bias, change + w) / inner(bias, per_shift) if qp.balanced else 0.0
        change -= shift * per_shift
        return change, shift, (load - change) / compliance

    return respond


def _factored_response(qp: RampQP, compliance: Array, pull: Array, w: Array) -> Response:
    # (I + FᵀWF)·Δw = Fᵀ(c + β) − w. Centring F with the weights W eliminates the bias stably.
    balanced, ridge = qp.balanced, float(not qp.identity_rows)
    full, bias = len(qp.target) - qp.identity_rows, qp.bias_column
    stiffness = inner(compliance, bias * bias)
    means = qp.forces(compliance * bias) / stiffness if balanced else np.zeros(len(w))
    matrix = weighted_square(qp.factor_rows, compliance[:full], means, qp.bias)
    add_to_diagonal(matrix[: qp.identity_rows, : qp.identity_rows], compliance[full:])
    add_to_diagonal(matrix, ridge + 1e-14 * matrix.diagonal())
    triangle = cholesky(matrix)

    def respond(c: Array) -> tuple[Array, float, Array]:
        load = c + pull
        change = cholesky_solve(triangle, qp.forces(load) - means * inner(bias, load) - ridge * w)
        shift = inner(bias, load) / stiffness - inner(means, change) if balanced else 0.0
        return change, shift, qp.values(change) + shift * bias

    return respond
