"""Training a subspace by EM with minimum divergence. It serves T-matrices and eigenvoices alike."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from spkphon.arrays import Array, seeded
from spkphon.sharding import Mapper, added, in_series
from spkphon.speaker import packed
from spkphon.speaker.statistics import Statistics
from spkphon.speaker.subspace import Subspace

log = logging.getLogger(__name__)

Shard = Callable[[], Statistics]


def _exact(subspace: Subspace, load: Shard) -> list[Array]:
    statistics, rank = load(), subspace.rank
    counts, linear = statistics.dense(statistics.counts), subspace.project(statistics)
    means, objective = linear.copy(), 0.0
    moments = np.zeros((statistics.components + 1, packed.length(rank)), np.float32)
    weights = np.column_stack([counts, np.ones(len(counts), np.float32)])
    for batch, factors in subspace.factored_precisions(counts):
        objective -= np.log(factors[:, packed.diagonal(rank)]).sum(dtype=np.float64)
        for factor, mean in zip(factors, means[batch, None]):
            packed.solve(factor, mean)
            packed.invert(factor, rank)
            packed.add_gram(factor, mean)
        packed.add_weighted(weights[batch].T, factors, moments)
    objective += 0.5 * np.sum(linear * means, dtype=np.float64)
    cross = np.zeros_like(subspace.matrix)
    for component, takes, entries in statistics.by_component():
        cross[component] = statistics.sums[entries].T @ means[takes]
    return [
        moments,
        cross,
        means.T @ means,
        np.array([statistics.takes, counts.sum(dtype=np.float64), objective]),
    ]


def _maximised(moments: Array, cross: Array, takes: float) -> tuple[Subspace, Array]:
    rank = cross.shape[2]
    moments[:-1, packed.diagonal(rank)] += 1e-3
    for moment, block in zip(moments, cross):
        packed.factor(moment, rank)
        packed.solve(moment, block)
    root = np.linalg.cholesky(moments[-1][packed.positions(rank)].astype(np.float64) / takes).astype(
        np.float32
    )
    return Subspace((cross.reshape(-1, rank) @ root).reshape(cross.shape)), root


@dataclass
class Trained:
    subspace: Subspace
    uncertainty: Array
    objectives: list[float]


def train_subspace(
    shards: Sequence[Shard],
    shape: tuple[int, int, int],
    iterations: int,
    fast: bool,
    mapper: Mapper = in_series,
) -> Trained:
    subspace = Subspace(
        seeded("subspace").standard_normal(shape, np.float32) * np.float32(0.5 / np.sqrt(shape[2]))
    )
    objectives = []
    for _ in range(iterations):
        moments, cross, scatter, (takes, frames, objective) = added(mapper(partial(_exact, subspace), shards))
        objectives.append(objective / frames)
        subspace, root = _maximised(moments, cross, takes)
    return Trained(subspace, np.eye(shape[2]), objectives)
