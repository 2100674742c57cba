"""The Gaussian kernel, compiled.

Distances are summed from differences, not expanded into products, so a far origin or unscaled
columns cost no digits. NumPy's exp is scalar on most processors; the one here vectorises.
Results are computed in the precision of X, and single precision is twice as fast.
"""

from __future__ import annotations

import math
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from convexreg.linalg import Array
from convexreg.threads import in_threads

_TILE = 128  # points per pass: their columns and the scratch rows stay in cache


def gaussian_matrix(X: Array, Z: Array, gamma: float) -> Array:
    """exp(−gamma·‖x − z‖²) for each row x of X and z of Z."""
    return _evaluate(
        X, Z, gamma, np.empty((0, _TILE), X.dtype), np.empty((len(X), len(Z)), X.dtype)
    )


def gaussian_sums(X: Array, Z: Array, gamma: float, coefficients: Array) -> Array:
    """gaussian_matrix(X, Z, gamma) @ coefficients, without storing the matrix."""
    unit = np.abs(coefficients).max() or 1.0  # single precision has little range
    tiled = _padded((coefficients / unit).astype(X.dtype)[:, None], _TILE, 1).reshape(-1, _TILE)
    sums = _evaluate(X, Z, gamma, tiled, np.zeros((len(X), 1), X.dtype))
    return unit * sums[:, 0].astype(float, copy=False)


def _evaluate(X: Array, Z: Array, gamma: float, coefficients: Array, out: Array) -> Array:
    # A pass takes three features and one tile of points; constant loop lengths are much faster.
    rows = _padded(X, 1, 3)
    tiles = _padded(Z, _TILE, 3).reshape(-1, _TILE, rows.shape[1]).transpose(0, 2, 1).copy()
    factor = X.dtype.type(-gamma * math.log2(math.e))
    in_threads(
        lambda part: _fill(rows[part], tiles, factor, coefficients, out[part]), len(X), len(Z)
    )
    return out


def _padded(matrix: Array, row_multiple: int, column_multiple: int) -> Array:
    rows, columns = matrix.shape
    padded = np.zeros(
        (rows + -rows % row_multiple, columns + -columns % column_multiple), matrix.dtype
    )
    padded[:rows, :columns] = matrix
    return padded


@numba.njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "nsz"})
def _fill(rows: Array, tiles: Array, factor: float, coefficients: Array, out: Array) -> None:
    """Write 2^(factor·distance²) to out or, given coefficients, add weighted sums to its column."""
    values = np.empty(_TILE, rows.dtype)
    # A band of rows meets every tile before the next one starts, so out is written while in cache.
    for band in range(0, len(rows), _TILE):
        for t in range(len(tiles)):
            tile = tiles[t]
            for i in range(band, min(band + _TILE, len(rows))):
                for j in range(_TILE):
                    values[j] = 0.0
                for k in range(0, len(tile), 3):
                    a, b, c = rows[i, k], rows[i, k + 1], rows[i, k + 2]
                    for j in range(_TILE):
                        u, v, w = a - tile[k, j], b - tile[k + 1, j], c - tile[k + 2, j]
                        values[j] += u * u + v * v + w * w
                _powers_of_two(values, factor)
                if len(coefficients):
                    total = rows.dtype.type(0)
                    for j in range(_TILE):
                        total += values[j] * coefficients[t, j]
                    out[i, 0] += total
                else:
                    target = out[i, t * _TILE : (t + 1) * _TILE]
                    for j in range(len(target)):
                        target[j] = values[j]


# (2ᵗ − 1)/t on [−½, ½] to 1e-17, from mpmath.chebyfit.
_SERIES = (
    0.6931471805599453,
    0.24022650695910097,
    0.0555041086648216,
    0.009618129107606888,
    0.0013333558146416936,
    0.0001540353044173605,
    1.525273382983612e-05,
    1.321544258792169e-06,
    1.0178062445845774e-07,
    7.072585949269223e-09,
    4.4549605981865186e-10,
)


# Not "reassoc", which would cancel the rounder against itself.
@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _powers_of_two(values: Array, factor: float) -> None:
    """values ← 2^(factor·values) ≤ 1, as 2ᵏ·2ᵗ with |t| ≤ ½, to two units in the last place."""
    real, double = values.dtype.type, isinstance(factor, np.float64)
    # Adding this rounds a number to an integer k, and leaves the exponent of 2ᵏ in the low bits.
    rounder = real(1.5 * 2**52 + 1023 if double else 1.5 * 2**23 + 127)
    # Products of smaller results would be subnormal, which processors handle slowly.
    floor = real(-330 if double else -40)
    c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10 = _SERIES
    for j in range(len(values)):
        x = factor * values[j]
        x = x if x > floor else floor
        rounded = x + rounder
        t = x - (rounded - rounder)
        t2 = t * t
        t4 = t2 * t2
        # Estrin's scheme keeps the chain of dependent operations short.
        high = real(c4) + t * real(c5)
        if double:
            high = real(high + t2 * (c6 + t * c7) + t4 * (c8 + t * c9 + t2 * c10))
        else:
            high += t2 * real(c6)
        series = (real(c0) + t * real(c1)) + t2 * (real(c2) + t * real(c3)) + t4 * high
        values[j] = _low_bits_as_exponent(rounded) * (real(1) + t * series)


@intrinsic
def _low_bits_as_exponent(typing_context: Any, value: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = value == numba.float64
        integer = context.get_value_type(numba.int64 if double else numba.int32)
        shifted = builder.shl(builder.bitcast(arguments[0], integer), integer(52 if double else 23))
        return builder.bitcast(shifted, arguments[0].type)

    return value(value), generate
