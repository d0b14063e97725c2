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


def _variance_floor(moments: Array) -> Array:
    """(dim): a small share of the variance of all frames."""
    total = moments.sum(axis=(0, 1))
    mean, mean_square = np.split(total[1:] / max(total[0], 1e-10), 2)
    return np.asarray(_VARIANCE_FLOOR * np.maximum(mean_square - mean**2, 1e-6))


def updated(gmm: Gmm, moments: Array) -> Gmm:
    """The M-step, from moments (states, components, 1 + 2 dim).

    A Gaussian that too few frames visit keeps its mean and variance, and a state that none visit its weights.
    """
    counts = moments[:, :, 0] * (gmm.weights > 0)
    occupancy = counts.sum(axis=1, keepdims=True)
    weights = np.where(occupancy > 0, counts / np.maximum(occupancy, 1e-10), gmm.weights)
    averages = moments[:, :, 1:] / np.maximum(counts, 1e-10)[:, :, None]
    means, mean_squares = np.split(averages, 2, axis=2)
    variances = np.maximum(mean_squares - means**2, _variance_floor(moments))
    seen = (counts >= _LEAST_COUNT)[:, :, None]
    return Gmm(weights, np.where(seen, means, gmm.means), np.where(seen, variances, gmm.variances))


def _split_heaviest(weights: Array, means: Array, variances: Array, wanted: int, directions: Array) -> None:
    """In one state's mixture, in place: halve the heaviest Gaussian into an unused slot until `wanted` are in use."""
    heaviest_first = [(-weights[k], k) for k in np.flatnonzero(weights)]
    heapq.heapify(heaviest_first)
    missing = max(0, wanted - len(heaviest_first))
    for new in np.flatnonzero(weights == 0)[:missing]:
        _, old = heapq.heappop(heaviest_first)
        step = directions[new] * np.sqrt(variances[old])
        weights[old] = weights[new] = weights[old] / 2
        variances[new] = variances[old]
        means[new] = means[old] + step
        means[old] -= step
        heapq.heappush(heaviest_first, (-weights[old], old))
        heapq.heappush(heaviest_first, (-weights[new], new))


def grown(gmm: Gmm, counts: Array, size: int, frames_per_gaussian: float, seed: int = 0) -> Gmm:
    """Split the heaviest Gaussians until each state has `size`, or as many as its frames support.

    Those that too few frames visit, by counts (states, components), first give up their slots.
    """
    states, old_size, dimension = gmm.means.shape
    padding = ((0, 0), (0, size - old_size), (0, 0))
    weights = np.pad(gmm.weights, padding[:2])
    means = np.pad(gmm.means, padding)
    variances = np.pad(gmm.variances, padding, constant_values=1)
    directions = seeded("split", size, seed=seed).choice([-0.2, 0.2], (size, dimension))
    for state in range(states):
        starved = counts[state] < min(_LEAST_COUNT, counts[state].max())
        weights[state, np.flatnonzero(starved)] = 0
        weights[state] /= weights[state].sum()
        wanted = min(size, int(counts[state].sum() / frames_per_gaussian))
        _split_heaviest(weights[state], means[state], variances[state], wanted, directions)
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
    """Double the mixtures up to `size`, with `per_size` iterations at each size, and then iterate.

    Also returns the log-likelihood a frame before each of those last iterations.
    """
    while (current := gmm.weights.shape[1]) < size:
        last_doubling = 2 * current >= size
        for _ in range(per_size if current > 1 else 1):
            moments, _objective = accumulate(gmm, last_doubling)
            gmm = updated(gmm, moments)
        gmm = grown(gmm, moments[:, :, 0], min(size, 2 * current), frames_per_gaussian, seed)
    objectives = []
    for _ in range(iterations):
        moments, objective = accumulate(gmm, True)
        objectives.append(float(objective / max(moments[:, :, 0].sum(), 1)))
        gmm = updated(gmm, moments)
    return gmm, objectives
