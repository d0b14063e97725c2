"""NAP's directions, found from the training vectors' dot products alone (Novoselov et al., Section 2.3).

Let X hold the vectors as rows, G = X X', and let C take each speaker's mean from its rows. The nuisance directions
are the leading eigenvectors of the within-speaker scatter X'C X. If C G C u = lambda u, then X'C u / sqrt(lambda) is
one of them, of unit length. So a vector's coordinate along it is (X x)' C u / sqrt(lambda), which needs only X x.
"""

from functools import lru_cache

import numpy as np

from spkphon.arrays import Array, seeded
from spkphon.jit import kernel

_TOLERANCE = 1e-5
_NEGLIGIBLE = 1e-4  # of a vector's squared length: such an eigenvalue may be float32's rounding
_STEPS_BETWEEN_CHECKS = 32


def nuisance_basis(gram: Array, speakers: Array, rank: int) -> Array:
    """The map, (vectors, rank or fewer), from dot products with the training vectors to nuisance coordinates.

    gram is (vectors, vectors), and speakers (vectors) holds whole numbers.
    """
    if not rank:
        return np.zeros((len(gram), 0), np.float32)
    floor = _NEGLIGIBLE * float(np.trace(gram)) / len(gram)
    numbers = np.unique(speakers, return_inverse=True)[1]
    values, vectors = _lanczos(np.ascontiguousarray(gram, np.float32), numbers, _start(len(gram)), rank, floor)
    kept = values > floor
    return np.asarray(vectors[kept].T / np.sqrt(values[kept]), np.float32)


@lru_cache
def _start(size: int) -> Array:
    return seeded("lanczos").standard_normal(size, np.float32)


@kernel
def _centre(vector: Array, speakers: Array, counts: Array) -> None:
    """Multiply by C, in place."""
    sums = np.zeros(len(counts))
    for i in range(len(vector)):
        sums[speakers[i]] += vector[i]
    means = sums / counts
    for i in range(len(vector)):
        vector[i] -= means[speakers[i]]


@kernel
def _lanczos(gram: Array, speakers: Array, start: Array, rank: int, floor: float) -> tuple[Array, Array]:
    """The `rank` greatest eigenvalues of C G C, or as many as there are, and their vectors as rows.

    Lanczos's method builds an orthonormal basis of v, (C G C) v, (C G C)^2 v, ..., in which C G C is tridiagonal. The
    leading eigenpairs of that small matrix are right after about 3 x rank steps, so the cost grows with the square of
    the number of vectors and not, as LAPACK's does, with the cube. Unlike SciPy's solvers it releases the GIL.
    """
    counts = np.bincount(speakers)
    most = len(gram) - len(counts)  # the rank of C
    basis = np.empty((most, len(gram)), np.float32)
    diagonal, beside = np.empty(most, np.float32), np.empty(most, np.float32)
    vector = start.copy()
    _centre(vector, speakers, counts)
    length = np.linalg.norm(vector)
    for steps in range(1, most + 1):
        basis[steps - 1] = vector / length
        known, newest = basis[:steps], basis[steps - 1]
        vector = gram @ newest
        diagonal[steps - 1] = vector @ newest
        for earlier in known[-2:], known:  # the last two would be enough, but for rounding
            _centre(vector, speakers, counts)
            vector -= (earlier @ vector) @ earlier
        beside[steps - 1] = length = np.linalg.norm(vector)
        exhausted = steps == most or length <= floor / 10
        if exhausted or (steps >= 3 * rank and steps % _STEPS_BETWEEN_CHECKS == 0):
            values, mixtures = _leading_pairs(diagonal[:steps], beside[: steps - 1], rank)
            residuals = length * np.abs(mixtures[:, -1])
            if exhausted or (residuals <= _TOLERANCE * np.maximum(values, floor)).all():
                return values, mixtures @ known
    return diagonal[:0], basis[:0]  # every speaker has one vector


@kernel
def _leading_pairs(diagonal: Array, beside: Array, count: int) -> tuple[Array, Array]:
    """The greatest eigenvalues of a symmetric tridiagonal matrix, and their vectors as rows."""
    values, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(beside, 1) + np.diag(beside, -1))
    return values[-count:].copy(), vectors.T[-count:].copy()
