"""Symmetric products, Cholesky factors and their inverses, for orders that crash OpenBLAS.

On several threads its syrk copies each thread's whole share of the rows into a buffer of 32 MB, and
does not check that they fit. On two threads they overrun it from an order of 15,000 to 23,000,
depending on the processor. potrf, lauum, potri and pstrf all call syrk, as does NumPy's `A @ A.T`.
getrf has the same fault. gemm, trsm, trmm and trtri work in panels, and are safe.

So a large matrix is halved until its diagonal blocks are safe, and those four do the rest, in place
and on all threads. Everything here reads and writes lower triangles, in either memory order.
"""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Matrix = NDArray[Any]

# A thread's share is at most 1/√2 of the rows, of up to 512 numbers each: 24 MB at this order.
SAFE_ORDER = 8192


def add_square(total: Matrix, factor: Matrix, sign: float = 1.0) -> None:
    """total += sign·factor @ factor.T."""
    if len(total) <= SAFE_ORDER:
        shape = _triangle(total), _operation(factor), *factor.shape
        _call("blas", "syrk", *shape, sign, factor, 1.0, total)
        return
    first, below, second = _quarters(total)
    top, bottom = factor[: len(first)], factor[len(first) :]
    add_square(first, top, sign)
    add_square(second, bottom, sign)
    out, left, right = (below.T, top, bottom.T) if _by_rows(below) else (below, bottom, top.T)
    shape = _operation(left), _operation(right), *out.shape, factor.shape[1]
    _call("blas", "gemm", *shape, sign, left, right, 1.0, out)


def factorise(matrix: Matrix) -> bool:
    """Overwrite the matrix with its Cholesky factor L. False if it is not positive definite."""
    if len(matrix) <= SAFE_ORDER:
        return _lapack("potrf", matrix, _triangle(matrix)) == 0
    first, below, second = _quarters(matrix)
    if not factorise(first):
        return False
    _by_transposed_triangle("trsm", first, below, on_left=False)
    add_square(second, below, -1.0)
    return factorise(second)


def invert(factor: Matrix) -> None:
    """Overwrite L with (LLᵀ)⁻¹."""
    _lapack("trtri", factor, _triangle(factor), "N")
    _square_triangle(factor)


def _square_triangle(triangle: Matrix) -> None:
    """Overwrite T with TᵀT."""
    if len(triangle) <= SAFE_ORDER:
        _lapack("lauum", triangle, _triangle(triangle))
        return
    first, below, second = _quarters(triangle)
    _square_triangle(first)
    add_square(first, below.T)
    _by_transposed_triangle("trmm", second, below, on_left=True)
    _square_triangle(second)


def _quarters(matrix: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    half = len(matrix) // 2
    return matrix[:half, :half], matrix[half:, :half], matrix[half:, half:]


def _by_transposed_triangle(routine: str, triangle: Matrix, block: Matrix, on_left: bool) -> None:
    """Multiply (trmm) or divide (trsm) a block by Tᵀ; both lie in one matrix."""
    flipped = _by_rows(block)
    side, shape = "L" if on_left != flipped else "R", (block.T if flipped else block).shape
    _call("blas", routine, side, _triangle(triangle), "T", "N", *shape, 1.0, triangle, block)


def _by_rows(matrix: Matrix) -> bool:
    """Whether Fortran sees the transpose."""
    return matrix.strides[0] > matrix.strides[1]


def _triangle(matrix: Matrix) -> str:
    return "U" if _by_rows(matrix) else "L"


def _operation(matrix: Matrix) -> str:
    return "T" if _by_rows(matrix) else "N"


def _lapack(routine: str, matrix: Matrix, *flags: str) -> int:
    status = ctypes.c_int64(0)
    _call("lapack", routine, *flags, len(matrix), matrix, status)
    return status.value


def _call(library: str, routine: str, *arguments: Any) -> None:
    """Call SciPy's routine by address, since its Python wrappers would copy every block."""
    single = any(isinstance(one, np.ndarray) and one.dtype == np.float32 for one in arguments)
    pointers: list[Any] = []
    for one in arguments:
        match one:
            case np.ndarray():
                stored = one.T if _by_rows(one) else one
                assert one.dtype == (np.float32 if single else np.float64)
                assert stored.strides[0] == one.itemsize
                leading = max(stored.strides[1] // one.itemsize, len(stored))
                pointers += ctypes.c_void_p(one.ctypes.data), ctypes.byref(ctypes.c_int64(leading))
            case str():
                pointers.append(one.encode())
            case float():
                pointers.append(ctypes.byref((ctypes.c_float if single else ctypes.c_double)(one)))
            case int():  # its low half comes first, and serves a library of 32-bit integers
                pointers.append(ctypes.byref(ctypes.c_int64(one)))
            case _:
                pointers.append(ctypes.byref(one))
    from numba.extending import get_cython_function_address

    name = ("s" if single else "d") + routine
    ctypes.CFUNCTYPE(None)(get_cython_function_address(f"scipy.linalg.cython_{library}", name))(
        *pointers
    )
