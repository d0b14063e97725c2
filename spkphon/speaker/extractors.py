"""Extractors: from the frames of takes to one vector a take."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from spkphon.arrays import Array, groups
from spkphon.gmm.bank import map_offsets
from spkphon.speaker.background import Background
from spkphon.speaker.subspace import Subspace
from spkphon.tags import stored
from spkphon.takes import Takes


class Extractor(Protocol):
    @property
    def dimension(self) -> int: ...

    def __call__(self, takes: Takes) -> Array: ...


@stored("supervector_extractor")
@dataclass
class SupervectorExtractor:
    """MAP-adapted means, scaled by root weight over deviation (Novoselov et al., Eq. 1 and Section 2.3)."""

    background: Background
    relevance: float

    @property
    def dimension(self) -> int:
        return self.background.components * int(self.background.gmm.means.shape[2])

    def __call__(self, takes: Takes) -> Array:
        statistics = self.background.statistics(takes)
        shifts = statistics.dense(map_offsets(statistics.counts, statistics.sums, self.relevance))
        shifts *= self.background.scales(takes.cuts.word)[:, :, None]
        return shifts.reshape(len(takes), -1)


@stored("subspace_extractor")
@dataclass
class SubspaceExtractor:
    """Posterior means in one subspace for each of the background's words."""

    background: Background
    subspaces: list[Subspace]
    outputs: Array | None = None
    """If given, (words, rank, dimension): maps to eigenvoice supervectors, or whitens by uncertainty."""

    @property
    def dimension(self) -> int:
        return self.subspaces[0].rank if self.outputs is None else int(self.outputs.shape[2])

    def __call__(self, takes: Takes) -> Array:
        vectors = np.empty((len(takes), self.dimension), np.float32)
        for word, members in groups(self.background.model_of(takes.cuts.word)):
            means = self.subspaces[word].posterior_means(self.background.statistics(takes[members]))
            vectors[members] = means if self.outputs is None else means @ self.outputs[word]
        return vectors


def supervector_map(background: Background, word: int, subspace: Subspace) -> Array:
    """From y to V y (Novoselov et al., Eq. 2), scaled as a MAP supervector is."""
    scaled = subspace.matrix * background.scales(np.array([word]))[0][:, None, None]
    return np.asarray(scaled.reshape(-1, subspace.rank).T)


def whitening_map(covariance: Array) -> Array:
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariance)).T, np.float32)
