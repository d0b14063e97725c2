"""Splicing, LDA and MLLT for the aligner's features."""

import numpy as np

from spkphon.arrays import Array

SPLICED_FRAMES = 7


def spliced(frames: Array, width: int) -> Array:
    """Each frame's static features beside its neighbours', `width` values in all; edges are repeated."""
    reach = SPLICED_FRAMES // 2
    rows = np.clip(np.arange(len(frames))[:, None] + np.arange(-reach, reach + 1), 0, len(frames) - 1)
    statics: Array = np.ascontiguousarray(frames[:, : width // SPLICED_FRAMES])
    return np.reshape(statics.take(rows, axis=0), (-1, width))


def mllt(counts: Array, covariances: Array, iterations: int = 10) -> Array:
    """The square matrix A for which diagonal Gaussians best fit A x in classes with these full covariances."""
    size = covariances.shape[1]
    transform, flat = np.eye(size), covariances.reshape(len(counts), -1)
    for _ in range(iterations):
        variances = np.einsum("kij,ij->ik", transform @ covariances, transform)
        inverses = np.linalg.inv(((counts / variances) @ flat).reshape(size, size, size))
        for row, inverse in enumerate(inverses):
            cofactors = np.linalg.inv(transform)[:, row]
            direction = inverse @ cofactors
            transform[row] = direction * np.sqrt(counts.sum() / (cofactors @ direction))
    return transform
