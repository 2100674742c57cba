"""The Gaussian kernel, compiled.

Distances are summed from differences, so a far origin or unscaled columns cost no digits. Only with
several columns, and for rows within a few widths of the points' mean, are they expanded into a
faster dot product. Results are in the precision of X, and single precision is twice as fast.

A tile is as many points as one SIMD vector has lanes, stored column by column. A panel is as many
tiles as stay in the processor's cache. Of a symmetric matrix only the lower triangle is computed.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from convexreg.numerics import simd, thresholds
from convexreg.numerics.jit import compiled
from convexreg.numerics.linalg import Array, mirror_lower, range_unit
from convexreg.numerics.simd import broadcast, is_double, ldexp, load, maximum, store
from convexreg.numerics.threads import in_threads

_PANEL_BYTES = 200_000  # of points, which stay in cache while every row meets them


def gaussian_matrix(X: Array, Z: Array, gamma: float) -> Array:
    """exp(−gamma·‖x − z‖²) for each row x of X and z of Z."""
    out = np.empty((len(X), len(Z)), X.dtype)
    lower = X is Z and X.shape[1] >= thresholds.FEWEST_MIRRORED_COLUMNS
    _evaluate(X, Z, gamma, lower, np.empty(0, X.dtype), out)
    return mirror_lower(out) if lower else out


def gaussian_sums(X: Array, Z: Array, gamma: float, coefficients: Array) -> Array:
    """gaussian_matrix(X, Z, gamma) @ coefficients, without storing the matrix."""
    unit, out = range_unit(coefficients), np.zeros((len(X), 1), X.dtype)
    weights = tiled((coefficients / unit)[:, None], X.dtype).ravel()
    sums = np.zeros(len(X))
    for upper_sums in _evaluate(
        X, Z, gamma, X is Z and len(X) <= thresholds.MOST_MIRRORED_ROWS, weights, out
    ):
        sums[: len(upper_sums)] += upper_sums[: len(X)]
    return unit * (sums + out[:, 0])


def _evaluate(
    X: Array, Z: Array, gamma: float, lower: bool, weights: Array, out: Array
) -> list[Array]:
    """Fill out. If lower, also return what the upper triangle adds to the sums, in parts."""
    factor, forms, upper_parts = -gamma * math.log2(math.e), _forms(X, Z, gamma), {}

    def fill(groups: slice) -> None:
        upper_parts[groups.start] = upper_sums = np.zeros(len(weights) * lower, X.dtype)
        part = 4 * groups.start, min(4 * groups.stop, len(X))
        for form in forms:
            _evaluate_rows(*form, *part, factor, lower, weights, out, upper_sums)

    in_threads(fill, -(-len(X) // 4), 4 * len(Z) * (1 + X.shape[1] // 16))
    return [upper_parts[start] for start in sorted(upper_parts)]


class _Form(NamedTuple):
    rows: Array
    tiles: Array
    expanded: bool
    serves: Array
    """For each group of four rows, whether this form is to compute it."""


def _forms(X: Array, Z: Array, gamma: float) -> list[_Form]:
    """Dot products for the rows where they are both faster and accurate, and else differences."""
    near, forms = np.zeros(-(-len(X) // 4), bool), []
    if thresholds.worth_expanding(min(len(X), len(Z)), X.shape[1]):
        centre, scale = Z[:: len(Z) // 100].mean(axis=0), (2 * gamma * math.log2(math.e)) ** 0.5
        rows = _scaled(np.ascontiguousarray(X), centre, scale)
        # The product loses as many units in the last place as this exponent is large. A point that
        # lies much further out has no weight for such a row.
        exponents = np.minimum.reduceat(rows[:, -1], np.arange(0, len(X), 4))
        near = exponents > (-500 if X.dtype == np.float64 else -16)
        if near.any():
            points = rows if X is Z else _scaled(np.ascontiguousarray(Z), centre, scale)
            forms.append(_Form(rows, tiled(points, X.dtype), True, near))
    if not near.all():
        forms.append(_Form(np.ascontiguousarray(X), tiled(Z, X.dtype), False, ~near))
    return forms


@compiled(nogil=True, fastmath={"contract"})
def _scaled(points: Array, centre: Array, scale: float) -> Array:
    """Centred and scaled rows that end in −‖row‖²/2."""
    out = np.empty((len(points), len(centre) + 1), points.dtype)
    for i in range(len(points)):
        square = 0.0
        for k in range(len(centre)):
            out[i, k] = (points[i, k] - centre[k]) * scale
            square += np.float64(out[i, k]) ** 2
        out[i, -1] = -square / 2
    return out


def tiled(points: Array, dtype: Any) -> Array:
    """By tile, column and lane, with a point in each lane and zeros after the last."""
    (count, columns), width = points.shape, simd.BYTES // dtype.itemsize
    tiles, whole = np.zeros((-(-count // width), columns, width), dtype), count - count % width
    by_point = tiles.transpose(0, 2, 1)
    by_point[: whole // width] = points[:whole].reshape(-1, width, columns)
    by_point[whole // width :, : count - whole] = points[whole:]
    return tiles


@compiled(nogil=True)
def _evaluate_rows(
    rows: Array,
    tiles: Array,
    expanded: bool,
    serves: Array,
    begin: int,
    end: int,
    factor: float,
    lower: bool,
    weights: Array,
    out: Array,
    upper_sums: Array,
) -> None:
    """Write some rows of the kernel to out or, given the points' weights, add up each row.

    If lower, stop at the tile on the diagonal, and add to upper_sums what the entries before that
    tile give to other rows by symmetry.
    """
    count, columns, width = tiles.shape
    buffer, last = np.zeros((4, width), rows.dtype), end - 1
    zero, panel = load(buffer, 0), 1 + _PANEL_BYTES // (columns * simd.BYTES)
    for first in range(0, count, panel):
        # Four rows at once give the processor enough independent sums to work on.
        for i in range(max(begin, first * width * lower), end, 4):
            if not serves[i // 4]:
                continue
            j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            stop = min(first + panel, i // width + 1 if lower else count)
            sum_a = sum_b = sum_c = sum_d = zero
            for tile in range(first, stop):
                if expanded:
                    z = load(tiles, ((tile + 1) * columns - 1) * width)
                    a, b, c, d = z + rows[i, -1], z + rows[j, -1], z + rows[k, -1], z + rows[m, -1]
                    for column in range(columns - 1):
                        z = load(tiles, (tile * columns + column) * width)
                        a, b = a + z * rows[i, column], b + z * rows[j, column]
                        c, d = c + z * rows[k, column], d + z * rows[m, column]
                else:
                    a = b = c = d = zero
                    for column in range(columns):
                        z = load(tiles, (tile * columns + column) * width)
                        s, t = z - rows[i, column], z - rows[j, column]
                        u, v = z - rows[k, column], z - rows[m, column]
                        a, b, c, d = a + s * s, b + t * t, c + u * u, d + v * v
                    a, b, c, d = a * factor, b * factor, c * factor, d * factor
                a, b = power_of_two(a), power_of_two(b)
                c, d = power_of_two(c), power_of_two(d)
                if len(weights):
                    z = load(weights, tile * width)
                    sum_a, sum_b = sum_a + a * z, sum_b + b * z
                    sum_c, sum_d = sum_c + c * z, sum_d + d * z
                    if lower and tile < i // width:
                        z = load(upper_sums, tile * width) + a * weights[i] + b * weights[i + 1]
                        store(upper_sums, tile * width, z + c * weights[i + 2] + d * weights[i + 3])
                elif (tile + 1) * width <= out.shape[1]:
                    store(out, i * out.shape[1] + tile * width, a)
                    store(out, j * out.shape[1] + tile * width, b)
                    store(out, k * out.shape[1] + tile * width, c)
                    store(out, m * out.shape[1] + tile * width, d)
                else:  # the last tile sticks out, and is copied lane by lane below
                    sum_a, sum_b, sum_c, sum_d = a, b, c, d
            store(buffer, 0, sum_a)
            store(buffer, width, sum_b)
            store(buffer, 2 * width, sum_c)
            store(buffer, 3 * width, sum_d)
            for row in range(i, m + 1):
                if len(weights):
                    for lane in range(width):
                        out[row, 0] += buffer[row - i, lane]
                elif stop == count:
                    for lane in range(out.shape[1] % width):
                        out[row, (count - 1) * width + lane] = buffer[row - i, lane]


# (2ᵗ − 1)/t on [−½, ½], from mpmath.chebyfit.
_SERIES = (
    0.6931471805599462,
    0.24022650695910075,
    0.05550410866465167,
    0.009618129107618665,
    0.0013333558200794592,
    0.00015403530424776529,
    1.5252672924850737e-05,
    1.3215451633221434e-06,
    1.0205905413765595e-07,
    7.070977866508138e-09,
)


@compiled(forceinline=True)
def power_of_two(x: Any) -> Any:
    """2ˣ ≤ 1, as 2ᵏ·2ᵗ with |t| ≤ ½, to a few units in the last place."""
    double = is_double(x)
    # Adding this rounds a number to an integer k, and leaves k in the low bits.
    magic = 1.5 * 2**52 if double else 1.5 * 2**23
    # Products of smaller results would be subnormal, which processors handle slowly.
    x = maximum(x, broadcast(x, -330.0 if double else -40.0))
    shifted = x + magic
    t = x - (shifted - magic)
    c0, c1, c2, c3, c4, c5, c6, c7, c8, c9 = _SERIES
    square = t * t
    if double:
        odd = (square * c8 + c6) * square + c4
        even = (square * c9 + c7) * square + c5
    else:
        odd, even = square * c6 + c4, broadcast(x, c5)
    odd = (odd * square + c2) * square + c0
    even = ((even * square + c3) * square + c1) * square + 1.0
    return ldexp(odd * t + even, shifted)
