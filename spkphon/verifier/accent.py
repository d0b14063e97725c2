"""Moving an aligner's Gaussians to new speech: one linear map for all (MLLR), then each by its own frames (MAP)."""

from dataclasses import replace
from functools import partial

import numpy as np

from spkphon.align.acoustic import AcousticModel
from spkphon.arrays import Array
from spkphon.gmm.bank import Gmm, map_offsets
from spkphon.sharding import Mapper

_PASSES = 2
_MAP_RELEVANCE = 10
_IDENTITY_FRAMES = 200
"""How many frames' worth of evidence pulls the linear map towards leaving all as it is."""

Transcribed = tuple[Array, tuple[int, ...]]
"""The frames of an utterance and its words."""


def _moments(model: AcousticModel, utterances: list[Transcribed]) -> Array:
    """As Gmm.accumulate gives them, under forced alignment."""
    aligned = [(frames, model.contexts(model.emissions(frames), words)) for frames, words in utterances]
    observations = [model.observations(frames) for frames, contexts in aligned if contexts is not None]
    states = [model.tying[contexts] for _, contexts in aligned if contexts is not None]
    if not states:
        return np.zeros(model.gmm.coefficients.shape)
    return model.gmm.accumulate(np.concatenate(observations), np.concatenate(states))[0]


def moved(gmm: Gmm, moments: Array) -> Gmm:
    """From moments (states, components, 1 + 2 dim). The linear map also moves the Gaussians of words never said."""
    size = gmm.means.shape[2]
    means, variances = gmm.means.reshape(-1, size), gmm.variances.reshape(-1, size)
    counts, sums, squares = np.split(moments.reshape(len(means), -1), [1, 1 + size], axis=1)
    imagined = _IDENTITY_FRAMES * gmm.weights.reshape(-1, 1) / len(gmm.weights)
    inputs = np.column_stack([np.ones(len(means)), means])
    # With diagonal covariances, each dimension is a weighted least-squares fit of its own.
    shifts = np.empty(means.shape)
    for dimension in range(size):
        weighted = inputs / variances[:, dimension, None]
        errors = sums[:, dimension] - counts[:, 0] * means[:, dimension]
        normal = weighted.T @ ((counts + imagined) * inputs)
        shifts[:, dimension] = inputs @ np.linalg.lstsq(normal, weighted.T @ errors)[0]
    means = means + shifts
    # Each dimension's variances grow by one factor, to the spread of the frames about the mapped means.
    spread = ((squares - 2 * means * sums + counts * means**2) / variances).sum(axis=0)
    variances = variances * (spread + _IDENTITY_FRAMES) / (counts.sum() + _IDENTITY_FRAMES)
    means = means + map_offsets(counts[:, 0], sums - counts * means, _MAP_RELEVANCE)
    return Gmm(gmm.weights, means.reshape(gmm.means.shape), variances.reshape(gmm.means.shape))


def adapted_models(model: AcousticModel, folds: list[list[Transcribed]], mapper: Mapper) -> list[AcousticModel]:
    """For each fold, a model that is adapted on the others; and last, one that is adapted on all."""
    whole = model
    for _ in range(_PASSES):
        moments = list(mapper(partial(_moments, whole), folds))
        total = np.sum(moments, axis=0)
        whole = replace(model, gmm=moved(model.gmm, total))
    return [replace(model, gmm=moved(model.gmm, total - own)) for own in moments] + [whole]
