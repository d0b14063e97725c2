"""E-steps for a subspace on one shard of statistics: exact, approximate, and a step of PCA."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spkphon.arrays import Array
from spkphon.speaker import packed
from spkphon.speaker.statistics import Statistics
from spkphon.speaker.subspace import Subspace

StatisticsLoader = Callable[[], Statistics]

_GRADIENT_STEPS = 3
_PCA_RELEVANCE = 2.0


class Moments(NamedTuple):
    second: Array
    """For each component the sum of N_c E[w w'], packed; then, in one more row, the sum of E[w w']."""
    cross: Array
    """For each component the sum of F_c E[w]'."""
    of_means: Array
    """The sum of E[w] E[w]'."""
    totals: Array
    """Takes, frames, and the log-likelihood above that of T = 0, which only the exact step knows."""


def _cross(statistics: Statistics, means: Array) -> Array:
    cross = np.zeros((statistics.components, statistics.sums.shape[1], means.shape[1]), np.float32)
    for component, takes, entries in statistics.by_component():
        np.matmul(statistics.sums[entries].T, means[takes], out=cross[component])
    return cross


def exact(subspace: Subspace, load: StatisticsLoader) -> Moments:
    statistics, rank = load(), subspace.rank
    counts, linear = statistics.dense(statistics.counts), subspace.project(statistics)
    means, objective = linear.copy(), 0.0
    second = np.zeros((statistics.components + 1, packed.length(rank)), np.float32)
    weights = np.column_stack([counts, np.ones(len(counts), np.float32)])
    for batch, factors in subspace.factored_precisions(counts):
        objective -= np.log(factors[:, packed.diagonal(rank)]).sum(dtype=np.float64)
        for factor, mean in zip(factors, means[batch, None]):
            packed.solve(factor, mean)
            packed.invert(factor, rank)
            packed.add_gram(factor, mean)
        packed.add_weighted(weights[batch].T, factors, second)
    objective += 0.5 * np.sum(linear * means, dtype=np.float64)
    totals = np.array([statistics.takes, counts.sum(dtype=np.float64), objective])
    return Moments(second, _cross(statistics, means), means.T @ means, totals)


def _approximate_means(subspace: Subspace, statistics: Statistics, covariance: Array) -> Array:
    """A few steps of conjugate gradients on all takes at once, with the shared covariance as preconditioner."""

    def dots(left: Array, right: Array) -> Array:
        return np.asarray(np.einsum("tr,tr->t", left, right)[:, None] + np.float32(1e-20))

    residual = subspace.project(statistics)
    means, direction, size = np.zeros_like(residual), np.zeros_like(residual), np.ones(1, np.float32)
    for _ in range(_GRADIENT_STEPS):
        gradient = residual @ covariance
        before, size = size, dots(residual, gradient)
        direction = gradient + size / before * direction
        product = direction.copy()
        for component, takes, entries in statistics.by_component():
            block = subspace.matrix[component]
            product[takes] += (direction[takes] @ block.T * statistics.counts[entries, None]) @ block
        step = size / dots(direction, product)
        means += step * direction
        residual -= step * product
    return means


def approximate(subspace: Subspace, load: StatisticsLoader) -> Moments:
    """All takes share the posterior covariance of the mean take, so one matrix is inverted, not thousands."""
    statistics, rank = load(), subspace.rank
    occupancy = statistics.dense(statistics.counts).sum(axis=0)
    scaled = (subspace.matrix * np.sqrt(occupancy / statistics.takes)[:, None, None]).reshape(-1, rank)
    covariance = np.linalg.inv(np.eye(rank) + scaled.T @ scaled).astype(np.float32)
    means = _approximate_means(subspace, statistics, covariance)
    second = np.outer(np.append(occupancy, np.float32(statistics.takes)), packed.pack(covariance))
    for component, takes, entries in statistics.by_component():
        packed.add_gram(second[component], means[takes] * np.sqrt(statistics.counts[entries, None]))
    packed.add_gram(second[-1], means)
    totals = np.array([statistics.takes, occupancy.sum(), np.nan])
    return Moments(second, _cross(statistics, means), means.T @ means, totals)


def power_step(subspace: Subspace, load: StatisticsLoader) -> tuple[Array, Array]:
    """The subspace times the scatter of count-normalised statistics; and the numbers of takes and frames."""
    statistics = load()
    normalised = replace(statistics, sums=statistics.sums / np.sqrt(statistics.counts + _PCA_RELEVANCE)[:, None])
    return _cross(normalised, subspace.project(normalised)), np.array([statistics.takes, statistics.counts.sum()])
