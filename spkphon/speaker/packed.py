"""Many symmetric float32 matrices of a few hundred rows, packed: each is its upper triangle, row after row.

At this size LAPACK factors and inverts at under half the speed of a matrix product. So the blocked Cholesky
method is written out here with nearly all of its work in products. LAPACK is its oracle in the tests.

Notation: A = R'R, with R upper triangular. In each loop k is the present block of rows, p all those before it
(the past) and f all those after it (the future), so that R_kf is the part of block row k right of the diagonal.
"""

import ctypes
from functools import lru_cache
from typing import Any

import numpy as np

from spkphon.arrays import Array
from spkphon.jit import kernel

_BLOCK = 32
_SMALL_PRODUCT = 1_000_000  # up to this many multiplications OpenBLAS works in place, without copying its factors
_PLAIN, _TRANSPOSED = ord("N"), ord("T")


def length(size: int) -> int:
    """The number of values in a packed matrix of `size` rows."""
    return size * (size + 1) // 2


def diagonal(size: int) -> Array:
    """Where the diagonal lies in a packed matrix, (size)."""
    row = np.arange(size)
    return np.asarray(row * size - row * (row - 1) // 2)


def pack(square: Array) -> Array:
    """From (size, size) to (length)."""
    return np.asarray(square[np.triu_indices(len(square))], np.float32)


def unpack(matrix: Array, size: int) -> Array:
    """From (length) to (size, size)."""
    square = np.empty((size, size), matrix.dtype)
    rows, columns = np.triu_indices(size)
    square[rows, columns] = square[columns, rows] = matrix
    return square


def add_gram(matrix: Array, rows: Array) -> None:
    """matrix += rows' rows, for matrix (length) and rows (count, size)."""
    _require_plain(matrix, rows)
    _add_gram(_sgemm(), matrix, rows)


def solve(matrices: Array, rows: Array) -> None:
    """For each positive definite A in matrices (count, length), replace its B in rows (count, any, size) by B A^-1."""
    _require_plain(matrices, rows)
    _require_finite(_solve_each(_sgemm(), matrices, rows))


def to_moments(precisions: Array, linear: Array) -> float:
    """Turn Gaussians' natural parameters into their moments, in place; returns the sum of log |precision|.

    Each row of linear (count, size), which is precision times mean, becomes E[w].
    Each row of precisions (count, length) becomes E[w w'], the inverse plus E[w] E[w]'.
    """
    _require_plain(precisions, linear)
    return _require_finite(_to_moments(_sgemm(), precisions, linear))


def _require_plain(matrices: Array, rows: Array) -> None:
    """The kernels check nothing, and would read the wrong memory."""
    if any(array.dtype != np.float32 or not array.flags.c_contiguous for array in (matrices, rows)):
        raise TypeError("expected C-contiguous float32 arrays")
    if matrices.shape[-1] != length(rows.shape[-1]):
        raise ValueError(f"packed matrices {matrices.shape} do not fit rows {rows.shape}")


def _require_finite(log_determinant: float) -> float:
    if not np.isfinite(log_determinant):
        raise np.linalg.LinAlgError("a matrix is not positive definite")
    return log_determinant


@lru_cache
def _sgemm() -> Any:
    """BLAS's product, which unlike np.dot works on parts of matrices in place.

    Kernels are handed it as an argument, since Numba cannot cache code that holds an address.
    """
    from numba.extending import get_cython_function_address

    address = get_cython_function_address("scipy.linalg.cython_blas", "sgemm")
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 13)(address)


@kernel
def _layout(part: Array) -> tuple[int, int]:
    """How BLAS is told of a part of a C-ordered matrix, or of its transpose: a letter, and the step between lines."""
    down, across = part.strides[0] // 4, part.strides[1] // 4
    # The step along an axis of length 1 can be anything, but BLAS insists that lines do not overlap.
    if across == 1:
        return _PLAIN, max(down, part.shape[1], 1)
    return _TRANSPOSED, max(across, part.shape[0], 1)


