"""The native solver of the constrained SVR."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from convexreg.kernels.gram import DenseGram, FactoredGram
from convexreg.losses.branches import moderated
from convexreg.models.svr.base import SVRPoint
from convexreg.models.svr.constrained import ConstrainedSVRModel
from convexreg.numerics import thresholds
from convexreg.numerics.linalg import inner, product
from convexreg.solvers.curves.interior import curved_interior_point
from convexreg.solvers.ramp_qp.condensing import Solver, factored_points, ridge_solver
from convexreg.solvers.ramp_qp.interior import interior_point
from convexreg.solvers.ramp_qp.iterate import Iterate
from convexreg.solvers.ramp_qp.problem import RampQP
from convexreg.solvers.routes import Route, always


def constrained_points(
    model: ConstrainedSVRModel, tol: float, start: Any
) -> Iterator[tuple[SVRPoint, int]]:
    """The problem on the features, with a price on violations that rises until none is left."""
    rows, iterations = len(model.weights), 0
    if model.constant_objective() == 0:  # a constant fits, if the constraints let it
        b = model.ramps.best_shift(model.y)
        nothing = np.zeros(len(model.ramps_with_walls))
        yield SVRPoint(model.space.from_pull(model.pull(nothing)), b, nothing), 0
    # A price far above the need costs digits, so start below what all rows together could exert.
    reach = np.abs(model.targets).max() + model.spread
    excess = moderated(model.ramps.slopes, np.full(len(model.ramps), reach))
    force = model.ramps.slopes(excess).sum() + rows * reach
    for factor in (0.3, 1e-2, 1e1, 1e3, 1e5, 1e8):
        for found in _penalised(model, factor * force, tol / 1000):
            iterations += found.iterations
            alpha = np.concatenate([found.alpha, found.extra_alpha])
            point = SVRPoint(model.space.from_features(found.w), found.shift, alpha)
            yield model.sparser(point), iterations
            yield point, iterations


def _penalised(model: ConstrainedSVRModel, price: float, tol: float) -> Iterator[Iterate]:
    def solve(method: Solver, qp: RampQP, tol: float) -> Iterate:
        whole = _with_walls(model, qp, price)
        found = method(whole, tol)
        residual = whole.target - whole.values(found.w) - whole.moved_by(found.shift)
        penalty = inner(found.w, found.w) / 2 + whole.ramps.terms(residual)[len(qp.ramps) :].sum()
        alpha, on_walls = np.split(found.alpha, [len(qp.ramps)])
        return found._replace(alpha=alpha, penalty=penalty, extra_alpha=on_walls)

    method = _for_ramps if model.ramps.is_quadratic else curved_interior_point
    features = model.space.features[: len(model.y)]
    return factored_points(features, model.y, model.ramps, partial(solve, method), tol)


def _for_ramps(qp: RampQP, tol: float) -> Iterate:
    """A wide factor is multiplied out once, where each step would otherwise square it."""
    if not qp.gram.is_narrow and not thresholds.suits_multipliers(*qp.factor.shape):
        found = interior_point(replace(qp, gram=DenseGram(qp.gram.dense)), 10 * tol)
        if found.converged:
            return found._replace(w=qp.forces(found.w))
    return ridge_solver(1.0)(qp, tol)


def _with_walls(model: ConstrainedSVRModel, qp: RampQP, cap: float) -> RampQP:
    """A problem on the features, with the constraints as further rows."""
    count = len(model.y)
    lines = product(model.limits.matrix, model.space.features[count:])
    return RampQP(
        FactoredGram(np.vstack([qp.factor, lines])),
        np.concatenate([qp.target, model.targets[count:]]),
        qp.ramps + model.walls(cap).moved_down(len(qp.target)),
        balanced=True,
        bias=np.concatenate([qp.bias_column, model.bias[count:]]),
    )


def _conic(model: ConstrainedSVRModel, tol: float, start: Any) -> Iterator[tuple[SVRPoint, int]]:
    from convexreg.solvers.conic import built_in  # it loads cvxpy

    return built_in.constrained_points(model, tol)


# The first makes use of what the loss is, and takes a half to a tenth of the second's time.
ROUTES = (
    Route("exact penalty", always, constrained_points),
    Route("conic interior point", always, _conic),
)
