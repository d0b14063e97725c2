"""E-steps for a subspace on shards of statistics: exact, approximate, and a step of PCA.

With b and L as in subspace.py, each take's factor has E[w] = L^-1 b and E[w w'] = L^-1 + E[w] E[w]'.
Integrating w out of exp(b'w - w'L w / 2) gives the take's log-likelihood, above that under T = 0, as

    (b' E[w] - log |L|) / 2.

The M-step, in total_variability.py, needs only the sums over takes that `Moments` holds.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from spkphon.arrays import Array
from spkphon.sharding import Mapper
from spkphon.speaker import packed
from spkphon.speaker.sparse import add_to_rows, weighted_sums
from spkphon.speaker.statistics import Statistics
from spkphon.speaker.subspace import Subspace, counts_and_one

StatisticsLoader = Callable[[], Statistics]

_GRADIENT_STEPS = 3
_PCA_RELEVANCE = 2.0


class Moments(NamedTuple):
    """Sums over takes, which add up over shards."""

    second: Array
    """(components + 1, length), packed: for each component A_c, the sum of N_c E[w w']; then the sum of E[w w']."""
    cross: Array
    """(components, dim, rank): for each component C_c, the sum of F_c E[w]'."""
    of_means: Array
    """(rank, rank): the sum of E[w] E[w]'."""
    totals: Array
    """Takes, frames, and the log-likelihood above that of T = 0, which only the exact step knows."""


def _cross(statistics: Statistics, means: Array) -> Array:
    cross = np.zeros((statistics.components, statistics.sums.shape[1], means.shape[1]), np.float32)
    for component, takes, entries in statistics.by_component():
        np.matmul(statistics.sums[entries].T, means[takes], out=cross[component])
    return cross


def exact(subspace: Subspace, load: StatisticsLoader) -> Moments:
    """The E-step proper, which inverts L for every take."""
    statistics = load()
    weights = counts_and_one(statistics)
    linear = subspace.project(statistics)
    means = linear.copy()
    second = np.zeros((statistics.components + 1, packed.length(subspace.rank)), np.float32)
    log_determinants = 0.0
    for batch, matrices in subspace.precisions(weights):
        log_determinants += packed.to_moments(matrices, means[batch])  # L becomes E[w w'], and b becomes E[w]
        weighted_sums(np.ascontiguousarray(weights[batch].T), matrices, second, True)
    log_likelihood = (np.sum(linear * means, dtype=np.float64) - log_determinants) / 2
    totals = np.array([statistics.takes, statistics.counts.sum(dtype=np.float64), log_likelihood])
    return Moments(second, _cross(statistics, means), means.T @ means, totals)


def _times_precision(subspace: Subspace, statistics: Statistics, vectors: Array) -> Array:
    """L v = v + sum_c N_c T_c' (T_c v) for each take's own L and v, (takes, rank), without forming L."""
    product = vectors.copy()
    for component, takes, entries in statistics.by_component():
        block = subspace.matrix[component]
        shifts = vectors[takes] @ block.T
        shifts *= statistics.counts[entries, None]
        add_to_rows(product, takes, shifts @ block)
    return product


def _row_dots(left: Array, right: Array) -> Array:
    """(takes, 1), and never quite 0, since they divide."""
    return np.asarray(np.einsum("tr,tr->t", left, right)[:, None] + np.float32(1e-20))


def _curvatures(subspace: Subspace, statistics: Statistics, vectors: Array) -> Array:
    """v'L v = v'v + sum_c N_c |T_c v|^2, (takes, 1), at half the cost of L v."""
    curvatures = _row_dots(vectors, vectors)
    for component, takes, entries in statistics.by_component():
        shifts = vectors[takes] @ subspace.matrix[component].T
        curvatures[takes] += statistics.counts[entries, None] * _row_dots(shifts, shifts)
    return curvatures


