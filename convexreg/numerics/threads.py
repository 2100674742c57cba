"""How many threads compiled code may use. Our own loops take no more than BLAS may."""

import ctypes
import os
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from functools import cache, lru_cache, partial
from typing import Any

import numba
from threadpoolctl import ThreadpoolController

from convexreg.numerics import thresholds


def blas_threads_for(rows: float) -> AbstractContextManager[Any]:
    """Hold BLAS to one thread while it works on matrices of few rows.

    There more threads gain little, and on a busy machine they wait for each other, which makes a
    search ten times as slow. The limit is the whole process's, so only the main thread sets it.
    """
    return (
        one_blas_thread()
        if rows < thresholds.FEWEST_THREADED_BLAS_ROWS and on_main_thread()
        else nullcontext()
    )


def on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def one_blas_thread() -> AbstractContextManager[Any]:
    """The limit holds from this call on, and `with` ends it."""
    import scipy.linalg  # noqa: F401  (only a library that is loaded can be limited)

    undo = ExitStack()
    for pool in _blas().lib_controllers:  # `limit` would take a twentieth of a small fit
        undo.callback(pool.set_num_threads, pool.num_threads)
        pool.set_num_threads(1)
    return undo


def allowed_threads() -> int:
    pools = _blas().lib_controllers
    return min([numba.config.NUMBA_NUM_THREADS, *(pool.num_threads for pool in pools)])


def in_threads(work: Callable[[slice], None], rows: int, row_size: int) -> None:
    """Run work, which must release the GIL, on slices that do not depend on the threads."""
    entries = rows * row_size
    worthwhile = entries // thresholds.ENTRIES_PER_THREAD
    threads = min(allowed_threads(), worthwhile) if worthwhile > 1 else 1
    # Each thread takes the next part when it is free, so one that starts late delays nobody.
    shared = min(worthwhile, 2 + worthwhile // 12, thresholds.MOST_THREAD_PARTS)
    count = max(1 + entries // thresholds.ENTRIES_PER_CALL, shared)
    parts = deque(slice(rows * k // count, rows * (k + 1) // count) for k in range(count))

    def take_parts() -> None:
        while part := _next(parts):
            work(part)

    others = [_spare_threads().submit(take_parts) for _ in range(threads - 1)]
    try:
        take_parts()
    finally:
        parts.clear()
    for other in others:
        if not other.cancel():
            other.result()


def _next(parts: deque[slice]) -> slice | None:
    with suppress(IndexError):
        return parts.pop()
    return None


def _spare_threads() -> ThreadPoolExecutor:
    """Threads that keep off the caller's core.

    BLAS's idle threads spin for a while after each call. Linux takes their cores for busy, and
    would make ours share the caller's. On two cores, a prediction just after a matrix product then
    takes 1.3 to 1.6 times as long.
    """
    if sys.platform != "linux":
        return _pool(os.getpid(), frozenset())
    return _pool(os.getpid(), frozenset(os.sched_getaffinity(0) - {_libc().sched_getcpu()}))


@lru_cache(maxsize=4)
def _pool(process: int, cores: frozenset[int]) -> ThreadPoolExecutor:
    """One for each process, since a forked child has none of its parent's threads."""
    confine = partial(os.sched_setaffinity, 0, cores) if cores else None
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, initializer=confine)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _blas() -> ThreadpoolController:
    return _controller(with_scipy="scipy.linalg" in sys.modules)


@cache
def _controller(*, with_scipy: bool) -> ThreadpoolController:
    """It knows only the libraries that were loaded before it."""
    return ThreadpoolController().select(user_api="blas")
