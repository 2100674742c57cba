"""Robust quadratic regression against its batched SDP, and its growth with the rows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from benchmarks.inputs import about, saddle, sample
from benchmarks.measure import measure
from benchmarks.peers import best_solver
from benchmarks.table import Row
from convexreg import EnergyGrowthRegressor, RobustQuadraticRegressor
from convexreg.datasets import load_dataset
from convexreg.numerics.linalg import Array

NORMS = (1, 2, "inf")


def robust(norm: Any) -> RobustQuadraticRegressor:
    return RobustQuadraticRegressor(norm, x_error=0.1, y_error=0.1, solver="native")


def against_the_sdp(estimator: Any, name: str, X: Array, y: Array) -> Row:
    """The peer has to come within 1e-6 of the optimum, which it need not prove."""
    ours, model = measure(partial(estimator.fit, X, y)), estimator.model(X, y)

    def solve(solver: str, **options: Any) -> Array | None:
        problem = model.standardised()[0].primal()
        loose = {"tol_gap_rel": 3e-7, "tol_gap_abs": 1e-9} if solver == "CLARABEL" else {}
        problem.solve(solver, canon_backend="SCIPY", **options, **loose)
        return problem.var_dict["theta"].value

    def is_accurate(theta: Array | None) -> bool:
        most = estimator.certificate_.primal * (1 + 1e-6)
        return theta is not None and model.objective(theta) <= most

    peer = best_solver(solve, is_accurate, ["CLARABEL", "SCS"])
    task, target = f"`{type(estimator).__name__}.fit`", 2 if len(y) >= 1000 else 1
    return Row(task, about(name, X, norm=estimator.norm), ours, peer, target)


def growth() -> Iterator[Row]:
    last = None
    for count in 10_000, 100_000, 1_000_000:
        X, y = saddle(count, 5)
        run = measure(partial(robust(2).fit, X, y), 1)
        remark = ""
        if last:
            time, memory = run.seconds / last.seconds, run.megabytes / last.megabytes
            remark = f"{time:.1f} times the time above, {memory:.1f} times the memory"
        yield Row(
            "`RobustQuadraticRegressor.fit`",
            about("saddle", X, norm=2),
            last := run,
            remark=remark,
        )


def rows() -> Iterator[Row]:
    for norm in NORMS:  # compile outside the timings
        robust(norm).fit(*saddle(50, 1))
    usa = load_dataset("energy-usa")
    yield against_the_sdp(EnergyGrowthRegressor(), "energy-usa", usa.X.to_numpy(), usa.y.to_numpy())
    yield against_the_sdp(robust(2), "concrete", *sample("concrete", 300))
    for count, columns in (50, 1), (1000, 3):
        for norm in NORMS:
            yield against_the_sdp(robust(norm), "saddle", *saddle(count, columns))
    # The peer takes minutes on each of these.
    yield against_the_sdp(robust(2), "saddle", *saddle(1000, 8))
    yield against_the_sdp(robust("inf"), "saddle", *saddle(3000, 5))
    yield from growth()
