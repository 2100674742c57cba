"""Solve the matched functions of a declared model by the methods of SVR and twin SVR."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from convexreg.losses import Absolute
from convexreg.losses.ramps import Ramps
from convexreg.models.declared.model import DeclaredModel
from convexreg.models.declared.point import DeclaredPoint
from convexreg.models.svr.base import SVRPoint
from convexreg.models.svr.l2 import SVRModel
from convexreg.models.svr.spaces import CoefficientSpace, FeatureSpace
from convexreg.models.twin.model import weighted_root
from convexreg.models.twin.side import Side
from convexreg.models.twin.smoother import Design
from convexreg.numerics import memory
from convexreg.numerics.bulk import bulk_of
from convexreg.numerics.linalg import Array, inner, product, strips, subtract_from_rows
from convexreg.solvers.conic.matching import Match
from convexreg.solvers.conic.tube import Fit, with_best_tube
from convexreg.solvers.routes import attempts, first_within
from convexreg.solvers.svr import routes as svr
from convexreg.solvers.twin.routes import side_points


class Method(NamedTuple):
    target: Array
    solve: Callable[[Ramps, Fit | None, float], Fit]
    """Takes the hinges as a loss of target − F, a start and a tolerance."""
    recover: Callable[[Fit], tuple[Array, Array | None, Array | None]]
    """The product's argument a, and for a factored K also Lᵀa and its multiplier."""


def handed_over(
    model: DeclaredModel, found: list[Match], tol: float, starts: Any
) -> tuple[DeclaredPoint, int]:
    form, shared = model.form, dict[str, Any]()
    fits, halves, slopes = list[Fit](), list[Any](), list[Any]()
    x, z = np.zeros(form.columns), np.zeros(form.rows.size)
    usable = isinstance(starts, list) and len(starts) == len(found)
    for match, start in zip(found, starts if usable else [None] * len(found), strict=True):
        one, hinges, squares = match.product, match.hinges, match.squares
        method = _twin_side(model, match, shared) if len(squares.rows) else _svr(model, match)
        ramps = match.ramps(form, method.target)
        start = start if start and start.alpha.shape == ramps.cap.shape else None
        if match.tube is None:
            fit = method.solve(ramps, start, tol)
        else:
            scale = (
                bulk_of(method.target, np.ones(len(method.target))).spread
            ) / match.widths.mean()
            fit = with_best_tube(
                method.solve, ramps, match.widths, form.c[match.tube], scale, start, tol
            )
            x[match.tube] = fit.epsilon
        a, half, slope = method.recover(fit)
        x[one.argument.columns] = (a - one.argument.offset) / one.argument.entries
        x[one.output] = one.matrix.times(a) if half is None else product(one.matrix.factor, half)
        x[match.bias], z[hinges.rows] = fit.b, fit.alpha / np.abs(hinges.slope)
        if len(match.gives):  # from the residuals, where the cost is first order in any error
            force = ramps.slopes(-form.rows.at(x)[hinges.rows] / np.abs(hinges.slope))
            pull = force * match.give_entries / np.abs(hinges.slope)
            np.add.at(x, match.gives, pull / form.ridge[match.gives])
        if len(squares.rows):
            z[squares.rows] = (fit.force - ramps.pull(fit.alpha, len(a))) / squares.slope
        fits, halves, slopes = [*fits, fit], [*halves, half], [*slopes, slope]
    shortfall = -form.rows.at(x)
    for match in found:
        np.maximum.at(x, match.slacks, shortfall[match.hinges.rows] / match.slack_entries)
    point = DeclaredPoint(x, z, tuple(halves), tuple(slopes), resume=fits)
    return point, sum(int(fit.iterations) for fit in fits)


@dataclass(frozen=True, eq=False)
class _GivenSVR(SVRModel):
    """An SVR whose loss is given row by row."""

    given: Ramps = field(kw_only=True)

    @cached_property
    def ramps(self) -> Ramps:
        return self.given