def _approximate_means(subspace: Subspace, statistics: Statistics, covariance: Array) -> Array:
    """A few steps of conjugate gradients on L w = b for all takes at once, preconditioned by `covariance`."""
    residual = subspace.project(statistics)
    means, direction = np.zeros_like(residual), np.zeros_like(residual)
    last_size = np.ones(1, np.float32)
    for steps_left in reversed(range(_GRADIENT_STEPS)):
        gradient = residual @ covariance
        size = _row_dots(residual, gradient)
        direction = gradient + size / last_size * direction
        if steps_left:
            product = _times_precision(subspace, statistics, direction)
            step = size / _row_dots(direction, product)
            residual -= step * product
        else:  # no later step will need the residual
            step = size / _curvatures(subspace, statistics, direction)
        means += step * direction
        last_size = size
    return means


def _shared_covariance(subspace: Subspace, mean_counts: Array) -> Array:
    """L^-1, (rank, rank), for a take with these counts."""
    scaled = subspace.matrix * np.sqrt(mean_counts)[:, None, None]
    rows = scaled.reshape(-1, subspace.rank)
    return np.linalg.inv(np.eye(subspace.rank) + rows.T @ rows).astype(np.float32)


class _RoughShard(NamedTuple):
    """Of one shard's takes. They are far smaller than the second moments that follow from them."""

    statistics: Statistics
    """Without the first-order sums."""
    means: Array
    """(takes, rank)."""
    covariance: Array
    """(length), packed: the one that they share."""


def _approximate_posteriors(subspace: Subspace, load: StatisticsLoader) -> tuple[_RoughShard, Array]:
    """Also returns the shard's part of C_c."""
    statistics = load()
    covariance = _shared_covariance(subspace, counts_and_one(statistics).sum(axis=0)[:-1] / statistics.takes)
    means = _approximate_means(subspace, statistics, covariance)
    counts_alone = replace(statistics, sums=statistics.sums[:, :0].copy())
    return _RoughShard(counts_alone, means, packed.pack(covariance)), _cross(statistics, means)


def _scaled_means(shard: _RoughShard, component: int) -> Array:
    """sqrt(N_c) E[w] for the takes that touch a component, (takes, rank)."""
    statistics = shard.statistics
    entries = slice(statistics.bounds[component], statistics.bounds[component + 1])
    scaled = shard.means[statistics.take[entries]]
    scaled *= np.sqrt(statistics.counts[entries, None])
    return scaled


def _add_means(shards: list[_RoughShard], second: Array, component: int) -> None:
    packed.add_gram(second[component], np.concatenate([_scaled_means(shard, component) for shard in shards]))


def approximate(subspace: Subspace, loaders: Sequence[StatisticsLoader], mapper: Mapper, here: Mapper) -> Moments:
    """Over all shards. A shard's takes share the covariance of its mean take: one inverse, not thousands."""
    shards, cross = [], np.zeros_like(subspace.matrix)
    for shard, own_cross in mapper(partial(_approximate_posteriors, subspace), loaders):
        shards.append(shard)
        cross += own_cross
    weights = np.array([counts_and_one(shard.statistics).sum(axis=0) for shard in shards])
    second = weights.T @ np.array([shard.covariance for shard in shards])
    list(here(partial(_add_means, shards, second), range(len(cross))))
    of_means = np.sum([shard.means.T @ shard.means for shard in shards], axis=0)
    second[-1] += packed.pack(of_means)
    totals = np.array([weights[:, -1].sum(), weights[:, :-1].sum(), np.nan])
    return Moments(second, cross, of_means, totals)


def power_step(subspace: Subspace, load: StatisticsLoader) -> tuple[Array, Array]:
    """The scatter of count-normalised statistics times T, (components, dim, rank); the numbers of takes and frames."""
    statistics = load()
    normalised = replace(statistics, sums=statistics.sums / np.sqrt(statistics.counts + _PCA_RELEVANCE)[:, None])
    product = _cross(normalised, subspace.project(normalised))
    return product, np.array([statistics.takes, statistics.counts.sum()])
