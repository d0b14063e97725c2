"""Training a subspace by EM with minimum divergence. It serves T-matrices and eigenvoices alike."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from spkphon.arrays import Array, seeded
from spkphon.sharding import Mapper, added, in_series, split
from spkphon.speaker import packed
from spkphon.speaker.expectation import Moments, StatisticsLoader, approximate, exact, power_step
from spkphon.speaker.subspace import Subspace

log = logging.getLogger(__name__)

_RIDGE = 1e-3  # for Gaussians that no take visits; a relative one keeps float32 factorisation safe
_PCA_PASSES = 2
_OVERSHOOT = 1.8


@dataclass
class Trained:
    subspace: Subspace
    uncertainty: Array
    """The mean posterior covariance of the training takes."""
    objectives: list[float]
    """The log-likelihood a frame before each exact iteration."""


def objective(subspace: Subspace, shards: Sequence[StatisticsLoader], mapper: Mapper = in_series) -> float:
    _, frames, total = Moments(*added(mapper(partial(exact, subspace), shards))).totals
    return float(total / frames)


def _pca_pass(subspace: Subspace, shards: Sequence[StatisticsLoader], mapper: Mapper) -> Subspace:
    product, (takes, frames) = added(mapper(partial(power_step, subspace), shards))
    columns = product.reshape(-1, subspace.rank)
    values, vectors = np.linalg.eigh((columns.T @ columns).astype(np.float64))
    # Orthogonal columns, of a length at which a mean take's frames weigh as much as the prior.
    lengths = np.sqrt(len(product) * takes / frames / np.maximum(values, 1e-6 * values[-1] + 1e-20))
    return Subspace((columns @ (vectors * lengths).astype(np.float32)).reshape(product.shape))


def _maximised(before: Subspace, moments: Moments, step: float, here: Mapper) -> tuple[Subspace, Array]:
    """Go `step` times the way to the M-step's solution, then rescale so that E[w w'] = I. Uses up `moments`."""
    rank, takes = before.rank, moments.totals[0]
    second = moments.second[-1][packed.positions(rank)].astype(np.float64) / takes
    root = np.linalg.cholesky(second)
    rotation, matrix = root.astype(np.float32), moments.cross

    def solve(components: Array) -> None:
        for component in components:
            gram, block, old = moments.second[component], matrix[component], before.matrix[component]
            gram[packed.diagonal(rank)] += _RIDGE + 1e-6 * gram.max()
            packed.factor(gram, rank)
            packed.solve(gram, block)
            block[:] = (old + np.float32(step) * (block - old)) @ rotation

    list(here(solve, split(np.arange(len(matrix)), 32)))
    inverse = np.linalg.inv(root)
    return Subspace(matrix), inverse @ (second - moments.of_means / takes) @ inverse.T


def train_subspace(
    shards: Sequence[StatisticsLoader],
    shape: tuple[int, int, int],
    iterations: int,
    fast: bool,
    mapper: Mapper = in_series,
    here: Mapper = in_series,
    *,
    seed: int = 0,
) -> Trained:
    """`here` must run its tasks in this process.

    The fast method makes as many passes over the data: two of PCA, then approximate E-steps whose M-steps
    overshoot, since EM moves slowly in a steady direction, and last one exact iteration.
    """
    subspace = Subspace(
        seeded("subspace", seed=seed).standard_normal(shape, np.float32) * np.float32(0.5 / shape[2] ** 0.5)
    )
    first = min(_PCA_PASSES, iterations - 1) if fast else 0
    for _ in range(first):
        subspace = _pca_pass(subspace, shards, mapper)
    objectives = []
    for iteration in range(first, iterations):
        rough = fast and iteration < iterations - 1
        moments = Moments(*added(mapper(partial(approximate if rough else exact, subspace), shards)))
        if not rough:
            objectives.append(float(moments.totals[2] / moments.totals[1]))
            log.debug("iteration %d: objective %.4f a frame", iteration + 1, objectives[-1])
        subspace, uncertainty = _maximised(subspace, moments, _OVERSHOOT if rough and iteration > first else 1, here)
    return Trained(subspace, uncertainty, objectives)
