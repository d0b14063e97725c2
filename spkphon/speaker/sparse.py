"""Sums over the few Gaussians that each take touches, which NumPy would do as if it touched them all."""

from typing import Any

import numpy as np

from spkphon.arrays import Array
from spkphon.jit import kernel
from spkphon.registers import CACHE_LINE, Code, aligned_zeros, in_registers

_STRIP = 64  # so many columns fit the registers, and a few hundred rows of them the cache


@kernel
def add_to_rows(out: Array, rows: Array, values: Array) -> None:
    """out[rows] += values, for out (any, width), rows (count) and values (count, width), with no copy."""
    for place, row in enumerate(rows):
        target, source = out[row], values[place]
        for i in range(len(source)):
            target[i] += source[i]


def weighted_sums(weights: Array, dense: Array, out: Array, add: bool) -> None:
    """Write weights @ dense to `out`, or add it. All are float32, and the width is a multiple of 64.

    weights (sums, terms) is mostly zeros; dense (terms, width) and out (sums, width) are far larger than the cache.
    So `dense` is fetched from memory once, a strip of columns at a time, and every sum is taken from that strip.
    """
    needed = np.flatnonzero(weights.any(axis=0))
    weights = np.ascontiguousarray(weights[:, needed])
    terms = np.argsort(weights == 0, axis=1, kind="stable")  # those that count come first
    counts, values = np.count_nonzero(weights, axis=1), np.take_along_axis(weights, terms, axis=1)
    dense, out = (array.reshape(len(array), -1, _STRIP, copy=False) for array in (dense, out))
    _weighted_sums(dense, needed, aligned_zeros((len(needed), _STRIP)), terms, values, counts, out, add)


@in_registers
def _prefetch(code: Code, array: Any, row: Any, strip: Any) -> None:
    for column in range(0, _STRIP, CACHE_LINE):
        code.prefetch(array, row, strip, column)


@in_registers
def _fetch(code: Code, rows: Any, place: Any, dense: Any, row: Any, strip: Any) -> None:
    code.row(_STRIP, dense, row, strip).store(rows, place)


@in_registers
def _clear(code: Code, out: Any, row: Any, strip: Any) -> None:
    code.zeros(_STRIP).store(out, row, strip)


@in_registers
def _add_sum(code: Code, out: Any, row: Any, strip: Any, rows: Any, terms: Any, values: Any, count: Any) -> None:
    """out[row, strip] += values[row, :count] @ rows[terms[row, :count]]."""
    total = code.row(_STRIP, out, row, strip)
    with code.loop(count) as k:
        total.add(code.item(values, row, k), code.row(_STRIP, rows, code.item(terms, row, k)))
    total.store(out, row, strip)


@kernel
def _weighted_sums(
    dense: Array, needed: Array, rows: Array, terms: Array, values: Array, counts: Array, out: Array, add: bool
) -> None:
    """dense and out are (any, strips, 64). `rows` is room for one strip of the needed rows of `dense`."""
    for strip in range(out.shape[1]):
        for place in range(len(needed)):
            _fetch(rows, place, dense, needed[place], strip)
        for row in range(len(out)):
            # The processor cannot foresee reads that lie so far apart, so each sum asks for some of the next strip.
            _prefetch(out, row, strip + 1)
            for place in range(row, len(needed), len(out)):
                _prefetch(dense, needed[place], strip + 1)
            if not add:
                _clear(out, row, strip)
            _add_sum(out, row, strip, rows, terms, values, counts[row])
