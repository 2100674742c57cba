"""The native solver of SVR with a plain squared loss, which is a linear system."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, cast

import numpy as np
from scipy.linalg import solve_triangular

from convexreg.kernels.gram import DenseGram, FactoredGram
from convexreg.models import Bounds
from convexreg.models.svr.base import SVRPoint
from convexreg.models.svr.l2 import SVRModel
from convexreg.numerics import thresholds
from convexreg.numerics.linalg import (
    Array,
    add_to_diagonal,
    cholesky,
    cholesky_solve,
    inner,
    range_unit,
)
from convexreg.solvers.routes import Points
from convexreg.solvers.svr.bordered import Bordered, pulls_along_path

_SINGLE_ERROR = 1e-7


def normal_equations(model: Any, tol: float, start: Any) -> Points:
    with suppress(np.linalg.LinAlgError):  # C is so large that the features' rounding shows
        system = _NormalEquations.of(model, model.compliance)
        yield system.optimum(system.factor()), 1


def bordered_system(model: Any, tol: float, start: Any) -> Points:
    with suppress(np.linalg.LinAlgError):  # C is so large that K's rounding shows
        yield from _bordered(model, model.compliance)


class _NormalEquations(NamedTuple):
    """Ridge regression on explicit features, for any multiple of one compliance."""

    model: SVRModel
    compliance: Array
    means: Array
    square: Array
    right: Array

    @classmethod
    def of(cls, model: SVRModel, compliance: Array) -> _NormalEquations:
        gram, weights = cast(FactoredGram, model.space.gram), 1 / compliance
        centred = model.targets - np.average(model.targets, weights=weights)
        return cls(model, compliance, *gram.moments(weights, centred))

    def factor(self, multiple: float = 1.0) -> Array:
        matrix = self.square.copy("F")
        add_to_diagonal(matrix, multiple)
        return cholesky(matrix)

    def point(self, model: SVRModel, w: Array, values: Array) -> SVRPoint:
        b = float(np.average(model.targets - values, weights=1 / self.compliance))
        return SVRPoint(w, b, model.ramps.slopes(model.ramps.excess(model.targets - values - b)))

    def optimum(self, factor: Array) -> SVRPoint:
        w = cholesky_solve(factor, self.right)
        return self.point(self.model, w, self.model.space.values(w))


def fit_with_leverage(model: SVRModel, compliance: Array) -> tuple[SVRPoint, Array, Array]:
    """The optimum, its residuals, and 1 − ∂fᵢ/∂yᵢ, from which leave-one-out errors follow."""
    if model.space.gram.is_narrow:
        normal = _NormalEquations.of(model, compliance)
        point = normal.optimum(factor := normal.factor())
        centred = model.space.features - normal.means
        leverage = (solve_triangular(factor, centred.T, lower=True) ** 2).sum(axis=0) / compliance
        leverage += 1 / compliance / (1 / compliance).sum()
        return point, model.residuals(point), 1 - leverage
    with model.space.gram.scratch() as matrix:
        system = Bordered.factorise(matrix, compliance)
        (pull, b), diagonal = system.solve(model.targets), system.diagonal()
    return _point(model, pull, b), compliance * pull, compliance * diagonal


def _bordered(model: SVRModel, compliance: Array) -> Points:
    gram, everything = model.space.gram, np.arange(len(compliance))
    # Single precision halves the time. Its errors in K must be small beside λ, or made so.
    least = _SINGLE_ERROR * len(gram)
    worthwhile = (
        len(gram) >= thresholds.FEWEST_SINGLE_CHOLESKY_ROWS and np.mean(least / compliance) < 1
    )
    if worthwhile and gram.rough is not gram:
        with suppress(np.linalg.LinAlgError):
            near = np.maximum(compliance, least)
            yield from _refined(model, compliance, gram.rough.block(everything), near)
    elif isinstance(gram, DenseGram) and gram.owned:  # refining would need K beside its factor
        with gram.scratch() as matrix:
            pull, b = Bordered.factorise(matrix, compliance).solve(model.targets)
        del matrix
        yield _point(model, pull, b), 1
    yield from _refined(model, compliance, gram.block(everything), compliance)


def _refined(model: SVRModel, compliance: Array, matrix: Array, near: Array) -> Points:
    """Conjugate gradients on the plane Σβ = 0, preconditioned with the matrix + diag(near)."""
    system, gram = Bordered.factorise(matrix, near), model.space.gram
    unit = range_unit(model.targets)  # the test below takes y to the fourth power
    targets = model.targets / unit
    pull, b = system.solve(targets)
    residual = targets - gram.times(pull) - compliance * pull
    last = objective = inner(pull, targets)
    direction, points = np.zeros(len(pull)), 0
    for solves in range(2, thresholds.MOST_REFINING_SOLVES):
        change, shift = system.solve(residual - b)
        b += shift
        energy = inner(change, residual - b)
        # The error after this step should shrink by as much again. Rounding may stop it sooner.
        if not energy**2 > 1e-11 * last * objective or solves > thresholds.MOST_REFINING_SOLVES - 4:
            yield _point(model, unit * (pull + change), unit * b), solves
            if (points := points + 1) == thresholds.CORRECTIONS or not energy > 0:
                return
        direction, last = change + energy / last * direction, energy
        response = gram.times(direction) + compliance * direction
        length = energy / inner(direction, response)
        pull, residual = pull + length * direction, residual - length * response


def _point(model: SVRModel, pull: Array, b: float) -> SVRPoint:
    alpha = np.maximum(model.ramps.sign * pull[model.ramps.row], 0)
    return SVRPoint(model.space.from_pull(pull), float(b), alpha)


def solve_path(
    models: Sequence[SVRModel], tol: float, start: Any
) -> list[tuple[SVRPoint, Bounds, int]]:
    """Models that differ only in C."""
    first = models[0]
    compliances: list[Any] = [model.compliance for model in models]
    multiples = [compliance[0] / compliances[0][0] for compliance in compliances]
    if first.space.gram.is_narrow:
        return _ridge_stack(models, _NormalEquations.of(first, compliances[0]), multiples)
    gram = first.space.gram
    try:
        # Scores converge as the root of the gap, and further digits are cheap.
        pulls, solves = pulls_along_path(gram, first.targets, compliances[0], multiples, tol / 100)
    except np.linalg.LinAlgError:  # each model then fails its certificate, and is solved alone
        pulls, solves = np.zeros((len(gram), len(models))), 0
    found = []
    for model, pull, values in zip(models, pulls.T, gram.times(pulls).T, strict=True):
        b = np.average(first.targets - values, weights=1 / compliances[0])
        point = _point(model, pull.copy(), b)
        found.append((point, model.bounds(point, values), solves))
    return found


def _ridge_stack(
    models: Sequence[SVRModel], system: _NormalEquations, multiples: Sequence[float]
) -> list[tuple[SVRPoint, Bounds, int]]:
    found = []
    for model, multiple in zip(models, multiples, strict=True):
        w = np.zeros(len(system.right))  # fails its certificate, and is then solved alone
        with suppress(np.linalg.LinAlgError):
            w = cholesky_solve(system.factor(multiple), system.right)
        point = system.point(model, w, values := model.space.values(w))
        found.append((point, model.bounds(point, values), 1))
    return found
