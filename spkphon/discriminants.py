"""Linear discriminant analysis, which serves the aligner's features, the LDA back end and PLDA."""

import numpy as np

from spkphon.arrays import Array


def class_covariances(counts: Array, sums: Array, scatter: Array) -> tuple[Array, Array, Array]:
    """The mean (dim), and the between- and within-class covariances (dim, dim).

    From each class's count (classes) and sum (classes, dim), and the sum of x x' over all vectors (dim, dim).
    """
    total = counts.sum()
    mean = sums.sum(axis=0) / total
    of_means = (sums.T / np.maximum(counts, 1)) @ sums / total
    between = of_means - np.outer(mean, mean)
    within = scatter / total - of_means
    return mean, between, within


def discriminants(between: Array, within: Array) -> tuple[Array, Array]:
    """Solves Sb v = lambda Sw v (Yao et al., Eq. 4), best first, with v' Sw v = 1. Sw may be singular.

    Both matrices are (dim, dim). Returns each lambda, (dim), and each v as a column, (dim, dim).
    """
    import scipy.linalg

    ridge = 1e-7 * max(np.trace(within + between) / len(within), 1e-20)
    values, vectors = scipy.linalg.eigh(between, within + ridge * np.eye(len(within)))
    return np.maximum(values[::-1], 0), np.ascontiguousarray(vectors[:, ::-1])
