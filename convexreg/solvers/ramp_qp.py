"""The native solver of the ramp QP: coordinate ascent, Newton on the face, then interior point."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from convexreg.gram import LARGEST_EXPANDED, FactoredGram
from convexreg.linalg import Array, Indices, inner
from convexreg.models.ramp_qp import RampQP
from convexreg.ramps import Ramps
from convexreg.solvers.coordinate import sweep
from convexreg.solvers.face import solve_face
from convexreg.solvers.interior import interior_point
from convexreg.solvers.iterate import Iterate

_ROUNDS = 30


def solve_ramp_qp(qp: RampQP, tol: float, start: Array | None = None) -> Iterate:
    """A point with a gap within tol, or the best that was found."""
    if not len(qp.ramps):
        return Iterate(np.zeros(0), 0, converged=True)
    if isinstance(qp.gram, FactoredGram) and len(qp.target) > LARGEST_EXPANDED:
        return interior_point(qp, tol)
    first = _ascend(qp, tol, start)
    if first.converged:
        return first
    second = interior_point(qp, tol)
    return second._replace(iterations=first.iterations + second.iterations)


def corrected(qp: RampQP, alpha: Array, residual: Array, tol: float, shift: float = 0.0) -> RampQP:
    """The problem to solve next if α was right for qp, but the model's true residuals differ.

    A large C magnifies any rounding that carries a residual past a hinge. So the target takes in
    the error seen, and the hinges move inwards by as much as a tenth of the tolerance can pay for.
    """
    fitted = qp.gram.times(pull := qp.ramps.pull(alpha, len(residual)))
    objective = qp.constant + 0.5 * inner(pull, fitted) + qp.ramps.value(residual - shift)
    margin = 0.1 * tol * objective / alpha.sum() if alpha.any() else 0.0
    ramps = replace(qp.ramps, start=qp.ramps.start - margin)
    return replace(qp, target=residual + fitted, ramps=ramps)


def solve_stack(qp: RampQP, tol: float, start: Array | None) -> tuple[Array, Indices]:
    """α and the iterations for a stack of problems without an equality, each from the last."""
    answers = np.zeros(qp.ramps.cap.shape)
    sweeps = np.zeros(len(answers), np.intp)
    done = 0
    while done < len(answers):
        alpha, residual = _warm(replace(qp, ramps=qp.ramps[done]), start)
        rest = slice(done, None)
        done += _sweep(qp, qp.ramps[rest], alpha, residual, tol, answers[rest], sweeps[rest])
        if done < len(answers):
            found = solve_ramp_qp(replace(qp, ramps=qp.ramps[done]), tol, alpha)
            answers[done] = start = found.alpha
            sweeps[done] += found.iterations
            done += 1
    return answers, sweeps


def _ascend(qp: RampQP, tol: float, start: Array | None) -> Iterate:
    alpha, residual = _warm(qp, start)
    sweeps = np.zeros(1, np.intp)
    for _ in range(_ROUNDS):
        if _sweep(qp, qp.ramps[None], alpha, residual, tol, alpha[None], sweeps):
            return Iterate(alpha, int(sweeps[0]), converged=True)
        solve_face(qp.gram, qp.ramps, alpha, residual, balanced=False)
        alpha, residual = _warm(qp, alpha)
    return Iterate(alpha, int(sweeps[0]), converged=False)


def _warm(qp: RampQP, start: Array | None) -> tuple[Array, Array]:
    """A feasible α near the start, and its residual."""
    if start is None or len(start) != len(qp.ramps):
        return np.zeros(len(qp.ramps)), qp.target.copy()
    alpha = qp.ramps.clip(start)
    return alpha, qp.target - qp.gram.times(qp.ramps.pull(alpha, len(qp.target)))


def _sweep(
    qp: RampQP,
    stack: Ramps,
    alpha: Array,
    residual: Array,
    tol: float,
    answers: Array,
    sweeps: Indices,
) -> int:
    # A round of sweeps should cost about as much as the Newton step that follows it.
    limit = 10 + 10_000 // len(qp.target)
    state = alpha, residual, float(qp.constant), tol, limit
    return sweep(qp.gram.dense, qp.target, *stack.arrays, *state, answers, sweeps)
