"""From complete, canonical rows to a kernel, a power of the target, and a certified fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from convexreg.estimators.auto.power import Power
from convexreg.estimators.auto.sizes import Sizes
from convexreg.estimators.auto.transform import choose, hidden_by, powers_for
from convexreg.estimators.svr import SVR
from convexreg.kernels.learned.embedding import fit_embedding, with_effects
from convexreg.kernels.learned.kernel import Learned
from convexreg.kernels.learned.learning import Learner
from convexreg.kernels.learned.likelihood import Block
from convexreg.kernels.learned.screening import Target
from convexreg.numerics.linalg import Array
from convexreg.numerics.rows import Rows
from convexreg.solvers import Solution, solve

_CHOICES_AT = (0.25, 0.6)  # shares of the learning
_OUTLIER_WEIGHT = 1e-9
_MOST_RANK_FITS = 4
_SETTLED = 2e-4  # of the rows, whose verdict may still change


class Fit(NamedTuple):
    solution: Solution
    power: Power
    gross: Array
    left_out: Array
    """Each row's prediction from the others, by a kernel that has learned from them all."""


def fit_rows(
    rows: Rows, categories: Sequence[Sequence[int]], sizes: Sizes, solver: str, tol: float
) -> Fit:
    powers = powers_for(rows.y, rows.weights)
    kernel, power = _learn(rows, categories, powers, sizes)
    weights = rows.weights / rows.weights.mean()
    svr = SVR("squared", C=1 / kernel.noise, epsilon=0, kernel=kernel, rank=sizes.rank)
    if sizes.rank is None:
        points = kernel.embedding(rows.X)
        targets = {power: Target.of(power(rows.y), weights, points) for power in powers}
        power, gross, held_out, _ = choose(Block.of(kernel, points, weights), rows.y, targets)
        solution = solve(svr.model(rows.X, power(rows.y), weights * ~gross), solver, tol=tol)
    else:
        solution, gross, held_out = _fit_with_rank(svr, rows, power, solver, tol)
    power = power.calibrated(rows.y[~gross], weights[~gross], held_out[~gross])
    return Fit(solution, power, gross, power.inverse(held_out))


def _learn(
    rows: Rows, categories: Sequence[Sequence[int]], powers: list[Power], sizes: Sizes
) -> tuple[Learned, Power]:
    """Learn on y itself at first, and then on whichever power is likeliest so far."""
    learner = Learner(len(rows.y), sizes.steps, sizes.block_rows)
    X, y, weights = rows.X[learner.rows], rows.y[learner.rows], rows.weights[learner.rows]
    plain = fit_embedding(X, weights, categories)
    points, judged = plain(X), np.arange(min(len(y), sizes.judged_rows))
    targets = {power: Target.of(power(y), weights, points) for power in powers}
    learner.look_at(with_effects(plain, X, targets[Power()].values, weights), rows.X, rows.weights)
    samples, power = {power: target.of_rows(judged) for power, target in targets.items()}, Power()
    for share in _CHOICES_AT:
        learner.ascend(targets[power], share)
        block = Block.of(learner.kernel, learner.points[judged], learner.weights[judged])
        power = choose(block, y[judged], samples).power
        if share == _CHOICES_AT[0] and power != Power():
            embedding = with_effects(plain, X, targets[power].values, weights)
            learner.look_at(embedding, rows.X, rows.weights)
    learner.ascend(targets[power])
    return learner.kernel, power


def _fit_with_rank(
    svr: SVR, rows: Rows, power: Power, solver: str, tol: float
) -> tuple[Solution, Array, Array]:
    """Fit, find the outliers, and fit again on the same factor without them."""
    y, weights = power(rows.y), rows.weights / rows.weights.mean()
    target, plain = (Target.of(values, weights, rows.X) for values in (y, rows.y))
    model: Any = svr.model(rows.X, np.where(target.wild, target.centre, y), weights)
    inner, found = model.space.rows, target.wild
    # As in generalised cross-validation, every row is given the mean leverage.
    freedom = max(1 - len(model.landmarks.rows) / len(inner.y), 0.5)
    for _ in range(_MOST_RANK_FITS):
        gross = found
        kept = np.bincount(inner.position, weights * np.where(gross, _OUTLIER_WEIGHT, 1))
        solution = solve(replace(model, weights=kept), solver, tol=tol)
        fitted = (inner.y - model.residuals(solution.point))[inner.position]
        held_out = np.where(gross, fitted, y - (y - fitted) / freedom)
        found = target.is_gross((y - held_out) / target.unit)
        found |= hidden_by(power, rows.y, held_out, target, plain, 1.0)
        if np.mean(found != gross) < _SETTLED:
            break
    return solution, gross, held_out
