"""Smooth losses against cvxpy, expressions against built-in losses, and bounded ones."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
import sympy as sp
from sklearn.metrics.pairwise import rbf_kernel

from benchmarks.inputs import SEED, about, sample
from benchmarks.measure import measure
from benchmarks.peers import best_solver, reaches
from benchmarks.table import Row
from convexreg import SVR
from convexreg.losses import Linex, LogCosh, Loss, Power, Truncated
from convexreg.numerics.linalg import Array, pivoted_cholesky

ROWS = 1000
r = sp.Symbol("r", real=True)
SMOOTH = {
    Linex(): sp.exp(r) - r - 1,
    LogCosh(): sp.log(sp.cosh(r)),
    Power(): abs(r) ** 1.5,
}


def on_a_factor(model: SVR, X: Array, y: Array, solver: str, **options: Any) -> float:
    factor, _ = pivoted_cholesky(rbf_kernel(X, gamma=model.gamma_), 1e-10)
    w, b, residual = cp.Variable(factor.shape[1]), cp.Variable(), cp.Variable(len(y))
    cost = cp.sum_squares(w) / 2 + model.C_ * model.loss_.expression(residual)
    problem = cp.Problem(cp.Minimize(cost), [residual == y - factor @ w - b])
    return problem.solve(solver, **options)


def smooth(loss: Loss, name: str) -> Iterator[Row]:
    X, y = sample(name, ROWS)
    model, own = (SVR(one, epsilon=0) for one in (loss, Loss.from_expression(SMOOTH[loss])))
    ours, task = measure(partial(model.fit, X, y)), f"`{type(loss).__name__}`"
    accurate = reaches(model.certificate_.primal)
    peer = best_solver(partial(on_a_factor, model, X, y), accurate, ["SCS", "CLARABEL"])
    yield Row(task, about(name, X), ours, peer, 20, f"{model.certificate_.iterations} steps")
    from_expression = measure(partial(own.fit, X, y))
    yield Row(
        f"{task} as an expression",
        about(name, X),
        from_expression,
        {"our built-in loss": ours},
        0.67,
    )


def bounded(label: str, loss: Loss | str, name: str, epsilon: float | None) -> Row:
    X, y = sample(name, ROWS)
    y = y + 3 * (np.random.default_rng(SEED).random(ROWS) < 0.3)
    model = SVR(loss, epsilon=epsilon)
    # At the default C, the start is the fit with the absolute loss.
    ours, start = (measure(partial(e.fit, X, y)) for e in (model, SVR(epsilon=epsilon)))
    settings = {} if epsilon is None else {"ε": epsilon}
    remark = f"{model.certificate_.iterations} convex problems"
    return Row(label, about(name, X, **settings), ours, {"our convex start": start}, 0.2, remark)


def rows() -> Iterator[Row]:
    SVR("correntropy").fit(*sample("friedman", ROWS))  # compile outside the timings
    for loss, name in zip(SMOOTH, ("friedman", "deliveries", "concrete"), strict=True):
        yield from smooth(loss, name)
    yield bounded("`Truncated`, squared", "truncated", "sinc", None)
    yield bounded("`Truncated`, absolute", Truncated("absolute"), "deliveries", None)
    for name, epsilon in ("sinc", None), ("deliveries", None), ("sinc", 0), ("concrete", 0):
        yield bounded("`Correntropy`", "correntropy", name, epsilon)
