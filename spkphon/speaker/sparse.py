"""Sums over the few Gaussians that each take touches, which NumPy would do as if it touched them all."""

import numpy as np

from spkphon.arrays import Array
from spkphon.jit import kernel

_STRIP = 128  # this many columns of a few hundred rows stay in the processor's cache
_CACHE_LINE = 16  # float32 values


@kernel
def add_to_rows(out: Array, rows: Array, values: Array) -> None:
    """out[rows] += values, for out (any, width), rows (count) and values (count, width), with no copy."""
    for place, row in enumerate(rows):
        target, source = out[row], values[place]
        for i in range(len(source)):
            target[i] += source[i]


@kernel
def _nonzeros_first(weights: Array) -> tuple[Array, Array, Array]:
    """For each row: the columns of its nonzero weights, their values, and how many they are. Zeros follow them."""
    shape = len(weights), weights.shape[1] + 3  # room to be read four at a time
    columns, values = np.zeros(shape, np.uint32), np.zeros(shape, np.float32)
    counts = np.zeros(len(weights), np.int64)
    for row in range(len(weights)):
        nonzero = np.flatnonzero(weights[row])
        counts[row] = len(nonzero)
        for place, column in enumerate(nonzero):
            columns[row, place] = column
            values[row, place] = weights[row, column]
    return columns, values, counts


@kernel
def _aligned_strip(rows: int) -> Array:
    """Zeros, (rows, _STRIP), that start on a cache line: a load across two lines costs twice as much."""
    room = np.zeros(rows * _STRIP + _CACHE_LINE, np.float32)
    start = _CACHE_LINE - np.int64(room.ctypes.data) // 4 % _CACHE_LINE
    return room[start : start + rows * _STRIP].reshape(rows, _STRIP)


@kernel
def weighted_sums(weights: Array, dense: Array, out: Array, add: bool) -> None:
    """Write weights @ dense to `out`, or add it; all are float32.

    weights (sums, terms) is mostly zeros; dense (terms, width) and out (sums, width) are far larger than the cache.
    So `dense` is fetched from memory once, a strip of columns at a time, and every sum is taken from that strip.
    """
    columns, values, counts = _nonzeros_first(weights)
    is_needed = np.zeros(len(dense), np.bool_)
    for term in columns.ravel():
        is_needed[term] = True
    needed = np.flatnonzero(is_needed)
    strip, total = _aligned_strip(len(dense)), _aligned_strip(1)[0]
    for left in range(0, dense.shape[1], _STRIP):
        for term in needed:
            source, copy = dense[term, left : left + _STRIP], strip[term]
            for i in range(len(source)):
                copy[i] = source[i]
        for row in range(len(out)):
            total[:] = 0
            terms, own = columns[row], values[row]
            for k in range(0, counts[row], 4):  # four terms for each load and store of the total
                a, b, c, d = strip[terms[k]], strip[terms[k + 1]], strip[terms[k + 2]], strip[terms[k + 3]]
                p, q, r, s = own[k], own[k + 1], own[k + 2], own[k + 3]
                for i in range(_STRIP):
                    total[i] += p * a[i] + q * b[i] + r * c[i] + s * d[i]
            target = out[row, left : left + _STRIP]
            for i in range(len(target)):
                target[i] = target[i] + total[i] if add else total[i]
