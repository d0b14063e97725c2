"""Maximum-likelihood training of a GMM bank: update, split, and the schedule of the two."""

import heapq
from collections.abc import Callable

import numpy as np

from spkphon.arrays import Array, seeded
from spkphon.gmm.bank import Gmm

_VARIANCE_FLOOR = 0.01
_LEAST_COUNT = 3.0

Accumulator = Callable[[Gmm, bool], tuple[Array, Array]]
"""Sums Gmm.accumulate over the data; over all of it if the flag is set, else a fair sample will do."""


def updated(gmm: Gmm, moments: Array) -> Gmm:
    """The M-step. A Gaussian that too few frames visit keeps its mean and variance."""
    size = gmm.means.shape[2]
    counts = moments[:, :, 0] * (gmm.weights > 0)
    total = moments.sum(axis=(0, 1))
    total /= max(total[0], 1e-10)
    floor = _VARIANCE_FLOOR * np.maximum(total[size + 1 :] - total[1 : size + 1] ** 2, 1e-6)
    averages = moments / np.maximum(counts, 1e-10)[:, :, None]
    means = averages[:, :, 1 : size + 1]
    variances = np.maximum(averages[:, :, size + 1 :] - means**2, floor)
    seen, occupancy = (counts >= _LEAST_COUNT)[:, :, None], counts.sum(axis=1, keepdims=True)
    weights = np.where(occupancy > 0, counts / np.maximum(occupancy, 1e-10), gmm.weights)
    return Gmm(weights, np.where(seen, means, gmm.means), np.where(seen, variances, gmm.variances))


def grown(gmm: Gmm, counts: Array, size: int, frames_per_gaussian: float, seed: int = 0) -> Gmm:
    """Split the heaviest Gaussians until each state has `size`, or as many as its frames support."""
    states, old_size, dimension = gmm.means.shape
    padding = ((0, 0), (0, size - old_size), (0, 0))
    weights, means = np.pad(gmm.weights, padding[:2]), np.pad(gmm.means, padding)
    variances = np.pad(gmm.variances, padding, constant_values=1)
    directions = seeded("split", size, seed=seed).choice([-0.2, 0.2], (size, dimension))
    for state in range(states):
        weight = weights[state]
        weight[:old_size][counts[state] < min(_LEAST_COUNT, counts[state].max())] = 0
        weight /= weight.sum()
        heap = [(-weight[k], k) for k in np.flatnonzero(weight)]
        heapq.heapify(heap)
        wanted = min(size, int(counts[state].sum() / frames_per_gaussian))
        for new in np.flatnonzero(weight == 0)[: max(0, wanted - len(heap))]:
            old = heapq.heappop(heap)[1]
            step = directions[new] * np.sqrt(variances[state, old])
            weight[old] = weight[new] = weight[old] / 2
            means[state, new], variances[state, new] = means[state, old] + step, variances[state, old]
            means[state, old] -= step
            heapq.heappush(heap, (-weight[old], old))
            heapq.heappush(heap, (-weight[new], new))
    return Gmm(weights, means, variances)


def train_gmm(
    gmm: Gmm,
    accumulate: Accumulator,
    size: int,
    iterations: int,
    per_size: int = 3,
    frames_per_gaussian: float = 0.5,
    seed: int = 0,
) -> tuple[Gmm, list[float]]:
    """Double the mixtures up to `size`, then iterate. Also returns each last pass's log-likelihood a frame."""
    while (current := gmm.weights.shape[1]) < size:
        for _ in range(per_size if current > 1 else 1):
            moments = accumulate(gmm, 2 * current >= size)[0]
            gmm = updated(gmm, moments)
        gmm = grown(gmm, moments[:, :, 0], min(size, 2 * current), frames_per_gaussian, seed)
    objectives = []
    for _ in range(iterations):
        moments, objective = accumulate(gmm, True)
        objectives.append(float(objective / max(moments[:, :, 0].sum(), 1)))
        gmm = updated(gmm, moments)
    return gmm, objectives
