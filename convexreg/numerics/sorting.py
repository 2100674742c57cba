"""The canonical order of rows, compiled.

`np.lexsort` sorts by every column in turn, which takes as long as a fit. Comparing two rows seldom
needs more than a column or two.
"""

import numpy as np

from convexreg.numerics.jit import compiled
from convexreg.numerics.linalg import Array, Indices


@compiled(nogil=True)
def break_ties(order: Indices, y: Array, table: Array) -> Array:
    """Given rows in the order of y, sort those with equal y by the table's columns, the last first.

    Equal rows keep their order. Returns whether each row differs from the one before it.
    """
    is_first, spare, begin = np.ones(len(order), np.bool_), np.empty_like(order), 0
    for end in range(1, len(order) + 1):
        if end == len(order) or y[order[end]] != y[order[begin]]:
            _merge_sort(order, spare, begin, end, table)
            for k in range(begin + 1, end):
                is_first[k] = _precedes(order[k - 1], order[k], table)
            begin = end
    return is_first


@compiled(forceinline=True)
def _merge_sort(order: Indices, spare: Indices, begin: int, end: int, table: Array) -> None:
    width = 1
    while width < end - begin:
        for first in range(begin, end - width, 2 * width):
            middle, last = first + width, min(first + 2 * width, end)
            i, j = first, middle
            for k in range(first, last):
                if i == middle or (j < last and _precedes(order[j], order[i], table)):
                    spare[k], j = order[j], j + 1
                else:
                    spare[k], i = order[i], i + 1
            for k in range(first, last):
                order[k] = spare[k]
        width *= 2


@compiled(forceinline=True)
def _precedes(a: int, b: int, table: Array) -> bool:
    column = table.shape[1] - 1
    while column and table[a, column] == table[b, column]:
        column -= 1
    return table[a, column] < table[b, column]