def _svr(model: DeclaredModel, match: Match) -> Method:
    K, penalty, rows = match.product.matrix, match.product.penalty, model.rows
    kernel, (_, at, _, level) = model.kernels[0].kernel, match.hinges
    space: Any = CoefficientSpace(rows, kernel, K.gram)
    if K.is_factored:
        space = FeatureSpace(rows, kernel, K.gram, np.zeros(K.factor.shape[1]))
    counts = np.bincount(at, minlength=len(K))
    middle = float(np.median(level))
    y = np.bincount(at, level - middle, len(K)) / np.maximum(counts, 1)

    def solve(ramps: Ramps, start: Fit | None, tol: float) -> Fit:
        scaled = ramps.in_units(1.0, penalty)
        own = _GivenSVR(
            space, Absolute(), 1.0, 0.0, rows.weights, moved_y=y, given=scaled
        ).winsorised()

        def values(w: Array) -> Array:
            return space.values(w) if K.is_factored else K.times(w)

        def gap(point: SVRPoint) -> float:
            primal, dual, *_ = own.bounds(point, values(point.w))
            return abs(primal - dual) / (primal + 1e-300)

        near = start and SVRPoint(start.w, start.b, start.alpha / penalty)
        found = ((one.point, one.iterations) for one in attempts(svr.ROUTES, own, tol, near))
        (w, b, alpha), steps = first_within(found, gap, tol)
        alpha = penalty * scaled.feasible(alpha)
        return Fit(w, b + middle, alpha, np.zeros(0), own.y - values(w) - b, iterations=steps)

    def recover(fit: Fit) -> tuple[Array, Array | None, None]:
        if not K.is_factored:
            return fit.w, None, None
        a = np.bincount(at, np.sign(match.hinges.slope) * fit.alpha, len(K)) / penalty
        return a + K.coefficients(fit.w - product(a, K.factor)), fit.w, None

    return Method(y + middle, solve, recover)


def _twin_side(model: DeclaredModel, match: Match, shared: dict[str, Any]) -> Method:
    """The features are scaled to a ridge of 1. A further row of zeros penalises b."""
    one, form, K, y = match.product, model.form, match.product.matrix, match.squares.level
    weights = match.squares.slope**2 / form.softness[match.squares.rows]
    if bias_ridge := form.ridge[match.bias]:
        weights = np.append(weights, bias_ridge)
    give = (
        np.zeros(0)
        if one.is_function
        else one.argument.entries**2 / form.ridge[one.argument.columns]
    )
    key = [id(K), one.penalty, give, weights, y]
    if not (shared and all(np.array_equal(*pair) for pair in zip(key, shared["key"], strict=True))):
        shared.clear()  # the other function's matrices go first
        features, root = _features(K, one.penalty, give, len(weights))
        shares = weights / weights.sum()
        targets = np.pad(y, (0, len(weights) - len(y)))
        means, mean = product(shares, features), inner(shares, targets)
        subtract_from_rows(features, means)
        smoother = Design(features, targets - mean, weights).smoother(1.0)
        shared.update(key=key, parts=(smoother, root, means, mean))
    smoother, root, means, mean = shared["parts"]

    def solve(ramps: Ramps, start: Fit | None, tol: float) -> Fit:
        side = Side(smoother, ramps, 0.0)
        point, steps = first_within(side_points(side, tol, start and start.alpha), side.gap, tol)
        b, residual = point.b + mean - inner(point.w, means), side.residual(point)[: len(y)]
        return Fit(point.w, b, point.alpha, point.force[: len(y)], residual, iterations=steps)

    def recover(fit: Fit) -> tuple[Array, Array | None, Array | None]:
        if one.is_function:
            a, half = fit.force / one.penalty, fit.w / one.penalty**0.5
            return (
                a + K.coefficients(half - product(a, K.factor)),
                half if K.is_factored else None,
                None,
            )
        if not K.is_factored:
            return np.sqrt(give) * fit.w[: len(y)], None, None
        slope = solve_triangular(root, fit.w, trans="T", lower=True)
        return give * product(K.factor, slope), product(root, fit.w), -slope

    return Method(y, solve, recover)


def _features(K: Any, penalty: float, give: Array, rows: int) -> tuple[Array, Any]:
    """Φ for which Ka = Φw and the penalty is ½‖w‖². With a factored K, also R in Φ = LR."""
    count, root = len(K), None
    if not (penalty or K.is_factored):
        memory.require(4 * count**2, count, factors=4)
        features = np.zeros((rows, rows))  # square, or G would come from an SVD
        np.multiply(K.value, np.sqrt(give), out=features[:count, :count])
        return features, root
    memory.require(K.factor.size, count, "A fit")
    features = np.zeros((rows, K.factor.shape[1]))
    root = None if penalty else weighted_root(K.factor, give)
    for strip in strips(count, features.shape[1], 1 << 18):
        lines = K.factor[strip]
        features[:count][strip] = lines / penalty**0.5 if root is None else product(lines, root)
    return features, root
