"""The Gaussian kernel, compiled.

Distances are summed from differences, so a far origin or unscaled columns cost no digits. Only with
many columns, and all points within a few widths of their mean, are they expanded into a faster
matrix product. NumPy's exp is scalar on most processors; the one here vectorises.
Results are computed in the precision of X, and single precision is twice as fast.
"""

from __future__ import annotations

import math
from typing import Any

import numba
import numpy as np

from convexreg.bits import low_bits_as_exponent
from convexreg.linalg import Array, product, range_unit, strips
from convexreg.threads import in_threads

_TILE = 128  # points per pass: their columns and the scratch rows stay in cache
_FEWEST_EXPANDED_COLUMNS = 48


def gaussian_matrix(X: Array, Z: Array, gamma: float) -> Array:
    """exp(−gamma·‖x − z‖²) for each row x of X and z of Z."""
    if expanded := _expanded(X, Z, gamma):
        return _exponentiated(product(*expanded))
    rows, tiles, factor = _arranged(X, Z, gamma)
    none, out = np.empty(0, X.dtype), np.empty((len(X), len(Z)), X.dtype)
    in_threads(lambda part: _fill(rows[part], tiles, factor, none, out[part]), len(X), len(Z))
    return out


def gaussian_sums(X: Array, Z: Array, gamma: float, coefficients: Array) -> Array:
    """gaussian_matrix(X, Z, gamma) @ coefficients, without storing the matrix."""
    if len(X) < _TILE // 2:
        return product(gaussian_matrix(X, Z, gamma), coefficients)
    unit = range_unit(coefficients)
    weights = (coefficients / unit).astype(X.dtype)
    if expanded := _expanded(X, Z, gamma):
        left, right = expanded
        blocks = (product(left[part], right) for part in strips(len(X), len(Z), 1 << 20))
        sums = np.concatenate([product(_exponentiated(block), weights) for block in blocks])
        return unit * sums.astype(float, copy=False)
    # With X in the tiles, each lane of a vector keeps its own sum.
    rows, tiles, factor = _arranged(Z, X, gamma)
    out = np.zeros((len(tiles), _TILE), X.dtype)
    in_threads(
        lambda part: _fill(rows, tiles[part], factor, weights, out[part]),
        len(tiles),
        _TILE * len(Z),
    )
    return unit * out.ravel()[: len(X)].astype(float, copy=False)


def _expanded(X: Array, Z: Array, gamma: float) -> tuple[Array, Array] | None:
    """Two matrices whose product is log₂ of the kernel, if that is both faster and accurate."""
    if X.shape[1] < _FEWEST_EXPANDED_COLUMNS or min(len(X), len(Z)) < _TILE // 4:
        return None
    centre, sides = Z.mean(axis=0), []
    for points, place in (X, -1), (Z, -2):
        side = np.ones((len(points), points.shape[1] + 2), X.dtype)
        scaled = np.subtract(points, centre, out=side[:, :-2])
        scaled *= (2 * gamma * math.log2(math.e)) ** 0.5
        side[:, place] = np.einsum("ij,ij->i", scaled, scaled) / -2
        # The product loses as many units in the last place as this exponent is large.
        if not side[:, place].min() > (-500 if X.dtype == np.float64 else -16):
            return None
        sides.append(side)
    return sides[0], sides[1].T


def _exponentiated(exponents: Array) -> Array:
    in_threads(lambda part: _exponentiate(exponents[part].ravel()), *exponents.shape)
    return exponents


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _exponentiate(values: Array) -> None:
    for j in range(len(values)):
        values[j] = _power_of_two(values[j])


def _arranged(rows: Array, tiled: Array, gamma: float) -> tuple[Array, Array, float]:
    # A pass takes three features and one tile of points; constant loop lengths are much faster.
    rows = _padded(rows, 1)
    tiles = _padded(tiled, _TILE).reshape(-1, _TILE, rows.shape[1]).transpose(0, 2, 1).copy()
    return rows, tiles, rows.dtype.type(-gamma * math.log2(math.e))


def _padded(matrix: Array, multiple: int) -> Array:
    rows, columns = matrix.shape
    padded = np.zeros((rows + -rows % multiple, columns + -columns % 3), matrix.dtype)
    padded[:rows, :columns] = matrix
    return padded


# Not "reassoc", which would cancel the rounder in `_power_of_two` against itself.
@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _fill(rows: Array, tiles: Array, factor: float, weights: Array, out: Array) -> None:
    """Write 2^(factor·distance²) to out or, given the rows' weights, add up a line per tile."""
    squares, values = np.empty(_TILE, rows.dtype), np.empty(_TILE, rows.dtype)
    summing = len(weights) > 0
    # A band of rows meets every tile before the next one starts, so out is written while in cache.
    for band in range(0, len(rows), _TILE):
        for t in range(len(tiles)):
            tile = tiles[t]
            for j in range(_TILE):
                values[j] = 0.0
            for i in range(band, min(band + _TILE, len(rows))):
                a, b, c = rows[i, 0], rows[i, 1], rows[i, 2]
                for j in range(_TILE):
                    u, v, w = a - tile[0, j], b - tile[1, j], c - tile[2, j]
                    squares[j] = u * u + v * v + w * w
                for k in range(3, len(tile), 3):
                    a, b, c = rows[i, k], rows[i, k + 1], rows[i, k + 2]
                    for j in range(_TILE):
                        u, v, w = a - tile[k, j], b - tile[k + 1, j], c - tile[k + 2, j]
                        squares[j] = squares[j] + u * u + v * v + w * w
                if summing:
                    for j in range(_TILE):
                        values[j] += weights[i] * _power_of_two(factor * squares[j])
                else:
                    target = out[i, t * _TILE : (t + 1) * _TILE]
                    for j in range(len(target)):
                        target[j] = _power_of_two(factor * squares[j])
            for j in range(_TILE * summing):
                out[t, j] += values[j]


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


@numba.njit(cache=True, nogil=True, fastmath={"contract"}, forceinline=True)
def _power_of_two(x: Any) -> Any:
    """2ˣ ≤ 1, as 2ᵏ·2ᵗ with |t| ≤ ½, to two units in the last place."""
    real, double = type(x), isinstance(x, np.float64)
    # Adding this rounds a number to an integer k, and leaves the exponent of 2ᵏ in the low bits.
    rounder = real(1.5 * 2**52 + 1023 if double else 1.5 * 2**23 + 127)
    # Products of smaller results would be subnormal, which processors handle slowly.
    floor = real(-330 if double else -40)
    c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10 = _SERIES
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
    return low_bits_as_exponent(rounded) * (real(1) + t * series)
