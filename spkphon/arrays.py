"""Small array helpers used at every layer."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def offsets(lengths: Array) -> Array:
    """From lengths (runs) to (runs + 1): where each run starts, followed by where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: Array, lengths: Array) -> Array:
    """The concatenation of arange(start, start + length) for each pair, from two arrays (runs)."""
    bounds = offsets(lengths)
    return np.asarray(np.repeat(starts - bounds[:-1], lengths) + np.arange(bounds[-1]))


def groups(labels: Array) -> Iterator[tuple[int, Array]]:
    """Each distinct one of the integer labels (items), ascending, with the positions that hold it."""
    order = np.argsort(labels, kind="stable")
    ordered = labels[order]
    edges = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist(), len(order)] if len(order) else []
    for start, end in zip(edges, edges[1:]):
        yield int(ordered[start]), order[start:end]


def sum_by(labels: Array, rows: Array, count: int) -> Array:
    """From labels (items) below `count` and rows (items, dim), the sum of each label's rows: (count, dim)."""
    from scipy.sparse import csr_array

    ones, items = np.ones(len(labels), rows.dtype), np.arange(len(labels))
    selector = csr_array((ones, (labels, items)), shape=(count, len(labels)))
    return np.asarray(selector @ rows)


def unit_length(vectors: Array) -> Array:
    """Vectors (..., dim) scaled to length 1; a zero vector stays zero."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


def spread_out(count: int, most: int) -> Array:
    """At most `most` evenly spaced indices below `count`."""
    return np.linspace(0, count, min(count, most), endpoint=False).astype(np.int64)


def seeded(*keys: object, seed: int = 0) -> np.random.Generator:
    """A generator fixed by its keys, so that no draw depends on the order of work.

    Seed 0 gives the draws of the keys alone; any other gives independent ones.
    """
    keys = (*keys, "seed", seed) if seed else keys
    return np.random.default_rng([zlib.crc32(str(key).encode()) for key in keys])
