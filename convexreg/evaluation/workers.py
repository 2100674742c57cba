"""The one way in which work goes to joblib, and so to processes, threads or a Dask cluster."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any, TypeVar

from joblib import effective_n_jobs, parallel_config
from sklearn.utils.parallel import Parallel, delayed

from convexreg.threads import on_main_thread, one_blas_thread

T = TypeVar("T")


def spread(calls: Iterable[Callable[[], T]], n_jobs: int | None, **options: Any) -> Iterable[T]:
    """The result of each call. The options are those of `joblib.Parallel`."""
    run: Any = _as_worker if effective_n_jobs(n_jobs) > 1 else operator.call
    return Parallel(n_jobs, **options)(delayed(run)(call) for call in calls)


def _as_worker(call: Callable[[], T]) -> T:
    # joblib gives each of its own processes a share of the cores. A thread, as in a Dask worker,
    # has no such share. And Dask would send a nested search's tasks back to the busy cluster.
    with nullcontext() if on_main_thread() else one_blas_thread(), parallel_config("sequential"):
        return call()
