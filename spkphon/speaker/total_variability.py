"""Training a subspace by EM with minimum divergence. It serves T-matrices and eigenvoices alike.

The model is derived in subspace.py and the E-step in expectation.py, which gives for each component
A_c = sum N_c E[w w'] and C_c = sum F_c E[w]', over all takes.

M-step. The terms of the expected log-density that hold T_c are tr(T_c' C_c) - tr(T_c' T_c A_c) / 2.
Their gradient, C_c - T_c A_c, is zero at T_c = C_c A_c^-1.

Minimum divergence. The prior that best fits the posteriors is N(0, S), with S the mean of E[w w']. If S = G G',
then T with that prior is the same model as T G with the prior N(0, I). Taking T G speeds EM up greatly.
"""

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

_RIDGE = 1e-3  # for Gaussians that no take visits
_RELATIVE_RIDGE = 1e-6  # keeps a float32 factorisation safe
_PCA_PASSES = 2
_OVERSHOOT = 1.8
_COMPONENTS_PER_TASK = 32


@dataclass
class Trained:
    subspace: Subspace
    uncertainty: Array
    """(rank, rank): the mean posterior covariance of the training takes."""
    objectives: list[float]
    """The log-likelihood a frame before each exact iteration."""


def _per_frame(moments: Moments) -> float:
    _, frames, log_likelihood = moments.totals
    return float(log_likelihood / frames)


def objective(subspace: Subspace, shards: Sequence[StatisticsLoader], mapper: Mapper = in_series) -> float:
    """The log-likelihood a frame, above that under T = 0."""
    return _per_frame(Moments(*added(mapper(partial(exact, subspace), shards))))


def _pca_pass(subspace: Subspace, shards: Sequence[StatisticsLoader], mapper: Mapper) -> Subspace:
    """One step of the power method towards the principal axes of the statistics."""
    product, (takes, frames) = added(mapper(partial(power_step, subspace), shards))
    columns = product.reshape(-1, subspace.rank)
    values, vectors = np.linalg.eigh((columns.T @ columns).astype(np.float64))
    values = np.maximum(values, 1e-6 * values[-1] + 1e-20)
    # Orthogonal columns, of a length at which a mean take's frames weigh as much as the prior.
    squared_length = len(product) * takes / frames
    rotation = (vectors * np.sqrt(squared_length / values)).astype(np.float32)
    return Subspace((columns @ rotation).reshape(product.shape))


def _update(before: Subspace, moments: Moments, step: float, rotation: Array, components: Array) -> None:
    """Replace C_c by the new T_c G, for some consecutive components."""
    own = slice(components[0], components[-1] + 1)
    second, blocks, old = moments.second[own], moments.cross[own], before.matrix[own]
    diagonal = packed.diagonal(before.rank)
    second[:, diagonal] += _RIDGE + _RELATIVE_RIDGE * second[:, diagonal].max(axis=1, keepdims=True)
    packed.solve(second, blocks)
    moved = old + np.float32(step) * (blocks - old)
    np.matmul(moved, rotation, out=blocks)


def _maximised(before: Subspace, moments: Moments, step: float, here: Mapper) -> tuple[Subspace, Array]:
    """Go `step` times the way to the M-step's solution, then apply minimum divergence. Uses up `moments`.

    Also returns the mean posterior covariance, in the new coordinates.
    """
    takes = moments.totals[0]
    prior = packed.unpack(moments.second[-1], before.rank).astype(np.float64) / takes
    root = np.linalg.cholesky(prior)
    update = partial(_update, before, moments, step, root.astype(np.float32))
    list(here(update, split(np.arange(len(before.matrix)), _COMPONENTS_PER_TASK)))
    covariance = prior - moments.of_means / takes
    inverse_root = np.linalg.inv(root)
    return Subspace(moments.cross), inverse_root @ covariance @ inverse_root.T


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
    """Train T, of `shape` (components, dim, rank), from a random start. `here` must run its tasks in this process.

    The fast method makes as many passes over the data: two of PCA, then approximate E-steps whose M-steps
    overshoot, since EM moves slowly in a steady direction, and last one exact iteration.
    """
    noise = seeded("subspace", seed=seed).standard_normal(shape, np.float32)
    subspace = Subspace(noise * np.float32(0.5 / shape[2] ** 0.5))
    pca_passes = min(_PCA_PASSES, iterations - 1) if fast else 0
    for _ in range(pca_passes):
        subspace = _pca_pass(subspace, shards, mapper)
    objectives = []
    for iteration in range(pca_passes, iterations):
        rough = fast and iteration < iterations - 1
        if rough:
            moments = approximate(subspace, shards, mapper, here)
        else:
            moments = Moments(*added(mapper(partial(exact, subspace), shards)))
            objectives.append(_per_frame(moments))
            log.debug("iteration %d: objective %.4f a frame", iteration + 1, objectives[-1])
        step = _OVERSHOOT if rough and iteration > pca_passes else 1
        subspace, uncertainty = _maximised(subspace, moments, step, here)
        del moments  # or two iterations' sums would be in memory at once
    return Trained(subspace, uncertainty, objectives)
