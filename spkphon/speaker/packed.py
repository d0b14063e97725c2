"""Many symmetric float32 matrices of a few hundred rows: factored, solved and inverted.

At this size LAPACK works at under half the speed of a matrix product, since it spends its time copying. So the blocked
Cholesky method is written out here, on a layout that needs no copies. LAPACK is its oracle in the tests.

A matrix is padded to whole blocks of 16 x 16. A *panel* is 16 of its columns, (rows, 16), and a *packed* matrix is each
panel in turn, down to its diagonal block. Nearly all the work is then one operation: P'Q, of two panels.

Notation: A = R'R with R upper triangular, and V = R'^-1, so that A^-1 = V'V. Subscripts count blocks.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from spkphon.arrays import Array
from spkphon.jit import kernel
from spkphon.registers import CACHE_LINE, Code, aligned_zeros, in_registers

_BLOCK = CACHE_LINE
_GRAM_ROWS = 128  # so many rows of all the panels stay in the cache
_PLUS, _MINUS = np.float32(1), np.float32(-1)


class _Room(NamedTuple):
    """What the kernels work in."""

    root: Array
    """The panels of R, but with V_kk in place of each diagonal block."""
    panel: Array
    block: Array
    zero: Array
    """A block that stays zero."""


def _blocks(size: int) -> int:
    return -(-size // _BLOCK)


def length(size: int) -> int:
    """The number of values in a packed matrix of `size` rows."""
    return _BLOCK**2 * _blocks(size) * (_blocks(size) + 1) // 2


@lru_cache(4)
def _places(size: int) -> Array:
    """Where each value of a matrix lies when it is packed, (size, size). One below the diagonal is its mirror image."""
    index = np.arange(size)
    row, (panel, column) = np.minimum.outer(index, index), np.divmod(np.maximum.outer(index, index), _BLOCK)
    return np.asarray(_BLOCK**2 * panel * (panel + 1) // 2 + _BLOCK * row + column)


def diagonal(size: int) -> Array:
    """Where the diagonal lies in a packed matrix, (size)."""
    return _places(size).diagonal()


def pack(square: Array) -> Array:
    """From (size, size) to (length)."""
    matrix = np.zeros(length(len(square)), np.float32)
    matrix[_places(len(square))] = square
    return matrix


def unpack(matrix: Array, size: int) -> Array:
    """From (length) to (size, size)."""
    return np.asarray(matrix[_places(size)])


def add_gram(matrix: Array, rows: Array) -> None:
    """matrix += rows' rows, for matrix (length) and rows (count, size)."""
    _require_plain(matrix, rows)
    panels = aligned_zeros((_blocks(rows.shape[1]), min(len(rows), _GRAM_ROWS), _BLOCK))
    _add_gram(matrix.reshape(-1, _BLOCK), rows, panels)


def solve(matrices: Array, rows: Array) -> None:
    """For each positive definite A in matrices (count, length), replace its B in rows (count, any, size) by B A^-1."""
    _require_plain(matrices, rows)
    _require_finite(_solve_each(matrices, rows, _room(rows.shape[-1])))


def to_moments(precisions: Array, linear: Array) -> float:
    """Turn Gaussians' natural parameters into their moments, in place; returns the sum of log |precision|.

    Each row of linear (count, size), which is precision times mean, becomes E[w].
    Each row of precisions (count, length) becomes E[w w'], the inverse plus E[w] E[w]'.
    """
    _require_plain(precisions, linear)
    size = linear.shape[1]
    v = aligned_zeros((_blocks(size), _BLOCK * _blocks(size) + 1, _BLOCK))
    return _require_finite(_to_moments(precisions, linear, _room(size), v))


def _room(size: int) -> _Room:
    rows, block = _BLOCK * _blocks(size), (_BLOCK, _BLOCK)
    return _Room(*map(aligned_zeros, [(_blocks(size), rows, _BLOCK), (rows, _BLOCK), block, block]))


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


@in_registers
def _product(code: Code, out: Any, base: Any, sign: Any, p: Any, q: Any) -> None:
    """out = base + sign P'Q, where P and Q are (depth, 16). P may be a transposed view, and `base` may be `out`."""
    for rows in np.array_split(np.arange(_BLOCK), 1 if code.has_wide_registers else 3):  # as many as will fit
        sums = {row: code.zeros(_BLOCK) for row in rows.tolist()}
        with code.loop(code.length(q)) as depth:
            line = code.row(_BLOCK, q, depth)
            for row, total in sums.items():
                total.add(code.item(p, depth, row), line)
        for row, total in sums.items():
            result = code.row(_BLOCK, base, row)
            result.add(sign, total)
            result.store(out, row)


