"""How many threads compiled code may use. Our own loops take no more than BLAS may."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numba
import scipy.linalg  # noqa: F401  (the controller finds only libraries that are loaded)
from threadpoolctl import ThreadpoolController

_ROWS_WORTH_THREADS = 800
_ENTRIES_PER_THREAD = 50_000  # less work does not repay waking a thread
_ENTRIES_PER_CALL = 100_000_000  # Python sees Ctrl-C only between calls


def blas_threads_for(rows: float) -> AbstractContextManager[Any]:
    """Hold BLAS to one thread while it works on matrices of few rows.

    There more threads gain little, and on a busy machine they wait for each other, which makes a
    search ten times as slow. The limit is the whole process's, so only the main thread sets it.
    """
    return one_blas_thread() if rows < _ROWS_WORTH_THREADS and on_main_thread() else nullcontext()


def on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def one_blas_thread() -> AbstractContextManager[Any]:
    """The limit holds from this call on, and `with` ends it."""
    return _blas().limit(limits=1)


def allowed_threads() -> int:
    pools = _blas().lib_controllers
    return min([numba.config.NUMBA_NUM_THREADS, *(pool.num_threads for pool in pools)])


def in_threads(work: Callable[[slice], None], rows: int, row_size: int) -> None:
    """Run work, which must release the GIL, on slices of the rows."""
    entries = rows * row_size
    worthwhile = entries // _ENTRIES_PER_THREAD
    threads = min(allowed_threads(), worthwhile) if worthwhile > 1 else 1
    count = threads * (1 + entries // (threads * _ENTRIES_PER_CALL))
    parts = [slice(rows * k // count, rows * (k + 1) // count) for k in range(count)]
    if threads == 1:
        for part in parts:
            work(part)
        return
    for first in range(0, count, threads):
        others = _pool(os.getpid()).map(work, parts[first + 1 : first + threads])
        work(parts[first])
        list(others)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
