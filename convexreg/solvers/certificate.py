"""The proof of how near a point is to optimal, recomputed from the data."""

import math
from dataclasses import replace
from typing import Any

from convexreg.models import Bounds, Model
from convexreg.models.bounded import BoundedModel
from convexreg.models.certificate import Certificate


class CertificationError(RuntimeError):
    """No solver came near the optimum. `certificate` is the best attempt's, if there was one."""

    def __init__(self, message: str, certificate: Certificate | None = None) -> None:
        super().__init__(message)
        self.certificate = certificate


class IllPosedError(CertificationError, ValueError):
    """A declared problem is unbounded or infeasible. The message names the cause."""


def certify(
    model: Model, point: Any, tol: float = 1e-6, bounds: Bounds | None = None, **origin: Any
) -> Certificate:
    """Judge a point of the model, whoever found it. `bounds` are its own, if already known."""
    if isinstance(model, BoundedModel):
        tangent = model.tangent(point)
        return stationarity_from(certify(tangent.model, point, tol, **origin), tangent.objective)
    primal, dual, violation, sharper_gap = map(float, bounds or model.bounds(point))
    gap = max(_relative_gap(model, primal, dual, tol), sharper_gap)
    # One absurd target can be nearly all of the objective, and then any fit is within tol of it.
    if (moved := model.winsorised(point)) is not model:
        gap = max(gap, _relative_gap(moved, *moved.bounds(point)[:2], tol))
    left_out = model.landmarks.error if model.landmarks else 0.0
    optimal = gap <= tol and violation <= tol
    return Certificate(
        primal,
        dual,
        gap,
        violation,
        optimal,
        approximation_error=left_out,
        **origin,
    )


def stationarity_from(tangent: Certificate, objective: float) -> Certificate:
    """A bounded model's certificate, which claims no bound, from that of its convex tangent."""
    return replace(
        tangent,
        primal=objective,
        dual=-math.inf,
        gap=math.inf,
        optimal=False,
        bound="none",
        stationarity=tangent.gap,
        stationary=tangent.optimal,
    )


def _relative_gap(model: Model, primal: float, dual: float, tol: float) -> float:
    # A dual above the primal is as much a sign of trouble as one below it.
    difference, scale = abs(primal - dual), abs(primal)
    if difference > tol * scale:
        scale = max(scale, model.negligible * model.constant_objective())
    if difference == 0:
        return 0.0
    return float(difference / scale) if scale > 0 and math.isfinite(difference) else math.inf