@kernel
def _block(matrix: Array, row: int, panel: int) -> Array:
    """Of a packed matrix that is seen as (any, 16)."""
    first = _BLOCK * (panel * (panel + 1) // 2 + row)
    return matrix[first : first + _BLOCK]


@kernel
def _rows(panels: Array, panel: int, first: int, end: int) -> Array:
    """Blocks first to end - 1 of one of the panels (any, rows, 16)."""
    return panels[panel, _BLOCK * first : _BLOCK * end]


@kernel
def _add_gram(matrix: Array, rows: Array, panels: Array) -> None:
    for first in range(0, len(rows), _GRAM_ROWS):
        some = rows[first : first + _GRAM_ROWS]
        for j in range(len(panels)):
            source, panel = some[:, _BLOCK * j : _BLOCK * (j + 1)], panels[j, : len(some)]
            for place in range(len(some)):
                for column in range(source.shape[1]):
                    panel[place, column] = source[place, column]
            for i in range(j + 1):
                block = _block(matrix, i, j)
                _product(block, block, _PLUS, panels[i, : len(some)], panel)


@kernel
def _whitener(block: Array, size: int, out: Array, both: Array) -> float:
    """For a block S = R'R, write R'^-1 to `out`; returns log |S|. Any rows from `size` on are padding.

    The row operations that turn S into R turn the identity beside it into R'^-1. `both` (16, 32) is room for the two.
    """
    size = min(size, _BLOCK)
    both[:] = 0
    for i in range(size):
        for j in range(_BLOCK):
            both[i, j] = block[i, j]
        both[i, _BLOCK + i] = 1
    log_determinant = 0.0
    for i in range(size):
        log_determinant += np.log(both[i, i])
        scale = np.float32(1) / np.sqrt(both[i, i])
        for j in range(2 * _BLOCK):
            both[i, j] *= scale
        for later in range(i + 1, size):
            multiple = both[i, later]
            for j in range(2 * _BLOCK):
                both[later, j] -= multiple * both[i, j]
    for i in range(_BLOCK):
        for j in range(_BLOCK):
            out[i, j] = both[i, _BLOCK + j]
    return log_determinant


@kernel
def _factor(matrix: Array, size: int, room: _Room) -> float:
    """Write `room.root`; returns log |A|.

    Block row k of A = R'R gives S_j = A_kj - sum_p<k R_pk' R_pj, and then R_kk' R_kk = S_k and R_kj = V_kk S_j.
    """
    root, _, left, zero = room
    both, log_determinant = np.empty((_BLOCK, 2 * _BLOCK), np.float32), 0.0
    for k in range(len(root)):
        above, whitener = _rows(root, k, 0, k), _rows(root, k, k, k + 1)
        _product(left, _block(matrix, k, k), _MINUS, above, above)
        log_determinant += _whitener(left, size - _BLOCK * k, whitener, both)
        for j in range(k + 1, len(root)):
            _product(left, _block(matrix, k, j), _MINUS, above, _rows(root, j, 0, k))
            _product(_rows(root, j, k, k + 1), zero, _PLUS, whitener.T, left)
    return log_determinant


@kernel
def _times_v(room: _Room, panel: Array, first: int) -> None:
    """Replace the panel B, which is zero above block `first`, by V B: solve R'Y = B from the top."""
    root, _, left, zero = room
    for k in range(first, len(root)):
        block = panel[_BLOCK * k : _BLOCK * (k + 1)]
        _product(left, block, _MINUS, _rows(root, k, first, k), panel[_BLOCK * first : _BLOCK * k])
        _product(block, zero, _PLUS, _rows(root, k, k, k + 1).T, left)


@kernel
def _substitute(room: _Room, rows: Array) -> None:
    """Replace B, (any, size), by B A^-1, sixteen rows at a time."""
    (root, panel, left, zero), size = room, rows.shape[1]
    for first in range(0, len(rows), _BLOCK):
        some = rows[first : first + _BLOCK]
        for place in range(len(some)):
            for column in range(size):
                panel[column, place] = some[place, column]
        _times_v(room, panel, 0)
        for k in range(len(root) - 1, -1, -1):  # then R X = Y, from the bottom
            block = panel[_BLOCK * k : _BLOCK * (k + 1)]
            _product(left, zero, _PLUS, _rows(root, k, k, k + 1), block)
            for p in range(k):
                earlier = panel[_BLOCK * p : _BLOCK * (p + 1)]
                _product(earlier, earlier, _MINUS, _rows(root, k, p, p + 1).T, left)
            for place in range(len(some)):
                for i in range(min(_BLOCK, size - _BLOCK * k)):
                    some[place, _BLOCK * k + i] = left[i, place]


@kernel
def _solve_each(matrices: Array, rows: Array, room: _Room) -> float:
    log_determinant = 0.0
    for number in range(len(matrices)):
        log_determinant += _factor(matrices[number].reshape(-1, _BLOCK), rows.shape[2], room)
        _substitute(room, rows[number])
    return log_determinant


@kernel
def _to_moments(precisions: Array, linear: Array, room: _Room, v: Array) -> float:
    """`v` is room for the panels of V and one more row. That is E[w]', so that V'V gains E[w] E[w]'."""
    size, blocks, log_determinant = linear.shape[1], len(v), 0.0
    for number in range(len(precisions)):
        matrix = precisions[number].reshape(-1, _BLOCK)
        log_determinant += _factor(matrix, size, room)
        _substitute(room, linear[number : number + 1])
        for j in range(blocks):
            v[j, _BLOCK * j :] = 0
            for i in range(min(_BLOCK, size - _BLOCK * j)):
                v[j, _BLOCK * j + i, i], v[j, -1, i] = 1, linear[number, _BLOCK * j + i]
            _times_v(room, v[j], j)
        for j in range(blocks):
            for i in range(j + 1):
                _product(_block(matrix, i, j), room.zero, _PLUS, v[i, _BLOCK * j :], v[j, _BLOCK * j :])
    return log_determinant
