"""Dense linear algebra on SciPy's BLAS and LAPACK.

NumPy and SciPy each bundle a BLAS whose idle threads spin, so alternating between them is slower
than using one thread. Only SciPy exposes Cholesky in place; large products therefore go through it
too. Arrays are C-ordered, and Fortran sees their transposes. Only the lower triangles that are
built here are in Fortran's order, in which LAPACK factorises them faster.

Symmetric products, and Cholesky and LU factors, must go through this module: see `blocked`.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convexreg.numerics import blocked
from convexreg.numerics.deferred import Deferred, scipy

type Array = NDArray[Any]
type Indices = NDArray[np.intp]

blas, lapack = Deferred("scipy.linalg.blas"), Deferred("scipy.linalg.lapack")

_LARGEST_INDEX = 2**31 - 1  # of SciPy's LAPACK; NumPy's has 64 bits


def product(left: Array, right: Array) -> Array:
    """left @ right, where one of the two may be a vector."""
    if left.ndim == 1:
        return product(right.T, left)
    if left.size == 0 or right.size == 0:
        return left @ right
    # A process that only predicts has no second BLAS to alternate with. NumPy may call syrk.
    if "scipy.linalg" not in sys.modules and (
        right.ndim == 1 or right.shape[1] <= blocked.SAFE_ORDER
    ):
        return left @ right
    matrix, transposed = _for_fortran(left)
    single = left.dtype == right.dtype == np.float32
    gemv, gemm = (blas.sgemv, blas.sgemm) if single else (blas.dgemv, blas.dgemm)
    if right.ndim == 1:
        return gemv(1.0, matrix, right, trans=transposed)
    other, other_transposed = _for_fortran(right)
    return gemm(1.0, other, matrix, trans_a=not other_transposed, trans_b=not transposed).T


def inner(left: Array, right: Array) -> float:
    """The dot product of two vectors; `@` would wake NumPy's threads for long ones."""
    return float(blas.ddot(left, right)) if len(left) else 0.0


def range_unit(values: Array) -> float:
    """What to divide by before working in single precision, which has little range."""
    return np.abs(values).max() or 1.0


def outer_square(matrix: Array) -> Array:
    """The lower triangle of matrix @ matrix.T, with zeros above it."""
    return _add_square(np.zeros((len(matrix), len(matrix)), order="F"), matrix)


def _add_square(total: Array, matrix: Array) -> Array:
    stored, transposed = _for_fortran(matrix)
    if len(total) <= blocked.SAFE_ORDER:
        return blas.dsyrk(1.0, stored, 1.0, total, trans=transposed, lower=True, overwrite_c=True)
    stored = np.asfortranarray(stored, float)
    blocked.add_square(total, stored.T if transposed else stored)
    return total


def weighted_square(
    matrix: Array | Callable[[Indices], Array],
    weights: Array,
    means: Array,
    bias: Array | None = None,
) -> Array:
    """The lower triangle of Σ weightᵢ·dᵢdᵢᵀ, where dᵢ is row i less biasᵢ·means.

    It works in strips, so that the matrix is never copied whole. A function may supply them.
    """
    used, total = np.flatnonzero(weights), np.zeros((len(means), len(means)), order="F")
    for part in strips(len(used), len(means), max(1 << 18, 256 * len(means))):
        rows = used[part]
        strip = matrix(rows) if callable(matrix) else matrix.take(rows, axis=0)
        if means.any():
            subtract_from_rows(strip, means, None if bias is None else bias[rows])
        strip *= np.sqrt(weights[rows])[:, None]
        _add_square(total, strip.T)
    return total


def multiply_by_triangle(matrix: Array, triangle: Array, *, lower: bool) -> Array:
    """Overwrite matrix with matrix @ triangle."""
    return blas.dtrmm(1.0, triangle.T, matrix.T, lower=not lower, overwrite_b=True).T


def strips(rows: int, columns: int, entries: int) -> Iterator[slice]:
    """Runs of rows with about that many entries each."""
    height = 1 + entries // max(columns, 1)
    return (slice(first, first + height) for first in range(0, rows, height))


def _for_fortran(matrix: Array) -> tuple[Array, bool]:
    return (matrix, False) if matrix.flags.f_contiguous else (matrix.T, True)


def subtract_from_rows(matrix: Array, row: Array, amounts: Array | None = None) -> None:
    """matrix −= row, or outer(amounts, row), several times as fast as NumPy."""
    assert matrix.flags.c_contiguous and matrix.dtype == np.float64  # or BLAS would work on a copy
    amounts = np.ones(len(matrix)) if amounts is None else amounts
    blas.dger(-1.0, row, amounts, a=matrix.T, overwrite_a=True)


def add_to_diagonal(matrix: Array, values: Array | float) -> None:
    np.einsum("ii->i", matrix)[:] += values


def cholesky(matrix: Array) -> Array:
    """Overwrite the lower triangle with its Cholesky factor; the upper one is left alone."""
    potrf = lapack.spotrf if matrix.dtype == np.float32 else lapack.dpotrf
    stored, transposed = _for_fortran(matrix)
    if len(matrix) <= blocked.SAFE_ORDER:
        factor, failed = potrf(stored, lower=not transposed, overwrite_a=True, clean=False)
    else:
        factor = np.asfortranarray(stored)
        failed = not blocked.factorise(factor.T if transposed else factor)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return factor.T if transposed else factor


