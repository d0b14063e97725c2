"""Splicing, LDA and MLLT for the aligner's features."""

import numpy as np
import scipy.linalg

from spkphon.arrays import Array

SPLICED_FRAMES = 7


def spliced(frames: Array, width: int) -> Array:
    """Each frame's static features beside its neighbours', `width` values in all; edges are repeated."""
    reach = SPLICED_FRAMES // 2
    rows = np.clip(np.arange(len(frames))[:, None] + np.arange(-reach, reach + 1), 0, len(frames) - 1)
    statics: Array = np.ascontiguousarray(frames[:, : width // SPLICED_FRAMES])
    return np.reshape(statics.take(rows, axis=0), (-1, width))


def class_covariances(counts: Array, sums: Array, scatter: Array) -> tuple[Array, Array, Array]:
    """The mean and the between- and within-class covariances, from class counts and sums and the total scatter."""
    total = counts.sum()
    mean = sums.sum(axis=0) / total
    of_means = (sums.T / np.maximum(counts, 1)) @ sums / total
    return mean, of_means - np.outer(mean, mean), scatter / total - of_means


def discriminants(between: Array, within: Array) -> tuple[Array, Array]:
    """Solves Sb v = lambda Sw v (Yao et al., Eq. 4), best first, with v' Sw v = 1. Sw may be singular."""
    ridge = 1e-7 * max(np.trace(within + between) / len(within), 1e-20)
    values, vectors = scipy.linalg.eigh(between, within + ridge * np.eye(len(within)))
    return np.maximum(values[::-1], 0), np.ascontiguousarray(vectors[:, ::-1])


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
