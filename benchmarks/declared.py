"""The models that have no peer but a generic solver, against the same problem in cvxpy."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
import sympy as sp
from sklearn.metrics.pairwise import rbf_kernel

from benchmarks.inputs import about, sample
from benchmarks.measure import measure
from benchmarks.peers import best_solver, reaches
from benchmarks.table import Row
from convexreg import PDISVR, SVR, TwinSVR
from convexreg.losses import Huber, Loss
from convexreg.numerics.linalg import Array

r = sp.Symbol("r", real=True)
HUBER = sp.Piecewise((r**2 / 2, abs(r) <= 0.5), (abs(r) / 2 - 0.125, True))
SIX_PIECES = sp.Piecewise(
    (-r - 0.375, r < -1), (r**2 / 2 + 0.125, r < -0.5), (-r / 2, r < 0),
    (r**2, r < 0.25), (r - 0.1875, r < 1), (2 * r - 1.1875, True),
)  # fmt: skip


def lp_by_hand(model: Any, X: Array, y: Array, solver: str, **options: Any) -> float:
    scale = getattr(model, "weights_", np.ones(len(y)))
    w, b, residual = cp.Variable(len(y)), cp.Variable(), cp.Variable(len(y))
    loss = cp.sum(cp.pos(cp.multiply(scale, cp.abs(residual)) - model.epsilon_))
    fit = residual == y - rbf_kernel(X, gamma=model.gamma) @ w - b
    return cp.Problem(cp.Minimize(cp.norm1(w) + model.C_ * loss), [fit]).solve(solver, **options)


def linear_program(family: Any, name: str, count: int, C: float) -> Row:
    X, y = sample(name, count)
    model = family(C=C, gamma=1 / X.shape[1], penalty="l1")
    ours = measure(partial(model.fit, X, y), 1.5)
    solve, optimum = partial(lp_by_hand, model, X, y), model.certificate_.primal
    peer = best_solver(solve, reaches(optimum), ["CLARABEL", "HIGHS"])
    task, target = f"`{family.__name__}.fit`, l1", 40 if count == 1000 else 2
    return Row(task, about(name, X, C=C), ours, peer, target, f"{len(model.support_)} support rows")


def against_its_dual(task: str, model: Any, name: str, count: int, target: float = 2) -> Row:
    X, y = sample(name, count)
    ours = measure(partial(model.fit, X, y))

    def solve(solver: str, **options: Any) -> float:
        return model.dual(X, y).solve(solver, **options)

    solvers = ["OSQP", "SCS", "PIQP", "CLARABEL", "HIGHS"]
    peer = best_solver(solve, reaches(model.certificate_.primal), solvers)
    return Row(task, about(name, X), ours, peer, target)


def own_huber(family: Any) -> Row:
    X, y = sample("concrete", 1000)
    losses = Loss.from_expression(HUBER), Huber(0.5)
    own, built_in = (measure(partial(family(loss).fit, X, y)) for loss in losses)
    task = f"`{family.__name__}.fit`, Huber as an expression"
    return Row(task, about("concrete", X), own, {"our built-in loss": built_in}, 0.9)


def rows() -> Iterator[Row]:
    for family in SVR, TwinSVR, PDISVR:  # compile outside the timings
        family().fit(*sample("friedman", 800))
    yield linear_program(PDISVR, "bodyfat", 252, 1)
    for family, name, C in (
        (PDISVR, "concrete", 1),
        (PDISVR, "ames", 100),
        (SVR, "txhousing", 1),
        (SVR, "concrete", 100),
        (SVR, "friedman", 4),
        (SVR, "friedman", 100),
    ):
        yield linear_program(family, name, 1000, C)
    for family in SVR, TwinSVR:
        yield own_huber(family)
        model = family(Loss.from_expression(SIX_PIECES))
        yield against_its_dual(f"`{family.__name__}.fit`, six pieces", model, "concrete", 1000, 10)
    grid = np.linspace(-3, 0, 30)[:, None]
    rising = SVR(gamma=1.0, constraints=lambda f: [cp.diff(f(grid)) >= 0])
    for count in 150, 1500:
        yield against_its_dual("`SVR.fit`, 29 constraints", rising, "waves-1", count, 3)
    # Strength rises with cement, the first input, with the others at their means.
    line = np.linspace(-2, 2, 30)[:, None] * np.eye(8)[0]
    stronger = SVR(constraints=lambda f: [cp.diff(f(line)) >= 0])
    for count in 200, 1000:
        yield against_its_dual("`SVR.fit`, 29 constraints", stronger, "concrete", count, 3)
    for name, count in ("bodyfat", 252), ("concrete", 700):
        yield against_its_dual(
            "`TwinSVR.fit`, Huber fit term", TwinSVR(fit_loss="huber"), name, count
        )
    yield against_its_dual(
        "`SVR.fit`, even, quantile", SVR("pinball", symmetry="even"), "waves-1", 1000
    )