def pivoted_cholesky(matrix: Array, negligible: float) -> tuple[Array, Indices]:
    """L with LLᵀ ≈ matrix, and its pivots, taken until the diagonal left is `negligible`."""
    with _threads_for_pivoting(matrix):
        triangle, order, rank, _ = lapack.dpstrf(matrix, tol=negligible, lower=True)
    factor = np.empty((len(matrix), rank))
    for strip in strips(len(matrix), rank, 1 << 18):
        factor[order[strip] - 1] = np.tril(triangle[strip, :rank], strip.start)
    return factor, (order[:rank] - 1).astype(np.intp)


def lu_inverse(matrix: Array) -> Array | None:
    """The inverse of any square matrix, or None if it is singular."""
    with _threads_for_pivoting(matrix):
        factors, order, singular = lapack.dgetrf(matrix)
    if singular:
        return None
    return lapack.dgetri(factors, order, lwork=64 * len(order), overwrite_lu=True)[0]


def lu_solver(matrix: Array) -> Callable[[Array], Array]:
    """For a square matrix, which is overwritten. Its rows and columns may be badly scaled."""
    sizes = np.abs(matrix.diagonal())
    if not sizes.all():
        sizes = np.maximum(matrix.max(axis=1), -matrix.min(axis=1)) + 1e-300
    scale = 1 / np.sqrt(sizes)
    matrix *= scale
    matrix *= scale[:, None]
    add_to_diagonal(matrix, np.where(matrix.diagonal() < 0, -1e-15, 1e-15))
    with _threads_for_pivoting(matrix):
        factors, order, _ = lapack.dgetrf(matrix.T, overwrite_a=True)
    return lambda right: scale * lapack.dgetrs(factors, order, (scale * right).T, trans=1)[0].T


def _threads_for_pivoting(matrix: Array) -> AbstractContextManager[Any]:
    """Pivoting cannot be split into blocks, but on one thread OpenBLAS is safe at any order."""
    from convexreg.numerics.threads import one_blas_thread

    return one_blas_thread() if len(matrix) > blocked.SAFE_ORDER else nullcontext()


def cholesky_solve(factor: Array, right: Array) -> Array:
    """Solve for a vector, or for each row of a matrix, in the factor's precision."""
    stored, transposed = _for_fortran(factor)
    if right.ndim == 2:
        potrs = lapack.spotrs if factor.dtype == np.float32 else lapack.dpotrs
        return potrs(stored, right.T, lower=not transposed)[0].T.astype(float, copy=False)
    trsv = blas.strsv if factor.dtype == np.float32 else blas.dtrsv  # faster than potrs for one
    half = trsv(stored, right, lower=not transposed, trans=transposed)
    solved = trsv(stored, half, lower=not transposed, trans=not transposed, overwrite_x=True)
    return solved.astype(float, copy=False)


def cholesky_inverse(factor: Array) -> Array:
    """Overwrite a Cholesky factor with the whole inverse of its matrix, in its precision."""
    potri = lapack.spotri if factor.dtype == np.float32 else lapack.dpotri
    stored, transposed = _for_fortran(factor)
    if len(factor) <= blocked.SAFE_ORDER:
        inverse, _ = potri(stored, lower=not transposed, overwrite_c=True)
    else:
        inverse = np.asfortranarray(stored)
        blocked.invert(inverse.T if transposed else inverse)
    return mirror_lower(inverse.T if transposed else inverse)


def cholesky_inverse_rows(factor: Array, rows: Indices) -> Array:
    """Some rows of the inverse of a Cholesky factor's matrix, in its precision."""
    potrs = lapack.spotrs if factor.dtype == np.float32 else lapack.dpotrs
    stored, transposed = _for_fortran(factor)
    units = np.zeros((len(rows), len(factor)), factor.dtype)
    units[np.arange(len(rows)), rows] = 1
    return potrs(stored, units.T, lower=not transposed, overwrite_b=True)[0].T


_BLOCK = 128
_ABOVE_DIAGONAL = ~np.tri(_BLOCK, dtype=bool)


def mirror_lower(matrix: Array) -> Array:
    """Copy the lower triangle over the upper one, in blocks that stay in cache; C-ordered."""
    for start in range(0, len(matrix), _BLOCK):
        block = slice(start, start + _BLOCK)
        matrix[:start, block] = matrix[block, :start].T
        corner = matrix[block, block]
        np.copyto(corner, corner.T.copy(), where=_ABOVE_DIAGONAL[: len(corner), : len(corner)])
    return matrix if matrix.flags.c_contiguous else matrix.T


def compact_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """U, σ and Vᵀ, without the singular values that are rounding noise.

    Wide kernels have a few dozen that are not. A seeded sketch finds those far sooner than a full
    decomposition (Halko, Martinsson and Tropp, "Finding structure with randomness").
    """
    noise = 8 * np.finfo(float).eps
    for width in (48, 192):
        if 4 * width > min(matrix.shape):
            break
        sketch = product(matrix, np.random.default_rng(0).normal(size=(matrix.shape[1], width)))
        basis, triangle = scipy.linalg.qr(sketch, mode="economic", check_finite=False)
        if abs(triangle[-8:, -8:]).max() <= 100 * noise * abs(triangle).max():
            left, values, right = compact_svd(product(basis.T, matrix))
            return product(basis, left), values, right
    if matrix.size + 4 * min(matrix.shape) ** 2 > _LARGEST_INDEX:  # with its workspace
        left, values, right = np.linalg.svd(matrix, full_matrices=False)
    else:
        left, values, right = scipy.linalg.svd(matrix, full_matrices=False, check_finite=False)
    kept = values > noise * values[0]
    return left[:, kept], values[kept], right[kept]
