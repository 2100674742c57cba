"""Libraries that take longer to load than a small prediction takes to make."""

import sys
from importlib import import_module
from typing import Any

from convexreg.numerics import thresholds

_work_without_numba = 0


class Deferred:
    """A module that is imported when one of its names is first used."""

    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, value := getattr(import_module(self.__name), name))
        return value


scipy = Deferred("scipy")


def numpy_suffices(rows: int, points: int, columns: int) -> bool:
    """Whether a kernel's NumPy formula would finish before numba had loaded.

    The calls add up, so that many small ones lose no more than that time once.
    """
    global _work_without_numba
    if "numba" in sys.modules:
        return False
    _work_without_numba += rows * points * (columns + thresholds.COLUMNS_PER_EXPONENTIAL)
    return _work_without_numba <= thresholds.MOST_WORK_WITHOUT_NUMBA
