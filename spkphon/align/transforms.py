"""Splicing and MLLT for the aligner's features."""

import numpy as np

from spkphon.arrays import Array
from spkphon.jit import kernel

SPLICED_FRAMES = 7


@kernel
def spliced(frames: Array, width: int) -> Array:
    """From (frames, dim) to (frames, width): each frame's static features beside its neighbours'. Edges repeat."""
    count, statics, reach = len(frames), width // SPLICED_FRAMES, SPLICED_FRAMES // 2
    if statics > frames.shape[1]:
        raise ValueError("the frames have too few static features for this width")
    out = np.empty((count, SPLICED_FRAMES, statics), frames.dtype)
    for t in range(count):
        for place in range(SPLICED_FRAMES):
            neighbour = frames[min(max(t + place - reach, 0), count - 1)]
            for d in range(statics):
                out[t, place, d] = neighbour[d]
    return out.reshape(count, width)


def mllt(counts: Array, covariances: Array, iterations: int = 10) -> Array:
    """The matrix A, (dim, dim), for which diagonal Gaussians best fit A x (Gales, 1999).

    The classes have counts (classes) and full covariances (classes, dim, dim). Each iteration fixes their variances
    along the present rows, and then gives each row in turn its best value.
    """
    size = covariances.shape[1]
    transform = np.eye(size)
    flattened = covariances.reshape(len(counts), -1)
    for _ in range(iterations):
        variances = np.einsum("kij,ij->ik", transform @ covariances, transform)  # (rows, classes)
        weighted_covariances = ((counts / variances) @ flattened).reshape(size, size, size)  # one for each row
        for row, inverse in enumerate(np.linalg.inv(weighted_covariances)):
            cofactors = np.linalg.inv(transform)[:, row]
            direction = inverse @ cofactors
            transform[row] = direction * np.sqrt(counts.sum() / (cofactors @ direction))
    return transform