@kernel
def _product(sgemm: Any, sign: float, left: Array, right: Array, keep: float, out: Array) -> None:
    """out = sign * left @ right + keep * out."""
    rows, inner = left.shape
    (left_form, left_step), (right_form, right_step) = _layout(left), _layout(right)
    # Fortran takes every argument by address. It sees our matrices transposed, so it is asked for right' left'.
    forms = np.array([right_form, left_form], np.uint8)
    sizes = np.array([0, rows, inner, right_step, left_step, _layout(out)[1]], np.int32)
    scales = np.array([sign, keep], np.float32)
    width = max(64, _SMALL_PRODUCT // max(1, rows * inner) // 64 * 64)
    for first in range(0, out.shape[1], width):
        sizes[0] = min(width, out.shape[1] - first)
        # fmt: off
        sgemm(
            forms[0:].ctypes, forms[1:].ctypes, sizes[0:].ctypes, sizes[1:].ctypes, sizes[2:].ctypes,
            scales[0:].ctypes, right[:, first:].ctypes, sizes[3:].ctypes, left.ctypes, sizes[4:].ctypes,
            scales[1:].ctypes, out[:, first:].ctypes, sizes[5:].ctypes,
        )
        # fmt: on


@kernel
def _packed_row(matrix: Array, size: int, row: int) -> Array:
    """The values of one row from the diagonal on."""
    start = row * size - row * (row - 1) // 2
    return matrix[start : start + size - row]


@kernel
def _copy(source: Array, target: Array) -> None:
    """target[:] = source, several times faster than Numba does that."""
    for i in range(source.shape[0]):
        for j in range(source.shape[1]):
            target[i, j] = source[i, j]


@kernel
def _add_gram(sgemm: Any, matrix: Array, rows: Array) -> None:
    size = rows.shape[1]
    band = np.empty((_BLOCK, size), np.float32)
    for start in range(0, size, _BLOCK):
        end = min(start + _BLOCK, size)
        _product(sgemm, 1.0, rows[:, start:end].T, rows[:, start:], 0.0, band[: end - start, start:])
        for row in range(start, end):
            source, target = band[row - start, row:], _packed_row(matrix, size, row)
            for i in range(len(source)):
                target[i] += source[i]


@kernel
def _whitener(block: Array, out: Array) -> float:
    """For one small block S = R'R, write W = R'^-1 to `out`; returns log |S|.

    The row operations that turn S into R turn the identity beside it into W.
    """
    size = len(block)
    both = np.zeros((size, 2 * _BLOCK), np.float32)
    for i in range(size):
        for j in range(i, size):
            both[i, j] = block[i, j]
        both[i, _BLOCK + i] = 1
    log_determinant = 0.0
    for i in range(size):
        pivot_row = both[i]
        log_determinant += np.log(pivot_row[i])
        scale = np.float32(1) / np.sqrt(pivot_row[i])
        for j in range(2 * _BLOCK):
            pivot_row[j] *= scale
        for later in range(i + 1, size):
            row, multiple = both[later], pivot_row[later]
            for j in range(2 * _BLOCK):
                row[j] -= multiple * pivot_row[j]
    _copy(both[:, _BLOCK : _BLOCK + size], out)
    return log_determinant


@kernel
def _factor(sgemm: Any, matrix: Array, square: Array, root: Array) -> float:
    """Write R to `root`, but with W_k = R_kk'^-1 in place of each diagonal block; returns log |A|.

    Block row k of A = R'R gives S = A_k - R_pk' R_p, and then R_kk' R_kk = S_kk and R_kf = W_k S_kf.
    `square` is room to work in.
    """
    size = len(square)
    log_determinant = 0.0
    for start in range(0, size, _BLOCK):
        end = min(start + _BLOCK, size)
        band = square[: end - start]
        for row in range(start, end):
            source, target = _packed_row(matrix, size, row), band[row - start, row:]
            for i in range(len(source)):
                target[i] = source[i]
        _product(sgemm, -1.0, root[:start, start:end].T, root[:start, start:], 1.0, band[:, start:])
        whitener = root[start:end, start:end]
        log_determinant += _whitener(band[:, start:end], whitener)
        _product(sgemm, 1.0, whitener, band[:, end:], 0.0, root[start:end, end:])
    return log_determinant


@kernel
def _substitute(sgemm: Any, root: Array, rows: Array) -> None:
    """Replace B, (any, size), by X = B A^-1: solve Y R = B from the left, then X R' = Y from the right."""
    size = len(root)
    halfway = np.empty(rows.shape, np.float32)
    starts = np.arange(0, size, _BLOCK)
    for start in starts:
        end = min(start + _BLOCK, size)
        _product(sgemm, 1.0, rows[:, start:end], root[start:end, start:end].T, 0.0, halfway[:, start:end])
        _product(sgemm, -1.0, halfway[:, start:end], root[start:end, end:], 1.0, rows[:, end:])
    for start in starts[::-1]:
        end = min(start + _BLOCK, size)
        _product(sgemm, -1.0, rows[:, end:], root[start:end, end:].T, 1.0, halfway[:, start:end])
        _product(sgemm, 1.0, halfway[:, start:end], root[start:end, start:end], 0.0, rows[:, start:end])


@kernel
def _invert(sgemm: Any, root: Array, inverse: Array) -> None:
    """Write Z = A^-1 to `inverse`, from the last block to the first.

    R Z = R'^-1, which is lower triangular with the blocks W_k on its diagonal. So block row k gives
    Z_kf = W_k' (0 - R_kf Z_ff) and Z_kk = W_k' (W_k - R_kf Z_fk).
    """
    size = len(root)
    room = np.empty((_BLOCK, size), np.float32)
    for start in np.arange(0, size, _BLOCK)[::-1]:
        end = min(start + _BLOCK, size)
        whitener, beside, bracket = root[start:end, start:end], root[start:end, end:], room[: end - start]
        _product(sgemm, -1.0, beside, inverse[end:, end:], 0.0, bracket[:, end:])
        _product(sgemm, 1.0, whitener.T, bracket[:, end:], 0.0, inverse[start:end, end:])
        _copy(inverse[start:end, end:].T, inverse[end:, start:end])
        _copy(whitener, bracket[:, start:end])
        _product(sgemm, -1.0, beside, inverse[end:, start:end], 1.0, bracket[:, start:end])
        _product(sgemm, 1.0, whitener.T, bracket[:, start:end], 0.0, inverse[start:end, start:end])


@kernel
def _solve_each(sgemm: Any, matrices: Array, rows: Array) -> float:
    size = rows.shape[2]
    square, root = np.zeros((size, size), np.float32), np.zeros((size, size), np.float32)
    log_determinant = 0.0
    for number, matrix in enumerate(matrices):
        log_determinant += _factor(sgemm, matrix, square, root)
        _substitute(sgemm, root, rows[number])
    return log_determinant


@kernel
def _to_moments(sgemm: Any, precisions: Array, linear: Array) -> float:
    size = linear.shape[1]
    square, root = np.zeros((size, size), np.float32), np.zeros((size, size), np.float32)
    log_determinant = 0.0
    for number, matrix in enumerate(precisions):
        mean = linear[number]
        log_determinant += _factor(sgemm, matrix, square, root)
        _substitute(sgemm, root, mean.reshape(1, size))
        _invert(sgemm, root, square)
        for row in range(size):
            covariances, target = square[row, row:], _packed_row(matrix, size, row)
            own, others = mean[row], mean[row:]
            for i in range(len(target)):
                target[i] = covariances[i] + own * others[i]
    return log_determinant
