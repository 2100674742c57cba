"""One solver on one problem, in a process that may crash or be stopped."""

import math
import os
import time
import warnings
from concurrent.futures import TimeoutError
from dataclasses import dataclass, replace
from typing import NamedTuple

from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.process_executor import BrokenProcessPool

from convexreg.losses.branches import NoAtomsError
from convexreg.models import Model
from convexreg.solvers import CertificationError, certify, solve
from convexreg.solvers.cvxpy_adapter import NotApplicable, SolverFailure, run_solver

# Of a solver's own stopping rule, beside the gap that is asked of it.
_MARGIN = 1e-2


class Task(NamedTuple):
    """What is asked: a named problem, a solver, the form it gets and the gap to reach."""

    problem: str
    solver: str
    form: str
    """One of "primal" and "dual", or "both" for the native solver, which has no choice."""
    tol: float


@dataclass(frozen=True)
class Run:
    """A task and what came of it: a row of `SolverComparison.table`."""

    problem: str
    solver: str
    form: str
    tol: float
    status: str = ""
    """The solver's own word, or "time limit", "crashed", "failed" or "not applicable"."""
    compile_seconds: float = math.nan
    solve_seconds: float = math.nan
    gap: float = math.nan
    """Recomputed from the data."""

    @property
    def claimed(self) -> bool:
        """Whether the solver said that it had reached the optimum."""
        return self.status == "optimal"

    @property
    def solved(self) -> bool:
        """Whether the recomputed gap is within `tol`."""
        return self.gap <= self.tol


class Runner:
    """A worker process, replaced whenever a solver takes it down or outstays the limit."""

    def __init__(self, time_limit: float) -> None:
        self.time_limit = time_limit
        self._pool: ProcessPoolExecutor | None = None

    def run(self, model: Model, task: Task) -> Run:
        """Run the task in the worker. A crash or a timeout is a status, and not an error."""
        if self._pool is None:
            self._pool = ProcessPoolExecutor(1, initializer=_prepare_worker)
            self._pool.submit(int).result()  # starting up is not the solver's time
        # Beyond the solver's own limit, allow for cvxpy's compiling, or for numba's.
        patience = 2 * self.time_limit + (30 if task.solver == "native" else 2)
        try:
            # A first native run loads numba's code. The worker gets a new copy of the model each
            # time, so the second finds none of the factors that the first cached.
            for _ in range(2 if task.solver == "native" else 1):
                run = self._pool.submit(run_task, model, task, self.time_limit).result(patience)
        except (TimeoutError, BrokenProcessPool) as error:
            self.close()
            return Run(*task, "time limit" if isinstance(error, TimeoutError) else "crashed")
        late = run.solve_seconds > self.time_limit
        return replace(run, status="time limit", gap=math.nan) if late else run

    def close(self) -> None:
        """Stop the worker; the next run starts another."""
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None


def _prepare_worker() -> None:
    import cvxpy as cp

    # Solvers print their complaints from compiled code, into the user's table.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    warnings.simplefilter("ignore")
    cp.Problem(cp.Minimize(cp.sum_squares(cp.Variable(2)))).solve(cp.CLARABEL)


def run_task(model: Model, task: Task, time_limit: float) -> Run:
    """Solve in this process, and recompute the gap from the data."""
    try:
        return _native(model, task) if task.solver == "native" else _cvxpy(model, task, time_limit)
    except NotApplicable, NoAtomsError:
        return Run(*task, "not applicable")
    except SolverFailure:
        return Run(*task, "failed")
    except Exception:
        return Run(*task, "crashed")


def _native(model: Model, task: Task) -> Run:
    try:
        certificate = solve(model, "native", tol=task.tol).certificate
    except CertificationError as error:
        if error.certificate is None:
            raise SolverFailure from error
        certificate = error.certificate
    status = "optimal" if certificate.optimal else "inaccurate"
    status = "stationary" if certificate.stationary else status
    return Run(*task, status, 0.0, certificate.seconds, certificate.error)


def _cvxpy(model: Model, task: Task, time_limit: float) -> Run:
    began = time.perf_counter()
    standard, restore = model.standardised()
    problems = standard.problems(task.form)
    seconds = sum(run_solver(one, task.solver, _MARGIN * task.tol, time_limit) for one in problems)
    compiling = time.perf_counter() - began - seconds
    point = restore(standard.read(*problems))
    gap = min(certify(model, one, task.tol).error for one in (point, model.sparser(point)))
    return Run(*task, problems[-1].status, compiling, seconds, gap)
