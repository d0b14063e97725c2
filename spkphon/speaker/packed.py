"""Symmetric float32 matrices in LAPACK's rectangular full packed form: half the memory, at full speed.

SciPy's Python wrappers of these routines hold the GIL, so its C entry points are called through ctypes.
Every array must be C-contiguous float32, and is changed in place.
"""

import ctypes
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from spkphon.arrays import Array
from spkphon.jit import kernel

_ONE = np.ones(1, np.float32)


@lru_cache
def _routine(name: str, arguments: int) -> Callable[..., None]:
    from numba.extending import get_cython_function_address

    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)


def _call(name: str, *arguments: Array | int | bytes | ctypes.c_int) -> None:
    pointers: list[object] = [b"N", b"L"]
    for value in arguments:
        if isinstance(value, np.ndarray):
            if value.dtype != np.float32 or not value.flags.c_contiguous:
                raise TypeError(f"{name} expected contiguous float32, got {value.dtype} {value.strides}")
            pointers.append(value.ctypes.data)
        elif isinstance(value, bytes):
            pointers.append(value)
        else:
            pointers.append(ctypes.byref(ctypes.c_int(value) if isinstance(value, int) else value))
    _routine(name, len(pointers))(*pointers)


def _checked(name: str, *arguments: Array | int) -> None:
    status = ctypes.c_int()
    _call(name, *arguments, status)
    if status.value:
        raise np.linalg.LinAlgError(f"{name} failed with status {status.value}")


def length(size: int) -> int:
    return size * (size + 1) // 2


@lru_cache
def positions(size: int) -> Array:
    """Where each element of the square matrix lies: `packed[positions(size)]` unpacks."""
    square = np.zeros((size, size), np.float32)
    _checked("stfttr", size, np.arange(length(size), dtype=np.float32), square, size)
    return np.maximum(square, square.T).astype(np.intp)


def diagonal(size: int) -> Array:
    return positions(size).diagonal()


def pack(square: Array) -> Array:
    out = np.empty(length(len(square)), np.float32)
    out[positions(len(square))] = square
    return out


def add_gram(packed: Array, rows: Array) -> None:
    """packed += rows' rows."""
    count, size = rows.shape
    _call("ssfrk", b"N", size, count, _ONE, rows, size, _ONE, packed)


def factor(packed: Array, size: int) -> None:
    """Replace a positive definite matrix by its Cholesky factor."""
    _checked("spftrf", size, packed)


def solve(factored: Array, rows: Array) -> None:
    """Replace each row b by the x for which A x = b."""
    count, size = rows.shape
    _checked("spftrs", size, count, factored, rows, size)


def invert(factored: Array, size: int) -> None:
    _checked("spftri", size, factored)


@kernel
def _add_sparse_product(bounds: Array, columns: Array, weights: Array, dense: Array, out: Array) -> None:
    width = dense.shape[1]
    for left in range(0, width, 512):  # a strip of `dense` this wide stays in cache for every row
        right = min(left + 512, width)
        for row in range(len(out)):
            target, entry, end = out[row, left:right], bounds[row], bounds[row + 1]
            while entry + 4 <= end:
                a, b = dense[columns[entry], left:right], dense[columns[entry + 1], left:right]
                c, d = dense[columns[entry + 2], left:right], dense[columns[entry + 3], left:right]
                p, q, r, s = weights[entry], weights[entry + 1], weights[entry + 2], weights[entry + 3]
                for i in range(len(target)):
                    target[i] += p * a[i] + q * b[i] + r * c[i] + s * d[i]
                entry += 4
            for last in range(entry, end):
                a, p = dense[columns[last], left:right], weights[last]
                for i in range(len(target)):
                    target[i] += p * a[i]


def add_weighted(weights: Array, matrices: Array, out: Array) -> None:
    """out += weights @ matrices, passing over the zeros that make up most of `weights`."""
    rows, columns = np.nonzero(weights)
    bounds = np.searchsorted(rows, np.arange(len(weights) + 1))
    _add_sparse_product(bounds, np.ascontiguousarray(columns), weights[rows, columns], matrices, out)
